"""Every table transformation.

`mimic3`, `mimic4` and `omop` map a source to the common tables, and `mimic` holds what the first two share. `study` and
`codes` hold all that follows. Tables named `raw_*` are the user's, as read.
"""

import re
from functools import cache
from importlib.resources import files

_NEEDS = {"sources/mimic/recorded_events": ("billed", "orders"), "sources/mimic/billing_codes": ("billed",)}


@cache
def read_sql(file: str) -> str:
    """The text of a file, named by its path without `.sql`."""
    return files(__name__).joinpath(f"{file}.sql").read_text(encoding="utf-8")


def source_sql(format: str, name: str) -> list[str]:
    """The files, in order, that make the table `name` from an extract of this format."""
    own = f"{format}/{name}"
    file = own if files(__name__).joinpath(f"{own}.sql").is_file() else f"mimic/{name}"
    return [*(f"{format}/{needed}" for needed in _NEEDS.get(file, ())), file]


def relation_name(file: str) -> str:
    """What later files call this one's result: its name, or that of the folder of alternatives that it is in."""
    return file.split("/")[1]


def parameters(sql: str) -> set[str]:
    return set(re.findall(r"\$([a-z]\w*)", _without_comments(sql)))


def words(sql: str) -> set[str]:
    return set(re.findall(r"\w+", _without_comments(sql)))


def sources(sql: str) -> set[str]:
    """The tables that a query reads."""
    return set(re.findall(r"(?:FROM|JOIN)\s+(\w+)", _without_comments(sql)))


def _without_comments(sql: str) -> str:
    return re.sub(r"(?m)^\s*--.*", "", sql)
