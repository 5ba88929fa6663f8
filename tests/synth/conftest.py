"""One extract a format, read back with DuckDB and without the pipeline, so that each can check the other."""

from functools import cache

import duckdb
import pytest

from ehrvec.pipeline.synth import write_extract

PATIENTS = 12_000

MIMIC_VIEWS = """
CREATE TABLE visits AS
SELECT subject_id::BIGINT AS subject_id, hadm_id, admittime::DATE AS first_day,
    coalesce(dischtime::DATE - admittime::DATE BETWEEN 0 AND 365, false) AS usable,
    if(usable, dischtime::DATE, first_day) AS last_day
FROM admissions;
"""
COMMON_VIEWS = {
    "mimic3": MIMIC_VIEWS
    + """
    CREATE TABLE people AS
    SELECT subject_id::BIGINT AS subject_id, gender = 'M' AS male, dob::DATE AS birth, dod::DATE AS death FROM patients;
    CREATE TABLE diagnoses AS
    SELECT visits.subject_id, last_day AS day, 9 AS version, icd9_code AS code
    FROM diagnoses_icd JOIN visits USING (hadm_id);
    """,
    "mimic4": MIMIC_VIEWS
    + """
    CREATE TABLE people AS
    SELECT subject_id::BIGINT AS subject_id, gender = 'M' AS male,
        make_date(anchor_year::INT - anchor_age::INT, 1, 1) AS birth, dod::DATE AS death
    FROM patients;
    CREATE TABLE diagnoses AS
    SELECT visits.subject_id, last_day AS day, icd_version::INT AS version, trim(icd_code) AS code
    FROM diagnoses_icd JOIN visits USING (hadm_id);
    """,
    "omop": """
    CREATE TABLE visits AS
    SELECT person_id::BIGINT AS subject_id, visit_start_date::DATE AS first_day, visit_end_date::DATE AS last_day,
        true AS usable
    FROM visit_occurrence
    WHERE visit_concept_id IN ('9201', '262') OR (visit_concept_id IN ('9203', '8870') AND last_day - first_day >= 2);
    CREATE TABLE people AS
    SELECT person_id::BIGINT AS subject_id, gender_concept_id = '8507' AS male,
        make_date(year_of_birth::INT, coalesce(month_of_birth::INT, 7), coalesce(day_of_birth::INT, 1)) AS birth,
        death.death_date::DATE AS death
    FROM person LEFT JOIN death USING (person_id);
    CREATE TABLE diagnoses AS
    SELECT person_id::BIGINT AS subject_id, condition_start_date::DATE AS day,
        if(vocabulary_id = 'ICD9CM', 9, 10) AS version, replace(concept_code, '.', '') AS code
    FROM condition_occurrence JOIN concept ON concept_id = condition_source_concept_id;
    """,
}
STAYS = """
CREATE TABLE stays AS
WITH marked AS (
    SELECT *, coalesce(first_day > max(last_day) OVER (
        PARTITION BY subject_id ORDER BY first_day, last_day ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), true) AS opens
    FROM visits
), numbered AS (
    SELECT *, sum(opens::INT) OVER (PARTITION BY subject_id ORDER BY first_day, last_day) AS stay FROM marked
)
SELECT subject_id, min(first_day) AS first_day, max(last_day) AS last_day, bool_and(usable) AS usable
FROM numbered GROUP BY subject_id, stay
"""
DISCHARGES = "CREATE TABLE index_dates AS SELECT subject_id, last_day AS index_date FROM stays WHERE usable"
# The extract's periods never leave a gap, so a patient's merged period runs from the first start to the last end.
EVERY_360_DAYS = """
CREATE TABLE index_dates AS
WITH periods AS (
    SELECT person_id::BIGINT AS subject_id, min(observation_period_start_date::DATE) AS first_day,
        max(observation_period_end_date::DATE) AS last_day
    FROM observation_period GROUP BY ALL
)
SELECT subject_id, first_day + 360 * cycle::INT - 1 AS index_date
FROM periods, range(1, 10) AS cycles (cycle)
WHERE index_date <= last_day
    AND index_date + 545 <= (SELECT quantile_disc(visit_start_date::DATE, 0.999) FROM visit_occurrence)
"""
COHORT = """
CREATE TABLE cohort AS
SELECT subject_id, index_date, male, death, date_part('year', age(index_date, birth)) AS age,
    EXISTS (
        FROM stays WHERE stays.subject_id = index_dates.subject_id AND first_day - index_date BETWEEN $first AND $last
    ) AS label
FROM index_dates JOIN people USING (subject_id)
WHERE age >= 18 AND coalesce(death > index_date, true)
"""


class Extract:
    """The raw tables as text under their own names, and `people`, `stays`, `diagnoses`, `cohort` and `truth`."""

    def __init__(self, folder, format):
        self.folder, self.format, self.patients = folder, format, PATIENTS
        self.db = duckdb.connect()
        for path in folder.rglob("*.csv.gz"):
            table = path.name.removesuffix(".csv.gz").lower()
            self.db.read_csv(str(path), all_varchar=True, header=True, quotechar='"', sep=",").create(table)
        self.db.read_parquet(str(folder / "truth" / "true_risk.parquet")).create("truth")
        self.db.execute(COMMON_VIEWS[format])
        self.db.execute(STAYS)
        self.db.execute(EVERY_360_DAYS if format == "omop" else DISCHARGES)
        self.db.execute(COHORT, {"first": 181, "last": 545} if format == "omop" else {"first": 1, "last": 30})

    def value(self, query, *parameters):
        return self.db.execute(query, parameters).fetchone()[0]

    def frame(self, query):
        return self.db.execute(query).df()


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    @cache
    def read(format):
        folder = tmp_path_factory.mktemp("synth") / format
        write_extract(folder, format, PATIENTS, seed=1)
        return Extract(folder, format)

    return read


@pytest.fixture(params=["mimic3", "mimic4", "omop"])
def each_synthetic(request, synthetic):
    return synthetic(request.param)
