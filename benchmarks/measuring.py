"""Timing a whole process, and the extracts that the benchmarks share."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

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


def measure(*command: object, check: bool = True) -> Cost:
    """The wall time of a command, and the peak of the resident memory of all its processes together."""
    WORK.mkdir(parents=True, exist_ok=True)
    with (WORK / "last.log").open("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=subprocess.STDOUT)
        while True:
            try:
                status = process.wait(0.1)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _resident(process))
        seconds = time.perf_counter() - started
        log.seek(0)
        printed = log.read()
    if check and status:
        raise SystemExit(f"{command} failed:\n{printed[-2000:]}")
    return Cost(seconds, peak / 1e6, printed)


def _resident(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def fastest(times: int, *command: object, check: bool = True) -> Cost:
    return min((measure(*command, check=check) for _ in range(times)), key=lambda cost: cost.seconds)


def extract(format: str, patients: int) -> Path:
    source = WORK / f"{format}-{patients}"
    if not source.exists():
        measure(EHRVEC, "synth", source, "--format", format, "--patients", patients, "--seed", SEED)
    return source


def out_of(source: Path) -> Path:
    return source.with_name(f"{source.name}-out")


def build(source: Path, select: str | None = None, cold: bool = False) -> Cost:
    if cold:
        shutil.rmtree(out_of(source), ignore_errors=True)
    return measure(EHRVEC, "run", source, "--out", out_of(source), *(["--select", select] if select else []))
