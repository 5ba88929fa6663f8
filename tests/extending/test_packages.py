"""Another package adds a source and models by entry points, with no change to ehrvec."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builds import SMALL_MODELS

import ehrvec
from ehrvec.assets import predict
from ehrvec.models.registry import registered
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.registry import sources

PACKAGE = Path(__file__).with_name("toy_package")


def forget_packages():
    sources.cache_clear()
    registered.cache_clear()


@pytest.fixture(scope="module")
def installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACKAGE)
        forget_packages()
        yield
    forget_packages()


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """300 patients. Those with heart failure have more codes, and come back within a week."""
    folder, random = tmp_path_factory.mktemp("ward"), np.random.default_rng(0)
    pd.DataFrame({"person": range(300), "born": "2040-01-01"}).to_csv(folder / "people.csv", index=False)
    episodes = []
    for person in range(300):
        ill = random.random() < 0.4
        episodes.append((person, "2101-01-01", "2101-01-05", "I509 N189 I10" if ill else "J189 I10"))
        episodes += [(person, "2101-01-12", "2101-01-13", "Z000 I10")] * ill
    pd.DataFrame(episodes, columns=["person", "began", "ended", "icd10"]).to_csv(folder / "episodes.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def study(installed, ward, tmp_path_factory):
    settings = SMALL_MODELS | {"models": {"fit": ["lr", "count", "mean_window", "ensemble"]}}
    return ehrvec.run(ward, tmp_path_factory.mktemp("study") / "out", progress=False, **settings)


def test_a_toy_source_is_built_to_the_report(study, ward):
    returns = pd.read_csv(ward / "episodes.csv")["person"].duplicated().sum()
    assert (len(study.cohort), study.cohort["label"].sum()) == (300 + returns, returns)
    assert "readmission on Ward book data" in repr(study)
    page = (study.folder / "report" / "index.html").read_text()
    assert all(words in page for words in ("The ward book sees one ward.", "Code count", "Mean window"))
    assert study.metrics.query("model == 'lr' and metric == 'auroc'")["value"].item() == 1


@pytest.mark.parametrize("name", ["count", "mean_window"])
def test_a_registered_model_is_exported_by_its_key_and_scores(study, ward, tmp_path, name):
    exported = study.export(tmp_path / "model", name, keep_rare=True)
    assert not any(b"ehrvec_toy" in path.read_bytes() for path in exported.iterdir())
    listed = predict(exported, ward)
    stored = study.predictions.query("model == @name").sort_values("prediction_time").groupby("subject_id").last()
    assert listed.set_index("subject_id")["risk"].sort_index().to_numpy() == pytest.approx(
        stored["predicted_boolean_probability"].to_numpy(), abs=1e-5
    )
    assert listed["reasons"].notna().all() == (name == "mean_window")


def test_attribution_is_optional(study):
    assert len(study.explain(0, model="mean_window"))
    with pytest.raises(EhrvecError, match="does not attribute"):
        study.explain(0, model="count")


def test_without_its_package_a_saved_model_is_refused(study, monkeypatch):
    monkeypatch.delitem(registered(), "mean_window")
    with pytest.raises(EhrvecError, match=r"'mean_window'.*package that registers it is not installed"):
        ehrvec.open(study.folder).model("mean_window")
