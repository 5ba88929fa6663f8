"""The stage that sets this build beside the previous one."""

from ehrvec.pipeline.analysis.comparison.alarms import ALARMS, shift
from ehrvec.pipeline.analysis.comparison.extracts import code_mix, headline
from ehrvec.pipeline.analysis.comparison.previous import as_it_stands, previous_study
from ehrvec.pipeline.analysis.comparison.previous_model import PreviousModel
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import exact
from ehrvec.pipeline.engine import Files, Job, Plan, Tree, Work, add_up, job, stage
from ehrvec.pipeline.records import Document

_TABLES = ("extract", "patients", "visits", "stays", "observation_periods", "events", "codes", "cohort")


@stage(
    *_TABLES,
    "patient_ids",
    "predictions",
    "evaluation",
    settings=("reuse", "split", "seed", "evaluation"),
    record=Document,
    kinds=("duckdb", "numpy"),
    checks=(ALARMS["shift"],),
    runs_after_skips=True,
)
def comparison(plan: Plan) -> list[Job]:
    """Patients, code mix, outcome rate and performance against the reused build, and its model on these patients."""
    folder = plan.settings.reuse
    if not (folder and folder.exists()):
        return as_it_stands(plan, "comparison")
    previous, ids = previous_study(plan, folder), Document.of(plan["patient_ids"])
    earlier = {f"previous_{name}": previous[name].table() for name in ("patients", "splits", "codes")}
    # After a renumbering, nothing tells which test patients the previous model was trained on.
    model = None if ids.warnings else PreviousModel.of(plan, previous, earlier)
    found = {"before": headline(previous), "now": headline(plan), "warnings": ids.warnings, **(ids.model_extra or {})}
    return [job("all", _compare, found, plan.tables("codes") | earlier, model)]


def _compare(work: Work, found: Tree, tables: dict[str, Files], model: PreviousModel | None) -> Tree:
    with connect(work, tables) as database:
        found = found | code_mix(database, found["before"]["patients"], found["now"]["patients"])
    found["previous_model"] = model and model.measure(work)
    return add_up([found, ALARMS["shift"].warning(shift(exact(found)))])
