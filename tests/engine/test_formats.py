"""Today's code opens the output folders and models of every format so far. tests/format_samples.py writes them."""

import json
import tarfile

import pyarrow.parquet as pq
import pytest
from format_samples import ANSWERS, MODELS, SAMPLES, output_answers, risks
from gensim.models import KeyedVectors

import ehrvec
from ehrvec.pipeline.engine import folder
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries import export, neighbours
from ehrvec.pipeline.records import DataDates
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.training import exported
from ehrvec.pipeline.training.fits import fit_files
from ehrvec.pipeline.training.fitted import load_fit


def unpacked(name, target):
    with tarfile.open(SAMPLES / f"{name}.tar.xz") as file:
        file.extractall(target, filter="data")
    return json.loads((target / ANSWERS).read_text())


@pytest.mark.parametrize("version", range(1, folder.FORMAT_VERSION + 1))
def test_an_output_folder_opens_whole_and_gives_its_old_answers(version, tmp_path):
    stored, out = unpacked(f"output-{version}", tmp_path), tmp_path / "out"
    outputs = read_outputs(out, *(path.name for path in out.iterdir() if path.is_dir()))
    readers = {".parquet": pq.read_table, ".json": lambda path: json.loads(path.read_bytes())}
    for output in outputs.values():
        for path in output.files(*output.manifest.files).paths:
            readers.get(path.suffix, lambda path: path.read_bytes())(path)
    assert list(recorded_settings(outputs).models.fit) == MODELS
    for model in MODELS:
        load_fit(outputs[model].files(*fit_files(0)))
    assert stored["asked"]["code"] in KeyedVectors.load_word2vec_format(out / "treatment_embeddings" / "vectors.txt")
    study = ehrvec.open(out)
    assert "Report, fit to share" in repr(study)
    assert set(study.metrics["model"]) == set(study.predictions["model"]) == set(MODELS)
    samples, labels = study.samples("test")
    stored_risks = study.predictions.query("model == 'lr' and split == 'test'")["predicted_boolean_probability"]
    assert study.model("lr").predict_proba(samples)[:, 1] == pytest.approx(stored_risks.to_numpy(), abs=1e-6)
    assert labels.tolist() == study.cohort.query("split == 'test'")["label"].tolist()
    assert export(out, tmp_path / "exported", "lr", keep_rare=True) == "lr"
    for name, numbers in output_answers(out, **stored["asked"]).items():
        assert numbers
        assert numbers == pytest.approx(stored["answers"][name], abs=1e-5)


@pytest.mark.parametrize("version", range(1, exported.FORMAT_VERSION + 1))
def test_a_model_gives_its_old_risks(version, tmp_path, reused_build):
    stored = unpacked(f"model-{version}", tmp_path)
    assert len(set(stored.values())) > 10
    assert risks(tmp_path / "model", tmp_path / "source", reused_build) == pytest.approx(stored, abs=1e-5)


def test_a_folder_of_a_later_format_is_refused(tmp_path):
    unpacked("output-1", tmp_path)
    later = folder.read_identity(tmp_path / "out").model_copy(update={"format_version": folder.FORMAT_VERSION + 1})
    later.write(tmp_path / "out" / folder.IDENTITY)
    with pytest.raises(EhrvecError, match="later ehrvec"):
        neighbours(tmp_path / "out", "anything")


def test_the_dates_that_format_1_records_of_mimic_are_read():
    """The sample is of OMOP."""
    assert DataDates.model_validate({"data_end": None, "shown": None}).data_end is None
