"""Finding the tokens and groups for a cohort's definition by their names."""

import re

from ehrvec.pipeline.cohort.patterns import suggestions
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import Tree, Work
from ehrvec.pipeline.engine.output import tables_of
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.temporary import private_folder
from ehrvec.sql import Sql

COLUMNS = ("pattern", "name", "is_group", "tokens", "patients")


def search_words(text: str) -> list[str]:
    """A code may be typed with its dot, or as a pattern."""
    words = [word.rstrip("*+") for word in text.lower().split()]
    words = [word.replace(".", "") if re.fullmatch(r"(.*/)?[a-z]?\d{2,3}\.\w*", word) else word for word in words]
    if not any(words):
        raise EhrvecError('Give a name or a code to look for, such as "heart failure".')
    return words


def search_codes(build: Build, text: str) -> list[Tree]:
    outputs = build.open("codes", "events")
    tables = tables_of([outputs["codes"], outputs["events"]])
    with (
        private_folder() as scratch,
        connect(Work(scratch, scratch, 2, Compute().worker_memory_mb), tables) as database,
    ):
        database.create(Sql("cohort/patterns/spellings"))
        found: list[Tree] = database.arrow(Sql("cohort/patterns/search"), words=search_words(text)).to_pylist()
        if not found:
            raise EhrvecError(
                f"No code of this extract has “{text}” in its name. {suggestions(database, text, 1)}".strip()
            )
        return found
