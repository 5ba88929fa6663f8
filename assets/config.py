"""Dagster's config schema, derived from the settings so that no field is declared twice."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel

from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes


def config_schema(defaults: BaseModel) -> dict[str, dg.Field]:
    """A field for each of the model's, with its description, and its value in `defaults` as the default."""
    values = defaults.model_dump(mode="json")
    fields = {}
    for name, field in type(defaults).model_fields.items():
        value = getattr(defaults, name)
        if isinstance(value, BaseModel):
            fields[name] = dg.Field(config_schema(value), description=type(value).__doc__)
        else:
            kind = _dagster_type(field.annotation)
            fields[name] = dg.Field(kind, default_value=values[name], description=field.description)
    return fields


def settings_from(config: dict[str, Any], defaults: Settings) -> Settings:
    """Dagster fills in every field. Only those that a run changed count as set, so that a preset can set the others."""
    changes = _changed(config, defaults.model_dump(mode="json"))
    return with_changes(defaults, changes)


def _changed(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _changed(value, defaults[key]) if isinstance(value, dict) else value
        for key, value in values.items()
        if value != defaults[key]
    }


def _dagster_type(annotation: Any) -> Any:
    """Dagster checks the shape. Ranges, choices, paths and dates are left to the settings, so they pass as text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return dg.Noneable(_dagster_type(next(argument for argument in arguments if argument is not NoneType)))
    if origin is tuple:
        return dg.Array(_dagster_type(arguments[0]))
    if origin is Literal:
        return type(arguments[0])
    return annotation if annotation in (bool, int, float) else str
