"""Fitting a model again so that it can be shared, and measuring the model that is exported."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.pipeline.analysis.evaluation.model_metrics import measure_model
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.disclosure import count, share_of
from ehrvec.pipeline.engine import Tree, Work
from ehrvec.pipeline.records import SPLITS
from ehrvec.pipeline.training.fits import Fit, TrainingData

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel


def refit(work: Work, estimator: "RiskModel", data: TrainingData) -> Fit:
    """The same model, with the same settings and seed, on the vocabulary of `data`."""
    own, bundle = {field.name for field in fields(estimator)}, data.features()
    given: dict[str, Any] = {part: getattr(bundle, part) for part in ("vectors", "groups") if part in own}
    if strength := getattr(estimator, "strength_", None):
        # Chosen again on a few validation patients, it could be one that leaves the codes out.
        given["strengths"] = (strength,)
    if members := getattr(estimator, "members", None):
        given["members"] = {name: refit(work, member, data).estimator for name, member in members.items()}
    return data.fit(work, type(estimator).__name__, replace(estimator, **given))


def on_test_patients(fit: Fit, data: TrainingData, draws: int, seed: int) -> Tree:
    rows, samples = data.split("test")
    outcomes, risk, threshold = (
        Outcomes.of(rows["subject_id"], rows["label"]),
        fit.risks(samples),
        fit.summary.threshold,
    )
    scored = Scored(outcomes, risk.astype(np.float64), None if threshold is None else risk >= threshold)
    bootstrap = Bootstrap(outcomes.patient_of, draws, seed)
    return outcomes.sizes() | measure_model([scored], [], np.array([0.5]), bootstrap).metrics


def still_known(data: TrainingData, known_codes: Tree) -> Tree:
    """The shares of the cohort's codes that the smaller vocabulary knows."""
    tokens = np.array(data.features().vocabulary["token"].to_pylist())
    entries = sum(np.bincount(data.split(split)[1].windows.indices, minlength=len(tokens)) for split in SPLITS)
    shares = {}
    for kind, found in known_codes.items():
        known = np.sum(entries, where=np.char.startswith(tokens, "" if kind == "all" else kind))
        shares[kind] = share_of(count(int(known), found["known"]["patients"]), found["codes"])
    return shares
