"""Settings of the embeddings and the risk models."""

from typing import Literal

from pydantic import Field

from ehrvec.pipeline.settings.section import Section

Threshold = Literal["youden", "f2"]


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
    """What the threshold maximises on validation patients: sensitivity plus specificity, or F2."""
    bootstrap_draws: int = Field(default=1000, ge=100, le=100_000)
    """Resamples of the test patients behind each 95% interval."""
