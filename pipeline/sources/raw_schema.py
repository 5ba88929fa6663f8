"""How a table of the user's is declared, and those tables that belong to no format."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["integer", "text_id", "date", "time", "text", "boolean"]
Need = Literal["key", "expected", "required", "optional"]
IdOf = Literal["patient", "visit"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    need: Need = "required"
    """A required column must be there. An expected one must also be filled in most rows, and a key in nearly all."""
    usual: bool = True
    """Off for an optional column that only some versions of the format have, whose absence is not worth a word."""
    id_of: IdOf | None = None
    listed_here: bool = False
    """An id whose patients or visits are the rows of this table."""
    timed: bool = False
    """A date whose time of day is kept too, as `<name>__time`. Of a column of the kind `time`, only that is kept."""


@dataclass(frozen=True)
class RawTable:
    name: str
    columns: tuple[Column, ...]
    required: bool = False
    patient: str | None = None
    """The column that rows are bucketed by. A table without one is kept whole."""
    unquoted: bool = False
    """Its publisher writes it tab-separated and unquoted."""

    @property
    def stored(self) -> str:
        """Its folder in the output, and its name in SQL."""
        return f"raw_{self.name}"

    def with_text_ids(self, text_ids: Collection[str]) -> "RawTable":
        columns = (replace(column, kind="text_id") if column.id_of in text_ids else column for column in self.columns)
        return replace(self, columns=tuple(columns))


def of_patients(
    name: str, patient: str, *columns: Column, required: bool = False, lists_them: bool = False
) -> RawTable:
    """A table whose rows belong to patients. With `lists_them`, it is the patient table."""
    ids = Column(patient, "integer", "key", id_of="patient", listed_here=lists_them)
    return RawTable(name, (ids, *columns), required or lists_them, patient)


SYNTHETIC = Column("ehrvec_synthetic", "integer", "optional", usual=False)

CONCEPT = RawTable(
    "concept",
    (
        Column("concept_id", "integer", "key"),
        Column("concept_name", "text"),
        Column("domain_id", "text"),
        Column("vocabulary_id", "text"),
        Column("concept_code", "text"),
        Column("concept_class_id", "text", "optional"),
    ),
    unquoted=True,
)
CONCEPT_ANCESTOR = RawTable(
    "concept_ancestor",
    (Column("ancestor_concept_id", "integer", "key"), Column("descendant_concept_id", "integer", "key")),
    unquoted=True,
)
CONCEPT_RELATIONSHIP = RawTable(
    "concept_relationship",
    (
        Column("concept_id_1", "integer", "key"),
        Column("concept_id_2", "integer", "key"),
        Column("relationship_id", "text"),
        Column("invalid_reason", "text", "optional"),
    ),
    unquoted=True,
)
VOCABULARY = (CONCEPT, CONCEPT_ANCESTOR, CONCEPT_RELATIONSHIP)

NDC_PRODUCTS = RawTable(
    "ndc_products",
    tuple(
        Column(name, "text")
        for name in ("productndc", "proprietaryname", "substancename", "pharm_classes", "marketingcategoryname")
    ),
    unquoted=True,
)
OWN_GROUPS = RawTable("own_groups", (Column("token", "text"), Column("group", "text")))
ATLAS_COHORT = of_patients(
    "cohort",
    "subject_id",
    Column("cohort_definition_id", "integer", "key"),
    Column("cohort_start_date", "date", "key"),
)
