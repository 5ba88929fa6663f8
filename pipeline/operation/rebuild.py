"""One run's build of the oldest extract that is due, in a folder that no reader of `latest` can see.

Dagster runs the steps and retries them. The attempts are recorded in the ledger too, so that a killed run counts.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from ehrvec.pipeline.analysis.comparison.alarms import ALARMS
from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.graph import SCORING_ALONE, Graph, graph, selected
from ehrvec.pipeline.operation.backlog import Due, backlog, settings_digest
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.inbox import Delivery
from ehrvec.pipeline.operation.ledger import Attempt, Entry
from ehrvec.pipeline.operation.retention import apply_retention
from ehrvec.pipeline.records import ExtractRead, Statistics
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes


@dataclass(frozen=True)
class Outcome:
    kind: Literal["latest", "older", "held"]
    message: str
    """Fit to share."""


@contextmanager
def next_rebuild(builds: BuildsFolder, delivered_at: float | None = None) -> Iterator["Rebuild | None"]:
    """Waits for any other rebuild of this study to end. None if no extract is due then."""
    with builds.lock(), file_faults(builds.folder):
        due = backlog(builds, delivered_at).due
        yield Rebuild(builds, due[0], delivered_at) if due else None


def rebuilt_assets(settings: Settings) -> Graph:
    return selected(graph(settings), SCORING_ALONE if settings.rebuilds.score_only else None)


class Rebuild:
    def __init__(self, builds: BuildsFolder, due: Due, delivered_at: float | None) -> None:
        self._builds, self._due, self._delivered_at = builds, due, delivered_at
        self._ledger, delivery, settings = builds.read(), due.delivery, settings_digest(builds.settings)
        entry = self._ledger.last_of(delivery.name)
        if not entry or entry.status != "unfinished" or entry.removed or entry.settings != settings:
            entry = Entry(
                folder=builds.free_name(self._ledger, delivery.name),
                extract=delivery.name,
                state=delivery.state,
                changed_at=delivery.changed_at,
                settings=settings,
                arrived_at=self._ledger.arrival(delivery.name, delivery.changed_at),
            )
            self._ledger.entries.append(entry)
        reused = builds.to_reuse(self._ledger, entry)
        entry.state, entry.changed_at, entry.reused = (
            delivery.state,
            delivery.changed_at,
            reused.folder if reused else None,
        )
        self._entry, self._made, self._has_failed = entry, 0, False
        self.record_attempt(0)
        reuse = builds.folder / reused.folder if reused else builds.settings.reuse
        changes = {"source": delivery.path, "out": builds.folder / entry.folder, "reuse": reuse}
        self.settings = with_changes(builds.settings, changes)

    def record_attempt(self, retry: int, error: str | None = None) -> bool:
        """Record that a step's attempt of that number has begun or failed. Returns whether another may follow.

        The run has made as many attempts as the step that has made most, and the first to run out of them is the cause.
        """
        self._made = max(self._made, retry + 1)
        may_retry = len(self._due.attempts) + retry + 1 < self._builds.settings.rebuilds.attempts
        if not self._has_failed:
            attempt = Attempt(at=time.time(), error=error) if error else Attempt(at=time.time())
            self._entry.attempts = [*self._due.attempts, *[attempt] * self._made]
            self._builds.write(self._ledger)
            self._has_failed = bool(error) and not may_retry
        return may_retry

    def finish(self) -> Outcome:
        """Once every asset is built: move `latest`, unless an alarm holds it back or it is on a later extract."""
        builds, entry, delivery = self._builds, self._entry, self._due.delivery
        if Delivery.of(delivery.path).state != delivery.state:
            raise EhrvecError(
                "The extract changed during its build. If its copy was not done, raise rebuilds.quiet_minutes."
            )
        outputs = read_outputs(self.settings.out, *rebuilt_assets(self.settings))
        raised = {name: text for output in outputs.values() for name, text in Statistics.of(output).warnings.items()}
        alarms = " ".join(raised.get(ALARMS[alarm].name, "") for alarm in self.settings.rebuilds.hold_latest_on).strip()
        entry.content, entry.status = digest(ExtractRead.of(outputs).file_hashes), "held" if alarms else "good"
        entry.attempts[-1].error = alarms
        built = f"{delivery.name} is built"
        if alarms:
            outcome = Outcome(
                "held", f"{built}, but latest stays. {alarms} To accept it, point latest to {entry.folder}."
            )
        elif builds.advance(self._ledger, entry):
            outcome = Outcome("latest", f"{built}, and latest points to {entry.folder}.")
        else:
            outcome = Outcome("older", f"{built} in {entry.folder}. Latest stays on a later extract.")
        builds.write(self._ledger)
        if self._delivered_at and not backlog(builds, self._delivered_at).due:
            builds.write(self._ledger.model_copy(update={"delivered_at": self._delivered_at}))
        if outcome.kind == "latest":
            apply_retention(builds)
        return outcome
