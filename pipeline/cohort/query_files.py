"""The file of a criterion's own SQL."""

from hashlib import sha256
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError


def query_text(file: Path) -> str:
    # An exported model holds a file's name alone, and must not be able to have a file of that name run.
    if not file.is_absolute():
        raise EhrvecError(
            f"The model's cohort rests on the query {file}, and an exported model holds no code. Give a settings file "
            "whose task has that criterion, with the query unchanged; or give your own table of samples."
        )
    try:
        return file.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise EhrvecError(f"{file}: the criterion's query cannot be read ({cause}).") from None


def query_digest(file: Path) -> str:
    return sha256(query_text(file).strip().encode()).hexdigest()
