"""Calendar arithmetic on days counted from 1970-01-01."""

import numpy as np

from ehrvec.pipeline.synth.draws import Array

SECONDS = 86_400


def day_of(date: str) -> int:
    return int(np.datetime64(date, "D").astype(np.int64))


def year_of(days: Array) -> Array:
    return np.asarray(days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970)


def new_year(years: Array) -> Array:
    """1 January of each year."""
    return (years - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(np.int64)


def month_and_day(days: Array) -> tuple[Array, Array]:
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    return months.astype(np.int64) % 12 + 1, days - months.astype("datetime64[D]").astype(np.int64) + 1


def completed_years(birth: Array, days: Array) -> Array:
    (birth_month, birth_day), (month, day) = month_and_day(birth), month_and_day(days)
    return np.asarray(year_of(days) - year_of(birth) - (month * 32 + day < birth_month * 32 + birth_day))
