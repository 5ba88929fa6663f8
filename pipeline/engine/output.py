"""Reading what has been published."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ehrvec.pipeline.engine.manifest import MANIFEST, File, Manifest, Part, Tree
from ehrvec.pipeline.errors import EhrvecError

if TYPE_CHECKING:
    import pyarrow as pa

WHOLE = "all.parquet"
FOLD = "_fold-"
"""Begins the name of a subfolder that holds the same files again, and no further table."""


def bucket_file(bucket: int) -> str:
    return f"part-{bucket:03}.parquet"


@dataclass(frozen=True)
class Files:
    """Files as the input of a job, whose key sees what they hold and not where they lie."""

    paths: tuple[Path, ...] = field(compare=False)
    contents: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.paths[0].parent

    def read(self, columns: list[str] | None = None, **equal: object) -> "pa.Table":
        """The files as one table, or its rows in which these columns have these values."""
        import pyarrow as pa

        return pa.concat_tables(self.each(columns, **equal), promote_options="default")

    def each(self, columns: list[str] | None = None, **equal: object) -> Iterator["pa.Table"]:
        """The same, a file at a time. Row groups without such a row are passed over."""
        import pyarrow.parquet as pq

        for path in self.paths:
            file = pq.ParquetFile(path)
            groups = range(file.num_row_groups)
            wanted = [at for at in groups if not equal or len(_where(file.read_row_group(at, list(equal)), equal))]
            yield _where(file.read_row_groups(wanted, columns and [*dict.fromkeys([*columns, *equal])]), equal)

    def json(self) -> Tree:
        (path,) = self.paths
        return dict(json.loads(path.read_bytes()))

    def __add__(self, other: "Files") -> "Files":
        return Files(self.paths + other.paths, self.contents + other.contents)


def _where(table: "pa.Table", equal: Mapping[str, object]) -> "pa.Table":
    for name, value in equal.items():
        import pyarrow.compute as pc  # Slow to load, and queries do without it.

        table = table.filter(pc.equal(table[name], value))
    return table


NO_FILES = Files((), ())


@dataclass(frozen=True)
class Output:
    """An asset's files, with the manifest that vouches for them."""

    name: str
    folder: Path
    manifest: Manifest

    @property
    def statistics(self) -> Tree:
        return self.manifest.statistics

    @property
    def skipped(self) -> str | None:
        return self.manifest.skipped

    def files(self, *names: str) -> Files:
        return Files(tuple(self.folder / name for name in names), tuple(self._known[name].content for name in names))

    def tables(self, bucket: int | None = None) -> dict[str, Files]:
        """Its Parquet tables: its own, or one a subfolder. With `bucket`, other buckets' files are left out."""
        wanted = list(self._parquet) if bucket is None else [None, bucket_file(bucket)]
        names: dict[str, list[str]] = {}
        for name in sorted(name for key in wanted for name in self._parquet.get(key, ())):
            names.setdefault(PurePosixPath(name).parent.name or self.name, []).append(name)
        return {table: self.files(*files) for table, files in names.items()}

    @cached_property
    def _known(self) -> dict[str, File]:
        return self.manifest.files

    @cached_property
    def _parquet(self) -> dict[str | None, list[str]]:
        """By their bucket's file name, or None. A stage asks for every bucket's, and must not search them all."""
        found: dict[str | None, list[str]] = {}
        for path in map(PurePosixPath, self._known):
            if path.suffix == ".parquet" and not path.parts[0].startswith(FOLD):
                found.setdefault(path.name if path.name.startswith("part-") else None, []).append(str(path))
        return found

    def subfolder(self, name: str, statistics: Tree) -> "Output":
        """As if the asset had only the files in that folder."""
        files = {path.partition("/")[2]: file for path, file in self._known.items() if path.startswith(f"{name}/")}
        parts = {name: Part(key="", files=files, statistics=statistics)}
        return Output(
            self.name, self.folder / name, self.manifest.model_copy(update={"parts": parts, "statistics": statistics})
        )

    def table(self, bucket: int | None = None) -> Files:
        return self.tables(bucket)[self.name]


Outputs = Mapping[str, Output]


def tables_of(outputs: Iterable[Output], bucket: int | None = None) -> dict[str, Files]:
    """Tables of one name are one table."""
    tables: dict[str, Files] = {}
    for output in outputs:
        for name, files in output.tables(bucket).items():
            tables[name] = tables.get(name, NO_FILES) + files
    return tables


def out_of_date(out: Path) -> list[str]:
    """The assets in a folder that were built from earlier versions of others."""
    stale = []
    for name in sorted(path.parent.name for path in out.glob(f"*/{MANIFEST}")):
        try:
            read_outputs(out, name)
        except EhrvecError:
            stale.append(name)
    return stale


# Every stage of a run reads the manifests of all that comes before it.
@lru_cache(maxsize=256)
def _parsed(text: bytes) -> tuple[Manifest, str]:
    manifest = Manifest.model_validate_json(text)
    return manifest, manifest.version


Published = dict[str, tuple[Manifest, str]]
"""Each asset's manifest and version."""


def read_published(out: Path, names: Iterable[str] | None = None) -> Published:
    """Whichever of these assets a folder holds, by default all, whether or not their manifests agree."""
    found = {}
    for name in (path.parent.name for path in out.glob(f"*/{MANIFEST}")) if names is None else names:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            found[name] = _parsed((out / name / MANIFEST).read_bytes())
    return found


def read_outputs(out: Path, *names: str) -> dict[str, Output]:
    """The named assets and all that they were built from. Refused unless every manifest agrees with the others."""
    outputs: dict[str, Output] = {}
    versions: dict[str, str] = {}

    def read(name: str) -> Output:
        if name not in outputs:
            try:
                manifest, versions[name] = _parsed((out / name / MANIFEST).read_bytes())
            except (FileNotFoundError, NotADirectoryError, ValueError):
                raise EhrvecError(
                    f"{out}: {name} has not been built. Run `ehrvec run`, or materialize it first."
                ) from None
            for upstream, version in manifest.inputs.items():
                if versions[read(upstream).name] != version:
                    raise EhrvecError(
                        f"{out}: {name} was built from an earlier {upstream}. Run the whole build to bring it up to "
                        "date; what still holds is kept."
                    )
            outputs[name] = Output(name, out / name, manifest)
        return outputs[name]

    for name in names:
        output = read(name)
        if not all(part.is_in(output.folder) for part in output.manifest.parts.values()):
            raise EhrvecError(f"{output.folder}: a file was changed or removed. Run the whole build to restore it.")
    return outputs
