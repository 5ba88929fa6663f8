"""Opening a saved model of any class. A file can only choose among the registered models, and so runs no code."""

import re
from pathlib import Path

from ehrvec.models.estimator import RiskModel
from ehrvec.models.registry import registered
from ehrvec.models.saving import SavedModel

_NETWORK = "CustomNetwork"


def load_model(path: Path | str) -> RiskModel:
    """Read what any risk model's `save` wrote."""
    return unpack_model(SavedModel.read(path))


def unpack_model(saved: SavedModel) -> RiskModel:
    """The model whose `pack` gave this."""
    name = saved.header["settings"]["registered_as"] if saved.kind == _NETWORK else saved.kind
    if saved.kind == _NETWORK and name in registered():
        from ehrvec.models.networks.custom import CustomNetwork

        settings = saved.header["settings"] | {"network": registered()[name].load()}
        return CustomNetwork.unpack(saved._replace(header=saved.header | {"settings": settings}))
    if not (found := registered_class(saved.kind)):
        raise ValueError(f"{name!r} is not a saved ehrvec model, or the package that registers it is not installed.")
    return found.unpack(saved)


def registered_class(name: str) -> type[RiskModel] | None:
    """Only the class that is asked for is imported, since those of networks load torch."""
    for spec in registered().values():
        path = spec.estimator if isinstance(spec.estimator, str) else getattr(spec.estimator, "__name__", "")
        if (
            re.split("[.:]", path)[-1] == name
            and isinstance(found := spec.load(), type)
            and issubclass(found, RiskModel)
        ):
            return found
    return None
