"""One stage a risk model, with one job a repeat."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.errors import FitError
from ehrvec.models.metrics import f2_threshold
from ehrvec.models.samples import Samples
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.learning.bundle import FILES, Bundle
from ehrvec.pipeline.learning.features import bundle, features, load_features
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.store.manifest import Facts, Record, seed_for
from ehrvec.pipeline.store.output import Files
from ehrvec.pipeline.store.stage import Job, Plan, Skip, Stage, job
from ehrvec.pipeline.store.work import Work

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel

# Each model's class, and the part of the bundle that it reads.
_ESTIMATORS = {
    "patient2vec": ("patient2vec", "Patient2Vec", "vectors"),
    "lr": ("logistic", "GroupLogisticRegression", "groups"),
}


class Decision(Record):
    threshold: float | None
    """A risk at or above this is flagged. None if validation has no outcome to choose it by."""


def estimator_class(model: str) -> "type[RiskModel]":
    module, name, _ = _ESTIMATORS[model]
    found: type[RiskModel] = getattr(import_module(f"ehrvec.models.{module}"), name)
    return found


def fit_files(repeat: int) -> tuple[str, str]:
    """A fit's weights, and its decision threshold."""
    return f"repeat-{repeat}.safetensors", f"repeat-{repeat}.json"


def risks(estimator: "RiskModel", samples: Samples) -> NDArray[np.float32]:
    return np.asarray(estimator.predict_proba(samples)[:, 1], dtype=np.float32)


def _model_stage(model: str, description: str, kind: str) -> Stage:
    own = (model,) if model in Settings.model_fields else ()

    def plan_fits(plan: Plan) -> list[Job]:
        settings = plan.settings
        if model not in settings.models.fit:
            raise Skip("not listed in models.fit")
        options = getattr(settings, model).model_dump() if own else {}
        inputs = plan[bundle].files(*FILES), plan[features].table()
        return [
            job(f"repeat {repeat}", _fit, model, *inputs, options, repeat, seed_for(settings.seed, model, repeat))
            for repeat in range(settings.models.repeats)
        ]

    declared = ("models", "seed", *own)
    return Stage(model, description, plan_fits, "models", (bundle, features), declared, (kind,), side_by_side=False)


def _fit(
    work: Work, model: str, fitted: Files, samples: Files, options: dict[str, Any], repeat: int, seed: int
) -> Facts:
    known = Bundle.load(fitted.folder)
    (training_rows, training), (validation_rows, validation) = (
        load_features(samples, len(known.vocabulary), split) for split in ("train", "validation")
    )
    labels = validation_rows["label"].to_numpy()
    reads = _ESTIMATORS[model][2]
    estimator = estimator_class(model)(**{reads: getattr(known, reads), "random_state": seed}, **options)
    try:
        estimator.fit(training, training_rows["label"].to_numpy(), (validation, labels), progress=work.progress)
    except FitError as error:
        raise EhrvecError(f"{model}: {error}") from None
    weights, decision = fit_files(repeat)
    estimator.save(work.folder / weights)
    Decision(threshold=f2_threshold(labels, risks(estimator, validation))).write(work.folder / decision)
    return {"repeats": 1}


MODELS = (
    _model_stage(
        "patient2vec", "Patient2Vec: attention over codes, a bidirectional GRU, attention over windows.", "pytorch"
    ),
    _model_stage(
        "lr", "Logistic regression on group counts over all windows, with age, sex and prior stay.", "scikitlearn"
    ),
)
