"""What all queries share: opening a build, and answering with a DataFrame."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.store.folder import read_identity
from ehrvec.pipeline.store.output import Output, read_outputs

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]


def open_build(out: Path | str, *assets: str) -> dict[str, Output]:
    """These assets and all that they were built from. One that was skipped is refused, with its reason."""
    out = Path(out).expanduser()
    read_identity(out)
    # A link such as `latest` may move while the query runs, so it is followed once.
    outputs = read_outputs(out.resolve(), *assets)
    for name in assets:
        if outputs[name].skipped:
            raise EhrvecError(f"{out} has no {name}: {outputs[name].skipped}.")
    return outputs


def frame(records: Sequence[Record], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(records), columns=list(columns))


def no_such_patient(outputs: Mapping[str, Output], patient: int) -> EhrvecError | None:
    if patient in outputs["patients"].table().read(["subject_id"])["subject_id"].to_pylist():
        return None
    return EhrvecError("There is no such patient in this extract. Give a subject_id, or in OMOP a person_id.")


def as_id(patient: int | str) -> int:
    try:
        return int(str(patient))
    except ValueError:
        raise EhrvecError(
            "A patient's id is a whole number. Take it from a column of integers, which keeps every digit."
        ) from None


def as_date(day: date | str) -> date:
    try:
        moment = day if isinstance(day, date) else datetime.fromisoformat(day)
    except (TypeError, ValueError):
        raise EhrvecError(f"{day!r} is not a date. Write it as YYYY-MM-DD.") from None
    return date(moment.year, moment.month, moment.day)
