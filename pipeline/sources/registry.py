"""The formats that can be read: ehrvec's own, and those of other packages."""

from collections.abc import Callable, Collection
from functools import cache
from importlib.metadata import entry_points

from ehrvec.pipeline.sources.mimic3 import MIMIC3
from ehrvec.pipeline.sources.mimic4 import MIMIC4
from ehrvec.pipeline.sources.omop import OMOP
from ehrvec.pipeline.sources.source import Source

DEMO_SOURCE = OMOP


@cache
def sources() -> dict[str, Source]:
    """By name. A package adds one by an entry point in the group `ehrvec.sources`."""
    added = [point.load() for point in entry_points(group="ehrvec.sources")]
    return {source.name: source for source in (MIMIC3, MIMIC4, OMOP, *added)}


def source_title(name: str) -> str:
    return sources()[name].title if name in sources() else name


def table_names() -> set[str]:
    return {table.name for source in sources().values() for table in source.tables}


def key_tables(source: Source) -> list[str]:
    return [table.name for table in source.tables[:2]]


def matching(tables: Collection[str], columns_of: Callable[[str], Collection[str]]) -> dict[str, Source]:
    """The formats that these tables could be of, each under the table that tells."""
    found: dict[str, Source] = {}
    for source in sorted(sources().values(), key=lambda source: bool(source.telling_columns)):
        table = next((name for name in key_tables(source) if name in tables), None)
        if table and (not source.telling_columns or set(source.telling_columns) & set(columns_of(table))):
            found[table] = source
    return found


def no_format() -> str:
    """Ends a message about tables that match none."""
    *others, last = (source.title for source in sources().values())
    pairs = dict.fromkeys(" and ".join(key_tables(source)) for source in sources().values())
    return f"{', '.join(others)} or {last} extract: it has neither {', nor '.join(pairs)}"
