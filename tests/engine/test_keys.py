"""A job's key covers the SQL and the code that it uses, and no more."""

import ast
from collections import defaultdict

import pytest
from builds import SMALL_MODELS, Build
from operation.sites import rewritten

from ehrvec import sql
from ehrvec.pipeline.engine import add_up, building, keys, staging


@pytest.fixture
def forget_digests():
    def forget():
        keys.code_digest.cache_clear()
        keys._own_digest.cache_clear()

    yield forget
    forget()


def test_each_asset_is_keyed_by_just_the_sql_that_it_runs(finished, tmp_path, monkeypatch, forget_digests):
    noted, now = {"keyed": defaultdict(set), "run": defaultdict(set)}, {"doing": None, "asset": None}
    read = sql._read

    def noting_read(path):
        if now["doing"]:
            noted[now["doing"]][now["asset"]].add(path.relative_to(sql._FOLDER).as_posix())
        return read(path)

    def noting(doing, function):
        def call(*args):
            now["doing"] = doing
            try:
                return function(*args)
            finally:
                now["doing"] = None

        return call

    monkeypatch.setattr(sql, "_read", noting_read)
    monkeypatch.setattr(building, "job_key", noting("keyed", building.job_key))
    monkeypatch.setattr(staging, "_run_job", noting("run", staging._run_job))
    # Every job runs if nothing can be reused, and the comparison needs an earlier build.
    monkeypatch.setattr(building._StageRun, "_finished", lambda run, keys: {})
    source = rewritten(finished.source, tmp_path / "source", lambda _, row: int(row.get("person_id", 1)) % 50 and row)
    settings = SMALL_MODELS | {"frozen": {"model": finished.out / "model"}, "compute": {"workers": 1}}
    builder = Build(source, tmp_path / "out", reuse=finished.out, **settings).builder
    for now["asset"], stage in builder.graph.items():
        forget_digests()
        builder.build(stage)
    assert len(noted["run"]) > 25
    for asset in builder.graph:
        assert noted["run"][asset] <= noted["keyed"][asset], asset
        # Whatever can open a connection is keyed by the macros.
        assert noted["keyed"][asset] - noted["run"][asset] <= {"macros.sql"}, asset


@pytest.mark.parametrize(
    ("file", "added", "redone"),
    [
        ("analysis/scoring/listed", "-- A comment.\n", set()),
        ("analysis/scoring/listed", " ", {"risk_list"}),
        ("tables/stays", " ", {"stays"}),
        ("analysis/evaluation/levels", " ", {"evaluation"}),
        ("sources/mimic3/billed", " ", set()),
    ],
)
def test_a_change_to_one_sql_file_rebuilds_only_what_uses_it(
    pinned, tmp_path, monkeypatch, forget_digests, file, added, redone
):
    original, read = sql.Sql(file).path, sql._read
    (tmp_path / "changed.sql").write_text(
        added + original.read_text() if "--" in added else original.read_text() + added
    )
    monkeypatch.setattr(sql, "_read", lambda path: read(tmp_path / "changed.sql" if path == original else path))
    forget_digests()
    again = Build(pinned.source, tmp_path / "out", **pinned.given | {"reuse": pinned.out})
    assert again.make(*again.builder.graph).redone() == redone


@pytest.fixture(scope="module")
def pinned(finished, tmp_path_factory):
    given = SMALL_MODELS | {
        "frozen": {"model": finished.out / "model"},
        "scoring": {"reasons_for": 0},
        "reuse": finished.out,
    }
    built = Build(finished.source, tmp_path_factory.mktemp("pinned") / "out", **given)
    built.given = given
    return built.make(*built.builder.graph)


def reached(module):
    found = {module}
    while more := {name for one in found for name in keys.imports(one)} - found:
        found |= more
    return found


def test_a_fit_does_not_depend_on_the_code_of_other_models_or_of_the_report():
    used = reached("ehrvec.pipeline.training.fits") | reached("ehrvec.models.logistic")
    assert {"sklearn", "ehrvec.models.estimator"} <= used
    assert not [name for name in used if any(word in name for word in ("torch", "boosting", "report", "analysis"))]
    assert "ehrvec.models.boosting" in reached("ehrvec.pipeline.training.fitted")
    assert not [
        name for name in reached("ehrvec.pipeline.sources.reading.tables") if "mimic" in name or "models" in name
    ]


def test_the_imports_that_are_found_are_those_that_python_parses():
    for module, file in keys._own_modules().items():
        run = [node for node in ast.parse(file.read_text()).body if "if TYPE_CHECKING" not in ast.unparse(node)[:16]]
        parsed = set()
        for node in (inner for outer in run for inner in ast.walk(outer)):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, module
                parsed |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                parsed |= {alias.name for alias in node.names}
        assert parsed & keys._own_modules().keys() <= keys.imports(module), module


def test_parts_that_disagree_are_not_added_up():
    assert add_up([{"a": {"rows": 1, "mean": 0.5}}, {"a": {"rows": 2, "mean": 0.5}}]) == {"a": {"rows": 3, "mean": 0.5}}
    with pytest.raises(ValueError, match="no sum"):
        add_up([{"mean": 0.5}, {"mean": 0.25}])
