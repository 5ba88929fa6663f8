"""The one gate between what is known about patients and what may be shared.

Facts about patients are recorded as the tagged values made here, each with the number of patients that it rests on.
`exact` and `shareable` turn a tree of them into plain values.
"""

from collections.abc import Callable
from typing import Any

FEWEST_PATIENTS = 11
HIDDEN = "<11"
WITHHELD = "withheld"
NOT_ESTIMABLE = "not estimable"

Tagged = dict[str, Any]


def count(value: int, patients: int | None = None) -> Tagged:
    """A number of things, which belong to `patients` patients. By default each is a patient."""
    return {"@count": int(value), "patients": int(value if patients is None else patients)}


def figure(value: float | None, *groups: int) -> Tagged:
    """A statistic, with the sizes of the groups of patients that it tells about. None: it cannot be computed."""
    return {"@figure": None if value is None else float(value), "patients": int(min(filter(None, groups), default=0))}


def share_of(part: Tagged, whole: Tagged) -> Tagged:
    """One count as a share of another. It tells about the part and about the rest."""
    rest = min(number(whole) - number(part), whole["patients"])
    return figure(number(part) / number(whole) if number(whole) else None, part["patients"], rest)


def code(text: str, patients: int) -> Tagged:
    """Text that comes from the data."""
    return {"@code": text, "patients": int(patients)}


def number(tagged: Tagged) -> int:
    """The exact value of a count."""
    return int(tagged["@count"])


def exact(tree: Any) -> Any:
    return _untagged(tree, lambda tag, value, patients: value)


def shareable(tree: Any) -> Any:
    """Counts of 1 to 10 hidden and the rest rounded to 5; whatever rests on fewer than 11 patients withheld."""
    return _untagged(tree, _disclosed)


def _disclosed(tag: str, value: Any, patients: int) -> Any:
    if tag == "@count":
        if 0 < value < FEWEST_PATIENTS:
            return HIDDEN
        return WITHHELD if value and patients < FEWEST_PATIENTS else 5 * round(value / 5)
    if patients < FEWEST_PATIENTS:
        return WITHHELD
    if tag == "@figure":
        return round(value, 3)
    return value


def _untagged(tree: Any, show: Callable[[str, Any, int], Any]) -> Any:
    if isinstance(tree, list | tuple):
        return [_untagged(branch, show) for branch in tree]
    if not isinstance(tree, dict):
        return tree
    for tag in ("@count", "@figure", "@code"):
        if tag in tree:
            return NOT_ESTIMABLE if tree[tag] is None else show(tag, tree[tag], tree["patients"])
    return {key: _untagged(branch, show) for key, branch in tree.items()}


def shown(value: int | float | str) -> str:
    """A plain value as people read it."""
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else f"{value:z.3f}".replace("-", "\N{MINUS SIGN}")


def shown_percent(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.1%}"


def interval(estimate: dict[str, Any] | None, percent: bool = False) -> str:
    """A value with its 95% interval, or the word that stands in its place."""
    if estimate is None:
        return ""
    value, low, high = (estimate[part] for part in ("value", "low", "high"))
    show = shown_percent if percent else shown
    return (
        show(value)
        if isinstance(low, str) or isinstance(value, str)
        else f"{show(value)} ({show(low)} to {show(high)})"
    )


def rounded(value: int, patients: int | None = None) -> str:
    """A count for a message, which may end up in a log."""
    return shown(shareable(count(value, patients))).replace(HIDDEN, "fewer than 11").replace(WITHHELD, "some")
