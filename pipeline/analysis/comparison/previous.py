"""The build that this one is compared with: the folder that it reuses."""

from contextlib import suppress
from pathlib import Path

from ehrvec.pipeline.engine import Job, Output, Outputs, Plan, Skip, copying
from ehrvec.pipeline.engine.folder import read_identity
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest
from ehrvec.pipeline.engine.output import NO_FILES, read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import Evaluated, ExtractRead


def previous_tables(plan: Plan, *names: str) -> dict[str, Output]:
    """Skips unless the reused folder has these, of another extract."""
    assert plan.settings.reuse
    try:
        previous = read_outputs(plan.settings.reuse, *names)
    except EhrvecError:
        raise Skip(f"the reused folder has no {names[-1]} to compare with") from None
    if ExtractRead.of(previous).file_hashes == ExtractRead.of(plan).file_hashes:
        raise Skip("the reused folder is of the same extract")
    return previous


def previous_study(plan: Plan, folder: Path) -> Outputs:
    """Its tables, and its evaluation if it has one. Skips unless it is this task on another extract."""
    if read_identity(folder).other_task_fields(read_identity(plan.out)):
        raise Skip("the reused folder is not an earlier build of this task")
    previous = previous_tables(plan, "patients", "splits", "codes", "cohort")
    if ExtractRead.of(previous).format != plan.source.name:
        raise Skip("the reused folder is of another kind of source")
    with suppress(EhrvecError):
        fitted = read_outputs(folder, "evaluation", "bundle", "rollups")
        if model := best_model(fitted):
            previous |= fitted | read_outputs(folder, model)
    return previous


def best_model(outputs: Outputs) -> str | None:
    """The one that the build exports."""
    return Evaluated.of(outputs).best_saved if "evaluation" in outputs else None


def as_it_stands(plan: Plan, asset: str) -> list[Job]:
    """Without the previous folder, what was found from it stays for as long as this build's inputs do."""
    made = Manifest.read(plan.out / asset / MANIFEST)
    if not made or made.skipped or made.inputs != {name: dep.manifest.version for name, dep in plan.items()}:
        raise Skip("no earlier build is reused")
    return [copying(NO_FILES, (), made.statistics)]
