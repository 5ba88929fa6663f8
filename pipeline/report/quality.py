"""What became of the extract's rows, and how the cohort came about."""

from collections.abc import Mapping, Sequence

from ehrvec.pipeline.cohort.criteria import REASONS
from ehrvec.pipeline.disclosure import code, count, number, row, share_of
from ehrvec.pipeline.engine import Plan, Tree, add_up
from ehrvec.pipeline.records import (
    NONE,
    CodeCounts,
    CohortCounts,
    DataDates,
    ExtractRead,
    PatientCounts,
    SampleCounts,
    SplitCounts,
    Statistics,
    StayCounts,
    VisitCounts,
    warnings_of,
)
from ehrvec.pipeline.tokens import KINDS

QUALITY = "quality.json"


def quality_findings(plan: Plan) -> Tree:
    """All that is known before any training, as tagged values."""
    extract, stays, task = ExtractRead.of(plan), StayCounts.of(plan), plan.settings.task
    return {
        "source": {
            "format": plan.source.title,
            "synthetic": extract.synthetic,
            "patients": PatientCounts.of(plan).rows,
            "stays": stays.rows,
            "unplanned_stays": stays.unplanned,
            **DataDates.of(plan).shown,
        },
        "task": {"name": task.name, "description": task.description},
        "warnings": warnings_of(plan),
        "tables": _tables(plan, extract),
        "absent_tables": [table.name for table in plan.source.tables if not extract.tables[table.name].files],
        "visits_by": "concept" if plan.source.visit_concepts else "admission type",
        "visit_types": _visit_types(VisitCounts.of(plan).by_type, plan.source.visit_concepts or {}),
        "coverage": _coverage(CodeCounts.of(plan).coverage),
        "cohort": _cohort(CohortCounts.of(plan), SplitCounts.of(plan).sampled),
    }


def _tables(plan: Plan, extract: ExtractRead) -> list[Tree]:
    row_counts = add_up(Statistics.of(output).row_counts for output in plan.values())
    tables = []
    for table in plan.source.tables:
        read = extract.tables[table.name]
        if read.files:
            counts = row_counts.get(table.name, {"rows": {"kept": read.rows}})
            totals = {heading: counts["rows"].get(heading, NONE) for heading in ("kept", "repaired", "dropped")}
            reasons = [
                row({"fate": heading, "reason": reason, "rows": rows}, rows["patients"])
                for heading in ("dropped", "repaired")
                for reason, rows in sorted(counts.get(heading, {}).items())
            ] + [
                row({"fate": "read as empty", "reason": f"{column} is unreadable", "rows": rows}, rows["patients"])
                for column, rows in read.unreadable.items()
            ]
            listed = {"table": table.name, "read": read.rows, **totals, "reasons": reasons}
            tables.append(listed | {"absent_columns": read.absent_columns})
    return tables


def _visit_types(types: Tree, names: Mapping[str, str]) -> list[Tree]:
    def label(name: str) -> str:
        return f"{name} ({names[name]})" if name in names else name

    return [
        row({"type": code(label(name), patients), "inpatient": NONE, "emergency": NONE} | counts, patients)
        for name, counts in sorted(types.items(), key=lambda item: (-number(item[1]["visits"]), item[0]))
        for patients in [counts["visits"]["patients"]]
    ]


def _coverage(coverage: Tree) -> list[Tree]:
    nothing = {"codes": NONE, "rows": NONE}
    kinds = [{"kind": KINDS[kind], "named": nothing, "grouped": nothing} | coverage[kind] for kind in sorted(coverage)]
    return [kind | {"grouped_share": share_of(kind["grouped"]["rows"], kind["all"]["rows"])} for kind in kinds]


def _cohort(cohort: CohortCounts, sampled: Sequence[str]) -> Tree:
    row_counts = cohort.row_counts.get("cohort", {})
    in_order_applied = sorted(row_counts.get("dropped", {}).items(), key=lambda item: REASONS.index(item[0]))
    splits = {}
    for split in (*sampled, "all"):
        counts: SampleCounts = getattr(cohort, split)
        splits[split] = dict(counts) | {
            # A third rounded count beside the other two would narrow them.
            "negative": row(counts.negative, 0),
            "patients": count(counts.samples["patients"]),
            "outcome_rate": share_of(counts.positive, counts.samples),
        }
    return {
        "index_dates": row_counts.get("rows", {}).get("read", NONE),
        "left_out": [
            row({"reason": reason, "samples": found}, found["patients"]) for reason, found in in_order_applied
        ],
        "sides": splits,
    }
