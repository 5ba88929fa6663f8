"""What became of the extract's rows, and how the cohort came about."""

from collections.abc import Mapping
from typing import Any

from ehrvec.pipeline.disclosure import code, count, number, row, share_of
from ehrvec.pipeline.training.exported import is_validated
from ehrvec.pipeline.sources.raw_tables import FORMAT_NAMES, TABLES
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.engine.stage import add_up
from ehrvec.pipeline.tokens import KINDS
from ehrvec.sql import read_sql

Outputs = Mapping[str, Output]

NONE = count(0)
_VISIT_CONCEPTS = {
    "0": "no concept",
    "262": "emergency room and inpatient",
    "8717": "inpatient hospital",
    "8870": "hospital emergency room",
    "8883": "ambulatory surgical center",
    "8920": "inpatient rehabilitation",
    "8971": "inpatient psychiatric facility",
    "9201": "inpatient",
    "9202": "outpatient",
    "9203": "emergency room",
    "32037": "intensive care",
    "581385": "observation room",
    "38004311": "inpatient hospice",
}


def quality_findings(outputs: Outputs) -> Tree:
    """All that is known before any training, as tagged values."""
    extract = outputs["extract"].statistics
    task = Task.model_validate(outputs["cohort"].manifest.settings["task"])
    warnings = [text for output in outputs.values() for text in output.statistics.get("warnings", {}).values()]
    return {
        "source": {
            "format": FORMAT_NAMES[extract["format"]],
            "synthetic": extract["synthetic"],
            "patients": outputs["patients"].statistics["rows"],
            "stays": outputs["stays"].statistics["rows"],
            "unplanned_stays": outputs["stays"].statistics.get("unplanned", NONE),
            **outputs["data_end"].statistics["shown"],
        },
        "task": {"name": task.name, "description": task.description},
        "warnings": warnings,
        "tables": _tables(outputs),
        "absent_tables": [
            table.name for table in TABLES[extract["format"]] if not extract["tables"][table.name]["files"]
        ],
        "visit_types": _visit_types(outputs["visits"].statistics.get("by_type", {})),
        "coverage": _coverage(outputs["codes"].statistics.get("coverage", {})),
        "cohort": _cohort(outputs["cohort"].statistics, task, is_validated(outputs["frozen_model"])),
    }


def _tables(outputs: Outputs) -> list[Tree]:
    extract = outputs["extract"].statistics
    tallies = add_up(output.statistics.get("tally", {}) for output in outputs.values())
    tables = []
    for table in TABLES[extract["format"]]:
        read = extract["tables"][table.name]
        if read["files"]:
            tally = tallies.get(table.name, {"rows": {"kept": read["rows"]}})
            fates = {fate: tally["rows"].get(fate, NONE) for fate in ("kept", "repaired", "dropped")}
            reasons = [
                row({"fate": fate, "reason": reason, "rows": rows}, rows["patients"])
                for fate in ("dropped", "repaired")
                for reason, rows in sorted(tally.get(fate, {}).items())
            ] + [
                row({"fate": "read as empty", "reason": f"{column} is unreadable", "rows": rows}, rows["patients"])
                for column, rows in read["unreadable"].items()
            ]
            listed = {"table": table.name, "read": read["rows"], **fates, "reasons": reasons}
            tables.append(listed | {"absent_columns": read["absent_columns"]})
    return tables


def _visit_types(types: Tree) -> list[Tree]:
    def label(name: str) -> str:
        return f"{name} ({_VISIT_CONCEPTS[name]})" if name in _VISIT_CONCEPTS else name

    return [
        row({"type": code(label(name), patients), "inpatient": NONE, "emergency": NONE} | counts, patients)
        for name, counts in sorted(types.items(), key=lambda item: (-number(item[1]["visits"]), item[0]))
        for patients in [counts["visits"]["patients"]]
    ]


def _coverage(coverage: Tree) -> list[Tree]:
    nothing = {"codes": NONE, "rows": NONE}
    kinds = [{"kind": KINDS[kind], "named": nothing, "grouped": nothing} | coverage[kind] for kind in sorted(coverage)]
    return [kind | {"grouped_share": share_of(kind["grouped"]["rows"], kind["all"]["rows"])} for kind in kinds]


def _cohort(cohort: Tree, task: Task, validates: bool) -> Tree:
    tally = cohort.get("tally", {}).get("cohort", {})
    files = (f"study/index_dates/{task.index or 'own_table'}", "cohort/eligibility", "cohort/cohort")
    rules = "".join(map(read_sql, files)).replace("labels.unknown", read_sql("cohort/labels/by_outcome"), 1)
    in_order_applied = sorted(tally.get("dropped", {}).items(), key=lambda item: rules.find(f"'{item[0]}'"))
    sides: dict[str, Any] = {}
    for side in ("test", "all") if validates else ("train", "validation", "test", "all"):
        counts = dict.fromkeys(("samples", "positive", "negative", "negative_ending_early"), NONE) | cohort.get(
            side, {}
        )
        patients = {"patients": count(counts["samples"]["patients"])}
        # A third rounded count beside the other two would narrow them.
        counts["negative"] = row(counts["negative"], 0)
        sides[side] = counts | patients | {"outcome_rate": share_of(counts["positive"], counts["samples"])}
    return {
        "index_dates": tally.get("rows", {}).get("read", NONE),
        "left_out": [
            row({"reason": reason, "samples": found}, found["patients"]) for reason, found in in_order_applied
        ],
        "sides": sides,
    }
