"""The plain words that the report opens with. They are made from the figures as shown, so they reveal no more."""

from ehrvec.models.registry import model_title
from ehrvec.pipeline.disclosure import interval, shown, shown_percent
from ehrvec.pipeline.engine import Tree


def verdict(findings: Tree) -> list[str]:
    results, too_few_outcomes = findings["evaluation"], findings["too_few_outcomes"]
    chosen, test = results["verdict"], results["test"]
    best, runner_up = chosen["best"], chosen["runner_up"]
    outcomes = f"The test patients have {shown(test['outcomes'])} outcomes in {shown(test['samples'])} samples"
    if validation := findings["validation"]:
        ((name, found),) = results["models"].items()
        enough = (
            "There are fewer than 100 outcomes, too few for a firm verdict." if too_few_outcomes else f"{outcomes}."
        )
        if isinstance(found["auroc"]["value"], str):
            return [f"The AUROC of the frozen {model_title(name)} is {found['auroc']['value']} here.", enough]
        own = validation["performance"]["auroc"]
        against = "" if isinstance(own["value"], str) else f", against {interval(own)} {validation['tested']}"
        return [
            f"The frozen {model_title(name)} has an AUROC of {interval(found['auroc'])} here{against}.",
            _calibration(found),
            enough,
        ]
    if too_few_outcomes:
        return ["These figures cannot rank models: the test patients have fewer than 100 outcomes."]
    if not best:
        return ["No model can be called best: the validation patients lack one of the classes.", f"{outcomes}."]

    found = results["models"][best]
    lines = [
        f"{model_title(best)} is the best model on validation patients. Its test AUROC is {interval(found['auroc'])}."
    ]
    if runner_up:
        gap = chosen["gap_to_runner_up"]
        said = _by_sign(
            gap, "Its lead over {} is more than noise", "Its lead over {} may be noise", "It falls behind {}"
        )
        lines.append(f"{said.format(f'the runner-up ({model_title(runner_up)})')}: on test patients {_size(gap)}.")
        others = len(chosen["gaps"])
        level = sum(isinstance(gap["low"], str) or gap["low"] <= 0 for gap in chosen["gaps"].values())
        if level and others > 1:
            lines[-1] += (
                f" It has no clear lead over {'any' if level == others else level} of the {others} other models."
            )
    if gap := chosen["gap_to_utilisation"]:
        said = _by_sign(gap, "It beats", "It does not clearly beat", "It does worse than")
        lines.append(f"{said} age, sex and counts of visits and stays alone (Utilisation): {_size(gap)}.")
    elif best == "utilisation":
        lines.append("It reads no codes, so no model has shown that the codes add anything.")
    return [*lines, _calibration(found), f"{outcomes}, enough to compare models."]


def _calibration(found: Tree) -> str:
    predicted, observed = (shown_percent(found[name]["value"]) for name in ("mean_predicted", "observed"))
    return f"Its mean predicted risk is {predicted}, and the observed rate {observed}."


def _by_sign(gap: Tree, above: str, unclear: str, below: str) -> str:
    if isinstance(gap["low"], str):
        return unclear
    return above if gap["low"] > 0 else below if gap["high"] < 0 else unclear


def _size(gap: Tree) -> str:
    slight = not isinstance(gap["value"], str) and abs(gap["value"]) < 0.005
    return f"the difference is {'slight, ' * slight}{interval(gap)}"
