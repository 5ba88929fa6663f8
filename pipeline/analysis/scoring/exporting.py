"""A fitted model as one folder that can go to another site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Self

import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehrvec.pipeline.analysis.evaluation.verdict import FEWEST_OUTCOMES, RESULTS
from ehrvec.pipeline.analysis.scoring.card import model_card
from ehrvec.pipeline.analysis.scoring.case_mix import case_mix
from ehrvec.pipeline.analysis.scoring.refitting import on_test_patients, refit, still_known
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, number, shareable
from ehrvec.pipeline.engine import Files, Job, Outputs, Plan, Skip, Stage, Tree, Work, job, seed_for, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.fitted_features import Features
from ehrvec.pipeline.records import CohortCounts, Document, Evaluated, ExtractRead, FeatureCounts
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.training.exported import (
    CARD,
    FIT_FILES,
    ROLLUPS,
    RULES,
    ModelInfo,
    exported_task,
    patients_fingerprint,
    write_model_info,
)
from ehrvec.pipeline.training.fits import Fit, Summary, TrainingData, fit_files
from ehrvec.pipeline.training.fitted import built_task, load_fit, refuse_unsaved

FEWEST_AS_FITTED = 100
"""Training patients of each class, below which a model's risks tell how many there were."""
_WITHOUT_PATHS = sorted(RULES - {"task"})
"""The asset's manifest records the settings that it reads, and is shared with it. So the task is the cohort's."""


@dataclass(frozen=True)
class Export:
    info: ModelInfo
    data: TrainingData
    fit: Files
    rollups: Files
    known_codes: Tree
    smaller_class: int
    """In training patients."""
    validation_patients: int
    draws: int
    seed: int

    @classmethod
    def of(cls, outputs: Outputs, settings: Settings, name: str | None, keep_rare: bool) -> Self:
        """A build's first repeat of the named model, by default of the best on validation patients."""
        results, name = outputs["evaluation"].files(RESULTS).json(), chosen_model(outputs, name)
        refuse_unsaved(outputs[name])
        extract, cohort, features = ExtractRead.of(outputs), CohortCounts.of(outputs), FeatureCounts.of(outputs)
        rules = {section: getattr(settings, section).model_dump() for section in _WITHOUT_PATHS}
        rules["task"] = exported_task(built_task(outputs))
        info = ModelInfo(
            ehrvec_version=version("ehrvec"),
            model=name,
            format=extract.format,
            synthetic=extract.synthetic,
            **rules,
            query_digests=tuple(cohort.query_digests),
            patients_fingerprint=patients_fingerprint(extract),
            training=shareable(case_mix(results, "train") | {"known_codes": features.known_shares}),
            performance=shareable(results["test"] | results["models"][name]),
            too_few_outcomes=number(results["test"]["outcomes"]) < FEWEST_OUTCOMES,
            rare_tokens_kept=keep_rare,
            files={},
        )
        return cls(
            info,
            TrainingData.of(outputs, settings.evaluation.threshold),
            outputs[name].files(*fit_files(0)),
            outputs["rollups"].table(),
            features.known_codes,
            min(cohort.train.classes),
            cohort.validation.samples["patients"],
            settings.evaluation.bootstrap_draws,
            seed_for(settings.seed, "bootstrap"),
        )

    def write(self, work: Work) -> None:
        folder, info, data, fit = work.folder, self.info, self.data, load_fit(self.fit)
        rollups = self.rollups.read()
        if not info.rare_tokens_kept:
            info, data, fit = self._for_sharing(work, fit)
            rollups = rollups.filter(pc.greater_equal(rollups["patients"], FEWEST_PATIENTS))
        features, threshold = data.features(), fit.summary.threshold
        Features(features.vocabulary.drop_columns(["patients", "contexts"]), features.scaling).save(folder)
        pq.write_table(rollups.select(["token", "stands_as"]), folder / ROLLUPS)
        fit.estimator.forget_training()
        fit.estimator.save(folder / FIT_FILES[0])
        Summary(threshold=threshold, validation_loss=None, history=[]).write(folder / FIT_FILES[1])
        (folder / CARD).write_text(model_card(info, len(features.vocabulary), data.for_sharing, threshold), "utf-8")
        write_model_info(folder, info)

    def _for_sharing(self, work: Work, fit: Fit) -> tuple[ModelInfo, TrainingData, Fit]:
        """The fit as it may be shared, with its own figures and what it was trained on."""
        data, training = replace(self.data, for_sharing=True), self.info.training
        known = len(data.features().vocabulary)
        if self.smaller_class < FEWEST_PATIENTS:
            raise _unshareable(f"Fewer than {FEWEST_PATIENTS} training patients have the outcome, or lack it")
        if known < 2:
            raise _unshareable(f"Hardly a code of this model has {FEWEST_PATIENTS} training patients")
        if known < len(self.data.features().vocabulary) or self.smaller_class < FEWEST_AS_FITTED:
            fit = refit(work, fit.estimator, data)
            training = training | {"known_codes": shareable(still_known(data, self.known_codes))}
        else:
            data = self.data
        # A threshold is the risk of one validation sample, which its last digits would single out.
        exact = fit.summary.threshold if self.validation_patients >= FEWEST_PATIENTS else None
        fit = replace(fit, summary=fit.summary.model_copy(update={"threshold": exact and float(f"{exact:.3g}")}))
        tested = None if self.info.split.folds else on_test_patients(fit, data, self.draws, self.seed)
        performance = shareable(tested) if tested else self.info.performance
        return self.info.model_copy(update={"training": training, "performance": performance}), data, fit


def _unshareable(cause: str) -> EhrvecError:
    return EhrvecError(f"{cause}, so the model cannot be shared. For your own use, export it with --keep-rare.")


def chosen_model(outputs: Outputs, name: str | None) -> str:
    evaluated = Evaluated.of(outputs)
    name = name or evaluated.best_saved or next(iter(evaluated.models))
    if name not in evaluated.models:
        raise EhrvecError(f"This build has no fitted model {name!r}. It has: {', '.join(evaluated.models)}.")
    return name


def export_of(models: Sequence[str]) -> Stage:
    deps = ("evaluation", "extract", "cohort", "rollups", "bundle", "features", "recalibration", *models)
    sections = (*_WITHOUT_PATHS, "evaluation", "seed")

    @stage(*deps, settings=sections, record=Document, kinds=("pytorch",), runs_after_skips=True, kept_as="result")
    def model(plan: Plan) -> list[Job]:
        """The best model on validation patients of those that can be saved, exported: fit to go to another site."""
        if plan["evaluation"].skipped or not Evaluated.of(plan).best_saved:
            raise Skip(plan["evaluation"].skipped or "none of the models can be saved")
        return [job("export", _export, Export.of(plan, plan.settings, None, keep_rare=False))]

    return model


def _export(work: Work, export: Export) -> Tree:
    try:
        export.write(work)
    except EhrvecError as refusal:
        raise Skip(str(refusal).rstrip(".")) from None
    return {"model": export.info.model}
