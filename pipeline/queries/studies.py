"""A study's metrics as tables."""

from collections.abc import Sequence

import pandas as pd

from ehrvec.pipeline.analysis.evaluation.verdict import RESULTS
from ehrvec.pipeline.disclosure import exact
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.records import Evaluated

_ESTIMATE = ["value", "low", "high"]


def metrics(build: Build) -> pd.DataFrame:
    """One row a model and metric, on test patients, exactly. What cannot be estimated is NaN."""
    models = exact(build.open("evaluation")["evaluation"].files(RESULTS).json()["models"])
    rows = [{"model": model, "metric": name, **found} for model, own in models.items() for name, found in own.items()]
    table = pd.DataFrame(rows, columns=["model", "metric", *_ESTIMATE, "sd"])
    return _with_numbers(table, [*_ESTIMATE, "sd"])


def leads(build: Build) -> pd.DataFrame:
    """One row a model: the test AUROC of the `best` on validation patients minus its own, with a paired interval."""
    verdict = exact(Evaluated.of(build.open("evaluation")).verdict)
    rows = [{"best": verdict["best"], "model": model, **found} for model, found in verdict["gaps"].items()]
    return _with_numbers(pd.DataFrame(rows, columns=["best", "model", *_ESTIMATE]), _ESTIMATE)


def _with_numbers(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    return table.assign(**{name: pd.to_numeric(table[name], errors="coerce") for name in columns})
