"""What `ehrvec check` prints."""

from typing import Any

from ehrvec.cli.display import print_table
from ehrvec.pipeline.disclosure import shown, shown_percent


def print_quality(found: dict[str, Any]) -> None:
    source, cohort = found["source"], found["cohort"]
    print(
        f"{'Synthetic ' if source['synthetic'] else ''}{source['format']}: {shown(source['patients'])} patients and "
        f"{shown(source['stays'])} stays. These figures are exact, and not fit to share.\n"
    )
    print_table("Rows by table", ["table", "read", "dropped", "kept", "of these, repaired"], _fates(found["tables"]))
    if found["absent_tables"]:
        print(f"Not in the extract: {', '.join(found['absent_tables'])}\n")
    print_table(
        "Visits",
        ["type", "visits", "count towards stays", "emergencies"],
        [
            [row["type"], *(shown(row[key]) for key in ("visits", "inpatient", "emergency"))]
            for row in found["visit_types"]
        ],
    )
    print_table(
        "Codes",
        ["kind", "distinct", "with a name", "with a group", "rows with a group"],
        [
            [
                row["kind"],
                *(shown(row[key]["codes"]) for key in ("all", "named", "grouped")),
                shown_percent(row["grouped_share"]),
            ]
            for row in found["coverage"]
        ],
    )
    print_table(
        f"Cohort of {found['task']['name']}",
        ["", "samples"],
        [
            ["index dates", shown(cohort["index_dates"])],
            *([f"  left out: {step['reason']}", shown(step["samples"])] for step in cohort["left_out"]),
        ],
    )
    print_table(
        "Samples",
        ["side", "patients", "samples", "with the outcome", "outcome rate"],
        [
            [
                name,
                *(shown(side[key]) for key in ("patients", "samples", "positive")),
                shown_percent(side["outcome_rate"]),
            ]
            for name, side in cohort["sides"].items()
        ],
    )
    print(found["task"]["description"])
    if source["data_end"]:
        print(f"The data end is {source['data_end']}.")
    for warning in found["warnings"]:
        print(f"Warning: {warning}")


def _fates(tables: list[dict[str, Any]]) -> list[list[str]]:
    rows = []
    for table in tables:
        rows.append([table["table"], *(shown(table[key]) for key in ("read", "dropped", "kept", "repaired"))])
        for line in table["reasons"]:
            count = shown(line["rows"])
            dropped, repaired = (count if line["fate"] == fate else "" for fate in ("dropped", "repaired"))
            emptied = "" if dropped or repaired else f": read as empty in {count} rows"
            rows.append([f"  {line['reason']}{emptied}", "", dropped, "", repaired])
        if table["absent_columns"]:
            rows.append([f"  optional columns not in the file: {', '.join(table['absent_columns'])}"])
    return rows
