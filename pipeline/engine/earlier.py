"""Keeping a fitted study whole before a change of settings, data or code replaces part of it.

The rule looks at what is published, and not at the cause. A study is kept when an asset is about to get new contents,
and a result that rests on that asset is in no earlier study yet.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.disk import link
from ehrvec.pipeline.engine.folder import DEMO_EXTRACT, EARLIER, IDENTITY, WORK, earlier_studies, read_identity
from ehrvec.pipeline.engine.initialising import ignore_in_git
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest
from ehrvec.pipeline.engine.output import Published, read_published
from ehrvec.pipeline.engine.publishing import recover
from ehrvec.pipeline.engine.stage import Keeping

Kinds = Mapping[str, Keeping]
"""The assets that are fits or results."""

_RESERVE = "earlier_study"


@contextmanager
def keeping_earlier(out: Path, asset: str, new: Manifest, kinds: Kinds, group_access: bool) -> Iterator[Path | None]:
    """The block replaces `asset`. Gives the folder in which the study was kept, if it was.

    New settings can leave an asset's contents as they are, and still change a later asset. So the study is first
    held in reserve in `.work`, until contents do change or the manifests agree again.
    """
    reserve, kept = out / WORK / _RESERVE, None
    if not (out / asset / MANIFEST).exists():
        yield None
        return
    before = read_published(out)
    after = before | {asset: (new, new.version)}
    if asset in _at_risk(out, before, kinds):
        if before[asset][1] != new.version:
            if reserve.exists():
                kept = _keep(out, reserve, group_access)
            # Results may have been added since the reserve was made.
            if not kept or asset in _at_risk(out, before, kinds):
                _link_study(out, reserve)
                kept = _keep(out, reserve, group_access)
        elif not reserve.exists() and not _agree(after, kinds):
            _link_study(out, reserve)
    yield kept
    if reserve.exists() and _agree(after, kinds):
        shutil.rmtree(reserve.rename(_draft(out)))


def _at_risk(out: Path, published: Published, kinds: Kinds) -> set[str]:
    """The results that no earlier study holds, and all that they were built from."""
    results = {name: version for name, (made, version) in published.items() if name in kinds and not made.skipped}
    if "fit" not in map(kinds.get, results):
        return set()
    for folder in earlier_studies(out):
        held = read_published(folder, results)
        results = {name: version for name, version in results.items() if name not in held or held[name][1] != version}
    return _with_inputs(published, set(results))


def _with_inputs(published: Published, names: set[str]) -> set[str]:
    inputs = {upstream for name in names for upstream in published[name][0].inputs if upstream in published}
    return names if inputs <= names else _with_inputs(published, names | inputs)


def _agree(published: Published, kinds: Kinds) -> bool:
    """Whether the results and their inputs were built from each other, and with the same settings."""
    settings: dict[str, Any] = {}
    for name in _with_inputs(published, published.keys() & kinds.keys()):
        manifest, _ = published[name]
        if any(published[dep][1] != version for dep, version in manifest.inputs.items() if dep in published):
            return False
        if any(settings.setdefault(section, value) != value for section, value in manifest.settings.items()):
            return False
    return True


def _draft(out: Path) -> Path:
    draft = out / WORK / f"{_RESERVE}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    return draft


def _link_study(out: Path, target: Path) -> None:
    """Published files are never written to again, so the two folders can share them."""
    for staging in filter(Path.is_dir, (out / WORK).iterdir()):
        recover(out / staging.name, staging)
    draft = _draft(out)
    for asset, (manifest, _) in read_published(out).items():
        for name in (*manifest.files, MANIFEST):
            if (out / asset / name).is_file():
                link(out / asset / name, draft / asset / name)
    identity = read_identity(out)
    if identity.source == DEMO_EXTRACT:
        identity.source = f"../../{DEMO_EXTRACT}"
    identity.write(draft / IDENTITY)
    ignore_in_git(draft)
    draft.rename(target)


def _keep(out: Path, study: Path, group_access: bool) -> Path:
    kept = out / EARLIER / str(max((int(folder.name) for folder in earlier_studies(out)), default=0) + 1)
    kept.parent.mkdir(exist_ok=True)
    restrict([kept.parent, study, *study.rglob("*")], group_access)
    return study.rename(kept)


def kept_message(asset: str, kept: Path) -> str:
    return f"This run changes {asset}, and so the study. The earlier study is kept in {kept}."
