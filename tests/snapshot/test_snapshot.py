"""Snapshots of a real PostgreSQL server. EHRVEC_TEST_POSTGRES is its superuser's URL, without a database."""

import os
import stat
import sys
import traceback
from urllib.parse import urlsplit
from uuid import uuid4

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from extracts import write_tables
from product.commands import ehrvec

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.synth import write_extract

dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")
from ehrvec.pipeline.sources.snapshot.copying import write_snapshot  # noqa: E402

PASSWORD = "correct-horse"


class Database:
    """A new database, and a reader who may read nothing yet."""

    def __init__(self, server, name):
        self.admin, self.reader = f"{server}/{name}", name
        self.url = f"postgresql://{name}:{PASSWORD}@{urlsplit(server).netloc.rpartition('@')[2]}/{name}"

    def run(self, *statements):
        execute(self.admin, *statements)

    def load(self, folder, schema, case=str.lower):
        self.run(f'CREATE SCHEMA "{schema}"')
        with dbapi.connect(self.admin, autocommit=True) as connection, connection.cursor() as cursor:
            for path in folder.rglob("*.csv*"):
                cursor.adbc_ingest(case(path.name.partition(".")[0]), typed(path, case), db_schema_name=schema)
        self.run(
            f'GRANT USAGE ON SCHEMA "{schema}" TO {self.reader}',
            f'GRANT SELECT ON ALL TABLES IN SCHEMA "{schema}" TO {self.reader}',
        )


def execute(url, *statements):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def typed(path, case):
    """A file as a database would hold it: codes as text, and the rest as whatever it looks like."""
    codes = ["icd9_code", "icd_code", "cpt_cd", "hcpcs_cd", "ndc", "code", "concept_code"]
    text = {spelling(name): pa.string() for name in codes for spelling in (str.lower, str.upper)}
    options = pyarrow.csv.ConvertOptions(column_types=text, strings_can_be_null=True)
    table = pyarrow.csv.read_csv(path, convert_options=options)
    return table.cast(
        pa.schema(field.with_type(pa.string()) if field.type == pa.null() else field for field in table.schema)
    ).rename_columns([case(name) for name in table.column_names])


@pytest.fixture
def database():
    if not (server := os.environ.get("EHRVEC_TEST_POSTGRES")):
        pytest.skip("EHRVEC_TEST_POSTGRES does not name a PostgreSQL server; .ci/run starts one")
    name = f"ehrvec_{uuid4().hex}"
    execute(f"{server}/postgres", f"CREATE DATABASE {name}", f"CREATE USER {name} PASSWORD '{PASSWORD}'")
    yield Database(server, name)
    execute(f"{server}/postgres", f"DROP DATABASE {name} WITH (FORCE)", f"DROP USER {name}")


@pytest.fixture
def mimic(database, tmp_path):
    tables = {"admissions": [("2101-01-01", "2101-01-05")], "prescriptions": [("Heparin", "2101-01-02")]}
    database.load(write_tables(tmp_path / "files", "mimic3", **tables), "mimiciii")
    return database


@pytest.mark.parametrize(
    ("format", "schema", "case"),
    [("mimic3", "MIMIC III", str.upper), ("mimic4", "mimiciv_hosp", str.lower), ("omop", "cdm", str.lower)],
)
def test_a_build_from_a_snapshot_equals_one_from_the_files(database, tmp_path, build_from, format, schema, case):
    write_extract(tmp_path / "files", format, 40)
    database.load(tmp_path / "files", schema, case)
    assert write_snapshot(database.url, tmp_path / "snapshot").source.name == format
    copied, original = build_from(tmp_path / "snapshot"), build_from(tmp_path / "files")
    for table in ("patients", "events", "cohort"):
        assert copied.rows(table) == original.rows(table) != []


def test_the_command_copies_only_what_is_needed_privately_and_without_the_password(mimic, tmp_path):
    mimic.run("ALTER TABLE mimiciii.patients ADD name text", "CREATE TABLE mimiciii.noteevents (note text)")
    out = tmp_path / "snapshot"
    done = ehrvec("snapshot", mimic.url, out)
    assert "Copied 4 MIMIC-III tables" in done.stdout
    assert pq.read_schema(out / "patients.parquet").names == ["subject_id", "gender", "dod", "dob"]
    assert {stat.filemode(path.stat().st_mode) for path in [out, *out.iterdir()]} == {"drwx------", "-rw-------"}
    assert PASSWORD not in done.stdout + done.stderr + str([path.read_bytes() for path in out.iterdir()])
    with pytest.raises(EhrvecError, match="nothing is overwritten"):
        write_snapshot(mimic.url, out)


