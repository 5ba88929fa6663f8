"""What all figures share: their look, and leaving out what is withheld."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

INK, SOFT, ACCENT, WARM = "#1c2430", "#8a93a0", "#1f5f8b", "#c2571a"
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ehrvec",  # The same figure is then the same file.
    "text.parse_math": False,  # A $ in a name is a $.
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE):
        yield


def one_panel(x: str, y: str, width: float = 4.8, height: float = 4.0) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    return figure, figure.add_axes((0.7 / width, 0.55 / height, 1 - 0.85 / width, 1 - 0.7 / height), xlabel=x, ylabel=y)


def panels(titles: list[str], x: str, y: str, same_axes: bool) -> tuple[Figure, list[Axes]]:
    rows = ceil(len(titles) / 4)
    height = 2.1 * rows + 0.4
    figure = Figure((9.6, height))
    figure.subplots_adjust(0.075, 0.6 / height, 0.99, 1 - 0.25 / height, wspace=0.28, hspace=0.42)
    axes: list[Axes] = []
    for position, title in enumerate(titles, 1):
        shared = axes[0] if axes and same_axes else None
        axes.append(figure.add_subplot(rows, 4, position, sharex=shared, sharey=shared))
        axes[-1].set_title(title, y=1)
        axes[-1].locator_params(nbins=4)
    figure.supxlabel(x, size=9)
    figure.supylabel(y, size=9, x=0.005)
    return figure, axes


def columns(rows: Iterable[tuple[Any, ...]], width: int) -> NDArray[np.float64]:
    """The rows that have a number in every place, as one array a place."""
    kept = [row for row in rows if not any(isinstance(value, str) for value in row)]
    return np.array(kept, dtype=np.float64).reshape(-1, width).T


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return file.getvalue()
