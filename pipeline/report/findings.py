"""Everything that the report says, as one tree of tagged values."""

from importlib.metadata import version

from ehrvec.pipeline.disclosure import count, number, share_of
from ehrvec.pipeline.report.limits import limits
from ehrvec.pipeline.report.quality import NONE, Outputs, quality_findings
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.store.manifest import Facts

FEWEST_OUTCOMES = 100
_LIBRARIES = ("ehrvec", "duckdb", "torch", "scikit-learn", "gensim", "numpy")
_BRANCHES = {"evaluation": "Risk models", "treatment_embeddings": "Treatment embeddings"}


def findings(outputs: Outputs) -> Facts:
    task = Task.model_validate(outputs["cohort"].manifest.settings["task"])
    quality = quality_findings(outputs)
    sides = quality["cohort"]["sides"]
    stays = outputs["stays"].facts
    return quality | {
        "too_few_outcomes": number(sides["test"]["positive"]) < FEWEST_OUTCOMES,
        "skipped": {title: outputs[name].skipped for name, title in _BRANCHES.items() if outputs[name].skipped},
        "models": outputs["evaluation"].facts.get("models", {}),
        "windows": _windows(outputs["visit_windows"].facts.get("by_window", {}), sides["all"]["samples"], task),
        "returns": {name: stays.get(name, NONE) for name in ("same_day_returns", "next_day_returns")},
        "embeddings": {
            name: outputs[name].facts for name in ("visit_embeddings", "treatment_embeddings") if outputs[name].facts
        },
        "limits": limits(outputs, task),
        "provenance": _provenance(outputs),
    }


def _windows(filled: Facts, samples: Facts, task: Task) -> list[Facts]:
    windows = []
    for index in range(task.window_count):
        newest = (task.window_count - 1 - index) * task.window_days
        counts = filled.get(str(index), {"samples": NONE, "codes": count(0)})
        days = f"{newest + task.window_days - 1} to {newest}"
        windows.append({"index": index, "days_before": days, **counts, "filled": share_of(counts["samples"], samples)})
    return windows


def _provenance(outputs: Outputs) -> Facts:
    settings = {name: value for output in outputs.values() for name, value in output.manifest.settings.items()}
    flat = {
        f"{section}.{key}" if key else section: value
        for section, values in sorted(settings.items())
        for key, value in (values.items() if isinstance(values, dict) else [("", values)])
    }
    # Paths say where confidential data lies.
    del flat["reference"], flat["task.table"]
    read = [
        table for name in ("extract", "reference", "own_samples") for table in outputs[name].facts["tables"].values()
    ]
    return {
        "settings": flat,
        "versions": {library: version(library) for library in _LIBRARIES},
        "files": sorted((file for table in read for file in table["files"]), key=lambda file: file["name"]),
    }
