"""Materialize ehrvec's graph with assets that do nothing: what Dagster alone costs. The graph is read from a file."""

import atexit
import gc
import json
import sys
from pathlib import Path

# As in ehrvec's own command, so that the ratio shows only what its assets add.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

import dagster as dg  # noqa: E402


def empty(name: str, deps: list[str], checks: list[str]) -> dg.AssetsDefinition:
    @dg.asset(name=name, deps=deps, check_specs=[dg.AssetCheckSpec(check, asset=name) for check in checks])
    def nothing() -> dg.MaterializeResult:
        return dg.MaterializeResult(check_results=[dg.AssetCheckResult(check_name=c, passed=True) for c in checks])

    return nothing


dg.materialize(
    [empty(*asset) for asset in json.loads(Path(sys.argv[1]).read_bytes())],
    instance=dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}),
    run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
)
