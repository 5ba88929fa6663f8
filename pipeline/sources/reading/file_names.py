"""What messages call a file whose name may hold a patient's id, as death/person_id=12/part-0.csv does.

The name is shown as a pattern, with * for whatever could be an id, and with its place among the files that match.
"""

import re
from collections.abc import Iterable
from pathlib import PurePath

from ehrvec.pipeline.sources.registry import sources, table_names

_SUFFIX = re.compile(r"(\.(csv|tsv|txt|snappy|parquet|zip|bz2|xz|zst|7z|gz|xlsx?|sas7bdat|json|orc|avro))*$", re.I)


def masked(relative: PurePath, table_folder: PurePath | None = None) -> str:
    """Below a table's folder every name is hidden. Elsewhere, words with a digit and the value of a key=value are."""
    plain = len(table_folder.parts if table_folder else relative.parts)
    names = []
    for depth, name in enumerate(relative.parts):
        stem = _SUFFIX.sub("", name)
        if "=" in stem:
            shown = _without_ids(stem.partition("=")[0]) + "=*"
        else:
            shown = _without_ids(stem) if depth < plain else "*"
        names.append(shown + name[len(stem) :])
    return "/".join(names)


def _without_ids(name: str) -> str:
    return _word_with_digit().sub(lambda word: word[1] or "*", name)


def _word_with_digit() -> re.Pattern[str]:
    """Its group matches what is no id: the name of a table or a format, a copy's number, or a version."""
    formats = (name for source in sources().values() for name in (source.name, source.title))
    names = [re.escape(name).replace(r"\-", "-?") for name in sorted({*table_names(), *formats}, key=len, reverse=True)]
    return re.compile(rf"({'|'.join(names)}|\(\d\)|^\d\.\d$)|(?:[^\W_]|[-.])*\d(?:[^\W_]|[-.])*", re.I)


class FileNames:
    """Labels for the files of one folder, given by their paths within it."""

    def __init__(self, files: Iterable[PurePath]) -> None:
        self._files = sorted(file.as_posix() for file in files)
        self._places: dict[str, dict[str, int]] = {}

    def label(self, relative: PurePath, table_folder: PurePath | None = None) -> str:
        pattern = masked(relative, table_folder)
        if "*" not in pattern:
            return pattern
        if pattern not in self._places:
            matches = filter(re.compile("[^/]*".join(map(re.escape, pattern.split("*")))).fullmatch, self._files)
            self._places[pattern] = {file: place for place, file in enumerate(matches, 1)}
        places = self._places[pattern]
        # How many match is not said, since that can be a count of patients.
        return f"{pattern} (file {places[relative.as_posix()]} in name order)" if len(places) > 1 else pattern
