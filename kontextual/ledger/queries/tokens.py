"""Readers' tokens. Of each, the ledger holds its public id and the digest of the whole."""

from datetime import datetime

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database
from kontextual.model.job import moment


class Reader(Struct, frozen=True):
    """The holder of a token, who may read what one of `principals` or `everyone` may."""

    name: str
    principals: tuple[str, ...]
    created_at: datetime


def add(db: Database, token_id: str, digest: str, name: str, principals: list[str]) -> bool:
    """False if the name is taken."""
    sql = "INSERT INTO tokens VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id"
    with db.write():
        return bool(db.query(sql, token_id, name, digest, json.encode(principals), db.now))


def remove(db: Database, name: str) -> bool:
    with db.write():
        return bool(db.query("DELETE FROM tokens WHERE name = ? RETURNING id", name))


def readers(db: Database) -> list[Reader]:
    rows = db.query("SELECT name, principals, created FROM tokens")
    return [_reader(*row) for row in sorted(rows)]


def find(db: Database, token_id: str) -> tuple[str, Reader] | None:
    """The digest, and whose it is."""
    rows = db.query("SELECT digest, name, principals, created FROM tokens WHERE id = ?", token_id)
    return (rows[0][0], _reader(*rows[0][1:])) if rows else None


def _reader(name: str, principals: bytes, created: float) -> Reader:
    return Reader(name, tuple(json.decode(principals)), moment(created))
