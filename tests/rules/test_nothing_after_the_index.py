"""Nothing that is known after `index_time` changes what a model sees of a sample, or its place in the cohort.

Each random patient has copies in the same extract: with changes after the index, and with one change before it.
"""

import functools
import random
from collections import defaultdict
from datetime import datetime, time, timedelta

import pytest
from builds import Build
from extracts import write_tables

SECOND, HOUR, DAY = timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)
PATIENTS = range(240)
AS_DRAWN, AFTER_THE_TIME, AFTER_THE_DAY, EARLIER = COPIES = range(0, 4000, 1000)
CHANGES = ("order", "excluding order", "discharge", "admission", "excluding admission", "death")
PRYING = """
SELECT sample_id FROM samples JOIN stays USING (subject_id) WHERE stays.end_date >= index_date
UNION SELECT sample_id FROM samples JOIN stays USING (subject_id) WHERE stays.start_time > index_time
UNION SELECT sample_id FROM samples JOIN visits USING (subject_id) WHERE visits.end_time > index_time
UNION SELECT sample_id FROM samples JOIN patients USING (subject_id) WHERE patients.death_date IS NOT NULL
UNION SELECT sample_id FROM samples JOIN events USING (subject_id)
WHERE token = 'rx/name/morphine' OR events.stay_end >= index_date OR events.active_until > index_date
"""


