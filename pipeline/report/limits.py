"""The limits of this source and this design, which a reader of the figures must know."""

from collections.abc import Mapping

from ehrvec.models.registry import model_title
from ehrvec.models.samples import SCORES
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Plan
from ehrvec.pipeline.records import CohortCounts, ExtractRead, PatientCounts, PeriodCounts, Predicted, StayCounts
from ehrvec.pipeline.settings.task import IN_STAY_INDEXES, IN_STAY_OUTCOMES
from ehrvec.pipeline.sources.registry import sources
from ehrvec.pipeline.training.exported import ModelInfo


def limits(plan: Plan) -> list[str]:
    task = plan.settings.task
    stated = [] if ExtractRead.of(plan).synthetic else list(plan.source.limits)
    if task.index == "stay_end":
        stated.append(
            "A stay's billing codes are assigned after discharge. The models read those of the index stay, so they "
            "could not be run on the day itself."
        )
    if task.index == "stay_end" and task.outcome in ("stay", "unplanned_stay") and not task.hold_off_days:
        stated.append(
            "Published models of 30-day readmission that read codes alone reach AUROCs of about 0.6 to 0.75. Far above "
            "that, suspect a leak."
        )
    if task.index == "first_year":
        stated.append(
            "This design selects on the future: a patient is a sample only if the record goes on to the end of the "
            "hold-off. Its figures do not describe use on new patients."
        )
    if task.uses_hindsight:
        stated.append(
            "This cohort selects on the future: a criterion looks at the whole index stay. On the day, nobody could "
            "tell who is in it, so the model cannot score, and its figures do not describe use on new patients."
        )
    if task.index in IN_STAY_INDEXES:
        stated.append("A stay's diagnoses and procedures are known at its end, so the models see only earlier stays'.")
    if task.index in IN_STAY_INDEXES and task.outcome_may_come_at_discharge:
        stated.append("An outcome among the index stay's discharge codes has no time, and may predate the index.")
    if task.index in IN_STAY_INDEXES and number(StayCounts.of(plan).without_time_of_day):
        stated.append("A stay with no time of day on record counts as starting, and ending, at the end of the day.")
    if CohortCounts.of(plan).windows["hide_discharge"]:
        stated.append(
            "The study's own index days lie within stays. A discharge on such a day, and the codes that come with it, "
            "are hidden from the models. That day's other records are not; a table of times would cut them too."
        )
    if not (task.horizon_days or task.table or task.outcome in IN_STAY_OUTCOMES):
        stated.append("The horizon has no end, so patients with longer records are likelier to have the outcome.")
    if task.prior_outcome == "keep":
        stated.append(
            "Patients who already had the outcome are kept, so a model can score well by recognising them. Read the "
            "subgroups with and without it."
        )
    if not number(PatientCounts.of(plan).deaths):
        stated.append("The extract records no deaths, so patients who died are still samples, and count as negatives.")
    if task.table:
        stated.append("The labels are the study's own. ehrvec cannot tell whether they were known at the index date.")
    if PeriodCounts.of(plan).follow_records:
        stated.append(
            "Most observation periods end with the patient's last visit, so they seem to be made from the events. "
            "Whether a patient is a sample then depends on later care."
        )
    return stated


def training_limits(plan: Plan, losses: Mapping[str, list[dict[str, float]]]) -> list[str]:
    stated = ["The test patients come from the same extract as the training patients. This is no external validation."]
    if plan.settings.split.folds:
        stated += [
            "Intervals come from resampling patients with their risks as they are, and leave out how the fits would "
            "vary. Any best model is chosen on validation patients, who are each tested in one fold too.",
            "What drives the risks is of the first fold, and the search for similar patients of validation patients.",
        ]
    if plan.settings.split.folds and plan.settings.codes.drug_tokens != "recorded":
        stated.append("Which class or ingredient stands for a drug's name was settled once, and not in each fold.")
    for name in SCORES:
        if plan[name].skipped and plan.settings.models.includes(name) and not plan["features"].skipped:
            stated.append(f"{model_title(name)} is not among the models: {plan[name].skipped}.")
    if not plan["lace"].skipped and not plan.source.visit_concepts:
        stated.append("LACE counts earlier unplanned admissions as its emergency visits, since no others are read.")
    if stopped := [model_title(model) for model, rounds in losses.items() if rounds[-1]["epoch"] < 1]:
        said = "The validation loss stopped falling within the first epoch, so not every training sample was seen by: "
        stated.append(f"{said}{', '.join(stopped)}.")
    for name, reason in Predicted.of(plan).not_saved.items():
        stated.append(f"{model_title(name)} is evaluated, but is not exported and is in no ensemble: {reason}.")
        if name in plan.settings.models.custom and plan.settings.models.custom[name].predictions is not None:
            stated[-1] += " If they came from a model that had seen these test patients, its figures are too good."
    return stated


def shared_patients(trained: ModelInfo, plan: Plan) -> list[str]:
    population, theirs = plan.source.population, sources().get(trained.format)
    if (
        not (population and theirs and theirs.population == population)
        or trained.synthetic
        or ExtractRead.of(plan).synthetic
    ):
        return []
    return [
        f"{population}'s versions and demos share patients, under ids that need not match. The model may have been "
        "trained on some of these, so this is no external validation."
    ]
