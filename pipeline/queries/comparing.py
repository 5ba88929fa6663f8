"""Several studies side by side."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.estimates import Draws
from ehrvec.models.statistics.ranking import auroc
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.intervals import Groups, tagged
from ehrvec.pipeline.disclosure import count, exact
from ehrvec.pipeline.engine import Files, Tree, seed_for
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.records import Evaluated, ExtractRead, Predicted
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.training.predictions import predictions_file

_PAIRED = {"difference": "value", "difference_low": "low", "difference_high": "high"}


def side_by_side(builds: Sequence[Build]) -> list[Tree]:
    """One entry a study, of tagged values. Each model has its test AUROC, and that minus the first study's."""
    if len(builds) < 2:
        raise EhrvecError("Give two or more studies to compare.")
    studies = []
    for build in builds:
        evaluated = Evaluated.of(build.open("evaluation"))
        models = {
            model: {"auroc": found["auroc"]} | ({} if build is builds[0] else _paired(builds[0], build, model))
            for model, found in evaluated.models.items()
        }
        names = {"study": str(build.named), "task": build.identity.task["name"]}
        studies.append(names | evaluated.test | {"differs_in": _differences(builds[0], build), "models": models})
    return studies


def as_table(studies: list[Tree]) -> pd.DataFrame:
    """One row a study and model, exactly. What cannot be estimated is NaN."""
    table = pd.DataFrame(
        {"study": one["study"], "task": one["task"], "model": model}
        | {"test_samples": one["samples"], "test_outcomes": one["outcomes"], "auroc": found["auroc"]["value"]}
        | {"low": found["auroc"]["low"], "high": found["auroc"]["high"], "shared_samples": found.get("shared_samples")}
        | {name: found.get("difference", {}).get(part) for name, part in _PAIRED.items()}
        for one in exact(studies)
        for model, found in one["models"].items()
    )
    return table.assign(**{name: pd.to_numeric(table[name], errors="coerce") for name in table.columns[3:]})


def _differences(first: Build, other: Build) -> list[str]:
    """By name alone, since a value may be a path."""

    def differing(ours: Tree, theirs: Tree) -> Iterator[str]:
        for name in (name for name in ours if ours[name] != theirs.get(name)):
            nested = isinstance(ours[name], dict) and isinstance(theirs.get(name), dict) and name != "custom"
            yield from (f"{name}.{inner}" for inner in differing(ours[name], theirs[name])) if nested else [name]

    outputs = [build.open("evaluation") for build in (first, other)]
    files = {tuple(ExtractRead.of(own).file_hashes) for own in outputs}
    return ["source"] * (len(files) > 1) + [*differing(*(recorded_settings(own).model_dump() for own in outputs))]


def _fits(build: Build, model: str) -> list[Files]:
    predictions = build.open("predictions")["predictions"]
    repeats = Predicted.of(predictions).repeats.get(model, 0)
    return [predictions.files(predictions_file(model, repeat)) for repeat in range(repeats)]


def _paired(first: Build, other: Build, model: str) -> Tree:
    """A sample is shared if both test the same patient at the same index. Each judges it by its own label."""
    fits = [_fits(build, model) for build in (first, other)]
    formats = {ExtractRead.of(build.open("extract")).format for build in (first, other)}
    if not all(fits) or len(formats) > 1:
        return {}
    tested = [own[0].read(["sample_id", "subject_id", "boolean_value"], split="test") for own in fits]
    ids = pa.array(np.intersect1d(*(rows["sample_id"].to_numpy() for rows in tested)))
    shared = [rows.take(pc.index_in(ids, rows["sample_id"])) for rows in tested]
    ours, theirs = (Outcomes.of(rows["subject_id"], rows["boolean_value"]) for rows in shared)
    size = {"shared_samples": count(len(ids), ours.patients())}
    classes: Groups = (*ours.classes(), *theirs.classes())
    if not all(classes):
        return size
    settings = recorded_settings(first.open("evaluation"))
    bootstrap = Bootstrap(ours.patient_of, settings.evaluation.bootstrap_draws, seed_for(settings.seed, "bootstrap"))

    def aurocs(repeats: list[Files], outcomes: Outcomes) -> Draws:
        measures = [auroc(outcomes.labels, Scored.read(files, ids, outcomes).risks) for files in repeats]
        return Draws.of(found["auroc"] for found in bootstrap.run([(np.ones(len(ids), bool), one) for one in measures]))

    return size | {"difference": tagged(aurocs(fits[1], theirs) - aurocs(fits[0], ours), classes)}
