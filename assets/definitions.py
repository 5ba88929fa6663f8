"""One asset a stage, and the resource that holds their settings."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import dagster as dg

from ehrvec.assets.config import config_schema, settings_from
from ehrvec.assets.results import materialized
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.graph import STAGES
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.store.building import Built, Study
from ehrvec.pipeline.store.stage import Stage
from ehrvec.pipeline.store.work import Progress
from ehrvec.pipeline.study import open_study

SECONDS_BETWEEN_LOGS = 5


class Watcher(Protocol):
    """Follows a run in place of Dagster's log."""

    def started(self, asset: str) -> Progress: ...

    def finished(self, built: Built) -> None: ...


class _StudyResource:
    """Opens the study in the first step, where a refusal reads as a message and not as a broken resource."""

    def __init__(self, config: dict[str, Any], defaults: Settings) -> None:
        self._config, self._defaults = config, defaults
        self._study: Study | None = None

    def open(self, progress: Progress) -> Study:
        self._study = self._study or open_study(settings_from(self._config, self._defaults), progress)
        return self._study


def build_definitions(
    settings: Settings,
    key_prefix: str | Sequence[str] = (),
    upstream: Sequence[dg.AssetKey | str] = (),
    watcher: Watcher | None = None,
) -> dg.Definitions:
    """The whole graph, to merge into any deployment. It sets no executor.

    Args:
        settings: The defaults of every run. The Launchpad can change them.
        key_prefix: Put before each asset's key, so that several studies can share a deployment.
        upstream: Your own assets that deliver the extract.
        watcher: Hears of each asset's progress.
    """
    prefix = [key_prefix] if isinstance(key_prefix, str) else list(key_prefix)
    resource_key = "_".join([*prefix, "study"])
    resource = dg.ResourceDefinition(
        lambda context: _StudyResource(context.resource_config, settings),
        config_schema(settings),
        description="The study's settings: the source, the output folder, the task and the models.",
    )
    assets = [
        _asset(stage, prefix, upstream if stage.name == "extract" else (), resource_key, watcher)
        for stage in STAGES.values()
    ]
    return dg.Definitions(assets=assets, resources={resource_key: resource})


def _asset(
    stage: Stage, prefix: list[str], upstream: Sequence[dg.AssetKey | str], resource_key: str, watcher: Watcher | None
) -> dg.AssetsDefinition:
    key = dg.AssetKey([*prefix, stage.name])

    @dg.asset(
        key=key,
        deps=[*(dg.AssetKey([*prefix, dep.name]) for dep in stage.deps), *upstream],
        description=stage.description,
        group_name="_".join([*prefix, stage.group]),
        kinds=set(stage.kinds),
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=key, description=check.description, blocking=check.blocking)
            for check in stage.checks
        ],
        required_resource_keys={resource_key},
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        progress = watcher.started(stage.name) if watcher else _logged(context)
        try:
            built = getattr(context.resources, resource_key).open(progress).build(stage, progress)
        except EhrvecError as error:
            message, check = str(error), error.check if isinstance(error, CheckFailedError) else None
        else:
            if watcher:
                watcher.finished(built)
            yield materialized(stage, built)
            return
        # Raised outside the handler, so that no earlier error, which may quote data, hangs on to it.
        if check in [declared.name for declared in stage.checks]:
            yield dg.AssetCheckResult(passed=False, check_name=check, description=message)
        raise dg.Failure(message, allow_retries=False)

    return build


def _logged(context: dg.AssetExecutionContext) -> Progress:
    last = time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LOGS:
            last = time.monotonic()
            context.log.info(f"{done / total:.0%} done")

    return progress
