"""The figures that two separate implementations of the study rules agree on."""

import pyarrow.compute as pc
import pytest


def summed_lengths(column):
    return len(pc.list_flatten(column))


@pytest.mark.parametrize(
    ("extract", "stays", "days", "drug_days", "tasks"),
    [
        (
            "mimic3-demo",
            129,
            1216,
            29775,
            {"readmission": (89, 11, 7271), "mortality": (89, 51, 7271), "unplanned_readmission": (89, 11, 7271)},
        ),
        (
            "mimic4-demo",
            272,
            2080,
            47374,
            {
                "readmission": (257, 50, 22706),
                "hospitalization": (257, 89, 22706),
                "unplanned_readmission": (257, 47, 22706),
            },
        ),
        ("mimic4-demo-omop", 236, 2080, 49802, {"readmission": (222, 47, 22084), "hospitalization": (138, 50, 5578)}),
        ("synthea1k-omop", 1095, 16089, 25962, {"hospitalization": (24560, 454, 24348)}),
        (
            "synpuf100k-omop",
            55560,
            0,
            0,
            {"hospitalization": (98496, 14899, 189809), "readmission": (55292, 5494, 769099)},
        ),
    ],
)
def test_the_tables_match_the_known_figures(open_data, build_from, extract, stays, days, drug_days, tasks):
    settings = {"compute": {"buckets": 3}}
    for task, (samples, positive, codes) in tasks.items():
        built = build_from(open_data / extract, task=task, **settings)
        daily, cohort = built.table("daily_contexts"), built.table("cohort")
        assert (len(built.table("stays")), len(daily), summed_lengths(daily["drugs"])) == (stays, days, drug_days)
        assert (len(cohort), pc.sum(cohort["label"]).as_py()) == (samples, positive)
        assert summed_lengths(built.table("visit_windows")["codes"]) == codes
        for table in built.quality()["tables"]:
            assert table["read"] == table["kept"] + table["dropped"]
            assert table["dropped"] == sum(line["rows"] for line in table["reasons"] if line["fate"] == "dropped")
        if "reuse" in settings:
            assert built.redone() <= {"cohort_limits", "cohort", "quality", "visit_windows"}
        settings = {"reuse": built.out}
