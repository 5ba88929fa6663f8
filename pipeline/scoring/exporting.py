"""A fitted model as one folder that can go to another site."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, shareable
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.evaluation.stages import RESULTS, evaluation, read_results
from ehrvec.pipeline.extract.frozen import (
    BUNDLE,
    CARD,
    CONTENTS,
    FIT,
    INFO,
    ROLLUPS,
    ModelInfo,
    is_validated,
    patients_fingerprint,
)
from ehrvec.pipeline.learning.bundle import Bundle
from ehrvec.pipeline.learning.fits import Fit, fit_files
from ehrvec.pipeline.learning.known_codes import known_shares
from ehrvec.pipeline.scoring.card import model_card
from ehrvec.pipeline.scoring.case_mix import case_mix
from ehrvec.pipeline.settings.learning import ModelName
from ehrvec.pipeline.store.manifest import Facts, sha256
from ehrvec.pipeline.store.output import Files, Output, recorded_settings
from ehrvec.pipeline.store.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.vectors import vector_column

# The arrays of a saved model that have a row a token.
_BY_TOKEN = ("vectors", "loadings")


@dataclass(frozen=True)
class Export:
    info: ModelInfo
    bundle: Files
    fit: Files
    rollups: Files

    @classmethod
    def of(cls, outputs: Mapping[str, Output], name: str | None, keep_rare: bool) -> "Export":
        """A build's first repeat of the named model, by default of the best on validation patients."""
        results = read_results(outputs["evaluation"].files(RESULTS))
        name = name or results["verdict"]["best"] or next(iter(results["models"]))
        if name not in results["models"]:
            raise EhrvecError(f"This build has no fitted model {name!r}. It has: {', '.join(results['models'])}.")
        settings, extract = recorded_settings(outputs), outputs["extract"].facts
        info = ModelInfo(
            ehrvec_version=version("ehrvec"),
            model=cast(ModelName, name),
            format=extract["format"],
            synthetic=extract["synthetic"],
            # The data end is of one extract, and a path is of one site.
            task=settings.task.model_copy(update={"data_end": None, "table": None}),
            split=settings.split,
            codes=settings.codes,
            patients_fingerprint=patients_fingerprint(extract),
            training=shareable(case_mix(results, "train") | {"known_codes": known_shares(outputs["features"].facts)}),
            performance=shareable(results["test"] | results["models"][name]),
            rare_tokens_kept=keep_rare,
            files={},
        )
        return cls(
            info, outputs["bundle"].files(*BUNDLE), outputs[name].files(*fit_files(0)), outputs["rollups"].table()
        )

    def write(self, folder: Path) -> None:
        bundle, fit, rollups = Bundle.load(self.bundle.folder), Fit.load(*self.fit.paths), self.rollups.read()
        patients = bundle.vocabulary["patients"].to_numpy()
        kept = (patients >= FEWEST_PATIENTS) | self.info.rare_tokens_kept
        if not kept.any():
            raise EhrvecError(f"No code of this model has {FEWEST_PATIENTS} training patients, so none may be shared.")
        if not self.info.rare_tokens_kept:
            rollups = rollups.filter(pc.greater_equal(rollups["patients"], FEWEST_PATIENTS))
        _without_counts(bundle, kept).save(folder)
        pq.write_table(rollups.select(["token", "stands_as"]), folder / ROLLUPS)
        saved = fit.estimator.pack()
        for name in [name for name in saved.arrays if name.endswith(_BY_TOKEN)]:
            saved.arrays[name] = saved.arrays[name] * kept[:, None]
        saved.write(folder / FIT[0])
        fit.summary.model_copy(update={"history": [], "validation_loss": None}).write(folder / FIT[1])
        info = self.info.model_copy(update={"files": {name: sha256(folder / name) for name in CONTENTS}})
        (folder / CARD).write_text(
            model_card(info, int(kept.sum()), int((~kept).sum()), fit.summary.threshold), "utf-8"
        )
        info.write(folder / INFO)


def _without_counts(bundle: Bundle, kept: np.ndarray) -> Bundle:
    """A token that is not kept leaves an empty row, since the weights know tokens by their position."""
    texts = ("token", "name", "group_token", "group_name")
    columns = {name: pc.if_else(kept, bundle.vocabulary[name], pa.scalar(None, pa.string())) for name in texts}
    return Bundle(pa.table(columns | {"vector": vector_column(bundle.vectors * kept[:, None])}), bundle.scaling)


@stage("scoring", deps=(evaluation,), kinds=("pytorch",))
def model(plan: Plan) -> list[Job]:
    """The best model on validation patients, exported: fit to go to another site."""
    if is_validated(plan.lineage["frozen_model"]):
        raise Skip("a model is being validated")
    return [job("export", _export, Export.of(plan.lineage, None, keep_rare=False))]


def _export(work: Work, export: Export) -> Facts:
    try:
        export.write(work.folder)
    except EhrvecError as refusal:
        raise Skip(str(refusal).rstrip(".")) from None
    return {"model": export.info.model}
