"""The build that this one is compared with: the folder that it reuses."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.analysis.evaluation.verdict import featured
from ehrvec.pipeline.engine.folder import read_identity
from ehrvec.pipeline.engine.output import Output, read_outputs
from ehrvec.pipeline.engine.stage import Plan, Skip

Outputs = Mapping[str, Output]

_TABLES = ("patients", "splits", "codes", "cohort")


def read_previous(plan: Plan, folder: Path) -> Outputs:
    """Its tables, and its evaluation if it has one. Skips unless it is this task on another extract."""
    try:
        task, previous = read_identity(folder).task, read_outputs(folder, *_TABLES)
    except EhrvecError:
        raise Skip("the reused folder has no cohort to compare with") from None
    if task != read_identity(plan.out).task or task.get("validates"):
        raise Skip("the reused folder is not an earlier build of this task")
    if previous["extract"].statistics["format"] != plan.format:
        raise Skip("the reused folder is of another kind of source")
    if source_files(previous) == source_files(plan.lineage):
        raise Skip("the reused folder is of the same extract")
    with suppress(EhrvecError):
        fitted = read_outputs(folder, "evaluation", "bundle", "rollups")
        if model := best_model(fitted):
            previous |= fitted | read_outputs(folder, model)
    return previous


def best_model(outputs: Outputs) -> str | None:
    """The one that the build exports."""
    if "evaluation" not in outputs or outputs["evaluation"].skipped:
        return None
    return featured(outputs["evaluation"].statistics)


def source_files(outputs: Outputs) -> list[str]:
    return sorted(file["sha256"] for table in outputs["extract"].statistics["tables"].values() for file in table["files"])
