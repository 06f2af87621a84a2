"""Read assets, their history and the change feed."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import extractions, sources
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.model.asset import (
    Asset,
    AssetSummary,
    Change,
    History,
    Provenance,
    Relationship,
    SourceReference,
    Version,
)
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.job import moment
from kontextual.model.uri import to_path

HORIZON = "pruned cursor"  # The newest deletion that pruning has forgotten.
_PROVENANCE = "b.job_id, b.correlation_id, b.actor, b.time, v.connector, v.metadata, e.summary"
_MADE_BY = "JOIN batches b ON b.seq = v.batch JOIN extractions e ON e.seq = v.extraction"
_CHANGE = """c.seq, c.op, a.id, c.version, c.copies, c.previous_uri, c.event, cb.job_id, cb.actor,
    cb.time, c.stale"""
_CHANGES = "changes c JOIN assets a ON a.seq = c.asset JOIN batches cb ON cb.seq = c.batch"
_documents = json.Decoder(NormalizedDocument)


def current(db: Database, *, raw: bool = False) -> Iterator[Asset]:
    """Every current asset, in order of URI. With `raw`, documents stay JSON, to be printed."""
    rows = db.stream(
        f"""SELECT a.id, a.version, a.stale, a.copies, {_PROVENANCE}, e.body
        FROM sources s CROSS JOIN assets a
        JOIN versions v ON v.asset = a.seq AND v.version = a.version {_MADE_BY}
        WHERE a.seq = s.asset AND a.uri = s.uri ORDER BY s.uri"""
    )
    return (_asset(row, raw) for row in rows)


def summaries(db: Database) -> Iterator[AssetSummary]:
    rows = db.stream(
        """SELECT a.id, a.version, a.stale, a.copies, e.summary
        FROM sources s CROSS JOIN assets a JOIN extractions e ON e.seq = a.extraction
        WHERE a.seq = s.asset AND a.uri = s.uri ORDER BY s.uri"""
    )
    for asset_id, version, stale, copies, summary in rows:
        copy, content = decode_copies(copies)[0], extractions.summary(0, summary)
        place = copy.uri, copy.parent_id, bool(stale)
        yield AssetSummary(asset_id, version, *place, content.media_type, content.extractor[0])


def get(db: Database, seq: int, version: int | None = None) -> Asset:
    """A version of an asset, at the place where the asset is or last was."""
    rows = db.query(
        f"""SELECT a.id, v.version, a.stale, c.copies, {_PROVENANCE}, e.body
        FROM assets a JOIN changes c ON c.seq = a.change
        JOIN versions v ON v.asset = a.seq {_MADE_BY}
        WHERE a.seq = ? AND v.version = coalesce(?, a.version)""",
        seq,
        version,
    )
    if not rows:
        kept = ", ".join(str(found.version) for found in versions(db, seq))
        message = f"The asset has no version {version}."
        raise KontextualError("asset.not_found", message, f"Its versions are: {kept}.")
    return _asset(rows[0], raw=False)


def document(db: Database, extraction: int) -> NormalizedDocument:
    body = db.value("SELECT body FROM extractions WHERE seq = ?", extraction)
    return _documents.decode(extractions.unpack(body))


def locate(db: Database, uri: str | None, id_prefix: str = "") -> int:
    """The row of the asset at a URI, or else of the one whose id begins so."""
    if seq := db.value("SELECT asset FROM sources WHERE uri = ?", uri):
        return int(seq)
    sql = "SELECT seq FROM assets WHERE id >= ? AND id < ? LIMIT 2"
    is_id = id_prefix.isascii() and id_prefix.isalnum()
    rows = db.query(sql, id_prefix.lower(), id_prefix.lower() + "~") if is_id else []
    if len(rows) > 1:
        message = f"More than one asset's id begins with {id_prefix}."
        raise KontextualError("asset.ambiguous", message, "Give more of the id.")
    if not rows:
        message = f"No asset has the path or id {id_prefix or to_path(uri or '')}."
        hint = "`kontextual explain PATH` says why; `kontextual list` shows the assets."
        raise KontextualError("asset.not_found", message, hint)
    return int(rows[0][0])


def versions(db: Database, seq: int) -> tuple[Version, ...]:
    sql = f"SELECT version, {_PROVENANCE} FROM versions v {_MADE_BY} WHERE asset = ? ORDER BY 1"
    return tuple(Version(row[0], _provenance(row[1:])) for row in db.query(sql, seq))


def place(db: Database, seq: int) -> tuple[list[str], bool]:
    """The URIs of an asset's live copies, and whether it is stale."""
    [(copies, stale)] = db.query("SELECT copies, stale FROM assets WHERE seq = ?", seq)
    return [copy.uri for copy in decode_copies(copies)], bool(stale)


def history(db: Database, seq: int) -> History:
    rows = db.query(f"SELECT {_CHANGE} FROM {_CHANGES} WHERE c.asset = ? ORDER BY c.seq", seq)
    events = tuple(_change(row) for row in rows)
    return History(
        asset_id=events[-1].asset_id,
        deleted=events[-1].op == "delete",
        versions=versions(db, seq),
        events=events,
        relationships=tuple(dict.fromkeys(_relationships(db, seq))),
    )


