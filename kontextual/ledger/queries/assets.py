"""Read assets and their versions."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Raw, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import extractions
from kontextual.ledger.queries.access import may_read
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.ledger.queries.places import Condition
from kontextual.model.asset import Asset, AssetSummary, Provenance, SourceReference, Version
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.job import moment
from kontextual.model.uri import lies_in, to_path
from kontextual.rules.access import Caller, readable
from kontextual.rules.identity import Copy

PROVENANCE = """b.job_id, b.correlation_id, b.actor, b.time, v.connector, v.metadata, v.modified,
    e.summary"""
MADE_BY = "JOIN batches b ON b.seq = v.batch JOIN extractions e ON e.seq = v.extraction"
FEW_BYTES = 4000  # Of an asset's list of copies.
_LAST_VERSION = 2**31 - 1  # The most that its column holds.
_LAST_SECOND = 32_503_680_000  # The year 3000. A file's time can be set to anything.
_documents = json.Decoder(NormalizedDocument)


class FirstCopies:
    """Find, among rows of `sources`, the one at which each asset is listed.

    A row brings its asset's copies only if they are `few`. A long list is read once, and not for
    each of its rows.
    """

    def __init__(self, db: Database, caller: Caller, path: str | None = None) -> None:
        self._db = db
        self._caller = caller
        self._path = path
        self._crowded: dict[int, list[Copy]] = {}
        is_plain = caller is None and not path
        self.condition: Condition = (
            ("a.uri = s.uri", []) if is_plain else may_read("s.audience", caller)
        )

    @staticmethod
    def few(column: str) -> str:
        return f"CASE WHEN length(c.copies) < {FEW_BYTES} THEN {column} END"

    def at(self, uri: str, change: int, copies: bytes | None) -> list[Copy]:
        """The copies that the caller may read, if the first of them in the path is this one."""
        if copies is None and change not in self._crowded:
            copies = self._db.value("SELECT copies FROM changes WHERE seq = ?", change)
            self._crowded[change] = self._admitted(copies or b"[]")
        found = self._crowded[change] if copies is None else self._admitted(copies)
        return found if found and found[0].uri == uri else []

    def _admitted(self, encoded: bytes) -> list[Copy]:
        copies = readable(decode_copies(encoded), self._caller)
        return [copy for copy in copies if not self._path or lies_in(copy.uri, self._path)]


LISTED = f"""SELECT s.uri, c.seq, {FirstCopies.few("c.copies")}, a.id, a.version, a.stale, e.summary
    FROM sources s CROSS JOIN assets a JOIN changes c ON c.seq = a.change
    JOIN extractions e ON e.seq = a.extraction WHERE a.seq = s.asset"""


def current(db: Database, caller: Caller = None, *, raw: bool = False) -> Iterator[Asset]:
    """Every current asset, in order of URI. With `raw`, documents stay JSON, to be printed."""
    first = FirstCopies(db, caller)
    visible, values = first.condition
    few = first.few if caller else str  # With no restriction, each asset has one row.
    rows = db.stream(
        f"""SELECT s.uri, c.seq, e.seq, a.id, a.version, a.stale, {few("c.copies")}, {PROVENANCE},
        {few("e.body")} FROM sources s CROSS JOIN assets a JOIN changes c ON c.seq = a.change
        JOIN versions v ON v.asset = a.seq AND v.version = a.version {MADE_BY}
        WHERE a.seq = s.asset AND {visible} ORDER BY s.uri""",
        *values,
    )
    for uri, change, extraction, *facts, body in rows:
        if copies := first.at(uri, change, facts[3]):
            body = body or db.value("SELECT body FROM extractions WHERE seq = ?", extraction)
            yield build((*facts, body), raw, caller, copies)


def summaries(db: Database, caller: Caller) -> Iterator[AssetSummary]:
    first = FirstCopies(db, caller)
    visible, values = first.condition
    for uri, change, encoded, *facts in db.stream(
        f"{LISTED} AND {visible} ORDER BY s.uri", *values
    ):
        if copies := first.at(uri, change, encoded):
            yield summary(copies[0], *facts)


def summary(copy: Copy, asset_id: str, version: int, stale: int, made: bytes) -> AssetSummary:
    content, place = extractions.summary(0, made), (copy.uri, copy.parent_id, bool(stale))
    return AssetSummary(asset_id, version, *place, content.media_type, content.extractor[0])


def get(db: Database, seq: int, version: int | None = None, caller: Caller = None) -> Asset:
    """A version of an asset, at the place where the asset is or last was."""
    rows = db.query(
        f"""SELECT a.id, v.version, a.stale, c.copies, {PROVENANCE}, e.body
        FROM assets a JOIN changes c ON c.seq = a.change
        JOIN versions v ON v.asset = a.seq {MADE_BY}
        WHERE a.seq = ? AND v.version = coalesce(?, a.version)""",
        seq,
        version and min(max(version, 0), _LAST_VERSION),
    )
    if not rows or (version and caller and version not in _open_versions(db, seq, caller)):
        kept = ", ".join(str(found.version) for found in versions(db, seq, caller))
        message = f"The asset has no version {version}."
        raise KontextualError("asset.not_found", message, f"Its versions are: {kept}.")
    return build(rows[0], False, caller, readable(decode_copies(rows[0][3]), caller))


def document(db: Database, extraction: int) -> NormalizedDocument:
    body = db.value("SELECT body FROM extractions WHERE seq = ?", extraction)
    return _documents.decode(extractions.unpack(body))


def locate(db: Database, uri: str | None, id_prefix: str = "", caller: Caller = None) -> int:
    """The row of the asset at a URI, or else of the one whose id begins so.

    To a restricted caller, an asset that they may not read is one that does not exist.
    """
    visible, values = ("TRUE", []) if caller is None else may_read("audience", caller)
    if seq := db.value(f"SELECT asset FROM sources WHERE uri = ? AND {visible}", uri, *values):
        return int(seq)
    rows = list(islice(_beginning_with(db, id_prefix.lower(), caller), 2))
    if len(rows) > 1:
        message = f"More than one asset's id begins with {id_prefix}."
        raise KontextualError("asset.ambiguous", message, "Give more of the id.")
    if not rows:
        message = f"No asset has the path or id {id_prefix or to_path(uri or '')}."
        hint = "`kontextual explain PATH` says why; `kontextual list` shows the assets."
        raise KontextualError("asset.not_found", message, hint)
    return rows[0]


def _beginning_with(db: Database, prefix: str, caller: Caller) -> Iterator[int]:
    sql = "SELECT seq, id, copies FROM assets WHERE id >= ? AND id < ? ORDER BY id LIMIT 100"
    start = prefix
    while prefix.isascii() and prefix.isalnum() and (rows := db.query(sql, start, prefix + "~")):
        for seq, _, copies in rows:
            if caller is None or readable(decode_copies(copies), caller):
                yield seq
        start = rows[-1][1] + " "


def versions(db: Database, seq: int, caller: Caller = None) -> tuple[Version, ...]:
    sql = f"SELECT version, {PROVENANCE} FROM versions v {MADE_BY} WHERE asset = ? ORDER BY 1"
    found = [Version(row[0], _provenance(row[1:], caller)) for row in db.query(sql, seq)]
    allowed = caller and _open_versions(db, seq, caller)
    return tuple(each for each in found if allowed is None or each.version in allowed)


def _open_versions(db: Database, seq: int, caller: Caller) -> set[int]:
    """Those that the caller could read in their time. A file may be cleaned and then opened."""
    rows = db.query("SELECT version, copies FROM changes WHERE asset = ?", seq)
    return {version for version, copies in rows if readable(decode_copies(copies), caller)}


def place(db: Database, seq: int) -> tuple[list[Copy], bool]:
    """An asset's live copies, and whether it is stale."""
    [(copies, stale)] = db.query("SELECT copies, stale FROM assets WHERE seq = ?", seq)
    return decode_copies(copies), bool(stale)


def build(row: Row, raw: bool, caller: Caller, copies: list[Copy]) -> Asset:
    """From id, version, staleness, copies, provenance and body; with only the given `copies`."""
    asset_id, version, stale, _, *made_by, body = row
    references = [SourceReference(c.uri, c.permissions, c.parent_id) for c in copies]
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
        provenance=_provenance(tuple(made_by), caller),
        document=document,
    )


def _provenance(row: Row, caller: Caller) -> Provenance:
    job_id, correlation_id, actor, time, connector, metadata, modified, summary = row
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
        # It was noted at one copy's path, which may be one that a restricted caller cannot see.
        metadata=json.decode(metadata) if metadata and caller is None else {},
        modified=None if modified is None else moment(min(max(modified, 0), _LAST_SECOND)),
    )
