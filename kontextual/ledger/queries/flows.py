"""Flows' definitions, their progress, and the work that they retain."""

import hashlib
from typing import Any

import zstandard
from msgspec import json

from kontextual.ledger.drivers.database import Database
from kontextual.model.envelope import Envelope, Signature, damaged
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition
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
    Work,
    WorkRequest,
)
from kontextual.rules.progress import check_chain, decide

MAX_CONTENT = 1 << 30  # Bytes in one piece of retained content, or in all of a manifest's.
WorkRecord = WorkRequest | Acquisition | Prepared | Advance
_KINDS: dict[str, type[WorkRecord]] = {
    "request": WorkRequest,
    "acquisition": Acquisition,
    "prepared": Prepared,
    "advance": Advance,
}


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
    return found.position if found else None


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
            address, applied = proposed.address, json.encode(Applied(proposed, decision.entry))
            set_entry(db, address, decision.entry)
            row = address.key, proposed.receipt.publication_id, address.flow, applied, db.now
            db.insert("flow_receipts", [row])
    return decision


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
    for table in ("flow_work", "flow_content"):
        db.query(f"DELETE FROM {table} WHERE flow = ?", name)


def forget_progress(db: Database, name: str) -> None:
    close_batch(db, name)
    db.query("DELETE FROM flow_entries WHERE flow = ?", name)


def drop(db: Database, name: str) -> None:
    forget_progress(db, name)
    for table in ("flow_receipts", "flow_definitions"):
        db.query(f"DELETE FROM {table} WHERE flow = ?", name)
