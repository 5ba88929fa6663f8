"""Each open extract gives the same rows in every form. Later tables are functions of these rows."""

import os
from functools import cache

import pytest
from builds import Build
from reading.forms import FORMS, text_tables

EXTRACTS = ["mimic3-demo", "mimic4-demo", "mimic4-demo-omop", "synthea1k-omop", "synpuf100k-omop"]
PAIRS = [(extract, form) for extract in EXTRACTS for form in FORMS]
# By default every form meets one of the small extracts. All pairs take some minutes.
if not os.environ.get("EHRVEC_ALL_FORMS"):
    PAIRS = [(EXTRACTS[number % 4], form) for number, form in enumerate(FORMS)]


def contents(built):
    return {name: file.content for name, file in built.make("extract").built["extract"].output.manifest.files.items()}


@pytest.fixture(scope="module")
def clean(open_data, tmp_path_factory):
    @cache
    def of(extract):
        built = Build(open_data / extract, tmp_path_factory.mktemp("clean") / "out", compute={"buckets": 2})
        return text_tables(open_data / extract), built

    return of


@pytest.mark.parametrize(("extract", "form"), PAIRS)
def test_an_extract_saved_again_gives_identical_tables(clean, tmp_path, extract, form):
    tables, original = clean(extract)
    # Every synthetic death is on the first of a month, which no reader could tell from a day in January.
    order = {"31.01.2008": "day_first", "1/31/2008 0:00": "month_first"}.get(form) if "synpuf" in extract else None
    source = FORMS[form](tables, tmp_path / "source")
    again = Build(source, tmp_path / "out", reuse=original.make("visit_windows").out, reading={"date_order": order})
    assert contents(again) == contents(original)
    assert again.table("visit_windows") == original.table("visit_windows")
