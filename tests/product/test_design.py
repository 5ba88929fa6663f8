"""What keeps the code open to new sources, criteria and models."""

import os
import re
from collections import Counter

import duckdb
import pytest

from ehrvec.pipeline.cohort.criteria import AFTER_CRITERIA, BEFORE_CRITERIA
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.declarations import table_schemas
from ehrvec.pipeline.engine import Work
from ehrvec.pipeline.graph import graph
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.sources.registry import sources
from ehrvec.pipeline.sources.source import CONTRACT
from ehrvec.pipeline.tables.sql_chains import run_steps
from ehrvec.sql import Sql


def source_files(root, *folders):
    return [path for folder in folders for path in sorted((root / folder).rglob("*.py"))]


def test_one_name_means_one_class(request):
    files = source_files(request.config.rootpath, "api", "assets", "cli", "models", "pipeline")
    names = Counter(name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text()))
    assert [name for name, times in names.items() if times > 1] == []


def test_only_its_own_module_names_a_format(request):
    files = source_files(request.config.rootpath, "api", "assets", "models", "pipeline")
    naming = {
        file.name for file in files if "synth" not in file.parts and re.search(r'"(mimic[34]?|omop)"', file.read_text())
    }
    assert naming == {"mimic3.py", "mimic4.py", "omop.py"}


def test_each_stage_follows_its_dependencies(finished):
    for settings in (Settings(), Settings(frozen={"model": finished.out / "model", "validation": "other_site"})):
        stages = graph(settings)
        for at, stage in enumerate(stages.values()):
            assert set(stage.deps) <= set(list(stages)[:at]), stage.name
    assert not {"visit_embeddings", "tuning", "risk_list"} & stages.keys()


def test_the_flow_has_every_reason_in_the_order_of_the_sql():
    def reasons(*files):
        text = "".join(Sql(f"cohort/{file}").text for file in files)
        return re.findall(r"'([a-z][^']* [^']*)'", text)

    first, *later = reasons("eligibility")
    unfit = reasons(*(f"index_events/{name}" for name in ("stay_end", "first_year", "after_start", "own_table")))
    own = reasons("cohort")
    assert list(BEFORE_CRITERIA) == [first, *unfit, *later]
    assert list(AFTER_CRITERIA) == [*own[:4], *reasons("labels/by_outcome", "labels/in_index_stay"), *own[4:]]


@pytest.mark.parametrize("format", ["mimic3", "mimic4", "omop"])
def test_each_source_gives_the_columns_of_the_contract(build, format, tmp_path):
    built = build(format, {"task": {"name": "long_stay", "index": "icu_start"}}).make(
        "patients", "reference", "task_tables"
    )
    tables = {name: files for one in built.built.values() for name, files in one.output.tables().items()}
    for table in CONTRACT:
        with connect(Work(tmp_path, tmp_path, 1, 500), tables) as database:
            run_steps(database, sources()[format].steps(table))
            wanted = duckdb.sql(Sql(f"sources/contract/{table}").text).columns
            assert set(database.connection.table(table).columns) >= set(wanted), table


def test_the_manual_has_the_declared_columns(request):
    page = request.config.rootpath / "docs" / "tables.md"
    sections = [
        f"## `{table}`\n\n{graph(Settings())[table].description}\n\n| column | type | holds |\n|---|---|---|\n"
        + "".join(f"| `{name}` | {column.type} | {column.description} |\n" for name, column in columns.items())
        for table, columns in table_schemas().items()
    ]
    expected = page.read_text().partition("## ")[0] + "\n".join(sections)
    if os.environ.get("EHRVEC_PIN"):
        page.write_text(expected)
    assert page.read_text() == expected, "Write the page again: EHRVEC_PIN=1 pytest tests/product/test_design.py"
