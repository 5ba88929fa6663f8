"""Running a chain of SQL files into one table, a job a bucket."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import WHOLE, Files, Job, Plan, Tree, Work, add_up, bucket_file, job
from ehrvec.sql import Sql, parameters

_ROW_COUNTS = "tables/counts/row_counts"


class Computed(Protocol):
    """A step that makes its table with the help of Python."""

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str:
        """The SQL that it runs, which names the tables and values that it needs."""

    def run(self, database: Database) -> None: ...


Step = Sql | Computed


@dataclass(frozen=True)
class Chain:
    """SQL files in order, with just the tables and values that they name, so that no other is part of a key."""

    steps: Sequence[Step]
    counts: Sequence[Sql]
    """Queries of the `written` table, whose results become statistics."""
    tables: dict[str, Files]
    values: Tree
    row_counts: Sql | None
    """What `run_steps` reads as well, if a step drops rows."""

    @classmethod
    def of(cls, steps: Sequence[Step], tables: Mapping[str, Files], values: Tree, counts: Sequence[Sql] = ()) -> Self:
        text = "\n".join([sql.text for sql in steps] + [sql.text for sql in counts])
        words = set(re.findall(r"\w+", text))
        named = {name: files for name, files in tables.items() if name in words}
        row_counts = Sql(_ROW_COUNTS) if any(isinstance(step, Sql) and step.drops_rows for step in steps) else None
        return cls(steps, counts, named, {name: values[name] for name in parameters(text)}, row_counts)


def token_steps() -> list[Sql]:
    """From `events` and `rollups` to `tokens`."""
    return [Sql("tables/known_token", is_enum=True), Sql("tables/tokens")]


def by_bucket(
    plan: Plan,
    steps: Sequence[Step],
    order: str | None,
    counts: Sequence[Sql] = (),
    more_tables: Callable[[int], dict[str, Files]] = lambda bucket: {},
    **values: Any,
) -> list[Job]:
    """Jobs that write the last of `steps`, sorted by `order`."""
    chains = (Chain.of(steps, plan.tables(bucket=at) | more_tables(at), values, counts) for at in range(plan.buckets))
    return [job(f"bucket {at}", write_table, chain, order, bucket_file(at)) for at, chain in enumerate(chains)]


def whole(plan: Plan, steps: Sequence[Sql], order: str | None, counts: Sequence[Sql] = (), **values: Any) -> list[Job]:
    """The same for a table that is not about single patients."""
    return [job("all", write_table, Chain.of(steps, plan.tables(), values, counts), order, WHOLE)]


def write_table(work: Work, chain: Chain, order: str | None, file: str) -> Tree:
    # One thread writes the same bytes for the same rows, so an unchanged bucket leaves later keys as they were.
    with connect(work, chain.tables, threads=1, **chain.values) as database:
        row_counts = run_steps(database, chain.steps, small=file == WHOLE)
        database.write(f"FROM {chain.steps[-1].name}" + (f" ORDER BY {order}" if order else ""), work.folder / file)
        database.view("written", [work.folder / file])
        patients = "DISTINCT subject_id" if "subject_id" in database.connection.table("written").columns else "*"
        rows = count(*database.row(f"SELECT count(*), count({patients}) FROM written"))
        return add_up([row_counts, {"rows": rows}, *map(database.counts, chain.counts)])


def last_rows(work: Work, chain: Chain) -> list[tuple[Any, ...]]:
    """The rows of the last step."""
    with connect(work, chain.tables, **chain.values) as database:
        run_steps(database, chain.steps[:-1])
        return database.execute(chain.steps[-1].text).fetchall()


def run_steps(database: Database, steps: Sequence[Step], small: bool = False) -> Tree:
    """Create each step's table. Returns the row counts of those that drop rows, which `judged_<name>` still holds."""
    counted = []
    for position, step in enumerate(steps):
        if not isinstance(step, Sql):
            step.run(database)
        elif step.drops_rows:
            database.create(replace(step, alias="judged_rows"), stored=True)
            counted.append({"row_counts": database.counts(Sql(_ROW_COUNTS))})
            database.execute(f"ALTER TABLE judged_rows RENAME TO judged_{step.name}")
            kept = f"SELECT * EXCLUDE (origin, dropped, repaired) FROM judged_{step.name} WHERE dropped IS NULL"
            database.execute(f"CREATE TEMP VIEW {step.name} AS {kept}")
        else:
            # Only speed depends on this guess: a step that several others read is computed once. So is a small one,
            # since planning a long chain of views takes longer than running it.
            readers = [
                later for later in steps[position + 1 :] if re.search(rf"(FROM|JOIN)\s+{step.name}\b", later.text)
            ]
            database.create(step, stored=small or len(readers) > 1)
    return add_up(counted)
