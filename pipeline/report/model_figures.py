"""The risk models' curves. A figure with nothing that may be shown is None."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ehrvec.models.registry import BUILT_IN, model_title
from ehrvec.pipeline.analysis.evaluation.verdict import featured
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.plotting import ACCENT, INK, SOFT, WARM, columns, one_panel, panels

_BUILT_IN = [spec.name for spec in BUILT_IN]
_COLOURS = [ACCENT, "#009e73", "#8c6d31", "#b0b0b0", "#56b4e9", "#7b68c8", "#9acd32", "#e6b800", INK, WARM, "#e0218a"]


def model_figures(results: Tree, training: Tree) -> dict[str, Figure | None]:
    return {
        "roc": _roc(results),
        "precision_recall": _precision_recall(results),
        "calibration": _calibration(results),
        "decision": _decision(results),
        "training": _training(training),
    }


def _line(results: Tree, model: str) -> dict[str, Any]:
    strong = model in (featured(results), "patient2vec", "utilisation")
    # A built-in model has one colour in every report. Others take the colours in turn, and are dashed.
    place = list(dict.fromkeys([*_BUILT_IN, *results["models"]])).index(model)
    style = {"color": _COLOURS[place % len(_COLOURS)], "linestyle": "-" if model in _BUILT_IN else "--"}
    return style | {"label": model_title(model), "linewidth": 1.8 if strong else 0.8, "zorder": 2 + strong}


def _points(results: Tree, x: str, y: str) -> dict[str, Any]:
    curves = {model: columns(((p[x], p[y]) for p in found["points"]), 2) for model, found in results["curves"].items()}
    return {model: curve for model, curve in curves.items() if curve.shape[1] > 1}


def _roc(results: Tree) -> Figure | None:
    if not (curves := _points(results, "false_positive_rate", "true_positive_rate")):
        return None
    figure, axes = one_panel("1 - specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], color=SOFT, linewidth=0.8, linestyle=":")
    for model, (x, y) in curves.items():
        axes.plot([0, *x], [0, *y], **_line(results, model))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="lower right", fontsize=8)
    return figure


def _precision_recall(results: Tree) -> Figure | None:
    if not (curves := _points(results, "true_positive_rate", "precision")):
        return None
    figure, axes = one_panel("Sensitivity", "PPV")
    for model, (x, y) in curves.items():
        axes.plot(x, y, **_line(results, model))
    axes.axhline(y[-1], color=SOFT, linewidth=0.8, linestyle=":")
    axes.set(xlim=(0, 1), ylim=(0, None))
    axes.set(ylim=(0, 1.45 * axes.get_ylim()[1]))
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(1, axes.get_ylim()[1])])
    axes.legend(loc="upper right", fontsize=7.5, ncols=2)
    return figure


def _calibration(results: Tree) -> Figure | None:
    curves = {
        model: columns(
            (
                (b["mean_predicted"], *(b["observed"][part] for part in ("value", "low", "high")))
                for b in found["calibration"]
            ),
            4,
        )
        for model, found in results["curves"].items()
    }
    if not (curves := {model: curve for model, curve in curves.items() if curve.size}):
        return None
    figure, axes = panels(
        [model_title(model) for model in curves], "Mean predicted risk", "Observed rate", same_axes=True
    )
    top = 1.05 * max(curve.max() for curve in curves.values())
    for panel, (predicted, observed, low, high) in zip(axes, curves.values(), strict=True):
        panel.plot([0, top], [0, top], color=SOFT, linewidth=0.8, linestyle=":")
        panel.vlines(predicted, low, high, color=ACCENT, linewidth=0.9)
        panel.plot(predicted, observed, "o", color=ACCENT, markersize=3)
        panel.set(xlim=(0, top), ylim=(0, top))
    return figure


def _decision(results: Tree) -> Figure | None:
    rows = results["decision_curve"]
    curves = {
        model: columns(((row["threshold"], row["models"][model]["value"]) for row in rows), 2)
        for model in results["models"]
    }
    if not (curves := {model: curve for model, curve in curves.items() if np.count_nonzero(curve[1]) > 1}):
        return None
    figure, axes = one_panel("Threshold risk", "Net benefit", width=7.2)
    for model, curve in curves.items():
        axes.plot(*curve, **_line(results, model))
    everyone = columns(((row["threshold"], row["treat_all"]["value"]) for row in rows), 2)
    axes.plot(*everyone, color=SOFT, linestyle="--", linewidth=1, label="Treat all")
    axes.axhline(0, color=SOFT, linewidth=1, label="Treat none")
    top = max(0.001, *(curve[1].max() for curve in curves.values()))
    axes.set(ylim=(-0.15 * top, 1.1 * top))
    axes.legend(loc="upper right", fontsize=8, ncols=2)
    return figure


def _training(training: Tree) -> Figure | None:
    curves = {
        model: columns(
            ((epoch["epoch"], epoch["train_loss"], epoch["validation_loss"], epoch["kept"]) for epoch in epochs), 4
        )
        for model, epochs in training.items()
    }
    if not (curves := {model: curve for model, curve in curves.items() if curve.size}):
        return None
    figure, axes = panels([model_title(model) for model in curves], "Epoch", "Cross-entropy", same_axes=False)
    for panel, (epochs, fitted, held_out, kept) in zip(axes, curves.values(), strict=True):
        panel.plot(epochs, fitted, color=SOFT, label="Training")
        panel.plot(epochs, held_out, color=ACCENT, label="Validation")
        panel.plot(epochs[kept > 0], held_out[kept > 0], "o", color=WARM, markersize=4)
        panel.locator_params(axis="x", integer=True)
    axes[0].legend(fontsize=8)
    return figure
