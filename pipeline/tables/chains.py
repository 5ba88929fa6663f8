"""Running a chain of SQL files into one table, a job a bucket."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import WHOLE, Files, bucket_file
from ehrvec.pipeline.engine.stage import Job, Plan, add_up, job
from ehrvec.pipeline.engine.work import Work
from ehrvec.sql import parameters, read_sql, relation_name, sources, words

FATE = ("origin", "dropped", "repaired")


@dataclass(frozen=True)
class Query:
    """SQL files in order, with just the tables and values that they name."""

    steps: Sequence[str]
    counts: Sequence[str]
    tables: dict[str, Files]
    values: dict[str, Any]


def query(
    plan: Plan,
    steps: Sequence[str],
    counts: Sequence[str],
    bucket: int | None,
    values: Mapping[str, Any],
    own: Mapping[str, Files] = {},
) -> Query:
    sql = "\n".join(map(read_sql, [*steps, *counts]))
    named = words(sql)
    tables = {name: files for name, files in (plan.tables(bucket=bucket) | dict(own)).items() if name in named}
    return Query(steps, counts, tables, {name: values[name] for name in parameters(sql)})


def by_bucket(
    plan: Plan, steps: Sequence[str], order: str | None, counts: Sequence[str] = (), **values: Any
) -> list[Job]:
    """Jobs that write the last of `steps`, sorted by `order`. The `counts` queries of `written` become facts."""
    return [
        job(f"bucket {bucket}", write_table, query(plan, steps, counts, bucket, values), order, bucket_file(bucket))
        for bucket in range(plan.buckets)
    ]


def whole(plan: Plan, steps: Sequence[str], order: str | None, counts: Sequence[str] = (), **values: Any) -> list[Job]:
    """The same for a table that is not about single patients."""
    return [job("all", write_table, query(plan, steps, counts, None, values), order, WHOLE)]


def write_table(work: Work, query: Query, order: str | None, file: str) -> Tree:
    # One thread writes the same bytes for the same rows, so an unchanged bucket leaves later keys as they were.
    with connect(work, query.tables, threads=1, **query.values) as database:
        facts = run_steps(database, query.steps)
        name = relation_name(query.steps[-1])
        database.write(f"SELECT * FROM {name}" + (f" ORDER BY {order}" if order else ""), work.folder / file)
        database.view("written", [work.folder / file])
        patients = (
            "count(DISTINCT subject_id)" if "subject_id" in database.connection.table("written").columns else "count(*)"
        )
        [(rows, theirs)] = database.execute(f"SELECT count(*), {patients} FROM written").fetchall()
        return add_up([facts, {"rows": count(rows, theirs)}, *map(database.counts, query.counts)])


def first_row(work: Work, query: Query) -> tuple[Any, ...]:
    """The one row of the last step."""
    with connect(work, query.tables, **query.values) as database:
        run_steps(database, query.steps[:-1])
        return database.row(query.steps[-1])


def run_steps(database: Database, steps: Sequence[str]) -> Tree:
    """Create each step's table. One that says which rows are `dropped` is tallied, and later steps see the rest."""
    tallies = []
    for position, file in enumerate(steps):
        sql, name = read_sql(file), relation_name(file)
        if " AS dropped" not in sql:
            database.create(file, stored=sum(name in sources(read_sql(later)) for later in steps[position + 1 :]) > 1)
            continue
        database.execute(f"CREATE TEMP TABLE judged_rows AS\n{sql}")
        tallies.append(database.counts("tables/counts/row_counts"))
        database.execute(f"ALTER TABLE judged_rows RENAME TO judged_{name}")
        kept = f"SELECT * EXCLUDE ({', '.join(FATE)}) FROM judged_{name} WHERE dropped IS NULL"
        database.execute(f"CREATE TEMP VIEW {name} AS {kept}")
    return {"tally": add_up(tallies)} if tallies else {}
