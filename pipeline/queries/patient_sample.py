"""What an explanation is of: which model, and which day of which patient. By default, their row of the risk list."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time

from ehrvec.models.samples import Samples
from ehrvec.pipeline.analysis.scoring.exporting import chosen_model
from ehrvec.pipeline.analysis.scoring.listing import Listing
from ehrvec.pipeline.cohort.criteria import eligibility_steps, task_values, without_criteria
from ehrvec.pipeline.cohort.stages import SELECTED_FROM
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.engine import Outputs, Tree, Work
from ehrvec.pipeline.engine.output import tables_of
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.records import DataDates, ExtractRead
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.sources.registry import sources
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.tables.sql_chains import Chain, Step, run_steps
from ehrvec.pipeline.temporary import private_folder
from ehrvec.pipeline.training.exported import FrozenModel
from ehrvec.pipeline.training.fitted import FittedModel, sample_steps
from ehrvec.sql import Sql

_SPAN = {"start_date": "start_time", "end_date": "end_time"}
_TIMES = {"patients": {"death_date": "death_time"}, "visits": _SPAN, "stays": _SPAN, "events": {"known_on": "known_at"}}
"""The columns that format 1 lacks, by the dates that they follow from. Each of its indexes is a whole day."""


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
        samples = {sample["index_date"]: sample for sample in sorted(stored, key=_index_time)}
        found, unlisted = (samples[day], None) if day and day in samples else self._listed(as_of)
        # Whom a build would list is known only if it says where its data start, which format 1 does not.
        if not day and samples and (unlisted or "data_start" not in self._outputs["data_end"].statistics):
            found = samples[max(samples)]
        elif unlisted:
            dates = f" Their index dates: {', '.join(map(str, samples))}." if samples else ""
            raise EhrvecError(f"That patient is not on the risk list{f' of {day}' if day else ''}: {unlisted}.{dates}")

        task = without_criteria(self.model.task)
        steps = [Sql("analysis/scoring/index_events/given", "index_events"), *eligibility_steps(task)]
        steps += [Sql("cohort/eligible_samples", "samples"), *sample_steps()]
        values = {"index_time": _index_time(found), "own_covariates": found.get("covariates"), "data_start": None}
        with self._after(steps, task_values(task) | values) as database:
            rows, _, encoded = self.model.transform(database)
            (days,) = database.arrow(Sql("analysis/scoring/risk_days")).to_pylist()
        known = {name: samples.get(found["index_date"], {}).get(name) for name in ("split", "label")}
        return rows.to_pylist()[0] | days | known | {"not_listed": unlisted}, encoded

    @property
    def _outputs(self) -> Outputs:
        return self.build.open(*filter(self.build.has, (*SELECTED_FROM, "scoring_table", "scoring_icu_stays")))

    @property
    def _source(self) -> Source:
        return sources()[ExtractRead.of(self._outputs).format]

    def _listed(self, as_of: date | None) -> tuple[Tree, str | None]:
        """The patient's row, or the reason why they have none."""
        outputs, task = self._outputs, self.model.task
        if self.pinned:
            info = FrozenModel.of(self.build.open("frozen_model")).info
            task = info.task_here(recorded_settings(outputs).task)
        chosen = self.pinned and "scoring_table" in outputs
        if not chosen and (task.uses_hindsight or not task.index):
            return {}, "a model of this task scores only a table of yours"
        listing = Listing.of(task, self._source, chosen)
        if listing.rule == "observed" and not (chosen or DataDates.of(outputs).data_end):
            return {}, "a model of this task makes no list where dates are shifted"
        with self._after(listing.steps(), listing.values(outputs, as_of)) as database:
            rows = database.arrow("FROM judged_samples ORDER BY dropped IS NULL DESC, index_time DESC").to_pylist()
        return (rows[0], rows[0]["dropped"]) if rows else ({}, "they are not in the table of whom to score")

    @contextmanager
    def _after(self, steps: Sequence[Step], values: Tree) -> Iterator[Database]:
        values = values | {"id": self.subject_id, "emergency_lead_days": self._source.emergency_lead_days}
        with (
            private_folder() as scratch,
            connect(Work(scratch, scratch, 1, Compute().worker_memory_mb), **values) as database,
        ):
            (bucket,) = database.row("SELECT bucket_of($id::BIGINT, $buckets)", buckets=self.build.identity.buckets)
            tables = tables_of(self._outputs.values(), bucket) | {"rollups": self.model.rollups}
            for name, files in Chain.of(steps, tables, values).tables.items():
                database.view(f"all_{name}", files.paths)
                columns = database.connection.table(f"all_{name}").columns
                added = "".join(
                    f", day_end({day}) AS {new}" for day, new in _TIMES.get(name, {}).items() if new not in columns
                )
                own = f"TABLE {name} AS SELECT *{added} FROM all_{name} WHERE subject_id = $id"
                database.execute(f"CREATE TEMP {own if 'subject_id' in columns else f'VIEW {name} AS FROM all_{name}'}")
            run_steps(database, steps)
            yield database


def _index_time(sample: Tree) -> datetime:
    return sample.get("index_time") or datetime.combine(sample["index_date"], time.max)
