"""The risk models, and how each is set up."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ehrvec.pipeline.features.fitted import Features
from ehrvec.pipeline.settings import Settings

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    description: str
    estimator: str
    """Its module in ehrvec.models, and its class."""
    reads: tuple[str, ...] = ()
    """The parts of the bundle that it is given."""
    network: bool = False
    recurrent: bool = False
    fixed: dict[str, Any] = field(default_factory=dict)

    @property
    def sections(self) -> tuple[str, ...]:
        """The sections of the settings that it reads."""
        return ("training",) * self.network + (self.name,) * (self.name in Settings.model_fields)

    def options(self, settings: Settings) -> dict[str, Any]:
        chosen = {key: value for name in self.sections for key, value in getattr(settings, name).model_dump().items()}
        return {key: value for key, value in chosen.items() if key != "cell" or self.recurrent} | self.fixed

    def estimator_class(self) -> "type[RiskModel]":
        module, name = self.estimator.split(".")
        found: type[RiskModel] = getattr(import_module(f"ehrvec.models.{module}"), name)
        return found

    def unfitted(self, bundle: Features, options: dict[str, Any], seed: int) -> "RiskModel":
        given = {part: getattr(bundle, part) for part in self.reads} | options | {"random_state": seed}
        return self.estimator_class()(**given)


def _recurrent(name: str, title: str, reads: str, bidirectional: bool) -> Model:
    estimator, inputs = {
        "groups": ("baselines.GroupRNN", "group counts"),
        "vectors": ("baselines.VectorRNN", "sum of code vectors"),
    }[reads]
    description = f"A {'bidirectional' if bidirectional else 'forward'} recurrent network on each window's {inputs}."
    return Model(name, title, description, estimator, (reads,), True, True, {"bidirectional": bidirectional})


# Every model but the ensemble, which is made of these.
CATALOGUE = (
    Model(
        "patient2vec",
        "Patient2Vec",
        "Attention over codes, a bidirectional recurrent network, and attention over windows.",
        "patient2vec.Patient2Vec",
        ("vectors",),
        network=True,
        recurrent=True,
    ),
    Model(
        "lr",
        "Logistic regression",
        "Logistic regression on group counts over all windows.",
        "logistic.GroupLogisticRegression",
        ("groups",),
    ),
    Model(
        "mlp", "MLP", "One hidden layer on group counts over all windows.", "baselines.MLP", ("groups",), network=True
    ),
    Model(
        "retain",
        "RETAIN",
        "Reverse-time attention on each window's group counts.",
        "baselines.Retain",
        ("groups",),
        network=True,
        recurrent=True,
    ),
    _recurrent("frnn_mge", "FRNN-MGE", "groups", bidirectional=False),
    _recurrent("birnn_mge", "BiRNN-MGE", "groups", bidirectional=True),
    _recurrent("frnn_mve", "FRNN-MVE", "vectors", bidirectional=False),
    _recurrent("birnn_mve", "BiRNN-MVE", "vectors", bidirectional=True),
    Model(
        "utilisation",
        "Utilisation",
        "Age, sex and counts of visits and stays, with no codes: what any model should beat.",
        "logistic.UtilisationModel",
    ),
    Model(
        "boosting",
        "Boosting",
        "Histogram gradient boosting on window features.",
        "boosting.Boosting",
        ("groups", "vectors"),
    ),
)
TITLES = {model.name: model.title for model in CATALOGUE} | {"ensemble": "Ensemble"}
