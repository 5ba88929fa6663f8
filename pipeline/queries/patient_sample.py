"""What an explanation is of: which model, and which day of which patient. By default, their row of the risk list."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

from ehrvec.models.samples import Samples
from ehrvec.pipeline.analysis.scoring.exporting import chosen_model
from ehrvec.pipeline.analysis.scoring.listing import SCORED_FROM, listing_steps, listing_values
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.engine import Outputs, Tree, Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.stages import care_steps, window_steps
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.records import DataDates
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.tables.sql_chains import run_steps
from ehrvec.pipeline.temporary import private_folder
from ehrvec.pipeline.training.fitted import FittedModel
from ehrvec.sql import Sql


def explained_model(build: Build, name: str | None) -> tuple[FittedModel, bool]:
    """The model, and whether it is the pinned one. Without a name, that or else the best, as `predict` takes it."""
    if build.has("frozen_model"):
        pinned = FittedModel.of_export(build.open("frozen_model")["frozen_model"])
        if name is None or (name == pinned.name and (build.identity.task.get("validates") or not build.has(name))):
            return pinned, True
    if name is None or not build.has(name):
        name = chosen_model(build.open("evaluation"), name)
    return FittedModel.of_build(build.open(name, "bundle", "cohort", "rollups"), name), False


@dataclass(frozen=True)
class PatientRows:
    """One patient's rows of a build, which pass through the SQL that the risk list is made with."""

    build: Build
    subject_id: int
    model: FittedModel
    pinned: bool

    def sample(self, day: date | None) -> tuple[Tree, Samples]:
        """The sample with this index date, or else the row of a risk list with this scoring date."""
        build, stored, as_of = self.build, [], day
        if not self.pinned or build.identity.task.get("validates"):
            stored = build.open("cohort")["cohort"].table().read(subject_id=self.subject_id).to_pylist()
        elif not day and build.has("scores"):
            as_of = recorded_settings(build.open("scores")).scoring.as_of
        samples = {sample["index_date"]: sample for sample in stored}
        index_date, unlisted = (day, None) if day in samples else self._listed(as_of)
        # Whom a build would list is known only if it says where its data start, which format 1 does not.
        if not day and samples and (unlisted or "data_start" not in self._outputs["data_end"].statistics):
            index_date = max(samples)
        elif unlisted:
            dates = f" Their index dates: {', '.join(map(str, samples))}." if samples else ""
            raise EhrvecError(f"That patient is not on the risk list{f' of {day}' if day else ''}: {unlisted}.{dates}")

        steps = [Sql("analysis/scoring/index_dates/given", "index_dates"), Sql("cohort/eligibility")]
        steps += [Sql("cohort/eligible_samples", "samples"), *window_steps(), *care_steps()]
        with self._after(steps, self.model.task.model_dump() | {"index_date": index_date}) as database:
            rows, _, encoded = self.model.transform(database)
            (days,) = database.arrow(Sql("analysis/scoring/risk_days")).to_pylist()
        known = {name: samples.get(index_date, {}).get(name) for name in ("split", "label")}
        return rows.to_pylist()[0] | days | known | {"not_listed": unlisted}, encoded

    @property
    def _outputs(self) -> Outputs:
        return self.build.open(*SCORED_FROM)

    def _listed(self, as_of: date | None) -> tuple[Any, ...]:
        """The index date of the patient's row, or the reason why they have none."""
        task = self.model.task
        if task.index != "stay_end" and not DataDates.of(self._outputs).data_end:
            return None, "a model of this task makes no list where dates are shifted"
        with self._after(listing_steps(task), listing_values(self._outputs, task, as_of)) as database:
            return database.row("SELECT index_date, dropped FROM judged_samples")

    @contextmanager
    def _after(self, steps: Sequence[Sql], values: Tree) -> Iterator[Database]:
        outputs = self._outputs
        with private_folder() as scratch:
            work = Work(scratch, scratch, 1, Compute().worker_memory_mb)
            with connect(work, {"rollups": self.model.rollups}, id=self.subject_id, **values) as database:
                (bucket,) = database.row("SELECT bucket_of($id::BIGINT, $buckets)", buckets=self.build.identity.buckets)
                for asset in SCORED_FROM:
                    for name, files in outputs[asset].tables(bucket).items():
                        database.view("everyone", files.paths)
                        database.execute(f"CREATE TEMP TABLE {name} AS FROM everyone WHERE subject_id = $id")
                run_steps(database, steps)
                yield database
