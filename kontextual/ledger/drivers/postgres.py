"""A ledger in PostgreSQL, in the schema `kontextual`, for hosts that share nothing else."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from kontextual.ledger.drivers.database import ConnectionLost, Database, Row, workspace_full
from kontextual.model.errors import KontextualError

_LOCKS = 0x6B6F6E74  # The first key of our advisory locks. The second is a lease, or 0 to write.
# A writer that is paused inside a transaction would otherwise block all others for good.
_SESSION = """SET search_path = kontextual; SET idle_in_transaction_session_timeout = '30s';
    SET jit = off; SET random_page_cost = 1.1"""


class Postgres(Database):
    dialect = "postgresql"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = "postgresql://" + url.partition("://")[2]
        parts = None
        with suppress(psycopg.Error):  # Its message quotes the URL, password and all.
            parts = conninfo_to_dict(self._url)
        # A `/` or `@` in the password would have a part of it taken for the host or the database.
        if parts is None or re.search("[/@].*@", url.partition("://")[2].partition("?")[0]):
            hint = "Write it as postgresql://user@host:port/database, and set PGPASSWORD."
            raise KontextualError("config.invalid", "The workspace URL is wrong.", hint)
        self._password = str(parts.get("password") or "")
        port = f":{parts['port']}" if "port" in parts else ""
        self.location = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
        self._held: set[int] = set()
        self._connection: psycopg.Connection[Row] | None = None

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            with self._lock, self._faults(), self._live().cursor() as cursor:  # noqa: SIM117
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        with self._faults(), self._connect() as connection:
            connection.execute("SET idle_in_transaction_session_timeout = 0")
            with connection.transaction(), connection.cursor("stream") as cursor:
                yield from cursor.execute(_translate(sql), values)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'kontextual' AND tablename = ?"
        return bool(self.query(sql, name))

    def hold(self, lease: int) -> None:
        self.query("SELECT pg_advisory_lock(?::int, ?::int)", _LOCKS, lease)
        self._held.add(lease)

    def release(self, lease: int) -> None:
        if lease in self._held:
            self._held.remove(lease)
            with suppress(ConnectionLost):
                self.query("SELECT pg_advisory_unlock(?::int, ?::int)", _LOCKS, lease)

    def is_held(self, lease: int) -> bool:
        free = self.value("SELECT pg_try_advisory_xact_lock_shared(?::int, ?::int)", _LOCKS, lease)
        return lease in self._held or not free

    def damage(self) -> list[str]:
        return []  # The server has no check that an ordinary user may run.

    def shrink(self) -> None:
        """The server's autovacuum sees to it."""

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connect(self) -> psycopg.Connection[Row]:
        # Prepared statements would keep plans made while the tables were still empty.
        connection = psycopg.connect(
            self._url, autocommit=True, prepare_threshold=None, connect_timeout=10
        )
        connection.execute(_SESSION)
        return connection

    def _live(self) -> psycopg.Connection[Row]:
        if self._connection is None or self._connection.closed:
            self._held.clear()
            self._connection = self._connect()
        return self._connection

    def _begin(self) -> float:
        self.query("BEGIN")
        # Without this lock a later cursor could commit first, and a reader would skip the earlier.
        self.query("SELECT pg_advisory_xact_lock(?::int, 0)", _LOCKS)
        return float(self.value("SELECT extract(epoch FROM clock_timestamp())"))

    def _rollback(self) -> None:
        if self._connection and not self._connection.closed:
            try:
                self._connection.execute("ROLLBACK")
            except psycopg.Error:
                self._connection.close()

    def _query(self, sql: str, values: Sequence[Any]) -> list[Row]:
        cursor = self._live().execute(_translate(sql), values or None)
        return cursor.fetchall() if cursor.description else []

    def _each(self, sql: str, rows: Sequence[Row]) -> None:
        self._live().cursor().executemany(_translate(sql), rows)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = " ".join(str(error).split())
            cause = cause.replace(self._password, "***") if self._password else cause
            if isinstance(error, psycopg.errors.DiskFull):
                raise workspace_full(self.location, cause) from None
            message = f"The workspace {self.location} cannot be used: {cause}"
            lost = self._connection is None or self._connection.closed
            if lost or isinstance(error, psycopg.OperationalError):
                hint = "Check that the server is up, and that PGPASSWORD is right."
                raise ConnectionLost("workspace.unavailable", message, hint, True) from None
            raise KontextualError("workspace.unavailable", message) from None


def _translate(sql: str) -> str:
    return sql.replace("IN ?", "= ANY(?)").replace("?", "%s")
