"""Hashes of input files, remembered so that an unchanged file is not read again and a changing one is caught."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ehrvec.pipeline.engine.inputs import Inputs, state, with_log
from ehrvec.pipeline.engine.manifest import sha256


def fingerprint(paths: Iterable[Path], out: Path, asset: str) -> dict[Path, str]:
    known = Inputs.of(out, asset)
    states = {path: state(path) for path in paths}
    with ThreadPoolExecutor() as executor:
        hashes = list(executor.map(lambda path: known.hashes.get(states[path]) or _hash(path), states))
    found = Inputs(
        states={str(path): now for path, now in states.items()}, hashes=dict(zip(states.values(), hashes, strict=True))
    )
    if found != known:
        found.write(Inputs.place(out, asset))
    return dict(zip(states, hashes, strict=True))


def _hash(path: Path) -> str:
    return "+".join(map(sha256, with_log(path)))
