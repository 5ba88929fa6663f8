import pytest
from builds import Build
from operation.sites import QUICK, rewritten


@pytest.fixture(scope="session")
def last_month(synthetic_source, reused_build, tmp_path_factory):
    """A build of the synthetic extract without one patient in twenty."""
    folder = tmp_path_factory.mktemp("last_month")
    source = rewritten(synthetic_source, folder / "source", lambda _, row: int(row.get("person_id", 1)) % 20 and row)
    return Build(source, folder / "out", reuse=reused_build, **QUICK).make("model", "comparison")
