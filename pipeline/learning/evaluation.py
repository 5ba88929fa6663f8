"""How the models do on test patients."""

from statistics import fmean

import numpy as np
import pyarrow as pa

from ehrvec.models.metrics import auroc, confusion
from ehrvec.pipeline.disclosure import figure
from ehrvec.pipeline.learning.predictions import predictions, predictions_file
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Files
from ehrvec.pipeline.store.stage import Job, Plan, job, stage
from ehrvec.pipeline.store.work import Work


@stage("evaluation", deps=(predictions,), kinds=("numpy",))
def evaluation(plan: Plan) -> list[Job]:
    """AUROC, sensitivity, specificity and F2 on test patients, as means over the repeats."""
    scored = plan[predictions]
    return [
        job(model, _evaluate, model, [scored.files(predictions_file(model, repeat)) for repeat in range(repeats)])
        for model, repeats in scored.facts["repeats"].items()
    ]


def _evaluate(work: Work, model: str, repeats: list[Files]) -> Facts:
    measured = [_measure(files.read(split="test")) for files in repeats]
    means = {}
    for metric in measured[0]:
        values, groups = zip(*(repeat[metric] for repeat in measured), strict=True)
        means[metric] = figure(None if None in values else fmean(values), *sum(groups, ()))
    return {"models": {model: means}}


def _measure(test: pa.Table) -> dict[str, tuple[float | None, tuple[int, ...]]]:
    """Each metric, with the patients in each group that it tells about."""
    labels, subjects = test["boolean_value"].to_numpy(), test["subject_id"].to_numpy()
    flagged = test["predicted_boolean_value"].fill_null(False).to_numpy()
    cells = confusion(labels, flagged) if not test["predicted_boolean_value"].null_count else None
    positives, negatives, tp, fn, fp, tn = (
        len(np.unique(subjects[chosen]))
        for chosen in (labels, ~labels, labels & flagged, labels & ~flagged, ~labels & flagged, ~labels & ~flagged)
    )
    return {
        "auroc": (auroc(labels, test["predicted_boolean_probability"].to_numpy()), (positives, negatives)),
        "sensitivity": (cells.sensitivity if cells else None, (tp, fn)),
        "specificity": (cells.specificity if cells else None, (tn, fp)),
        "f2": (cells.f2 if cells else None, (tp, fn, fp)),
    }
