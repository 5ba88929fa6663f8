"""The table of patient characteristics, by side and by outcome."""

from ehrvec.pipeline.database import Database
from ehrvec.pipeline.disclosure import Tagged, code, count, figure, number
from ehrvec.pipeline.store.manifest import Facts


def level_name(attribute: str, level: str | None, patients: int) -> str | Tagged:
    """Race is the extract's own text. Other levels are ours."""
    if level is None:
        return "not recorded"
    return code(level, patients) if attribute == "race" else level


def characteristics(database: Database) -> Facts:
    """By side and then outcome, from the database's `described_samples`. Those without samples are left out."""
    database.create("evaluation/strata")
    table: Facts = {}
    for side, outcome, samples, patients, age, codes in database.query("evaluation/quartiles").fetchall():
        table.setdefault(side, {})[outcome] = {
            "samples": count(samples, patients),
            "patients": count(patients),
            "age": _quartiles(age, patients),
            "codes": _quartiles(codes, patients),
        }
    levels = database.query("evaluation/levels").fetchall()
    for side, outcome, attribute, level, overall, samples, patients, others in levels:
        column = table[side][outcome]
        column.setdefault(attribute, []).append(
            {
                "level": level_name(attribute, level, overall),
                "samples": count(samples, patients),
                "share": figure(samples / number(column["samples"]), patients, others),
            }
        )
    return table


def _quartiles(values: list[float], patients: int) -> Facts:
    return {name: figure(value, patients) for name, value in zip(("q1", "median", "q3"), values, strict=True)}
