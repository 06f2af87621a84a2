"""Open the ledger that a location names."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.drivers.sqlite import Sqlite
from kontextual.ledger.schema import migrate
from kontextual.model.errors import AdapterUnavailableError, KontextualError


def open_ledger(location: str, create: bool = True) -> Database:
    db = _connect(location, create)
    try:
        migrate(db, create)
    except BaseException:
        db.close()
        raise
    return db


def _connect(location: str, create: bool) -> Database:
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
    return Postgres(location)
