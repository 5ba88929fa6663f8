"""All that a study adds to a Dagster deployment."""

from collections.abc import Sequence

import dagster as dg

from ehrvec.assets.definitions import stage_definitions
from ehrvec.assets.rebuilds import latest_asset, rebuild_job
from ehrvec.assets.triggers import inbox_sensor, schedule, upstream_sensor
from ehrvec.pipeline.settings import Settings


def build_definitions(
    settings: Settings, key_prefix: str | Sequence[str] = (), upstream: Sequence[dg.AssetKey | str] = ()
) -> dg.Definitions:
    """The whole graph, to merge into any deployment. It sets no executor, and its sensors and schedule start stopped.

    Args:
        settings: The defaults of every run. The Launchpad can change them, except for rebuilds.
        key_prefix: Put before each asset's key and each name, so that several studies can share a deployment.
        upstream: Your own assets that deliver the extract. A sensor rebuilds when they have.
    """
    prefix = [key_prefix] if isinstance(key_prefix, str) else list(key_prefix)
    keys = [dg.AssetKey.from_user_string(key) if isinstance(key, str) else key for key in upstream]
    stages, rules = stage_definitions(settings, prefix, keys), settings.rebuilds
    if not (rules.model_fields_set or keys):
        return stages
    job = rebuild_job(settings, prefix)
    rebuilds = dg.Definitions(
        assets=[latest_asset(settings, prefix)],
        jobs=[job],
        sensors=[inbox_sensor(settings, job), *([upstream_sensor(settings, job, keys)] if keys else [])],
        schedules=[schedule(settings, job, rules.cron)] if rules.cron else [],
    )
    return dg.Definitions.merge(stages, rebuilds)
