"""The folder of a study's builds: an output folder an extract, the ledger, and the link `latest`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.engine.folder import IDENTITY
from ehrvec.pipeline.engine.initialising import ignore_in_git
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.operation.ledger import FORMAT_VERSION, LEDGER, Entry, Ledger
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import expanded

LATEST = "latest"
_LOCK = ".rebuilds.lock"


@dataclass(frozen=True)
class BuildsFolder:
    folder: Path
    settings: Settings
    """With absolute paths."""

    @classmethod
    def open(cls, settings: Settings) -> "BuildsFolder":
        """Refuses settings that no rebuild could work with, and makes the folder if it is new."""
        out = expanded(settings.out).absolute()
        folder = expanded(settings.rebuilds.builds or out.with_name(f"{out.name}-builds")).resolve()
        with file_faults(folder):
            _refuse_unsound_pin(settings)
            builds = cls(folder, settings.with_paths(lambda path: expanded(path).resolve()))
            builds._initialise()
        return builds

    def _initialise(self) -> None:
        watched = self.settings.rebuilds.inbox or self.settings.source
        if not watched:
            raise EhrvecError("Rebuilds need rebuilds.inbox, or a source to watch.")
        if self.folder.is_relative_to(watched) or watched.is_relative_to(self.folder):
            raise EhrvecError(f"{self.folder} and {watched} lie one inside the other. Set rebuilds.builds elsewhere.")
        if not (self.folder / LEDGER).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            if any(not path.name.startswith((".", "lost+found")) for path in self.folder.iterdir()):
                raise EhrvecError(
                    f"{self.folder} holds files but no {LEDGER}. Set rebuilds.builds to a new or empty folder."
                )
            self.write(Ledger(entries=[]))
        ignore_in_git(self.folder)

    def read(self) -> Ledger:
        ledger = Ledger.read(self.folder / LEDGER)
        if ledger is None or ledger.format_version > FORMAT_VERSION:
            raise EhrvecError(
                f"{self.folder / LEDGER} is damaged, or from a later ehrvec. Restore it, or set rebuilds.builds to a "
                "new folder."
            )
        # The link is the last word: it moves before the ledger is written, and people may move it too.
        if entry := self.latest(ledger):
            entry.status = "good"
        return ledger

    def write(self, ledger: Ledger) -> None:
        ledger.write(self.folder / LEDGER)
        restrict([self.folder, self.folder / LEDGER], self.settings.compute.group_access)

    def latest(self, ledger: Ledger) -> Entry | None:
        link = self.folder / LATEST
        if link.exists() and not link.is_symlink():
            raise EhrvecError(f"{link} is not a link, and ehrvec will not replace it. Move it away.")
        target = link.resolve()
        return next((entry for entry in ledger.entries if (self.folder / entry.folder).resolve() == target), None)

    def to_reuse(self, ledger: Ledger, entry: Entry) -> Entry | None:
        """The last good build that is not of a later extract. None beyond `latest` counts, as it was moved back."""
        limit = min(ledger.age(other) for other in (entry, self.latest(ledger)) if other)
        good = [
            other
            for other in ledger.entries
            if other.status == "good"
            and ledger.age(other) <= limit
            and not other.removed
            and (self.folder / other.folder / IDENTITY).exists()
        ]
        return max(good, key=ledger.age, default=None)

    def advance(self, ledger: Ledger, entry: Entry) -> bool:
        """Point `latest` to a build in one step, unless it points to that of a later extract."""
        current = self.latest(ledger)
        if current and ledger.age(current) > ledger.age(entry):
            return False
        draft = self.folder / f".{LATEST}.draft"
        draft.unlink(missing_ok=True)
        draft.symlink_to(entry.folder, target_is_directory=True)
        draft.replace(self.folder / LATEST)
        return True

    def free_name(self, ledger: Ledger, extract: str) -> str:
        taken = {LATEST, *(entry.folder for entry in ledger.entries), *(path.name for path in self.folder.iterdir())}
        names = (extract, *(f"{extract}.{number}" for number in range(2, len(taken) + 2)))
        return next(name for name in names if name not in taken)

    def lock(self) -> FileLock:
        """Held by the run that is building. The system frees it when its holder dies."""
        return FileLock(self.folder / _LOCK, thread_local=False)

    def is_locked(self) -> bool:
        with suppress(Timeout), self.lock().acquire(blocking=False):
            return False
        return True


def _refuse_unsound_pin(settings: Settings) -> None:
    pin = settings.frozen.model
    if settings.rebuilds.score_only and (not pin or settings.frozen.validation):
        raise EhrvecError("rebuilds.score_only needs frozen.model, the model to score with, and no frozen.validation.")
    if pin and _passes_latest(expanded(pin).absolute(), set()):
        raise EhrvecError(
            f"frozen.model leads through a `{LATEST}` link, so the model would change without anyone's approval. "
            "Copy it out with `ehrvec export`, and pin the copy."
        )


def _passes_latest(path: Path, followed: set[Path]) -> bool:
    """Through any links, and for any study's builds."""
    for step in (path, *path.parents):
        if step.name == LATEST and (step.parent / LEDGER).exists():
            return True
        if step.is_symlink() and step not in followed:
            followed.add(step)
            if _passes_latest(step.parent / step.readlink(), followed):
                return True
    return False
