"""The embedded database: one SQLite file in a private folder, or none at all."""

import errno
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

import msgspec

from kontextual.ledger.drivers.database import (
    READERS_PATIENCE,
    Database,
    Row,
    not_text,
    still_read,
    workspace_full,
    workspace_missing,
)
from kontextual.model.errors import KontextualError
from kontextual.model.uri import encode_path
from kontextual.system import files

FILE = "ledger.db"
ROWS_AT_ONCE = 25
OLDEST = 3, 35  # The first SQLite with RETURNING.
_NETWORK = ("nfs", "cifs", "smb", "afs", "afpfs", "webdav", "ceph", "9p", "fuse.sshfs", "lustre")
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_LOCAL_DISK = "Keep the workspace on a local disk, or in PostgreSQL. Its sources may lie anywhere."


class Sqlite(Database):
    dialect = "sqlite"

    def __init__(self, folder: str | None, create: bool = True) -> None:
        """With no folder, the ledger lives in memory."""
        super().__init__()
        _require_recent()
        self.folder = folder and os.path.realpath(folder)
        self.location = self.folder or "in memory"
        self._path = Path(self.folder or "", FILE)
        self._uri = "file:" + encode_path(str(self._path))  # SQLite takes no host, as in `as_uri`.
        self._locks: dict[int, files.FileLock | None] = {}
        self._connection: sqlite3.Connection | None = None
        with self._faults():
            if self.folder and not os.path.exists(self._path):
                if not create:
                    raise workspace_missing(self.folder)
                _create_private(self._path)
        places = (self.folder, self._path) if self.folder else ()
        self.read_only = not all(os.access(place, os.W_OK) for place in places)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Many rows in each statement take a third less time than one."""
        whole = len(rows) - len(rows) % ROWS_AT_ONCE
        if whole:
            marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * ROWS_AT_ONCE)
            groups = (rows[start : start + ROWS_AT_ONCE] for start in range(0, whole, ROWS_AT_ONCE))
            flat = [tuple(chain.from_iterable(group)) for group in groups]
            self.each(f"INSERT INTO {table} VALUES {marks}", flat)
        super().insert(table, rows[whole:])

    def write_large(self, table: str, column: str, seq: int, value: bytes) -> None:
        """SQLite would copy a parameter twice."""
        self.each(f"UPDATE {table} SET {column} = zeroblob(?) WHERE seq = ?", [(len(value), seq)])
        with self._faults(), self._writer().blobopen(table, column, seq) as blob:
            blob.write(value)

    def listed(self, kind: str) -> str:
        return "json_each(?)"

    def sort_key(self, uri: str) -> str:
        return uri

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        if not self.folder:
            yield from self.query(sql, *values)
            return
        with self._reader() as connection, self._faults():
            yield from self._execute(connection, sql, values)

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def prepare(self, is_new: bool) -> None:
        """Any file will do."""

    def dump(self, file: Path) -> None:
        with self._reader() as connection, self._faults(), closing(sqlite3.connect(file)) as copy:
            connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # So that it is one file, even when open.

    def overwrite_with(self, file: Path) -> None:
        """In one transaction, so that a kill leaves the old ledger or the new."""
        with self._write_lock, self._faults(), closing(sqlite3.connect(file)) as source:
            try:
                _match_page_size(source, self._writer())
                source.backup(self._writer())
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                    raise
                source.close()  # Windows renames no open file.
                self._close_writer()  # What is there is no database that anyone could be using.
                for log in ("wal", "shm"):
                    Path(f"{self._path}-{log}").unlink(missing_ok=True)
                file.replace(self._path)

    def hold(self, lease: int) -> None:
        with self._faults():
            self._locks[lease] = files.FileLock(self._lock_file(lease)) if self.folder else None

    def release(self, lease: int) -> None:
        if lock := self._locks.pop(lease, None):
            lock.release()
        if self.folder:
            with suppress(OSError):
                self._lock_file(lease).unlink()

    def holds(self, lease: int) -> bool:
        return lease in self._locks

    def is_held(self, lease: int) -> bool:
        return self.holds(lease) or bool(self.folder and files.is_locked(self._lock_file(lease)))

    def damage(self) -> list[str]:
        found = [line for (line,) in self.query("PRAGMA integrity_check") if line != "ok"]
        orphans = {(row[0], row[2]) for row in self.query("PRAGMA foreign_key_check")}
        return found + [f"Some {rows} refer to {lost} that are gone" for rows, lost in orphans]

    def shrink(self) -> None:
        with self._write_lock, self._faults():
            for sql in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                self._query(self._writer(), sql, ())

    def scrub(self) -> None:
        self.shrink()
        deadline = time.monotonic() + READERS_PATIENCE
        with self._write_lock, self._faults():
            while self._query(self._writer(), "PRAGMA wal_checkpoint(TRUNCATE)", ())[0][0]:
                if time.monotonic() > deadline:
                    raise still_read()

    def _lock_file(self, lease: int) -> Path:
        return Path(f"{self._path}-lease-{lease}")

    def _writer(self) -> sqlite3.Connection:
        """It is opened for the first write, as a newer release's file must stay untouched."""
        if self._connection is None:
            connection = _connect(self._uri if self.folder else ":memory:")
            try:
                self._set_up(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _set_up(self, connection: sqlite3.Connection) -> None:
        for setting in (
            # Each new file changes two pages of indexes that are keyed by hashes. In a large ledger
            # few files of a commit share a page, so larger pages would only mean more to write.
            "page_size = 4096",
            "synchronous = FULL",
            "cache_size = -16000",
            "foreign_keys = ON",
            "wal_autocheckpoint = 8000",
            f"journal_size_limit = {64 << 20}",  # Else the log stays at its largest size ever.
        ):
            self._query(connection, f"PRAGMA {setting}", ())
        if self.folder:
            self._enter_wal_mode(connection)

    def _enter_wal_mode(self, connection: sqlite3.Connection) -> None:
        if self._query(connection, "PRAGMA journal_mode = WAL", ()) != [("wal",)]:
            message = f"The file system of {self.location} cannot hold SQLite's write-ahead log."
            raise KontextualError("workspace.unsuitable", message, _LOCAL_DISK)
        self._query(connection, "PRAGMA schema_version", ())  # The first read makes the log.
        companions = [Path(f"{self._path}-{end}") for end in ("wal", "shm")]
        files.guard_companions(self._path, companions)
        if (kind := files.file_system_of(self.location)).startswith(_NETWORK):
            logging.getLogger("kontextual").warning(
                "The workspace %s lies on a network file system (%s). A second machine, or a lost "
                "connection, can damage it there. %s",
                *(self.location, kind, _LOCAL_DISK),
            )

    def _close_writer(self) -> None:
        if self._connection:
            self._connection.close()

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        if self.folder:
            with super()._reader() as connection:
                yield connection
        else:  # No second connection can see a database in memory.
            with self._write_lock:
                yield self._writer()

    def _new_reader(self) -> sqlite3.Connection:
        mode = "mode=rw"
        if self.read_only:  # SQLite cannot make the log's companion files here.
            has_log, has_index = (os.path.exists(f"{self._path}-{end}") for end in ("wal", "shm"))
            if has_log and not has_index:
                connection = _connect(f"{self._uri}?mode=ro&vfs={files.UNLOCKED_SQLITE}")
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # Index the log in memory.
                return connection
            mode = "mode=ro" if has_log else "immutable=1"
        connection = _connect(f"{self._uri}?{mode}")
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _is_alive(self, connection: sqlite3.Connection) -> bool:
        return not self.read_only  # Its owner may have begun to write since it was opened.

    def _begin(self) -> float:
        self.query("BEGIN IMMEDIATE")
        return time.time()

    def _rollback(self, connection: sqlite3.Connection) -> None:
        connection.rollback()

    def _query(
        self, connection: sqlite3.Connection, sql: str, values: Sequence[object]
    ) -> list[Row]:
        return self._execute(connection, sql, values).fetchall()

    def _each(self, connection: sqlite3.Connection, sql: str, rows: Sequence[Row]) -> None:
        connection.executemany(sql, rows)

    def _execute(
        self, connection: sqlite3.Connection, sql: str, values: Sequence[object]
    ) -> sqlite3.Cursor:
        sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
        values = [msgspec.json.encode(v).decode() if isinstance(v, list) else v for v in values]
        while True:  # Wait for other writers in short turns, between which Ctrl-C is heard.
            try:
                return connection.execute(sql, values)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or self._closed:
                    raise
                time.sleep(0.001)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise not_text(error) from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise self._full(error) from error
            if code in (*_DAMAGED, sqlite3.SQLITE_CONSTRAINT):
                message = f"The workspace {self.location} is damaged: {error}."
                hint = "Restore it from a backup, or ingest again into a new workspace."
                raise KontextualError("workspace.damaged", message, hint) from error
            raise self._unusable(error) from error
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise workspace_full(self.location, error.strerror) from error
            raise self._unusable(error.strerror) from error

    def _full(self, cause: object) -> KontextualError:
        """SQLite does not say which disk is full, so it is taken to be the one with less room."""
        scratch = _scratch_folder()
        with suppress(OSError):
            apart = not self.folder or os.stat(scratch).st_dev != os.stat(self.folder).st_dev
            room = shutil.disk_usage(self.folder).free if self.folder else float("inf")
            if apart and shutil.disk_usage(scratch).free < room:
                message = f"The folder for temporary files, {scratch}, is full."
                hint = "Free some space there, or set TMPDIR. The workspace is intact."
                return KontextualError("workspace.temporary_full", message, hint)
        return workspace_full(self.location, cause)

    def _unusable(self, cause: object) -> KontextualError:
        message = f"The workspace {self.location} cannot be used: {cause}."
        return KontextualError("workspace.unavailable", message, "It must be a folder of your own.")


def _match_page_size(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """SQLite copies into a live ledger only pages of its own size, and 0.1.0 made larger ones."""
    [(size,)] = target.execute("PRAGMA page_size")
    if source.execute("PRAGMA page_size").fetchall() != [(size,)]:
        source.executescript(f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {size}; VACUUM")


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, timeout=0.2, isolation_level=None, check_same_thread=False, uri=True
    )


def _require_recent() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        needed = ".".join(map(str, OLDEST))
        message = f"This Python has SQLite {sqlite3.sqlite_version}, and {needed} is needed."
        hint = "Use a Python with a newer one, such as conda-forge's, or a PostgreSQL workspace."
        raise KontextualError("workspace.unsuitable", message, hint)


def _scratch_folder() -> str:
    """Where SQLite sorts, and copies a database that it compacts."""
    named = map(os.environ.get, ("SQLITE_TMPDIR", "TMPDIR"))
    return next((f for f in (*named, "/var/tmp", "/tmp") if f and os.access(f, os.W_OK)), ".")


def _create_private(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()):  # A folder with other things in it is not ours to change.
        with suppress(PermissionError):
            files.make_private(path.parent)
    path.touch(0o600)
    files.make_private(path)
