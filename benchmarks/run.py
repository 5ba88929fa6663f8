"""Ratios measured side by side: `run.py [NAME ...]`. Run it on a quiet machine.

PyHealth needs Python 3.12 and an environment of its own. Name that environment's python in PYHEALTH_PYTHON.
"""

import compileall
import gzip
import json
import os
import re
import shutil
import sys
from functools import cache

import pandas as pd
from accuracy import accuracy
from interfaces import commands, functions
from measuring import (
    EHRVEC,
    HERE,
    MIMIC4_PATIENTS,
    WORK,
    Cost,
    build,
    extract,
    fastest,
    measure,
    mimic3,
    out_of,
)

from ehrvec.pipeline.graph import graph
from ehrvec.pipeline.settings import Settings


def fit(name: str) -> tuple[dict[str, float], str]:
    cost = measure(sys.executable, HERE / "fits.py", name, out_of(mimic3()))
    return json.loads(cost.printed.splitlines()[-1]), f"{cost.peak_mb:,.0f} MB"


@cache
def pyhealth() -> Cost | None:
    if not (python := os.environ.get("PYHEALTH_PYTHON")):
        print("  PyHealth: not run, since PYHEALTH_PYTHON is unset")
        return None
    # It insists on ICUSTAYS, which neither it nor ehrvec uses for this task. One row is all that it is given to read.
    source = WORK / "pyhealth"
    source.mkdir(exist_ok=True)
    for file in mimic3().glob("*.gz"):
        (source / file.name).unlink(missing_ok=True)
        (source / file.name).symlink_to(file.resolve())
    stay = (
        "SUBJECT_ID,INTIME,ICUSTAY_ID,FIRST_CAREUNIT,DBSOURCE,LAST_CAREUNIT,OUTTIME\n1,2100-01-01 00:00:00,1,A,B,C,\n"
    )
    (source / "ICUSTAYS.csv.gz").write_bytes(gzip.compress(stay.encode()))
    # It fails on a discharge that is mistyped a century late, so its copy has none.
    admissions = pd.read_csv(mimic3() / "ADMISSIONS.csv.gz", dtype=str)
    admissions["DISCHTIME"] = admissions["DISCHTIME"].where(admissions["DISCHTIME"] < "2250", admissions["ADMITTIME"])
    (source / "ADMISSIONS.csv.gz").unlink()
    admissions.to_csv(source / "ADMISSIONS.csv.gz", index=False)
    cost = measure(python, HERE / "pyhealth_tables.py", source)
    print(f"  PyHealth: {cost}")
    return cost


def tables() -> None:
    """Gzipped CSV to cohort and windows at MIMIC-III's size, whole process."""
    ours, unzipping = fastest(
        3,
        lambda: build(mimic3(), "visit_windows", cold=True),
        lambda: measure("gzip", "--test", *mimic3().glob("*.gz")),
    )
    print(ours.printed, end="")
    print(
        f"  ehrvec: {ours}\n  gzip alone: {unzipping}; ehrvec takes {ours.seconds / unzipping.seconds:.1f} times that"
    )
    if theirs := pyhealth():
        print(f"  {theirs.seconds / ours.seconds:.1f} times faster than PyHealth")


def whole() -> None:
    """The whole default build at MIMIC-III's size."""
    ours = build(mimic3(), cold=True)
    print(ours.printed, f"  ehrvec: {ours}", sep="")
    if theirs := pyhealth():
        print(f"  {ours.seconds / theirs.seconds:.1f} times PyHealth's table preparation alone")


def rerun() -> None:
    """An unchanged rerun, against the same graph of empty assets."""
    build(mimic3())
    stages = graph(Settings())
    listed = [(name, s.deps, [check.name for check in s.checks]) for name, s in stages.items()]
    (WORK / "graph.json").write_text(json.dumps(listed))
    ours, empty = fastest(
        5, lambda: build(mimic3()), lambda: measure(sys.executable, HERE / "empty_graph.py", WORK / "graph.json")
    )
    print(f"  ehrvec: {ours}\n  empty assets: {empty}\n  {ours.seconds / empty.seconds:.2f} times as long")


def folds() -> None:
    """The whole default build by five folds, against one split."""
    (WORK / "folds.yaml").write_text("split: {folds: 5}")
    five, one = build(mimic3(), cold=True, config=WORK / "folds.yaml"), build(mimic3(), cold=True)
    print(five.printed, one.printed, sep="")
    print(f"  five folds: {five}\n  one split: {one}\n  {five.seconds / one.seconds:.1f} times as long")


