"""`launch.py FILE COMMAND ...` runs a command, and writes its seconds and peak bytes to FILE as JSON.

This is a small process of its own because Linux starts a child's peak memory at that of its parent.
"""

import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil


def sampled_peak(process: psutil.Process, ended: Event) -> int:
    peak = 0
    while not ended.wait(0.5):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
    return peak


with ThreadPoolExecutor(1) as watcher:
    started, ended = time.perf_counter(), Event()
    process = psutil.Popen(sys.argv[2:])
    sampled = watcher.submit(sampled_peak, process, ended)
    try:
        status = process.wait()
        seconds = time.perf_counter() - started
    finally:
        ended.set()
# The kernel knows the exact peak of the largest process, which sampling can miss.
largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
Path(sys.argv[1]).write_text(json.dumps([seconds, max(sampled.result(), largest)]))
sys.exit(status)
