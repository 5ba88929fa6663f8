import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from builds import Build
from product.commands import ehrvec

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries import PatientSearch, Query, neighbours, similar
from ehrvec.pipeline.synth import load_catalogue, write_extract


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("similar")
    write_extract(folder / "source", "mimic3", 1500)
    return Build(folder / "source", folder / "out", compute={"buckets": 2}).make("similarity_evaluation")


@pytest.fixture(scope="module")
def days(built):
    return built.table("treatment_vectors").to_pandas()


def best_others(days, vector, patient, top=5):
    vectors = np.stack(days["vector"]).astype(float)
    scored = days.assign(cosine=vectors @ vector / np.linalg.norm(vectors, axis=1) / np.linalg.norm(vector))
    return scored[scored["subject_id"] != patient].groupby("subject_id")["cosine"].max().nlargest(top)


def test_a_treatment_vector_is_the_plain_mean_of_the_known_drugs(built, days):
    known = dict(built.rows("treatment_embeddings", "token", "vector"))
    for day in days[days["unknown_drugs"] > 0][:20].itertuples():
        theirs = [known[drug] for drug in day.drugs if drug in known]
        assert day.vector == pytest.approx(np.mean(theirs, axis=0), abs=1e-5)
        assert day.unknown_drugs == len(day.drugs) - len(theirs)
    without = sum(not known.keys() & set(drugs) for drugs in built.rows("daily_contexts", "drugs"))
    statistics = built.statistics("treatment_vectors")
    assert (statistics["days_without_vector"], statistics["rows"]) == (
        without,
        len(built.table("daily_contexts")) - without,
    )
    assert statistics["unknown_drug_days"] > 0


@pytest.mark.parametrize("format", ["mimic3", "omop"])
def test_a_planted_drug_finds_its_planted_diagnosis(built, build_from, tmp_path, format):
    if format == "omop":
        write_extract(tmp_path / "source", "omop", 1500)
        built = build_from(tmp_path / "source").make("treatment_embeddings")
    found = []
    for condition in load_catalogue().chronic:
        own = {f"dx/ICD9CM/{condition.diagnoses[0].icd9[:3]}", f"dx/ICD10CM/{condition.diagnoses[0].icd10[:3]}"}
        nearest = neighbours(built.out, condition.drugs[0].upper(), kind="dx", top=3)
        found.append(bool(own & set(nearest["token"])))
    assert np.mean(found) >= 0.9


