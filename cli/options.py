"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SOURCE_HELP = "A folder of MIMIC or OMOP tables, or a DuckDB file."
Source = Annotated[Path, Argument(metavar="SOURCE", help=SOURCE_HELP)]
Build = Annotated[Path, Argument(metavar="DIR", help="An output folder.")]
Task = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="hospitalization (the default on OMOP), readmission (on MIMIC), unplanned_readmission, mortality, "
        "hospital_mortality, long_stay, near_term or paper.",
    ),
]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings in YAML.")]
Reference = Annotated[
    Path | None, Option(metavar="DIR", help="CCS files, the NDC directory, an Athena vocabulary or your own groups.")
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of tables.")]
