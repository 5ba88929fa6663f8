"""Every figure about the models, from their predictions and the samples that they are measured on."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.decisions import decision_thresholds
from ehrvec.pipeline.analysis.evaluation.model_metrics import Measured, measure_model, net_benefit, over_repeats
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.evaluation.subgroups import subgroups
from ehrvec.pipeline.analysis.evaluation.verdict import gap, verdict
from ehrvec.pipeline.disclosure import Tagged, public, row
from ehrvec.pipeline.engine import Files, Tree, Work


def evaluate(
    work: Work,
    predictions: Mapping[str, Sequence[Files]],
    samples: pa.Table,
    validation: Mapping[str, Tagged],
    draws: int,
    seed: int,
) -> Tree:
    """Measure each model's repeats on `samples`, which are rows of `sql/analysis/evaluation/described_samples.sql`.

    `validation` holds the AUROCs by which the best model is chosen. Without any, none is.
    """
    samples = samples.sort_by("sample_id")
    outcomes = Outcomes.of(samples["subject_id"], samples["label"])
    bootstrap = Bootstrap(outcomes.patient_of, draws, seed)
    parts = subgroups(samples, outcomes)
    thresholds = decision_thresholds(outcomes.labels.sum() / max(len(samples), 1))

    def measure(_: Work, model: str) -> Measured:
        repeats = (Scored.read(files, samples["sample_id"], outcomes) for files in predictions[model])
        return measure_model(repeats, parts, thresholds, bootstrap)

    models: dict[str, Measured] = {}
    for model, measured in zip(predictions, work.map(measure, list(predictions)), strict=True):
        models[model] = measured
        work.progress(len(models), len(predictions))

    aurocs, classes = {model: measured.auroc for model, measured in models.items()}, outcomes.classes()
    treat_all = net_benefit(Scored(outcomes, np.ones(len(samples)), None), thresholds, bootstrap)
    return {
        "test": outcomes.sizes(),
        "bootstrap_draws": public(draws),
        "repeats": public({model: len(repeats) for model, repeats in predictions.items()}),
        "models": {model: measured.metrics for model, measured in models.items()},
        "gaps_to_patient2vec": {
            model: found for model in models if (found := gap(aurocs, model, "patient2vec", classes))
        },
        "verdict": verdict(validation, aurocs, classes),
        "subgroups": [
            row(
                {
                    "attribute": part.attribute,
                    "level": part.level,
                    **outcomes[part.members].sizes(),
                    "models": {model: measured.subgroups[at] for model, measured in models.items()},
                },
                outcomes.patients(part.members),
            )
            for at, part in enumerate(parts)
        ],
        "curves": {model: measured.curves for model, measured in models.items()},
        "decision_curve": [
            # The thresholds are chosen by the outcome rate.
            row(
                {
                    "threshold": public(float(thresholds[at])),
                    "treat_all": over_repeats([treat_all[at]]),
                    "models": {model: measured.net_benefit[at] for model, measured in models.items()},
                },
                min(classes),
            )
            for at in reversed(range(len(thresholds)))
        ],
    }
