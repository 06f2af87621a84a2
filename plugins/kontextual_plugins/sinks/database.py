"""What the sinks of a SQL database share, through SQLAlchemy Core: receipts, a lock, cursors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Engine,
    MetaData,
    NullPool,
    String,
    Table,
    Text,
    create_engine,
    exc,
    func,
    inspect,
    make_url,
    select,
)

from kontextual import Asset, Change, KontextualError, Publication, Receipt, Sender
from kontextual_plugins.sinks.vectors import secret

STEP = 200  # Changes in memory at once.
ROWS = 2000  # In one statement.
KEY = String(128)


class Tables:
    """A subclass sets `content`, a table with `asset_id` and `uri`, and fills it in `replace`."""

    connection: Connection
    content: Table

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._metadata = MetaData()
        self._receipts = self.table("receipts", "id", flow=Text, sequence=BigInteger, sha256=KEY)
        # Outlives an asset's rows, so that a late retry cannot bring a deleted one back.
        self._cursors = self.table("cursors", "asset_id", origin=KEY, cursor=BigInteger)
        self._lock = self.table("lock", "name")

    def table(self, name: str, key: str, **columns: Any) -> Table:
        others = (Column(c, kind, index=c == "asset_id") for c, kind in columns.items())
        first = Column(key, KEY, primary_key=True)
        return Table(self._prefix + name, self._metadata, first, *others)

    def replace(self, publication: Publication, ids: list[str], assets: list[Asset]) -> None:
        """Delete the rows of the assets with these ids, and insert those of `assets`."""
        raise NotImplementedError

    def open(self, connection: Connection) -> None:
        """Wait for any publication that is still committing, so that "absent" is certain."""
        self.connection = connection
        self._metadata.create_all(connection)
        if not connection.execute(self._lock.update().values(name="publish")).rowcount:
            connection.execute(self._lock.insert().values(name="publish"))

    def receipt(self, publication: Publication) -> Receipt | None:
        receipts = self._receipts
        sha256 = self.connection.scalar(
            select(receipts.c.sha256).where(receipts.c.id == publication.id)
        )
        return Receipt(publication.id, sha256, receipts.name) if sha256 else None

    def last_sequence(self, sender: Sender) -> int:
        receipts = self._receipts.c
        query = select(func.max(receipts.sequence)).where(receipts.id.endswith(sender.mark))
        return self.connection.scalar(query) or 0

    def holdings(self, sender: Sender) -> dict[str, str]:
        if not inspect(self.connection).has_table(self.content.name):
            return {}
        rows, known = self.content.c, self._cursors.c
        query = select(rows.asset_id, rows.uri).where(
            rows.asset_id == known.asset_id, known.origin.startswith(sender.workspace)
        )
        return {row.asset_id: row.uri for row in self.connection.execute(query.distinct())}

    def apply(self, publication: Publication) -> Receipt:
        changes, origin, cursors = publication.changes(), publication.origin, self._cursors
        while step := {change.asset_id: change for change in islice(changes, STEP)}:
            newer = self._newer(step, origin)
            ids = [change.asset_id for change in newer]
            self.delete(cursors, ids)
            marks = ({"asset_id": c.asset_id, "origin": origin, "cursor": c.cursor} for c in newer)
            self.insert(cursors, marks)
            self.replace(publication, ids, [change.asset for change in newer if change.asset])
        facts = {name: getattr(publication, name) for name in ("id", "flow", "sequence", "sha256")}
        self.insert(self._receipts, [facts])
        return Receipt(publication.id, publication.sha256, self._receipts.name)

    def delete(self, table: Table, ids: list[str]) -> None:
        self.connection.execute(table.delete().where(table.c.asset_id.in_(ids)))

    def insert(self, table: Table, rows: Iterable[dict[str, Any]]) -> None:
        storable = ({name: _storable(value) for name, value in row.items()} for row in rows)
        while step := list(islice(storable, ROWS)):
            self.connection.execute(table.insert(), step)

    def _newer(self, changes: dict[str, Change], origin: str) -> list[Change]:
        known = self._cursors.c
        query = select(known.asset_id, known.cursor).where(
            known.asset_id.in_(changes), known.origin == origin
        )
        cursors = {row.asset_id: row.cursor for row in self.connection.execute(query)}
        return [c for c in changes.values() if c.cursor >= cursors.get(c.asset_id, 0)]


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold NUL, and its JSON cannot be queried if it does."""
    if isinstance(value, tuple):
        return list(map(_storable, value))
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _as_json(value: object) -> str:
    """Escaped backslashes are set aside first, as they start no escape."""
    parts = msgspec.json.encode(value).decode().split("\\\\")
    return "\\\\".join(part.replace("\\u0000", "\ufffd") for part in parts)


@contextmanager
def transaction(sink: str, url: str, password_env: str | None, tables: Tables) -> Iterator[Tables]:
    password = secret(password_env)
    try:
        with _engine(url, password).begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("SET LOCAL lock_timeout = '60s'")
            tables.open(connection)
            yield tables
    except ImportError as error:
        hint = "For PostgreSQL, install kontextual with its `postgres` extra."
        message = f"The {sink} sink lacks a driver: {error}."
        raise KontextualError("adapter.unavailable", message, hint) from None
    except exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        cause = cause.replace(password, "***") if password else cause
        passing = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.IntegrityError)
        hint = "Check the database and the sink's `url`, then run the flow again."
        raise KontextualError(
            "sink.failed", f"The {sink} sink failed: {cause}", hint, passing
        ) from None


def _engine(location: str, password: str | None) -> Engine:
    url = make_url(location).set(password=password)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    patience = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    return create_engine(
        url,
        poolclass=NullPool,
        hide_parameters=True,
        json_serializer=_as_json,
        connect_args=patience if url.get_backend_name() == "postgresql" else {},
    )
