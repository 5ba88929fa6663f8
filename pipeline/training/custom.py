"""Making a user's or a package's estimator into a risk model that is fitted like ehrvec's own."""

import hashlib
import inspect
import sys
from dataclasses import replace
from functools import cache
from io import BytesIO
from pathlib import Path
from runpy import run_path
from typing import Any, NamedTuple

import cloudpickle

from ehrvec.models.classifier import Classifier
from ehrvec.models.estimator import RiskModel
from ehrvec.models.loading import registered_class
from ehrvec.models.registry import BUILT_IN, registered
from ehrvec.models.spec import ModelSpec
from ehrvec.pipeline.engine.keys import code_digest
from ehrvec.pipeline.engine.manifest import digest, sha256
from ehrvec.pipeline.errors import EhrvecError

_PICKLE = "a scikit-learn estimator can be saved only as a pickle, which would run code when it is loaded"
_UNREGISTERED = "its class is not registered by an installed package, and an exported model names no code to import"


class Adapted(NamedTuple):
    spec: ModelSpec
    """Whose estimator is a `RiskModel` class."""
    not_saved: str | None
    identity: object
    """Differs whenever the estimator, its options or its code do."""


def adapt(spec: ModelSpec, file: Path | None = None) -> Adapted:
    """Imports the estimator, unless it is ehrvec's own. What is wrong with it is said here, before any fit."""
    if any(spec is own for own in BUILT_IN):
        return Adapted(spec, None, [spec.estimator, spec.options, code_digest(spec.estimator.rpartition(".")[0])])
    try:
        target = _from_file(file, spec.estimator) if file else spec.load()
        adapted, not_saved = _as_risk_model(spec, target)
        identity = _CodePickler.identity([spec.estimator, dict(spec.options)], target)
    except Exception as error:
        named = spec.estimator if isinstance(spec.estimator, str) else "its estimator"
        raise EhrvecError(f"Model {spec.name}: {named} cannot be used. {type(error).__name__}: {error}") from None
    return Adapted(adapted, not_saved, [identity, code_digest(adapted.estimator.__module__), file and sha256(file)])


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles in memory, for a hash alone. A pickle only names what can be imported, so that code is noted too."""

    def __init__(self, stream: BytesIO) -> None:
        super().__init__(stream)
        self.code: set[str] = set()

    @classmethod
    def identity(cls, given: object, target: object) -> list[str]:
        pickler = cls(stream := BytesIO())
        pickler.dump(given)
        pickler.reducer_override(target)
        return [hashlib.sha256(stream.getvalue()).hexdigest(), *sorted(pickler.code)]

    def reducer_override(self, value: Any) -> Any:
        for one in value.__mro__ if inspect.isclass(value) else [value] if inspect.isfunction(value) else []:
            name = str(one.__module__)
            file, library = getattr(sys.modules.get(name), "__file__", None), sys.modules.get(name.partition(".")[0])
            # In a notebook, a file can be edited after it was imported. Its code as loaded then tells them apart.
            loaded = [member.__code__ for member in (one, *vars(one).values()) if inspect.isfunction(member)]
            constants = [
                [repr(item) for item in code.co_consts if isinstance(item, str | int | float)] for code in loaded
            ]
            stored = sha256(Path(file)) if file and file.endswith(".py") and name != "__main__" else None
            version = str(getattr(library, "__version__", ""))
            self.code.add(digest([stored, version, [code.co_code.hex() for code in loaded], constants]))
        return super().reducer_override(value)


@cache
def _definitions(file: Path, content: bytes) -> dict[str, Any]:
    """A file is run once for each of its contents."""
    return run_path(str(file))


def _from_file(file: Path, name: str) -> Any:
    if name not in (defined := _definitions(file, file.read_bytes())):
        raise ImportError(f"{file} does not define it.")
    return defined[name]


def _as_risk_model(spec: ModelSpec, target: Any) -> tuple[ModelSpec, str | None]:
    kind, options = target if isinstance(target, type) else type(target), dict(spec.options)
    # Whoever has a network has imported torch.
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].nn.Module):
        from ehrvec.models.networks.custom import CustomNetwork

        if kind is target:
            inspect.signature(target).bind("window size", "static size", **options)
        elif options:
            raise TypeError("Options go to a network's class, and this is an instance.")
        key = spec.name if registered().get(spec.name) is spec else None
        options = {"network": target, "options": options, "registered_as": key}
        return replace(
            spec, estimator=CustomNetwork, options=options, settings=("training",)
        ), None if key else _UNREGISTERED
    if issubclass(kind, RiskModel):
        given = {} if kind is target else target.get_params()
        options = {name: given[name] for name in given.keys() - {"vectors", "groups", "random_state"}} | options
        inspect.signature(kind).bind_partial(**options)
        settings = ("training",) if hasattr(kind, "default_rates") else ()
        not_saved = None if registered_class(kind.__name__) is kind else _UNREGISTERED
        return replace(spec, estimator=kind, options=options, settings=settings), not_saved

    from sklearn.base import clone, is_classifier

    estimator = target(**options) if callable(target) else target
    if hasattr(target, "get_params") and not callable(target):
        estimator = clone(target).set_params(**options)
    if not (hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)):
        raise TypeError("It is neither a scikit-learn classifier, nor a torch module, nor an ehrvec risk model.")
    return replace(spec, estimator=Classifier, options={"estimator": estimator}, settings=()), _PICKLE
