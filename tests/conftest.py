import gc
import itertools
import os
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
def reused_build(tmp_path_factory):
    """An output folder from which tiny builds take the built-in groups and the tables that they leave empty."""
    folder = tmp_path_factory.mktemp("reused_build")
    return (
        Build(write_tables(folder / "source", "omop"), folder / "out").make("reference", "own_samples", "extract").out
    )


@pytest.fixture
def build_from(tmp_path, reused_build):
    numbers = itertools.count()
    return lambda source, **settings: Build(
        source, tmp_path / f"out{next(numbers)}", **{"reuse": reused_build} | settings
    )


@pytest.fixture
def build(tmp_path, build_from):
    numbers = itertools.count()

    def from_rows(format="mimic3", settings=None, **tables):
        return build_from(write_tables(tmp_path / f"source{next(numbers)}", format, **tables), **settings or {})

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
