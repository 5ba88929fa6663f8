"""Findings as one HTML file that needs nothing else, with the same figures as data beside it."""

import json
from typing import Any

from ehrvec.pipeline.disclosure import shown, shown_percent
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.work import Work

PAGE = "index.html"
METRICS = "metrics.json"
MODEL_TITLES = {"patient2vec": "Patient2Vec", "lr": "Logistic regression"}


def render(work: Work, plain: Facts, shared: bool) -> Facts:
    """`plain` has passed through the disclosure rules, or for the private copy has only lost its tags."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"shown": shown, "percent": shown_percent, "model": MODEL_TITLES.get}
    templates.filters |= filters
    (work.folder / PAGE).write_text(
        templates.get_template("report.html").render(plain, shared=shared), encoding="utf-8"
    )
    (work.folder / METRICS).write_text(json.dumps(plain, indent=1), encoding="utf-8")
    return {}
