"""Follow the feed into the index's tables, a short transaction at a time."""

from collections.abc import Callable, Generator

import zstandard
from msgspec import json

from kontextual.index.search import part_words, parts_of
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import assets, feed, index, search
from kontextual.ledger.queries.index import Entry
from kontextual.model.document import NormalizedDocument
from kontextual.output.clutter import message_id
from kontextual.output.passages import drafts

STEP_ASSETS = 2000
STEP_CHARACTERS = 2_000_000  # About a second's work, of which a tenth holds the write lock.


def follow(db: Database, give_way: Callable[[], None]) -> Generator[int, None, None]:
    """Gives the number of changes taken so far, after each step. The caller may stop at any."""
    taken = 0
    while db.count(index.CURSOR) < feed.head(db):
        with db.read():
            since = db.count(index.CURSOR)
            cursor, entries = _prepare(db, since, give_way)
            taken += index.changes_between(db, since, cursor)
        index.advance(db, since, cursor, entries)
        yield taken


def _prepare(db: Database, since: int, give_way: Callable[[], None]) -> tuple[int, list[Entry]]:
    rows = index.behind(db, since, STEP_ASSETS)
    entries, size = [], 0
    for change, asset, uri, extraction, version, held_version, held_name in rows:
        name = uri and uri.rpartition("/")[2]
        if not uri and held_version:
            entries.append(Entry(asset, change))
        elif uri and (version, name) != (held_version, held_name):
            give_way()
            document = assets.document(db, extraction)
            entries.append(_entry(db, asset, change, version, name, document))
            if (size := size + len(document.text)) > STEP_CHARACTERS:
                return change, entries
    return rows[-1][0] if len(rows) == STEP_ASSETS else feed.head(db), entries


def _entry(
    db: Database, asset: int, change: int, version: int, name: str, document: NormalizedDocument
) -> Entry:
    parts = [
        (zstandard.compress(json.encode(part), 1), search.stored(db, part_words(name, part)))
        for part in parts_of(document)
    ]
    passages = [(d.digest.hex(), d.quotes, json.encode(d)) for d in drafts(document)]
    return Entry(asset, change, version, name, message_id(document), parts, passages)