def _relationships(db: Database, seq: int) -> Iterator[Relationship]:
    copies = decode_copies(db.value("SELECT copies FROM assets WHERE seq = ?", seq))
    # A link still names the old path of a file that has moved, and the old path knows its asset.
    sql = """SELECT a.id, a.uri FROM links l JOIN sources s ON s.uri = l.target
        JOIN assets a ON a.seq = s.asset WHERE l.asset = ? AND a.seq <> l.asset
        AND a.uri IS NOT NULL ORDER BY 2"""
    yield from (Relationship("links_to", *row) for row in db.query(sql, seq))
    paths = db.query("SELECT previous_uri FROM changes WHERE asset = ?", seq)
    uris = [copy.uri for copy in copies] + [uri for (uri,) in paths if uri]
    sql = """SELECT a.id, a.uri FROM links l JOIN sources s ON s.uri = l.target
        JOIN assets a ON a.seq = l.asset WHERE l.target IN ? AND s.asset = ? AND a.seq <> s.asset
        ORDER BY 2"""
    yield from (Relationship("linked_from", *row) for row in db.query(sql, uris, seq))
    for copy in copies:
        if copy.parent_id:
            yield Relationship("contained_in", copy.parent_id, copy.uri.rpartition("!/")[0])
        for member in sources.members_of(db, copy.uri):
            if member.asset_id and member.uri.rpartition("!/")[0] == copy.uri:
                yield Relationship("contains", member.asset_id, member.uri)


def head(db: Database) -> int:
    """The cursor of the newest change."""
    return db.count("changes")


def check_cursor(db: Database, since: int) -> None:
    if 0 < since < db.count(HORIZON):
        raise KontextualError(
            "feed.cursor_pruned",
            f"Deletions after cursor {since} have been pruned, so the feed cannot resume there.",
            "Clear your copy and read the feed from the start, with no cursor.",
        )
    if not 0 <= since <= head(db):
        raise KontextualError(
            "feed.cursor_unknown",
            f"This workspace's feed has no cursor {since}; it ends at {head(db)}.",
            "If the workspace was replaced, clear your copy and read the feed from the start.",
        )


def changes(
    db: Database, since: int, until: int, *, documents: bool = False, raw: bool = False
) -> Iterator[Change]:
    return _changes(db, "c.seq > ? AND c.seq <= ?", (since, until), documents, raw)


def latest_changes(db: Database, asset_ids: list[str]) -> Iterator[Change]:
    """The newest record of each of these assets, with its document as JSON."""
    where = "c.seq IN (SELECT change FROM assets WHERE id IN ?)"
    return _changes(db, where, (asset_ids,), documents=True, raw=True)


def count_changes(db: Database, since: int) -> int:
    return int(db.value("SELECT count(*) FROM changes WHERE seq > ?", since))


def cursor_after(db: Database, since: int, count: int, size: int) -> int | None:
    """Where a batch ends that stops at `count` changes or past `size` bytes of documents."""
    rows = db.query(
        """SELECT c.seq, length(e.body) FROM changes c
        JOIN versions v ON v.asset = c.asset AND v.version = c.version
        JOIN extractions e ON e.seq = v.extraction WHERE c.seq > ? ORDER BY c.seq LIMIT ?""",
        since,
        count,
    )
    for cursor, length in rows:
        if (size := size - length) < 0:
            return int(cursor)
    return rows[-1][0] if rows else None


def _changes(
    db: Database, where: str, values: tuple[object, ...], documents: bool, raw: bool
) -> Iterator[Change]:
    sql = f"SELECT {_CHANGE} FROM {_CHANGES}"
    if documents:
        sql = f"""SELECT {_CHANGE}, {_PROVENANCE}, e.body FROM {_CHANGES}
            JOIN versions v ON v.asset = c.asset AND v.version = c.version {_MADE_BY}"""
    for row in db.stream(f"{sql} WHERE {where} ORDER BY c.seq", *values):
        has_asset = documents and row[1] != "delete"
        yield _change(
            row, _asset((*row[2:4], row[10], row[4], *row[11:]), raw) if has_asset else None
        )


def _change(row: Row, asset: Asset | None = None) -> Change:
    cursor, op, asset_id, version, copies, previous_uri, event, job_id, actor, time = row[:10]
    return Change(
        cursor=cursor,
        op=op,
        asset_id=asset_id,
        version=version,
        uri=decode_copies(copies)[0].uri,
        previous_uri=previous_uri,
        event=event,
        job_id=job_id,
        actor=actor,
        time=moment(time),
        asset=asset,
    )


def _asset(row: Row, raw: bool) -> Asset:
    asset_id, version, stale, copies, *made_by, body = row
    references = [SourceReference(c.uri, c.permissions, c.parent_id) for c in decode_copies(copies)]
    encoded = extractions.unpack(body)
    document: Any = Raw(encoded) if raw else _documents.decode(encoded)
    return Asset(
        asset_id=asset_id,
        version=version,
        uri=references[0].uri,
        parent_id=references[0].parent_id,
        stale=bool(stale),
        permissions=references[0].permissions,
        sources=tuple(references),
        provenance=_provenance(tuple(made_by)),
        document=document,
    )


def _provenance(row: Row) -> Provenance:
    job_id, correlation_id, actor, time, connector, metadata, summary = row
    extraction = extractions.summary(0, summary)
    return Provenance(
        job_id=job_id,
        correlation_id=correlation_id,
        actor=actor,
        time=moment(time),
        connector=connector,
        extractor=extraction.extractor[0],
        extractor_version=extraction.extractor[1],
        source_sha256=extraction.sha256,
        metadata=json.decode(metadata) if metadata else {},
    )
