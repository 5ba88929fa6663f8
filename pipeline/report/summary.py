"""What may be said of an asset, or of a whole build, outside the output folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from ehrvec.models.registry import model_title, registered
from ehrvec.pipeline.analysis.evaluation.verdict import featured
from ehrvec.pipeline.analysis.scoring.listing import left_out
from ehrvec.pipeline.disclosure import interval, shareable, shown, shown_percent
from ehrvec.pipeline.engine import Output, Outputs, Tree
from ehrvec.pipeline.engine.output import read_published
from ehrvec.pipeline.records import (
    Evaluated,
    FeatureCounts,
    FilesRead,
    Listed,
    PatientCounts,
    ScoringSamples,
    warnings_of,
)
from ehrvec.pipeline.report.rendering import METRICS, PAGE, image_url
from ehrvec.pipeline.tokens import KINDS
from ehrvec.pipeline.training.exported import FrozenModel, ModelInfo

_PLOTS = ("roc", "calibration", "decision", "code_map")


@dataclass(frozen=True)
class Description:
    """An asset without its rows. All of it has passed through the disclosure rules."""

    rows: int | str | None
    row_counts: list[tuple[str, str, str, int]]
    """Source table, what became of the rows, the reason, and their number."""
    synthetic: bool
    notes: list[str]
    plots: dict[str, str]
    """Images as data URLs."""


def describe(output: Output) -> Description:
    found, out = FilesRead.of(output), output.folder.parent
    counts = [(table, "rows", "read", shareable(read.rows)) for table, read in found.tables.items()]
    counts += [
        (table, heading, reason, shareable(rows))
        for table, headings in found.row_counts.items()
        for heading, reasons in headings.items()
        for reason, rows in reasons.items()
    ]
    models = shareable(Evaluated.of(output).models) if output.name == Evaluated.asset else {}
    # Plots come from the copy that is fit to share, and from no other.
    drawn = [output.folder / "figures" / f"{name}.svg" for name in _PLOTS if output.name == "report"]
    return Description(
        shareable(output.statistics.get("rows")),
        # A line that is there at all would tell a few rows from none.
        sorted(line for line in counts if isinstance(line[-1], int)),
        any(manifest.statistics["synthetic"] for manifest, _ in read_published(out, ["extract"]).values()),
        headlines(out) if output.name == "report" else _model_lines(models),
        {path.stem: image_url(path.read_bytes()) for path in drawn if path.exists()},
    )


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
        named = (
            featured(results),
            "patient2vec",
            "lr",
            *(name for name in results["models"] if name not in registered()),
        )
        lines += found["verdict"][:3] + _model_lines({name: results["models"].get(name) for name in named})
    if recalibration := found.get("recalibration"):
        after = recalibration["calibration"]["recalibrated"]
        lines.append(
            "The folder `model` has it recalibrated. On patients left out of that, its calibration intercept is "
            f"{interval(after['calibration_intercept'])} and its slope {interval(after['calibration_slope'])}."
        )
    lines += found.get("advice", [])
    lines += [f"{branch} were skipped: {reason}." for branch, reason in found["skipped"].items()]
    return [*lines, *found["warnings"]]


def _model_lines(models: Tree) -> list[str]:
    return [
        f"{model_title(name)}: test AUROC {interval(found['auroc'])}, sensitivity "
        f"{shown(found['sensitivity']['value'])}, specificity {shown(found['specificity']['value'])}, "
        f"F2 {shown(found['f2']['value'])}."
        for name, found in models.items()
        if found and not isinstance(found["auroc"]["value"], str)
    ]


def closing_lines(out: Path) -> list[str]:
    pages = [f"Report, fit to share: {out / 'report' / PAGE}", f"With exact figures:   {out / 'private' / PAGE}"]
    return headlines(out.expanduser()) + pages


def scoring_lines(outputs: Outputs) -> list[str]:
    """A finished risk list in a few lines that are fit to share."""
    info, samples = FrozenModel.of(outputs).info, ScoringSamples.of(outputs)
    scored, everyone = (shown(shareable(rows)) for rows in (samples.rows, PatientCounts.of(outputs).rows))
    when = "at their latest discharge" if samples.state == "recently discharged" else f"who were {samples.state}"
    whole = f"{everyone} patients {when}"
    if samples.state == "in your table":
        whole = f"{shown(shareable(samples.row_counts['risk list']['rows']['read']))} rows of your table"
    as_of = f" as of {samples.as_of}" if samples.as_of else ""
    lines = [
        f"{model_title(info.model)} for {info.task.name}{', fitted to synthetic data,' * info.synthetic} scored "
        f"{scored} of {whole}{as_of} (counts rounded)."
    ]
    if counted := left_out(samples):
        lines.append(f"Left out: {counted}.")
    known = shareable(FeatureCounts.of(outputs["scoring_features"]).known_shares)
    if isinstance(known["all"], float):
        kinds = [
            f"{title.lower()} {known[kind]:.1%}" for kind, title in KINDS.items() if isinstance(known[kind], float)
        ]
        lines.append(f"It knows {known['all']:.1%} of their codes" + (f": {', '.join(kinds)}." if kinds else "."))
    return [*lines, *_cautions(Listed.of(outputs), info), *warnings_of(outputs)]


def _cautions(listed: Listed, info: ModelInfo) -> list[str]:
    (flagged, brief), measured, said = shareable([listed.flagged, listed.briefly_observed]), info.performance, []
    if listed.threshold is not None:
        said.append(f"{shown(flagged)} listed patients are flagged, at a risk of {listed.threshold:.1%} or more.")
        if isinstance(tested := measured["share_flagged"]["value"], float):
            said[-1] += f" Of the model's test samples, {tested:.0%} were."
    if info.too_few_outcomes:
        said.append("The model was tested on fewer than 100 outcomes, so how good it is is not known.")
    else:
        ppv = shown_percent(measured["ppv"]["value"])
        said.append(f"On its test patients its AUROC was {interval(measured['auroc'])}, and its PPV {ppv}.")
    if isinstance(brief, int):
        said.append(f"{brief:,} have records shorter than the windows, so their risk may be too low (`days_observed`).")
    return said
