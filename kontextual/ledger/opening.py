"""Open the ledger that a location names."""

import weakref
from contextlib import closing
from pathlib import Path

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.drivers.sqlite import FILE, Sqlite
from kontextual.ledger.schema import MIGRATIONS, migrate, version
from kontextual.model.errors import AdapterUnavailableError, KontextualError


def open_ledger(location: str, create: bool = True) -> Database:
    db = connect(location, create)
    try:
        if isinstance(db, Sqlite) and db.read_only and version(db) < len(MIGRATIONS):
            with closing(db):
                return _upgraded_copy(db)
        migrate(db, create)
    except BaseException:
        db.close()
        raise
    return db


def _upgraded_copy(snapshot: Sqlite) -> Sqlite:
    """An older release's workspace that cannot be written is read through a temporary copy."""
    import tempfile

    scratch = tempfile.TemporaryDirectory(prefix="kontextual-")
    snapshot.dump(Path(scratch.name, FILE))
    copy = Sqlite(scratch.name)
    weakref.finalize(copy, scratch.cleanup)
    migrate(copy, create=False)
    copy.read_only, copy.location = True, snapshot.location
    return copy


def connect(location: str, create: bool = True) -> Database:
    """With its schema as it is."""
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return Sqlite(None if location == ":memory:" else location, create)
    if scheme.partition("+")[0] not in ("postgresql", "postgres"):
        message = f"A workspace cannot be kept at a {scheme}:// URL."
        raise KontextualError("config.invalid", message, "Give a folder or a postgresql:// URL.")
    try:
        from kontextual.ledger.drivers.postgres import Postgres
    except ImportError as error:
        message = "A PostgreSQL workspace needs psycopg."
        hint = "Install kontextual with its `postgres` extra."
        raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
    db = Postgres(location)
    db.undo_restore()
    return db
