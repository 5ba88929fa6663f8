"""Two extracts side by side: who is in them, and which codes."""

from ehrvec.pipeline.analysis.comparison.previous import Outputs, best_model
from ehrvec.pipeline.database import Database
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, Tagged, code, count, figure, number, row, share_of
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.tokens import label

LISTED_CODES = 10


def headline(outputs: Outputs) -> Tree:
    """What a build knows of itself."""
    cohort, model = outputs["cohort"].statistics.get("all", {}), best_model(outputs)
    samples, outcomes = (cohort.get(name, count(0)) for name in ("samples", "positive"))
    return {
        "patients": outputs["patients"].statistics["rows"],
        "stays": outputs["stays"].statistics["rows"],
        "samples": samples,
        "outcomes": outcomes,
        "outcome_rate": share_of(outcomes, samples),
        "model": model,
        "auroc": model and outputs["evaluation"].statistics["models"][model]["auroc"],
    }


def identities(database: Database, before: Tagged, now: Tagged) -> Tree:
    in_both, changed, keys_in_both, moved = database.row("analysis/comparison/identities")
    return {
        "in_both": count(in_both),
        "gone": count(max(number(before) - in_both, 0)),
        "new": count(max(number(now) - in_both, 0)),
        "changed": count(changed),
        "keys_in_both": count(keys_in_both),
        "moved": count(moved),
    }


def code_mix(database: Database, before: Tagged, now: Tagged) -> Tree:
    """`before` and `now` are the patients of each extract."""
    database.create("analysis/comparison/paired_codes")
    values = {"fewest": FEWEST_PATIENTS, "everyone_before": number(before), "everyone_now": number(now)}
    kinds = database.query("analysis/comparison/code_mix", **values).fetchall()
    moved = database.query("analysis/comparison/moved_codes", **values, listed=LISTED_CODES).fetchall()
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
