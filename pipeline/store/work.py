"""What a running job is given: a folder to fill, and its share of the machine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


def no_progress(done: int, total: int) -> None:
    pass


Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def map(self, function: Callable[["Work", Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Work through `items` side by side, a thread each. No more results are held than there are threads."""
        with ThreadPoolExecutor(self.threads) as executor:
            for start in range(0, len(items), self.threads):
                shares = [replace(self, scratch=self.scratch / str(slot), threads=1) for slot in range(self.threads)]
                yield from executor.map(function, shares, items[start : start + self.threads])
