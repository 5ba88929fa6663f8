"""The stage that measures the models."""

import json

from ehrvec.models.samples import SCORES
from ehrvec.pipeline.analysis.evaluation.characteristics import characteristics
from ehrvec.pipeline.analysis.evaluation.evaluate import evaluate
from ehrvec.pipeline.analysis.evaluation.verdict import RESULTS, validation_auroc
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import Files, Job, Plan, Tree, Work, job, seed_for, stage
from ehrvec.pipeline.records import Evaluated, Predicted
from ehrvec.pipeline.training.predictions import predictions_file
from ehrvec.sql import Sql

HEADLINE = ("auroc", "sensitivity", "specificity", "f2")
_DESCRIBED, _TESTED = Sql("analysis/evaluation/described_samples"), Sql("analysis/evaluation/test_samples")


@stage(
    "predictions",
    "cohort",
    "patients",
    "features",
    settings=("seed", "evaluation"),
    record=Evaluated,
    kinds=("numpy", "duckdb"),
    kept_as="result",
)
def evaluation(plan: Plan) -> list[Job]:
    """Discrimination, calibration and net benefit on test patients and their subgroups, with 95% intervals."""
    predicted = Predicted.of(plan)
    fits = {
        model: [plan["predictions"].files(predictions_file(model, repeat)) for repeat in range(repeats)]
        for model, repeats in predicted.repeats.items()
    }
    draws, seed = plan.settings.evaluation.bootstrap_draws, seed_for(plan.settings.seed, "bootstrap")
    return [job("all", _measure, fits, plan.tables("cohort", "patients", "features"), draws, seed, predicted.not_saved)]


def _measure(
    work: Work, fits: dict[str, list[Files]], tables: dict[str, Files], draws: int, seed: int, not_saved: dict[str, str]
) -> Tree:
    with connect(work, tables) as database:
        database.create(_DESCRIBED)
        described = characteristics(database)
        samples = database.arrow(_TESTED)
    validation = {model: validation_auroc(repeats) for model, repeats in fits.items()}
    results = evaluate(work, fits, samples, validation, draws, seed) | {"characteristics": described}
    # Every command reads the manifest, so it gets only the headline figures.
    (work.folder / RESULTS).write_text(json.dumps(results, allow_nan=False), encoding="utf-8")
    headline = {model: {name: metrics[name] for name in HEADLINE} for model, metrics in results["models"].items()}
    kinds = {"not_saved": not_saved, "clinical_scores": [name for name in fits if name in SCORES]}
    return {"test": results["test"], "models": headline, "verdict": results["verdict"], **kinds}
