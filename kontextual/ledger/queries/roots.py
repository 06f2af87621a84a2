"""What the ledger remembers of each folder, file or URL that was named as a source."""

import hashlib

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.options import Options
from kontextual.model.uri import is_within


class Root(Struct, frozen=True):
    """A source as it was last ingested, with the mount points that were seen in it.

    `validators` names those that its files must pass. `files_before` is how many files it had
    when a scan that has not yet ended found some missing. `scanned` is when it was last listed,
    and `fault` is why it cannot be listed now.
    """

    uri: str
    options: Options
    mounts: tuple[str, ...] = ()
    validators: tuple[str, ...] = ()
    files_before: int | None = None
    scanned: float | None = None
    fault: Diagnostic | None = None


def load(db: Database) -> dict[str, Root]:
    """In order of URI, so a folder comes before what is in it."""
    return _select(db, "TRUE")


def with_validators(db: Database) -> dict[str, Root]:
    return _select(db, "length(validators) > 2")  # Longer than `[]`.


def get(db: Database, uri: str) -> Root | None:
    return _select(db, "digest = ?", _digest(uri)).get(uri)


def _select(db: Database, where: str, *values: object) -> dict[str, Root]:
    sql = "SELECT uri, options, mounts, validators, files_before, scanned, fault FROM roots"
    rows = sorted(db.query(f"{sql} WHERE {where}", *values))
    return {
        uri: Root(
            *(uri, json.decode(options, type=Options), _names(mounts), _names(validators)),
            *(files_before, scanned, fault and json.decode(fault, type=Diagnostic)),
        )
        for uri, options, mounts, validators, files_before, scanned, fault in rows
    }


def nearest(roots: dict[str, Root], uri: str) -> Root | None:
    """The innermost root that holds a URI."""
    return next((root for root in reversed(roots.values()) if is_within(uri, root.uri)), None)


def save(db: Database, root: Root) -> None:
    db.query(
        """INSERT INTO roots VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (digest) DO UPDATE SET
        options = excluded.options, mounts = excluded.mounts, validators = excluded.validators,
        files_before = excluded.files_before, scanned = excluded.scanned, fault = excluded.fault""",
        _digest(root.uri),
        *(root.uri, *map(json.encode, (root.options, root.mounts, root.validators))),
        *(root.files_before, root.scanned, root.fault and json.encode(root.fault)),
    )


def forget(db: Database, uri: str) -> None:
    db.query("DELETE FROM roots WHERE uri = ?", uri)


def note_fault(db: Database, uri: str, fault: Diagnostic | None) -> None:
    with db.write():
        db.query("UPDATE roots SET fault = ? WHERE uri = ?", fault and json.encode(fault), uri)


def _digest(uri: str) -> str:
    return hashlib.sha256(uri.encode()).hexdigest()


def _names(encoded: bytes | None) -> tuple[str, ...]:
    return tuple(json.decode(encoded or b"[]"))
