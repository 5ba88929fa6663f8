from dataclasses import replace

import dagster as dg
import pytest
from builds import SMALL_MODELS
from extracts import write_tables

from ehrvec.assets import build_definitions, resource
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.graph import graph
from ehrvec.pipeline.settings import Settings, parse_settings
from ehrvec.pipeline.sources.stages import extract


def execute(settings, select, run_config=None):
    definitions = build_definitions(settings)
    return dg.materialize(
        definitions.assets,
        resources=definitions.resources,
        selection=select,
        run_config=run_config,
        raise_on_error=False,
    )


def test_the_graph():
    assets = build_definitions(Settings()).resolve_asset_graph()

    def upstream(name):
        return {key.path[0] for key in dg.AssetSelection.assets(name).upstream().resolve(assets)}

    assert {key.path[0] for key in assets.get_all_asset_keys()} - upstream("report") == {
        "patient_vectors",
        "model",
        "frozen_model",
        "scoring_table",
        "scoring_icu_stays",
        "scoring_samples",
        "scoring_clinical_scores",
        "scoring_visit_windows",
        "scoring_care_counts",
        "scoring_features",
        "scores",
        "risk_list",
    }
    assert not upstream("risk_list") & {"cohort", "bundle", "visit_embeddings"}
    assert upstream("patient2vec") >= {"features", "visit_windows", "visit_embeddings", "cohort", "stays", "extract"}
    # Daily contexts describe a day in hindsight.
    assert not upstream("predictions") & {"daily_contexts", "treatment_embeddings"}
    assert all(assets.get(key).description for key in assets.get_all_asset_keys())


def test_two_studies_merge_under_prefixes_and_impose_no_executor():
    delivery = dg.AssetSpec("delivery")
    merged = dg.Definitions.merge(
        dg.Definitions(assets=[delivery]),
        build_definitions(Settings(), key_prefix="icu", upstream=["delivery"]),
        build_definitions(Settings(), key_prefix=["cdm", "monthly"]),
    )
    dg.Definitions.validate_loadable(merged)
    assert merged.executor is None
    assert merged.resolve_asset_graph().get(dg.AssetKey(["icu", "extract"])).parent_keys == {delivery.key}


def test_metadata_has_rounded_rows_schema_and_timing_and_the_version_repeats(finished, tmp_path):
    settings = parse_settings(
        {"source": finished.source, "out": tmp_path / "out", "reuse": finished.out} | SMALL_MODELS
    )
    result = execute(settings, "*cohort")
    (event,) = result.asset_materializations_for_node("cohort")
    assert event.metadata["dagster/row_count"].value == 5 * round(len(finished.table("cohort")) / 5)
    declared = build_definitions(settings).resolve_asset_graph().get(dg.AssetKey("cohort")).metadata
    assert [column.name for column in declared["dagster/column_schema"].columns] == finished.table(
        "cohort"
    ).column_names
    assert (event.metadata["status"].value, event.metadata["data"].value) == ("reused", "synthetic")
    assert event.metadata["seconds"].value >= 0
    assert event.tags["dagster/data_version"] == finished.built["cohort"].output.manifest.version
    assert {check.check_name for check in result.get_asset_check_evaluations() if check.passed} > {"files_are_whole"}


