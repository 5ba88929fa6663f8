"""The tables of the risk models' evaluation."""

from ehrvec.models.registry import BUILT_IN, model_title
from ehrvec.pipeline.analysis.evaluation.verdict import featured
from ehrvec.pipeline.disclosure import WITHHELD, interval, shown, shown_percent
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.table import DETAIL, ReportTable, in_column, with_sd

_TABLE_ONE = {"sensitivity": "Sensitivity", "specificity": "Specificity", "auroc": "AUROC", "f2": "F2"}
# Zhang et al. (2018), Table I: means over 20 repeats on the University of Virginia's records, in the order above.
_PUBLISHED = {
    "lr": (0.637, 0.728, 0.721, 0.434),
    "mlp": (0.727, 0.617, 0.713, 0.423),
    "retain": (0.553, 0.710, 0.663, 0.370),
    "frnn_mge": (0.636, 0.739, 0.759, 0.438),
    "birnn_mge": (0.600, 0.777, 0.768, 0.439),
    "frnn_mve": (0.753, 0.676, 0.785, 0.470),
    "birnn_mve": (0.724, 0.707, 0.788, 0.473),
    "patient2vec": (0.769, 0.694, 0.799, 0.492),
}
_ORDER = [spec.name for spec in BUILT_IN]
_RATES = {"sensitivity", "specificity", "ppv", "share_flagged", "observed", "mean_predicted"}
_IN_SUBGROUPS = {
    "auroc": "AUROC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "observed": "Observed",
    "mean_predicted": "Predicted",
}
_ATTRIBUTES = {
    "sex": "Sex",
    "age_band": "Age",
    "race": "Race",
    "prior_stay": "Prior stay within the windows",
    "prior_outcome": "Had the outcome before",
}
_SEXES = {"F": "female", "M": "male", "U": "unknown"}


def model_tables(results: Tree) -> dict[str, ReportTable]:
    models, shown_model = results["models"], featured(results)

    def by_model(title: str, metrics: dict[str, str]) -> ReportTable:
        rows = [[model_title(name), *(_cell(found, metric) for metric in metrics)] for name, found in models.items()]
        return ReportTable(title, ["Model", *metrics.values()], rows)

    tops = {f"ppv_top_{share}": f"PPV in the top {share}%" for share in (1, 5, 10)}
    calibration = {"calibration_intercept": "Intercept", "calibration_slope": "Slope", "brier": "Brier score"}
    return {
        "discrimination": _discrimination(results),
        "table_one": _beside_published(models),
        "at_threshold": by_model(
            "At the threshold",
            {
                "sensitivity": "Sensitivity",
                "specificity": "Specificity",
                "ppv": "PPV",
                "share_flagged": "Flagged",
                "f2": "F2",
            },
        ),
        "top_risk": by_model("Among the highest risks", tops),
        "calibration": by_model("Calibration", {"mean_predicted": "Mean predicted risk"} | calibration),
        "subgroups": _subgroups(f"Subgroups, for {model_title(shown_model)}", results, [shown_model]),
        "subgroups_by_model": _subgroups("Subgroups, for every model", results, list(models)),
        "net_benefit": ReportTable(
            "Net benefit",
            ["Threshold", "Treat all", *map(model_title, models)],
            [
                [shown_percent(row["threshold"]), *map(interval, [row["treat_all"], *row["models"].values()])]
                for row in results["decision_curve"]
            ],
        ),
        "characteristics": _characteristics(results["characteristics"]),
    }


def _cell(found: Tree, metric: str) -> str:
    return interval(found[metric], percent=metric in _RATES or metric.startswith("ppv"))


