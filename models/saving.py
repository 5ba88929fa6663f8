"""A model's file: safetensors arrays under a JSON header, so that reading it runs no code."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

Arrays = dict[str, NDArray[Any]]


class SavedModel(NamedTuple):
    """The name of a model's class, all that JSON can hold of it, and its arrays."""

    kind: str
    header: dict[str, Any]
    arrays: Arrays

    def write(self, path: Path | str) -> None:
        # One metadata key, because safetensors writes several in a random order and files should repeat exactly.
        metadata = {self.kind: json.dumps(self.header, default=lambda scalar: scalar.item())}
        arrays = {name: np.asarray(value, order="C") for name, value in self.arrays.items()}
        Path(path).write_bytes(save(arrays, metadata))

    @classmethod
    def read(cls, path: Path | str, wanted: str | None = None) -> Self:
        """Refuses a file that holds no model, or not one of the class that is wanted."""
        try:
            with safe_open(path, framework="numpy") as file:
                [(kind, header)] = (file.metadata() or {}).items()
                if wanted in (None, kind):
                    return cls(kind, json.loads(header), file.get_tensors())
        except (SafetensorError, ValueError):
            pass
        raise ValueError(f"{path}: not a saved {wanted or 'ehrvec'} model.")


def nested(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays, named so that `under` finds them among others."""
    return {f"{prefix}.{name}": value for name, value in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): value for name, value in arrays.items() if name.startswith(f"{prefix}.")}
