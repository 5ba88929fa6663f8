"""A built study, for Python and notebooks."""

from collections.abc import Sequence
from datetime import date
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from ehrvec.pipeline import queries
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.queries.codes import Kind, Which
from ehrvec.pipeline.queries.patients import By
from ehrvec.pipeline.records import SPLITS
from ehrvec.progress import watching

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from ehrvec.models.estimator import Labelled, RiskModel
    from ehrvec.pipeline.features.fitted_features import Features
    from ehrvec.pipeline.settings import Settings

_SAMPLE_ORDER = ["subject_id", "index_date", "sample_id"]


def open(out: Path | str) -> "Study":
    """The study in an output folder. Nothing is built."""
    return Study(out)


def compare(*studies: "Path | str | Study") -> "pd.DataFrame":
    """One row a study and model, with its test AUROC.

    Where a study shares test samples with the first, `difference` is its AUROC minus that of the first study's model of
    the same name on those samples, with a paired 95% interval.
    """
    from ehrvec.pipeline.queries.comparing import as_table, side_by_side

    return as_table(side_by_side([Build(one.folder if isinstance(one, Study) else one) for one in studies]))


class Study:
    """An output folder. Each part is loaded when it is first used, and again only if it has been rebuilt.

    Its tables and figures are exact, and as confidential as the extract. Its summary is fit to share.
    """

    def __init__(self, out: Path | str) -> None:
        self._build = Build(out)

    @property
    def folder(self) -> Path:
        return self._build.folder

    @property
    def settings(self) -> "Settings":
        """Those that its assets were built with."""
        from ehrvec.pipeline.settings.recorded import recorded_settings

        last = next((name for name in ("report", "evaluation", "features") if self._build.has(name)), "cohort")
        return recorded_settings(self._build.open(last))

    def table(self, name: str) -> "pd.DataFrame":
        """Any asset's table, such as `stays` or `codes`."""

        def load() -> "pd.DataFrame":
            tables = sorted({path.parent.name for path in self.folder.glob("*/*.parquet")})
            if name not in tables:
                raise EhrvecError(f"{name} is no table of this study. It has: {', '.join(tables)}.")
            rows = self._build.open(name)[name].table().read()
            if set(_SAMPLE_ORDER) <= set(rows.column_names):
                rows = rows.sort_by([(column, "ascending") for column in _SAMPLE_ORDER])
            return cast("pd.DataFrame", rows.to_pandas())

        return self._build.once(("table", name), load).copy()

    @property
    def cohort(self) -> "pd.DataFrame":
        """One row a sample, by patient and index date."""
        return self.table("cohort")

    @property
    def predictions(self) -> "pd.DataFrame":
        """One row a model, repeat and sample."""
        return self.table("predictions")

    @property
    def metrics(self) -> "pd.DataFrame":
        """One row a `model` and `metric`, on test patients: its `value`, the `low` and `high` end of its 95% interval,
        and its `sd` over repeats."""
        from ehrvec.pipeline.queries.studies import metrics

        return self._build.once(metrics, lambda: metrics(self._build)).copy()

    @property
    def leads(self) -> "pd.DataFrame":
        """One row a model: by how much the `best` on validation patients leads it in test AUROC, with an interval."""
        from ehrvec.pipeline.queries.studies import leads

        return leads(self._build)

    def samples(self, split: Literal["train", "validation", "test"], fold: int | None = None) -> "Labelled":
        """What a model is fitted to, and the labels. They are in the order of that split's rows in `cohort`.

        Under cross-validation, `fold` names the one whose patients are the test split.
        """
        from ehrvec.pipeline.folds import output_in_fold
        from ehrvec.pipeline.training.fits import TrainingData

        if split not in SPLITS:
            raise EhrvecError(f"There is no split {split!r}. Choose from {', '.join(SPLITS)}.")
        outputs, folds = self._build.open("bundle", "features"), self.settings.split.folds or 0
        if fold not in range(folds) and (fold is not None or (folds and split == "test")):
            raise EhrvecError(f"Give a fold from 0 to {folds - 1}." if folds else "This study has no folds.")
        if fold is not None:
            outputs = {name: output_in_fold(output, fold) for name, output in outputs.items()}
        data = TrainingData.of(outputs, "youden")
        return self._build.once(("samples", split, fold), lambda: data.labelled(split))

    @property
    def vectors(self) -> "NDArray[np.float32]":
        """The standardised vector of each code of `samples`. `table("bundle")` names the codes."""
        return self._features.vectors

    @property
    def groups(self) -> "NDArray[np.int32]":
        """The number of each code's clinical group."""
        return self._features.groups

    @property
    def _features(self) -> "Features":
        from ehrvec.pipeline.features.fitted_features import Features

        return self._build.once(Features, lambda: Features.load(self._build.open("bundle")["bundle"].folder))

    def model(self, name: str | None = None) -> "RiskModel":
        """A model's first fit. By default the one that `predict` takes."""
        from ehrvec.pipeline.queries.patient_sample import explained_model

        return explained_model(self._build, name)[0].fit.estimator

    def neighbours(
        self, code: str, kind: Kind | None = None, embedding: Which | None = None, top: int = 10
    ) -> "pd.DataFrame":
        """The codes nearest to one, which is given by its token, bare code or name."""
        return queries.neighbours(self._build, code, kind, embedding, top)

    def similar(
        self,
        patient: int | str | None = None,
        day: date | str | None = None,
        *,
        stay: bool = False,
        drugs: Sequence[str] = (),
        by: By = "treatment",
        top: int = 5,
    ) -> "pd.DataFrame":
        """The other patients most like a patient's day or stay, by default their latest stay, or like some drugs."""
        return queries.similar(self._build, patient, day, stay=stay, drugs=drugs, by=by, top=top)

    def explain(self, patient: int | str, day: date | str | None = None, model: str | None = None) -> "pd.DataFrame":
        """One row a code and window behind a patient's risk. The frame's `attrs` hold the risk."""
        return queries.explain(self._build, patient, day, model)

    def predict(
        self,
        source: Path | str,
        *,
        as_of: date | str | None = None,
        model: str | None = None,
        top: int | None = None,
        table: Path | str | None = None,
        config: Path | str | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> "pd.DataFrame":
        """The patients of an extract by rank of risk, by default on its data end and by the best model.

        They are those of the model's cohort, or those of `table`, a file of subject_id and optionally index_date.
        """
        from ehrvec.assets import predict
        from ehrvec.pipeline.settings.loading import keyword_settings

        given = keyword_settings(config, **settings)
        with watching(progress) as watcher:
            return predict(
                self.folder, source, as_of=as_of, model=model, top=top, table=table, settings=given, watcher=watcher
            )

    def validate(
        self,
        source: Path | str,
        out: Path | str,
        *,
        site: Literal["same", "other"],
        model: str | None = None,
        recalibrate: bool = False,
        config: Path | str | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> "Study":
        """Evaluate a model, as it is, on another extract. At the `same` site only its own test patients count."""
        from ehrvec.assets import validate
        from ehrvec.pipeline.settings.loading import keyword_settings

        given = keyword_settings(config, **settings)
        with watching(progress) as watcher:
            validate(
                self.folder,
                source,
                out,
                site=site,
                model=model,
                recalibrate=recalibrate,
                settings=given,
                watcher=watcher,
            )
        return Study(out)

    def export(self, folder: Path | str, model: str | None = None, keep_rare: bool = False) -> Path:
        """Write a model, by default the best, to a new folder that can go to another site. Returns that folder."""
        queries.export(self._build, folder, model, keep_rare)
        return Path(folder).expanduser()

    def summary(self) -> list[str]:
        """The study in a few lines that are fit to share, and where its report is."""
        from ehrvec.pipeline.report.summary import closing_lines

        try:
            self._build.open("report")
        except EhrvecError:
            return [
                f"{self._build.identity.task['name']} in {self._build.named}. Its report is not built, or out of date."
            ]
        return closing_lines(self._build.named)

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        return paragraphs(self.summary())


def paragraphs(lines: Sequence[str]) -> str:
    first, *others = map(escape, lines)
    return f"<p><strong>{first}</strong></p>" + "".join(f"<p>{line}</p>" for line in others)
