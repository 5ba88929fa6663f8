"""The commands that put a fitted model to use: explain, export, predict and validate."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ehrvec.cli import options
from ehrvec.pipeline.errors import EhrvecError

Fitted = Annotated[Path, Argument(metavar="DIR", help="An output folder, or an exported model.")]
Model = Annotated[
    str | None, Option(metavar="NAME", help="Which of a build's models. By default its best on validation.")
]
GROUPS_SHOWN = 8


def explain(
    out: options.Build,
    patient: Annotated[int, Option(metavar="ID", help="A subject_id.")],
    day: Annotated[str | None, Option(metavar="D", help="One of their index dates. By default the latest.")] = None,
    model: Annotated[str, Option(metavar="NAME", help="Any model that the build has fitted.")] = "patient2vec",
    as_json: options.Json = False,
) -> None:
    """Show one patient's risk and what drives it, and write a page about it."""
    from ehrvec.cli.display import print_json, print_table
    from ehrvec.pipeline.queries.explanation import contribution_format, explanation, write_patient_page

    found = explanation(out, patient, day, model)
    page = write_patient_page(out, found)
    if as_json:
        return print_json(found | {"page": page})
    until = f" to {found['risk_until']}" if found["risk_until"] else " on"
    print(
        f"{'Synthetic patient' if found['synthetic'] else 'Patient'} {patient} on {found['index_date']}, aged "
        f"{found['age']}, on the {found['split']} side\nRisk of {found['task']} from {found['risk_from']}{until}: "
        f"{found['risk']:.1%} ({model})\n"
    )
    rows = [
        [
            contribution_format(found) % group["total"],
            group["group"],
            ", ".join(
                days for days, score in zip(found["windows"], group["contributions"], strict=True) if score is not None
            ),
        ]
        for group in found["groups"][:GROUPS_SHOWN]
    ]
    if rows:
        print_table("What moves the risk most", ["log odds", "group", "days before"], rows, left=(1, 2))
    print_table(
        "The risk otherwise",
        ["if the patient were", "risk"],
        [[what, f"{risk:.1%}"] for what, risk in found["risk_if"].items()],
    )
    return print(f"Page: {page}")


def export(
    build: options.Build,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the model.")],
    model: Model = None,
    keep_rare: Annotated[
        bool, Option("--keep-rare", help="Keep codes of under 11 patients. Not fit to share.")
    ] = False,
) -> None:
    """Write a fitted model to a folder that can go to another site."""
    from ehrvec.pipeline.queries import exports

    print(f"Exported {exports.export(build, out, model, keep_rare)} to {out}. Its model card is {out / 'README.md'}.")


def predict(
    fitted: Fitted,
    source: options.Source,
    out: Annotated[Path, Option(metavar="FILE", help="A new .csv or .parquet file.")],
    as_of: Annotated[str | None, Option(metavar="D", help="The day to score on. By default the data end.")] = None,
    model: Model = None,
    top: Annotated[int | None, Option(metavar="N", min=1, help="List only the highest risks.")] = None,
    source_key: Annotated[bool, Option("--source-key", help="Add the source's own patient key.")] = False,
    config: options.Config = None,
    reference: options.Reference = None,
) -> None:
    """Write a ranked risk list. It needs no labels, and nothing is refitted."""
    if out.suffix.lower() not in (".csv", ".parquet") or out.exists() or not out.parent.is_dir():
        raise EhrvecError(
            f"{out}: give a file that ends in .csv or .parquet, does not exist yet, and is in a folder that does."
        )
    if out.resolve().is_relative_to(source.resolve()):
        raise EhrvecError(f"{out} is inside the source, which ehrvec never writes to.")
    from ehrvec.assets.using import scored
    from ehrvec.cli.display import terminal
    from ehrvec.pipeline.report.summary import scoring_lines
    from ehrvec.pipeline.settings import load_settings

    settings = load_settings(config, reference=reference)
    scoring = {"as_of": as_of, "top": top, "source_key": source_key or None}
    with terminal(lists_assets=False) as watcher, scored(fitted, source, model, settings, scoring, watcher) as outputs:
        (listed,) = outputs["risk_list"].folder.glob(f"*{out.suffix.lower()}")
        draft = out.with_name(f".{out.name}.draft")
        draft.touch(0o600)
        shutil.copyfile(listed, draft)
        draft.rename(out)
        lines = scoring_lines(outputs)
    print(*lines, f"Risk list, which is confidential: {out}", sep="\n")


def validate(
    fitted: Fitted,
    source: options.Source,
    out: Annotated[Path, Option(metavar="DIR2", help="The output folder.")],
    same_site: Annotated[
        bool, Option("--same-site", help="Use only the model's test patients; the rest may have trained it.")
    ] = False,
    other_site: Annotated[bool, Option("--other-site", help="Use every patient; none can have trained it.")] = False,
    model: Model = None,
    config: options.Config = None,
    reference: options.Reference = None,
) -> None:
    """Evaluate a frozen model on another extract, with the shift in case mix and vocabulary."""
    if same_site == other_site:
        raise EhrvecError(
            "Give --same-site if this extract may hold the model's training patients, and otherwise --other-site."
        )
    from ehrvec.assets import using
    from ehrvec.cli.display import terminal
    from ehrvec.pipeline.report.summary import closing_lines
    from ehrvec.pipeline.settings import load_settings

    settings = load_settings(config, reference=reference)
    with terminal(lists_assets=False) as watcher:
        using.validate(
            fitted, source, out, site="same" if same_site else "other", model=model, settings=settings, watcher=watcher
        )
    print(*closing_lines(out), sep="\n")
