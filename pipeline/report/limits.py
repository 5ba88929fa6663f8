"""The limits of this source and this design, which a reader of the figures must know."""

from collections.abc import Mapping

from ehrvec.models.registry import model_title
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Plan
from ehrvec.pipeline.records import ExtractRead, PatientCounts, PeriodCounts, Predicted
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
    if not task.horizon_days and not task.table:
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
