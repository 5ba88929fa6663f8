"""Nothing in report/ or model/ lets a count of 1 to 10 be worked out."""

import json

import pytest
import solver
from builds import SMALL_MODELS, Build
from safetensors import safe_open

from ehrvec.pipeline.engine import Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries import export
from ehrvec.pipeline.report.rendering import render
from ehrvec.pipeline.synth import write_extract

SETTINGS = SMALL_MODELS | {"models": {"fit": ["lr", "boosting", "utilisation", "mlp", "ensemble"]}}
STUDIES = [
    ("mimic3-demo", "readmission", None),
    ("mimic3-demo", "mortality", None),
    ("mimic4-demo", "unplanned_readmission", None),
    ("mimic4-demo", {"exclude": [{"admission_types": ["ELECTIVE"]}, {"codes": ["dx/CCS/108"]}]}, 2),
    (("omop", 700), "hospitalization", None),
    (("mimic4", 250), "readmission", None),
]


@pytest.fixture(scope="module", params=STUDIES, ids=str)
def study(request, tmp_path_factory):
    (source, task, folds), folder = request.param, tmp_path_factory.mktemp("study")
    if isinstance(source, str):
        source = request.getfixturevalue("open_data") / source
    else:
        write_extract(folder / "source", *source)
        source = folder / "source"
    return Build(source, folder / "out", task=task, split={"folds": folds}, **SETTINGS).make("report", "model")


def weights_of(model):
    with safe_open(model / "weights.safetensors", "numpy") as file:
        return file.get_tensors(), "".join(file.metadata().values())


def exported_models(study, folder):
    if study.built["model"].output.skipped:
        with pytest.raises(EhrvecError, match="Fewer than 11 training patients have the outcome"):
            export(study.out, folder / "boosting", "boosting")
        return []
    export(study.out, folder / "boosting", "boosting")
    return [study.out / "model", folder / "boosting"]


def test_no_hidden_count_can_be_solved_for(study, tmp_path):
    private = study.metrics()
    counts, rates = solver.counts_and_rates(study.metrics("report"))
    train = private["evaluation"]["characteristics"]["train"]
    assert not [side for side in study.metrics("report")["cohort"]["sides"] if side.startswith("fold")]
    for model in exported_models(study, tmp_path):
        arrays, header = weights_of(model)
        assert "loss" not in header
        info = json.loads((model / "model.json").read_text())
        more_counts, more_rates = solver.of_model(info, arrays, train["positive"]["samples"] / train["all"]["samples"])
        counts, rates = counts + more_counts, rates + more_rates
    assert not [shown for _, shown in counts if isinstance(shown, int) and shown < 11]
    found, hidden = solver.solved(private, counts, rates)
    assert hidden >= 5
    assert found == []


def test_the_solver_does_find_them_beside_exact_rates(finished):
    private = finished.metrics()
    counts, _ = solver.counts_and_rates(finished.metrics("report"))
    exact = [
        (round(rate, 3), *cells) for rate, *cells in solver.counts_and_rates(private)[1] if not isinstance(rate, str)
    ]
    found, _ = solver.solved(private, counts, exact)
    assert len(found) >= 5


def test_the_page_tables_and_figures_hold_nothing_that_the_metrics_do_not(study, tmp_path):
    found = {name: value for name, value in study.metrics("report").items() if name != "verdict"}
    render(Work(tmp_path, tmp_path, 1, 200), found, shared=True)
    files = [path for path in (study.out / "report").rglob("*.*") if path.name != "_manifest.json"]
    assert len(files) > 10
    for path in files:
        assert path.read_bytes() == (tmp_path / path.relative_to(study.out / "report")).read_bytes(), path.name
