"""A second implementation of the tasks, windows and criteria that go by the time of day, in plain loops."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatch

import pytest
from builds import Build
from extracts import write_tables

SECOND, HOUR, DAY = timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)
PLANNED = ["ELECTIVE", "SURGICAL SAME DAY ADMISSION", "AMBULATORY OBSERVATION", "NEWBORN"]
DIAGNOSES, DRUGS = ["4280", "42822", "4019", "25000", "5849"], ["heparin", "insulin", "aspirin"]


@dataclass
class Admission:
    id: int
    start: datetime
    discharge: datetime | None
    type: str
    diagnoses: list
    orders: list

    @property
    def usable(self):
        return bool(self.discharge) and 0 <= (self.discharge.date() - self.start.date()).days <= 365

    @property
    def end(self):
        return max(self.start, self.discharge) if self.usable else end_of(self.start)


@dataclass
class Patient:
    id: int
    born: int
    admissions: list = field(default_factory=list)
    death: datetime | None = None
    death_is_timed: bool = False


def end_of(moment):
    return datetime.combine(moment.date(), time.max)


def random_patient(number):
    """Most times are whole hours from each other, or a second off, so that they meet at the edges of the rules."""
    draw = random.Random(number)

    def hours(*choices):
        return draw.choice(choices) * HOUR + draw.choice([-1, 0, 0, 0, 1]) * SECOND

    patient = Patient(number, draw.choice([2050] * 8 + [2083, 2084]))
    start = datetime(2101, 12, draw.randint(1, 31), draw.choice([0, 1, 8, 12, 17, 23]))
    for visit in range(draw.randint(1, 5)):
        end = start + hours(-30, -1, 3, 12, 20, 22, 24, 24, 25, 30, 48, 100, 144, 168, 168, 200)
        times = [start + hours(-30, -2, 0, 5, 6, 12, 18, 24, 24, 25, 48, 168) for _ in range(draw.randint(0, 5))]
        kind = draw.choice([*PLANNED, "URGENT", "EMERGENCY", "EMERGENCY"])
        billed, orders = draw.sample(DIAGNOSES, draw.randint(1, 3)), [(draw.choice(DRUGS), at) for at in times]
        discharge = end if draw.random() > 0.05 else None
        patient.admissions.append(Admission(10 * number + visit, start, discharge, kind, billed, orders))
        start = end + hours(-10, 0, 2, 4, 12, 24, 24, 48, 24 * 29, 24 * 30, 24 * 31, 24 * 90, 24 * 358)
    if draw.random() < 0.4:
        last = draw.choice(patient.admissions)
        death = draw.choice([last.start + hours(20, 23, 24, 24, 25), (last.discharge or last.start) + hours(0, 3, 24)])
        patient.death, patient.death_is_timed = (death, True) if draw.random() < 0.6 else (end_of(death), False)
    return patient


PATIENTS = [random_patient(number) for number in range(800)]


def write_extract(folder, format):
    tables, version = defaultdict(list), (9,) if format == "mimic4" else ()
    for patient in PATIENTS:
        born = {"anchor_age": 2101 - patient.born} if version else {"dob": date(patient.born, 1, 1)}
        tables["patients"].append({"subject_id": patient.id, "dod": patient.death and patient.death.date()} | born)
        for one in patient.admissions:
            deathtime = patient.death if patient.death_is_timed else None
            tables["admissions"].append((one.start, one.discharge, patient.id, one.id, deathtime, one.type))
            tables["diagnoses_icd"] += [(code, *version, one.id, patient.id) for code in one.diagnoses]
            for drug, at in one.orders:
                written = at if version else datetime.combine(at.date(), time.min)
                tables["prescriptions"].append((drug, written, None, one.id, patient.id))
    return write_tables(folder, format, **tables)


class Stay(list):
    start = property(lambda self: min(one.start for one in self))
    end = property(lambda self: max(one.end for one in self))


def stays_of(patient):
    stays = []
    for one in sorted(patient.admissions, key=lambda one: one.start):
        if patient.death and one.start.date() > patient.death.date():
            continue
        if not stays or one.start.date() > stays[-1].end.date():
            stays.append(Stay())
        stays[-1].append(one)
    return stays


def events_of(patient, format):
    """Each token with the time from which it is known."""
    events, kept = [], []
    for stay in stays_of(patient):
        kept += stay
        events += [(f"dx/ICD9CM/{code}", stay.end) for one in stay for code in one.diagnoses]
    for one in patient.admissions:
        for drug, at in one.orders:
            known = max(at, one.start) if one in kept else at
            events.append((f"rx/name/{drug}", known if format == "mimic4" else end_of(known)))
    return events


def index_and_label(name, patient, stay):
    if name == "unplanned_readmission":
        unplanned = [other for other in stays_of(patient) if any(one.type not in PLANNED for one in other)]
        return end_of(stay.end), any(0 < (other.start.date() - stay.end.date()).days <= 30 for other in unplanned)
    index = stay.start + 24 * HOUR
    if not any(one.start <= index < one.end for one in stay):
        return None, None
    if name == "long_stay":
        return index, stay.end - stay.start > 168 * HOUR
    return index, bool(patient.death) and patient.death.date() <= stay.end.date()


def meets(criterion, stay, events, index):
    until = max(index, end_of(stay.end)) if criterion.get("hindsight") else index
    if "admission_types" in criterion:
        return any(one.type in criterion["admission_types"] and one.start <= until for one in stay)
    within, days = criterion.get("within", "ever"), set()
    for token, known in events:
        if within == "index_stay":
            counts = stay.start.date() <= known.date() <= stay.end.date()
        else:
            counts = within == "ever" or index - known < within * DAY
        if counts and known <= until and any(fnmatch(token, pattern) for pattern in criterion["codes"]):
            days.add(known.date())
    return len(days) >= criterion.get("at_least", 1)


def windows_of(task, events, index):
    """On how many days each token is recorded in each window."""
    width, count, days = task.get("window_hours", 24 * 90) * HOUR, task.get("window_count", 4), set()
    for token, known in events:
        if index - count * width < known <= index:
            days.add((count - 1 - (index - known) // width, token, known.date()))
    return dict(Counter((window, token) for window, token, _ in days))


def plain_samples(task, format):
    samples = {}
    for patient in PATIENTS:
        events = events_of(patient, format)
        for stay in stays_of(patient):
            index, label = index_and_label(task["name"], patient, stay)
            if (
                index
                and all(one.usable for one in stay)
                and index.year - patient.born >= 18
                and not (patient.death and patient.death <= index)
                and all(meets(criterion, stay, events, index) for criterion in task.get("include", []))
                and not any(meets(criterion, stay, events, index) for criterion in task.get("exclude", []))
            ):
                samples[patient.id, index] = label, windows_of(task, events, index)
    return samples


def built_samples(built):
    windows = defaultdict(dict)
    for row in built.table("visit_windows").to_pylist():
        for token, count in zip(row["codes"], row["counts"], strict=True):
            windows[row["sample_id"]][row["window_index"], token] = count
    cohort = built.table("cohort").to_pylist()
    samples = {(row["subject_id"], row["index_time"]): (row["label"], windows[row["sample_id"]]) for row in cohort}
    assert len(samples) == len(cohort)
    return samples


HEART_FAILURE, HEPARIN, ANY_DRUG = ({"codes": [code]} for code in ("dx/ICD9CM/428*", "rx/name/heparin", "rx/name/*"))
URGENT = {"admission_types": ["URGENT"]}
TASKS = {
    "readmission": {"name": "unplanned_readmission"},
    "mortality": {"name": "hospital_mortality", "window_hours": 6, "window_count": 8},
    "criteria at discharge": {
        "name": "unplanned_readmission",
        "window_hours": 36,
        "include": [HEART_FAILURE | {"within": "index_stay"}, ANY_DRUG | {"at_least": 2}],
        "exclude": [URGENT, HEPARIN | {"within": 2}],
    },
    "criteria in a stay": {
        "name": "long_stay",
        "window_hours": 12,
        "include": [ANY_DRUG | {"within": "index_stay"}],
        "exclude": [URGENT, HEART_FAILURE | {"within": 30}, HEPARIN | {"at_least": 2}],
    },
    "criteria in hindsight": {
        "name": "long_stay",
        "include": [HEART_FAILURE | {"within": "index_stay", "hindsight": True}],
        "exclude": [URGENT | {"hindsight": True}, HEPARIN | {"within": 1, "at_least": 2, "hindsight": True}],
    },
}


@pytest.fixture(scope="module", params=["mimic3", "mimic4"])
def tables(request, tmp_path_factory, reused_build):
    folder = tmp_path_factory.mktemp(request.param)
    return Build(write_extract(folder / request.param, request.param), folder / "out", reuse=reused_build).make("codes")


@pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))
def test_every_sample_is_that_of_the_plain_implementation(tables, build_from, task):
    expected = plain_samples(task, tables.source.name)
    labels = Counter(label for label, _ in expected.values())
    assert min(labels[True], labels[False]) >= 20
    assert built_samples(build_from(tables.source, task=task, reuse=tables.out)) == expected


@pytest.mark.parametrize(
    ("extract", "figures"),
    [
        ("mimic3-demo", {"hospital_mortality": (117, 30), "long_stay": (117, 59)}),
        ("mimic4-demo", {"hospital_mortality": (243, 14), "long_stay": (243, 92)}),
    ],
)
def test_the_demos_give_the_known_samples_and_outcomes(open_data, build_from, extract, figures):
    """Those of `unplanned_readmission` are in test_open_extracts.py."""
    settings = {}
    for task, expected in figures.items():
        built = build_from(open_data / extract, task=task, **settings)
        labels = built.rows("cohort", "label")
        assert (len(labels), sum(labels)) == expected
        settings = {"reuse": built.out}