def test_a_day_a_stay_and_a_list_of_drugs_find_what_a_plain_search_finds(built, days):
    day = days.iloc[len(days) // 2]
    hits = similar(built.out, day.subject_id, str(day.day))
    expected = best_others(days, day.vector, day.subject_id)
    assert hits["subject_id"].tolist() == expected.index.tolist()
    assert hits["cosine"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    first = days[(days["subject_id"] == hits["subject_id"][0]) & (days["day"] == hits["day"][0])].iloc[0]
    ours, theirs = ({drug.removeprefix("rx/name/") for drug in row.drugs} for row in (day, first))
    assert [set(hits[column][0]) for column in ("shared_drugs", "query_only_drugs", "hit_only_drugs")] == [
        ours & theirs,
        ours - theirs,
        theirs - ours,
    ]

    stay = days[(days["subject_id"] == day.subject_id) & (days["known_on"] == day.known_on)]
    expected = best_others(days, np.mean(np.stack(stay["vector"]), axis=0), day.subject_id)
    assert similar(built.out, day.subject_id, day.day, stay=True)["subject_id"].tolist() == expected.index.tolist()

    whole = days[days["unknown_drugs"] == 0].iloc[0]
    typed = similar(built.out, drugs=[drug.removeprefix("rx/name/").title() for drug in whole.drugs], top=1)
    assert typed["cosine"][0] == pytest.approx(1)


def test_a_batch_gives_what_single_queries_give(built, days):
    queries = [Query(day.subject_id, day.day) for day in days[::500].itertuples()]
    batch = PatientSearch(built.out).search(queries, top=3)
    single = [hit for query in queries for hit in similar(built.out, query.patient, query.day, top=3)["subject_id"]]
    assert batch["subject_id"].tolist() == single


def test_patients_are_compared_by_their_patient2vec_vectors(finished):
    vectors = finished.table("patient_vectors").to_pandas()
    latest = finished.table("cohort").to_pandas().groupby("subject_id")["index_date"].max()
    assert vectors.set_index("subject_id")["index_date"].to_dict() == latest.to_dict()
    patient = vectors.iloc[vectors["drugs"].map(len).argmax()]
    assert len(patient.vector) == 3 * 2 * 8 + 3
    hits = similar(finished.out, patient.subject_id, by="patient2vec")
    assert hits["cosine"].tolist() == pytest.approx(
        best_others(vectors, patient.vector, patient.subject_id).tolist(), abs=1e-4
    )


def test_what_is_unknown_gets_a_clear_message(built, days, tmp_path):
    day = days.iloc[0]
    rare = sorted(set(built.rows("codes", "token")) - set(built.rows("visit_embeddings", "token")))[-1]
    for ask, message in [
        (lambda: neighbours(built.out, "furosamide"), "Did you mean: furosemide"),
        (lambda: neighbours(built.out, rare), "has no vector .* needs 6 training patients"),
        (
            lambda: neighbours(built.out, "furosemide", kind="px", embedding="treatment"),
            "no other codes of the kind px",
        ),
        (lambda: neighbours(tmp_path, "furosemide"), "not an output folder"),
        (lambda: similar(built.out, 10**30), "no such patient"),
        (lambda: similar(built.out, day.subject_id, day.day - timedelta(99)), f"nearest day with one is {day.day}"),
        (lambda: similar(built.out, day.subject_id, "March"), "not a date"),
        (lambda: similar(built.out, drugs=["furosamide"]), "Did you mean: furosemide"),
        (lambda: similar(built.out), "Give a patient"),
        (lambda: similar(built.out, day.subject_id, by="patient2vec"), "patient_vectors has not been built"),
    ]:
        with pytest.raises(EhrvecError, match=message):
            ask()


def test_a_code_is_found_by_token_bare_code_or_name_in_the_embedding_that_has_it(built):
    by_token = neighbours(built.out, "DX/icd9cm/4019")
    assert by_token.equals(neighbours(built.out, "401.9", embedding="visit"))
    assert by_token.equals(neighbours(built.out, "Unspecified Essential Hypertension"))


def test_the_commands_print_json_and_load_nothing_heavy(built, days):
    patient = str(days["subject_id"][0])
    found = json.loads(ehrvec("similar", built.out, "--patient", patient, "--json").stdout)
    assert [hit["subject_id"] for hit in found["hits"]] == similar(built.out, int(patient))["subject_id"].tolist()
    probe = (
        "import sys; from ehrvec.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "print([name for name in ('torch', 'dagster', 'pandas', 'duckdb', 'scipy') if name in sys.modules])"
    )
    for command in (["similar", built.out, "--patient", patient], ["neighbours", built.out, "insulin"]):
        printed = subprocess.check_output([sys.executable, "-c", probe, *command], text=True)
        assert "synthetic data" in printed
        assert printed.endswith("[]\n")


@pytest.mark.parametrize("extract", ["mimic3-demo", "mimic4-demo"])
def test_the_search_beats_random_neighbours_on_the_demos(open_data, build_from, extract):
    search = build_from(open_data / extract).statistics("similarity_evaluation")["search"]["nearest_five"]
    assert search["gap_to_random"]["low"] > 0
    assert search["tf_idf"]["value"] > search["random"]["value"]


def test_drugs_alone_is_a_setting(built, tmp_path):
    alone = Build(
        built.source, tmp_path / "out", reuse=built.out, treatment_embeddings={"with_diagnoses": False, "dimensions": 4}
    )
    assert {token[:2] for token in alone.rows("treatment_embeddings", "token")} == {"rx"}
