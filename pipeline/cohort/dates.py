"""The dates that an extract covers: its data start, its data end, and gaps in what it records."""

from collections.abc import Iterable
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ehrvec.pipeline.cohort.recording import FEWEST, Series
from ehrvec.pipeline.disclosure import code
from ehrvec.pipeline.engine import Job, Plan, Tree, Work, job, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import DataDates, rows_of
from ehrvec.pipeline.tables.sql_chains import Chain, last_rows
from ehrvec.sql import Sql

DAYS_BEFORE_FIRST_RECORD, DAYS_AFTER_LAST_VISIT = 359, 90
VISITS_IN_A_THOUSAND = 999
_WITH_GAPS = ("any", "stay", "unplanned_stay", "death", "dx", "px", "rx")

Row = tuple[str, date, int]


@stage("patients", "observation_periods", "visits", "stays", "events", settings=("task",), record=DataDates)
def data_end(plan: Plan) -> list[Job]:
    """The first and last day on which the extract is complete, and any gaps between. Empty if dates are shifted."""
    start, end = plan.settings.task.data_start, plan.settings.task.data_end
    if rows_of(plan["observation_periods"]):
        buckets = [Chain.of([Sql("cohort/record_days")], plan.tables(bucket=at), {}) for at in range(plan.buckets)]
        return [job("all", _find_dates, buckets, start, end)]
    if plan.source.real_dates and not end:
        raise EhrvecError(
            "observation_period has no usable row, so nothing tells until when patients are followed. Fill the table, "
            "or set task.data_end to the last day on which the extract is complete."
        )
    return [job("all", _given_dates, start, end)]


def _given_dates(work: Work, start: date | None, end: date | None) -> Tree:
    dates = {"data_start": start and start.isoformat(), "data_end": end and end.isoformat()}
    return dates | {"shown": dates, "gaps": {}}


def _find_dates(work: Work, buckets: list[Chain], start: date | None, end: date | None) -> Tree:
    calendar = _Calendar(row for rows in work.map(last_rows, buckets) for row in rows)
    first = calendar.position(start) if start else calendar.data_start()
    last = calendar.position(end) if end else calendar.data_end()
    if first > last:
        raise EhrvecError(
            "The data end lies before the data start. Set task.data_start and task.data_end to the first and last day "
            "on which the extract is complete."
        )
    # A date that was found can be one patient's, unless others are observed on it too.
    shown = {
        name: given.isoformat() if given else code(calendar.day(at), calendar.observed[at])
        for name, given, at in [("data_start", start, first), ("data_end", end, last)]
    }
    stretch = max(first, 0), min(last + 1, len(calendar.observed))
    gaps = {
        name: [[calendar.day(gap.start), calendar.day(gap.stop - 1)] for gap in calendar.series(name).gaps(*stretch)]
        for name in _WITH_GAPS
    }
    return {"data_start": calendar.day(first), "data_end": calendar.day(last), "shown": shown, "gaps": gaps}


class _Calendar:
    """The series of `cohort/record_days.sql`, a number a day from the earliest date in any to the latest."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._amounts: dict[str, dict[int, int]] = {}
        for name, day, amount in rows:
            own = self._amounts.setdefault(name, {})
            own[day.toordinal()] = own.get(day.toordinal(), 0) + amount
        self._origin = min(map(min, self._amounts.values()))
        self._length = max(map(max, self._amounts.values())) - self._origin + 1
        closes = self._daily("closes")
        self.observed = (self._daily("opens") - closes).cumsum() + closes

    def position(self, day: date) -> int:
        return day.toordinal() - self._origin

    def day(self, position: int) -> str:
        return date.fromordinal(self._origin + position).isoformat()

    def series(self, name: str) -> Series:
        # Each patient dies once, so deaths cluster less than other records do, and a lack of fewer is beyond chance.
        return Series(self._daily(name), self.observed, FEWEST // 3 if name == "death" else FEWEST)

    def _daily(self, name: str) -> NDArray[np.int64]:
        daily, own = np.zeros(self._length, np.int64), self._amounts.get(name, {})
        daily[np.array(list(own), np.intp) - self._origin] = list(own.values())
        return daily

    def data_start(self) -> int:
        """The earliest start of a period, but none so early that its first year ends before the first record."""
        opens, records = np.flatnonzero(self._daily("opens")), self.series("any")
        if not len(records.days):
            return int(opens[0])
        first, _ = records.span()
        earliest = first - DAYS_BEFORE_FIRST_RECORD
        if opens[0] >= earliest or not records.tells_of(slice(first)):
            return int(opens[0])
        if records.is_thin(slice(first, first + DAYS_BEFORE_FIRST_RECORD)):
            raise _unsettled("begin long before its records, which set in", "data_start", "first")
        return int(opens[opens >= earliest].min(initial=first))

    def data_end(self) -> int:
        """The latest end of a period, unless it lies long after the last visits, strays aside."""
        # A few periods may run on to booked visits, so the end is judged by the most patients observed until then.
        patients = np.maximum.accumulate(self.observed) if self.observed.max() >= FEWEST else self.observed
        records, codes = (Series(self._daily(name), patients) for name in ("any", "codes"))
        closes = int(np.flatnonzero(self._daily("closes"))[-1])
        if not len(records.days):
            return closes
        _, last = records.span()
        # Visits that are booked for the coming weeks can be as many as those that took place, but they have no codes.
        if codes.is_regular and codes.is_silent(slice((last_code := codes.span()[1]) + 1, last + 1)):
            last = last_code
        starts = self._daily("visit_starts")[: last + 1].cumsum()
        if starts[-1]:
            last = int(np.searchsorted(1000 * starts, VISITS_IN_A_THOUSAND * starts[-1]))
        elif not records.tells_of(slice(last + 1, None)):
            return closes
        if closes <= last + DAYS_AFTER_LAST_VISIT:
            return closes
        if records.is_thin(slice(max(last - DAYS_AFTER_LAST_VISIT, 0), last + 1)):
            raise _unsettled("run on long after its records, which fade out", "data_end", "last")
        return last


def _unsettled(how: str, setting: str, which: str) -> EhrvecError:
    return EhrvecError(
        f"The extract's observation periods {how} gradually, so the dates that it covers cannot be settled. Set "
        f"task.{setting} to the {which} day on which it is complete."
    )
