"""What the ledger needs of a database.

Its SQL is the same for SQLite and PostgreSQL. `?` stands for a value and `IN ?` for a list.
Write transactions run one at a time on both, so rows are numbered in commit order. They have one
connection. Every other query borrows a connection that can only read, and so never waits for them.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from kontextual.model.errors import KontextualError

Row = tuple[Any, ...]
Connection = Any  # The driver's own. Only `close` is called on it here.
READERS_PATIENCE = 10.0  # Seconds for which an erasure waits for reads that began before it.
IDLE_READERS = 8  # Connections that are kept open for the next read.


class ConnectionLost(KontextualError):
    """A passing fault. The open transaction may or may not have been committed."""


class _Transaction(threading.local):
    """The one that this thread is in. `on_commit` is None unless it writes."""

    connection: Connection = None
    on_commit: list[Callable[[], None]] | None = None


class Database(ABC):
    dialect: str
    location: str  # Safe to print.
    folder: str | None = None
    read_only = False
    now = 0.0  # The database's time when the open write transaction began.

    def __init__(self) -> None:
        self._write_lock = threading.RLock()
        self._transaction = _Transaction()
        self._idle: list[Connection] = []
        self._closed = False

    @contextmanager
    def write(self) -> Iterator[None]:
        """A write transaction, or a part of the one that this thread is in."""
        own = self._transaction
        if own.on_commit is not None:
            yield
            return
        outer, actions = own.connection, list[Callable[[], None]]()
        with self._write_lock:
            self._require_writable()
            with self._faults():
                connection = self._writer()
            try:
                own.connection, own.on_commit = connection, actions
                self.now = self._begin()
                yield
                self.query("COMMIT")
            except BaseException:
                with suppress(KontextualError), self._faults():
                    self._rollback(connection)
                raise
            finally:
                own.connection, own.on_commit = outer, None
        for action in actions:
            action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """Do something once this thread's writes are durable, and not if they are rolled back."""
        if self._transaction.on_commit is None:
            action()
        else:
            self._transaction.on_commit.append(action)

    @contextmanager
    def read(self) -> Iterator[None]:
        """Have this thread's queries see one moment. A generator must not yield within it."""
        own = self._transaction
        if own.connection is not None:
            yield
            return
        with self._reader() as connection:
            try:
                own.connection = connection
                self.query("BEGIN")
                yield
            finally:
                own.connection = None
                with suppress(KontextualError), self._faults():
                    self._rollback(connection)

    def query(self, sql: str, *values: object) -> list[Row]:
        with self._faults():
            if (connection := self._transaction.connection) is not None:
                return self._query(connection, sql, values)
            with self._reader() as connection:
                return self._query(connection, sql, values)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    def each(self, sql: str, rows: Sequence[Row]) -> None:
        """Within a write transaction, run a statement once for each row."""
        if rows:
            with self._faults():
                self._each(self._transaction.connection, sql, rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """`table` may name columns, as in `jobs (seq, id)`."""
        if rows:
            self.each(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def write_large(self, table: str, column: str, seq: int, value: bytes) -> None:
        """Set one row's value to so many bytes that a driver should avoid copying them."""
        self.each(f"UPDATE {table} SET {column} = ? WHERE seq = ?", [(value, seq)])

    def update(self, table: str, columns: str, rows: Sequence[Row], also: str = "") -> None:
        """Each row has values for the `columns`, then its `seq`. `also` sets the same for all."""
        changes = [*(f"{name} = ?" for name in columns.split(", ")), *filter(None, [also])]
        self.each(f"UPDATE {table} SET {', '.join(changes)} WHERE seq = ?", rows)

    def count(self, name: str, amount: int = 0) -> int:
        """Add to a counter, and give its value."""
        if not amount:
            return self.value("SELECT value FROM counters WHERE name = ?", name) or 0
        total: int = self.value(
            """INSERT INTO counters VALUES (?, ?) ON CONFLICT (name)
            DO UPDATE SET value = counters.value + excluded.value RETURNING value""",
            name,
            amount,
        )
        return total

    def numbers(self, table: str, amount: int) -> range:
        """Row numbers that were never used before, even if rows have been pruned."""
        last = self.count(table, amount) if amount else 0
        return range(last - amount + 1, last + 1)

    def close(self) -> None:
        """No write follows. An iterator that was handed out can still be read to its end."""
        self._closed = True
        with self._write_lock:
            self._close_idle()
            self._close_writer()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _require_writable(self) -> None:
        if self._closed:
            message = f"The workspace {self.location} has been closed."
            raise KontextualError("workspace.unavailable", message, "Open it again.")
        if self.read_only:
            message = f"The workspace {self.location} is read-only."
            hint = "It can be listed, shown and exported. To change it, work on a copy."
            raise KontextualError("workspace.read_only", message, hint)

    @contextmanager
    def _reader(self) -> Iterator[Connection]:
        with self._faults():
            connection = self._borrow()
        try:
            yield connection
        except KeyboardInterrupt:
            connection.close()  # It may have been left in the middle of a query.
            connection = None
            raise
        finally:
            if connection and (self._closed or len(self._idle) >= IDLE_READERS):
                connection.close()
            elif connection:
                self._idle.append(connection)

    def _borrow(self) -> Connection:
        with suppress(IndexError):
            while not self._is_alive(connection := self._idle.pop()):
                connection.close()
            return connection
        return self._new_reader()

    @abstractmethod
    def listed(self, kind: str) -> str:
        """A table of a list's items, in the column `value`. It is quicker than `IN ?`."""

    @abstractmethod
    def sort_key(self, uri: str) -> str:
        """The form of a URI, or of a column of them, that the index of sources is sorted by."""

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        """The committed rows of one moment, without holding them all or blocking writers."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def prepare(self, is_new: bool) -> None:
        """Before a migration: make sure that this place can hold a ledger."""

    @abstractmethod
    def hold(self, lease: int) -> None:
        """Within a write transaction, take a lock that is freed the moment this process dies."""

    @abstractmethod
    def release(self, lease: int) -> None: ...

    @abstractmethod
    def holds(self, lease: int) -> bool:
        """Whether this very object holds the lock."""

    @abstractmethod
    def is_held(self, lease: int) -> bool:
        """Whether any living process does."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own check finds wrong."""

    @abstractmethod
    def shrink(self) -> None:
        """Give back the space of deleted rows."""

    @abstractmethod
    def scrub(self) -> None:
        """Leave no deleted row in any file that this database can reach."""

    @abstractmethod
    def dump(self, file: Path) -> None:
        """Write the ledger of this moment into an empty file, without holding up writers."""

    @abstractmethod
    def _writer(self) -> Connection: ...

    @abstractmethod
    def _close_writer(self) -> None: ...

    @abstractmethod
    def _new_reader(self) -> Connection: ...

    @abstractmethod
    def _is_alive(self, connection: Connection) -> bool: ...

    @abstractmethod
    def _begin(self) -> float: ...

    @abstractmethod
    def _rollback(self, connection: Connection) -> None: ...

    @abstractmethod
    def _query(self, connection: Connection, sql: str, values: Sequence[object]) -> list[Row]: ...

    @abstractmethod
    def _each(self, connection: Connection, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _faults(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into ones that say what to do."""


def not_text(error: UnicodeEncodeError) -> KontextualError:
    return KontextualError("config.invalid", f"{error.object!r} is not text.")


def still_read() -> KontextualError:
    message = "It is erased, but a long read keeps its old rows in the database's files."
    hint = "Run the command again once that export or backup has ended."
    return KontextualError("workspace.busy", message, hint, retriable=True)


def workspace_full(location: str, cause: object) -> KontextualError:
    return KontextualError(
        "workspace.full",
        f"The workspace {location} could not be written: {cause}. Its disk may be full.",
        "Free some space and run again. Everything committed so far is intact.",
    )


def workspace_missing(location: str) -> KontextualError:
    hint = "Run `kontextual ingest FOLDER` first, or name another with --workspace."
    return KontextualError("workspace.not_found", f"There is no workspace at {location}.", hint)
