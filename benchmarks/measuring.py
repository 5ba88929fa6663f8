"""Timing a whole process, and the extracts that the benchmarks share."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
WORK = Path(os.environ.get("EHRVEC_BENCH", HERE.parent / "build" / "bench"))
EHRVEC = Path(sys.executable).parent / "ehrvec"
MIMIC3_PATIENTS, MIMIC4_PATIENTS = 46_520, 364_627
# Defaults were tuned on other seeds.
SEED = 2027


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:,.0f} MB"


def measure(*command: object, refused: bool = False, **environment: object) -> Cost:
    """The wall time of a command, and the peak of the resident memory of all its processes together."""
    WORK.mkdir(parents=True, exist_ok=True)
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    launch = [sys.executable, HERE / "launch.py", WORK / "cost.json", *map(str, command)]
    ended = subprocess.run(launch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables, text=True)
    was_refused = "Error: " in ended.stdout and "Traceback" not in ended.stdout
    if not (was_refused if refused else ended.returncode == 0):
        raise SystemExit(f"{command} {'was not refused' if refused else 'failed'}:\n{ended.stdout[-2000:]}")
    seconds, peak = json.loads((WORK / "cost.json").read_bytes())
    return Cost(seconds, peak / 1e6, ended.stdout)


def fastest(times: int, *works: Callable[[], Cost]) -> list[Cost]:
    """The fastest run of each, taken in turns so that a slow spell of the machine falls on all alike."""
    turns = [[work() for work in works] for _ in range(times)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*turns, strict=True)]


def extract(format: str, patients: int, seed: int = SEED) -> Path:
    source = WORK / f"{format}-{patients}-{seed}"
    if not source.exists():
        measure(EHRVEC, "synth", source, "--format", format, "--patients", patients, "--seed", seed)
    return source


def mimic3() -> Path:
    return extract("mimic3", MIMIC3_PATIENTS)


def out_of(source: Path) -> Path:
    return source.with_name(f"{source.name}-out")


def build(source: Path, select: str | None = None, cold: bool = False, config: Path | None = None) -> Cost:
    if cold:
        shutil.rmtree(out_of(source), ignore_errors=True)
    return measure(
        EHRVEC,
        "run",
        source,
        "--out",
        out_of(source),
        *["--select", select] * bool(select),
        *["--config", config] * bool(config),
    )
