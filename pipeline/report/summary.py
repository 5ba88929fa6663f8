"""What may be said of an asset, or of a whole build, outside the output folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.disclosure import shareable, shown, shown_percent
from ehrvec.pipeline.report.rendering import METRICS, MODEL_TITLES, PAGE
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Output


@dataclass(frozen=True)
class Description:
    """An asset without its rows. All of it has passed through the disclosure rules."""

    rows: int | str | None
    columns: dict[str, str]
    fates: list[tuple[str, str, str, int | str]]
    """Source table, fate, reason and rows."""
    notes: list[str]


def describe(output: Output) -> Description:
    import pyarrow.parquet as pq

    facts = shareable(output.facts)
    own = output.tables().get(output.name)
    fates = [(table, "rows", "read", read["rows"]) for table, read in facts.get("tables", {}).items() if "rows" in read]
    fates += [
        (table, fate, reason, rows)
        for table, tally in facts.get("tally", {}).items()
        for fate, reasons in tally.items()
        for reason, rows in reasons.items()
    ]
    notes = headlines(output.folder.parent) if output.name == "report" else model_lines(facts.get("models", {}))
    columns = {field.name: str(field.type) for field in pq.read_schema(own.paths[0])} if own else {}
    return Description(facts.get("rows"), columns, sorted(fates), notes)


def headlines(out: Path) -> list[str]:
    """A finished build in a few lines, from the report that is fit to share."""
    found = json.loads((out / "report" / METRICS).read_text(encoding="utf-8"))
    source, everyone = found["source"], found["cohort"]["sides"]["all"]
    lines = [
        f"{found['task']['name']} on {'synthetic ' if source['synthetic'] else ''}{source['format']} data: "
        f"{shown(everyone['samples'])} samples of {shown(everyone['patients'])} patients, "
        f"outcome rate {shown_percent(everyone['outcome_rate'])} (counts rounded)",
        *model_lines(found["models"]),
    ]
    if found["models"] and found["too_few_outcomes"]:
        lines.append("The test patients have fewer than 100 outcomes, so these figures cannot rank models.")
    lines += [f"{branch} were skipped: {reason}." for branch, reason in found["skipped"].items()]
    return [*lines, *found["warnings"]]


def model_lines(models: Facts) -> list[str]:
    return [
        f"{MODEL_TITLES[name]}: test AUROC {shown(metrics['auroc'])}, sensitivity {shown(metrics['sensitivity'])}, "
        f"specificity {shown(metrics['specificity'])}, F2 {shown(metrics['f2'])}"
        for name, metrics in models.items()
    ]


def pages(out: Path) -> tuple[Path, Path]:
    """The report that is fit to share, and the exact one."""
    return out / "report" / PAGE, out / "private" / PAGE