def test_the_launchpad_changes_one_setting_and_keeps_the_rest(tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-02")])
    settings = Settings(source=source, out=tmp_path / "out")
    result = execute(settings, "*cohort", {"resources": {"study": {"config": {"task": {"minimum_age": 60}}}}})
    assert result.success
    assert len(read_outputs(settings.out, "cohort")["cohort"].table().read()) == 0
    with pytest.raises(dg.DagsterInvalidConfigError, match="minimum_ag"):
        execute(settings, "*cohort", {"resources": {"study": {"config": {"task": {"minimum_ag": 60}}}}})


@pytest.mark.parametrize(
    ("defined", "launched", "expected"),
    [
        ({}, {"preset": "papers", "models": {"repeats": 1}}, (1, "sgd", 0)),
        ({}, {"preset": "papers", "training": {"optimiser": "adamw"}}, (20, "adamw", 0)),
        ({"models": {"repeats": 1}, "seed": 3}, {"preset": "papers"}, (1, "sgd", 3)),
        ({"preset": "papers", "seed": 3}, {"models": {"repeats": 1}, "seed": 0}, (1, "sgd", 0)),
        ({"preset": "papers"}, {}, (20, "sgd", 0)),
    ],
)
def test_a_launchpad_value_holds_even_if_it_is_the_default(monkeypatch, defined, launched, expected):
    opened = []

    def note(settings, progress):
        opened.append((settings.models.repeats, settings.training.optimiser, settings.seed))
        raise EhrvecError("The settings are known.")

    monkeypatch.setattr(resource, "open_builder", note)
    execute(parse_settings(defined), "frozen_model", {"resources": {"study": {"config": launched}}})
    assert opened == [expected]


def test_the_launchpad_sets_criteria_but_no_query(monkeypatch):
    opened = []

    def note(settings, progress):
        opened.append(settings)
        raise EhrvecError("The settings are known.")

    def launch(defined, **config):
        execute(parse_settings(defined), "frozen_model", {"resources": {"study": {"config": config}}})

    monkeypatch.setattr(resource, "open_builder", note)
    task = {"include": [{"codes": ["dx/OMOP/1"]}], "exclude": [{"sql": "mine.sql"}], "index_cohort": {"id": 1}}
    launch({"task": task})
    launch({"task": task}, task={"include": [{"codes": ["dx/OMOP/2"], "within": 30}]}, evaluation={"threshold": 0.2})
    assert opened[0].task == parse_settings({"task": task}).task
    assert (opened[1].task.include[0].within, opened[1].evaluation.threshold) == (30, 0.2)
    assert opened[1].task.exclude == opened[0].task.exclude
    with pytest.raises(dg.DagsterInvalidConfigError, match="sql"):
        launch({}, task={"include": [{"sql": "mine.sql"}]})


def results(run):
    return {(check.asset_key.path[0], check.check_name): check.passed for check in run.get_asset_check_evaluations()}


def test_the_checks_of_a_skipped_asset_have_no_result_and_hold_nothing_up(tmp_path, reused_build):
    source = write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-02")])
    run = execute(Settings(source=source, out=tmp_path / "out", reuse=reused_build), "*")
    assert len(run.get_asset_materialization_events()) == len(graph(Settings()))
    judged = {asset for asset, _ in results(run)}
    assert judged > {"extract", "cohort"}
    assert not judged & {"comparison", "patient_ids", "features", "scoring_samples", "scoring_features"}


@pytest.mark.parametrize("outcome_codes", [False, True])
def test_only_checks_with_something_to_judge_have_a_result(finished, tmp_path, outcome_codes):
    task = {"name": "own", "index": "periodic", "horizon_days": 365, "outcome": "stay"}
    if outcome_codes:
        task |= {"outcome": "codes", "outcome_codes": ["dx/OMOP/*", "dx/ICD9CM/*", "dx/ICD10CM/*"]}
    given = {"source": finished.source, "out": tmp_path / "out", "reuse": finished.out, "task": task}
    run = execute(parse_settings(given | SMALL_MODELS), "*features")
    judged = {asset for asset, _ in results(run)}
    assert run.success
    assert judged & {"reference", "own_samples", "codes", "features"} == set()
    assert ("cohort_limits" in judged, "visit_windows" in judged) == (outcome_codes, True)


def test_a_check_that_does_not_apply_has_no_result(tmp_path, reused_build, monkeypatch):
    first, *others = extract.checks
    checks = (first.only_if(lambda plan, built: built.statistics["format"] == "mimic3"), *others)
    monkeypatch.setattr("ehrvec.pipeline.graph.extract", replace(extract, checks=checks))
    for format, expected in [("mimic3", True), ("omop", None)]:
        settings = Settings(
            source=write_tables(tmp_path / format, format), out=tmp_path / f"{format}-out", reuse=reused_build
        )
        for _ in ("built", "up to date"):
            run = execute(settings, "*patients")
            assert results(run).get(("extract", first.name)) is expected
            assert results(run)["patients", "few_rows_are_lost"]


def test_a_check_that_is_launched_alone_judges_the_files_as_they_are_now(tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", prescriptions=[("Heparin", "2101-01-01")])
    settings, alone = Settings(source=source, out=tmp_path / "out"), ("extract", "files_are_whole")
    selection = dg.AssetSelection.checks(dg.AssetCheckKey(dg.AssetKey("extract"), "files_are_whole"))
    assert results(execute(settings, selection)) == {alone: True}
    (source / "prescriptions.csv").write_text((source / "prescriptions.csv").read_text()[:-12])
    assert results(execute(settings, selection)) == {alone: False}


def test_a_blocking_check_fails_in_dagster_and_no_event_quotes_the_data(tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", prescriptions=[("Confidentialium", "2101-01-01")])
    (source / "prescriptions.csv").write_text((source / "prescriptions.csv").read_text()[:-12])
    settings = Settings(source=source, out=tmp_path / "out")
    result = execute(settings, "*patients")
    assert not result.success
    assert [(check.check_name, check.passed) for check in result.get_asset_check_evaluations()] == [
        ("files_are_whole", False)
    ]
    assert "Confidentialium" not in repr(result.all_events)
    assert not execute(settings, "patients").success


def test_a_run_can_be_made_a_validation_and_cannot_name_code(finished, tmp_path):
    settings = Settings(source=finished.source, out=tmp_path / "out", reuse=finished.out)
    frozen = {"frozen": {"model": str(finished.out / "model"), "validation": "same_site"}}
    assert execute(settings, "*", {"resources": {"study": {"config": frozen}}}).success
    assert "The frozen" in (settings.out / "private" / "index.html").read_text()
    custom = {"models": {"custom": {"mine": {"estimator": "os.getcwd"}}}}
    with pytest.raises(dg.DagsterInvalidConfigError, match="custom"):
        execute(settings, "*", {"resources": {"study": {"config": custom}}})
