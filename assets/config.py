"""Dagster's config schema, derived from the settings so that no field is declared twice."""

import json
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel


def config_schema(settings: BaseModel) -> dict[str, dg.Field]:
    """A field for each of the model's, with its description.

    Only what `settings` sets is a default in Dagster. Dagster fills defaults in, and after that a value that a run gave
    could not be told from one that it left to a preset.
    """
    values = settings.model_dump(mode="json", exclude={name: {"__all__": {"sql"}} for name in ("include", "exclude")})
    fields = {}
    for name, field in type(settings).model_fields.items():
        value, is_set = getattr(settings, name), name in settings.model_fields_set
        if isinstance(value, dict) or (isinstance(value, tuple) and any(getattr(one, "sql", None) for one in value)):
            continue  # models.custom and a criterion's sql name code to run, and so are no part of a run's config.
        if isinstance(value, BaseModel) and type(value) is field.annotation:
            # With is_required=None, Dagster takes a section's default from its fields.
            fields[name] = dg.Field(
                config_schema(value), is_required=None if is_set else False, description=type(value).__doc__
            )
        elif is_set:
            fields[name] = dg.Field(_dagster_type(field.annotation), values[name], description=field.description)
        else:
            default = "" if value is None else f" Default: {json.dumps(values[name])}."
            description = f"{field.description}{default}"
            fields[name] = dg.Field(_dagster_type(field.annotation), is_required=False, description=description)
    return fields


def _dagster_type(annotation: Any) -> Any:
    """Dagster checks the shape. Ranges, choices, paths and dates are left to the settings, so they pass as text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        first, *others = (argument for argument in arguments if argument is not NoneType)
        return dg.Any if others else dg.Noneable(_dagster_type(first))
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {name: field for name, field in annotation.model_fields.items() if name != "sql"}
        return dg.Shape(
            {
                name: dg.Field(_dagster_type(one.annotation), is_required=False, description=one.description)
                for name, one in fields.items()
            }
        )
    if origin is tuple:
        return dg.Array(_dagster_type(arguments[0]))
    if origin is Literal:
        return type(arguments[0])
    return annotation if annotation in (bool, int, float) else str
