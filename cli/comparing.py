"""The command that sets studies side by side."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ehrvec.cli import options


def compare(
    folders: Annotated[list[Path], Argument(metavar="DIR DIR...", help="Output folders. The first is the reference.")],
    exactly: Annotated[bool, Option("--exact", help="Show exact figures, which are not fit to share.")] = False,
    as_json: options.Json = False,
) -> None:
    """Set studies side by side, with paired intervals where they share test samples."""
    from ehrvec.cli.display import print_json, print_table
    from ehrvec.models.registry import model_title
    from ehrvec.pipeline.disclosure import exact, interval, shareable, shown
    from ehrvec.pipeline.queries.builds import Build
    from ehrvec.pipeline.queries.comparing import side_by_side

    studies = (exact if exactly else shareable)(side_by_side([Build(folder) for folder in folders]))
    if as_json:
        return print_json(studies)
    print_table(
        "Studies",
        ["study", "task", "test samples", "outcomes", "settings that differ from the first's"],
        [
            [one["study"], one["task"], shown(one["samples"]), shown(one["outcomes"]), ", ".join(one["differs_in"])]
            for one in studies
        ],
        left=(0, 1, 4),
    )
    rows = [
        [
            model_title(model),
            one["study"],
            interval(found["auroc"]),
            shown(found.get("shared_samples", "")),
            interval(found.get("difference")),
        ]
        for model in dict.fromkeys(model for one in studies for model in one["models"])
        for one in studies
        if (found := one["models"].get(model))
    ]
    header = ["model", "study", "test AUROC", "shared samples", "minus the first's, on those"]
    print_table("Models", header, rows, left=(0, 1))
    rule = "These figures are exact, and not fit to share." if exactly else "Counts are rounded; --exact shows all."
    return print(f"Brackets hold 95% intervals, paired for a difference. {rule}")
