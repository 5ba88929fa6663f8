"""Findings as one HTML file that needs nothing else, with its figures, tables and data as files beside it."""

import json
import warnings
from base64 import b64encode
from pathlib import Path
from typing import Any

from ehrvec.models.registry import model_title
from ehrvec.pipeline.disclosure import exact, interval, shareable, shown, shown_percent
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.report.comparison_tables import comparison_tables
from ehrvec.pipeline.report.explanation_tables import explanation_tables, recalibration_table, shift_table
from ehrvec.pipeline.report.model_tables import model_tables
from ehrvec.pipeline.report.quality_tables import quality_tables, window_table
from ehrvec.pipeline.report.similarity_tables import similarity_tables
from ehrvec.pipeline.report.table import DETAIL, ReportTable
from ehrvec.pipeline.report.verdict import verdict

TEMPLATES = Path(__file__).with_name("templates")
PAGE = "index.html"
METRICS = "metrics.json"


def render_findings(work: Work, findings: Files, shared: bool) -> Tree:
    return render(work, (shareable if shared else exact)(findings.json()), shared)


def render(work: Work, found: Tree, shared: bool) -> Tree:
    """`found` has passed through the disclosure rules, or for the private copy has only lost its tags."""
    tables, figures = _tables(found), _figures(found)
    for folder in ("tables", "figures"):
        (work.folder / folder).mkdir()
    for name, table in tables.items():
        table.write_csv(work.folder / "tables" / f"{name}.csv")
    for name, drawing in figures.items():
        (work.folder / "figures" / f"{name}.svg").write_bytes(drawing)
    said = verdict(found) if found["evaluation"] else []
    (work.folder / METRICS).write_text(json.dumps({"verdict": said} | found, indent=1), encoding="utf-8")
    images = {name: image_url(drawing) for name, drawing in figures.items()}
    write_page(
        work.folder / PAGE, "report.html", **found | {"tables": tables}, figures=images, verdict=said, shared=shared
    )
    return {}


def write_page(path: Path, template: str, /, **values: Any) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"shown": shown, "percent": shown_percent, "interval": interval, "model": model_title}
    templates.filters |= filters
    templates.globals["DETAIL"] = DETAIL
    path.write_text(templates.get_template(template).render(values), encoding="utf-8")


def image_url(drawing: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(drawing).decode()}"


def _tables(found: Tree) -> dict[str, ReportTable]:
    unit = found["task"]["window_unit"]
    tables = quality_tables(found) | {"windows": window_table(found["windows"], unit)}
    if found["evaluation"]:
        tables |= model_tables(found["evaluation"])
    if found["similarity"]:
        tables |= similarity_tables(found["similarity"], found["embeddings"])
    if found["comparison"]:
        tables |= comparison_tables(found["comparison"])
    if found["validation"]:
        tables["shift"] = shift_table(found["validation"])
    if found["recalibration"]:
        tables["recalibration"] = recalibration_table(found["recalibration"]["calibration"])
    return tables | explanation_tables(found["explanations"], unit)


def _figures(found: Tree) -> dict[str, bytes]:
    from ehrvec.pipeline.report.code_map import code_map
    from ehrvec.pipeline.report.model_figures import model_figures
    from ehrvec.pipeline.report.plotting import styled, svg

    with styled(), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph")
        figures = model_figures(found["evaluation"], found["training"]) if found["evaluation"] else {}
        if found["similarity"]:
            figures["code_map"] = code_map(found["similarity"]["examples"]["map"])
        if found["source"]["synthetic"]:
            for figure in filter(None, figures.values()):
                figure.text(0.003, 0.008, "Synthetic data", fontsize=7, color="#b7791f")
        return {name: svg(figure) for name, figure in figures.items() if figure}
