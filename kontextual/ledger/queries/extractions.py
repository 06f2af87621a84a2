"""What each content gave, kept so that equal bytes are parsed once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import zstandard
from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database, Row
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction

LARGE = 8 << 20  # Bytes of a compressed document.
_summaries = json.Decoder(Extraction)


def summary(seq: int, encoded: bytes) -> Extraction:
    extraction = _summaries.decode(encoded)
    extraction.seq = seq
    return extraction


def unpack(body: bytes) -> bytes:
    """A document's JSON."""
    try:
        return zstandard.decompress(body)
    except (zstandard.ZstdError, TypeError) as error:  # A TypeError if there is none.
        message = f"A stored document is damaged: {error}."
        raise KontextualError("workspace.damaged", message, "Run `kontextual verify`.") from error


def known_sizes(db: Database, sizes: Iterable[int]) -> set[int]:
    """Those of the sizes that some extracted content has. A file of any other size is new."""
    sql = f"""SELECT value FROM {db.listed("bigint")}
        WHERE EXISTS (SELECT 1 FROM extractions WHERE size = value)"""
    return {size for (size,) in db.query(sql, list(set(sizes)))}


def by_content(
    db: Database, contents: Iterable[tuple[int, str]], *, reusable: bool = False
) -> dict[str, list[Extraction]]:
    """The extractions of each (size, SHA-256), newest first, without their documents."""
    found: dict[str, list[Extraction]] = defaultdict(list)
    keys = {(size, _prefix(sha256)) for size, sha256 in contents}
    if not keys:
        return found
    values: list[object]
    if db.dialect == "sqlite":
        pairs = """SELECT json_extract(value, '$[0]') AS s, json_extract(value, '$[1]') AS p
            FROM json_each(?)"""
        values = [list(keys)]
    else:
        pairs = "SELECT * FROM unnest(?::bigint[], ?::bigint[]) AS pair (s, p)"
        values = [list(column) for column in zip(*keys, strict=True)]
    sql = f"""SELECT seq, summary FROM ({pairs}) AS wanted CROSS JOIN extractions
        WHERE size = s AND prefix = p AND reusable >= ? ORDER BY seq DESC"""
    for seq, encoded in db.query(sql, *values, int(reusable)):
        extraction = summary(seq, encoded)
        found[extraction.sha256].append(extraction)
    return found


def store(
    db: Database, extractions: Sequence[Extraction], parts: Sequence[Extraction] = ()
) -> None:
    """Give a row to each that has none, members first. Its document then leaves memory.

    `parts` are listed containers and their members, which can stand in for no file.
    """
    fresh = _unstored(extractions)
    inner = (m for whole in (*fresh, *parts) if whole.members for m in _members(whole))
    members = _unstored([*inner, *parts])
    # A container is opened again when any member changes. The others are not stored twice.
    stored = by_content(db, [(member.size, member.sha256) for member in members])
    for member in members:
        twins = (e for e in stored[member.sha256] if e.document_hash == member.document_hash)
        if member.document_hash and (twin := next(twins, None)):
            member.seq, member.body = twin.seq, None
    members = [member for member in members if member.seq is None]
    rows: list[Row] = []
    large: dict[int, bytes] = {}
    numbers = db.numbers("extractions", len(members) + len(fresh))
    for index, (seq, extraction) in enumerate(zip(numbers, members + fresh, strict=True)):
        body, extraction.body = extraction.body, None
        if body and len(body) > LARGE:
            large[seq], body = body, None
        # Provenance belongs to the path that was read, not to whatever reuses the result.
        kept = replace(extraction, provenance=None) if extraction.provenance else extraction
        # A member may have been read under its container's word on type and charset.
        reusable = int(index >= len(members))
        rows.append(
            (seq, extraction.size, _prefix(extraction.sha256), reusable, json.encode(kept), body)
        )
        extraction.seq = seq
    db.insert("extractions", rows)
    for seq, body in large.items():
        db.write_large("extractions", "body", seq, body)


def _unstored(extractions: Iterable[Extraction]) -> list[Extraction]:
    """Each once: copies of a file share their results."""
    return list({id(e): e for e in extractions if e.seq is None and e.sha256}.values())


def _members(whole: Extraction) -> Iterator[Extraction]:
    for member in whole.members:
        yield from _members(member.extraction)
        yield member.extraction


def _prefix(sha256: str) -> int:
    return int(sha256[:11], 16)
