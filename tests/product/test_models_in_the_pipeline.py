import csv
from dataclasses import fields

import pandas as pd
import pytest
from builds import SMALL_MODELS, Build

from ehrvec.models.registry import BUILT_IN, registered
from ehrvec.pipeline.records import Tuned
from ehrvec.pipeline.report.table import ReportTable
from ehrvec.pipeline.report.verdict import verdict
from ehrvec.pipeline.settings import Settings


def again(finished, tmp_path, **settings):
    return Build(finished.source, tmp_path / "out", reuse=finished.out, **SMALL_MODELS | settings)


def test_every_model_is_fitted_by_default_and_reported(finished, tmp_path):
    built = again(finished, tmp_path, models={}, training={"max_epochs": 1, "cell": "lstm"})
    assert set(built.rows("predictions", "model")) | {"lace"} == set(registered()) == set(Settings().models.fit)
    assert [*built.metrics()["evaluation"]["models"], "lace"] == list(registered())
    assert any(limit.startswith("LACE is not among the models") for limit in built.metrics()["limits"])
    assert "The recurrent unit is “lstm”, and in Zhang et al. “gru”." in built.metrics()["departures"]
    assert len(pd.read_csv(built.out / "private" / "tables" / "table_one.csv")) == 13
    assert {path.stem for path in (built.out / "private" / "figures").iterdir()} == {
        *("roc", "precision_recall", "calibration", "decision", "training", "code_map")
    }


def test_the_report_names_a_fit_that_stopped_within_its_first_epoch(finished, tmp_path, monkeypatch):
    assert not any("first epoch" in limit for limit in finished.metrics()["limits"])
    monkeypatch.setattr("ehrvec.models.networks.training._MOST_SAMPLES_A_ROUND", 20)
    built = again(finished, tmp_path, models={"fit": ["mlp", "lr"]}, training={"patience": 1})
    assert built.metrics("report")["limits"][-1].endswith("not every training sample was seen by: MLP.")


def test_more_repeats_keep_the_first_and_have_new_seeds(finished, tmp_path):
    built = again(finished, tmp_path, models={"fit": ["patient2vec"], "repeats": 2})
    risks = built.table("predictions").to_pandas().groupby("repeat")["predicted_boolean_probability"].agg(list)
    assert (
        risks[0]
        == finished.table("predictions")
        .to_pandas()
        .query("model == 'patient2vec'")["predicted_boolean_probability"]
        .tolist()
    )
    assert risks[1] != risks[0]
    assert built.metrics()["evaluation"]["models"]["patient2vec"]["auroc"]["sd"] > 0


def test_tuning_gives_each_model_the_same_trials_and_takes_the_best_on_validation(finished, tmp_path):
    built = again(finished, tmp_path, models={"fit": ["patient2vec", "mlp"], "tuning_trials": 3}).make("predictions")
    trials = [part.statistics["trials"] for part in built.built["tuning"].output.manifest.parts.values()]
    for model, chosen in Tuned.of(built.built["tuning"].output).chosen.items():
        tried = [trial for found in trials for trial in found.get(model, {}).values()]
        assert len(tried) == 3
        assert chosen == min(tried, key=lambda trial: trial["loss"])["options"]


def test_utilisation_counts_only_what_is_known_on_the_index_date(build):
    visits = [
        ("2010-01-05", "2010-01-05", 9202),
        ("2010-09-20", "2010-10-05"),
        ("2010-12-26", "2010-12-30"),
        ("2010-12-27", "2010-12-27"),
    ]
    built = build("omop", {"task": {"data_end": "2012-06-30"}}, visit_occurrence=visits)
    assert built.rows("care_counts", "index_date", "visits", "stays") == [("2010-12-26", [1, 0, 1, 1], [0, 0, 0, 1])]


@pytest.mark.parametrize(
    ("low", "high", "lead", "beats"),
    [
        (0.01, 0.03, "is more than noise", "It beats"),
        (-0.01, 0.03, "may be noise", "It does not clearly beat"),
        (-0.03, -0.01, "falls behind", "It does worse than"),
    ],
)
def test_the_verdict_follows_the_paired_intervals(low, high, lead, beats):
    gap = {"value": (low + high) / 2, "low": low, "high": high}
    results = {
        "test": {"outcomes": 200, "samples": 1000},
        "models": {"mlp": dict.fromkeys(("auroc", "mean_predicted", "observed"), gap)},
        "verdict": {
            "best": "mlp",
            "runner_up": "lr",
            "gaps": {"lr": gap, "utilisation": gap},
            "gap_to_runner_up": gap,
            "gap_to_utilisation": gap,
        },
    }
    lines = verdict({"evaluation": results, "too_few_outcomes": False, "validation": None})
    assert lines[0].startswith("MLP is the best model on validation patients")
    assert lead in lines[1]
    assert ("no clear lead over any of the 2 other models" in lines[1]) == (low < 0)
    assert lines[2].startswith(beats)


def test_names_from_the_data_stay_text_in_a_spreadsheet(tmp_path):
    ReportTable("", ["name"], [["=1+1"], ["@SUM(A1)"], ["plain, with a comma"]]).write_csv(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["name"], ["'=1+1"], ["'@SUM(A1)"], ["plain, with a comma"]]


def test_the_settings_defaults_are_the_models_own():
    for spec in BUILT_IN:
        own = {field.name: field.default for field in fields(spec.load())}
        given = {key: value for name in spec.settings for key, value in getattr(Settings(), name).model_dump().items()}
        assert {key: value for key, value in given.items() if key != "cell" or key in own}.items() <= own.items(), (
            spec.name
        )
