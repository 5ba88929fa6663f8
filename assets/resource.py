"""The resource `study`: the settings of a run, and its output folder."""

from collections.abc import Iterator
from contextlib import ExitStack

import dagster as dg

from ehrvec.assets.config import config_schema
from ehrvec.pipeline.engine import Progress
from ehrvec.pipeline.engine.building import Builder
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.opening import open_builder
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.rebuild import Rebuild, next_rebuild, rebuilt_assets
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes

DELIVERED_AT = "ehrvec/delivered_at"
"""The tag of a run that upstream assets set off."""
TELEMETRY = "This Dagster instance reports usage. To stop that, put `telemetry: {enabled: false}` in its dagster.yaml."


class StudyResource:
    """Opens the study in the first step, where a refusal reads as a message and not as a broken resource."""

    def __init__(self, context: dg.InitResourceContext, defaults: Settings, rebuild_job: str, stack: ExitStack) -> None:
        self._context, self._defaults, self._until_the_end = context, defaults, stack
        self._is_rebuild = bool(context.run and context.run.job_name == rebuild_job)
        self._builder: Builder | None = None
        self.rebuild: Rebuild | None = None
        """In a run of the job `rebuild`, once an extract that is due has been found."""

    def open(self, progress: Progress, retry: int = 0) -> Builder | None:
        """None in a rebuild that finds no extract due."""
        run = self._context.run
        if self._is_rebuild and not self.rebuild and run:
            _refuse_part_of_a_rebuild(run, len(rebuilt_assets(self._defaults)) + 1)
            delivered_at = float(run.tags.get(DELIVERED_AT, 0)) or None
            self.rebuild = self._until_the_end.enter_context(
                next_rebuild(BuildsFolder.open(self._defaults), delivered_at)
            )
            if not self.rebuild:
                self._until_the_end.close()
                return None
        if self.rebuild and retry:
            self.rebuild.record_attempt(retry)
        if not self._builder:
            settings = (
                self.rebuild.settings if self.rebuild else with_changes(self._defaults, self._context.resource_config)
            )
            builder = open_builder(settings, progress)
            # Under a multiprocess executor each step has a resource of its own, and they share the lock by the run.
            self._until_the_end.enter_context(builder.lock(run.run_id if run else None))
            self._builder = builder
        return self._builder


def _refuse_part_of_a_rebuild(run: dg.DagsterRun, steps: int) -> None:
    """The steps that it leaves out may have read other files, and `latest` would then point to a mixture."""
    selections = run.asset_selection, run.step_keys_to_execute, run.resolved_op_selection
    checks_alone = run.asset_check_selection and not run.asset_selection
    if checks_alone or any(0 < len(chosen or ()) < steps for chosen in selections):
        raise EhrvecError("A rebuild runs all of its steps. Launch the whole job again; finished work is kept.")


def study_resource(settings: Settings, rebuild_job: str) -> dg.ResourceDefinition:
    @dg.resource(
        config_schema(settings),
        description="The study's settings: the source, the output folder, the task and the models.",
    )
    def study(context: dg.InitResourceContext) -> Iterator[StudyResource]:
        if context.log and context.instance and context.instance.telemetry_enabled:
            context.log.warning(TELEMETRY)
        with ExitStack() as stack:
            yield StudyResource(context, settings, rebuild_job, stack)

    return study
