"""Which risk models a study has."""

import json
import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, field_serializer, field_validator, model_validator

from ehrvec.models.registry import BUILT_IN
from ehrvec.pipeline.settings.section import Section

MODEL_NAME = r"[a-z][a-z0-9_]{0,39}"


class CustomModel(Section):
    """A model of your own: an estimator to fit, or predictions that were made elsewhere."""

    estimator: Any = None
    """The import path of a scikit-learn classifier or a torch module. From Python, the class or an instance too."""
    file: Path | None = None
    """A Python file in which `estimator` is defined, in place of an installed module."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keywords for the estimator."""
    predictions: Any = None
    """A file, or from Python a DataFrame, of `risk` by `sample_id`, or by `subject_id` and `index_date`."""

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, value: Any) -> Any:
        if isinstance(value, dict | CustomModel):
            return value
        is_file = isinstance(value, str | Path) and re.search(r"(?i)\.(csv|tsv|txt|gz|parquet|xlsx?)$", str(value))
        return {"predictions" if is_file or hasattr(value, "to_csv") else "estimator": value}

    @field_validator("predictions")
    @classmethod
    def _path_or_frame(cls, value: Any) -> Any:
        value = value.to_frame("risk") if hasattr(value, "to_frame") else value
        if not (value is None or isinstance(value, str | Path) or hasattr(value, "to_parquet")):
            raise ValueError("Expected a file, or a DataFrame")
        return Path(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.estimator is None) == (self.predictions is None):
            raise ValueError("Give either estimator or predictions")
        if self.estimator is None and (self.options or self.file):
            raise ValueError("Predictions take neither options nor a file of code")
        return self

    @field_serializer("estimator", "options", "predictions", when_used="json")
    def _described(self, value: Any) -> JsonValue:
        found: JsonValue = json.loads(json.dumps(value, default=_description))
        return found


def _description(value: Any) -> str:
    """An object as a manifest records it. No data goes there, so of most that is the class alone."""
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "__sklearn_tags__") and not isinstance(value, type):
        return " ".join(repr(value).split())
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}"


class Models(Section):
    """Which risk models are fitted, and how often."""

    fit: tuple[str, ...] = tuple(spec.name for spec in BUILT_IN)
    """The models to fit, of ehrvec's own and those that installed packages register. The others are skipped."""
    repeats: int = Field(default=1, ge=1, le=1000)
    """Fits of each model, each with a seed of its own."""
    tuning_trials: int = Field(default=1, ge=1, le=1000)
    """Settings to try for each model, on validation patients. The first is those given, so 1 means no tuning."""
    custom: dict[str, CustomModel] = Field(default_factory=dict)
    """Models of your own, by name. Each takes part, whether or not `fit` lists it. The Launchpad cannot set them."""

    @field_validator("custom")
    @classmethod
    def _plain_names(cls, custom: dict[str, CustomModel]) -> dict[str, CustomModel]:
        if odd := [name for name in custom if not re.fullmatch(MODEL_NAME, name)]:
            raise ValueError(f"{odd[0]!r} cannot name an asset. Use up to 40 small letters, digits and underscores")
        return custom

    def includes(self, name: str) -> bool:
        return name in self.fit or name in self.custom
