"""Everything that the report says, as one tree of tagged values."""

from hashlib import sha256
from importlib.metadata import version
from typing import Any

from ehrvec.pipeline.disclosure import Tagged, code, count, exact, figure, number, public, row, share_of
from ehrvec.pipeline.analysis.evaluation.stages import RESULTS, read_results
from ehrvec.pipeline.analysis.evaluation.verdict import FEWEST_OUTCOMES
from ehrvec.pipeline.training.exported import info_of, is_validated
from ehrvec.pipeline.sources.raw_tables import FORMAT_NAMES
from ehrvec.models.registry import CATALOGUE
from ehrvec.pipeline.training.fits import Summary, fit_files
from ehrvec.pipeline.features.known_codes import known_shares
from ehrvec.pipeline.report.departures import MAXIMISED, departures
from ehrvec.pipeline.report.limits import limits, partial_fits, shared_patients
from ehrvec.pipeline.report.quality import NONE, Outputs, quality_findings
from ehrvec.pipeline.report.similarity_tables import EMBEDDINGS
from ehrvec.pipeline.analysis.scoring.case_mix import case_mix
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import recorded_settings

_LIBRARIES = ("ehrvec", "duckdb", "torch", "scikit-learn", "gensim", "numpy")
_BRANCHES = {"evaluation": "Risk models", "treatment_embeddings": "Treatment embeddings"}
_PATHS: dict[str, Any] = {
    "reference": True,
    "source": True,
    "out": True,
    "reuse": True,
    "compute": True,
    "task": {"table"},
    "frozen": {"model"},
    "scoring": True,
    "rebuilds": True,
}


def findings(outputs: Outputs) -> Tree:
    settings = recorded_settings(outputs)
    quality = quality_findings(outputs)
    sides, stays, evaluated = quality["cohort"]["sides"], outputs["stays"].statistics, outputs["evaluation"]
    embeddings = {name: outputs[name].statistics for name in EMBEDDINGS if not outputs[name].skipped}
    needed = {name: facts["minimum_patients"] for name, facts in embeddings.items()}
    results = None if evaluated.skipped else read_results(evaluated.files(RESULTS))
    branches = {"evaluation": _BRANCHES["evaluation"]} if settings.frozen.validation else _BRANCHES
    if settings.frozen.validation == "other_site" and (info := info_of(outputs["frozen_model"])):
        quality["warnings"] += shared_patients(info, outputs["extract"].statistics)
    training = _training(outputs, sides)
    return quality | {
        "too_few_outcomes": number(sides["test"]["positive"]) < FEWEST_OUTCOMES,
        "skipped": {title: outputs[name].skipped for name, title in branches.items() if outputs[name].skipped},
        "evaluation": results,
        "validation": results and _validation(outputs, results),
        "comparison": outputs["comparison"].statistics,
        "explanations": outputs["explanations"].statistics,
        "training": training,
        "threshold_maximises": MAXIMISED[settings.evaluation.threshold],
        "tuned": public(outputs["tuning"].statistics.get("chosen", {})),
        "windows": _windows(
            outputs["visit_windows"].statistics.get("by_window", {}), sides["all"]["samples"], settings.task
        ),
        "returns": {name: stays.get(name, NONE) for name in ("same_day_returns", "next_day_returns")},
        "embeddings": {name: facts | {"minimum_patients": public(needed[name])} for name, facts in embeddings.items()},
        "treatment_vectors": outputs["treatment_vectors"].statistics,
        "similarity": outputs["similarity_evaluation"].statistics,
        "limits": limits(outputs, settings.task) + partial_fits(exact(training)),
        "departures": departures(settings, needed.get("visit_embeddings")),
        "provenance": _provenance(outputs, settings),
    }


def _validation(outputs: Outputs, results: Tree) -> Tree | None:
    frozen = outputs["frozen_model"]
    if not (info := info_of(frozen)) or not is_validated(frozen):
        return None
    return {
        "same_site": frozen.manifest.settings["frozen"]["validation"] == "same_site",
        "trained_on": f"{'synthetic ' * info.synthetic}{FORMAT_NAMES[info.format]}",
        "training": public(info.training),
        "performance": public(info.performance),
        "here": case_mix(results, "test") | {"known_codes": known_shares(outputs["features"].statistics)},
        "auroc": results["models"][info.model]["auroc"],
    }


def _training(outputs: Outputs, sides: Tree) -> Tree:
    """Each network's losses by epoch, in its first repeat."""

    def classes(side: str) -> list[int]:
        return [sides[side][label]["patients"] for label in ("positive", "negative")]

    curves = {}
    for model in CATALOGUE:
        if model.network and not outputs[model.name].skipped and "train" in sides:
            summary = Summary.model_validate_json(outputs[model.name].files(fit_files(0)[1]).paths[0].read_bytes())
            losses = [epoch.get("validation_loss", 0) for epoch in summary.history]
            curves[model.name] = [
                {
                    "epoch": public(epoch["epoch"]),
                    "kept": at == losses.index(min(losses)) if all(classes("validation")) else at == len(losses) - 1,
                    "train_loss": figure(epoch["train_loss"], *classes("train")),
                    "validation_loss": figure(epoch.get("validation_loss"), *classes("validation")),
                }
                for at, epoch in enumerate(summary.history)
            ]
    return curves


def _windows(filled: Tree, samples: Tree, task: Task) -> list[Tree]:
    windows = []
    for index in range(task.window_count):
        counts = filled.get(str(index), {"samples": NONE, "codes": count(0)})
        days = task.days_before(index)
        windows.append(
            {"index": public(index), "days_before": days, **counts, "filled": share_of(counts["samples"], samples)}
        )
    return windows


def _provenance(outputs: Outputs, settings: Settings) -> Tree:
    read = {
        name: table
        for asset in ("extract", "reference", "own_samples")
        for name, table in outputs[asset].statistics["tables"].items()
        if table["files"]
    }
    files = sorted((file for table in read.values() for file in table["files"]), key=lambda file: file["name"])
    return {
        # Paths say where confidential data lies.
        "settings": public(settings.model_dump(mode="json", exclude=_PATHS)),
        "versions": {library: version(library) for library in _LIBRARIES},
        "tables": [{"name": name, "sha256": _table_hash(read[name])} for name in sorted(read)],
        # A file's name can hold a patient's id, and the number of files can be that of the patients.
        "files": [row(file, 0) for file in files],
    }


def _table_hash(table: Tree) -> Tagged | str:
    """The rows of a few patients could be found from their file's hash, by trying."""
    hashes = sorted(file["sha256"] for file in table["files"])
    hashed = hashes[0] if len(hashes) == 1 else sha256("".join(hashes).encode()).hexdigest()
    return code(hashed, table["rows"]["patients"]) if "rows" in table else hashed
