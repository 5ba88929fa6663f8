"""Materializing a selection of the assets in this process."""

import logging
import signal
import threading
from collections.abc import Iterable

import dagster as dg

from ehrvec.assets.definitions import FAILED_CHECK, Watcher, stage_definitions
from ehrvec.pipeline.engine import Progress
from ehrvec.pipeline.engine.building import Built
from ehrvec.pipeline.engine.earlier import kept_message
from ehrvec.pipeline.engine.work import no_progress
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.settings import Settings


class _Caller:
    """Passes on what happens, and keeps SIGTERM as the calling program set it.

    Dagster makes SIGTERM act as Ctrl-C, which waits for running jobs, and leaves it so after the run.
    """

    def __init__(self, watcher: Watcher | None) -> None:
        self._watcher, self._on_sigterm = watcher, signal.getsignal(signal.SIGTERM)
        self.built: dict[str, Built] = {}

    def restore_sigterm(self) -> None:
        if self._on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def started(self, asset: str) -> Progress:
        self.restore_sigterm()
        return self._watcher.started(asset) if self._watcher else no_progress

    def finished(self, built: Built) -> None:
        self.built[built.output.name] = built
        if self._watcher:
            self._watcher.finished(built)
        elif built.kept:
            logging.getLogger("ehrvec").warning(kept_message(built.output.name, built.kept))


def materialize(
    settings: Settings, select: Iterable[str] | None = None, watcher: Watcher | None = None
) -> dict[str, Built]:
    """Build every asset, or the named ones and all that they need, and return how each went.

    Raises EhrvecError at the first refusal.
    """
    caller = _Caller(watcher)
    definitions = stage_definitions(settings, watcher=caller, select=select)
    try:
        dg.materialize(
            [asset for asset in definitions.assets or () if isinstance(asset, dg.AssetsDefinition)],
            resources=definitions.resources,
            instance=dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}),
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except dg.Failure as failure:
        if check := failure.metadata.get(FAILED_CHECK):
            raise CheckFailedError(str(check.value), str(failure.description)) from None
        raise EhrvecError(failure.description) from None
    finally:
        caller.restore_sigterm()
    return caller.built
