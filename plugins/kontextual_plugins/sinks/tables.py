"""The tables of the sql sink, through SQLAlchemy Core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Engine,
    Integer,
    MetaData,
    NullPool,
    String,
    Table,
    Text,
    create_engine,
    exc,
    make_url,
    select,
)

from kontextual import Asset, Change, KontextualError, Publication, Receipt, to_chunks
from kontextual_plugins.sinks.sql import Settings

STEP = 200  # Changes in memory at once.
_KEY = String(128)


class Tables:
    def __init__(self, connection: Connection, prefix: str, max_chars: int) -> None:
        self._connection = connection
        self._max_chars = max_chars
        metadata = MetaData()

        def table(name: str, key: str, **columns: Any) -> Table:
            others = (Column(c, kind, index=c == "asset_id") for c, kind in columns.items())
            return Table(prefix + name, metadata, Column(key, _KEY, primary_key=True), *others)

        place = {"uri": Text, "permissions": JSON, "sources": JSON, "text": Text}
        self._documents = table(
            "documents",
            "asset_id",
            version=Integer,
            parent_id=_KEY,
            stale=Boolean,
            media_type=Text,
            title=Text,
            **place,
            provenance=JSON,
            document=JSON,
        )
        self._chunks = table(
            "chunks", "id", asset_id=_KEY, position=Integer, **place, headings=JSON, locator=JSON
        )
        self._receipts = table("receipts", "id", flow=Text, sequence=BigInteger, sha256=_KEY)
        # Outlives an asset's rows, so that a late retry cannot bring a deleted one back.
        self._cursors = table("cursors", "asset_id", origin=_KEY, cursor=BigInteger)
        self._lock = table("lock", "name")
        metadata.create_all(connection)

    def lock(self) -> None:
        """Wait for any publication that is still committing, so that "absent" is certain."""
        if not self._connection.execute(self._lock.update().values(name="publish")).rowcount:
            self._connection.execute(self._lock.insert().values(name="publish"))

    def receipt(self, publication: Publication) -> Receipt | None:
        receipts = self._receipts
        sha256 = self._connection.scalar(
            select(receipts.c.sha256).where(receipts.c.id == publication.id)
        )
        return Receipt(publication.id, sha256, receipts.name) if sha256 else None

    def apply(self, publication: Publication) -> Receipt:
        changes = publication.changes()
        while step := {change.asset_id: change for change in islice(changes, STEP)}:
            self._write(self._newer(step, publication.origin), publication.origin)
        facts = {name: getattr(publication, name) for name in ("id", "flow", "sequence", "sha256")}
        self._insert(self._receipts, [facts])
        return Receipt(publication.id, publication.sha256, self._receipts.name)

    def _newer(self, changes: dict[str, Change], origin: str) -> list[Change]:
        known = self._cursors.c
        query = select(known.asset_id, known.cursor).where(
            known.asset_id.in_(changes), known.origin == origin
        )
        cursors = {row.asset_id: row.cursor for row in self._connection.execute(query)}
        return [c for c in changes.values() if c.cursor >= cursors.get(c.asset_id, 0)]

    def _write(self, changes: list[Change], origin: str) -> None:
        ids = [change.asset_id for change in changes]
        for table in (self._chunks, self._documents, self._cursors):
            self._connection.execute(table.delete().where(table.c.asset_id.in_(ids)))
        marks = [{"asset_id": c.asset_id, "origin": origin, "cursor": c.cursor} for c in changes]
        self._insert(self._cursors, marks)
        assets = [change.asset for change in changes if change.asset]
        self._insert(self._documents, [_document_row(asset) for asset in assets])
        chunks = [
            msgspec.structs.asdict(chunk) | {"position": position}
            for asset in assets
            for position, chunk in enumerate(to_chunks(asset, self._max_chars))
        ]
        self._insert(self._chunks, chunks)

    def _insert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            rows = [{name: _storable(value) for name, value in row.items()} for row in rows]
            self._connection.execute(table.insert(), rows)


def _document_row(asset: Asset) -> dict[str, Any]:
    shown = {name: getattr(asset.document, name) for name in ("media_type", "title", "text")}
    return msgspec.structs.asdict(asset) | shown


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold NUL, and its JSON cannot be queried if it does."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _as_json(value: object) -> str:
    """Escaped backslashes are set aside first, as they start no escape."""
    parts = msgspec.json.encode(value).decode().split("\\\\")
    return "\\\\".join(part.replace("\\u0000", "\ufffd") for part in parts)


@contextmanager
def transaction(settings: Settings) -> Iterator[Tables]:
    password = _password(settings.password_env)
    try:
        with _engine(settings.url, password).begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("SET LOCAL lock_timeout = '60s'")
            tables = Tables(connection, settings.prefix, settings.max_chars)
            tables.lock()
            yield tables
    except ImportError as error:
        hint = "For PostgreSQL, install kontextual with its `postgres` extra."
        message = f"The sql sink lacks a driver: {error}."
        raise KontextualError("adapter.unavailable", message, hint) from None
    except exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        cause = cause.replace(password, "***") if password else cause
        passing = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.IntegrityError)
        hint = "Check the database and the sink's `url`, then run the flow again."
        raise KontextualError(
            "sink.failed", f"The sql sink failed: {cause}", hint, passing
        ) from None


def _password(name: str | None) -> str | None:
    if name and name not in os.environ:
        raise KontextualError(
            "sink.failed", f"The variable {name} is not set.", "Set the password."
        )
    return os.environ[name] if name else None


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
