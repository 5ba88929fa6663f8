"""The one gate between what is known about patients and what may be shared.

Tree about patients are recorded as the tagged values made here, each with the number of patients that it rests on.
`exact` and `shareable` turn a tree of them into plain values.

What is shared must not let a small count be worked out. So a figure is either computed from rounded counts, or has no
more digits than its patients allow. And none is told from a few: were a hidden count known to be at least 1, then a
total that was rounded down, minus two parts that were rounded up, could leave it no other value.
"""

from math import floor, isnan, log10, nan
from typing import Any

FEWEST_PATIENTS = 11
STEP = 5
FEWEST_FOR_RATES = 13
"""The least count whose nearest step can be shown."""
HIDDEN = "<11"
WITHHELD = "withheld"
NOT_ESTIMABLE = "not estimable"

Tagged = dict[str, Any]

_TAGS = ("@count", "@figure", "@code", "@public")
_ROW = "@patients"


def count(value: int, patients: int | None = None) -> Tagged:
    """A number of things, which belong to `patients` patients. By default each is a patient."""
    return {"@count": int(value), "patients": int(value if patients is None else patients)}


def figure(value: float | None, *groups: int, shared_as: float | None = None) -> Tagged:
    """A statistic, with the sizes of the groups of patients that it tells about. None: it cannot be computed.

    One that is made of counts needs `shared_as`: the same figure from rounded counts, or NaN if they are too small.
    """
    if shared_as is None:
        shared_as = nan if value is None else round(value, decimals(value, max(groups, default=0)))
    shared = None if isnan(shared_as) else round(float(shared_as), 3) + 0.0
    patients = int(min(groups, default=0))
    return {"@figure": None if value is None else float(value), "patients": patients, "shared": shared}


def share_of(part: Tagged, whole: Tagged) -> Tagged:
    """One count divided by another. The shared copy divides the two as it shows them."""
    value = number(part) / number(whole) if number(whole) else None
    return figure(value, part["patients"], whole["patients"], shared_as=rounded_ratio(number(part), number(whole)))


def code(text: str, patients: int) -> Tagged:
    """Text that comes from the data."""
    return {"@code": text, "patients": int(patients)}


def public(value: Any) -> Tagged:
    """Numbers that say nothing of any patient, such as settings, or that have been shared already."""
    return {"@public": value}


def row(values: dict[str, Any], patients: int) -> dict[str, Any]:
    """An entry that exists only because these patients do. With too few, the shared copy leaves it out altogether."""
    return values | {_ROW: int(patients)}


def number(tagged: Tagged) -> int:
    """The exact value of a count."""
    return int(tagged["@count"])


def rounded_count(value: int) -> int:
    """A count of 11 or more as it is shown. 10 would pass for a small count, so 11 and 12 go up to 15."""
    return max(STEP * round(value / STEP), 15)


def for_rates(value: float) -> float:
    """A rounded count to compute with. NaN where it is hidden, or is rounded further than to the nearest step."""
    return rounded_count(round(value)) if round(value) >= FEWEST_FOR_RATES else nan


def rounded_ratio(part: float, whole: float) -> float:
    return for_rates(part) / for_rates(whole)


def decimals(size: float, patients: int) -> int:
    """Of a figure of this size: one digit from 10 patients, two from 100, three from 1,000. Leading zeros are free."""
    zeros = max(0, -floor(log10(abs(size))) - 1) if size else 0
    return min(3, len(str(patients)) - 1 + zeros)


def exact(tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        return [exact(branch) for branch in tree]
    if not isinstance(tree, dict):
        return tree
    if tag := _tag_of(tree):
        return NOT_ESTIMABLE if tree[tag] is None and tag == "@figure" else tree[tag]
    return {key: exact(branch) for key, branch in tree.items() if key != _ROW}


def shareable(tree: Any) -> Any:
    """Counts under 11 hidden and the rest rounded; whatever rests on fewer than 11 patients withheld or left out.

    A number without a tag is an error, since nothing says what it rests on.
    """
    if isinstance(tree, list | tuple):
        return [shareable(branch) for branch in tree if _is_listed(branch)]
    if tree is None or isinstance(tree, str | bool):
        return tree
    if not isinstance(tree, dict):
        raise TypeError(f"An untagged {type(tree).__name__} cannot be shared. Tag it, as with `count` or `public`.")
    if tag := _tag_of(tree):
        return _disclosed(tag, tree)
    return {key: shareable(branch) for key, branch in tree.items() if key != _ROW and _is_listed(branch)}


def _tag_of(tree: dict[str, Any]) -> str | None:
    return next((tag for tag in _TAGS if tag in tree), None)


def _is_listed(branch: Any) -> bool:
    return not isinstance(branch, dict) or branch.get(_ROW, FEWEST_PATIENTS) >= FEWEST_PATIENTS


def _disclosed(tag: str, tagged: Tagged) -> Any:
    value = tagged[tag]
    if tag == "@public":
        return value
    if tag == "@count" and value < FEWEST_PATIENTS:
        return HIDDEN
    if tagged["patients"] < FEWEST_PATIENTS:
        return WITHHELD
    if tag == "@count":
        return rounded_count(value)
    if tag == "@code":
        return value
    if value is None:
        return NOT_ESTIMABLE
    return WITHHELD if tagged.get("shared") is None else tagged["shared"]


def shown(value: int | float | str, *beside: float) -> str:
    """A plain value as people read it. A rounded figure gets no more decimals than it, or those `beside` it, have."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    places = next((places for places in (1, 2) if all(round(one, places) == one for one in (value, *beside))), 3)
    return f"{value:z.{places}f}".replace("-", "\N{MINUS SIGN}")


def shown_percent(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.1%}"


def interval(estimate: dict[str, Any] | None, percent: bool = False) -> str:
    """A value with its 95% interval, or the word that stands in its place."""
    if estimate is None:
        return ""
    value, low, high = (estimate[part] for part in ("value", "low", "high"))
    parts = [value] if isinstance(low, str) or isinstance(value, str) else [value, low, high]
    texts = [shown_percent(part) if percent else shown(part, *parts) for part in parts]
    return "{} ({} to {})".format(*texts) if len(texts) > 1 else texts[0]


def rounded(value: int, patients: int | None = None) -> str:
    """A count for a message, which may end up in a log."""
    return shown(shareable(count(value, patients))).replace(HIDDEN, "fewer than 11").replace(WITHHELD, "some")
