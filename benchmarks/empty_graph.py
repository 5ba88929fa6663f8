"""Materialize ehrvec's graph with assets that do nothing: what Dagster alone costs. The graph is read from a file."""

import json
import sys
from pathlib import Path

import dagster as dg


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
