"""Names and groups for codes, and the tokens that stand for them."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Check, Job, Output, Plan, Tree, Work, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import NONE, CodeCounts, RollupCounts
from ehrvec.pipeline.tables.sql_chains import by_bucket, whole
from ehrvec.sql import Sql

_STEPS = "used packages concepts maps_to named ccs_groups athena_drugs products fda_drugs codes"

MATCHED = Check("own_groups_match", "Most entries of your own groups match a code.", blocking=False).only_if(
    lambda plan, table: CodeCounts.of(table).own_groups
)


def _warn_of_unmatched_groups(plan: Plan, work: Work, table: Output) -> Tree:
    matched, unmatched = (number(CodeCounts.of(table).own_groups.get(name, NONE)) for name in ("matched", "unmatched"))
    warning = "Most entries of your own groups match no code of this extract. Compare them with the table `codes`."
    return MATCHED.warning(warning if unmatched > matched else None)


@stage("events", "splits", settings=("reference",))
def code_use(plan: Plan) -> list[Job]:
    """Each bucket's counts of each token, and of the NDCs that it came under. `codes` has the totals."""
    return by_bucket(plan, [Sql("tables/code_use")], "token")


@stage("extract", "reference", "code_use", record=CodeCounts, checks=(MATCHED,), validate=_warn_of_unmatched_groups)
def codes(plan: Plan) -> list[Job]:
    """One row a recorded token: its name, category, ingredients and clinical group."""
    steps = [*plan.source.steps("dictionary"), *(Sql(f"tables/codes/{step}") for step in _STEPS.split())]
    return whole(plan, steps, "token", [Sql("tables/counts/codes"), Sql("tables/counts/own_groups")])


@stage("codes")
def glossary(plan: Plan) -> list[Job]:
    """One row a token that can appear in a context or window, with its name and group."""
    return whole(plan, [Sql("tables/codes/glossary")], "token")


def _refuse_setting_without_effect(plan: Plan, work: Work, table: Output) -> Tree:
    asked, recorded, replaced = plan.settings.codes, CodeCounts.of(plan).coverage, RollupCounts.of(table)
    if asked.drug_tokens != "recorded" and "rx" in recorded and not number(replaced.rx):
        cause = f"codes.drug_tokens is `{asked.drug_tokens}`, but none is known for any drug"
    elif asked.daily_diagnoses == "group" and "dx" in recorded and not number(replaced.dx):
        cause = "codes.daily_diagnoses is `group`, but no diagnosis has one"
    else:
        return {}
    raise EhrvecError(
        f"{cause}. Give a reference folder with an Athena vocabulary, or for drugs the NDC directory; or put that "
        "setting back to its default."
    )


@stage("codes", settings=("codes",), record=RollupCounts, validate=_refuse_setting_without_effect)
def rollups(plan: Plan) -> list[Job]:
    """One row a token that the settings replace by its ingredient, class or group. Empty by default."""
    values = plan.settings.codes.model_dump()
    return whole(plan, [Sql("tables/codes/rollups")], "token", [Sql("tables/counts/rollups")], **values)
