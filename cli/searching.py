"""The commands that search: neighbours, similar and codes."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import ehrvec
from ehrvec.cli import options

Top = Annotated[int, Option(metavar="N", min=1, help="How many to list.")]


def neighbours(
    out: options.Build,
    code: Annotated[str, Argument(metavar="CODE", help="A token, a bare code or a name, in any letter case.")],
    kind: Annotated[Literal["dx", "px", "rx"] | None, Option(help="Only diagnoses, procedures or drugs.")] = None,
    embedding: Annotated[
        Literal["treatment", "visit"] | None, Option(help="By default treatment, or visit for what only that has.")
    ] = None,
    top: Top = 10,
    as_json: options.Json = False,
) -> None:
    """List the codes nearest to one."""
    from ehrvec.cli.display import print_json, print_table
    from ehrvec.pipeline.queries.codes import nearest_codes

    found = nearest_codes(out, code, kind, embedding, top)
    if as_json:
        return print_json(found)
    return print_table(
        f"Nearest to {found['name']} ({found['token']}) in the {found['embedding']} embedding"
        + (" of synthetic data" if found["synthetic"] else ""),
        ["cosine", "name", "token", "training patients"],
        [[f"{row['cosine']:.3f}", row["name"], row["token"], f"{row['patients']:,}"] for row in found["neighbours"]],
        left=(1, 2),
    )


def similar(
    out: options.Build,
    patient: Annotated[str | None, Option(metavar="ID", help="Without --day, their latest stay is compared.")] = None,
    day: Annotated[str | None, Option(metavar="D", help="One day of that patient, as YYYY-MM-DD.")] = None,
    stay: Annotated[bool, Option("--stay", help="Compare the whole stay that holds the day.")] = False,
    drug: Annotated[
        list[str] | None, Option(metavar="NAME", help="In place of a patient. Give it once a drug.")
    ] = None,
    by: Annotated[
        Literal["treatment", "patient2vec"], Option(help="Compare days by their drugs, or patients by Patient2Vec.")
    ] = "treatment",
    top: Top = 5,
    as_json: options.Json = False,
) -> None:
    """List the most similar other patients."""
    from ehrvec.cli.display import print_fields, print_json
    from ehrvec.pipeline.queries import PatientSearch, Query

    search = PatientSearch(out, by)
    (found,) = search.answers([Query(patient, day, stay, drug or ())], top)
    if as_json:
        return print_json(found | {"synthetic": search.synthetic})
    query = found["query"]
    title = _described(query) + (" (synthetic data)" if search.synthetic else "")
    print_fields(title, {name: query[name] for name in ("diagnoses", "drugs") if name in query})
    for hit in found["hits"]:
        fields = {
            "diagnoses": hit["diagnoses"],
            "shared drugs": hit["shared_drugs"],
            "only theirs": hit["hit_only_drugs"],
            "only the query's": hit["query_only_drugs"],
        }
        print_fields(f"{hit['rank']}. Patient {hit['subject_id']} on {hit['day']}: cosine {hit['cosine']:.3f}", fields)
    return None


def _described(query: dict[str, Any]) -> str:
    if "subject_id" not in query:
        return "Most like these drugs"
    first, last = query["first_day"], query["last_day"]
    return f"Most like patient {query['subject_id']} " + (f"on {first}" if first == last else f"from {first} to {last}")


def codes(
    source: Annotated[Path, Argument(metavar="SOURCE", help="An extract, or for an answer at once an output folder.")],
    text: Annotated[str, Argument(metavar="NAME", help='Words of a name, such as "heart failure", or a code.')],
    top: Top = 30,
    config: options.Config = None,
    reference: options.Reference = None,
    as_json: options.Json = False,
) -> None:
    """Find the tokens and clinical groups for a cohort's definition, with their numbers of patients."""
    from ehrvec.cli.display import print_json, print_table
    from ehrvec.progress import terminal

    with terminal(lists_assets=False) as shown:
        found = ehrvec.codes(source, text, config=config, reference=reference, progress=shown)
    if as_json:
        return print_json(found.to_dict("records"))
    for is_group, rows in found.groupby("is_group", sort=False):
        print_table(
            ("Groups" if is_group else "Tokens") + f" ({top} of {len(rows):,}; --top lists more)" * (len(rows) > top),
            ["pattern", "patients", "name"],
            [[row["pattern"], f"{row['patients']:,}", row["name"]] for row in rows.head(top).to_dict("records")],
            left=(0, 2),
        )
    return print("These figures are exact, and not fit to share.")
