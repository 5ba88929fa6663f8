"""The limits of this source and this design, which a reader of the figures must know."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.training.exported import ModelInfo, info_of, is_validated
from ehrvec.models.registry import TITLES
from ehrvec.pipeline.report.quality import Outputs
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.tables.common import periods_follow_records

_MIMIC = [
    "MIMIC-III and MIMIC-IV share patients, so neither is an external validation of the other.",
    "MIMIC sees one hospital. Care elsewhere is missing, and an admission elsewhere counts as no outcome.",
]
_COLLECTION = (
    "Collection stopped {}, and the shifted dates hide where that is in a patient's record. The horizons of the last "
    "patients are partly unobserved, so outcomes are missed, and more so with a long horizon."
)
_BY_FORMAT = {
    "mimic3": [
        "MIMIC-III shifts each patient's dates, so nothing here can be split by calendar time.",
        "Nearly every admission in MIMIC-III has an ICU stay. A later stay here is therefore a return to intensive "
        "care, and a return to a ward counts as no outcome.",
        "MIMIC-III follows deaths outside hospital for at least four years in its CareVue era, but for as little as 90 "
        "days in its MetaVision era. Later deaths can be missing, and those patients count as alive.",
        _COLLECTION.format("in 2012"),
        *_MIMIC,
    ],
    "mimic4": [
        "MIMIC-IV shifts each patient's dates. Real time is known to three years, by anchor_year_group.",
        "Patients are in MIMIC-IV because of an emergency or ICU visit at some time, which may be a later one. That "
        "raises readmission after elective stays.",
        "MIMIC-IV knows of deaths up to one year after a patient's last discharge.",
        _COLLECTION.format("in 2019 for version 2, and later for later versions"),
        *_MIMIC,
    ],
    "omop": [],
}


def limits(outputs: Outputs, task: Task) -> list[str]:
    extract = outputs["extract"].statistics
    stated = [] if extract["synthetic"] else list(_BY_FORMAT[extract["format"]])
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
    if not number(outputs["patients"].statistics["deaths"]):
        stated.append("The extract records no deaths, so patients who died are still samples, and count as negatives.")
    if task.table:
        stated.append("The labels are the study's own. ehrvec cannot tell whether they were known at the index date.")
    frozen = outputs["frozen_model"]
    if not (info := info_of(frozen)) or not is_validated(frozen):
        stated.append(
            "The test patients come from the same extract as the training patients. This is no external validation."
        )
    elif info.split.test_from is None and frozen.manifest.settings["frozen"]["validation"] == "same_site":
        stated.append(
            "These are the model's own test patients, so some of these samples may have been in its first evaluation."
        )
    if periods_follow_records(outputs["observation_periods"]):
        stated.append(
            "Most observation periods end with the patient's last visit, so they seem to be made from the events. "
            "Whether a patient is a sample then depends on later care."
        )
    return stated


def partial_fits(training: Tree) -> list[str]:
    """`training` has each network's losses by round, of which an exported one has none."""
    stopped = [TITLES[model] for model, rounds in training.items() if rounds and rounds[-1]["epoch"] < 1]
    said = "The validation loss stopped falling within the first epoch, so not every training sample was seen by: "
    return [f"{said}{', '.join(stopped)}."] if stopped else []


def shared_patients(trained: ModelInfo, extract: Tree) -> list[str]:
    if "omop" in (trained.format, extract["format"]) or trained.synthetic or extract["synthetic"]:
        return []
    return [
        "MIMIC's versions and demos share patients, under ids that need not match. The model may have been trained "
        "on some of these, so this is no external validation."
    ]
