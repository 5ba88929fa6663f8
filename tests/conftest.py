import gc
import itertools
import os
from functools import cache
from pathlib import Path

import pytest
from builds import SMALL_MODELS, Build
from extracts import write_tables
from hypothesis import HealthCheck, settings

from ehrvec.pipeline.synth import write_extract

# As the command does: Dagster and torch make millions of lasting objects, which take long to search for cycles.
gc.set_threshold(100_000)
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def open_data():
    if not os.environ.get("EHRVEC_OPEN_DATA"):
        pytest.skip("EHRVEC_OPEN_DATA does not name the folder of open extracts")
    return Path(os.environ["EHRVEC_OPEN_DATA"])


@pytest.fixture(scope="session")
def reused_builds(tmp_path_factory):
    """By format, an output folder from which tiny builds take whatever they leave as it is by default."""

    @cache
    def of(format):
        folder = tmp_path_factory.mktemp("reused_build")
        return Build(write_tables(folder / "source", format), folder / "out").make("own_samples", "rollups").out

    return of


@pytest.fixture(scope="session")
def reused_build(tmp_path_factory):
    """The same, with the built-in groups and OMOP's empty tables alone."""
    folder = tmp_path_factory.mktemp("reused_build")
    return Build(write_tables(folder / "source", "omop"), folder / "out").make("reference", "own_samples").out


@pytest.fixture
def build_from(tmp_path, reused_build):
    numbers = itertools.count()
    return lambda source, **settings: Build(
        source, tmp_path / f"out{next(numbers)}", **{"reuse": reused_build} | settings
    )


@pytest.fixture
def build(tmp_path, build_from, reused_builds):
    numbers = itertools.count()

    def from_rows(format="mimic3", settings=None, **tables):
        source = write_tables(tmp_path / f"source{next(numbers)}", format, **tables)
        return build_from(source, **{"reuse": reused_builds(format)} | (settings or {}))

    return from_rows


@pytest.fixture(scope="session")
def synthetic_source(tmp_path_factory):
    source = tmp_path_factory.mktemp("synthetic") / "source"
    write_extract(source, "omop", 400)
    return source


@pytest.fixture(scope="session")
def finished(synthetic_source):
    """A whole build, which tests only read."""
    return Build(synthetic_source, synthetic_source.parent / "out", **SMALL_MODELS).make(
        "report", "patient_vectors", "model"
    )
