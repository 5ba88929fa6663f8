"""Settings for putting a fitted model to use."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field

from ehrvec.pipeline.settings.section import Section


class Frozen(Section):
    """A model that was fitted before, and is used as it is."""

    model: Path | None = None
    """An exported model's folder. It is pinned: every build then makes a risk list with it, until you change this."""
    validation: Literal["same_site", "other_site"] | None = None
    """Evaluate that model on this extract, and fit nothing. At the same site, only the model's test patients count."""
    recalibrate: bool = False
    """In a validation, also fit the model's intercept and slope to this extract, and export it as the asset `model`."""


class Scoring(Section):
    """The risk list."""

    as_of: date | None = None
    """The day to score on. Unset: the data end, or on MIMIC each patient's latest discharge."""
    table: Path | None = None
    """Whom to score, in place of the model's cohort: a file of subject_id, with index_date if you choose the days too,
    and with the model's covariates."""
    top: int | None = Field(default=None, ge=1)
    """List only this many patients."""
    reasons_for: int = Field(default=1000, ge=0)
    """How many of the highest risks come with their reasons, which take far longer than a risk."""
    source_key: bool = False
    """Add the source's own patient key, which is often the medical record number."""
