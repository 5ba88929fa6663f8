"""A package that adds a format and two models to ehrvec."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from ehrvec.models.estimator import RiskModel
from ehrvec.models.spec import ModelSpec
from ehrvec.pipeline.sources.raw_schema import Column, of_patients
from ehrvec.pipeline.sources.source import Source
from ehrvec.sql import Sql

WARD = Source(
    name="ward",
    title="Ward book",
    tables=(
        of_patients("people", "person", Column("born", "date", "expected"), lists_them=True),
        of_patients(
            "episodes",
            "person",
            Column("began", "date", "key"),
            Column("ended", "date"),
            Column("icd10", "text"),
            required=True,
        ),
    ),
    sql={path.stem: [Sql(path)] for path in Path(__file__).parent.glob("*.sql")},
    real_time=None,
    limits=("The ward book sees one ward.",),
)


@dataclass(eq=False, repr=False)
class CodeCount(RiskModel):
    """The more codes, the higher the risk."""

    slope: float = 0.1

    def _fit(self, training, validation, progress):
        self.intercept_ = np.log(training.labels.mean() / (1 - training.labels.mean()))
        return []

    def _logits(self, samples):
        return self.intercept_ + self.slope * np.diff(samples.windows.indptr[:: samples.window_count])

    def _state(self):
        return {"intercept": np.asarray(self.intercept_)}

    def _restore(self, state):
        self.intercept_ = float(state["intercept"])


class MeanWindow(nn.Module):
    def __init__(self, window_size, static_size, hidden=4):
        super().__init__()
        self.codes = nn.Sequential(
            nn.Linear(window_size, hidden), nn.BatchNorm1d(hidden), nn.Tanh(), nn.Linear(hidden, 1)
        )
        self.static = nn.Linear(static_size, 1)

    def forward(self, windows, static):
        return self.codes(windows.mean(dim=1)) + self.static(static)


COUNT = ModelSpec("count", "Code count", "The number of codes.", "ehrvec_toy.CodeCount")
MEAN_WINDOW = ModelSpec("mean_window", "Mean window", "A network on the mean window.", MeanWindow, {"hidden": 3})
