"""The job that builds the oldest extract that is due, and the asset `latest`, which ends it."""

from typing import Any

import dagster as dg

from ehrvec.assets.definitions import prefixed
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.operation.builds import LATEST
from ehrvec.pipeline.operation.rebuild import Rebuild, rebuilt_assets
from ehrvec.pipeline.settings import Settings


def latest_asset(settings: Settings, prefix: list[str]) -> dg.AssetsDefinition:
    stages, resource = rebuilt_assets(settings), prefixed(prefix, "study")
    last = stages.keys() - {dep for stage in stages.values() for dep in stage.deps}

    @dg.asset(
        key=[*prefix, LATEST],
        deps=[dg.AssetKey([*prefix, name]) for name in sorted(last)],
        description="The link to the newest complete build. The job `rebuild` moves it; depend on it to follow builds.",
        group_name=prefixed(prefix, "rebuilds"),
        required_resource_keys={resource},
        output_required=False,
    )
    def latest(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]  # noqa: ANN202
        rebuild: Rebuild | None = getattr(context.resources, resource).rebuild
        if not rebuild:
            context.log.info("Only a whole run of the job `rebuild` moves the link.")
            return
        try:
            outcome = rebuild.finish()
        except EhrvecError as error:
            rebuild.record_attempt(0, str(error))
            raise dg.Failure(str(error), allow_retries=False) from None
        if outcome.kind == "held":
            raise dg.Failure(outcome.message, allow_retries=False)
        context.log.info(outcome.message)
        if outcome.kind == "latest":
            yield dg.MaterializeResult(metadata={"folder": rebuild.settings.out})

    return latest


def rebuild_job(settings: Settings, prefix: list[str]) -> Any:
    rules = settings.rebuilds
    return dg.define_asset_job(
        prefixed(prefix, "rebuild"),
        [dg.AssetKey([*prefix, name]) for name in (*rebuilt_assets(settings), LATEST)],
        # It takes its settings from the definitions, since the ledger outlasts any run.
        config=dg.ConfigMapping(lambda _: {}, config_schema={}),
        description="Build the oldest extract that is new or changed, and move `latest`.",
        tags={"dagster/max_retries": "0"},
        # One process holds the study's lock throughout, so a run that is killed blocks no later one.
        executor_def=dg.in_process_executor,
        op_retry_policy=dg.RetryPolicy(rules.attempts - 1, delay=60 * rules.retry_minutes),
    )