def cohort() -> None:
    """`ehrvec check` with a new definition, once the tables exist."""
    source, config, out = mimic3(), WORK / "cohort.yaml", WORK / "cohort-out"
    (WORK / "frequent.sql").write_text(
        "SELECT sample_id FROM samples JOIN stays USING (subject_id) GROUP BY ALL HAVING count(*) > 3"
    )
    heart_failure = {"include": [{"codes": ["dx/ICD9CM/428*"], "within": "index_stay"}]}
    tasks = {
        "by codes": heart_failure,
        "in a stay": {"name": "hospital_mortality", "exclude": [{"admission_types": ["ELECTIVE"]}]},
        "with a query": heart_failure | {"exclude": [{"sql": "frequent.sql"}]},
    }
    shutil.rmtree(out, ignore_errors=True)
    measure(EHRVEC, "check", source, "--out", out)
    for name, task in tasks.items():
        config.write_text(json.dumps({"task": task | {"minimum_age": 19}}))
        whole = measure(EHRVEC, "check", source, "--out", out, "--config", config)
        config.write_text(json.dumps({"task": task}))
        shutil.rmtree(out / "cohort_limits")
        printed = measure(EHRVEC, "run", source, "--out", out, "--config", config, "--select", "cohort").printed
        seconds = sum(map(float, re.findall(r"(?m)^cohort\w* +([\d.]+) s", printed)))
        print(f"  {name}: the cohort's assets {seconds:.1f} s; the whole command {whole}")


def skipgram() -> None:
    """Skip-gram on the daily contexts, counting included, against gensim on all pairs for 5 epochs on two cores."""
    build(mimic3(), "treatment_embeddings")
    found = {name: fit(name) for name in ("counts", "gensim")}
    for name, (figures, memory) in found.items():
        quality = "held-out loss {loss:.4f}, same-group pairs {stored:.1%} as stored and {input:.1%} by input vectors"
        print(f"  {name}: {figures['seconds']:.1f} s, {memory}, {quality.format(**figures)}")
    print(f"  {found['gensim'][0]['seconds'] / found['counts'][0]['seconds']:.0f} times faster")


def patient2vec() -> None:
    """Patient2Vec's training, against the padded fp32 transcription in the tests."""
    build(mimic3(), "features")
    found = {name: fit(name) for name in ("padded", "fp32", "bf16")}
    for name, (figures, memory) in found.items():
        rate = figures["samples_a_second"]
        ratio = rate / found["padded"][0]["samples_a_second"]
        print(
            f"  {name}: {rate:,.0f} samples a second ({ratio:.1f} times), {memory}, test AUROC {figures['auroc']:.4f}"
        )


def search() -> None:
    """The search for similar patients, once it is loaded."""
    build(mimic3(), "treatment_vectors")
    found, memory = fit("search")
    print(
        f"  {found['days']:,} days, {memory}: bare product {found['product_ms']:.1f} ms, search "
        f"{found['search_ms']:.1f} ms ({found['search_ms'] / found['product_ms']:.2f} times), with the hits described "
        f"{found['described_ms']:.1f} ms, in a batch of 1,000 {found['batched_ms']:.2f} ms each"
    )


def _tenfold(format: str, patients: int) -> None:
    costs = []
    for size in (patients // 10, patients):
        source = extract(format, size)
        tables = build(source, "visit_windows,care_counts,daily_contexts,visit_contexts", cold=True)
        training = build(source, "patient2vec")
        costs.append((tables, training))
        print(tables.printed, training.printed, sep="", end="")
        print(f"  {size:,} patients: tables {tables}; embedding, features and Patient2Vec {training}")
    ratios = [large.seconds / small.seconds for small, large in zip(*costs, strict=True)]
    print("  tables take {:.1f} times as long, and training {:.1f}".format(*ratios))


def mimic4() -> None:
    """Ten times the patients, up to MIMIC-IV's size."""
    _tenfold("mimic4", MIMIC4_PATIENTS)


def omop() -> None:
    """Ten times the patients, up to 5 million in OMOP. It takes an hour and 40 GB of disk, so ask for it by name."""
    _tenfold("omop", 5_000_000)


if __name__ == "__main__":
    usual = [tables, whole, rerun, folds, cohort, skipgram, patient2vec, search, commands, functions, mimic4, accuracy]
    by_name = {benchmark.__name__: benchmark for benchmark in [*usual, omop]}
    sys.stdout.reconfigure(line_buffering=True)
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(by_name)}.")
    # An installed package has its bytecode, which a checkout may lack.
    for folder in ("assets", "cli", "models", "pipeline", "sql"):
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    for benchmark in [by_name[name] for name in sys.argv[1:]] or usual:
        print(f"{benchmark.__name__}: {benchmark.__doc__}")
        benchmark()