def test_numeric_ids_zones_and_infinite_dates_are_read_exactly(mimic, tmp_path, build_from):
    large = 2**62 + 1
    mimic.run(
        f"ALTER TABLE mimiciii.patients ALTER subject_id TYPE numeric(30, 2) USING {large}",
        f"ALTER TABLE mimiciii.admissions ALTER subject_id TYPE numeric USING {large}, "
        "ALTER admittime TYPE timestamptz USING '2101-01-01 23:30+00', ALTER deathtime TYPE timestamp USING 'infinity'",
        f"ALTER USER {mimic.reader} SET TimeZone = 'Asia/Tokyo'",
        "DROP TABLE mimiciii.prescriptions",
    )
    write_snapshot(mimic.url, tmp_path / "snapshot")
    assert str(pq.read_table(tmp_path / "snapshot" / "admissions.parquet")["deathtime"][0]) == "9999-12-31"
    assert build_from(tmp_path / "snapshot").rows("stays", "subject_id", "start_date") == [(large, "2101-01-01")]


def test_all_tables_are_as_they_were_at_one_moment(mimic, tmp_path):
    def meanwhile(done, total):
        mimic.run("DELETE FROM mimiciii.admissions")
        with pytest.raises(dbapi.Error, match="lock timeout"):
            mimic.run("SET lock_timeout = 10", "TRUNCATE mimiciii.prescriptions")

    write_snapshot(mimic.url, tmp_path / "snapshot", progress=meanwhile)
    assert len(pq.read_table(tmp_path / "snapshot" / "admissions.parquet")) == 1


def test_the_transaction_is_read_only(mimic, tmp_path):
    mimic.run(
        "CREATE VIEW mimiciii.d_icd_diagnoses AS "
        "SELECT current_setting('transaction_read_only') AS icd9_code, '' AS long_title",
        f"GRANT SELECT ON mimiciii.d_icd_diagnoses TO {mimic.reader}",
    )
    write_snapshot(mimic.url, tmp_path / "snapshot")
    assert pq.read_table(tmp_path / "snapshot" / "d_icd_diagnoses.parquet")["icd9_code"].to_pylist() == ["on"]


def test_one_of_several_schemas_must_be_chosen(mimic, tmp_path):
    mimic.load(write_tables(tmp_path / "omop", "omop", concept=[(1, "Drug")]), "cdm")
    mimic.run(
        "CREATE SCHEMA vocab", "ALTER TABLE cdm.concept SET SCHEMA vocab", "GRANT USAGE ON SCHEMA vocab TO public"
    )
    with pytest.raises(EhrvecError, match=r"cdm \(OMOP\), mimiciii \(MIMIC-III\). Choose one with --schema"):
        write_snapshot(mimic.url, tmp_path / "snapshot")
    with pytest.raises(EhrvecError, match="holds no MIMIC-III, MIMIC-IV or OMOP"):
        write_snapshot(mimic.url, tmp_path / "snapshot", "vocab")
    assert "concept" in write_snapshot(mimic.url, tmp_path / "snapshot", "CDM", "vocab").queries


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("REVOKE SELECT ON mimiciii.prescriptions FROM {}", "mimiciii.prescriptions: permission is denied"),
        ("REVOKE USAGE ON SCHEMA mimiciii FROM {}", "read patients: permission is denied"),
        ("DROP TABLE mimiciii.diagnoses_icd", "has no table diagnoses_icd"),
        ("ALTER TABLE mimiciii.patients DROP dob", "mimiciii.patients: no column dob"),
    ],
)
def test_what_cannot_be_read_is_named(mimic, tmp_path, change, message):
    mimic.run(change.format(mimic.reader))
    with pytest.raises(EhrvecError, match=message):
        write_snapshot(mimic.url, tmp_path / "snapshot")


def test_a_failure_half_way_quotes_no_row_and_leaves_nothing(mimic, tmp_path):
    mimic.run(
        "CREATE VIEW mimiciii.d_icd_diagnoses AS SELECT CASE WHEN n < 9000 THEN n ELSE drug::int END AS icd9_code, "
        "'' AS long_title FROM mimiciii.prescriptions, generate_series(1, 9000) AS n",
        f"GRANT SELECT ON mimiciii.d_icd_diagnoses TO {mimic.reader}",
    )
    with pytest.raises(EhrvecError, match="read d_icd_diagnoses") as raised:
        write_snapshot(mimic.url, tmp_path / "snapshot")
    assert "Heparin" not in "".join(traceback.format_exception(raised.value))
    assert [path.name for path in tmp_path.iterdir()] == ["files"]


@pytest.mark.parametrize(
    ("ending", "message"), [("x", "password is wrong"), ("%zz", "withheld"), ("@127.0.0.1", "write @ as %40")]
)
def test_a_bad_password_is_not_repeated(database, tmp_path, capfd, ending, message):
    with pytest.raises(EhrvecError, match=message) as raised:
        write_snapshot(database.url.replace(PASSWORD, PASSWORD + ending), tmp_path / "snapshot")
    assert PASSWORD not in "".join([*traceback.format_exception(raised.value), *capfd.readouterr()])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    monkeypatch.delitem(sys.modules, "ehrvec.pipeline.sources.snapshot.server")
    with pytest.raises(EhrvecError, match=r"pip install 'ehrvec\[postgres\]'"):
        import ehrvec.pipeline.sources.snapshot.server  # noqa: F401
