"""What became of the extract's rows, and how the cohort came about."""

from collections.abc import Mapping, Sequence

from ehrvec.pipeline.analysis.evaluation.verdict import FEWEST_OUTCOMES
from ehrvec.pipeline.cohort.criteria import own_reasons, reasons
from ehrvec.pipeline.cohort.description import criteria_sentences, task_description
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
from ehrvec.pipeline.settings.study import Split
from ehrvec.pipeline.settings.task import Task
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
        "task": {
            "name": task.name,
            "description": task_description(task),
            "criteria": criteria_sentences(task),
            "window_unit": task.window_unit,
        },
        "advice": _advice(CohortCounts.of(plan), SplitCounts.of(plan), plan.settings.split),
        "warnings": warnings_of(plan),
        "tables": _tables(plan, extract),
        "absent_tables": [table.name for table in plan.source.tables if not extract.tables[table.name].files],
        "visits_by": "concept" if plan.source.visit_concepts else "admission type",
        "visit_types": _visit_types(VisitCounts.of(plan).by_type, plan.source.visit_concepts or {}),
        "coverage": _coverage(CodeCounts.of(plan).coverage),
        "cohort": _cohort(CohortCounts.of(plan), SplitCounts.of(plan).sampled, task),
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


def _advice(cohort: CohortCounts, splits: SplitCounts, settings: Split) -> list[str]:
    """How to ask for folds, if a single split leaves too few outcomes to test on."""
    could_fold = "train" in splits.sampled and not (settings.folds or settings.test_from)
    if not (could_fold and number(cohort.rows)) or number(cohort.test.positive) >= FEWEST_OUTCOMES:
        return []
    return [
        f"One split leaves fewer than {FEWEST_OUTCOMES} outcomes to test on. To test every sample by cross-validation, "
        "put `split: {folds: 5}` in the settings file."
    ]


def _cohort(cohort: CohortCounts, sampled: Sequence[str], task: Task) -> Tree:
    row_counts, asked_for = cohort.row_counts.get("cohort", {}), own_reasons(task)
    dropped, left_out = row_counts.get("dropped", {}), []
    for reason in (reason for reason in reasons(task) if reason in dropped or reason in asked_for):
        samples = dropped.get(reason, NONE)
        line = {"reason": reason, "samples": samples, "patients": cohort.patients_lost.get(reason, NONE)}
        left_out.append(line if reason in asked_for else row(line, samples["patients"]))
    # The folds' counts add up to the totals, and so would narrow them. They are in the private copy alone.
    folds = {
        f"fold {fold}": row(_sizes(counts), 0)
        for fold, counts in sorted(cohort.by_fold.items(), key=lambda item: int(item[0]))
    }
    indexes = row_counts.get("rows", {}).get("read", NONE)
    return {
        "index_dates": indexes,
        "patients_with_an_index": count(indexes["patients"]),
        "left_out": left_out,
        "sides": (folds or {split: _sizes(getattr(cohort, split)) for split in sampled}) | {"all": _sizes(cohort.all)},
    }


def _sizes(counts: SampleCounts) -> Tree:
    return dict(counts) | {
        # A third rounded count beside the other two would narrow them.
        "negative": row(counts.negative, 0),
        "patients": count(counts.samples["patients"]),
        "outcome_rate": share_of(counts.positive, counts.samples),
    }
