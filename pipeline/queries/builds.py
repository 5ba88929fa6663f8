"""What all queries share: opening a build, patients' ids, and answering with a DataFrame."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ehrvec.pipeline.engine import Output, Tree
from ehrvec.pipeline.engine.folder import read_identity
from ehrvec.pipeline.engine.manifest import MANIFEST
from ehrvec.pipeline.engine.output import read_outputs, read_published
from ehrvec.pipeline.errors import EhrvecError

if TYPE_CHECKING:
    import pandas as pd

Loaded = TypeVar("Loaded")
_NO_SUCH_PATIENT = "There is no such patient in this extract. Give a subject_id, or in OMOP a person_id."


class Build:
    """An output folder that is open for reading. What is loaded from it is kept until an asset is built again."""

    def __init__(self, out: Path | str) -> None:
        self.named = Path(out).expanduser()
        self.identity = read_identity(self.named)
        # A link such as `latest` may move while a query runs, so it is followed once.
        self.folder = self.named.resolve()
        self._loaded: dict[object, Any] = {}
        self._state: dict[Path, int] = {}

    @classmethod
    def of(cls, out: "Folder") -> "Build":
        return out if isinstance(out, Build) else cls(out)

    def once(self, key: object, load: Callable[[], Loaded]) -> Loaded:
        state = {path: path.stat().st_mtime_ns for path in self.folder.glob(f"*/{MANIFEST}")}
        if state != self._state:
            self._loaded, self._state = {}, state
        if key not in self._loaded:
            self._loaded[key] = load()
        return cast(Loaded, self._loaded[key])

    def open(self, *assets: str) -> dict[str, Output]:
        """These assets and all that they were built from. One that was skipped is refused, with its reason."""
        outputs = self.once(assets, lambda: read_outputs(self.folder, *assets))
        for name in assets:
            if outputs[name].skipped:
                raise EhrvecError(f"{self.named} has no {name}: {outputs[name].skipped}.")
        return outputs

    def has(self, asset: str) -> bool:
        return any(manifest.parts for manifest, _ in read_published(self.folder, [asset]).values())

    @property
    def ids(self) -> "PatientIds":
        return self.once(PatientIds, lambda: PatientIds(self.open("patients")))


Folder = Path | str | Build


def frame(records: Sequence[Tree], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(records), columns=list(columns))


class PatientIds:
    """The ids that the user knows patients by. Where the extract's are text, tables hold a number made from each."""

    def __init__(self, outputs: Mapping[str, Output]) -> None:
        import pyarrow.parquet as pq

        files = outputs["patients"].table()
        # The table of an earlier release has no source_id.
        columns = [name for name in pq.read_schema(files.paths[0]).names if name in ("subject_id", "source_id")]
        self._buckets = list(files.each(columns))
        self._text: dict[int, str] = {}
        for bucket in self._buckets:
            if "source_id" in columns and bucket["source_id"].null_count < len(bucket):
                self._text.update(zip(bucket["subject_id"].to_pylist(), bucket["source_id"].to_pylist(), strict=True))
        self._numbers = {text: number for number, text in self._text.items()}

    def number(self, patient: int | str) -> int:
        """The subject_id that this id stands for, whether or not anyone has it."""
        typed = str(patient).strip()
        if typed in self._numbers:
            return self._numbers[typed]
        # Among text ids, 007 is not 7.
        if re.fullmatch(r"-?[1-9][0-9]*" if self._text else r"[-+]?[0-9]+", typed):
            return int(typed)
        if self._text:
            raise EhrvecError(_NO_SUCH_PATIENT)
        raise EhrvecError(
            "There is no such patient in this extract, where a patient's id is a whole number. Take it from a column "
            "of integers, which keeps every digit."
        )

    def known(self, patient: int | str) -> int:
        number = self.number(patient)
        if not any(number in bucket["subject_id"].to_pylist() for bucket in self._buckets):
            raise EhrvecError(_NO_SUCH_PATIENT)
        return number

    def shown(self, subject_id: int) -> int | str:
        return self._text.get(subject_id, int(subject_id))


def as_date(day: date | str) -> date:
    try:
        moment = day if isinstance(day, date) else datetime.fromisoformat(day)
    except (TypeError, ValueError):
        raise EhrvecError(f"{day!r} is not a date. Write it as YYYY-MM-DD.") from None
    return date(moment.year, moment.month, moment.day)
