"""All that turns a sample's rows into a model's input, in training and in scoring alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy
from numpy.typing import NDArray

from ehrvec.models.samples import SCORES, Samples
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, count
from ehrvec.pipeline.engine import Files, Skip, Tree, Work
from ehrvec.pipeline.engine.manifest import Record
from ehrvec.pipeline.features.covariates import Covariate, covariate_cells
from ehrvec.pipeline.matrices import token_matrix, vector_column, vector_rows

FEATURE_FILES = _VOCABULARY, _SCALING = "vocabulary.parquet", "scaling.json"


class Scaling(Record):
    """Of age, sex and prior stay, and of the user's covariates."""

    means: list[float]
    deviations: list[float]
    covariates: Sequence[Covariate] = ()

    @classmethod
    def fit(cls, samples: pa.Table, covariates: Sequence[str]) -> "Scaling":
        """It is exported, so it is rounded, and is the same for any number of samples under 11 in either class."""
        static = _static(samples)
        least = min(FEWEST_PATIENTS / len(static), 0.5)
        ages, shares = static[:, :1], static[:, 1:].mean(axis=0).clip(least, 1 - least)
        means = np.append(ages.mean(), shares)
        deviations = np.append(_deviations(ages), np.sqrt(shares * (1 - shares)))
        own = [
            Covariate.fit(name, covariate_cells(samples, at), samples["subject_id"])
            for at, name in enumerate(covariates)
        ]
        return cls(means=means.round(1).tolist(), deviations=deviations.round(1).clip(0.1).tolist(), covariates=own)


@dataclass(frozen=True)
class Features:
    vocabulary: pa.Table
    """One row a token: its name, its group, its training patients and its standardised vector."""
    scaling: Scaling

    @classmethod
    def fit(cls, embedding: pa.Table, training_samples: pa.Table, covariates: Sequence[str]) -> "Features":
        vectors = vector_rows(embedding["vector"]).astype(np.float64)
        standardised = ((vectors - vectors.mean(axis=0)) / _deviations(vectors)).astype(np.float32)
        vocabulary = embedding.drop_columns("vector").append_column("vector", vector_column(standardised))
        return cls(vocabulary, Scaling.fit(training_samples.sort_by("sample_id"), covariates))

    @classmethod
    def load(cls, folder: Path) -> "Features":
        return cls(
            pq.read_table(folder / _VOCABULARY, partitioning=None),
            Scaling.model_validate_json((folder / _SCALING).read_bytes()),
        )

    def save(self, folder: Path) -> None:
        pq.write_table(self.vocabulary, folder / _VOCABULARY)
        self.scaling.write(folder / _SCALING)

    @property
    def vectors(self) -> NDArray[np.float32]:
        return vector_rows(self.vocabulary["vector"])

    @property
    def groups(self) -> NDArray[np.int32]:
        """Each token's group, numbered in order of first appearance."""
        return np.asarray(self.vocabulary["group_token"].combine_chunks().dictionary_encode().indices)

    def scaled(self, samples: pa.Table) -> NDArray[np.float32]:
        """Age, sex, prior stay and the covariates."""
        own = (one.encoded(covariate_cells(samples, at)) for at, one in enumerate(self.scaling.covariates))
        return np.hstack([(_static(samples) - self.scaling.means) / self.scaling.deviations, *own], dtype=np.float32)

    def transform(
        self, samples: pa.Table, windows: pa.Table, care: pa.Table, scores: pa.Table, window_count: int
    ) -> Samples:
        """Rows of `cohort`, with their windows, counts of care and clinical scores. Unknown codes are left out."""
        counts = token_matrix(windows["codes"], self.vocabulary["token"].combine_chunks(), windows["counts"]).tocoo()
        positions = pc.index_in(windows["sample_id"], value_set=samples["sample_id"].combine_chunks()).to_numpy()
        rows = positions.astype(np.int64) * window_count + windows["window_index"].to_numpy()
        shape = (len(samples) * window_count, len(self.vocabulary))
        care, scores = (own.take(pc.index_in(samples["sample_id"], own["sample_id"])) for own in (care, scores))
        points = np.column_stack([scores[name].fill_null(0).to_numpy() for name in SCORES]).astype(np.float32)
        used = [pc.list_flatten(care[kind]).to_numpy().reshape(-1, window_count) for kind in ("visits", "stays")]
        matrix = scipy.sparse.csr_array((counts.data, (rows[counts.row], counts.col)), shape)
        return Samples(matrix, self.scaled(samples), window_count, np.hstack(used, dtype=np.float32), points)


def samples_in_fold(samples: pa.Table, held_out: int | None) -> pa.Table:
    """With the patients of that fold as its test patients."""
    if held_out is None:
        return samples
    split = pc.if_else(pc.equal(samples["fold"], held_out), "test", samples["split"])
    return samples.set_column(samples.schema.get_field_index("split"), "split", split)


def fit_features(work: Work, embedding: Files, cohort: Files, covariates: Sequence[str], held_out: int | None) -> Tree:
    columns = ["sample_id", "subject_id", "split", "fold", "label", "age", "sex", "prior_stay", "covariates"]
    training = samples_in_fold(cohort.read(columns), held_out).filter(pc.field("split") == "train")
    if not len(training):
        raise Skip("the cohort has no training samples")
    if len(labels := training["label"].unique()) < 2:
        raise Skip(f"{'every' if labels[0].as_py() else 'no'} training sample has the outcome")
    fitted = Features.fit(embedding.read(), training, covariates)
    fitted.save(work.folder)
    return {"rows": count(len(fitted.vocabulary))}


def _static(samples: pa.Table) -> NDArray[np.float64]:
    sex = samples["sex"].to_numpy()
    male = np.select([sex == "M", sex == "F"], [1.0, 0.0], 0.5)
    return np.column_stack([samples["age"].to_numpy(), male, samples["prior_stay"].to_numpy()]).astype(np.float64)


def _deviations(values: NDArray[np.float64]) -> NDArray[np.float64]:
    deviations = values.std(axis=0)
    return np.where(deviations > 0, deviations, 1.0)
