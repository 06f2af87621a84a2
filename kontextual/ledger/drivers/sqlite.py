"""The embedded database: one SQLite file in a private folder, or none at all."""

import errno
import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from kontextual.ledger.drivers.database import Database, Row, workspace_full, workspace_missing
from kontextual.model.errors import KontextualError

FILE = "ledger.db"


class Sqlite(Database):
    dialect = "sqlite"

    def __init__(self, folder: str | None, create: bool = True) -> None:
        """With no folder, the ledger lives in memory."""
        super().__init__()
        self.folder = folder and os.path.realpath(folder)
        self.location = self.folder or "in memory"
        self._path = os.path.join(self.folder, FILE) if self.folder else ":memory:"
        self._held: dict[int, int | None] = {}
        with self._faults():
            if self.folder and not os.path.exists(self._path):
                if not create:
                    raise workspace_missing(self.folder)
                _create_private(Path(self._path))
            self._connection = self._connect()
            self._query("PRAGMA synchronous = FULL", ())
            self._query("PRAGMA cache_size = -16000", ())
        self._in_wal = False

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        if not self.folder:
            yield from self.query(sql, *values)
            return
        with self._faults(), closing(self._connect()) as connection:
            yield from _execute(connection, sql, values)

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def hold(self, lease: int) -> None:
        descriptor = None
        if self.folder:
            with self._faults():
                descriptor = os.open(self._lock_file(lease), os.O_CREAT | os.O_RDWR, 0o600)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        self._held[lease] = descriptor

    def release(self, lease: int) -> None:
        if self.folder:
            self._lock_file(lease).unlink(missing_ok=True)
        if (descriptor := self._held.pop(lease, None)) is not None:
            os.close(descriptor)

    def is_held(self, lease: int) -> bool:
        if lease in self._held or not self.folder:
            return lease in self._held
        try:
            with self._lock_file(lease).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def damage(self) -> list[str]:
        return [line for (line,) in self.query("PRAGMA integrity_check") if line != "ok"]

    def shrink(self) -> None:
        self.query("VACUUM")
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._path, timeout=0.2, isolation_level=None, check_same_thread=False
        )

    def _lock_file(self, lease: int) -> Path:
        return Path(f"{self._path}-lease-{lease}")

    def _begin(self) -> float:
        if not self._in_wal:  # Not on opening, which must leave a newer release's file untouched.
            self.query("PRAGMA page_size = 16384")
            self.query("PRAGMA journal_mode = WAL")
            self.query("PRAGMA wal_autocheckpoint = 2000")
            self._in_wal = True
        self.query("BEGIN IMMEDIATE")
        return time.time()

    def _rollback(self) -> None:
        with self._faults():
            self._connection.rollback()

    def _query(self, sql: str, values: Sequence[object]) -> list[Row]:
        return _execute(self._connection, sql, values).fetchall()

    def _each(self, sql: str, rows: Sequence[Row]) -> None:
        self._connection.executemany(sql, rows)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise workspace_full(self.location, error) from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                message = f"The workspace {self.location} is damaged: {error}."
                hint = "Restore it from a backup, or ingest again into a new workspace."
                raise KontextualError("workspace.damaged", message, hint) from error
            raise self._unusable(error) from error
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise workspace_full(self.location, error.strerror) from error
            raise self._unusable(error.strerror) from error

    def _unusable(self, cause: object) -> KontextualError:
        message = f"The workspace {self.location} cannot be used: {cause}."
        return KontextualError("workspace.unavailable", message, "It must be a folder of your own.")


def _execute(connection: sqlite3.Connection, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
    sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
    values = [msgspec.json.encode(v).decode() if isinstance(v, list) else v for v in values]
    while True:  # Wait for other writers in short turns, between which Ctrl-C is heard.
        try:
            return connection.execute(sql, values)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.001)


def _create_private(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()):  # A folder with other things in it is not ours to change.
        with suppress(PermissionError):
            path.parent.chmod(0o700)
    path.touch(0o600)
