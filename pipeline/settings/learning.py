"""Settings of the embeddings and the risk models."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from ehrvec.pipeline.settings.section import Section

Threshold = str | float


class Embedding(Section):
    """Skip-gram over the visit contexts of training patients."""

    trainer: Literal["counts", "gensim"] = "counts"
    """counts trains on pair counts; gensim runs Word2Vec on every pair, which takes far longer."""
    dimensions: int = Field(default=100, ge=2, le=1024)
    """Length of a code's vector."""
    negatives: int = Field(default=5, ge=1, le=100)
    """Negative examples a pair."""
    minimum_patients: int | None = Field(default=None, ge=1)
    """Training patients that a code needs. Unset: 50, or on smaller extracts one in 200 and at least 3."""


class TreatmentEmbedding(Embedding):
    """Skip-gram over the daily contexts of training patients."""

    with_diagnoses: bool = True
    """Embed diagnosis categories in one space with the drugs. Off: drugs alone."""


class Patient2VecSettings(Section):
    """The network of Zhang et al. (2018)."""

    hidden_size: int = Field(default=256, ge=1, le=4096)
    """Recurrent units a direction."""
    hops: int = Field(default=3, ge=1, le=32)
    """Attention hops over the windows."""
    penalty: float = Field(default=0.02, ge=0)
    """Weight of the term that keeps hops apart. At the paper's 1 it swamps the cross-entropy."""


class Training(Section):
    """How every network is trained."""

    cell: Literal["gru", "lstm"] = "gru"
    """The recurrent unit."""
    optimiser: Literal["adamw", "sgd"] = "adamw"
    """The paper used SGD."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Unset: one that suits the model and the optimiser."""
    batch_size: int = Field(default=256, ge=1)
    """Samples a step."""
    max_epochs: int = Field(default=30, ge=1)
    """The most passes over the training samples."""
    patience: int = Field(default=2, ge=1)
    """Epochs without a better validation loss before training stops. Each part of up to 500,000 samples counts."""
    device: Literal["auto", "cpu"] = "auto"
    """auto trains on a CUDA GPU if there is one."""


class Evaluation(Section):
    """How the models are measured on test patients."""

    threshold: Threshold = "youden"
    """youden maximises sensitivity plus specificity on validation patients, and f2 maximises F2. `top 10%` flags that
    share of their samples. A number such as 0.2 is the risk itself."""
    bootstrap_draws: int = Field(default=1000, ge=100, le=100_000)
    """Resamples of the test patients behind each 95% interval."""

    @field_validator("threshold", mode="before")
    @classmethod
    def _rule_or_risk(cls, given: Any) -> Threshold:
        text = str(given).strip().lower()
        if (top := re.fullmatch(r"top *(\d\d?(\.\d+)?) *%", text)) and float(top[1]):
            return f"top {float(top[1]):g}%"
        if re.fullmatch(r"0?\.\d+", text) and float(text):
            return float(text)
        if text not in ("youden", "f2"):
            raise ValueError('Expected youden, f2, a risk between 0 and 1 such as 0.2, or a share such as "top 10%"')
        return text
