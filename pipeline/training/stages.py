"""Tuning, one stage a risk model with one job a repeat, and the ensemble. Built-in and users' models take one path."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ehrvec.models.registry import BUILT_IN, CLINICAL_SCORES, ENSEMBLE, registered
from ehrvec.models.samples import SCORES
from ehrvec.models.spec import ModelSpec
from ehrvec.pipeline.engine import Job, Plan, Skip, Stage, job, seed_for, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import ModelFits, ScoreCounts, Tuned
from ehrvec.pipeline.settings.models import CustomModel, Models
from ehrvec.pipeline.sources.own_tables import own_file
from ehrvec.pipeline.training.custom import adapt
from ehrvec.pipeline.training.fits import Candidate, TrainingData, fit_files, fit_repeat, run_trial
from ehrvec.pipeline.training.fitted import fit_ensemble
from ehrvec.pipeline.training.own_predictions import predictions_stage

NOT_LISTED = "not listed in models.fit"
_FIT_FROM = ("bundle", "features")


def model_stages(models: Models) -> list[Stage]:
    """For every registered model, since a run may list any of them, and for each of the user's."""
    specs = {name: spec for name, spec in registered().items() if spec is not ENSEMBLE}
    if taken := models.custom.keys() & registered().keys():
        raise EhrvecError(f"models.custom: {min(taken)} is the name of a registered model. Choose another.")
    if unknown := [name for name in models.fit if name not in registered() and name not in models.custom]:
        known = ", ".join([*registered(), *models.custom])
        raise EhrvecError(
            f"models.fit: there is no model {unknown[0]!r}. Choose from {known}, or add it to models.custom."
        )
    specs |= {name: _custom_spec(name, own) for name, own in models.custom.items() if own.predictions is None}
    imported = [predictions_stage(name) for name in models.custom if name not in specs]
    members = tuple(name for name, spec in specs.items() if spec not in CLINICAL_SCORES)
    fitted, scores = ([_model_stage(specs[name]) for name in names] for names in (members, SCORES))
    return [_tuning_stage(specs), *fitted, *imported, _ensemble_stage(members), *scores]


def refuse_unusable(models: Models) -> None:
    """Says at once what is wrong with a model of the user's, which its stage would say only after all the tables."""
    for name, own in models.custom.items():
        if isinstance(own.predictions, Path):
            own_file(own.predictions, f"models.custom.{name}.predictions")
        elif own.predictions is None:
            adapt(_custom_spec(name, own), own.file)


def _custom_spec(name: str, own: CustomModel) -> ModelSpec:
    named = own.model_dump(mode="json")["estimator"].partition("(")[0]
    return ModelSpec(name, name, f"A model of your own: {named}.", own.estimator, own.options)


def _candidate(plan: Plan, spec: ModelSpec) -> tuple[Candidate, object]:
    """With what identifies its code."""
    own = plan.settings.models.custom.get(spec.name)
    spec, not_saved, identity = adapt(spec, own.file if own else None)
    settings = {
        key: value for name in spec.settings for key, value in getattr(plan.settings, name).model_dump().items()
    }
    return Candidate(spec, settings, TrainingData.of(plan, plan.settings.evaluation.threshold), not_saved), identity


def _tuning_stage(specs: Mapping[str, ModelSpec]) -> Stage:
    sections = ("models", "seed", "training", "patient2vec", "evaluation")

    @stage(*_FIT_FROM, settings=sections, record=Tuned, kinds=("pytorch",), parallel=False)
    def tuning(plan: Plan) -> list[Job]:
        """The same number of trials for every model, judged on validation patients. None by default."""
        models, jobs = plan.settings.models, []
        for name in filter(models.includes, specs if models.tuning_trials > 1 else ()):
            (candidate, identity), seed = _candidate(plan, specs[name]), seed_for(plan.settings.seed, name, "tuning")
            for trial in range(models.tuning_trials if candidate.spec.load().search_space else 0):
                jobs.append(replace(job(f"{name} {trial}", run_trial, candidate, trial, seed), also_keyed_by=identity))
        return jobs

    return tuning


def _fits_stage(
    spec: ModelSpec, plan_fits: Callable[[Plan], list[Job]], deps: tuple[str, ...], *sections: str
) -> Stage:
    kinds = ("pytorch" if spec.is_network else "python",)
    settings = ("models", "evaluation", *sections)
    return Stage(
        spec.name, spec.description, plan_fits, deps, settings, ModelFits, kinds, parallel=False, kept_as="fit"
    )


def _skip_unsuited_score(plan: Plan, spec: ModelSpec) -> None:
    task = plan.settings.task
    if not ScoreCounts.of(plan).mostly_icd:
        raise Skip("it reads ICD codes, and this extract records its diagnoses otherwise, or has none")
    if spec.name == "lace" and not (task.index == "stay_end" and task.outcome in ("stay", "unplanned_stay", "death")):
        raise Skip("it predicts readmission or death at discharge, which is not this task")


def _model_stage(spec: ModelSpec) -> Stage:
    is_score = spec in CLINICAL_SCORES

    def plan_fits(plan: Plan) -> list[Job]:
        if not plan.settings.models.includes(spec.name):
            raise Skip(NOT_LISTED)
        if is_score:
            _skip_unsuited_score(plan, spec)
        (candidate, identity), tuned = _candidate(plan, spec), Tuned.of(plan).chosen.get(spec.name, {})
        seeds = [seed_for(plan.settings.seed, spec.name, repeat) for repeat in range(plan.settings.models.repeats)]
        jobs = [
            job(f"repeat {repeat}", fit_repeat, candidate, tuned, repeat, seed) for repeat, seed in enumerate(seeds)
        ]
        return [replace(one, also_keyed_by=identity) for one in jobs]

    if is_score:
        return _fits_stage(spec, plan_fits, (*_FIT_FROM, "tuning", "clinical_scores"), "seed", "task")
    # Whether another's estimator is a network is known only once it is imported.
    sections = spec.settings if spec in BUILT_IN else ("training",)
    return _fits_stage(spec, plan_fits, (*_FIT_FROM, "tuning"), "seed", *sections)


def _ensemble_stage(names: tuple[str, ...]) -> Stage:
    def plan_fits(plan: Plan) -> list[Job]:
        if plan["features"].skipped or not plan.settings.models.includes(ENSEMBLE.name):
            raise Skip(plan["features"].skipped or NOT_LISTED)
        members = [name for name in names if not (plan[name].skipped or ModelFits.of(plan[name]).not_saved)]
        if len(members) < 2:
            raise Skip("an ensemble needs two other models that can be saved")
        data = TrainingData.of(plan, plan.settings.evaluation.threshold)
        return [
            job(
                f"repeat {repeat}",
                fit_ensemble,
                {name: plan[name].files(*fit_files(repeat)) for name in members},
                data,
                repeat,
            )
            for repeat in range(plan.settings.models.repeats)
        ]

    return replace(_fits_stage(ENSEMBLE, plan_fits, (*_FIT_FROM, *names)), runs_after_skips=True)
