"""The tables of what is known before any training."""

from ehrvec.pipeline.disclosure import shown, shown_percent
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.table import DETAIL, ReportTable


def quality_tables(found: Tree) -> dict[str, ReportTable]:
    cohort = found["cohort"]
    return {
        "rows": ReportTable(
            "Rows by table", ["Table", "Read", "Dropped", "Kept", "Of these, repaired"], _row_counts(found["tables"])
        ),
        "visits": ReportTable(
            f"Visits by {found['visits_by']}",
            ["Type", "Visits", "Count towards stays", "Emergency or unplanned"],
            [
                [row["type"], *(shown(row[key]) for key in ("visits", "inpatient", "emergency"))]
                for row in found["visit_types"]
            ],
        ),
        "codes": ReportTable(
            "Names and groups of codes",
            ["Kind", "Distinct codes", "With a name", "With a group", "Rows", "Rows with a group"],
            [
                [
                    row["kind"],
                    *(shown(row[key]["codes"]) for key in ("all", "named", "grouped")),
                    shown(row["all"]["rows"]),
                    shown_percent(row["grouped_share"]),
                ]
                for row in found["coverage"]
            ],
        ),
        "flow": ReportTable(
            "From index dates to samples",
            ["Step", "Samples", "Patients"],
            [
                ["Index dates", shown(cohort["index_dates"]), shown(cohort["patients_with_an_index"])],
                *(
                    [f"{DETAIL}left out: {step['reason']}", shown(step["samples"]), shown(step["patients"])]
                    for step in cohort["left_out"]
                ),
                ["Samples", *(shown(cohort["sides"]["all"][key]) for key in ("samples", "patients"))],
            ],
        ),
        "sides": ReportTable(
            "Samples by split",
            ["Split", "Patients", "Samples", "With the outcome", "Outcome rate", "Negatives who die or leave early"],
            [
                [
                    name.capitalize(),
                    *(shown(split[key]) for key in ("patients", "samples", "positive")),
                    shown_percent(split["outcome_rate"]),
                    shown(split["negative_ending_early"]),
                ]
                for name, split in cohort["sides"].items()
            ],
        ),
    }


def window_table(windows: list[Tree], unit: str) -> ReportTable:
    return ReportTable(
        "How full the windows are",
        ["Window", f"{unit.capitalize()} before the index", "Codes", "Samples with any code", "Share of samples"],
        [
            [
                str(row["index"]),
                row["days_before"],
                shown(row["codes"]),
                shown(row["samples"]),
                shown_percent(row["filled"]),
            ]
            for row in windows
        ],
    )


def _row_counts(tables: list[Tree]) -> list[list[str]]:
    rows = []
    for table in tables:
        rows.append([table["table"], *(shown(table[key]) for key in ("read", "dropped", "kept", "repaired"))])
        for line in table["reasons"]:
            count = shown(line["rows"])
            dropped, repaired = (count if line["fate"] == heading else "" for heading in ("dropped", "repaired"))
            emptied = "" if dropped or repaired else f": read as empty in {count} rows"
            rows.append([f"{DETAIL}{line['reason']}{emptied}", "", dropped, "", repaired])
        if table["absent_columns"]:
            rows.append([f"{DETAIL}optional columns not in the file: {', '.join(table['absent_columns'])}", *[""] * 4])
    return rows
