"""The commands and Python functions, on a small extract and on one of MIMIC-III's size."""

import shutil
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from measuring import EHRVEC, SEED, WORK, Cost, build, extract, fastest, measure, mimic3, out_of

SMALL = 500
MADE = WORK / "made"


def commands() -> None:
    """The commands that read files, and ways in which they refuse, on 500 patients and at MIMIC-III's size."""
    _print_side_by_side(_commands)


def functions() -> None:
    """Every Python function that reads or uses a build, once its libraries are loaded, at the same sizes."""
    _print_side_by_side(_functions)


def _print_side_by_side(timings: Callable[[Path, int], Iterator[tuple[str, str]]]) -> None:
    columns = []
    for source in (extract("mimic3", SMALL), mimic3()):
        build(source)
        patient = pd.read_parquet(out_of(source) / "cohort")["subject_id"].min()
        columns.append(dict(timings(source, int(patient))))
    for name in columns[0]:
        print(f"  {name:<58}", *(f"{column[name]:>20}" for column in columns))


def _afresh() -> Path:
    shutil.rmtree(MADE, ignore_errors=True)
    MADE.mkdir()
    return MADE


def _commands(source: Path, patient: int) -> Iterator[tuple[str, str]]:
    values = {"DIR": out_of(source), "SOURCE": source, "ID": patient, "N": source.name.split("-")[1], "SEED": SEED}
    # DIR lends its tables to a command on its own source. With MODEL, the source is read anew.
    values["MODEL"] = out_of(source) / "model"
    values |= {name: MADE / name for name in ("NEW", "NEW.csv", "NOWHERE")}

    def run(line: str, refused: bool) -> Cost:
        _afresh()
        return measure(EHRVEC, *(values.get(word, word) for word in line.split()), refused=refused)

    for times, refused, line in [
        (3, False, "--help"),
        (3, False, "neighbours DIR insulin"),
        (3, False, "similar DIR --patient ID"),
        (3, False, "similar DIR --patient ID --by patient2vec"),
        (2, False, "explain DIR --patient ID"),
        (1, False, "export DIR --out NEW"),
        (1, False, "check SOURCE"),
        (1, False, "predict DIR SOURCE --out NEW.csv"),
        (1, False, "predict MODEL SOURCE --out NEW.csv"),
        (1, False, "validate MODEL SOURCE --out NEW --same-site"),
        (1, False, "synth NEW --format mimic3 --patients N --seed SEED"),
        (2, True, "run NOWHERE --out NEW"),
        (2, True, "neighbours DIR insuline"),
        (2, True, "similar DIR --patient 0"),
        (2, True, "explain DIR --patient 0"),
        (2, True, "predict NOWHERE SOURCE --out NEW.csv"),
        (2, True, "predict DIR NOWHERE --out NEW.csv"),
    ]:
        yield f"{'refused: ' * refused}{line}", str(*fastest(times, partial(run, line, refused)))

    (_afresh() / "dagster.yaml").write_text("telemetry: {enabled: false}")
    materialize = [Path(sys.executable).parent / "dagster", "asset", "materialize", "-m", "ehrvec.assets"]
    variables = {"EHRVEC_SOURCE": source, "EHRVEC_OUT": out_of(source), "DAGSTER_HOME": MADE.resolve()}
    yield "dagster asset materialize, with nothing to do", str(measure(*materialize, "--select", "*", **variables))


def _functions(source: Path, patient: int) -> Iterator[tuple[str, str]]:
    from ehrvec import assets
    from ehrvec.pipeline import queries
    from ehrvec.pipeline.settings import Settings

    out = out_of(source)
    loaded, settings = queries.PatientSearch(out), Settings(source=source, out=out)
    for times, name, call in [
        (3, "neighbours", lambda: queries.neighbours(out, "insulin")),
        (3, "similar", lambda: queries.similar(out, patient)),
        (3, "PatientSearch.search", lambda: loaded.search([queries.Query(patient)])),
        (3, "explain", lambda: queries.explain(out, patient)),
        (2, "export", lambda: queries.export(out, _afresh() / "model")),
        (2, "build_definitions", lambda: assets.build_definitions(settings)),
        (2, "materialize, with nothing to do", lambda: assets.materialize(settings)),
        (1, "predict", lambda: assets.predict(out, source)),
        (1, "validate", lambda: assets.validate(out, source, _afresh() / "out", site="same")),
    ]:
        yield name, f"{min(timeit.repeat(call, number=1, repeat=times)):.3f} s"
