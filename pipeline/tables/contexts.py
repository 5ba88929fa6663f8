"""The sets of codes that the embeddings learn from."""

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import Check, Job, Output, Plan, Tree, Work, stage
from ehrvec.pipeline.engine.stage import Validator
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.tables.sql_chains import by_bucket, token_steps
from ehrvec.sql import Sql

MOST_CODES = 5_000
BOUNDED = Check("contexts_are_bounded", f"No context holds more than {MOST_CODES:,} codes.")


def _bounded(size: str) -> Validator:
    def validate(plan: Plan, work: Work, table: Output) -> Tree:
        with connect(work, {"contexts": table.table()}) as database:
            if database.execute(f"SELECT 1 FROM contexts WHERE {size} > $most LIMIT 1", most=MOST_CODES).fetchone():
                raise CheckFailedError(
                    BOUNDED.name,
                    f"{table.name}: one patient has over {MOST_CODES:,} distinct codes in one stay or day, which is "
                    "past the limit. Look for a test patient, or for one id that stands for many patients.",
                )
        return {}

    return validate


@stage("events", "stays", "rollups", checks=(BOUNDED,), validate=_bounded("len(drugs) + len(diagnoses)"))
def daily_contexts(plan: Plan) -> list[Job]:
    """One row a patient and day: the active drugs, and the diagnosis categories of that stay or day."""
    return by_bucket(plan, [*token_steps(), Sql("tables/daily_contexts")], "subject_id, day")


@stage("events", "rollups", checks=(BOUNDED,), validate=_bounded("len(codes)"))
def visit_contexts(plan: Plan) -> list[Job]:
    """One row a stay, or outside a stay a patient-day: its distinct codes."""
    return by_bucket(plan, [*token_steps(), Sql("tables/visit_contexts")], "subject_id, known_on")
