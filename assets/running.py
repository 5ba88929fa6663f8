"""Materializing a selection of the assets in this process."""

from collections.abc import Iterable

import dagster as dg

from ehrvec.assets.definitions import FAILED_CHECK, Watcher, stage_definitions
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.graph import selected
from ehrvec.pipeline.settings import Settings


def materialize(settings: Settings, select: Iterable[str] | None = None, watcher: Watcher | None = None) -> None:
    """Build every asset, or the named ones and all that they need. Raises EhrvecError at the first refusal."""
    definitions = stage_definitions(settings, watcher=watcher)
    try:
        dg.materialize(
            [asset for asset in definitions.assets or () if isinstance(asset, dg.AssetsDefinition)],
            selection=dg.AssetSelection.assets(*selected(select)),
            resources=definitions.resources,
            instance=dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}),
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except dg.Failure as failure:
        if check := failure.metadata.get(FAILED_CHECK):
            raise CheckFailedError(str(check.value), str(failure.description)) from None
        raise EhrvecError(failure.description) from None
