"""Questions to a finished build. None loads Dagster; the searches load no torch, and pandas only for a DataFrame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ehrvec.pipeline.queries.codes import neighbours
from ehrvec.pipeline.queries.patients import PatientSearch, Query, similar

if TYPE_CHECKING:
    from ehrvec.pipeline.queries.explanation import explain
    from ehrvec.pipeline.queries.exports import export

__all__ = ["PatientSearch", "Query", "explain", "export", "neighbours", "similar"]

# These bring in the stages, which would double the time that a search takes to start.
_ON_DEMAND = {"explain": "explanation", "export": "exports"}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
