"""Two extracts side by side: their sizes and their codes."""

from ehrvec.pipeline.analysis.comparison.previous import best_model
from ehrvec.pipeline.database import Database
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, Tagged, code, count, figure, number, row, share_of
from ehrvec.pipeline.engine import Outputs, Tree
from ehrvec.pipeline.records import CohortCounts, Evaluated, PatientCounts, StayCounts
from ehrvec.pipeline.tokens import label
from ehrvec.sql import Sql

LISTED_CODES = 10
_PAIRED, _MIX, _MOVED = (Sql(f"analysis/comparison/{name}") for name in ("paired_codes", "code_mix", "moved_codes"))


def headline(outputs: Outputs) -> Tree:
    """What a build knows of itself."""
    cohort, model = CohortCounts.of(outputs).all, best_model(outputs)
    return {
        "patients": PatientCounts.of(outputs).rows,
        "stays": StayCounts.of(outputs).rows,
        "samples": cohort.samples,
        "outcomes": cohort.positive,
        "outcome_rate": share_of(cohort.positive, cohort.samples),
        "model": model,
        "auroc": model and Evaluated.of(outputs).models[model]["auroc"],
    }


def code_mix(database: Database, before: Tagged, now: Tagged) -> Tree:
    """`before` and `now` are the patients of each extract."""
    database.create(_PAIRED)
    values = {"fewest": FEWEST_PATIENTS, "everyone_before": number(before), "everyone_now": number(now)}
    kinds = database.execute(_MIX, **values).fetchall()
    moved = database.execute(_MOVED, **values, listed=LISTED_CODES).fetchall()
    return {
        "kinds": {
            kind: {
                "before": share_of(count(rows_before, patients_before), before),
                "now": share_of(count(rows_now, patients_now), now),
                "distance": figure(distance, patients_before, patients_now),
            }
            for kind, rows_before, patients_before, rows_now, patients_now, distance in kinds
        },
        "moved_codes": [
            row(
                {
                    "code": code(label(token, name), max(patients_before, patients_now)),
                    "before": share_of(count(patients_before), before),
                    "now": share_of(count(patients_now), now),
                },
                abs(patients_now - patients_before),
            )
            for token, name, patients_before, patients_now in moved
        ],
    }