def start_of(subject):
    return datetime(2101, 6, 1, subject % COPIES.step // len(CHANGES) % 23, 30)


def index_of(subject, by_day=False):
    index = start_of(subject) + DAY
    return datetime.combine(index.date(), time.max) if by_day else index


class Record:
    """Earlier stays, and one of five days that holds the index."""

    def __init__(self, patient):
        draw, self.start = random.Random(patient), start_of(patient)
        self.admissions, self.orders, self.death = [], [], {}
        for days in draw.sample([4, 20, 100, 364, 400], draw.randint(0, 3)):
            start, billed = self.start - days * DAY, draw.sample(["4280", "4019", "25000", "5859", "496", "311"], 1)
            self.admissions.append([start, start + draw.randint(1, 48) * HOUR, "EMERGENCY", billed])
        self.own = [self.start, self.start + 5 * DAY, draw.choice(["ELECTIVE", "EMERGENCY"] * 5 + ["URGENT"]), ["486"]]
        self.admissions.append(self.own)
        for drug in draw.sample(["aspirin", "insulin", "saline"] * 4 + ["heparin", "morphine"], 2):
            self.orders.append((drug, self.start, self.start + 5 * DAY, len(self.admissions) - 1))

    def change(self, what, at, draw):
        if what.endswith("order"):
            drug = "heparin" if what == "excluding order" else draw.choice(["morphine", "warfarin"])
            self.orders.append((drug, at, at + DAY, self.admissions.index(self.own)))
        elif what == "discharge":
            self.own[1], self.own[3] = at, draw.sample(["4280", "1970", "5722"], 2)
        elif what.endswith("admission"):
            kind = "URGENT" if what == "excluding admission" else "EMERGENCY"
            self.admissions.append([at, at + draw.choice([1, 30, 300]) * HOUR, kind, ["4280", "042"]])
            # An order that is written ahead of its admission would announce it.
            self.orders.append(("heparin" if kind == "URGENT" else "oxygen", at - DAY, at, len(self.admissions) - 1))
        else:
            # An admission after a death would be dropped as an error of the record.
            at = max(at, *(admission[0] for admission in self.admissions))
            self.death = {"dod": at.date(), "deathtime": draw.choice([at, None])}


def record_of(patient, copy):
    draw, record, by_day = random.Random(-patient), Record(patient), copy == AFTER_THE_DAY
    if copy == EARLIER:
        record.change(CHANGES[patient % len(CHANGES)], start_of(patient).replace(hour=23), draw)
    elif copy != AS_DRAWN:
        for what in sorted(draw.sample(CHANGES, draw.randint(1, 4)), key=CHANGES.index):
            # An index that is a day in a stay is at some unknown hour, so a discharge on that day may be after it.
            gaps = [SECOND, HOUR / 4, 3 * HOUR, DAY, 9 * DAY] + [-HOUR, -20 * HOUR] * (by_day and what == "discharge")
            record.change(what, index_of(patient, by_day).replace(microsecond=0) + draw.choice(gaps), draw)
    return record


RECORDS = {copy + patient: record_of(patient, copy) for copy in COPIES for patient in PATIENTS}


def write_extract(folder, format):
    tables, version = defaultdict(list), (9,) if format == "mimic4" else ()
    for subject, record in RECORDS.items():
        tables["patients"].append({"subject_id": subject, "dod": record.death.get("dod")})
        for visit, (start, end, kind, billed) in enumerate(record.admissions, 10 * subject):
            tables["admissions"].append((start, end, subject, visit, record.death.get("deathtime"), kind))
            tables["diagnoses_icd"] += [(code, *version, visit, subject) for code in billed]
        for drug, start, end, visit in record.orders:
            dates = (start, end) if version else (start.date(), end.date())
            tables["prescriptions"].append((drug, *dates, 10 * subject + visit, subject))
    return write_tables(folder, format, **tables)


def own_table(file, indexes):
    rows = [f"{subject},{index},{subject % 2}" for subject, index in indexes.items()]
    column = "index_time" if ":" in rows[0] else "index_date"
    file.write_text("\n".join([f"subject_id,{column},label", *rows]))
    return {"table": file}


def exclusions(folder, query, hindsight=False):
    (folder / "own.sql").write_text(query)
    criteria = [
        {"codes": ["rx/name/heparin"], "within": "index_stay"},
        {"codes": ["dx/ICD9CM/428*"], "within": 30},
        {"admission_types": ["URGENT"]},
        {"sql": folder / "own.sql"},
    ]
    return {"exclude": [criterion | {"hindsight": hindsight} for criterion in criteria]}


def seen_by_models(built, by_day=False):
    """For each patient with a sample at the index, all that is known of it but its label and who it is of."""
    rows = defaultdict(list)
    for name in ("visit_windows", "care_counts", "clinical_scores"):
        for row in built.table(name).to_pylist():
            rows[row.pop("sample_id")].append({column: row[column] for column in row.keys() - {"subject_id"}})
    return {
        row["subject_id"]: (row["age"], row["sex"], row["prior_stay"], rows[row["sample_id"]])
        for row in built.table("cohort").to_pylist()
        if row["index_time"] == index_of(row["subject_id"], by_day)
    }


def copies(seen, first):
    return {patient: seen[first + patient] for patient in PATIENTS if first + patient in seen}


@pytest.fixture(scope="module")
def study(tmp_path_factory, reused_build):
    @functools.cache
    def tables(format):
        folder = tmp_path_factory.mktemp(format)
        return Build(write_extract(folder / "source", format), folder / "out", reuse=reused_build).make("codes")

    return lambda format, out, task: Build(tables(format).source, out, task=task, reuse=tables(format).out)


@pytest.mark.parametrize(
    ("format", "name"),
    [("mimic3", "long_stay"), ("mimic4", "hospital_mortality"), ("mimic4", "own times"), ("mimic4", "own days")],
)
def test_a_change_shows_if_it_is_before_the_index_and_not_if_it_is_after(study, tmp_path, format, name):
    by_day, task = name == "own days", {"name": name}
    if name.startswith("own"):
        indexes = {subject: index_of(subject).date() if by_day else index_of(subject) for subject in RECORDS}
        task = own_table(tmp_path / "samples.csv", indexes)
    seen = seen_by_models(study(format, tmp_path / "out", task | exclusions(tmp_path, PRYING)), by_day)
    as_drawn, earlier = copies(seen, AS_DRAWN), copies(seen, EARLIER)
    assert len(PATIENTS) / 3 < len(as_drawn) < len(PATIENTS)
    assert copies(seen, AFTER_THE_DAY if by_day else AFTER_THE_TIME) == as_drawn
    assert [patient for patient, sample in as_drawn.items() if earlier.get(patient) == sample] == []


def test_in_hindsight_the_later_changes_decide_who_is_in_the_cohort(study, tmp_path):
    query = "SELECT sample_id FROM samples JOIN stays USING (subject_id) WHERE stays.end_date = index_date"
    built = study("mimic4", tmp_path / "out", {"name": "long_stay"} | exclusions(tmp_path, query, hindsight=True))
    seen = seen_by_models(built)
    assert 0 < len(copies(seen, AFTER_THE_TIME)) < len(copies(seen, AS_DRAWN)) / 2
    assert any("own.sql" in reason for reason in built.row_counts("cohort", "cohort")["dropped"])


def test_a_return_later_on_the_day_of_a_discharge_is_a_transfer_and_gives_no_sample(build, tmp_path):
    """Patients 1 and 2 are discharged before the index, which is at 00:30. Patient 2 comes back after it.

    Their stay then goes on, and a model would know them by the lack of its diagnoses. Patient 3 has no discharge time.
    """
    built = build(
        "mimic4",
        {"task": own_table(tmp_path / "samples.csv", dict.fromkeys((1, 2, 3), "2101-06-02 00:30:00"))},
        patients=[(1,), (2,), (3,)],
        admissions=[
            ("2101-06-01 00:30:00", "2101-06-02 00:10:00", 1),
            ("2101-06-01 00:30:00", "2101-06-02 00:10:00", 2),
            ("2101-06-02 18:00:00", "2101-06-09 12:00:00", 2),
            ("2101-06-01 00:30:00", None, 3),
        ],
        diagnoses_icd=[("I509", 10, 1, 1), ("I509", 10, 2, 2), ("I509", 10, 4, 3)],
    )
    assert (built.rows("cohort", "subject_id"), built.rows("visit_windows", "codes")) == ([1], [["dx/ICD10CM/I509"]])
    assert built.row_counts("cohort", "cohort")["dropped"] == {
        "between two admissions of one stay": 1,
        "the index stay has no usable end": 1,
    }
