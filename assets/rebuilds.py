"""The job that builds every extract that is due.

It is one step, which holds the study's lock from the first build to the last. So builds follow each other whatever the
site's executor and queue, and a run that is killed blocks no later one. The step reports each asset as its own.
"""

import traceback
from collections.abc import Sequence

import dagster as dg

from ehrvec.assets.definitions import logged
from ehrvec.assets.results import events
from ehrvec.assets.running import materialize
from ehrvec.pipeline.analysis.comparison.stages import comparison
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.operation.builds import LATEST, BuildsFolder
from ehrvec.pipeline.operation.rebuilding import rebuild
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.engine.building import Built
from ehrvec.pipeline.engine.earlier import kept_message
from ehrvec.pipeline.engine.work import Progress

DELIVERED_AT = "ehrvec/delivered_at"
"""The tag of a run that upstream assets set off."""


class _Reporter:
    def __init__(self, context: dg.OpExecutionContext, prefix: list[str]) -> None:
        self.context, self.prefix, self.asset = context, prefix, ""

    def started(self, asset: str) -> Progress:
        self.asset = asset
        return logged(self.context.log, asset)

    def finished(self, built: Built) -> None:
        for event in events(self.key(self.asset), built):
            self.tell(event)
        if built.kept:
            self.context.log.warning(kept_message(self.asset, built.kept))

    def tell(self, event: dg.AssetMaterialization | dg.AssetCheckEvaluation) -> None:
        self.context.log_event(event)  # type: ignore[arg-type]  # It takes checks too, though its signature omits them.

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, name])

    def build(self, settings: Settings, assets: Sequence[str]) -> None:
        self.context.log.info(f"Building {settings.source} in {settings.out}.")
        try:
            materialize(settings, assets, self)
        except CheckFailedError as error:
            self.tell(
                dg.AssetCheckEvaluation(self.key(self.asset), error.check, passed=False, description=error.message)
            )
            raise
        except EhrvecError:
            raise
        except Exception as error:
            # A fault of ehrvec's own must not keep later extracts waiting. Its message may quote the data.
            self.context.log.error("".join(traceback.format_tb(error.__traceback__)))
            raise EhrvecError(f"{self.asset} met an unexpected {type(error).__name__}. Please report this.") from None


def latest_asset(settings: Settings, prefix: list[str]) -> dg.AssetSpec:
    return dg.AssetSpec(
        [*prefix, LATEST],
        deps=[dg.AssetKey([*prefix, "risk_list" if settings.rebuilds.score_only else "report"])],
        description="The link to the newest complete build. The job `rebuild` moves it; depend on it to follow builds.",
        group_name="_".join([*prefix, "rebuilds"]),
    )


def rebuild_job(settings: Settings, prefix: list[str]) -> dg.JobDefinition:
    @dg.op(name="_".join([*prefix, "build_extracts"]))
    def build_extracts(context: dg.OpExecutionContext) -> None:
        reporter, faults = _Reporter(context, prefix), []
        delivered_at = context.run.tags.get(DELIVERED_AT)
        try:
            for outcome in rebuild(
                BuildsFolder.open(settings), reporter.build, float(delivered_at) if delivered_at else None
            ):
                for check, alarm in outcome.checks.items():
                    key, severity = reporter.key(comparison.name), dg.AssetCheckSeverity.WARN
                    reporter.tell(dg.AssetCheckEvaluation(key, check, not alarm, severity=severity, description=alarm))
                if outcome.kind == "latest":
                    metadata = {"folder": outcome.folder}
                    context.log_event(dg.AssetMaterialization(reporter.key(LATEST), outcome.message, metadata))
                else:
                    context.log.warning(outcome.message)
                if outcome.kind in ("held", "failed"):
                    faults.append(outcome.message)
        except EhrvecError as error:
            faults.append(str(error))
        if faults:
            raise dg.Failure("\n".join(faults), allow_retries=False)

    @dg.job(
        name="_".join([*prefix, "rebuild"]),
        description="Build each new or changed extract, oldest first, and move `latest`.",
        tags={"dagster/max_retries": "0"},
    )
    def job() -> None:
        build_extracts()

    return job
