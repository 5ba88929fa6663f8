"""When an extract records, judged by its records against the patients who are under observation.

A stretch of days is silent if it has under 2% of the records that its patients would have at the usual rate. So a few
stray dates do not make years count as recorded, and years in which nobody is observed say nothing either way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

SILENT_SHARE, THIN_SHARE = 0.02, 0.1
FEWEST = 30
"""Of records, days or patients, below which a silence could be chance."""
_HALF_YEAR = 182


@dataclass(frozen=True)
class Series:
    """Two numbers a day. A stretch is a slice of the days."""

    records: NDArray[np.int64]
    observed: NDArray[np.int64]
    fewest_missed: int = FEWEST
    """The records that a gap must lack."""

    @cached_property
    def days(self) -> NDArray[np.intp]:
        """Those with a record."""
        return np.flatnonzero(self.records)

    @property
    def is_regular(self) -> bool:
        """Whether records come on enough days for a day without any to mean something."""
        return len(self.days) >= FEWEST

    @cached_property
    def expected(self) -> NDArray[np.float64]:
        """At the usual rate, which is that of the year around the median record when records are ranked by it."""
        around = np.clip([self.days - _HALF_YEAR, self.days + _HALF_YEAR + 1], 0, len(self.records))
        records, observed = (np.diff(_running(values)[around], axis=0)[0] for values in (self.records, self.observed))
        rates = records / np.maximum(observed, 1)
        return np.asarray(
            self.observed * np.quantile(rates, 0.5, weights=self.records[self.days], method="inverted_cdf")
        )

    @cached_property
    def _surplus(self) -> NDArray[np.float64]:
        return np.asarray(self.records - SILENT_SHARE * self.expected)

    def is_silent(self, stretch: slice) -> bool:
        return bool(self.expected[stretch].sum() >= FEWEST and self._surplus[stretch].sum() < 0)

    def is_thin(self, stretch: slice) -> bool:
        expected = self.expected[stretch].sum()
        return bool(self.is_regular and expected >= FEWEST and self.records[stretch].sum() < THIN_SHARE * expected)

    def tells_of(self, empty: slice) -> bool:
        """Whether having no record in this stretch means anything. Among a handful of records it may not."""
        return bool(self.records.sum() >= FEWEST or self.is_silent(empty))

    def span(self) -> tuple[int, int]:
        """The first and last day with a record, passing over strays that lie in a silence at either end."""
        best = _largest_sum(self._surplus)
        inside = self.days[(best.start <= self.days) & (self.days < best.stop)]
        if not len(inside):
            inside = self.days
        first = inside[0] if self.is_silent(slice(self.days[0], inside[0])) else self.days[0]
        last = inside[-1] if self.is_silent(slice(inside[-1] + 1, self.days[-1] + 1)) else self.days[-1]
        return int(first), int(last)

    def gaps(self, start: int, stop: int) -> list[slice]:
        """The stretches of over a month between these days, with enough patients, that are unlike the time around them.

        After a usual year, it is enough for one to be thin: a few records outlast the loss of their main source.
        """
        if not self.is_regular:
            return []
        silent = list(self._below(SILENT_SHARE, start, stop))
        # The search is generous, so that it finds the whole stretch and not only its emptiest part.
        thin = [gap for gap in self._below(2 * THIN_SHARE, start, stop) if self._is_sudden_fall(gap)]
        found = [*silent, *(gap for gap in thin if gap not in silent)]
        return [gap for gap in found if self.observed[gap].max() >= FEWEST and self._stands_out(gap, start, stop)]

    def _is_sudden_fall(self, gap: slice) -> bool:
        """Records cluster in a few patients, so a fall to a few proves less than a fall to none, and must be larger."""
        year = slice(max(gap.start - 2 * _HALF_YEAR, 0), gap.start)
        was_usual = self.records[year].sum() > self.expected[year].sum() / 2
        return bool(was_usual and self.expected[gap].sum() >= 3 * self.fewest_missed)

    def _stands_out(self, gap: slice, start: int, stop: int) -> bool:
        """Recording often grows over the years, and a thin year is no gap beside others as thin."""
        reach = max(gap.stop - gap.start, 2 * _HALF_YEAR)
        sides = slice(max(gap.start - reach, start), gap.start), slice(gap.stop, min(gap.stop + reach, stop))
        rates = [
            self.records[side].sum() / max(self.observed[side].sum(), 1) for side in sides if self.records[side].any()
        ]
        missed = min(rates, default=0) * self.observed[gap].sum()
        return bool(missed >= max(self.fewest_missed, self.records[gap].sum() / THIN_SHARE))

    def _below(self, share: float, start: int, stop: int) -> Iterator[slice]:
        """The stretches that have under this share of the records that are expected."""
        if stop - start <= FEWEST:
            return
        lack = share * self.expected - self.records
        worst = _largest_sum(lack[start:stop])
        gap = slice(start + worst.start, start + worst.stop)
        if gap.stop - gap.start > FEWEST and self.expected[gap].sum() >= self.fewest_missed and lack[gap].sum() > 0:
            yield from self._below(share, start, gap.start)
            yield gap
            yield from self._below(share, gap.stop, stop)


def _running(values: NDArray[np.int64] | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.append(0.0, values.cumsum())


def _largest_sum(values: NDArray[np.float64]) -> slice:
    """The stretch with the largest sum."""
    running = _running(values)
    stop = int(np.argmax(running - np.minimum.accumulate(running)))
    return slice(int(np.argmin(running[: stop + 1])), stop)
