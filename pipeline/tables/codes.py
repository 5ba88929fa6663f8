"""Names and groups for codes, and the tokens that stand for them."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.training.exported import ROLLUPS, frozen_model, is_validated
from ehrvec.pipeline.sources.stages import extract, reference
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import WHOLE, Output
from ehrvec.pipeline.engine.stage import Check, Job, Plan, copying, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.common import events, splits
from ehrvec.pipeline.tables.chains import by_bucket, whole
from ehrvec.sql import source_sql

_STEPS = "used packages concepts maps_to named ccs_groups athena_drugs products fda_drugs codes"
TOKENS = ("tables/known_token", "tables/tokens")
"""The steps from `events` and `rollups` to `tokens`."""

MATCHED = Check("own_groups_match", "Most entries of your own groups match a code.", blocking=False).only_if(
    lambda plan, table: any(map(number, table.statistics.get("own_groups", {}).values()))
)


def _warn_of_idle_groups(plan: Plan, work: Work, table: Output) -> Tree:
    entries = {label: number(counted) for label, counted in table.statistics.get("own_groups", {}).items()}
    warning = "Most entries of your own groups match no code of this extract. Compare them with the table `codes`."
    return table.statistics | {
        "warnings": {MATCHED.name: warning} if entries.get("unmatched", 0) > entries.get("matched", 0) else {}
    }


@stage("common", deps=(events, splits))
def code_use(plan: Plan) -> list[Job]:
    """Each bucket's counts of each token, and of the NDCs that it came under. `codes` has the totals."""
    return by_bucket(plan, ["tables/code_use"], "token")


@stage("common", deps=(extract, reference, code_use), checks=(MATCHED,), review=_warn_of_idle_groups)
def codes(plan: Plan) -> list[Job]:
    """One row a recorded token: its name, category, ingredients and clinical group."""
    steps = [*source_sql(plan.format, "dictionary"), *(f"codes/{step}" for step in _STEPS.split())]
    return whole(plan, steps, "token", ["tables/counts/codes", "tables/counts/own_groups"])


@stage("common", deps=(codes,))
def glossary(plan: Plan) -> list[Job]:
    """One row a token that can appear in a context or window, with its name and group."""
    return whole(plan, ["tables/codes/glossary"], "token")


def _refuse_idle_setting(plan: Plan, work: Work, table: Output) -> Tree:
    asked, recorded = plan.settings.codes, plan[codes].statistics.get("coverage", {})
    idle = {
        "rx": asked.drug_tokens != "recorded"
        and f"codes.drug_tokens is `{asked.drug_tokens}`, but none is known for any drug",
        "dx": asked.daily_diagnoses == "group" and "codes.daily_diagnoses is `group`, but no diagnosis has one",
    }
    for kind, cause in idle.items():
        if cause and kind in recorded and kind not in table.statistics and not is_validated(plan[frozen_model]):
            raise EhrvecError(
                f"{cause}. Give a reference folder with an Athena vocabulary, or for drugs the NDC directory; or put "
                "that setting back to its default."
            )
    return table.statistics


@stage("common", deps=(codes, frozen_model), settings=("codes",), review=_refuse_idle_setting)
def rollups(plan: Plan) -> list[Job]:
    """One row a token that the settings replace by its ingredient, class or group. Empty by default."""
    if is_validated(plan[frozen_model]):
        return [copying("all", plan[frozen_model].files(ROLLUPS), [WHOLE], {})]
    return whole(plan, ["tables/codes/rollups"], "token", ["tables/counts/rollups"], **plan.settings.codes.model_dump())
