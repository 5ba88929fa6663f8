"""What sets a rebuild off: the inbox, the clock, or a site's own assets. Each starts stopped, and writes no state."""

import time
from collections.abc import Sequence
from typing import Any

import dagster as dg

from ehrvec.assets.resource import DELIVERED_AT
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.operation.backlog import backlog
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.settings import Settings

# A run that fails to start leaves no attempt in the ledger, and has used up its key. So a key lasts only this long.
SECONDS_A_KEY = 600

Answer = list[dg.RunRequest] | dg.SkipReason


def inbox_sensor(settings: Settings, job: Any) -> dg.SensorDefinition:
    @dg.sensor(name=f"{job.name}_on_arrival", job=job, minimum_interval_seconds=settings.rebuilds.poll_seconds)
    def sensor(context: dg.SensorEvaluationContext) -> Answer:
        """Builds each new or changed extract, once its copy is complete."""
        return _answer(BuildsFolder.open(settings), job, context.instance)

    return sensor


def upstream_sensor(settings: Settings, job: Any, upstream: Sequence[dg.AssetKey]) -> dg.SensorDefinition:
    @dg.sensor(name=f"{job.name}_on_upstream", job=job, minimum_interval_seconds=settings.rebuilds.poll_seconds)
    def sensor(context: dg.SensorEvaluationContext) -> Answer:
        """Builds a new or changed extract when every upstream asset has been materialized since the last build."""
        builds = BuildsFolder.open(settings)
        since = builds.read().delivered_at
        found = context.instance.get_latest_materialization_events(upstream)
        times = {key: event.timestamp if (event := found.get(key)) else 0 for key in upstream}
        if awaited := [key.to_user_string() for key, at in times.items() if at <= since]:
            return dg.SkipReason(f"Waiting for {', '.join(awaited)}.")
        return _answer(builds, job, context.instance, max(times.values()))

    return sensor


def schedule(settings: Settings, job: Any, cron: str) -> dg.ScheduleDefinition:
    @dg.schedule(cron, name=f"{job.name}_on_schedule", job=job, execution_timezone=settings.rebuilds.timezone)
    def on_schedule(context: dg.ScheduleEvaluationContext) -> Answer:
        """Builds each new or changed extract whose copy is complete at this time."""
        return _answer(BuildsFolder.open(settings), job, context.instance, most=None)

    return on_schedule


def _answer(
    builds: BuildsFolder,
    job: Any,
    instance: dg.DagsterInstance,
    delivered_at: float | None = None,
    most: int | None = 1,
) -> Answer:
    """A run for each of the oldest extracts that are due. Runs that start together build one after another."""
    queued = dg.RunsFilter(job_name=job.name, statuses=[dg.DagsterRunStatus.QUEUED])
    if builds.is_locked() or instance.get_runs_count(queued):
        return dg.SkipReason("A rebuild is under way.")
    found, requests = backlog(builds, delivered_at), []
    for due in found.due[:most]:
        since = due.attempts[-1].at if due.attempts else due.delivery.changed_at
        key = digest([due.delivery.state, since, builds.settings, (time.time() - since) // SECONDS_A_KEY])
        tags = {DELIVERED_AT: repr(delivered_at)} if delivered_at else {}
        requests.append(dg.RunRequest(run_key=f"{due.delivery.name} {key}", tags=tags))
    return requests or dg.SkipReason("\n".join(found.notes) or "There is no new or changed extract.")
