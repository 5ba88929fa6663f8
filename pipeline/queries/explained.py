"""What an explanation is of: which model, and which day of which patient. By default, their row of the risk list."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ehrvec.models.samples import Samples
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.analysis.evaluation.verdict import featured
from ehrvec.pipeline.training.exported import FIT, ROLLUPS, info_of, is_validated
from ehrvec.pipeline.features.fitted import Features
from ehrvec.models.registry import TITLES
from ehrvec.pipeline.training.fits import Fit, fit_files
from ehrvec.pipeline.queries.builds import Record, open_build
from ehrvec.pipeline.analysis.scoring.listing import FEATURE_STEPS, SCORED_FROM, listing_steps, listing_values
from ehrvec.pipeline.analysis.scoring.stages import sample_tables
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.folder import read_identity
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest
from ehrvec.pipeline.engine.output import Files, Output, recorded_settings
from ehrvec.pipeline.temporary import private_folder
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.chains import run_steps


@dataclass(frozen=True)
class ExplainedModel:
    name: str
    task: Task
    bundle: Features
    fit: Fit
    rollups: Files
    version: str
    synthetic: bool
    cohort: Files | None
    """The build's samples, if they are of this model's task."""
    as_of: date | None
    """The scoring date that the build's own risk list was asked for."""

    @classmethod
    def of(cls, out: Path | str, name: str | None) -> "ExplainedModel":
        """Without a name: the pinned model if there is one, and otherwise the build's best, as `predict` takes it."""
        if name is not None and name not in TITLES:
            raise EhrvecError(f"There is no model {name!r}. The models are: {', '.join(TITLES)}.")
        frozen = open_build(out, "frozen_model")["frozen_model"]
        info = info_of(frozen)
        if info and (name is None or (name == info.model and not _is_built(out, name))):
            return cls(
                info.model,
                info.task,
                Features.load(frozen.folder),
                Fit.load(*frozen.files(*FIT).paths),
                frozen.files(ROLLUPS),
                frozen.manifest.version,
                info.synthetic,
                open_build(out, "cohort")["cohort"].table() if is_validated(frozen) else None,
                recorded_settings(open_build(out, "scores")).scoring.as_of if _is_built(out, "scores") else None,
            )
        name = name or featured(open_build(out, "evaluation")["evaluation"].statistics)
        built = open_build(out, name, "bundle", "cohort", "rollups")
        return cls(
            name,
            recorded_settings(built).task,
            Features.load(built["bundle"].folder),
            Fit.load(*built[name].files(*fit_files(0)).paths),
            built["rollups"].table(),
            built[name].manifest.version,
            built["extract"].statistics["synthetic"],
            built["cohort"].table(),
            None,
        )


def _is_built(out: Path | str, asset: str) -> bool:
    manifest = Manifest.read(Path(out).expanduser() / asset / MANIFEST)
    return bool(manifest and not manifest.skipped)


@dataclass(frozen=True)
class PatientRecord:
    """One patient's rows of a build, which pass through the SQL that the risk list is made with."""

    outputs: Mapping[str, Output]
    subject_id: int
    model: ExplainedModel

    def sample(self, day: date | None) -> tuple[Record, Samples]:
        """The sample with this index date, or else the row of a risk list with this scoring date."""
        stored = self.model.cohort.read(subject_id=self.subject_id).to_pylist() if self.model.cohort else []
        samples = {sample["index_date"]: sample for sample in stored}
        index_date, unlisted = (day, None) if day in samples else self._listed(day or self.model.as_of)
        # Whom a build would list is known only if it says where its data start.
        if not day and samples and (unlisted or "data_start" not in self.outputs["data_end"].statistics):
            index_date = max(samples)
        elif unlisted:
            dates = f" Their index dates: {', '.join(map(str, samples))}." if samples else ""
            raise EhrvecError(f"That patient is not on the risk list{f' of {day}' if day else ''}: {unlisted}.{dates}")

        steps = ["analysis/scoring/index_dates/given", "cohort/eligibility", "cohort/eligible_samples", *FEATURE_STEPS]
        with self._after(steps, self.model.task.model_dump() | {"index_date": index_date}) as database:
            rows, windows, care = sample_tables(database)
        known = {name: samples.get(index_date, {}).get(name) for name in ("split", "label")}
        encoded = self.model.bundle.encode(rows, windows, care, self.model.task.window_count)
        return rows.to_pylist()[0] | known | {"not_listed": unlisted}, encoded

    def _listed(self, as_of: date | None) -> tuple[date | None, str | None]:
        """The index date of the patient's row, or the reason why they have none."""
        task = self.model.task
        if task.index != "stay_end" and not self.outputs["data_end"].statistics["data_end"]:
            return None, "a model of this task makes no list on MIMIC"
        with self._after(listing_steps(task), listing_values(self.outputs, task, as_of)) as database:
            [(index_date, reason)] = database.execute("SELECT index_date, dropped FROM judged_samples").fetchall()
        return index_date, reason

    @contextmanager
    def _after(self, steps: Sequence[str], values: Record) -> Iterator[Database]:
        buckets = read_identity(self.outputs["patients"].folder.parent).buckets
        with private_folder() as scratch:
            work = Work(scratch, scratch, 1, Compute().worker_memory_mb)
            with connect(work, {"rollups": self.model.rollups}, id=self.subject_id, **values) as database:
                [(bucket,)] = database.execute("SELECT bucket_of($id::BIGINT, $buckets)", buckets=buckets).fetchall()
                for stage in SCORED_FROM:
                    for name, files in self.outputs[stage.name].tables(bucket).items():
                        database.view("everyone", files.paths)
                        database.execute(f"CREATE TEMP TABLE {name} AS FROM everyone WHERE subject_id = $id")
                run_steps(database, steps)
                yield database
