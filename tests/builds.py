"""A study whose assets are built when a test first asks for them."""

import json
from pathlib import Path

import pyarrow.parquet as pq

from ehrvec.pipeline.disclosure import exact
from ehrvec.pipeline.graph import selected
from ehrvec.pipeline.opening import open_builder
from ehrvec.pipeline.report.quality import QUALITY
from ehrvec.pipeline.settings import parse_settings

SMALL_MODELS = {
    "visit_embeddings": {"dimensions": 16},
    "treatment_embeddings": {"dimensions": 16},
    "patient2vec": {"hidden_size": 8},
    "training": {"max_epochs": 3},
    "models": {"fit": ["patient2vec", "lr", "retain", "utilisation", "ensemble"]},
    "evaluation": {"bootstrap_draws": 100},
}


class Build:
    def __init__(self, source: Path, out: Path, **settings):
        self.source, self.out = source, out
        self.builder = open_builder(parse_settings({"source": source, "out": out} | settings))
        self.built = {}

    def make(self, *names):
        for name, stage in selected(self.builder.graph, names).items():
            if name not in self.built:
                self.built[name] = self.builder.build(stage)
        return self

    def table(self, name):
        return pq.read_table(sorted((self.make(name).out / name).glob("*.parquet")), partitioning=None)

    def rows(self, name, *columns):
        """Sorted rows, with dates as text. With one column, its values."""
        table = self.table(name)
        values = [table[column].to_pylist() for column in columns or table.column_names]
        rows = [
            tuple(v.isoformat() if hasattr(v, "isoformat") else v for v in row) for row in zip(*values, strict=True)
        ]
        rows.sort(key=lambda row: [(value is not None, value) for value in row])
        return [row[0] for row in rows] if len(columns) == 1 else rows

    def statistics(self, name):
        return exact(self.make(name).built[name].output.statistics)

    def row_counts(self, name, origin):
        return self.statistics(name)["row_counts"][origin]

    def quality(self):
        return exact(self.make("quality").built["quality"].output.files(QUALITY).json())

    def metrics(self, copy="private"):
        return json.loads((self.make("report").out / copy / "metrics.json").read_text())

    def redone(self):
        return {name for name, built in self.built.items() if built.status == "built"}
