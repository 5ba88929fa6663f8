"""All that turns a sample's rows into a model's input, in training and in scoring alike."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy
from numpy.typing import NDArray

from ehrvec.models.samples import Samples
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, count
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.engine.manifest import Record
from ehrvec.pipeline.matrices import token_matrix, vector_column, vector_rows

FEATURE_FILES = _VOCABULARY, _SCALING = "vocabulary.parquet", "scaling.json"


class Scaling(Record):
    """Of age, sex and prior stay."""

    means: list[float]
    deviations: list[float]

    @classmethod
    def fit(cls, static: NDArray[np.float64]) -> "Scaling":
        """It is exported, so it is rounded, and is the same for any number of samples under 11 in either class."""
        least = min(FEWEST_PATIENTS / len(static), 0.5)
        ages, shares = static[:, :1], static[:, 1:].mean(axis=0).clip(least, 1 - least)
        means = np.append(ages.mean(), shares)
        deviations = np.append(_deviations(ages), np.sqrt(shares * (1 - shares)))
        return cls(means=means.round(1).tolist(), deviations=deviations.round(1).clip(0.1).tolist())


@dataclass(frozen=True)
class Features:
    vocabulary: pa.Table
    """One row a token: its name, its group, its training patients and its standardised vector."""
    scaling: Scaling

    @classmethod
    def fit(cls, embedding: pa.Table, training_samples: pa.Table) -> "Features":
        vectors = vector_rows(embedding["vector"]).astype(np.float64)
        standardised = ((vectors - vectors.mean(axis=0)) / _deviations(vectors)).astype(np.float32)
        static = _static(training_samples.sort_by("sample_id"))
        vocabulary = embedding.drop_columns("vector").append_column("vector", vector_column(standardised))
        return cls(vocabulary, Scaling.fit(static))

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
        """Age, sex and prior stay."""
        return np.asarray((_static(samples) - self.scaling.means) / self.scaling.deviations, dtype=np.float32)

    def transform(self, samples: pa.Table, windows: pa.Table, care: pa.Table, window_count: int) -> Samples:
        """Rows of `cohort`, with their `visit_windows` and `care_counts`. Unknown codes are left out."""
        counts = token_matrix(windows["codes"], self.vocabulary["token"].combine_chunks(), windows["counts"]).tocoo()
        positions = pc.index_in(windows["sample_id"], value_set=samples["sample_id"].combine_chunks()).to_numpy()
        rows = positions.astype(np.int64) * window_count + windows["window_index"].to_numpy()
        shape = (len(samples) * window_count, len(self.vocabulary))
        care = care.take(pc.index_in(samples["sample_id"], value_set=care["sample_id"].combine_chunks()))
        used = [pc.list_flatten(care[kind]).to_numpy().reshape(-1, window_count) for kind in ("visits", "stays")]
        matrix = scipy.sparse.csr_array((counts.data, (rows[counts.row], counts.col)), shape)
        return Samples(matrix, self.scaled(samples), window_count, np.hstack(used, dtype=np.float32))


def fit_features(work: Work, embedding: Files, cohort: Files) -> Tree:
    fitted = Features.fit(embedding.read(), cohort.read(["sample_id", "age", "sex", "prior_stay"], split="train"))
    fitted.save(work.folder)
    return {"rows": count(len(fitted.vocabulary))}


def _static(samples: pa.Table) -> NDArray[np.float64]:
    sex = samples["sex"].to_numpy()
    male = np.select([sex == "M", sex == "F"], [1.0, 0.0], 0.5)
    return np.column_stack([samples["age"].to_numpy(), male, samples["prior_stay"].to_numpy()]).astype(np.float64)


def _deviations(values: NDArray[np.float64]) -> NDArray[np.float64]:
    deviations = values.std(axis=0)
    return np.where(deviations > 0, deviations, 1.0)
