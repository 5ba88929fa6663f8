"""When two builds differ enough that someone should look. The messages hold no figure, so they are fit to share."""

from math import sqrt

from ehrvec.pipeline.engine import Check, Tree
from ehrvec.pipeline.settings.operation import Alarm
from ehrvec.pipeline.tokens import KINDS

# Neither blocks: the build is sound in itself, and its report is what explains the alarm.
ALARMS: dict[Alarm, Check] = {
    "renumbering": Check("patients_keep_their_ids", "An id means the same patient as before.", blocking=False),
    "shift": Check("no_large_shift", "Patients, codes, outcomes and performance are much as before.", blocking=False),
}

MOST_CHANGED = 0.05
FEWEST_IN_COMMON = 0.1
PATIENTS_RATIO = (0.9, 1.5)
RATE_RATIO = (0.75, 1 / 0.75)
STANDARD_ERRORS = 3
MOST_DISTANCE = 0.2
MOST_AUROC_LOST = 0.05


def renumbering(ids: dict[str, int], smaller_extract: int, by_key: bool) -> str | None:
    known_by = "source keys" if by_key else "ids"
    if ids["in_both"] < FEWEST_IN_COMMON * smaller_extract:
        sign = f"the two have next to no {known_by} in common"
    elif ids["changed"] > MOST_CHANGED * ids["in_both"]:
        sign = f"over {MOST_CHANGED:.0%} of the {known_by} in both have another birth date or sex"
    elif not by_key and ids["moved"] > MOST_CHANGED * ids["keys_in_both"]:
        sign = f"over {MOST_CHANGED:.0%} of the source keys in both have another id"
    else:
        return None
    advice = "" if by_key else " If your site renumbers at each load, set split.key to source_key."
    return (
        f"Patients seem to have been renumbered since the previous extract: {sign}. They may have moved to "
        f"another split, and earlier lists cannot be joined to this build.{advice}"
    )


def shift(found: Tree) -> str | None:
    """From the comparison's exact figures."""
    before, now = found["before"], found["now"]
    signs = []
    if way := _outside(PATIENTS_RATIO, before["patients"], now["patients"]):
        signs.append(f"the number of patients {way}")
    if before["samples"] and not now["samples"]:
        signs.append("the cohort is empty")
    if _beyond_chance(before, now) and (way := _outside(RATE_RATIO, before["outcome_rate"], now["outcome_rate"])):
        signs.append(f"the outcome rate {way}")
    for kind, mix in found["kinds"].items():
        if way := _outside(RATE_RATIO, mix["before"], mix["now"]):
            signs.append(f"the number of {KINDS[kind].lower()} for each patient {way}")
        if isinstance(mix["distance"], float) and mix["distance"] > MOST_DISTANCE:
            signs.append(f"the mix of {KINDS[kind].lower()} changed")
    if _fell(before["auroc"], now["auroc"]):
        signs.append("the best model's AUROC fell")
    if found["previous_model"] and _fell(before["auroc"], found["previous_model"]["models"]["before"]["auroc"]):
        signs.append("the previous model's AUROC fell")
    return f"A large shift since the previous extract: {'; '.join(signs)}." if signs else None


def _outside(ratios: tuple[float, float], before: float, now: float) -> str | None:
    return "fell" if now < ratios[0] * before else "rose" if now > ratios[1] * before else None


def _beyond_chance(before: Tree, now: Tree) -> bool:
    if not (before["samples"] and now["samples"]):
        return False
    pooled = (before["outcomes"] + now["outcomes"]) / (before["samples"] + now["samples"])
    error = sqrt(pooled * (1 - pooled) * (1 / before["samples"] + 1 / now["samples"]))
    return bool(abs(now["outcome_rate"] - before["outcome_rate"]) > STANDARD_ERRORS * error)


def _fell(before: Tree | None, now: Tree | None) -> bool:
    """By a margin that matters, and to an interval that lies wholly below the earlier value."""
    if not (before and now and isinstance(before["value"], float) and isinstance(now["high"], float)):
        return False
    return bool(now["value"] < before["value"] - MOST_AUROC_LOST and now["high"] < before["value"])
