"""A ledger in PostgreSQL, in the schema `kontextual`, for hosts that share nothing else."""

import logging
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Identifier

from kontextual.ledger.drivers.database import (
    READERS_PATIENCE,
    ConnectionLost,
    Database,
    Row,
    not_text,
    still_read,
    workspace_full,
)
from kontextual.model.diagnostic import printable
from kontextual.model.errors import AdapterUnavailableError, KontextualError

Connection = psycopg.Connection[Row]
_LOCKS = 0x6B6F6E74  # The first key of our advisory locks. The second is a lease, or 0 to write.
_RESTORING, _REPLACED = -1, "kontextual_replaced"  # The lock and the old schema of a restore.
_SESSION = "SET search_path = kontextual; SET jit = off; SET random_page_cost = 1.1; "
# A writer that is paused inside a transaction would otherwise block all others for good.
_WRITING = "SET idle_in_transaction_session_timeout = '30s'"
_READING = """SET idle_in_transaction_session_timeout = 0;
    SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"""


class Postgres(Database):
    dialect = "postgresql"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = "postgresql://" + url.partition("://")[2]
        parts = None
        with suppress(psycopg.Error, UnicodeError):  # Its message quotes the URL, password and all.
            parts = conninfo_to_dict(self._url)
        # A `/` or `@` in the password would have a part of it taken for the host or the database.
        if parts is None or re.search("[/@].*@", url.partition("://")[2].partition("?")[0]):
            hint = "Write it as postgresql://user@host:port/database, and set PGPASSWORD."
            raise KontextualError("config.invalid", "The workspace URL is wrong.", hint)
        self._password = str(parts.get("password") or "")
        port = f":{parts['port']}" if "port" in parts else ""
        self.location = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
        self._held: set[int] = set()
        self._connection: Connection | None = None

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            cursor = self._transaction.connection.cursor()
            with self._faults(), cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def update(self, table: str, columns: str, rows: Sequence[Row], also: str = "") -> None:
        """In one statement, since to plan one for each row takes ten times as long as to run it."""
        if not rows:
            return
        names = [*columns.split(", "), "seq"]
        with self._faults():
            empty = f"SELECT {columns}, seq FROM {table} LIMIT 0"
            described = self._transaction.connection.execute(empty).description
        arrays = ", ".join(f"?::{column.type_display}[]" for column in described)
        changes = [*(f"{name} = new.{name}" for name in names[:-1]), *filter(None, [also])]
        self.query(
            f"""UPDATE {table} SET {", ".join(changes)}
            FROM unnest({arrays}) AS new ({", ".join(names)}) WHERE {table}.seq = new.seq""",
            *map(list, zip(*rows, strict=True)),
        )

    def listed(self, kind: str) -> str:
        return f"unnest(?::{kind}[]) AS t (value)"

    def sort_key(self, uri: str) -> str:
        return f"left({uri}, 2000)"  # A B-tree refuses longer values.

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        with self._reader() as connection, self._faults():  # noqa: SIM117
            with connection.transaction(), connection.cursor("stream") as cursor:
                yield from cursor.execute(_translate(sql), values)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'kontextual' AND tablename = ?"
        return bool(self.query(sql, name))

    def prepare(self, is_new: bool) -> None:
        if (encoding := self.value("SHOW server_encoding")) != "UTF8":
            message = f"The database {self.location} is in {encoding}, which cannot hold all text."
            hint = (
                "Use one that was made with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0."
            )
            if is_new:
                raise KontextualError("workspace.unsuitable", message, hint)
            logging.getLogger("kontextual").warning("%s %s", message, hint)
        # Even with IF NOT EXISTS, only a role that may create schemas may ask for one.
        if not self._has_schema("kontextual"):
            if not self._may_create_schemas():
                message = f"This role may not create the schema kontextual in {self.location}."
                hint = "Have its owner run: CREATE SCHEMA kontextual AUTHORIZATION your_role."
                raise KontextualError("workspace.unsuitable", message, hint)
            self.query("CREATE SCHEMA kontextual")

    def hold(self, lease: int) -> None:
        self.query("SELECT pg_advisory_lock(?::int, ?::int)", _LOCKS, lease)
        self._held.add(lease)

    def release(self, lease: int) -> None:
        with self._write_lock, suppress(psycopg.Error):  # A lost connection has freed it.
            if self._connection and lease in self._held:
                self._held.remove(lease)
                sql = "SELECT pg_advisory_unlock(?::int, ?::int)"
                self._query(self._connection, sql, (_LOCKS, lease))

    def holds(self, lease: int) -> bool:
        return lease in self._held

    def is_held(self, lease: int) -> bool:
        free = self.value("SELECT pg_try_advisory_xact_lock_shared(?::int, ?::int)", _LOCKS, lease)
        return self.holds(lease) or not free

    def damage(self) -> list[str]:
        return []  # The server has no check that an ordinary user may run.

    def shrink(self) -> None:
        """The server's autovacuum sees to it."""

    def scrub(self) -> None:
        """The server's own log and backups are out of our reach."""
        tables = self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'kontextual'")
        left, deadline = [table for (table,) in tables], time.monotonic() + READERS_PATIENCE
        # While it waits for a table, all new readers of that table wait behind it.
        with self._faults(), self._connect("SET lock_timeout = '500ms'") as connection:
            while left:
                try:
                    connection.execute(
                        SQL("VACUUM (FULL, ANALYZE) {}").format(Identifier(left[-1]))
                    )
                    left.pop()
                except psycopg.errors.LockNotAvailable:
                    if time.monotonic() > deadline:
                        raise still_read() from None
                    time.sleep(0.5)

    def dump(self, file: Path) -> None:
        """Without the graphs of vectors, which need pgvector to load and are made again."""
        self._run(
            "pg_dump",
            "--format=custom",
            "--schema=kontextual",
            "--exclude-table=kontextual.graph_*",
            f"--file={file}",
        )

    @contextmanager
    def replaced_by(self, file: Path) -> Iterator[None]:
        """Load a dump. The old schema is kept under another name until the block has ended well."""
        if not self._may_create_schemas():
            message = f"This role may not create schemas in {self.location}, as a restore must."
            raise KontextualError(
                "workspace.unsuitable", message, "Restore as the database's owner."
            )
        self.undo_restore()
        with self.write():
            self.hold(_RESTORING)
            self.query("CREATE SCHEMA IF NOT EXISTS kontextual")
            self.query(f"ALTER SCHEMA kontextual RENAME TO {_REPLACED}")
        try:
            self._run("pg_restore", "--single-transaction", "--no-owner", "--no-acl", str(file))
            yield
            with self.write():
                self.query(f"DROP SCHEMA {_REPLACED} CASCADE")
        finally:
            self.release(_RESTORING)
            self.undo_restore()

    def undo_restore(self) -> None:
        """Put the old schema back, if a restore has failed or was killed."""
        if not self._has_schema(_REPLACED):
            return
        with self.write():
            if self.is_held(_RESTORING):
                raise KontextualError("workspace.busy", f"{self.location} is being restored.")
            if self._has_schema(_REPLACED):
                self.query("DROP SCHEMA IF EXISTS kontextual CASCADE")
                self.query(f"ALTER SCHEMA {_REPLACED} RENAME TO kontextual")

    def _may_create_schemas(self) -> bool:
        return bool(self.value("SELECT has_database_privilege(current_database(), 'CREATE')"))

    def _has_schema(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", name))

    def _run(self, program: str, *arguments: str) -> None:
        """One of PostgreSQL's own tools. The password stays out of its arguments."""
        parts = conninfo_to_dict(self._url)
        if "sslpassword" in parts:  # No variable of the environment can carry this one.
            message = f"The URL's sslpassword would show among the arguments of {program}."
            raise KontextualError("backup.failed", message, "Put it in a connection service file.")
        secret = {"PGPASSWORD": self._password} if parts.pop("password", None) else {}
        command = [program, "--no-password", f"--dbname={make_conninfo('', **parts)}", *arguments]
        try:
            done = subprocess.run(command, env=os.environ | secret, capture_output=True)
        except FileNotFoundError:
            hint = "Install PostgreSQL's client tools, no older than the server."
            raise AdapterUnavailableError(
                "adapter.unavailable", f"{program} is missing.", hint
            ) from None
        if done.returncode:
            message = f"{program} failed: {printable(os.fsdecode(done.stderr))}"
            raise KontextualError("backup.failed", message)

    def _connect(self, settings: str) -> Connection:
        # Prepared statements would keep plans made while the tables were still empty.
        connection = psycopg.connect(
            self._url,
            autocommit=True,
            prepare_threshold=None,
            connect_timeout=10,
            client_encoding="UTF8",
        )
        connection.execute(_SESSION + settings)
        return connection

    def _writer(self) -> Connection:
        if self._connection is None or not self._is_alive(self._connection):
            self._close_writer()
            self._connection = self._connect(_WRITING)
        return self._connection

    def _close_writer(self) -> None:
        self._held.clear()
        if self._connection:
            self._connection.close()

    def _new_reader(self) -> Connection:
        return self._connect(_READING)

    def _is_alive(self, connection: Connection) -> bool:
        """A server that has restarted leaves its farewell in an idle connection, then its end."""
        try:
            connection.pgconn.consume_input()
            connection.pgconn.consume_input()
        except psycopg.Error:
            return False
        return not connection.closed

    def _begin(self) -> float:
        self.query("BEGIN")
        # Without this lock a later cursor could commit first, and a reader would skip the earlier.
        self.query("SELECT pg_advisory_xact_lock(?::int, 0)", _LOCKS)
        return float(self.value("SELECT extract(epoch FROM clock_timestamp())"))

    def _rollback(self, connection: Connection) -> None:
        try:
            connection.execute("ROLLBACK")
        except psycopg.Error:
            connection.close()

    def _query(self, connection: Connection, sql: str, values: Sequence[Any]) -> list[Row]:
        cursor = connection.execute(_translate(sql), values or None)
        return cursor.fetchall() if cursor.description else []

    def _each(self, connection: Connection, sql: str, rows: Sequence[Row]) -> None:
        connection.cursor().executemany(_translate(sql), rows)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise not_text(error) from None
        except psycopg.Error as error:
            cause = " ".join(str(error).split())
            cause = cause.replace(self._password, "***") if self._password else cause
            if isinstance(error, psycopg.errors.DiskFull):
                raise workspace_full(self.location, cause) from None
            message = f"The workspace {self.location} cannot be used: {cause}"
            connection = self._transaction.connection
            if isinstance(error, psycopg.OperationalError) or (connection and connection.closed):
                hint = "Check that the server is up, and that PGPASSWORD is right."
                raise ConnectionLost("workspace.unavailable", message, hint, True) from None
            raise KontextualError("workspace.unavailable", message) from None


def _translate(sql: str) -> str:
    return sql.replace("IN ?", "= ANY(?)").replace("?", "%s")
