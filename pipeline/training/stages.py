"""Tuning, and one stage a risk model with one job a repeat."""

from typing import Any

from ehrvec.pipeline.training.exported import FIT, is_validated
from ehrvec.models.registry import CATALOGUE, Model
from ehrvec.pipeline.features.stages import bundle, features
from ehrvec.pipeline.training.fits import Fit, TrainingData, fit_files
from ehrvec.pipeline.engine.manifest import Tree, seed_for
from ehrvec.pipeline.engine.output import Files, Output
from ehrvec.pipeline.engine.stage import Job, Plan, Skip, Stage, copying, job, stage
from ehrvec.pipeline.engine.work import Work

NOT_LISTED = "not listed in models.fit"


def _data(plan: Plan) -> TrainingData:
    return TrainingData.of(plan.outputs, plan.settings.evaluation.threshold)


def _best_trials(plan: Plan, work: Work, tried: Output) -> Tree:
    """Without both classes in validation there is no loss, and the first trial, the settings as given, stands."""
    best = {
        model: min(trials.values(), key=lambda trial: (trial["loss"] or 0, trial["trial"]))["options"]
        for model, trials in tried.statistics.get("trials", {}).items()
    }
    return {"chosen": best}


@stage(
    "models",
    deps=(bundle, features),
    settings=("models", "seed", "training", "patient2vec", "evaluation"),
    kinds=("pytorch",),
    review=_best_trials,
    parallel=False,
)
def tuning(plan: Plan) -> list[Job]:
    """The same number of trials for every model, judged on validation patients. None by default."""
    settings, data = plan.settings, _data(plan)
    return [
        job(
            f"{model.name} {trial}",
            _try,
            model,
            data,
            model.options(settings),
            trial,
            seed_for(settings.seed, model.name, "tuning"),
        )
        for model in CATALOGUE
        if model.name in settings.models.fit and settings.models.tuning_trials > 1
        for trial in range(settings.models.tuning_trials)
    ]


def _try(work: Work, model: Model, data: TrainingData, options: dict[str, Any], trial: int, seed: int) -> Tree:
    from ehrvec.models.tuning import trial_settings

    tried = trial_settings(model.estimator_class(), trial, seed)
    fit = data.fit(work, model.name, model.unfitted(data.bundle(), options | tried, seed))
    return {
        "trials": {model.name: {str(trial): {"trial": trial, "options": tried, "loss": fit.summary.validation_loss}}}
    }


def _frozen_fit(plan: Plan) -> list[Job]:
    frozen = plan.lineage["frozen_model"]
    return [copying("frozen", frozen.files(*FIT), fit_files(0), {"repeats": 1})] if is_validated(frozen) else []


def _model_stage(model: Model) -> Stage:
    def plan_fits(plan: Plan) -> list[Job]:
        settings, data = plan.settings, _data(plan)
        if model.name not in settings.models.fit:
            raise Skip(NOT_LISTED)
        if frozen := _frozen_fit(plan):
            return frozen
        options = model.options(settings) | plan[tuning].statistics["chosen"].get(model.name, {})
        return [
            job(f"repeat {repeat}", _fit, model, data, options, repeat, seed_for(settings.seed, model.name, repeat))
            for repeat in range(settings.models.repeats)
        ]

    return Stage(
        model.name,
        model.description,
        plan_fits,
        "models",
        deps=(bundle, features, tuning),
        settings=("models", "seed", "evaluation", *model.sections),
        kinds=("pytorch" if model.network else "scikitlearn",),
        parallel=False,
    )


def _fit(work: Work, model: Model, data: TrainingData, options: dict[str, Any], repeat: int, seed: int) -> Tree:
    data.fit(work, model.name, model.unfitted(data.bundle(), options, seed)).save(work.folder, repeat)
    return {"repeats": 1}


_MEMBERS = tuple(map(_model_stage, CATALOGUE))


@stage(
    "models",
    deps=(bundle, features, *_MEMBERS),
    settings=("models", "evaluation"),
    kinds=("numpy",),
    runs_after_skips=True,
    parallel=False,
)
def ensemble(plan: Plan) -> list[Job]:
    """The other fitted models together, chosen and weighted on validation patients."""
    members = [plan[member] for member in _MEMBERS if not plan[member].skipped]
    if plan[features].skipped or "ensemble" not in plan.settings.models.fit:
        raise Skip(plan[features].skipped or NOT_LISTED)
    if frozen := _frozen_fit(plan):
        return frozen
    if len(members) < 2:
        raise Skip("an ensemble needs two other models in models.fit")
    return [
        job(
            f"repeat {repeat}",
            _combine,
            {fits.name: fits.files(*fit_files(repeat)) for fits in members},
            _data(plan),
            repeat,
        )
        for repeat in range(plan.settings.models.repeats)
    ]


def _combine(work: Work, members: dict[str, Files], data: TrainingData, repeat: int) -> Tree:
    from ehrvec.models.ensemble import Ensemble

    fitted = {name: Fit.load(*files.paths).estimator for name, files in members.items()}
    data.fit(work, "ensemble", Ensemble(fitted)).save(work.folder, repeat)
    return {"repeats": 1}


MODELS = {model.name: model for model in (*_MEMBERS, ensemble)}
