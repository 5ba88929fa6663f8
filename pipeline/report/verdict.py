"""The plain words that the report opens with. They are made from the figures as shown, so they reveal no more."""

from ehrvec.pipeline.disclosure import interval, shown, shown_percent
from ehrvec.pipeline.learning.catalogue import TITLES
from ehrvec.pipeline.store.manifest import Facts


def verdict(findings: Facts) -> list[str]:
    results, too_few_outcomes = findings["evaluation"], findings["too_few_outcomes"]
    chosen, test = results["verdict"], results["test"]
    best, runner_up = chosen["best"], chosen["runner_up"]
    outcomes = f"The test patients have {shown(test['outcomes'])} outcomes in {shown(test['samples'])} samples"
    if validation := findings["validation"]:
        ((name, found),) = results["models"].items()
        return [
            f"The frozen {TITLES[name]} has an AUROC of {interval(found['auroc'])} here, against "
            f"{interval(validation['performance']['auroc'])} on its own test patients.",
            _calibration(found),
            f"{outcomes}{': under 100, too few for a firm verdict' if too_few_outcomes else ''}.",
        ]
    if too_few_outcomes:
        return [f"These figures cannot rank models: that takes 100 test outcomes or more. {outcomes}."]
    if not best:
        return ["No model can be called best: the validation patients lack one of the classes.", f"{outcomes}."]

    found = results["models"][best]
    lines = [f"{TITLES[best]} is the best model on validation patients. Its test AUROC is {interval(found['auroc'])}."]
    if runner_up:
        gap = chosen["gap_to_runner_up"]
        said = _by_sign(
            gap,
            "Its lead over {} is more than noise",
            "Its lead over {} may be noise",
            "On test patients it falls behind {}",
        )
        lines.append(
            f"{said.format(TITLES[runner_up] + ', the runner-up,').removesuffix(',')}: the gap is {interval(gap)}."
        )
        level = [other for other, gap in chosen["gaps"].items() if isinstance(gap["low"], str) or gap["low"] <= 0]
        if level and len(chosen["gaps"]) > 1:
            lines[-1] += (
                f" On test patients it has no clear lead over {len(level)} of the {len(chosen['gaps'])} other models."
            )
    if gap := chosen["gap_to_utilisation"]:
        said = _by_sign(gap, "It beats", "It does not clearly beat", "It does worse than")
        lines.append(
            f"{said} age, sex and counts of visits and stays alone: the gap to Utilisation is {interval(gap)}."
        )
    elif best == "utilisation":
        lines.append("It reads no codes, so no model has shown that the codes add anything.")
    return [*lines, _calibration(found), f"{outcomes}, enough to compare models."]


def _calibration(found: Facts) -> str:
    predicted, observed = (shown_percent(found[name]["value"]) for name in ("mean_predicted", "observed"))
    return f"Its mean predicted risk is {predicted}, and the observed rate {observed}."


def _by_sign(gap: Facts, above: str, unclear: str, below: str) -> str:
    if isinstance(gap["low"], str):
        return unclear
    return above if gap["low"] > 0 else below if gap["high"] < 0 else unclear
