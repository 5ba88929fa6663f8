"""One asset a stage, and the resource that holds their settings."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Protocol

import dagster as dg

from ehrvec.assets.config import config_schema
from ehrvec.assets.results import check_results, materialization, materialized
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.graph import STAGES
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes
from ehrvec.pipeline.engine.building import Built, Study
from ehrvec.pipeline.engine.earlier import kept_message
from ehrvec.pipeline.engine.stage import Stage
from ehrvec.pipeline.engine.work import Progress
from ehrvec.pipeline.opening import open_builder

SECONDS_BETWEEN_LOGS = 5
FAILED_CHECK = "failed check"
TELEMETRY = "This Dagster instance reports usage. To stop that, put `telemetry: {enabled: false}` in its dagster.yaml."


class Watcher(Protocol):
    """Follows a run in place of Dagster's log."""

    def started(self, asset: str) -> Progress: ...

    def finished(self, built: Built) -> None: ...


class _StudyResource:
    """Opens the study in the first step, where a refusal reads as a message and not as a broken resource."""

    def __init__(self, context: dg.InitResourceContext, defaults: Settings, until_the_end: ExitStack) -> None:
        self._context, self._defaults, self._until_the_end = context, defaults, until_the_end
        self._study: Study | None = None

    def open(self, progress: Progress) -> Study:
        if not self._study:
            study = open_builder(with_changes(self._defaults, self._context.resource_config), progress)
            # Under a multiprocess executor each step has a resource of its own, and they share the lock by the run.
            self._until_the_end.enter_context(study.hold(self._context.run.run_id if self._context.run else None))
            self._study = study
        return self._study


def stage_definitions(
    settings: Settings,
    prefix: Sequence[str] = (),
    upstream: Sequence[dg.AssetKey] = (),
    watcher: Watcher | None = None,
) -> dg.Definitions:
    @dg.resource(
        config_schema(settings),
        description="The study's settings: the source, the output folder, the task and the models.",
    )
    def study(context: dg.InitResourceContext) -> Iterator[_StudyResource]:
        if context.log and context.instance and context.instance.telemetry_enabled:
            context.log.warning(TELEMETRY)
        with ExitStack() as until_the_end:
            yield _StudyResource(context, settings, until_the_end)

    logging.getLogger("dagster._core.execution.plan.active").addFilter(_is_not_about_a_skipped_check)
    resource_key = "_".join([*prefix, "study"])
    assets = [
        _asset(stage, prefix, upstream if stage.name == "extract" else (), resource_key, watcher)
        for stage in STAGES.values()
    ]
    return dg.Definitions(assets=assets, resources={resource_key: study})


def _is_not_about_a_skipped_check(record: logging.LogRecord) -> bool:
    """Dagster warns of a blocking check that did not apply, once for each asset that follows it."""
    ours = (f"{stage.name}:{check.name}' emitted no result" for stage in STAGES.values() for check in stage.checks)
    return not any(words in record.getMessage() for words in ours)


def _asset(
    stage: Stage, prefix: Sequence[str], upstream: Sequence[dg.AssetKey], resource_key: str, watcher: Watcher | None
) -> dg.AssetsDefinition:
    key = dg.AssetKey([*prefix, stage.name])
    spec = dg.AssetSpec(
        key,
        deps=[*(dg.AssetKey([*prefix, dep.name]) for dep in stage.deps), *upstream],
        description=stage.description,
        group_name="_".join([*prefix, stage.group]),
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
        required_resource_keys={resource_key},
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        progress = watcher.started(stage.name) if watcher else logged(context.log, stage.name)
        asked = {check.name for check in context.selected_asset_check_keys}
        try:
            built = getattr(context.resources, resource_key).open(progress).build(stage, progress)
        except EhrvecError as error:
            message, check = str(error), error.check if isinstance(error, CheckFailedError) else None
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
        failed = {FAILED_CHECK: check} if check in [declared.name for declared in stage.checks] else {}
        if check in asked:
            yield dg.AssetCheckResult(passed=False, check_name=check, description=message)
        raise dg.Failure(message, failed, allow_retries=False)

    return build


def logged(log: logging.Logger, asset: str) -> Progress:
    last = time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LOGS:
            last = time.monotonic()
            log.info(f"{asset}: {done / total:.0%} done")

    return progress
