"""Tables of this build against the previous one."""

from ehrvec.models.registry import model_title
from ehrvec.pipeline.disclosure import interval, shown, shown_percent
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.table import ReportTable
from ehrvec.pipeline.tokens import KINDS

_COUNTS = {"patients": "Patients", "stays": "Stays", "samples": "Samples"}
_IDENTITIES = {
    "in_both": "In both extracts",
    "changed": "Of those, with another birth date or sex",
    "gone": "Only in the previous extract",
    "new": "Only in this extract",
    "moved": "With the same source key and another id",
}
_METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "observed": "Outcome rate",
    "mean_predicted": "Mean predicted risk",
    "calibration_slope": "Calibration slope",
}


def comparison_tables(found: Tree) -> dict[str, ReportTable]:
    tables = {
        "since_builds": _builds(found["before"], found["now"]),
        "since_patients": ReportTable(
            "Who is in each extract",
            ["", "Patients"],
            [[title, shown(found["identities"][name])] for name, title in _IDENTITIES.items()],
        ),
        "since_code_mix": ReportTable(
            "Code mix",
            ["Kind", "Rows a patient, previously", "Now", "Distance between the mixes"],
            [
                [KINDS[kind], _tenths(mix["before"]), _tenths(mix["now"]), shown(mix["distance"])]
                for kind, mix in found["kinds"].items()
            ],
        ),
        "since_codes": ReportTable(
            "The codes that changed most",
            ["Code", "Share of patients, previously", "Now"],
            [[row["code"], shown_percent(row["before"]), shown_percent(row["now"])] for row in found["moved_codes"]],
        ),
    }
    if found["previous_model"]:
        tables["since_models"] = _models(found)
    return {name: table for name, table in tables.items() if table.rows}


def _tenths(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:,.1f}"


def _builds(*builds: Tree) -> ReportTable:
    rows = [[title, *(shown(build[name]) for build in builds)] for name, title in _COUNTS.items()]
    rows += [
        ["Outcome rate", *(shown_percent(build["outcome_rate"]) for build in builds)],
        ["Best model", *(model_title(build["model"]) if build["model"] else "none" for build in builds)],
        ["Its test AUROC", *(interval(build["auroc"]) for build in builds)],
    ]
    return ReportTable("The two builds", ["", "Previous build", "This build"], rows)


def _models(found: Tree) -> ReportTable:
    models = found["previous_model"]["models"]
    builds = {"before": "Previous", "now": "New"}
    return ReportTable(
        "The previous model on this build's test patients",
        ["", *(f"{builds[build]}: {model_title(found[build]['model'])}" for build in models)],
        [[title, *(interval(metrics[name]) for metrics in models.values())] for name, title in _METRICS.items()],
    )
