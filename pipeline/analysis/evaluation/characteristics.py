"""The table of patient characteristics, by split and by outcome."""

from ehrvec.pipeline.analysis.evaluation.subgroups import level_name
from ehrvec.pipeline.database import Database
from ehrvec.pipeline.disclosure import count, figure, row, share_of
from ehrvec.pipeline.engine import Tree
from ehrvec.sql import Sql

_STRATA, _QUARTILES, _LEVELS = (Sql(f"analysis/evaluation/{name}") for name in ("strata", "quartiles", "levels"))


def characteristics(database: Database) -> Tree:
    """By split and then outcome, from the database's `described_samples`. Those without samples are left out."""
    database.create(_STRATA)
    table: Tree = {}
    for split, outcome, samples, patients, age, codes in database.execute(_QUARTILES).fetchall():
        table.setdefault(split, {})[outcome] = row(
            {
                "samples": count(samples, patients),
                "patients": count(patients),
                "age": _quartiles(age, patients),
                "codes": _quartiles(codes, patients),
            },
            # Each further way of adding up the same samples narrows what a hidden count can be.
            patients if "all" in (split, outcome) else 0,
        )
    levels = database.execute(_LEVELS).fetchall()
    for split, outcome, attribute, level, overall, samples, patients in levels:
        column = table[split][outcome]
        theirs = count(samples, patients)
        entry = {"level": level_name(attribute, level, overall), "samples": theirs}
        entry["share"] = share_of(theirs, column["samples"])
        column.setdefault(attribute, []).append(row(entry, overall if attribute == "race" else patients))
    return {split: row(columns, columns["all"]["samples"]["patients"]) for split, columns in table.items()}


def _quartiles(values: list[float], patients: int) -> Tree:
    """Shared as whole numbers, since a quarter or a half would tell how the number of samples divides by four."""
    named = zip(("q1", "median", "q3"), values, strict=True)
    return {name: figure(value, patients, shared_as=round(value)) for name, value in named}
