"""Who the samples of one split are, in the few figures by which two extracts are compared."""

from ehrvec.pipeline.disclosure import count, figure, share_of, shown, shown_percent
from ehrvec.pipeline.engine import Tree

TITLES = {
    "patients": "Patients",
    "samples": "Samples",
    "outcome_rate": "Outcome rate",
    "median_age": "Median age",
    "female": "Female",
    "prior_stay": "With a prior stay",
    "median_codes": "Median known codes a sample",
}
SHARES = {"outcome_rate", "female", "prior_stay"}


def case_mix(results: Tree, split: str) -> Tree:
    """From the evaluation's results, still tagged."""
    if not (columns := results["characteristics"].get(split)):
        return dict.fromkeys(TITLES, figure(None))
    everyone = columns["all"]

    def share(attribute: str, level: str) -> Tree:
        entry = next((entry for entry in everyone[attribute] if entry["level"] == level), None)
        return entry["share"] if entry else share_of(count(0), everyone["samples"])

    return {
        "patients": everyone["patients"],
        "samples": everyone["samples"],
        "outcome_rate": share_of(columns.get("positive", {}).get("samples", count(0)), everyone["samples"]),
        "median_age": everyone["age"]["median"],
        "female": share("sex", "F"),
        "prior_stay": share("prior_stay", "yes"),
        "median_codes": everyone["codes"]["median"],
    }


def cell(name: str, value: float | str) -> str:
    if name in SHARES:
        return shown_percent(value)
    return f"{value:g}" if isinstance(value, float) else shown(value)
