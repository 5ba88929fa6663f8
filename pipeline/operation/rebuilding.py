"""Working off the backlog: an attempt at a time, each in a folder that no reader of `latest` can see."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ehrvec.pipeline.analysis.comparison.alarms import CHECKS
from ehrvec.pipeline.analysis.comparison.previous import source_files
from ehrvec.pipeline.analysis.comparison.stages import renumbered_since
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.graph import selected
from ehrvec.pipeline.operation.backlog import Due, backlog, settings_digest
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.inbox import Delivery
from ehrvec.pipeline.operation.ledger import Attempt, Entry, Ledger
from ehrvec.pipeline.operation.retention import apply_retention
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes
from ehrvec.pipeline.engine.faults import file_faults
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.engine.output import read_outputs

Materialize = Callable[[Settings, Sequence[str]], None]
"""Builds the named assets, or raises."""
Checked = dict[str, str | None]
"""Checks by name, each with its alarm, or None if it passed."""

# Long enough to outlast a sensor's glance at the lock.
SECONDS_FOR_TURN = 2


@dataclass(frozen=True)
class Outcome:
    kind: Literal["latest", "older", "held", "retrying", "failed"]
    folder: Path
    message: str
    """Fit to share."""
    checks: Checked = field(default_factory=dict)
    """Those of the comparison that ran outside its asset."""


def rebuild(builds: BuildsFolder, materialize: Materialize, delivered_at: float | None = None) -> Iterator[Outcome]:
    """Build until nothing is due. If another run is at it, that one does, and this one ends."""
    rules, finished = builds.settings.rebuilds, False
    with builds.turn(SECONDS_FOR_TURN) as ours:
        while ours and (waiting := backlog(builds, delivered_at).due):
            due = waiting[0]
            wait = due.attempts[-1].at + 60 * rules.retry_minutes - time.time() if due.attempts else 0
            if wait > 0:
                time.sleep(min(wait, rules.poll_seconds))
                continue
            with file_faults(builds.folder):
                outcome = _attempt(builds, due, materialize)
            yield outcome
            finished |= outcome.kind in ("latest", "older", "held")
            if outcome.kind == "latest":
                with file_faults(builds.folder):
                    apply_retention(builds)
        if finished and delivered_at:
            builds.write(builds.read().model_copy(update={"delivered_at": delivered_at}))


def _attempt(builds: BuildsFolder, due: Due, materialize: Materialize) -> Outcome:
    ledger, rules, name = builds.read(), builds.settings.rebuilds, due.delivery.name
    entry = _begin(builds, ledger, due)
    out = builds.folder / entry.folder
    try:
        alarms, checks = _build(builds, entry, due.delivery, materialize)
    except EhrvecError as error:
        entry.attempts[-1] = Attempt(at=time.time(), error=str(error))
        builds.write(ledger)
        made = len(entry.attempts)
        message = f"{name}: attempt {made} of {rules.attempts} failed. {error}"
        return Outcome("retrying" if made < rules.attempts else "failed", out, message)

    entry.status = "held" if alarms else "good"
    entry.attempts[-1].error = " ".join(alarms)
    if alarms:
        message = f"{name} is built, but latest stays. {' '.join(alarms)} To accept it, point latest to {entry.folder}."
        outcome = Outcome("held", out, message)
    elif builds.advance(ledger, entry):
        outcome = Outcome("latest", out, f"{name} is built, and latest points to {entry.folder}.")
    else:
        outcome = Outcome("older", out, f"{name} is built in {entry.folder}. Latest stays on a later extract.")
    builds.write(ledger)
    return replace(outcome, checks=checks)


def _begin(builds: BuildsFolder, ledger: Ledger, due: Due) -> Entry:
    """The attempt is written down first, so that one that kills its process counts too."""
    delivery, settings = due.delivery, settings_digest(builds.settings)
    entry = ledger.last_of(delivery.name)
    if not entry or entry.status != "unfinished" or entry.removed or entry.settings != settings:
        entry = Entry(
            folder=builds.free_name(ledger, delivery.name),
            extract=delivery.name,
            state=delivery.state,
            changed_at=delivery.changed_at,
            settings=settings,
            arrived_at=ledger.arrival(delivery.name, delivery.changed_at),
        )
        ledger.entries.append(entry)
    reused_build = builds.to_reuse(ledger, entry)
    entry.state, entry.changed_at, entry.reused = delivery.state, delivery.changed_at, reused_build.folder if reused_build else None
    entry.attempts = [*due.attempts, Attempt(at=time.time())]
    builds.write(ledger)
    return entry


def _build(builds: BuildsFolder, entry: Entry, delivery: Delivery, materialize: Materialize) -> tuple[list[str], Checked]:
    """Returns the comparison's alarms that hold `latest` back, and the checks that ran outside its asset."""
    rules, out = builds.settings.rebuilds, builds.folder / entry.folder
    reuse = builds.folder / entry.reused if entry.reused else builds.settings.reuse
    assets = list(selected(["risk_list"] if rules.score_only else None))
    materialize(with_changes(builds.settings, {"source": delivery.path, "out": out, "reuse": reuse}), assets)
    if Delivery.of(delivery.path).state != delivery.state:
        raise EhrvecError(
            "The extract changed during its build. If its copy was not done, raise rebuilds.quiet_minutes."
        )
    outputs = read_outputs(out, *assets)
    entry.content = digest(source_files(outputs))
    raised = outputs["comparison"].statistics.get("warnings", {}) if "comparison" in outputs else {}
    checks: Checked = {}
    if reuse and "patients" in outputs and ("comparison" not in outputs or outputs["comparison"].skipped):
        # Scoring alone, or a changed task, has no comparison. Ids must hold there too.
        raised = checks = renumbered_since(reuse, outputs, builds.settings)
    return [message for alarm in rules.hold_latest_on if (message := raised.get(CHECKS[alarm].name))], checks
