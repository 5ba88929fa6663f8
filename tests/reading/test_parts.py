"""Tables in several files, and what messages say of those files' names."""

import gzip
import re

import duckdb
import pytest
from extracts import write_tables
from reading.forms import database, text_tables

from ehrvec.pipeline.errors import EhrvecError

HEADER = "person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date\n"


def drug(concept):
    return f"{HEADER}1,{concept},2011-01-01,\n"


@pytest.fixture
def source_with(tmp_path):
    def write(files, **tables):
        source = write_tables(tmp_path / "source", "omop", **tables)
        for name, text in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return source

    return write


def refusal(build_from, source):
    with pytest.raises(EhrvecError) as raised:
        build_from(source).make("extract")
    return str(raised.value).replace(str(source), "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("drug_exposure_cont.csv", drug(2)),
        ("more/DrugExposure B.csv.gz", drug(2)),
        ("north_drug_exposure.csv", drug(2)),
        ("drug_exposure_rest/*.csv", drug(2)),
        ("drug_exposure_cont.csv", drug(2).removeprefix(HEADER)),
        ("drug_exposure_cont.xlsx", "PK"),
        ("drug_exposure.csv.ab", drug(2)),
    ],
)
def test_a_file_that_looks_like_more_of_a_table_is_named(source_with, build_from, name, text):
    source = source_with({"drug_exposure.csv": drug(1), name.replace("*", "a"): text})
    assert refusal(build_from, source).startswith(f"{name} looks like more of the table drug_exposure")


def test_an_optional_table_under_a_longer_name_is_not_passed_over(source_with, build_from):
    source = source_with({"deaths.csv": "person_id,death_date\n1,2012-01-01\n"})
    assert refusal(build_from, source).startswith("deaths.csv looks like the table death")


def test_more_of_a_table_in_a_database_is_named(source_with, build_from, tmp_path):
    file = database(text_tables(source_with({"drug_exposure.csv": drug(1)})), tmp_path / "database")
    with duckdb.connect(file) as connection:
        connection.execute('CREATE TABLE drug_exposure_2 AS FROM "my cdm".drug_exposure')
    assert "drug_exposure_2 looks like more of the table" in refusal(build_from, file)


def test_other_tables_with_like_names_are_passed_over(source_with, build_from):
    concepts = "concept_id,concept_name,domain_id,vocabulary_id,concept_code\n9,Nine,Drug,Local,9\n"
    others = {
        "drug_era.csv": "person_id,drug_concept_id,drug_era_start_date,drug_era_end_date\n1,2,2011-01-01,\n",
        "drug_exposure_ext.csv": "drug_exposure_id,src_id\n1,2\n",
        "concept_synonym.csv": "concept_id,concept_synonym_name,language_concept_id\n9,Nine,1\n",
        "source_to_concept_map.csv": "",
        "2b_concept.csv": concepts,
        "CONCEPT_CPT4.csv": concepts,
        "person_labels.csv": "person_id,label\n1,0\n",
        "person.csv.md5": "0123",
        "_drug_exposure_old.csv": drug(2),
    }
    source = source_with({"drug_exposure.csv": drug(1), "concept.csv": concepts} | others)
    assert build_from(source).rows("events", "token") == ["rx/OMOP/1"]


@pytest.mark.parametrize(
    "endings",
    [
        ("_000000000000.csv", "_000000000001.csv"),
        ("-00000-of-00002.csv.gz", "-00001-of-00002.csv.gz"),
        ("_part1.csv", "_part2.csv"),
        ("_0.csv", "_1.csv"),
        ("/export.csv", "/export (1).csv"),
    ],
)
def test_numbered_shards_side_by_side_are_one_table(source_with, build_from, endings):
    source = source_with({f"drug_exposure{ending}": drug(10**n) for n, ending in enumerate(endings)})
    assert build_from(source).rows("events", "token") == ["rx/OMOP/1", "rx/OMOP/10"]


