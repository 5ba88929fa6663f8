"""How a model is registered."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """Of its asset, and its key in an exported model."""
    title: str = field(compare=False)
    description: str = field(compare=False)
    estimator: Any = field(compare=False)
    """A `RiskModel` class, a scikit-learn classifier or a torch module; or the import path of one."""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Keywords for the estimator."""
    settings: tuple[str, ...] = ()
    """The sections of a study's settings that are passed to it too."""

    @property
    def is_network(self) -> bool:
        return "training" in self.settings

    def load(self) -> Any:
        return resolve_name(self.estimator) if isinstance(self.estimator, str) else self.estimator

    def unfitted(self, offered: Mapping[str, Any], tuned: Mapping[str, Any]) -> "RiskModel":
        """Of a `RiskModel` class, which gets those of `offered` that it has a field for."""
        model_class: type[RiskModel] = self.load()
        taken = {field.name: offered[field.name] for field in fields(model_class) if field.name in offered}
        return model_class(**{**taken, **self.options, **tuned})
