"""Flows' definitions, their progress, and the work that they retain."""

import hashlib
from contextlib import suppress
from typing import Any

import zstandard
from msgspec import json

from kontextual.ledger import schema
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import leases
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.ledger.queries.places import span, within
from kontextual.model.envelope import Envelope, Signature, damaged, digest
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition, Delivery
from kontextual.model.job import moment
from kontextual.model.progress import (
    Acquisition,
    Address,
    Advance,
    Applied,
    Content,
    Decision,
    Entry,
    Position,
    Prepared,
    Ruling,
    Work,
    WorkRequest,
)
from kontextual.model.status import Page
from kontextual.model.uri import MEMBER
from kontextual.rules.progress import check_chain, decide

MAX_CONTENT = 1 << 30  # Bytes in one piece of retained content, or in all of a manifest's.
WorkRecord = WorkRequest | Acquisition | Prepared | Advance
_KINDS: dict[str, type[WorkRecord]] = {
    "request": WorkRequest,
    "acquisition": Acquisition,
    "prepared": Prepared,
    "advance": Advance,
}
_RULINGS = "ledger:rulings"  # Like all that begins with `ledger:`, it goes with the open batch.
_LEFT = "left:"  # With an inbox's URI: its files that were delivered and could not be moved.


def names(db: Database) -> list[str]:
    return [name for (name,) in db.query("SELECT DISTINCT flow FROM flow_definitions ORDER BY 1")]


def definition(db: Database, name: str) -> Definition | None:
    """The newest revision."""
    sql = "SELECT envelope FROM flow_definitions WHERE flow = ? ORDER BY revision DESC LIMIT 1"
    encoded = db.value(sql, name)
    return Definition.open(Envelope.read(encoded)) if encoded else None


def define(db: Database, new: Definition) -> None:
    db.insert("flow_definitions", [(new.name, new.revision, json.encode(new.seal()))])


def entry(db: Database, address: Address) -> Entry | None:
    encoded = db.value("SELECT entry FROM flow_entries WHERE address = ?", address.key)
    return json.decode(encoded, type=Entry) if encoded else None


def position(db: Database, address: Address) -> Position | None:
    found = entry(db, address)
    return found.source_position if found else None


def skipped(db: Database, name: str, more: int = 0) -> int:
    """How far a flow's sequence runs ahead of its revision, so that no number is used twice."""
    return db.count(f"flow {name} skipped", more)


def last_sequence(db: Database, address: Address) -> int:
    """The highest number under which this ledger may have sent a publication."""
    found = entry(db, address)
    sql = "SELECT 1 FROM flow_work WHERE flow = ? AND kind = 'prepared'"
    is_open = bool(db.query(sql, address.flow))
    return skipped(db, address.flow) + (found.revision if found else 0) + is_open


def origin(db: Database, name: str) -> str:
    """A restart gives a new one, since a restored ledger issues its old cursors again."""
    restarted = db.count(f"flow {name} restarted")
    return schema.workspace_id(db) + (f"-{restarted}" if restarted else "")


def new_origin(db: Database, name: str) -> None:
    """It is told by the clock, which a restore does not set back."""
    counter = f"flow {name} restarted"
    db.count(counter, int(db.now * 1e6) - db.count(counter))


def current_assets(db: Database, ids: list[str]) -> set[str]:
    rows = db.query("SELECT id FROM assets WHERE id IN ? AND uri IS NOT NULL", ids)
    return {asset_id for (asset_id,) in rows}


def last_uris(db: Database, ids: list[str]) -> list[str]:
    """Where these assets are or, if they are deleted, last were."""
    sql = "SELECT c.copies FROM assets a JOIN changes c ON c.seq = a.change WHERE a.id IN ?"
    return [copy.uri for (copies,) in db.query(sql, ids) for copy in decode_copies(copies)]


def assets_within(db: Database, root: str) -> dict[str, str]:
    """The id and a URI of each current asset that has a copy there."""
    where, values = within("s.uri", root)
    sql = f"""SELECT a.id, s.uri FROM sources s JOIN assets a ON a.seq = s.asset
        WHERE {where} AND s.deleted IS NULL AND a.uri IS NOT NULL"""
    return dict(db.query(sql, *values))


