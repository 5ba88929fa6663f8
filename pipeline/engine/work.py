"""What a running job is given: a folder to fill, and its share of the machine or the cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


def no_progress(done: int, total: int) -> None:
    pass


Item = TypeVar("Item")
Result = TypeVar("Result")

Pool = Callable[[int], AbstractContextManager[tuple[Executor, int]]]
"""Given this machine's threads, opens an executor and says how many calls it runs at once."""


@contextmanager
def local_pool(threads: int) -> Iterator[tuple[Executor, int]]:
    executor = ThreadPoolExecutor(threads)
    try:
        yield executor, threads
    finally:
        executor.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Work:
    folder: Path
    """Every file left here is published."""
    scratch: Path
    threads: int
    memory_mb: int
    progress: Progress = no_progress
    contents: dict[str, str] = field(default_factory=dict)
    """Digests of the rows of files whose bytes do not repeat, by name. Other files are known by their bytes."""
    pool: Pool = local_pool

    def map(self, function: Callable[["Work", Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Work through `items` side by side, a thread each. No more results are held than run at once."""
        share = partial(_in_own_scratch, function, replace(self, threads=1, progress=no_progress, pool=local_pool))
        with self.pool(self.threads) as (executor, at_once):
            for start in range(0, len(items), at_once):
                yield from executor.map(share, items[start : start + at_once])


def _in_own_scratch(function: Callable[[Work, Item], Result], work: Work, item: Item) -> Result:
    with TemporaryDirectory(dir=work.scratch) as scratch:
        return function(replace(work, scratch=Path(scratch)), item)
