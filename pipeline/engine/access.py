"""Who may read what ehrvec writes: the owner alone, or the group as well. Only the owner ever writes."""

import stat
from collections.abc import Iterable
from pathlib import Path


def restrict(paths: Iterable[Path], group: bool) -> None:
    """Set the modes of these files and folders, whatever the umask gave them."""
    for path in paths:
        mode = path.lstat().st_mode
        wanted = 0o640 if group else 0o600
        if stat.S_ISDIR(mode):
            # The set-group-id bit is how a site makes new files belong to a study's group.
            wanted |= (0o110 if group else 0o100) | mode & stat.S_ISGID
        if stat.S_IMODE(mode) != wanted and not stat.S_ISLNK(mode):
            path.chmod(wanted)


def with_folders(folder: Path, names: Iterable[str]) -> list[Path]:
    """Those of the named files that are in `folder`, and the folders that lead to them."""
    paths = {folder / step for name in map(Path, names) for step in (name, *name.parents)}
    return [path for path in paths if path.exists()]
