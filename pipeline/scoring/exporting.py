"""A fitted model as one folder that can go to another site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import cast

import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, count, number, shareable
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.evaluation.stages import RESULTS, evaluation, read_results
from ehrvec.pipeline.evaluation.verdict import FEWEST_OUTCOMES, featured
from ehrvec.pipeline.extract.frozen import (
    CARD,
    CONTENTS,
    FIT,
    INFO,
    ROLLUPS,
    ModelInfo,
    is_validated,
    patients_fingerprint,
)
from ehrvec.pipeline.learning.bundle import Bundle
from ehrvec.pipeline.learning.fits import Fit, Summary, TrainingData, fit_files
from ehrvec.pipeline.learning.known_codes import known_shares
from ehrvec.pipeline.scoring.card import model_card
from ehrvec.pipeline.scoring.case_mix import case_mix
from ehrvec.pipeline.scoring.refitting import on_test_patients, refit, still_known
from ehrvec.pipeline.settings.learning import ModelName
from ehrvec.pipeline.store.manifest import Facts, sha256
from ehrvec.pipeline.store.output import Files, Output, recorded_settings
from ehrvec.pipeline.store.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.store.work import Work


@dataclass(frozen=True)
class Export:
    info: ModelInfo
    data: TrainingData
    fit: Files
    rollups: Files
    known_codes: Facts
    validation_patients: int
    draws: int

    @classmethod
    def of(cls, outputs: Mapping[str, Output], name: str | None, keep_rare: bool) -> "Export":
        """A build's first repeat of the named model, by default of the best on validation patients."""
        results = read_results(outputs["evaluation"].files(RESULTS))
        name = name or featured(results)
        if name not in results["models"]:
            raise EhrvecError(f"This build has no fitted model {name!r}. It has: {', '.join(results['models'])}.")
        settings, extract = recorded_settings(outputs), outputs["extract"].facts
        info = ModelInfo(
            ehrvec_version=version("ehrvec"),
            model=cast(ModelName, name),
            format=extract["format"],
            synthetic=extract["synthetic"],
            # The data end is of one extract, and a path is of one site.
            task=settings.task.model_copy(update={"data_end": None, "table": None}),
            split=settings.split,
            codes=settings.codes,
            patients_fingerprint=patients_fingerprint(extract),
            training=shareable(case_mix(results, "train") | {"known_codes": known_shares(outputs["features"].facts)}),
            performance=shareable(results["test"] | results["models"][name]),
            too_few_outcomes=number(results["test"]["outcomes"]) < FEWEST_OUTCOMES,
            rare_tokens_kept=keep_rare,
            files={},
        )
        return cls(
            info,
            replace(
                TrainingData.of(outputs, settings.evaluation.threshold),
                fewest_patients=0 if keep_rare else FEWEST_PATIENTS,
            ),
            outputs[name].files(*fit_files(0)),
            outputs["rollups"].table(),
            outputs["features"].facts["known_codes"],
            outputs["cohort"].facts.get("validation", {"samples": count(0)})["samples"]["patients"],
            settings.evaluation.bootstrap_draws,
        )

    def write(self, work: Work) -> None:
        folder, info, fewest = work.folder, self.info, self.data.fewest_patients
        bundle, fit, rollups = self.data.bundle(), Fit.load(*self.fit.paths), self.rollups.read()
        if len(bundle.vocabulary) < 2:
            raise EhrvecError(
                f"Hardly a code of this model has {FEWEST_PATIENTS} training patients, so it cannot be shared."
            )
        if removed := len(Bundle.load(self.data.fitted_bundle.folder).vocabulary) - len(bundle.vocabulary):
            fit = refit(work, fit.estimator, self.data)
            performance = info.performance | shareable(on_test_patients(fit, self.data, self.draws))
            training = info.training | {"known_codes": shareable(still_known(self.data, self.known_codes))}
            info = info.model_copy(update={"performance": performance, "training": training})
        # A threshold is the risk of one validation sample.
        threshold = fit.summary.threshold if self.validation_patients >= fewest else None

        Bundle(bundle.vocabulary.drop_columns(["patients", "contexts"]), bundle.scaling).save(folder)
        shared = rollups.filter(pc.greater_equal(rollups["patients"], fewest))
        pq.write_table(shared.select(["token", "stands_as"]), folder / ROLLUPS)
        fit.estimator.save(folder / FIT[0])
        Summary(threshold=threshold, validation_loss=None, history=[]).write(folder / FIT[1])
        info = info.model_copy(update={"files": {name: sha256(folder / name) for name in CONTENTS}})
        (folder / CARD).write_text(model_card(info, len(bundle.vocabulary), removed, threshold), "utf-8")
        info.write(folder / INFO)


@stage("scoring", deps=(evaluation,), kinds=("pytorch",))
def model(plan: Plan) -> list[Job]:
    """The best model on validation patients, exported: fit to go to another site."""
    if is_validated(plan.lineage["frozen_model"]):
        raise Skip("a model is being validated")
    return [job("export", _export, Export.of(plan.lineage, None, keep_rare=False))]


def _export(work: Work, export: Export) -> Facts:
    try:
        export.write(work)
    except EhrvecError as refusal:
        raise Skip(str(refusal).rstrip(".")) from None
    return {"model": export.info.model}
