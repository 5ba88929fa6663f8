"""scikit-learn's protocol for settings, without the cost of importing it."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(eq=False, repr=False)
class Parameters:
    """For a dataclass whose fields are its settings. `sklearn.clone` then gives an unfitted copy."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)}.")
        vars(self).update(params)
        return self
