"""Names and groups for codes, and the tokens that stand for them."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.stages import extract, reference
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Output
from ehrvec.pipeline.store.stage import Job, Plan, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.common import events, splits
from ehrvec.pipeline.tables.running import whole
from ehrvec.sql import source_sql

_STEPS = "used packages concepts maps_to named ccs_groups athena_drugs products fda_drugs codes"


@stage("common", deps=(extract, reference, events, splits))
def codes(plan: Plan) -> list[Job]:
    """One row a recorded token: its name, category, ingredients and clinical group."""
    steps = [*source_sql(plan.format, "dictionary"), *(f"codes/{step}" for step in _STEPS.split())]
    return whole(plan, steps, "token", ["counts/codes"])


def _refuse_idle_setting(plan: Plan, work: Work, table: Output) -> Facts:
    wanted = plan.settings.codes.drug_tokens
    has_drugs = "rx" in plan[codes].facts.get("coverage", {})
    if wanted != "recorded" and has_drugs and not number(table.facts["drugs"]):
        raise EhrvecError(
            f"codes.drug_tokens is `{wanted}`, but none is known for any drug. Give a reference folder with the FDA's "
            "NDC directory or an Athena vocabulary."
        )
    return table.facts


@stage("common", deps=(codes,), settings=("codes",), review=_refuse_idle_setting)
def rollups(plan: Plan) -> list[Job]:
    """One row a token that the settings replace by its ingredient, class or group. Empty by default."""
    return whole(plan, ["codes/rollups"], "token", ["counts/rollups"], **plan.settings.codes.model_dump())
