"""The commonest codes on their first two principal components."""

from textwrap import shorten

import numpy as np
from matplotlib.figure import Figure

from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.plotting import ACCENT, SOFT, WARM, one_panel
from ehrvec.pipeline.tokens import KINDS

_WIDTH, _HEIGHT = 9.6, 5.4
# Of a letter and of a line, as shares of the axes.
_LETTER, _LINE = 0.0064, 0.032


def code_map(points: list[Tree]) -> Figure | None:
    if len(points) < 3:
        return None
    figure, axes = one_panel("First principal component", "Second principal component", _WIDTH, _HEIGHT)
    places = np.array([(point["x"], point["y"]) for point in points])
    low, span = places.min(axis=0), np.ptp(places, axis=0) + 1e-3
    low, span = low - span * (0.22, 0.08), span * (1.44, 1.16)
    axes.set(xlim=(low[0], low[0] + span[0]), ylim=(low[1], low[1] + span[1]))
    colours = {kind: ACCENT if kind == "dx" else WARM for kind in KINDS}
    for kind in sorted({point["kind"] for point in points}):
        own = places[[point["kind"] == kind for point in points]]
        axes.scatter(own[:, 0], own[:, 1], s=16, color=colours[kind], label=KINDS[kind])

    shares = (places - low) / span
    taken = [(x - _LETTER / 2, x + _LETTER / 2, y) for x, y in shares]
    for point, place, (x, y) in zip(points, places, shares, strict=True):
        name, bracket, code = point["code"].rpartition(" (")
        text = shorten(name, 34, placeholder="…") + bracket + code if bracket else code[:44]
        left, right, line = _free_place(x, y, len(text) * _LETTER, taken)
        taken.append((left, right, line))
        on_right = left > x
        axes.annotate(
            text,
            place,
            (left if on_right else right, line),
            textcoords="axes fraction",
            ha="left" if on_right else "right",
            va="center",
            fontsize=8,
            color=colours[point["kind"]],
            arrowprops={
                "arrowstyle": "-",
                "color": SOFT,
                "linewidth": 0.5,
                "relpos": (not on_right, 0.5),
                "patchA": None,
            }
            if line != y
            else None,
        )
    axes.legend(loc="lower right", bbox_to_anchor=(1, -0.12), ncols=2, fontsize=8)
    return figure


def _free_place(
    x: float, y: float, width: float, taken: list[tuple[float, float, float]]
) -> tuple[float, float, float]:
    """The nearest place for a label, beside its point, that covers no other label or point."""
    options = [
        (left, left + width, y + lines * _LINE / 2)
        for lines in sorted(range(-30, 31), key=abs)
        for left in (x + 1.5 * _LETTER, x - 1.5 * _LETTER - width)
    ]
    for left, right, line in options:
        inside = left > 0 and right < 1 and _LINE / 2 < line < 1
        if inside and not any(
            left < end and start < right and abs(line - at) < _LINE * 0.9 for start, end, at in taken
        ):
            return left, right, line
    return options[0]
