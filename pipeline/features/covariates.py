"""The user's own columns, as further static features."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel

from ehrvec.pipeline.disclosure import FEWEST_PATIENTS
from ehrvec.pipeline.errors import EhrvecError

MOST_LEVELS = 100
FARTHEST = 3
"""In deviations from the mean."""
# A comma is a decimal comma, unless it could as well mark thousands.
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?|\d+,(\d{1,2}|\d{4,})|0,\d+)$"


class Covariate(BaseModel):
    """A column of numbers, which is scaled, or of categories. One more feature says that the value is missing.

    It is exported, so it holds no rare category, and its scaling is too coarse to tell of a few patients.
    """

    name: str
    levels: list[str] | None = None
    mean: float = 0
    deviation: float = 1

    @classmethod
    def fit(cls, name: str, cells: pa.Array, subjects: pa.ChunkedArray) -> Self:
        numbers = _numbers(cells)
        if 2 * (len(numbers) - numbers.null_count) <= len(cells) - cells.null_count:
            return cls(name=name, levels=_common_levels(name, cells, subjects))
        values = numbers.drop_null().to_numpy()
        if len(np.unique(values)) <= 2:
            return cls(name=name, deviation=_power_of_two(abs(values).max()))
        deviation = _power_of_two(values.std())
        return cls(name=name, mean=round(4 * values.mean() / deviation) * deviation / 4, deviation=deviation)

    def encoded(self, cells: pa.Array) -> NDArray[np.float64]:
        missing = cells.is_null().to_numpy(zero_copy_only=False)
        if self.levels is not None:
            level = pc.index_in(cells, pa.array(self.levels)).fill_null(-1).to_numpy()
            self._refuse_most(
                level[~missing] < 0, f"are of categories that under {FEWEST_PATIENTS} training patients had"
            )
            return np.column_stack([level[:, None] == np.arange(len(self.levels)), missing]).astype(np.float64)
        numbers = _numbers(cells)
        if numbers.null_count > cells.null_count:
            raise EhrvecError(
                f"The covariate {self.name} holds numbers, and some cells that are not plain ones, such as >90, 1,200 "
                "or a word. Write each as a number like 1200.5, or leave it empty."
            )
        scaled = (numbers.fill_null(self.mean).to_numpy() - self.mean) / self.deviation
        self._refuse_most(abs(scaled[~missing]) > FARTHEST, "lie far outside those of training, as in another unit")
        return np.column_stack([scaled, missing])

    def _refuse_most(self, odd: NDArray[np.bool_], fault: str) -> None:
        if len(odd) >= FEWEST_PATIENTS and odd.mean() > 0.5:
            advice = "Spell and scale them as in training, or merge rare categories."
            raise EhrvecError(f"Most values of the covariate {self.name} {fault}. {advice}")


def covariate_cells(samples: pa.Table, position: int) -> pa.Array:
    """In lower case, and with truth values as numbers, so that the form of the file makes no difference."""
    cells = pc.utf8_lower(pc.list_element(samples["covariates"], position).cast(pa.string())).combine_chunks()
    truth = pc.index_in(cells, pa.array(["false", "true"])).cast(pa.string())
    return pc.coalesce(truth, cells)


def _numbers(cells: pa.Array) -> pa.Array:
    plain = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return pc.replace_substring(pc.utf8_ltrim(plain, "+"), ",", ".").cast(pa.float64())


def _common_levels(name: str, cells: pa.Array, subjects: pa.ChunkedArray) -> list[str]:
    held = pa.table({"level": cells, "patient": subjects}).drop_null()
    patients = held.group_by("level").aggregate([("patient", "count_distinct")]).to_pydict()
    levels = [level for level, many in zip(*patients.values(), strict=True) if many >= FEWEST_PATIENTS]
    if not 0 < len(levels) <= MOST_LEVELS:
        raise EhrvecError(
            f"The covariate {name} must hold numbers, or from 1 to {MOST_LEVELS} categories that each have "
            f"{FEWEST_PATIENTS} training patients. Merge its categories, or take it out of task.covariates."
        )
    return sorted(levels)


def _power_of_two(size: float) -> float:
    return float(2 ** np.round(np.log2(size or 1)))
