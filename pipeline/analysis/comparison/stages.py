"""The stage that sets this build beside the previous one."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ehrvec.pipeline.analysis.comparison import alarms
from ehrvec.pipeline.analysis.comparison.extracts import code_mix, headline, identities
from ehrvec.pipeline.analysis.comparison.previous import Outputs, read_previous
from ehrvec.pipeline.analysis.comparison.previous_model import PreviousModel
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import exact
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.analysis.evaluation.stages import evaluation
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.engine.folder import WORK
from ehrvec.pipeline.engine.manifest import MANIFEST, Tree, Manifest
from ehrvec.pipeline.engine.output import Files, read_outputs
from ehrvec.pipeline.engine.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.codes import codes
from ehrvec.pipeline.cohort.stages import cohort
from ehrvec.pipeline.tables.common import events, patients, stays, visits


@stage(
    "evaluation",
    deps=(patients, visits, stays, events, codes, cohort, evaluation),
    settings=("reuse", "split", "seed", "evaluation"),
    kinds=("duckdb", "numpy"),
    checks=tuple(alarms.CHECKS.values()),
    runs_after_skips=True,
)
def comparison(plan: Plan) -> list[Job]:
    """Patients, code mix, outcome rate and performance against the reused build, and its model on these patients."""
    folder = plan.settings.reuse
    if not (folder and folder.exists()):
        return [_as_it_stands(plan)]
    previous = read_previous(plan, folder)
    earlier = {f"previous_{name}": previous[name].table() for name in ("patients", "splits", "codes")}
    tables, rematch = plan.tables(patients, codes) | earlier, PreviousModel.of(plan, previous, earlier)
    return [job("all", _compare, headline(previous), headline(plan.lineage), tables, rematch, plan.settings.split.key)]


def _as_it_stands(plan: Plan) -> Job:
    """A comparison outlives the previous folder, for as long as this build's side of it stays the same."""
    made = Manifest.read(plan.out / comparison.name / MANIFEST)
    if not made or made.skipped or made.inputs != {name: dep.manifest.version for name, dep in plan.outputs.items()}:
        raise Skip("no earlier build is reused")
    return job("kept", _keep, made.statistics)


def _keep(work: Work, facts: Tree) -> Tree:
    return facts


def _compare(
    work: Work, before: Tree, now: Tree, tables: dict[str, Files], rematch: PreviousModel | None, key: str
) -> Tree:
    found: Tree = {"before": before, "now": now, "known_by": key}
    with connect(work, tables, key=key) as database:
        found["identities"] = identities(database, before["patients"], now["patients"])
        found |= code_mix(database, before["patients"], now["patients"])
    renumbered = alarms.renumbering(exact(found))
    # After a renumbering, nothing tells which test patients the previous model was trained on.
    found["rematch"] = rematch.measure(work) if rematch and not renumbered else None
    raised = {alarms.CHECKS["renumbering"].name: renumbered, alarms.CHECKS["shift"].name: alarms.shift(exact(found))}
    return found | {"warnings": {check: message for check, message in raised.items() if message}}


def renumbered_since(folder: Path, outputs: Outputs, settings: Settings) -> dict[str, str | None]:
    """The check of ids alone, with its alarm or None. Empty if it cannot run, for want of the earlier patients."""
    try:
        before, now = read_outputs(folder, "patients")["patients"], outputs["patients"]
    except EhrvecError:
        return {}
    sizes = {"before": {"patients": before.statistics["rows"]}, "now": {"patients": now.statistics["rows"]}}
    with TemporaryDirectory(dir=now.folder.parent / WORK) as scratch:
        work = Work(Path(scratch), Path(scratch), 1, settings.compute.worker_memory_mb)
        with connect(
            work, {"previous_patients": before.table(), "patients": now.table()}, key=settings.split.key
        ) as database:
            found = identities(database, before.statistics["rows"], now.statistics["rows"])
    message = alarms.renumbering(exact(sizes | {"identities": found, "known_by": settings.split.key}))
    return {alarms.CHECKS["renumbering"].name: message}
