"""ehrvec's stages as Dagster assets. `dagster ... -m ehrvec.assets` takes its settings from the environment."""

import os

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")

import dagster as dg

from ehrvec.assets.deployment import build_definitions
from ehrvec.assets.running import materialize
from ehrvec.assets.using import explain, predict, validate
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import from_environment

__all__ = ["build_definitions", "defs", "explain", "materialize", "predict", "validate"]


@dg.definitions
def defs() -> dg.Definitions:
    try:
        definitions = build_definitions(from_environment())
    except EhrvecError as error:
        raise dg.DagsterInvalidDefinitionError(str(error)) from None
    # A process a step costs seconds, and the stages run their own buckets side by side.
    return dg.Definitions.merge(definitions, dg.Definitions(executor=dg.in_process_executor))