def _discrimination(results: Tree) -> ReportTable:
    chosen, gaps, heading = results["verdict"], results["gaps_to_patient2vec"], "AUROC minus Patient2Vec's"
    if "patient2vec" not in results["models"] and chosen["best"]:
        gaps, heading = chosen["gaps"], f"Lead of {model_title(chosen['best'])}"
    validation = chosen["validation_auroc"]
    by_fold = all("auroc_within_folds" in found for found in results["models"].values())
    rows = [
        [
            model_title(name),
            in_column(validation.get(name, ""), validation.values()),
            interval(found["auroc"]),
            *([interval(found["auroc_within_folds"])] if by_fold else []),
            interval(gaps.get(name)),
            interval(found["auprc"]),
        ]
        for name, found in results["models"].items()
    ]
    return ReportTable(
        "Discrimination",
        ["Model", "Validation AUROC", "Test AUROC", *["Within folds"] * by_fold, heading, "AUPRC"],
        rows,
    )


def _beside_published(models: Tree) -> ReportTable:
    columns = {metric: [found[metric] for found in models.values()] for metric in _TABLE_ONE}
    rows = [
        [
            model_title(name),
            *(with_sd(models[name][metric], columns[metric]) if name in models else "" for metric in _TABLE_ONE),
            *(map("{:.3f}".format, _PUBLISHED[name]) if name in _PUBLISHED else [""] * 4),
        ]
        for name in dict.fromkeys([*_ORDER, *models])
        if name in models or name in _PUBLISHED
    ]
    header = ["Model", *_TABLE_ONE.values(), *(f"{title}, published (other data)" for title in _TABLE_ONE.values())]
    return ReportTable("The paper's Table I", header, rows)


def _level(attribute: str, level: str) -> str:
    if attribute not in _ATTRIBUTES:
        return level.capitalize()
    return f"{_ATTRIBUTES[attribute]}: {_SEXES.get(level, level) if attribute == 'sex' else level}"


def _subgroups(title: str, results: Tree, models: list[str]) -> ReportTable:
    several = len(models) > 1
    rows = [
        [
            _level(group["attribute"], group["level"]),
            *[model_title(name)] * several,
            shown(group["samples"]),
            shown(group["outcomes"]),
            *(_cell(group["models"][name], metric) for metric in _IN_SUBGROUPS),
        ]
        for group in results["subgroups"]
        for name in models
    ]
    header = ["Subgroup", *["Model"] * several, "Samples", "Outcomes", *_IN_SUBGROUPS.values()]
    return ReportTable(title, header, rows, range(1 + several))


def _characteristics(found: Tree) -> ReportTable:
    wanted = {
        "All": ("all", "all"),
        "With the outcome": ("all", "positive"),
        "Without": ("all", "negative"),
        "Training": ("train", "all"),
        "Validation": ("validation", "all"),
        "Test": ("test", "all"),
    }
    if "test" not in found:  # Under cross-validation, every patient is tested.
        wanted = {title: place for title, place in wanted.items() if place[0] == "all"}
    columns = {
        title: found[split][outcome] for title, (split, outcome) in wanted.items() if outcome in found.get(split, {})
    }

    def quartiles(of: Tree) -> str:
        return of["median"] if isinstance(of["median"], str) else f"{of['median']:g} ({of['q1']:g} to {of['q3']:g})"

    def share(column: Tree, attribute: str, level: str) -> str:
        entry = next((entry for entry in column[attribute] if entry["level"] == level), None)
        if entry is None:
            return WITHHELD
        if isinstance(entry["share"], str):
            return shown(entry["samples"])
        return f"{shown(entry['samples'])} ({shown_percent(entry['share'])})"

    rows = [
        [name.capitalize(), *(shown(column[name]) for column in columns.values())] for name in ("samples", "patients")
    ]
    for name, title in {"age": "Age, median (quartiles)", "codes": "Distinct codes, median (quartiles)"}.items():
        rows.append([title, *(quartiles(column[name]) for column in columns.values())])
    for attribute in ("sex", "prior_stay", "race"):
        levels = [entry["level"] for entry in columns.get("All", {}).get(attribute, [])]
        rows += [
            [DETAIL + _level(attribute, level), *(share(column, attribute, level) for column in columns.values())]
            for level in levels
        ]
    return ReportTable("Characteristics of the samples", ["", *columns], rows)
