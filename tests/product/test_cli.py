import json
import subprocess
import sys

import pandas as pd
import pytest
from extracts import write_tables
from product.commands import ehrvec, run


def assert_one_message(result, *parts):
    assert result.returncode == 1
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    assert "Traceback" not in result.stderr
    for part in parts:
        assert part in line


def test_a_folder_that_is_no_extract(tmp_path):
    (tmp_path / "photos").mkdir()
    assert_one_message(
        ehrvec("run", tmp_path / "photos", "--out", tmp_path / "out"), "not a MIMIC-III, MIMIC-IV or OMOP extract"
    )
    assert_one_message(ehrvec("run", tmp_path / "nowhere", "--out", tmp_path / "out"), "does not exist")
    assert not (tmp_path / "out").exists()


def test_a_missing_table_or_column_or_asset(tmp_path):
    source = write_tables(tmp_path / "source", "omop")
    command = ("run", source, "--out", tmp_path / "out")
    assert_one_message(ehrvec(*command, "--select", "cohrt"), "Did you mean cohort?")
    (source / "person.csv").write_text("person_id,gender_concept_id\n1,8507\n")
    assert_one_message(ehrvec(*command), "person.csv: no column year_of_birth")
    (source / "observation_period.csv").unlink()
    assert_one_message(ehrvec(*command), "looks like OMOP", "no table observation_period")


def test_check_prints_quality_and_the_cohort_and_run_goes_on_from_it(tmp_path):
    admissions = [("2101-01-01", "2101-01-05"), ("2101-01-20", None)]
    source = write_tables(tmp_path / "source", "mimic3", admissions=admissions)
    printed = ehrvec("check", source).stdout
    assert "no end: ends on its first day" in printed
    assert "left out: the stay has no usable end" in printed
    found = json.loads(ehrvec("check", source, "--json", "--out", tmp_path / "out").stdout)
    assert (found["cohort"]["sides"]["all"]["samples"], found["cohort"]["sides"]["all"]["outcome_rate"]) == (1, 1.0)

    result = ehrvec("run", source, "--out", tmp_path / "out")
    assert result.returncode == 0
    assert "Treatment embeddings were skipped: the extract has no drugs." in result.stdout
    assert "Risk models were skipped: " in result.stdout
    assert "extract  " not in result.stderr
    assert (tmp_path / "out" / "report" / "index.html").exists()


def test_a_run_prints_each_warning_once_whatever_is_selected(tmp_path, reused_build):
    command = ("run", write_tables(tmp_path / "source", "mimic3"), "--out", tmp_path / "out", "--reuse", reused_build)
    for select in (["--select", "stays"], ["--select", "stays"], []):
        result = ehrvec(*command, *select)
        assert result.stdout.count("No visit counts as a stay.") == 1
        assert "emitted no result" not in result.stderr


@pytest.mark.parametrize("format", ["mimic4", "omop"])
def test_the_true_risk_joins_to_every_sample(tmp_path, build_from, format):
    assert ehrvec("synth", tmp_path / "source", "--format", format, "--patients", 300).returncode == 0
    built = build_from(tmp_path / "source")
    truth = pd.read_parquet(tmp_path / "source" / "truth" / "true_risk.parquet")
    joined = built.table("cohort").to_pandas().merge(truth, how="left", on=["subject_id", "index_date"])
    assert len(joined) > 200
    assert joined["risk"].between(0, 1).all()
    assert built.quality()["source"]["synthetic"]


def test_help_and_the_graph_load_nothing_heavy():
    probe = "import sys, {}; print(*[name for name in {} if name in sys.modules])"
    for module, heavy in [
        ("ehrvec.cli", "dagster duckdb pandas torch"),
        ("ehrvec.assets", "torch gensim sklearn matplotlib scipy.sparse scipy.special pandas"),
    ]:
        assert subprocess.check_output([sys.executable, "-c", probe.format(module, heavy.split())], text=True) == "\n"


def test_dagsters_own_command_builds_the_report(open_data, tmp_path):
    arguments = ("asset", "materialize", "-m", "ehrvec.assets", "--select", "*")
    result = run(
        "dagster", *arguments, cwd=tmp_path, EHRVEC_SOURCE=open_data / "mimic3-demo", EHRVEC_OUT=tmp_path / "out"
    )
    assert result.returncode == 0, result.stderr[-2000:]
    again = ehrvec("run", open_data / "mimic3-demo", "--out", tmp_path / "out")
    assert "built" not in again.stdout.splitlines()[1]
    assert "cannot rank models" in again.stdout
