"""The file system's errors, as messages."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError


@contextmanager
def file_faults(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # NumPy tells of a full disk in words alone.
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or re.fullmatch(r"\d+ requested and \d+ written", str(error)):
            raise EhrvecError(f"{out}: the disk is full. Make room and run again.") from None
        raise EhrvecError(f"{error.filename or out}: {error.strerror or error}.") from None
