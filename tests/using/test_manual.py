"""The manual's examples run as they stand."""

import re

import pytest
from builds import SMALL_MODELS

import ehrvec


@pytest.fixture
def example(request, finished, tmp_path, monkeypatch):
    def run_first(page, **names):
        text = (request.config.rootpath / "docs" / page).read_text()
        exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names)
        return names

    run = ehrvec.run
    monkeypatch.setattr(
        ehrvec, "run", lambda *paths, **given: run(*paths, reuse=finished.out, **SMALL_MODELS | given), raising=False
    )
    monkeypatch.chdir(tmp_path)
    return run_first


def test_using_a_model(example, finished, capsys):
    names = example("using-a-model.md", out=finished.out)
    assert capsys.readouterr().out.startswith(
        f"Risk {names['highest'].predicted_boolean_probability:.1%}; ten years older"
    )
    assert len(names["vectors"]) == len(set(finished.rows("cohort", "subject_id")))


def test_a_model_in_a_notebook(example, finished):
    names = example("models.md", out=finished.out)
    assert len(names["risks"]) == finished.rows("cohort", "split").count("test")


def test_from_python(example, finished):
    names = example("python.md", source=finished.source, out="out")
    assert names["codes"].attrs["risk"] == pytest.approx(names["highest"].predicted_boolean_probability, abs=1e-5)


def test_your_own_models(example, finished):
    names = example("custom-models.md", source=finished.source, out="out")
    assert set(names["study"].metrics["model"]) == {"lr", "forest", "age"}
