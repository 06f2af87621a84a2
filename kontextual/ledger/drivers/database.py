"""What the ledger needs of a database.

Its SQL is the same for SQLite and PostgreSQL. `?` stands for a value and `IN ?` for a list.
Write transactions run one at a time on both, so rows are numbered in commit order.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from kontextual.model.errors import KontextualError

Row = tuple[Any, ...]


class ConnectionLost(KontextualError):
    """A passing fault. The open transaction may or may not have been committed."""


class Database(ABC):
    dialect: str
    location: str  # Safe to print.
    folder: str | None = None
    now = 0.0  # The database's time when the open write transaction began.

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._writing = False

    @contextmanager
    def write(self) -> Iterator[None]:
        """A write transaction, or a part of the one that is open."""
        with self._lock:
            if self._writing:
                yield
                return
            try:
                self._writing = True
                self.now = self._begin()
                yield
                self.query("COMMIT")
            except BaseException:
                with suppress(KontextualError):
                    self._rollback()
                raise
            finally:
                self._writing = False

    def query(self, sql: str, *values: object) -> list[Row]:
        with self._lock, self._faults():
            try:
                return self._query(sql, values)
            except UnicodeEncodeError as error:
                raise KontextualError("config.invalid", f"{error.object!r} is not text.") from None

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    def each(self, sql: str, rows: Sequence[Row]) -> None:
        """Run a statement once for each row."""
        if rows:
            with self._lock, self._faults():
                self._each(sql, rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """`table` may name columns, as in `jobs (seq, id)`."""
        if rows:
            self.each(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def listed(self, kind: str) -> str:
        """A table of a list's items, in the column `value`. It is quicker than `IN ?`."""
        return "json_each(?)" if self.dialect == "sqlite" else f"unnest(?::{kind}[]) AS t (value)"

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

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        """The rows of one consistent moment, without holding them all or blocking writers."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def hold(self, lease: int) -> None:
        """Take a lock that the system frees the moment this process dies."""

    @abstractmethod
    def release(self, lease: int) -> None: ...

    @abstractmethod
    def is_held(self, lease: int) -> bool: ...

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own check finds wrong."""

    @abstractmethod
    def shrink(self) -> None:
        """Give back the space of deleted rows."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _begin(self) -> float: ...

    @abstractmethod
    def _rollback(self) -> None: ...

    @abstractmethod
    def _query(self, sql: str, values: Sequence[object]) -> list[Row]: ...

    @abstractmethod
    def _each(self, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _faults(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into ones that say what to do."""


def workspace_full(location: str, cause: object) -> KontextualError:
    return KontextualError(
        "workspace.full",
        f"The workspace {location} could not be written: {cause}. Its disk may be full.",
        "Free some space and run again. Everything committed so far is intact.",
    )


def workspace_missing(location: str) -> KontextualError:
    hint = "Run `kontextual ingest FOLDER` first, or name another with --workspace."
    return KontextualError("workspace.not_found", f"There is no workspace at {location}.", hint)