def set_entry(db: Database, address: Address, new: Entry) -> None:
    db.query(
        """INSERT INTO flow_entries VALUES (?, ?, ?)
        ON CONFLICT (address) DO UPDATE SET entry = excluded.entry""",
        *(address.key, address.flow, json.encode(new)),
    )


def peek(db: Database, proposed: Advance, *, definitive: bool = False) -> Decision:
    """What the ledger makes of an advance. Outside a write, a receipt may be on its way."""
    sql = "SELECT receipt FROM flow_receipts WHERE address = ? AND publication = ?"
    encoded = db.value(sql, proposed.address.key, proposed.receipt.publication_id)
    earlier = json.decode(encoded, type=Applied) if encoded else None
    return decide(proposed, entry(db, proposed.address), earlier, definitive=definitive)


def advance(db: Database, proposed: Advance) -> Decision:
    """Entry and receipt are committed together, and only if the reducer says so."""
    with db.write():
        decision = peek(db, proposed, definitive=True)
        if decision.result == "advanced" and decision.entry:
            address = proposed.address
            applied = json.encode(Applied(proposed, decision.entry, _rulings(db, address.flow)))
            set_entry(db, address, decision.entry)
            row = address.key, proposed.receipt.publication_id, address.flow, applied, db.now
            db.insert("flow_receipts", [row])
    return decision


def receipts(db: Database, name: str, cursor: str | None, limit: int) -> Page[Delivery]:
    """Newest first. A cursor is the time and the publication of the last one given."""
    time, _, publication = (cursor or "1e18").partition("_")
    try:
        before = float(time)
    except ValueError:
        hint = "Pass the `next` of the page before, or none for the first page."
        raise KontextualError("config.invalid", "That is no cursor of this list.", hint) from None
    rows = db.query(
        """SELECT time, publication, receipt FROM flow_receipts
        WHERE flow = ? AND (time, publication) < (?, ?)
        ORDER BY time DESC, publication DESC LIMIT ?""",
        *(name, before, publication, limit + 1),
    )
    following = "{!r}_{}".format(*rows[limit - 1][:2]) if len(rows) > limit else None
    return Page(tuple(_delivery(row[0], row[2]) for row in rows[:limit]), following)


def _delivery(time: float, encoded: bytes) -> Delivery:
    applied = json.decode(encoded, type=Applied)
    receipt = applied.advance.receipt
    return Delivery(
        publication_id=receipt.publication_id,
        sha256=receipt.sha256,
        locator=receipt.locator,
        revision=applied.entry.revision,
        position=applied.advance.position,
        time=moment(time),
        rulings=applied.rulings,
    )


def rule(db: Database, name: str, ruling: Ruling) -> None:
    """Keep a ruling on the open batch. It passes into the batch's receipt."""
    _put(db, name, _RULINGS, json.encode([*_rulings(db, name), ruling]))


def _rulings(db: Database, name: str) -> tuple[Ruling, ...]:
    sql = "SELECT content FROM flow_content WHERE flow = ? AND locator = ?"
    return json.decode(db.value(sql, name, _RULINGS) or b"[]", type=tuple[Ruling, ...])


def leave(db: Database, name: str, inbox: str, files: bytes) -> None:
    """Remember the delivered files that still lie in an inbox."""
    db.query("DELETE FROM flow_content WHERE locator = ?", _LEFT + digest(inbox))
    _put(db, name, _LEFT + digest(inbox), files)


def left_in(db: Database, inbox: str) -> bytes | None:
    sql = "SELECT content FROM flow_content WHERE locator = ?"
    found: bytes | None = db.value(sql, _LEFT + digest(inbox))
    return found


def _put(db: Database, name: str, locator: str, content: bytes) -> None:
    db.query(
        """INSERT INTO flow_content VALUES (?, ?, ?)
        ON CONFLICT (flow, locator) DO UPDATE SET content = excluded.content""",
        *(name, locator, content),
    )