@pytest.mark.parametrize(
    ("endings", "cause"),
    [
        (("_000000000000", "_000000000002"), "a part is missing"),
        (("_000000000001",), "a part is missing"),
        (("_part2",), "a part is missing"),
        (("-00000-of-00002",), "a part is missing"),
        (("_2019", "_2020"), "could be the table"),
        (("_1", "_2"), "could be the table"),
        ((" (1)", " (2)"), "could be the table"),
        (("", "_000"), "could be the table"),
        (("_000", "_001", "_001 (1)"), "drug_exposure_* (1).csv"),
        (("/a", "/a - Copy"), "could be the table"),
    ],
)
def test_gaps_copies_and_versions_are_refused(source_with, build_from, endings, cause):
    assert cause in refusal(build_from, source_with({f"drug_exposure{end}.csv": drug(1) for end in endings}))


@pytest.mark.parametrize(
    ("sign", "cause"),
    [
        ("_delta_log/00000000000000000000.json", "a Delta table"),
        ("metadata/v1.metadata.json", "an Iceberg table"),
        (".hoodie/hoodie.properties", "a Hudi table"),
        ("_temporary/0/part-1.csv", "has not finished"),
    ],
)
def test_a_table_whose_files_do_not_all_count_is_refused_by_its_kind(source_with, build_from, sign, cause):
    source = source_with({"drug_exposure/data/part-0.csv": drug(1), f"drug_exposure/{sign}": drug(2)})
    assert re.match(f"drug_exposure/ .*{cause}", refusal(build_from, source))


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("by", ["person_id", "death_date"])
def test_a_partitioned_table_gets_its_column_from_the_folders(source_with, build_from, form, by):
    source = source_with({}, person=[("a/b",), ("c d",), ("e",)], observation_period=[])
    deaths = "FROM (VALUES ('a/b', DATE '2012-01-01'), ('c d', DATE '2013-01-01')) AS deaths (person_id, death_date)"
    duckdb.execute(f"COPY ({deaths}) TO '{source / 'death'}' (FORMAT {form}, PARTITION_BY {by})")
    rows = build_from(source).rows("patients", "source_id", "death_date")
    assert rows == [("a/b", "2012-01-01"), ("c d", "2013-01-01"), ("e", None)]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("death/person_id={}/part-0.csv", "death/person_id=*/*.csv"),
        ("death/{}.csv", "death/*.csv"),
        ("death/of {}/rows.csv", "death/*/*.csv"),
    ],
)
@pytest.mark.parametrize(
    "damage", ["", "person_id,death_date\n1,soon\n1,soon\n", "cause\n1\n", "person_id,death_date\n1\n"]
)
def test_a_message_hides_ids_in_a_name_and_still_finds_the_file(source_with, build_from, name, shown, damage):
    files = {name.format(id): "person_id,death_date\n1,2012-01-01\n" for id in ("4711", "Smith", "Young")}
    source = source_with(files | {name.format("Smith"): damage})
    said = refusal(build_from, source)
    assert said.startswith(f"{shown} (file 2 in name order): ")
    assert not re.search("4711|Smith|Young", said)
    assert sorted(source.glob(shown))[1] == source / name.format("Smith")


@pytest.mark.parametrize(
    "name", ["P-{}e/death.csv", "person_id={}/death.csv", "death_{}.csv", "death_of_P{}.csv", "death/{}.xlsx"]
)
def test_a_refusal_of_the_layout_hides_ids_too(source_with, build_from, name):
    said = refusal(build_from, source_with({name.format(id): "person_id,death_date\n" for id in (4711, 4712)}))
    assert "(file 1 in name order)" in said
    assert "471" not in said


def test_a_broken_link_is_named_without_its_id(source_with, build_from):
    source = source_with({"death/a.csv": "person_id,death_date\n"})
    (source / "death" / "4711.csv").symlink_to("nowhere")
    assert refusal(build_from, source).startswith("death/*.csv (file 1 in name order): this file cannot be opened")
