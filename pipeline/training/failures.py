"""Saying why a fit failed, without quoting the data."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import RiskModel
from ehrvec.models.samples import Samples
from ehrvec.pipeline.errors import EhrvecError

_MADE_UP_SAMPLES = 200


@contextmanager
def explaining_failure(name: str, estimator: RiskModel, samples: Samples) -> Iterator[None]:
    """An estimator's own message may hold counts or values, so it is shown only as it is for made-up samples."""
    try:
        yield
    except FitError as error:
        raise EhrvecError(f"{name}: {error}") from None
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        said = _message_without_data(estimator, samples, type(error))
        said = said or "Its message is withheld, as it may quote the data. To see it, fit it to `Study.samples`."
        raise EhrvecError(
            f"{name} failed with {type(error).__name__} in {Path(place.filename).name}, line {place.lineno}: "
            f"{said.rstrip('.')}. Mend the model and run again; finished work is kept."
        ) from None


def _message_without_data(estimator: RiskModel, like: Samples, kind: type[Exception]) -> str | None:
    random, windows = np.random.default_rng(0), _MADE_UP_SAMPLES * like.window_count
    codes = scipy.sparse.random_array((windows, like.windows.shape[1]), density=0.02, random_state=random).ceil()
    static = random.normal(size=(_MADE_UP_SAMPLES, like.static.shape[1])).astype(np.float32)
    made_up = Samples(codes, static, like.window_count, np.ones((_MADE_UP_SAMPLES, 2 * like.window_count), np.float32))
    try:
        replace(estimator).fit(made_up, np.arange(_MADE_UP_SAMPLES) % 2).predict_proba(made_up)
    except Exception as error:
        return str(error) if type(error) is kind else None
    return None
