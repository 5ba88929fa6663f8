"""How near the models come to the true risk of synthetic extracts on whose labels no default was chosen."""

from pathlib import Path

import numpy as np
import pandas as pd
from measuring import build, extract, out_of
from sklearn.metrics import roc_auc_score


def accuracy() -> None:
    """Each model's test AUROC, and its gap to the true risk in expectation, on three extracts of 30,000 patients."""
    for source in (extract("omop", 30_000, 4), extract("omop", 30_000, 77), extract("mimic4", 30_000, 3)):
        build(source)
        print(f"  {source.name}")
        _print_gaps(source)


def _print_gaps(source: Path) -> None:
    tested = pd.read_parquet(out_of(source) / "predictions", filters=[("split", "==", "test")])
    truth = pd.read_parquet(source / "truth" / "true_risk.parquet")
    truth["prediction_time"] = pd.to_datetime(truth["index_date"])
    for model, rows in tested.merge(truth, on=["subject_id", "prediction_time"]).groupby("model"):
        labels, scores, risk = rows["boolean_value"], rows["predicted_boolean_probability"], rows["risk"]
        gap = _expected_auroc(risk, risk) - _expected_auroc(scores, risk)
        print(
            f"    {model:<12} {len(rows):,} samples, AUROC {roc_auc_score(labels, scores):.4f} "
            f"(true risk {roc_auc_score(labels, risk):.4f}), gap {gap:.4f}"
        )


def _expected_auroc(scores: pd.Series, risk: pd.Series) -> float:
    """Each sample counts as an outcome by its true risk, and as none by the rest."""
    return roc_auc_score(np.repeat([1, 0], len(risk)), np.tile(scores, 2), sample_weight=np.r_[risk, 1 - risk])
