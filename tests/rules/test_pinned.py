"""The tables and predictions of the open extracts stay as they are. After a change that is meant, pin them again:

EHRVEC_PIN=1 pytest tests/rules/test_pinned.py
"""

import hashlib
import json
import os
from pathlib import Path

import pytest

PINNED = Path(__file__).with_name("pinned.json")
STUDIES = {
    "mimic3-demo": "readmission",
    "mimic4-demo": "unplanned_readmission",
    "mimic4-demo-omop": "readmission",
    "synthea1k-omop": "hospitalization",
}
TABLES = "patients visits stays observation_periods events splits codes daily_contexts visit_contexts cohort"
TABLES += " visit_windows care_counts features"
# Tests of their own hold these to a second implementation.
NOT_PINNED = {"start_time", "end_time", "death_time", "known_at", "index_time", "fold", "covariates", "scores"}
# These two read no code vectors, whose last digits depend on the processor.
MODELS = ["lr", "utilisation"]


@pytest.mark.parametrize("extract", STUDIES)
def test_tables_and_predictions_are_as_pinned(open_data, build_from, extract):
    built = build_from(
        open_data / extract, task=STUDIES[extract], models={"fit": MODELS}, visit_embeddings={"dimensions": 2}
    )
    columns = {
        name: [one for one in built.table(name).column_names if one not in NOT_PINNED] for name in TABLES.split()
    }
    tables = {
        name: hashlib.sha256(repr(built.rows(name, *own)).encode()).hexdigest()[:16] for name, own in columns.items()
    }
    risks = built.table("predictions").to_pandas().groupby(["model", "split", "boolean_value"])
    means = {" ".join(map(str, key)): mean for key, mean in risks["predicted_boolean_probability"].mean().items()}
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    if os.environ.get("EHRVEC_PIN"):
        pinned[extract] = {"tables": tables, "mean risks": {key: round(mean, 6) for key, mean in means.items()}}
        PINNED.write_text(json.dumps(pinned, indent=1) + "\n")
    assert tables == pinned[extract]["tables"]
    assert means == pytest.approx(pinned[extract]["mean risks"], abs=1e-5)
