"""Full-text search. The index catches up when it is asked, so ingestion does not pay for it."""

import logging
import re
from collections.abc import Iterator

import zstandard
from msgspec import json

from kontextual.extraction.media_types import BY_EXTENSION
from kontextual.index.words import WORD, phrases, words
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import assets, feed, search
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.ledger.queries.search import Phrase
from kontextual.model.asset import Hit
from kontextual.model.document import NormalizedDocument
from kontextual.model.uri import MEMBER, decode_path, is_within
from kontextual.output.chunks import Excerpt, split

PASSAGE = 1500
PART = 12_000  # Characters in one row of the index; PostgreSQL counts places only to 16,383.
STEP_ASSETS = 2000
STEP_CHARACTERS = 16_000_000
SNIPPET = 200


def is_built(db: Database) -> bool:
    return bool(db.count(search.INDEXED))


def catch_up(db: Database) -> None:
    if (lag := feed.head(db) - db.count(search.INDEXED)) > 2 * STEP_ASSETS:
        logging.getLogger("kontextual").info("Indexing %s changes first.", f"{lag:,}")
    compressor = zstandard.ZstdCompressor(level=1)
    while rows := search.behind(db, STEP_ASSETS):
        changed, parts, size = [], [], 0
        for cursor, asset, uri, extraction in rows:  # noqa: B007
            changed.append(asset)
            if uri:
                document = assets.document(db, extraction)
                size += len(document.text)
                label = f"{decode_path(uri.rpartition('/')[2])} {document.title or ''}"[:1000]
                for part in _parts(document):
                    text = "\n".join([label, *part[0].headings, *(p.text for p in part)])
                    content = compressor.compress(json.encode(part))
                    parts.append((asset, document.media_type, content, " ".join(words(text))))
            if size > STEP_CHARACTERS:
                break
        search.replace(db, cursor, changed, parts)


def find(db: Database, query: str, path: str | None, kind: str | None, limit: int) -> list[Hit]:
    wanted = phrases(query)
    if not wanted:
        return []
    catch_up(db)
    hits: dict[str, Hit] = {}
    asked = 2 * limit
    while True:  # One long document may fill the best places with its parts.
        rows = search.find(db, wanted, path, _patterns(kind) if kind else None, asked)
        for score, asset_id, copies, media_type, content in rows:
            if asset_id not in hits and len(hits) < limit:
                part = json.decode(zstandard.decompress(content), type=list[Excerpt])
                best = max(part, key=lambda passage: _fit(passage, wanted))
                copy = max(decode_copies(copies), key=lambda c: _lies_in(c.uri, path))
                hits[asset_id] = Hit(
                    asset_id=asset_id,
                    uri=copy.uri,
                    snippet=_snippet(best.text, wanted),
                    headings=best.headings,
                    locator=best.locator,
                    media_type=media_type,
                    score=score,
                    permissions=copy.permissions,
                )
        if len(hits) == limit or len(rows) < asked:
            return list(hits.values())
        asked *= 8


def _lies_in(uri: str, path: str | None) -> bool:
    return path is not None and (is_within(uri, path) or uri.startswith(path + MEMBER))


def _parts(document: NormalizedDocument) -> Iterator[list[Excerpt]]:
    """Runs of passages. A document with no text has one, so that its name can be found."""
    part: list[Excerpt] = []
    size = 0
    for passage in split(document, PASSAGE):
        if size + len(passage.text) > PART:
            yield part
            part, size = [], 0
        part.append(Excerpt("", passage.text, passage.headings, passage.locator))
        size += len(passage.text)
    yield part or [Excerpt("", document.title or "", (), None)]


def _patterns(kind: str) -> tuple[str, str]:
    """SQL patterns for a media type such as `text/*`, or for an extension."""
    kind = re.sub(r"[^\w+./*-]", "", kind.lower())
    if "/" in kind:
        return kind.replace("*", "%"), ""
    extension = "." + kind.lstrip("*.")
    return BY_EXTENSION.get(extension, ""), "%" + extension


def _fit(passage: Excerpt, wanted: list[Phrase]) -> tuple[int, int]:
    text = f" {' '.join(words(passage.text))} "
    counts = [text.count(f" {' '.join(phrase)} ") for phrase in wanted]
    return sum(map(bool, counts)), sum(counts)


def _snippet(text: str, wanted: list[Phrase]) -> str:
    """The passage around the first phrase in it, on one line."""
    text = " ".join(text.split())
    found = [(match.start(), word) for match in WORD.finditer(text) for word in words(match[0])]
    folded = [word for _, word in found]
    places = (
        found[i][0] for i in range(len(found)) if any(folded[i : i + len(p)] == p for p in wanted)
    )
    place = next(places, 0)
    start = max(0, min(place - SNIPPET // 4, len(text) - SNIPPET))
    if start:
        start = text.find(" ", start - 1, place) + 1 or start
    end = start + SNIPPET
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end + 1), 0) or end
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
