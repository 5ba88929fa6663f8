"""Everything that the report says, as one tree of tagged values."""

from hashlib import sha256
from importlib.metadata import version

from ehrvec.pipeline.analysis.evaluation.verdict import FEWEST_OUTCOMES, RESULTS
from ehrvec.pipeline.analysis.scoring.case_mix import case_mix
from ehrvec.pipeline.disclosure import Tagged, code, count, figure, number, public, row, share_of
from ehrvec.pipeline.engine import Plan, Tree
from ehrvec.pipeline.records import (
    NONE,
    CohortCounts,
    EmbeddingFit,
    FeatureCounts,
    FilesRead,
    Predicted,
    StayCounts,
    TableRead,
    Tuned,
    WindowCounts,
    warnings_of,
)
from ehrvec.pipeline.report.departures import departures, threshold_rule
from ehrvec.pipeline.report.limits import limits, shared_patients, training_limits
from ehrvec.pipeline.report.quality import QUALITY
from ehrvec.pipeline.report.similarity_tables import EMBEDDINGS
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.task import ATLAS_COHORTS, Task
from ehrvec.pipeline.sources.registry import source_title
from ehrvec.pipeline.training.exported import FrozenModel

_LIBRARIES = ("ehrvec", "duckdb", "torch", "scikit-learn", "gensim", "numpy")
STUDY_SETTINGS = (
    "preset",
    "seed",
    "reading",
    "stays",
    "task",
    "split",
    "codes",
    *EMBEDDINGS,
    "models",
    "training",
    "patient2vec",
    "evaluation",
)
_PATHS: Tree = {"table": True} | {name: {"table"} for name in ATLAS_COHORTS}
_PATHS |= {name: {"__all__": {"sql"}} for name in ("include", "exclude")}
_OF_TRAINING = ("comparison", "similarity", "embeddings", "treatment_vectors", "tuned", "training", "departures")


def of_training(plan: Plan) -> Tree:
    fitted = {name: EmbeddingFit.of(plan[name]) for name in EMBEDDINGS if not plan[name].skipped}
    needed = {name: fit.minimum_patients for name, fit in fitted.items()}
    found, losses = _of_any_study(plan), Predicted.of(plan).losses
    if reason := plan["treatment_embeddings"].skipped:
        found["skipped"]["Treatment embeddings"] = reason
    found["limits"] += training_limits(plan, losses)
    return found | {
        "comparison": plan["comparison"].statistics,
        "similarity": plan["similarity_evaluation"].statistics,
        "embeddings": {
            name: {"rows": fit.rows, "minimum_patients": public(needed[name])} for name, fit in fitted.items()
        },
        "treatment_vectors": plan["treatment_vectors"].statistics,
        "tuned": public(Tuned.of(plan).chosen),
        "training": {name: _losses(rounds, CohortCounts.of(plan)) for name, rounds in losses.items()},
        "departures": departures(plan.settings, needed.get("visit_embeddings")),
    }


def of_validation(plan: Plan) -> Tree:
    found, info = _of_any_study(plan), FrozenModel.of(plan).info
    results, same_site = found["evaluation"], plan.settings.frozen.validation == "same_site"
    if not same_site:
        found["warnings"] += shared_patients(info, plan)
    elif not info.split.test_from:
        found["limits"].append(
            "These are the model's own test patients, so some of these samples may have been in its first evaluation."
        )
    found["recalibration"] = plan["recalibration"].statistics or None
    if results:
        found["validation"] = {
            "same_site": same_site,
            "tested": "by cross-validation" if info.split.folds else "on its own test patients",
            "trained_on": f"{'synthetic ' * info.synthetic}{source_title(info.format)}",
            "training": public(info.training),
            "performance": public(info.performance),
            "here": case_mix(results, "test") | {"known_codes": FeatureCounts.of(plan).known_shares},
            "auroc": results["models"][info.model]["auroc"],
        }
    return found


def _of_any_study(plan: Plan) -> Tree:
    quality, evaluated = plan["quality"].files(QUALITY).json(), plan["evaluation"]
    cohort, stays, settings = CohortCounts.of(plan), StayCounts.of(plan), plan.settings
    return (
        quality
        | {name: {} for name in _OF_TRAINING}
        | {
            "warnings": list(dict.fromkeys([*quality["warnings"], *warnings_of(plan)])),
            "too_few_outcomes": number(cohort.tested.positive) < FEWEST_OUTCOMES,
            "skipped": {"Risk models": evaluated.skipped} if evaluated.skipped else {},
            "evaluation": None if evaluated.skipped else evaluated.files(RESULTS).json(),
            "validation": None,
            "recalibration": None,
            "explanations": plan["explanations"].statistics,
            "threshold_rule": threshold_rule(settings.evaluation.threshold),
            "windows": _windows(WindowCounts.of(plan).by_window, cohort.all.samples, settings.task),
            "returns": {"same_day_returns": stays.same_day_returns, "next_day_returns": stays.next_day_returns},
            "limits": limits(plan),
            "provenance": _provenance(plan),
        }
    )


def _losses(rounds: list[dict[str, float]], cohort: CohortCounts) -> list[Tree]:
    losses = [epoch.get("validation_loss", 0) for epoch in rounds]
    kept = losses.index(min(losses)) if all(cohort.validation.classes) else len(losses) - 1
    return [
        {
            "epoch": public(epoch["epoch"]),
            "kept": at == kept,
            "train_loss": figure(epoch["train_loss"], *cohort.train.classes),
            "validation_loss": figure(epoch.get("validation_loss"), *cohort.validation.classes),
        }
        for at, epoch in enumerate(rounds)
    ]


def _windows(filled: Tree, samples: Tree, task: Task) -> list[Tree]:
    windows = []
    for index in range(task.window_count):
        counts = filled.get(str(index), {"samples": NONE, "codes": count(0)})
        days = task.time_before(index)
        windows.append(
            {"index": public(index), "days_before": days, **counts, "filled": share_of(counts["samples"], samples)}
        )
    return windows


def _provenance(plan: Plan) -> Tree:
    assets = (FilesRead.of(plan[asset]) for asset in ("extract", "reference", "own_samples", "task_tables"))
    read = {name: table for asset in assets for name, table in asset.tables.items() if table.files}
    files = sorted((file for table in read.values() for file in table.files), key=lambda file: file["name"])
    settings = Settings.model_construct(**{name: getattr(plan.settings, name) for name in STUDY_SETTINGS})
    # Paths say where confidential data lies, and the options of a user's model may hold one.
    shown = settings.model_dump(mode="json", include=set(STUDY_SETTINGS), exclude={"task": _PATHS})
    custom = {
        name: {
            "estimator": own["estimator"] and own["estimator"].partition("(")[0],
            "given": row({"as": public(own)}, 0),
        }
        for name, own in shown["models"].pop("custom").items()
    }
    return {
        "settings": public(shown),
        "custom_models": custom,
        "versions": {library: version(library) for library in _LIBRARIES},
        "tables": [{"name": name, "sha256": _table_hash(read[name])} for name in sorted(read)],
        # A file's name can hold a patient's id, and the number of files can be that of the patients.
        "files": [row(file, 0) for file in files],
    }


def _table_hash(table: TableRead) -> Tagged | str:
    """The rows of a few patients could be found from their file's hash, by trying."""
    hashes = sorted(file["sha256"] for file in table.files)
    hashed = hashes[0] if len(hashes) == 1 else sha256("".join(hashes).encode()).hexdigest()
    return code(hashed, table.rows["patients"]) if table.rows else hashed
