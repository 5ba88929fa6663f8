"""The tables of what drives the risks, and of the shift between two extracts."""

from ehrvec.models.registry import model_title
from ehrvec.pipeline.analysis.scoring import case_mix
from ehrvec.pipeline.disclosure import WITHHELD, interval, shown, shown_percent
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.table import ReportTable
from ehrvec.pipeline.tokens import KINDS

_SCORES = {"contributions": "contributions", "attention": "attention", "own_contributions": "its own contributions"}


def explanation_tables(found: Tree, unit: str) -> dict[str, ReportTable]:
    tables = {
        "faithfulness": ReportTable(
            "Are the explanations true to the model?",
            ["Model, and codes ranked by", "Top codes removed", "Random codes removed", "Difference"],
            [
                [
                    f"{model_title(model)}, {_SCORES[kind]}",
                    *(interval(removal[part], percent=True) for part in ("top", "random", "gap")),
                ]
                for model, kinds in found.get("faithfulness", {}).items()
                for kind, removal in kinds.items()
            ],
        )
    }
    if population := found.get("population"):
        tables |= {
            "groups_by_contribution": _groups("The groups that raise the risk most", population["by_contribution"]),
            "groups_by_attention": _groups("The groups with most attention", population["by_attention"]),
            "groups_by_cause": ReportTable(
                "The diagnoses with most attention, by what patients were later admitted with",
                ["Admitted with", "Patients", "Diagnosis groups, in order"],
                [
                    [
                        cause["admitted_with"],
                        shown(cause["patients"]),
                        " · ".join(row["group"] for row in cause["groups"]) or WITHHELD,
                    ]
                    for cause in population["by_cause"]
                ],
                (0, 2),
            ),
            "timing": ReportTable(
                "When it matters",
                [
                    f"{unit.capitalize()} before the index",
                    "Share of attention",
                    "Mean contribution",
                    "Mean size of one code's contribution",
                ],
                [
                    [
                        row["days_before"],
                        shown_percent(row["attention"]),
                        shown(row["contributions"]),
                        shown(row["size_a_code"]),
                    ]
                    for row in population["by_window"]
                ],
            ),
        }
    return {name: table for name, table in tables.items() if table.rows}


def _groups(title: str, listed: list[Tree]) -> ReportTable:
    rows = [
        [
            row["group"],
            KINDS[row["kind"]],
            shown(row["patients"]),
            shown(row["attention"]),
            shown(row["contributions"]),
        ]
        for row in listed
    ]
    return ReportTable(
        title, ["Group", "Kind", "Patients", "Attention where present", "Mean contribution"], rows, (0, 1)
    )


def shift_table(validation: Tree) -> ReportTable:
    sites = validation["training"], validation["here"]
    rows = [[title, *(case_mix.cell(name, site[name]) for site in sites)] for name, title in case_mix.TITLES.items()]
    rows += [
        [f"{title} known to the model", *(shown_percent(site["known_codes"][kind]) for site in sites)]
        for kind, title in ({"all": "All codes"} | KINDS).items()
    ]
    rows.append(["AUROC", interval(validation["performance"]["auroc"]), interval(validation["auroc"])])
    return ReportTable("Shift in case mix and vocabulary", ["", "Where the model was trained", "Here"], rows)


def recalibration_table(calibration: Tree) -> ReportTable:
    titles = {"frozen": "As it came", "recalibrated": "Recalibrated, on patients left out of the recalibration"}
    rows = [
        [
            titles[name],
            *(interval(found[metric], percent=True) for metric in ("observed", "mean_predicted")),
            *(interval(found[metric]) for metric in ("calibration_intercept", "calibration_slope", "brier")),
        ]
        for name, found in calibration.items()
    ]
    return ReportTable(
        "Recalibration", ["Model", "Observed", "Mean predicted", "Intercept", "Slope", "Brier score"], rows
    )
