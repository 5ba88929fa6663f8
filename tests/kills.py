"""Kill builds at random moments, and check that nothing is lost and no result changes.

    python tests/kills.py --kills 50

One build is killed again and again until it gets through. Builds take turns: one into a new folder, then one over it
after the extract has changed. Every other kill comes at a random time. The rest come just before a random change to
the file system, since a timer seldom hits the instant between two renames.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from builds import SMALL_MODELS, Build

from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest, sha256
from ehrvec.pipeline.engine.staging import JobRunner
from ehrvec.pipeline.graph import graph, selected
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.synth import write_extract

SETTINGS = SMALL_MODELS | {"models": {"fit": ["patient2vec", "lr"], "repeats": 2}, "compute": {"buckets": 2}}
CHANGES = {"os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir"}


def build(source, out, assets, log, fatal_change):
    """In a forked process. Notes each job as it starts and ends."""
    run, changes = JobRunner.run, itertools.count(1)

    def note(line):
        with log.open("a") as file:
            file.write(f"{line}\n")

    def noted(bench, job, key, progress):
        note(f"start {key}")
        part = run(bench, job, key, progress)
        note(f"end {key}")
        return part

    def die_on_cue(event, _):
        if event in CHANGES and next(changes) == fatal_change:
            os.kill(os.getpid(), signal.SIGKILL)

    JobRunner.run = noted
    sys.addaudithook(die_on_cue)
    study = Build(source, out, **SETTINGS)
    with study.builder.lock():
        study.make(*assets)
    note(f"changes {next(changes)}")


def survives(source, out, assets, log, seconds=None, fatal_change=None):
    process = multiprocessing.get_context("fork").Process(target=build, args=(source, out, assets, log, fatal_change))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), "a run failed"
    return process.exitcode == 0


def published(out):
    """The version of each asset, once its folder is seen to hold exactly what its manifest lists."""
    versions = {}
    for folder in filter(Path.is_dir, out.glob("[!.]*")):
        manifest = Manifest.read(folder / MANIFEST)
        files = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
        found = {path.relative_to(folder).as_posix(): sha256(path) for path in files}
        assert manifest, f"{folder} has no manifest"
        assert found == {name: file.sha256 for name, file in manifest.files.items()}, f"{folder} is not whole"
        versions[folder.name] = manifest.version
    return versions


def check_nothing_ran_twice(log):
    ended = set()
    for event, key in map(str.split, log.read_text().splitlines()):
        assert event != "start" or key not in ended, "a finished job was lost"
        if event == "end":
            ended.add(key)


def main(kills, assets, seed, folder):
    if "visit_embeddings" in selected(graph(Settings()), assets):
        # Each fork would otherwise spend seconds on loading these.
        for module in ("torch._dynamo", "ehrvec.models.loading"):
            import_module(module)
    chance, source, log = random.Random(seed), folder / "source", folder / "log"
    clean, killed = {}, 0
    for turn in itertools.count():
        extract, out = turn % 2, folder / f"out{turn // 2}"
        shutil.rmtree(source, ignore_errors=True)
        write_extract(source, "mimic3", 150, seed=extract)
        if extract not in clean:
            started = time.monotonic()
            assert survives(source, folder / f"clean{extract}", assets, log)
            seconds, changes = time.monotonic() - started, int(log.read_text().split()[-1])
            clean[extract] = published(folder / f"clean{extract}")
        log.write_text("")

        while True:
            by_time = {"seconds": chance.uniform(0, seconds / 4)}
            by_change = {"fatal_change": chance.randint(1, changes)}
            if survives(source, out, assets, log, **{} if killed >= kills else by_change if killed % 2 else by_time):
                break
            killed += 1
            published(out)
        check_nothing_ran_twice(log)
        assert published(out) == clean[extract], "a result changed"
        assert not any(map(Path.is_dir, (out / ".work").iterdir())), "leftovers remain"
        print(f"Build {turn + 1} equals a clean one in all {len(clean[extract])} assets. Kills so far: {killed}.")
        if killed >= kills:
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--assets", nargs="+", default=["evaluation", "model"])
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(options.kills, options.assets, options.seed, Path(scratch))
