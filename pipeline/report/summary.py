"""What may be said of an asset, or of a whole build, outside the output folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.disclosure import count, interval, shareable, shown, shown_percent
from ehrvec.models.registry import TITLES
from ehrvec.pipeline.features.known_codes import known_shares
from ehrvec.pipeline.report.rendering import METRICS, PAGE, image_url
from ehrvec.pipeline.analysis.scoring.stages import left_out
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.tokens import KINDS

_DESCRIBED = ("rows", "tables", "tally", "models")
_PLOTS = ("roc", "calibration", "decision", "code_map")


@dataclass(frozen=True)
class Description:
    """An asset without its rows. All of it has passed through the disclosure rules."""

    rows: int | str | None
    columns: dict[str, str]
    fates: list[tuple[str, str, str, int | str]]
    """Source table, fate, reason and rows."""
    notes: list[str]
    plots: dict[str, str]
    """Images as data URLs."""


def describe(output: Output) -> Description:
    import pyarrow.parquet as pq

    facts = shareable({name: found for name, found in output.statistics.items() if name in _DESCRIBED})
    own = output.tables().get(output.name)
    fates = [(table, "rows", "read", read["rows"]) for table, read in facts.get("tables", {}).items() if "rows" in read]
    fates += [
        (table, fate, reason, rows)
        for table, tally in facts.get("tally", {}).items()
        for fate, reasons in tally.items()
        for reason, rows in reasons.items()
    ]
    # A line that is there at all would tell a few rows from none.
    fates = [fate for fate in fates if isinstance(fate[-1], int)]
    columns = {field.name: str(field.type) for field in pq.read_schema(own.paths[0])} if own else {}
    notes = headlines(output.folder.parent) if output.name == "report" else _model_lines(facts.get("models", {}))
    # Plots come from the copy that is fit to share, and from no other.
    drawn = [output.folder / "figures" / f"{name}.svg" for name in _PLOTS if output.name == "report"]
    plots = {path.stem: image_url(path.read_bytes()) for path in drawn if path.exists()}
    return Description(facts.get("rows"), columns, sorted(fates), notes, plots)


def read_metrics(out: Path, copy: str) -> Tree:
    return dict(json.loads((out / copy / METRICS).read_bytes()))


def headlines(out: Path) -> list[str]:
    """A finished build in a few lines, from the report that is fit to share."""
    found = read_metrics(out, "report")
    source, everyone = found["source"], found["cohort"]["sides"]["all"]
    lines = [
        f"{found['task']['name']} on {'synthetic ' if source['synthetic'] else ''}{source['format']} data: "
        f"{shown(everyone['samples'])} samples of {shown(everyone['patients'])} patients, "
        f"outcome rate {shown_percent(everyone['outcome_rate'])} (counts rounded)."
    ]
    if results := found["evaluation"]:
        lines += found["verdict"][:3] + _model_lines(
            {name: results["models"].get(name) for name in ("patient2vec", "lr")}
        )
    lines += [f"{branch} were skipped: {reason}." for branch, reason in found["skipped"].items()]
    return [*lines, *found["warnings"]]


def _model_lines(models: Tree) -> list[str]:
    return [
        f"{TITLES[name]}: test AUROC {interval(found['auroc'])}, sensitivity {shown(found['sensitivity']['value'])}, "
        f"specificity {shown(found['specificity']['value'])}, F2 {shown(found['f2']['value'])}."
        for name, found in models.items()
        if found and not isinstance(found["auroc"]["value"], str)
    ]


def closing_lines(out: Path) -> list[str]:
    pages = [f"Report, fit to share: {out / 'report' / PAGE}", f"With exact figures:   {out / 'private' / PAGE}"]
    return headlines(out.expanduser()) + pages


def scoring_lines(outputs: Mapping[str, Output]) -> list[str]:
    """A finished risk list in a few lines that are fit to share."""
    info, facts = outputs["frozen_model"].statistics["info"], outputs["scores"].statistics
    scored, everyone, known = shareable([facts["rows"], outputs["patients"].statistics["rows"], known_shares(facts)])
    when = "at their latest discharge" if info["task"]["index"] == "stay_end" else "who were under observation"
    others = [f"Left out: {counted}."] if (counted := left_out(facts)) else []
    if isinstance(known["all"], float):
        others.append(f"It knows {shown_percent(known['all'])} of their codes{_by_kind(known)}.")
    as_of = f" as of {facts['as_of']}" if facts["as_of"] else ""
    return [
        f"{TITLES[info['model']]} for {info['task']['name']}{', fitted to synthetic data,' * info['synthetic']} scored "
        f"{shown(scored)} of {shown(everyone)} patients {when}{as_of} (counts rounded).",
        *others,
        *_cautions(outputs["risk_list"].statistics, info),
        *(warning for output in outputs.values() for warning in output.statistics.get("warnings", {}).values()),
    ]


def _by_kind(known: Tree) -> str:
    shares = [f"{title.lower()} {known[kind]:.1%}" for kind, title in KINDS.items() if isinstance(known[kind], float)]
    return f": {', '.join(shares)}" if shares else ""


def _cautions(listed: Tree, info: Tree) -> list[str]:
    flagged, brief = (shareable(listed.get(name, count(0))) for name in ("flagged", "briefly_observed"))
    said = []
    if listed["threshold"] is not None:
        said.append(f"{shown(flagged)} listed patients are flagged, at a risk of {listed['threshold']:.1%} or more.")
        if isinstance(tested := info["performance"]["share_flagged"]["value"], float):
            said[-1] += f" Of the model's test samples, {tested:.0%} were."
    if info["too_few_outcomes"]:
        said.append("The model was tested on fewer than 100 outcomes, so how good it is is not known.")
    else:
        measured = info["performance"]
        said.append(
            f"On its test patients its AUROC was {interval(measured['auroc'])}, and its PPV "
            f"{shown_percent(measured['ppv']['value'])}."
        )
    if isinstance(brief, int):
        said.append(f"{brief:,} have records shorter than the windows, so their risk may be too low (`days_observed`).")
    return said
