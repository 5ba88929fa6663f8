import dagster as dg
import pytest
from builds import SMALL_MODELS
from extracts import write_tables

from ehrvec.assets import build_definitions
from ehrvec.pipeline.settings import Settings, parse_settings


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
    graph = build_definitions(Settings()).resolve_asset_graph()

    def upstream(name):
        return {key.path[0] for key in dg.AssetSelection.assets(name).upstream().resolve(graph)}

    assert {key.path[0] for key in graph.get_all_asset_keys()} - upstream("report") == {
        "patient_vectors",
        "model",
        "scores",
        "risk_list",
    }
    assert not upstream("risk_list") & {"cohort", "bundle", "visit_embeddings"}
    assert upstream("patient2vec") >= {"features", "visit_windows", "visit_embeddings", "cohort", "stays", "extract"}
    # Daily contexts describe a day in hindsight.
    assert not upstream("predictions") & {"daily_contexts", "treatment_embeddings"}
    assert all(graph.get(key).description for key in graph.get_all_asset_keys())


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
    assert {"sample_id", "label"} < {column.name for column in event.metadata["dagster/column_schema"].schema.columns}
    assert (event.metadata["status"].value, event.metadata["data"].value) == ("reused", "synthetic")
    assert event.metadata["seconds"].value >= 0
    assert event.tags["dagster/data_version"] == finished.built["cohort"].output.manifest.version
    assert {check.check_name for check in result.get_asset_check_evaluations() if check.passed} > {"files_are_whole"}


def test_the_launchpad_changes_one_setting_and_keeps_the_rest(tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-02")])
    settings = Settings(source=source, out=tmp_path / "out")
    result = execute(settings, "*cohort", {"resources": {"study": {"config": {"task": {"minimum_age": 60}}}}})
    assert result.asset_materializations_for_node("cohort")[0].metadata["dagster/row_count"].value == 0
    with pytest.raises(dg.DagsterInvalidConfigError, match="minimum_ag"):
        execute(settings, "*cohort", {"resources": {"study": {"config": {"task": {"minimum_ag": 60}}}}})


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
