"""Which extracts are still to be built, and in what order."""

import time
from dataclasses import dataclass, field

from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.inbox import Delivery, deliveries
from ehrvec.pipeline.operation.ledger import Attempt, extract_age
from ehrvec.pipeline.settings import Settings


@dataclass(frozen=True)
class Due:
    delivery: Delivery
    attempts: list[Attempt]
    """Those that failed on these files with these settings."""


@dataclass(frozen=True)
class Backlog:
    due: list[Due] = field(default_factory=list)
    """Oldest first."""
    notes: list[str] = field(default_factory=list)
    """Why other extracts are not built."""


def settings_digest(settings: Settings) -> str:
    return digest([settings.model_dump(mode="json", exclude={"rebuilds"}), str(settings.rebuilds.inbox)])


def backlog(builds: BuildsFolder, delivered_at: float | None = None) -> Backlog:
    settings, found = builds.settings, Backlog()
    with file_faults(builds.folder):
        ledger, delivered = builds.read(), deliveries(settings)
    arrivals = {delivery.name: ledger.arrival(delivery.name, delivery.changed_at) for delivery in delivered}
    known = [*arrivals.items(), *((entry.extract, entry.arrived_at) for entry in ledger.entries)]
    for delivery in sorted(delivered, key=lambda delivery: extract_age(delivery.name, arrivals[delivery.name], known)):
        entry = ledger.last_of(delivery.name)
        if entry and entry.status != "unfinished" and entry.state == delivery.state:
            if entry.status == "held":
                found.notes.append(f"{delivery.name} is built, and held back from latest.")
            elif entry is ledger.entries[-1] and (latest := builds.latest(ledger)) and latest is not entry:
                found.notes.append(
                    f"{delivery.name} is built, but counts as older than {latest.extract}, which stays latest."
                )
            continue
        attempts = []
        if entry and (entry.state, entry.settings) == (delivery.state, settings_digest(settings)):
            # Mending the permissions of a file changes nothing but its time of change.
            attempts = entry.attempts if entry.changed_at == delivery.changed_at else []
        if len(attempts) >= settings.rebuilds.attempts:
            found.notes.append(
                f"{delivery.name} has failed: {attempts[-1].error} To try again, mend or touch one of its files."
            )
        elif attempts and time.time() < attempts[-1].at + 60 * settings.rebuilds.retry_minutes:
            found.notes.append(f"{delivery.name} waits to be tried again: {attempts[-1].error}")
        elif reason := delivery.unfinished(settings, delivered_at):
            found.notes.append(f"{delivery.name} waits: {reason}.")
        else:
            found.due.append(Due(delivery, attempts))
    return found
