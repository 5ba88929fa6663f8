"""One asset a stage."""

import logging
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import dagster as dg

from ehrvec.assets.resource import StudyResource, study_resource
from ehrvec.assets.results import check_results, column_schema, materialization, materialized
from ehrvec.pipeline.engine import Job, Plan, Progress, Skip, Stage
from ehrvec.pipeline.engine.building import Built
from ehrvec.pipeline.engine.earlier import kept_message
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.graph import graph, selected
from ehrvec.pipeline.settings import Settings

SECONDS_BETWEEN_LOGS = 5
FAILED_CHECK = "failed check"


class Watcher(Protocol):
    """Follows a run in place of Dagster's log."""

    def started(self, asset: str) -> Progress: ...

    def finished(self, built: Built) -> None: ...


def prefixed(prefix: Sequence[str], name: str) -> str:
    return "_".join([*prefix, name])


def stage_definitions(
    settings: Settings,
    prefix: Sequence[str] = (),
    upstream: Sequence[dg.AssetKey] = (),
    watcher: Watcher | None = None,
    select: Iterable[str] | None = None,
) -> dg.Definitions:
    stages = selected(graph(settings), select).values()
    _OUR_CHECKS.update(f"{stage.name}:{check.name}' emitted no result" for stage in stages for check in stage.checks)
    logging.getLogger("dagster._core.execution.plan.active").addFilter(_is_not_about_a_skipped_check)
    assets = [_asset(stage, prefix, upstream if stage.name == "extract" else (), watcher) for stage in stages]
    return dg.Definitions(
        assets, resources={prefixed(prefix, "study"): study_resource(settings, prefixed(prefix, "rebuild"))}
    )


_OUR_CHECKS: set[str] = set()


def _is_not_about_a_skipped_check(record: logging.LogRecord) -> bool:
    """Dagster warns of a blocking check that did not apply, once for each asset that follows it."""
    return not any(words in record.getMessage() for words in _OUR_CHECKS)


def _asset(
    stage: Stage, prefix: Sequence[str], upstream: Sequence[dg.AssetKey], watcher: Watcher | None
) -> dg.AssetsDefinition:
    key, resource = dg.AssetKey([*prefix, stage.name]), prefixed(prefix, "study")
    spec = dg.AssetSpec(
        key,
        deps=[*(dg.AssetKey([*prefix, dep]) for dep in stage.deps), *upstream],
        description=stage.description,
        metadata=column_schema(stage.name),
        skippable=True,
        group_name=prefixed(prefix, stage.group),
        kinds=set(stage.kinds),
    )

    @dg.multi_asset(
        name=key.to_python_identifier(),
        description=stage.description,
        specs=[spec],
        # Only then may a check go without a result. It also lets a run ask for checks without their asset.
        can_subset=bool(stage.checks),
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=key, description=check.description, blocking=check.blocking)
            for check in stage.checks
        ],
        required_resource_keys={resource},
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        progress = watcher.started(stage.name) if watcher else _logged(context.log, stage.name)
        study: StudyResource = getattr(context.resources, resource)
        asked = {check.name for check in context.selected_asset_check_keys}
        try:
            if not (builder := study.open(progress, context.retry_number)):
                context.log.info("No extract is due.")
                return
            # A run's config can make it a validation, whose graph has fewer stages.
            built = builder.build(builder.graph.get(stage.name) or Stage(stage.name, "", _not_in_this_run), progress)
        except EhrvecError as error:
            message, check = str(error), error.check if isinstance(error, CheckFailedError) else None
        except Exception as error:
            if not study.rebuild:
                raise
            # The ledger and the sensor's ticks would keep its message, which may quote the data.
            context.log.error("".join(traceback.format_tb(error.__traceback__)))
            message, check = f"{stage.name} met an unexpected {type(error).__name__}. Please report this.", None
        else:
            if watcher:
                watcher.finished(built)
            if built.kept:
                context.log.warning(kept_message(stage.name, built.kept))
            checks = [result for result in check_results(built) if result.check_name in asked]
            if key in context.selected_asset_keys:
                yield materialized(built, checks)
            else:
                context.log_event(materialization(key, built))
                yield from checks
            return
        # Raised outside the handler, so that no earlier error, which may quote data, hangs on to it.
        if check in asked:
            yield dg.AssetCheckResult(passed=False, check_name=check, description=message)
        retry = bool(study.rebuild and study.rebuild.record_attempt(context.retry_number, message))
        raise dg.Failure(message, {FAILED_CHECK: check} if check else {}, allow_retries=retry)

    return build


def _not_in_this_run(plan: Plan) -> list[Job]:
    raise Skip("a model is being validated")


def _logged(log: logging.Logger, asset: str) -> Progress:
    last = time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LOGS:
            last = time.monotonic()
            log.info(f"{asset}: {done / total:.0%} done")

    return progress
