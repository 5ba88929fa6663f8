"""Fitting a validated model's intercept and slope to the new extract."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.recalibration import log_odds, recalibrated
from ehrvec.models.statistics.weights import Flags, Floats
from ehrvec.pipeline.analysis.evaluation.model_metrics import measure_model
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.evaluation.verdict import FEWEST_OUTCOMES
from ehrvec.pipeline.analysis.scoring.card import model_card
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, public, shareable
from ehrvec.pipeline.engine import Files, Job, Plan, Skip, Stage, Tree, Work, copying, job, seed_for, stage
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES
from ehrvec.pipeline.records import CohortCounts, Document, ExtractRead
from ehrvec.pipeline.training.exported import (
    CARD,
    CONTENTS,
    FIT_FILES,
    INFO,
    FrozenModel,
    ModelInfo,
    patients_fingerprint,
    write_model_info,
)
from ehrvec.pipeline.training.fits import Summary, rounded_classes
from ehrvec.pipeline.training.predictions import predictions_file

FOLDS = 10
_SHOWN = ("observed", "mean_predicted", "calibration_intercept", "calibration_slope", "brier")


@stage(
    "frozen_model",
    "extract",
    "cohort",
    "predictions",
    settings=("frozen", "evaluation", "seed"),
    record=Document,
    kinds=("numpy",),
)
def recalibration(plan: Plan) -> list[Job]:
    """With frozen.recalibrate: the model's intercept and slope, fitted here and judged on patients left out of that."""
    if not plan.settings.frozen.recalibrate:
        raise Skip("frozen.recalibrate is not set")
    if min(CohortCounts.of(plan).test.classes) < FEWEST_PATIENTS:
        raise Skip(f"fewer than {FEWEST_PATIENTS} patients have the outcome, or lack it")
    info = FrozenModel.of(plan).info
    info.recalibrated_on += (patients_fingerprint(ExtractRead.of(plan)),)
    files = plan["frozen_model"].files(*CONTENTS), plan["predictions"].files(predictions_file(info.model, 0))
    draws, seed = plan.settings.evaluation.bootstrap_draws, seed_for(plan.settings.seed, "bootstrap")
    return [job("recalibrate", _recalibrate, info, *files, draws, seed)]


def _not_validating(plan: Plan) -> list[Job]:
    raise Skip("no model is being validated")


in_training = Stage(
    "recalibration", recalibration.description, _not_validating, ("predictions",), runs_after_skips=True
)
"""Keeps its place in the graph, since a run's config can make that run a validation."""


@stage("recalibration", kinds=("python",), kept_as="result")
def model(plan: Plan) -> list[Job]:
    """The recalibrated model, without the exact figures of its recalibration: fit to go to another site."""
    names = (*CONTENTS, INFO, CARD)
    return [copying(plan["recalibration"].files(*names), names, {})]


def _recalibrate(work: Work, info: ModelInfo, model: Files, predictions: Files, draws: int, seed: int) -> Tree:
    from ehrvec.models.logistic import logistic_line

    rows: pa.Table = predictions.read().sort_by("sample_id")
    outcomes = Outcomes.of(rows["subject_id"], rows["boolean_value"])
    before, labels = Scored.read(predictions, rows["sample_id"], outcomes), outcomes.labels
    logits, fitted_to = log_odds(before.risks), rounded_classes(labels)
    intercept, slope = (round(value, 2) for value in logistic_line(logits[fitted_to], labels[fitted_to]))
    if slope <= 0:
        raise Skip("its risks do not rise with the outcome here, so no intercept and slope would make it useful")

    judged, folds = np.empty(len(rows)), _folds(outcomes, seed)
    for own in (folds == fold for fold in range(FOLDS)):
        judged[own] = recalibrated(before.risks[own], *logistic_line(logits[~own], labels[~own]))
    bootstrap = Bootstrap(outcomes.patient_of, draws, seed)
    frozen, after = (
        measure_model([Scored(outcomes, risks, before.flagged)], [], np.array([0.5]), bootstrap).metrics
        for risks in (before.risks, judged)
    )
    # The exported line keeps the order of the risks, which ten different lines do not quite.
    performance = frozen | {name: after[name] for name in _SHOWN} | outcomes.sizes()
    changes = {"performance": shareable(performance), "too_few_outcomes": bool(labels.sum() < FEWEST_OUTCOMES)}
    _export(work, info.model_copy(update=changes), model, intercept, slope)
    compared = {"frozen": frozen, "recalibrated": after}
    shown = {name: {metric: found[metric] for metric in _SHOWN} for name, found in compared.items()}
    return {"model": info.model, "line": public({"intercept": intercept, "slope": slope}), "calibration": shown}


def _folds(outcomes: Outcomes, seed: int) -> Floats:
    """By patient, with those who have the outcome spread evenly."""
    has_outcome: Flags = np.bincount(outcomes.patient_of, outcomes.labels) > 0
    order = np.lexsort((np.random.default_rng(seed).random(len(has_outcome)), has_outcome))
    return np.asarray(np.argsort(order)[outcomes.patient_of] % FOLDS)


def _export(work: Work, info: ModelInfo, model: Files, intercept: float, slope: float) -> None:
    """The threshold moves with the risks, so that the same patients are flagged."""
    for path in model.paths:
        shutil.copyfile(path, work.folder / path.name)
    summary = Summary.model_validate_json((model.folder / FIT_FILES[1]).read_bytes())
    earlier = summary.recalibration or (0.0, 1.0)
    summary.recalibration = intercept + slope * earlier[0], slope * earlier[1]
    summary.threshold = summary.threshold and float(recalibrated(np.array(summary.threshold), intercept, slope))
    summary.write(work.folder / FIT_FILES[1])
    codes = pq.read_metadata(work.folder / FEATURE_FILES[0]).num_rows
    (work.folder / CARD).write_text(model_card(info, codes, False, summary.threshold), "utf-8")
    write_model_info(work.folder, info)
