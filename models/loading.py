"""Opening a saved model of any class."""

from importlib import import_module
from pathlib import Path

from ehrvec.models.estimator import RiskModel
from ehrvec.models.saving import SavedModel

# A file can only choose a row of this table. Modules are imported on demand, since those of networks load torch.
_MODULES = {
    "Patient2Vec": "patient2vec",
    "MLP": "baselines",
    "Retain": "baselines",
    "GroupRNN": "baselines",
    "VectorRNN": "baselines",
    "GroupLogisticRegression": "logistic",
    "UtilisationModel": "logistic",
    "Boosting": "boosting",
    "Ensemble": "ensemble",
}


def load_model(path: Path | str) -> RiskModel:
    """Read what any risk model's `save` wrote."""
    return unpack_model(SavedModel.read(path, kinds=_MODULES))


def unpack_model(saved: SavedModel) -> RiskModel:
    """The model whose `pack` gave this."""
    if saved.kind not in _MODULES:
        raise ValueError(f"{saved.kind!r} is not one of ehrvec's risk models.")
    model_class: type[RiskModel] = getattr(import_module(f"ehrvec.models.{_MODULES[saved.kind]}"), saved.kind)
    return model_class.unpack(saved)
