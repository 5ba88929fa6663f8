"""The commands that put a fitted model to use: explain, export, predict and validate."""

import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ehrvec.cli import options
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.temporary import private_folder

Fitted = Annotated[Path, Argument(metavar="DIR", help="An output folder, or an exported model.")]
Model = Annotated[
    str | None, Option(metavar="NAME", help="Which of a build's models. By default its best on validation.")
]
Table = Annotated[
    Path | None,
    Option(metavar="FILE", help="Whom to score, in place of the model's cohort: subject_id, and any index_date."),
]
GROUPS_SHOWN = 8


def explain(
    fitted: Fitted,
    patient: Annotated[str, Option(metavar="ID", help="A subject_id.")],
    source: Annotated[
        Path | None, Argument(metavar="[SOURCE]", help="The scored extract. By default an output folder's own.")
    ] = None,
    day: Annotated[
        str | None, Option("--day", "--as-of", metavar="D", help="An index date, or a risk list's scoring date.")
    ] = None,
    model: Model = None,
    table: Table = None,
    page: Annotated[Path | None, Option(metavar="FILE", help="A new .html file. By default in DIR/private.")] = None,
    config: options.Config = None,
    reference: options.Reference = None,
    as_json: options.Json = False,
) -> None:
    """Show one patient's risk, by default their row of the risk list, and what drives it. Write a page about it."""
    from ehrvec.cli.display import print_json
    from ehrvec.pipeline.engine.folder import IDENTITY
    from ehrvec.pipeline.queries.explanation import explanation, page_in, write_patient_page
    from ehrvec.pipeline.settings import load_settings
    from ehrvec.progress import terminal

    if page:
        _refuse_unfit_file(page, (".html",), source)
    is_build, settings = (fitted.expanduser() / IDENTITY).exists(), load_settings(config, reference=reference)
    if source:
        from ehrvec.assets.using import explained

        with terminal(lists_assets=False) as watcher:
            found = explained(fitted, source, patient, day, model, table, settings, watcher)
    elif is_build and not table:
        found = explanation(fitted, patient, day or settings.scoring.as_of, model)
    else:
        cause = "--table" if is_build else f"{fitted} is no output folder. An exported model"
        raise EhrvecError(f"{cause} needs the extract: explain MODEL SOURCE.")
    if page:
        page.touch(0o600)
    elif is_build:
        page = page_in(fitted, found)
    if page:
        write_patient_page(page, found)
    if as_json:
        return print_json(found | {"page": page})
    _print_explanation(found)
    return print(f"Page, which is confidential: {page}" if page else "For a page with more, add --page FILE.")


def _print_explanation(found: dict[str, Any]) -> None:
    from ehrvec.cli.display import print_table
    from ehrvec.pipeline.queries.explanation import contribution_format

    split = f", in the {found['split']} split" if found["split"] else ""
    print(
        f"{'Synthetic patient' if found['synthetic'] else 'Patient'} {found['subject_id']} on {found['index_date']}, "
        f"aged {found['age']}{split}\nRisk of {found['task']} {found['risk_period']}: {found['risk']:.1%} "
        f"({found['model']}{', fitted to synthetic data' * found['synthetic_model']})"
    )
    if found["not_listed"]:
        print(f"This is their latest sample. They are not on the risk list: {found['not_listed']}.")
    print()
    rows = [
        [
            contribution_format(found) % group["total"],
            group["group"],
            ", ".join(
                days for days, score in zip(found["windows"], group["contributions"], strict=True) if score is not None
            ),
        ]
        for group in found["groups"][:GROUPS_SHOWN]
        if group["total"]
    ]
    if rows:
        print_table(
            "What moves the risk most", ["log odds", "group", f"{found['window_unit']} before"], rows, left=(1, 2)
        )
    else:
        print("No recorded code moves this risk. It rests on age, sex and prior care.\n")
    print_table(
        "The risk otherwise",
        ["if the patient were", "risk"],
        [[what, f"{risk:.1%}"] for what, risk in found["risk_if"].items()],
    )


def _refuse_unfit_file(file: Path, suffixes: tuple[str, ...], source: Path | None) -> None:
    if file.suffix.lower() not in suffixes or file.exists() or not file.parent.is_dir():
        ending = " or ".join(suffixes)
        raise EhrvecError(
            f"{file}: give a file that ends in {ending}, does not exist yet, and is in a folder that does."
        )
    if source and file.resolve().is_relative_to(source.resolve()):
        raise EhrvecError(f"{file} is inside the source, which ehrvec never writes to.")


def export(
    build: options.Build,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the model.")],
    model: Model = None,
    keep_rare: Annotated[bool, Option("--keep-rare", help="The build's model as it is. Not fit to share.")] = False,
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
    table: Table = None,
    source_key: Annotated[bool, Option("--source-key", help="Add the source's own patient key.")] = False,
    config: options.Config = None,
    reference: options.Reference = None,
) -> None:
    """Write a ranked risk list. It needs no labels, and nothing is refitted."""
    _refuse_unfit_file(out, (".csv", ".parquet"), source)
    from ehrvec.assets.using import scored
    from ehrvec.pipeline.report.summary import scoring_lines
    from ehrvec.pipeline.settings import load_settings
    from ehrvec.progress import terminal

    settings = load_settings(config, reference=reference)
    scoring = {"as_of": as_of, "top": top, "table": table, "source_key": source_key or None}
    with terminal(lists_assets=False) as watcher, scored(fitted, source, model, settings, scoring, watcher) as outputs:
        (listed,) = outputs["risk_list"].folder.glob(f"*{out.suffix.lower()}")
        with private_folder(out.parent) as drafts:
            Path(shutil.copy(listed, drafts)).rename(out)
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
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Also write DIR2/model, with its intercept and slope fitted here.")
    ] = False,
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
    from ehrvec.pipeline.report.summary import closing_lines
    from ehrvec.pipeline.settings import load_settings
    from ehrvec.progress import terminal

    settings = load_settings(config, reference=reference)
    with terminal(lists_assets=False) as watcher:
        using.validate(
            fitted,
            source,
            out,
            site="same" if same_site else "other",
            model=model,
            recalibrate=recalibrate,
            settings=settings,
            watcher=watcher,
        )
    print(*closing_lines(out), sep="\n")
