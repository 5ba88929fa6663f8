"""Whether an id means the same patient as in the previous extract."""

from ehrvec.pipeline.analysis.comparison.alarms import ALARMS, renumbering
from ehrvec.pipeline.analysis.comparison.previous import as_it_stands, previous_tables
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Job, Plan, Tree, Work, job, stage
from ehrvec.pipeline.records import Document, rows_of
from ehrvec.sql import Sql

_IDENTITIES = Sql("analysis/comparison/identities")


@stage("extract", "patients", settings=("reuse", "split"), record=Document, checks=(ALARMS["renumbering"],))
def patient_ids(plan: Plan) -> list[Job]:
    """The patients who are in both this extract and the reused build's, and those of them whose id or birth changed."""
    if not (plan.settings.reuse and plan.settings.reuse.exists()):
        return as_it_stands(plan, "patient_ids")
    before = previous_tables(plan, "patients")["patients"]
    tables = plan.tables("patients") | {"previous_patients": before.table()}
    return [job("all", _compare, tables, rows_of(before), rows_of(plan["patients"]), plan.settings.split.key)]


def _compare(work: Work, tables: dict[str, Files], before: int, now: int, key: str) -> Tree:
    with connect(work, tables, key=key) as database:
        in_both, changed, keys_in_both, moved = database.row(_IDENTITIES)
    found = {"in_both": in_both, "gone": max(before - in_both, 0), "new": max(now - in_both, 0)}
    found |= {"changed": changed, "keys_in_both": keys_in_both, "moved": moved}
    counts = {"identities": {name: count(patients) for name, patients in found.items()}, "known_by": key}
    return counts | ALARMS["renumbering"].warning(renumbering(found, min(before, now), key == "source_key"))
