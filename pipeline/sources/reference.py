"""Recognising the files of a reference folder by their headers, whatever they are called."""

from dataclasses import dataclass, field
from pathlib import Path

from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.sources.raw_schema import NDC_PRODUCTS, VOCABULARY
from ehrvec.pipeline.sources.reading.continuations import refuse_continuations
from ehrvec.pipeline.sources.reading.finding import READABLE, locate, visible_files
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.scans import column_names
from ehrvec.pipeline.sources.reading.text_files import Conventions

# The first column of a single-level CCS file, and the vocabulary that it groups.
_CCS = {"'icd-9-cm code'": "ICD9Proc", "'icd-10-cm code'": "ICD10CM", "'icd-10-pcs code'": "ICD10PCS"}
_TELLING = {*_CCS, "'ccs category'", "productndc", "pharm_classes", "token", "group"}


@dataclass(frozen=True)
class Reference:
    tables: dict[str, Locations] = field(default_factory=dict)
    """Athena's tables, `ndc_products` and `own_groups`."""
    ccs: dict[str, Location] = field(default_factory=dict)
    """AHRQ's files, by vocabulary."""


def recognise_reference(folder: Path, groups: Conventions) -> Reference:
    if not folder.is_dir():
        raise EhrvecError(f"{folder}: the reference folder does not exist.")
    athena = locate(folder, [table.name for table in VOCABULARY])
    refuse_continuations(folder, [table for table in VOCABULARY if table.name in athena], athena, Conventions())
    found: dict[str, Location] = {}
    for path in visible_files(folder):
        location = Location(path, path.relative_to(folder).as_posix())
        if path.name.lower().startswith("groups") and not READABLE.search(path.name):
            if not any(READABLE.search(other.name) for other in path.parent.glob(f"{path.name[:6]}*")):
                raise EhrvecError(f"{location.label}: this kind of file cannot be read. Save it as CSV.")
        elif READABLE.search(path.name) and (role := _role(location, groups)):
            if role in found:
                raise EhrvecError(
                    f"{folder}: both {found[role].label} and {location.label} are for {role}. Remove one."
                )
            found[role] = location
    if not (athena or found):
        raise EhrvecError(
            f"{folder} holds no reference file: no single-level CCS file, no product.txt of the NDC directory, no "
            "Athena vocabulary, and no table with the columns token and group. Unpack any archives."
        )
    ccs = {role: location for role, location in found.items() if role.startswith("ICD")}
    return Reference(athena | {role: (at,) for role, at in found.items() if role not in ccs}, ccs)


def _role(location: Location, groups: Conventions) -> str | None:
    path = location.path
    meant_as_groups = path.name.lower().startswith("groups")
    try:
        names = set(column_names(location, _TELLING, groups if meant_as_groups else Conventions()))
    except CheckFailedError:
        if meant_as_groups or location.path.suffix.lower() != ".txt":
            raise
        return None  # A download's read-me may be in any encoding.
    # AHRQ's lists of labels have two columns as well.
    if (
        meant_as_groups
        or "group" in names
        or (len(names) == 2 and location.is_text and path.suffix != ".txt" and "label" not in path.name)
    ):
        return "own_groups"
    if {"productndc", "pharm_classes"} <= names:
        return NDC_PRODUCTS.name
    if "'ccs category'" not in names:
        return None
    # The two ICD-9 files differ only in this column.
    if "'optional ccs category'" in names:
        return "ICD9CM"
    return next((vocabulary for column, vocabulary in _CCS.items() if column in names), None)
