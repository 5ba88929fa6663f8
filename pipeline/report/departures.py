"""Where a build departs from the two papers."""

from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.learning import Threshold

_ALWAYS = [
    "Patients are split by a hash of their id, not at random within each class, so all repeats share one split.",
    "Vocabularies and code vectors are learned from training patients alone.",
    "Code vectors come from negative sampling, where Ormandy et al. use noise-contrastive estimation.",
    "Group counts enter the baselines as log(1 + count).",
    "Networks are trained with dropout and weight decay, and a moving average of their weights is kept.",
]


def threshold_rule(rule: Threshold) -> str:
    """Follows "the threshold"."""
    if not isinstance(rule, str):
        return f"is a risk of {100 * rule:g}%"
    maximised = {"youden": "sensitivity plus specificity", "f2": "F2"}.get(rule)
    return f"maximises {maximised} on validation patients" if maximised else f"flags the {rule} of validation samples"


def departures(settings: Settings, training_patients_needed: int | None) -> list[str]:
    task, network, training = settings.task, settings.patient2vec, settings.training
    published = [
        ("The number of windows", task.window_count, 4),
        ("A window's width in days", task.windows["window_hours"] / 24 if task.window_hours else task.window_days, 90),
        ("What a drug token stands for", settings.codes.drug_tokens, "class"),
        ("The number of training patients that a code needs", training_patients_needed or 50, 50),
        ("The length of a code vector", settings.visit_embeddings.dimensions, 100),
        ("The optimiser", training.optimiser, "sgd"),
        ("The recurrent unit", training.cell, "gru"),
        ("Patient2Vec's hidden size", network.hidden_size, 256),
        ("Patient2Vec's number of hops", network.hops, 3),
        ("The weight of Patient2Vec's penalty", network.penalty, 1),
        ("The number of repeats", settings.models.repeats, 20),
    ]
    listed = [
        f"{what} is “{ours}”, and in Zhang et al. “{theirs}”." for what, ours, theirs in published if ours != theirs
    ]
    if task.name != "paper":
        listed.insert(0, "The task is not the published one: a first year, a hold-off, and a horizon with no end.")
    if settings.split.folds:
        listed.append("Models are cross-validated, where Zhang et al. have one test split a repeat.")
    if settings.split.test_from:
        listed.append("The split is also by time.")
    if settings.codes.drug_tokens != "recorded":
        listed.append("The treatment embedding has rolled-up drugs, where Ormandy et al. have drug names.")
    if settings.treatment_embeddings.dimensions != 100:
        listed.append("The treatment embedding's vectors are not 100 long.")
    return [
        *listed,
        *_ALWAYS,
        f"The threshold {threshold_rule(settings.evaluation.threshold)}. Zhang et al. do not give theirs.",
    ]
