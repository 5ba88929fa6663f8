"""A site with an inbox, for tests of unattended rebuilds."""

import csv
import gzip
import shutil

from builds import Build
from extracts import write_tables

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.operation import rebuild as rebuilding
from ehrvec.pipeline.operation.backlog import backlog
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.rebuild import next_rebuild
from ehrvec.pipeline.settings import parse_settings

QUICK = {
    "visit_embeddings": {"dimensions": 8},
    "treatment_embeddings": {"dimensions": 8},
    "models": {"fit": ["lr"]},
    "evaluation": {"bootstrap_draws": 100},
}


class Site:
    def __init__(self, folder, settings=None, **rules):
        self.inbox, self.folder = folder / "inbox", folder / "builds"
        self.inbox.mkdir(exist_ok=True)
        rules = {"inbox": self.inbox, "builds": self.folder, "quiet_minutes": 0, "retry_minutes": 0} | rules
        self.settings = parse_settings({"rebuilds": rules} | (settings or {}))
        self.asked = []

    def deliver(self, name, stays=1):
        admissions = [(f"210{year}-01-01", f"210{year}-01-02") for year in range(stays)]
        drugs = [(f"Given in {name}", "2100-01-01")]
        return write_tables(self.inbox / name, "mimic3", admissions=admissions, prescriptions=drugs)

    def materialize(self, settings):
        self.asked.append((settings.source.name, settings.out.name, settings.reuse and settings.reuse.name))
        Build(**settings.given()).make(*rebuilding.rebuilt_assets(settings))

    def rebuild(self, materialize=None, delivered_at=None):
        """As a sensor would: a run after another, until no extract is due. Each run here is one attempt."""
        outcomes = []
        while True:
            with next_rebuild(BuildsFolder.open(self.settings), delivered_at) as run:
                if not run:
                    return outcomes
                try:
                    (materialize or self.materialize)(run.settings)
                    kind = run.finish().kind
                except EhrvecError as error:
                    kind = "retrying" if run.record_attempt(0, str(error)) else "failed"
                outcomes.append((kind, run.settings.out.name))

    def backlog(self):
        return backlog(BuildsFolder.open(self.settings))

    def latest(self):
        link = self.folder / "latest"
        return link.resolve().name if link.exists() else None


def cut_short(extract):
    """As a copy that broke off within a line."""
    file = extract / "admissions.csv"
    file.write_text(file.read_text().rpartition("-01-01")[0])


def rewritten(source, target, change):
    """A copy of an extract, with `change(table, row)` applied to every row. It returns the row, or None to drop it."""
    shutil.copytree(source, target)
    for file in target.rglob("*.csv.gz"):
        with gzip.open(file, "rt", newline="", encoding="utf-8") as text:
            reader = csv.DictReader(text)
            rows = [changed for row in reader if (changed := change(file.name.partition(".")[0].lower(), row))]
        with gzip.open(file, "wt", newline="", encoding="utf-8") as text:
            writer = csv.DictWriter(text, reader.fieldnames)
            writer.writeheader()
            writer.writerows(rows)
    return target
