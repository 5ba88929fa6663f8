"""A study's metrics as a table, and several studies side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.estimates import Draws, estimate
from ehrvec.models.statistics.ranking import auroc
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.evaluation.verdict import RESULTS
from ehrvec.pipeline.disclosure import exact, number
from ehrvec.pipeline.engine import Outputs, Tree, seed_for
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.records import Evaluated, Predicted
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.training.predictions import predictions_file

_ESTIMATE = ["value", "low", "high"]


def metrics(build: Build) -> pd.DataFrame:
    """One row a model and metric, on test patients, exactly. What cannot be estimated is NaN."""
    models = exact(build.open("evaluation")["evaluation"].files(RESULTS).json()["models"])
    rows = [{"model": model, "metric": name, **found} for model, own in models.items() for name, found in own.items()]
    table = pd.DataFrame(rows, columns=["model", "metric", *_ESTIMATE, "sd"])
    return _with_numbers(table, [*_ESTIMATE, "sd"])


def leads(build: Build) -> pd.DataFrame:
    """One row a model: the test AUROC of the `best` on validation patients minus its own, with a paired interval."""
    verdict = exact(Evaluated.of(build.open("evaluation")).verdict)
    rows = [{"best": verdict["best"], "model": model, **found} for model, found in verdict["gaps"].items()]
    return _with_numbers(pd.DataFrame(rows, columns=["best", "model", *_ESTIMATE]), _ESTIMATE)


def _with_numbers(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    return table.assign(**{name: pd.to_numeric(table[name], errors="coerce") for name in columns})


def side_by_side(builds: Sequence[Build]) -> pd.DataFrame:
    """One row a study and model: its test AUROC, and that minus the first study's on the test samples of both."""
    rows = []
    for build in builds:
        test, found = Evaluated.of(build.open("evaluation")).test, metrics(build).query("metric == 'auroc'")
        sizes = {"test_samples": number(test["samples"]), "test_outcomes": number(test["outcomes"])}
        for own in found.to_dict("records"):
            row = {"study": str(build.named), "task": build.identity.task["name"], "model": own["model"], **sizes}
            row |= dict(zip(("auroc", "low", "high"), (own[name] for name in _ESTIMATE), strict=True))
            rows.append(row | ({} if build is builds[0] else _paired(builds[0], build, own["model"])))
    paired = ["shared_samples", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=[*rows[0], *paired])


def _paired(first: Build, other: Build, model: str) -> Tree:
    """A sample is shared if it is tested in both, with the same patient, index date and label."""
    outputs = [build.open("predictions") for build in (first, other)]
    if any(model not in Predicted.of(own).repeats for own in outputs):
        return {}
    columns = ["sample_id", "subject_id", "boolean_value"]
    tested = (own["predictions"].files(predictions_file(model, 0)).read(columns, split="test") for own in outputs)
    ours, theirs = (rows.select(columns) for rows in tested)
    shared = ours.join(theirs, columns, join_type="inner").sort_by("sample_id")
    outcomes = Outcomes.of(shared["subject_id"], shared["boolean_value"])
    if not all(outcomes.classes()):
        return {"shared_samples": len(shared)}
    settings = recorded_settings(first.open("evaluation"))
    bootstrap = Bootstrap(
        outcomes.patient_of, settings.evaluation.bootstrap_draws, seed_for(settings.seed, "bootstrap")
    )

    def aurocs(own: Outputs) -> Draws:
        files = (
            own["predictions"].files(predictions_file(model, at)) for at in range(Predicted.of(own).repeats[model])
        )
        risks = (Scored.read(one, shared["sample_id"], outcomes).risks for one in files)
        found = bootstrap.run([(np.ones(len(shared), bool), auroc(outcomes.labels, risk)) for risk in risks])
        return Draws.of(repeat["auroc"] for repeat in found)

    gap = estimate(aurocs(outputs[1]) - aurocs(outputs[0]))
    return {
        "shared_samples": len(shared),
        "difference": gap.value,
        "difference_low": gap.low,
        "difference_high": gap.high,
    }
