"""Timing a whole process, and the extracts that the benchmarks share."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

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


def measure(*command: object, refused: bool = False, **environment: object) -> Cost:
    """The wall time of a command, and the peak of the resident memory of all its processes together."""
    WORK.mkdir(parents=True, exist_ok=True)
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with (WORK / "last.log").open("w+") as log, ThreadPoolExecutor(1) as watcher:
        started, ended = time.perf_counter(), Event()
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, env=variables)
        sampled = watcher.submit(_sampled_peak, process, ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        finally:
            ended.set()
        log.seek(0)
        printed = log.read()
    if bool(status) != refused:
        raise SystemExit(f"{command} {'was not refused' if refused else 'failed'}:\n{printed[-2000:]}")
    # The kernel knows the exact peak of the largest process, which sampling can miss.
    return Cost(seconds, max(sampled.result(), 1024 * usage.ru_maxrss) / 1e6, printed)


def _sampled_peak(process: psutil.Process, ended: Event) -> int:
    peak = 0
    while not ended.wait(0.5):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
    return peak


def fastest(times: int, *works: Callable[[], Cost]) -> list[Cost]:
    """The fastest run of each, taken in turns so that a slow spell of the machine falls on all alike."""
    turns = [[work() for work in works] for _ in range(times)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*turns, strict=True)]


def extract(format: str, patients: int) -> Path:
    source = WORK / f"{format}-{patients}"
    if not source.exists():
        measure(EHRVEC, "synth", source, "--format", format, "--patients", patients, "--seed", SEED)
    return source


def mimic3() -> Path:
    return extract("mimic3", MIMIC3_PATIENTS)


def out_of(source: Path) -> Path:
    return source.with_name(f"{source.name}-out")


def build(source: Path, select: str | None = None, cold: bool = False) -> Cost:
    if cold:
        shutil.rmtree(out_of(source), ignore_errors=True)
    return measure(EHRVEC, "run", source, "--out", out_of(source), *(["--select", select] if select else []))
