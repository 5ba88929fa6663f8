"""The one list of risk models: ehrvec's own, and those of other packages. Nothing here imports an estimator."""

from functools import cache
from importlib.metadata import entry_points

from ehrvec.models.spec import ModelSpec

_NETWORK = ("training",)


def _recurrent(name: str, title: str, by_group: bool, bidirectional: bool) -> ModelSpec:
    estimator = "ehrvec.models.baselines.GroupRNN" if by_group else "ehrvec.models.baselines.VectorRNN"
    inputs = "group counts" if by_group else "sum of code vectors"
    description = f"A {'bidirectional' if bidirectional else 'forward'} recurrent network on each window's {inputs}."
    return ModelSpec(name, title, description, estimator, {"bidirectional": bidirectional}, _NETWORK)


PUBLISHED_MODELS = (
    ModelSpec(
        "patient2vec",
        "Patient2Vec",
        "Attention over codes, a bidirectional recurrent network, and attention over windows.",
        "ehrvec.models.patient2vec.Patient2Vec",
        settings=(*_NETWORK, "patient2vec"),
    ),
    ModelSpec(
        "lr",
        "Logistic regression",
        "Logistic regression on group counts over all windows.",
        "ehrvec.models.logistic.GroupLogisticRegression",
    ),
    ModelSpec(
        "mlp", "MLP", "One hidden layer on group counts over all windows.", "ehrvec.models.baselines.MLP", {}, _NETWORK
    ),
    ModelSpec(
        "retain",
        "RETAIN",
        "Reverse-time attention on each window's group counts.",
        "ehrvec.models.baselines.Retain",
        {},
        _NETWORK,
    ),
    _recurrent("frnn_mge", "FRNN-MGE", by_group=True, bidirectional=False),
    _recurrent("birnn_mge", "BiRNN-MGE", by_group=True, bidirectional=True),
    _recurrent("frnn_mve", "FRNN-MVE", by_group=False, bidirectional=False),
    _recurrent("birnn_mve", "BiRNN-MVE", by_group=False, bidirectional=True),
)
ENSEMBLE = ModelSpec(
    "ensemble",
    "Ensemble",
    "The other fitted models together, chosen and weighted on validation patients.",
    "ehrvec.models.ensemble.Ensemble",
)
CLINICAL_SCORES = tuple(
    ModelSpec(name, title, description, "ehrvec.models.clinical_scores.ClinicalScore", {"score": name})
    for name, title, description in [
        ("charlson", "Charlson", "The Charlson comorbidity index, from a year of ICD diagnoses."),
        ("elixhauser", "Elixhauser", "The Elixhauser comorbidity index, with van Walraven's weights."),
        ("lace", "LACE", "The LACE index: length of stay, acuity, comorbidity and emergency visits."),
    ]
)
BUILT_IN = (
    *PUBLISHED_MODELS,
    ModelSpec(
        "utilisation",
        "Utilisation",
        "Age, sex and counts of visits and stays, with no codes: what any model should beat.",
        "ehrvec.models.logistic.UtilisationModel",
    ),
    ModelSpec(
        "boosting", "Boosting", "Histogram gradient boosting on window features.", "ehrvec.models.boosting.Boosting"
    ),
    ENSEMBLE,
    *CLINICAL_SCORES,
)


@cache
def registered() -> dict[str, ModelSpec]:
    """By name. A package adds one by an entry point in the group `ehrvec.models`, and cannot replace one."""
    found = {spec.name: spec for spec in BUILT_IN}
    for point in entry_points(group="ehrvec.models"):
        spec = point.load()
        found.setdefault(spec.name, spec)
    return found


def model_title(name: str) -> str:
    return registered()[name].title if name in registered() else name
