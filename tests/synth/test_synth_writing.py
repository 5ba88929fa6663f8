import subprocess
import sys

import pytest

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.synth import generate, write_extract


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", ["mimic3", "mimic4", "omop"])
def test_the_seed_settles_every_byte(tmp_path, format):
    for name, seed in (("first", 3), ("again", 3), ("other", 4)):
        write_extract(tmp_path / name, format, 50, seed)
    first, again, other = (contents(tmp_path / name) for name in ("first", "again", "other"))
    assert first == again
    assert first["truth/true_risk.parquet"] != other["truth/true_risk.parquet"]
    assert first["README.txt"].startswith(b"SYNTHETIC DATA.")
    assert b"Patients: 50\nSeed: 3\n" in first["README.txt"]


@pytest.mark.parametrize("format", ["mimic3", "mimic4", "omop"])
def test_chunks_of_one_patient_work_and_report_progress(tmp_path, monkeypatch, format):
    monkeypatch.setattr(generate, "CHUNK_PATIENTS", 1)
    calls = []
    write_extract(tmp_path, format, 15, progress=lambda *call: calls.append(call))
    assert calls == [(done, 15) for done in range(16)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("mimic", 10), "Choose one of mimic3, mimic4, omop"),
        (("omop", 0), "patients must be a whole number of 1 or more, not 0"),
        (("omop", 2.5), "patients must be a whole number"),
        (("omop", 10, -1), "seed must be a whole number of 0 or more, not -1"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, message):
    with pytest.raises(EhrvecError, match=message):
        write_extract(tmp_path / "out", *arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("out", "message"), [(".", "not an empty folder"), ("mine", "not an empty folder"), ("mine/out", "cannot write")]
)
def test_nothing_is_overwritten(tmp_path, out, message):
    (tmp_path / "mine").write_text("keep")
    with pytest.raises(EhrvecError, match=message):
        write_extract(tmp_path / out, "omop", 10)
    assert contents(tmp_path) == {"mine": b"keep"}


def test_the_working_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EhrvecError, match="is the working folder"):
        write_extract(tmp_path, "omop", 10)


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_extract(tmp_path / "out", "omop", 10, progress=interrupt)
    assert list(tmp_path.iterdir()) == []


def test_the_generator_loads_neither_dagster_nor_torch():
    program = "import sys, ehrvec.pipeline.synth; print(sorted({'dagster', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