def interrupt(db: Database, job: int, actor: str) -> None:
    """Take a job from whoever runs it. They find that out before their next write."""
    db.query("UPDATE leases SET expires = 0 WHERE job = ?", job)
    leases.reap(db, actor)


def member_assets(db: Database, uris: list[str]) -> dict[str, list[str]]:
    """The assets of each file's members: the live ones, and those that its last job deleted."""
    rows = db.query(
        f"""SELECT file.uri, a.id FROM {db.listed("text")} CROSS JOIN sources file
        CROSS JOIN sources s CROSS JOIN assets a
        WHERE file.uri = value AND s.uri >= file.uri || ? AND s.uri < file.uri || ?
        AND (s.deleted IS NULL OR s.job_id = file.job_id) AND a.seq = s.asset""",
        *(uris, *span(MEMBER)),
    )
    found: dict[str, list[str]] = {}
    for uri, asset_id in rows:
        found.setdefault(uri, []).append(asset_id)
    return found


def work(db: Database, name: str) -> Work:
    records: dict[str, Any] = {
        kind: Envelope.read(encoded).open(kind, _KINDS[kind])
        for kind, encoded in db.query("SELECT kind, envelope FROM flow_work WHERE flow = ?", name)
    }
    chain = Work(**records)
    check_chain(chain)
    return chain


def retain(db: Database, name: str, record: WorkRecord, provenance: Signature) -> Work:
    """Add a record to the flow's open batch, within the caller's transaction. It is write-once."""
    [kind] = [kind for kind, shape in _KINDS.items() if isinstance(record, shape)]
    envelope = json.encode(Envelope.seal(kind, name, 1, provenance, record))
    sql = "INSERT INTO flow_work VALUES (?, ?, ?) ON CONFLICT (flow, kind) DO NOTHING"
    db.query(sql, name, kind, envelope)
    chain = work(db, name)
    if getattr(chain, kind) != record:
        raise damaged(f"the batch already has another {kind} record")
    return chain


def keep(db: Database, name: str, data: bytes, media_type: str) -> Content:
    check_size(len(data))
    sha256 = hashlib.sha256(data).hexdigest()
    sql = "INSERT INTO flow_content VALUES (?, ?, ?) ON CONFLICT (flow, locator) DO NOTHING"
    db.query(sql, name, f"ledger:{sha256}", zstandard.compress(data, 1))
    return Content(f"ledger:{sha256}", sha256, len(data), media_type)


def read(db: Database, name: str, content: Content) -> bytes:
    """Retained bytes. Their size is checked before they are unpacked, and their digest after."""
    sql = "SELECT content FROM flow_content WHERE flow = ? AND locator = ?"
    packed = db.value(sql, name, content.locator)
    try:
        if packed and zstandard.frame_content_size(packed) == content.length <= MAX_CONTENT:
            data = zstandard.decompress(packed)
            if hashlib.sha256(data).hexdigest() == content.sha256:
                return data
    except zstandard.ZstdError:
        pass
    raise damaged(f"{content.locator} is missing or has changed")


def check_size(size: int) -> None:
    if size > MAX_CONTENT:
        message = f"One batch holds more than {MAX_CONTENT:,} bytes of change records."
        hint = "Lower `batch_size`, or ingest the folder and deliver its `changes`."
        raise KontextualError("flow.too_large", message, hint)


def close_batch(db: Database, name: str) -> None:
    db.query("DELETE FROM flow_work WHERE flow = ?", name)
    db.query("DELETE FROM flow_content WHERE flow = ? AND locator LIKE ?", name, "ledger:%")


def forget_progress(db: Database, name: str) -> None:
    close_batch(db, name)
    db.query("DELETE FROM flow_entries WHERE flow = ?", name)


def drop(db: Database, name: str) -> None:
    """A later flow of this name numbers its publications on from this one's."""
    with suppress(KontextualError):  # Dropping is also the way out of a damaged record.
        if stored := definition(db, name):
            skipped(db, name, last_sequence(db, stored.address) - skipped(db, name))
    forget_progress(db, name)
    for table in ("flow_content", "flow_receipts", "flow_definitions"):
        db.query(f"DELETE FROM {table} WHERE flow = ?", name)
