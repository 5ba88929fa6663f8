import hashlib
import json

import pytest
from builds import Build
from extracts import write_tables
from product.commands import ehrvec
from reading.forms import text_tables

from ehrvec import sql
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.queries import similar
from ehrvec.pipeline.queries.builds import Build as OpenBuild
from ehrvec.pipeline.queries.builds import PatientIds
from ehrvec.pipeline.synth import write_extract

IDS = ["007", "12e4", "7", "99999999999999999999", "P-1866e", "p-1866e"]


def omop(ids):
    return {
        "person": [(id,) for id in ids],
        "observation_period": [("2010-01-01", "2015-12-31", id) for id in ids],
        "visit_occurrence": [("2011-01-01", "2011-01-05", 9201, id, f"V{id}") for id in ids],
        "condition_occurrence": [(n, "2011-01-02", f"V{id}", 0, id) for n, id in enumerate(ids, 1)],
    }


def test_each_text_id_is_one_patient_with_their_own_visits_and_samples(build, tmp_path):
    (tmp_path / "own.csv").write_text("subject_id,index_date,label\n007,2011-01-05,1\n7,2011-01-05,0\n")
    task = {"table": tmp_path / "own.csv", "data_end": "2015-12-31"}
    built = build("omop", {"task": task, "compute": {"buckets": 3}}, **omop(IDS))
    names = dict(built.rows("patients", "subject_id", "source_id"))
    events = [(names[id], token) for id, token in built.rows("events", "subject_id", "token")]
    assert sorted(events) == [(id, f"dx/OMOP/{n}") for n, id in enumerate(IDS, 1)]
    assert built.rows("events", "subject_id", "visit_id") == built.rows("visits", "subject_id", "visit_id")
    assert len(set(built.rows("visits", "visit_id")) - {None}) == len(IDS)
    assert {names[id]: label for id, label in built.rows("cohort", "subject_id", "label")} == {"007": True, "7": False}

    outputs = OpenBuild(built.out).open("patients")
    assert [PatientIds(outputs).shown(PatientIds(outputs).known(id)) for id in IDS] == IDS
    # The split rests on this number, so it must never change.
    assert PatientIds(outputs).known("P-1866e") == int(hashlib.md5(b"id:P-1866e").hexdigest()[:15], 16)
    for unknown in ("07", "P-1", 8):
        with pytest.raises(EhrvecError, match="no such patient"):
            PatientIds(outputs).known(unknown)


def test_integer_ids_stay_as_they_are_beside_a_stray_word_and_text_visit_ids(build):
    tables = omop(range(1, 21))
    built = build("omop", **tables | {"person": [*tables["person"], ("TEST",), ("021",)]})
    assert built.rows("patients", "subject_id", "source_id") == [(n, None) for n in range(1, 22)]
    assert None not in built.rows("events", "visit_id")
    outputs = OpenBuild(built.out).open("patients")
    assert (PatientIds(outputs).known("021"), PatientIds(outputs).shown(21)) == (21, 21)
    for unknown in ("TEST", 22, 1.0):
        with pytest.raises(EhrvecError, match="no such patient"):
            PatientIds(outputs).known(unknown)


def test_text_ids_that_begin_late_in_the_patient_table_are_found(build):
    built = build("omop", person=[(n if n < 30_000 else f"B{n}",) for n in range(31_000)])
    assert len(set(built.rows("patients", "source_id"))) == 31_000


@pytest.mark.parametrize(
    "tables",
    [
        {"person": [("A",), ("1.87E+06",), ("1.2E+18",)]},
        {"death": [("2012-01-01", "A"), ("2012-01-01", "B")]},
        {"person": [(1,), ("(1 row affected)", None, None, None, None)]},
    ],
)
def test_rounded_ids_a_footer_and_text_in_one_table_alone_are_refused(build, tables):
    with pytest.raises(CheckFailedError, match=r"column person_id.* 1\.2E\+18"):
        build("omop", **tables).make("extract")


@pytest.mark.parametrize("last", ['"open', '"4\\" wide"', "plain"])
def test_text_ids_are_found_in_every_quoting(build_from, tmp_path, last):
    source = write_tables(tmp_path / "source", "omop", **omop(IDS))
    rows = [f"{id}\t1950\t8532\t{last if id == IDS[0] else ''}\n" for id in IDS]
    (source / "person.csv").write_text("person_id\tyear_of_birth\tgender_concept_id\tnote\n" + "".join(rows))
    assert build_from(source).rows("patients", "source_id") == IDS


def test_a_fault_of_the_patient_table_is_not_blamed_on_the_others_ids(build_from, tmp_path):
    source = write_tables(tmp_path / "source", "omop", **omop(IDS))
    (source / "person.csv").write_text("person_id,gender_concept_id\n007,8532\n")
    with pytest.raises(EhrvecError, match=r"person\.csv: no column year_of_birth"):
        build_from(source).make("extract")


@pytest.mark.parametrize("of", ["patient", "visit"])
def test_ids_with_one_hash_are_refused(tmp_path, monkeypatch, of):
    read = sql._read
    monkeypatch.setattr(sql, "_read", lambda path: read(path).replace("|| value)", "|| value[1])"))
    visits = [("2011-01-01", "2011-01-02", 9201, 1, id) for id in ("V1", "V2")]
    tables = {"person": [(1,), ("P1",), ("P2",)]} if of == "patient" else {"visit_occurrence": visits}
    with pytest.raises(CheckFailedError, match=f"would count as one {of}"):
        Build(write_tables(tmp_path / "source", "omop", **tables), tmp_path / "out").make("extract")


def test_a_search_takes_and_shows_text_ids(tmp_path, build_from):
    write_extract(tmp_path / "numbers", "mimic4", 100)
    (tmp_path / "text").mkdir()
    for name, (_, frame) in text_tables(tmp_path / "numbers").items():
        ids = {
            key: frame[key].str.replace(r"^(?=.)", "X-", regex=True)
            for key in ("subject_id", "hadm_id")
            if key in frame
        }
        frame.assign(**ids).to_csv(tmp_path / "text" / f"{name}.csv", index=False)
    numbers, text = build_from(tmp_path / "numbers"), build_from(tmp_path / "text")
    assert text.rows("cohort", "index_date", "label", "age") == numbers.rows("cohort", "index_date", "label", "age")
    assert text.rows("patients", "source_key") == sorted(f"X-{id}" for id in numbers.rows("patients", "subject_id"))

    names, with_vector = (
        dict(text.rows("patients", "subject_id", "source_id")),
        text.rows("treatment_vectors", "subject_id"),
    )
    patient = names[with_vector[0]]
    hits = similar(text.make("glossary").out, patient, top=1000)["subject_id"].tolist()
    assert set(hits) == {names[id] for id in with_vector} - {patient}
    answer = json.loads(ehrvec("similar", text.out, "--patient", patient, "--json").stdout)
    assert (answer["query"]["subject_id"], [hit["subject_id"] for hit in answer["hits"]]) == (patient, hits[:5])
