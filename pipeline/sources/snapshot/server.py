"""One read-only transaction on PostgreSQL, whose errors quote neither the URL nor a row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa

from ehrvec.pipeline.errors import EhrvecError

try:
    from adbc_driver_manager.dbapi import Cursor, Error
    from adbc_driver_postgresql.dbapi import connect
except ImportError:
    raise EhrvecError("A snapshot needs a PostgreSQL driver. Install it with: pip install 'ehrvec[postgres]'") from None

# With a bare @ or / in a password, libpq would take part of it for the host, and ask a name server about it.
_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@]*")
_CAUSES = {
    r"authentication failed|role .* does not exist": "the user name or the password is wrong",
    "no password supplied": "it asks for a password. Put it in ~/.pgpass or in PGPASSWORD",
    "database .* does not exist": "it has no such database",
    r"pg_hba\.conf": "it does not admit this user from this machine",
    "permission denied": "permission is denied. Ask for USAGE on the schema and SELECT on its tables",
    "Connection refused|translate host name|timeout expired|No such file": "no server answers. Check host and port",
    "SSL|certificate": "an encrypted connection could not be made. Check sslmode and the certificates",
    "statement timeout": "the server's statement_timeout ended the query",
    "conflict with recovery": "the standby server ended the query to catch up. Ask for hot_standby_feedback",
    "terminating connection|closed the connection": "the server closed the connection",
}


@contextmanager
def _explaining(action: str) -> Iterator[None]:
    try:
        yield
    except (Error, OSError, pa.ArrowException) as error:
        withheld = "the driver's message is withheld, as it may quote a password or a row. Try the same in psql"
        cause = next((cause for sign, cause in _CAUSES.items() if re.search(sign, str(error))), withheld)
        raise EhrvecError(f"Could not {action}: {cause}.") from None


class Transaction:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def batches(self, query: str, subject: str) -> Iterator[pa.RecordBatch]:
        """A query's rows, a few megabytes at a time. The first batch is empty, so that there always is one."""
        with _explaining(f"read {subject}"):
            reader = self._cursor.execute(query).fetch_record_batch()
            yield pa.RecordBatch.from_pylist([], schema=reader.schema)
            yield from reader

    def table(self, query: str, subject: str) -> pa.Table:
        return pa.Table.from_batches(self.batches(query, subject))


@contextmanager
def transaction(url: str) -> Iterator[Transaction]:
    """Every query in it sees the database as it was at the first."""
    if not _URL.fullmatch(url):
        raise EhrvecError(
            "The URL must read postgresql://user@host:port/database. Within a password or any other part, write @ as "
            "%40, / as %2F and % as %25."
        )
    with _explaining("connect to PostgreSQL"):
        connection = connect(url)
        cursor = connection.cursor()
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute("SET LOCAL TimeZone = 'UTC'")
    try:
        yield Transaction(cursor)
    finally:
        with suppress(Error):
            cursor.close()
        with suppress(Error):
            connection.close()
