"""Find the assets that hold every word of a query."""

from collections.abc import Iterator

import zstandard
from msgspec import Struct, json

from kontextual.index.words import WORD, phrases, words
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import search
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.ledger.queries.index import Scope
from kontextual.ledger.queries.search import Phrase
from kontextual.model.asset import Hit
from kontextual.model.document import NormalizedDocument
from kontextual.model.uri import MEMBER, decode_path, is_within
from kontextual.output.chunks import Excerpt, split
from kontextual.rules.access import readable
from kontextual.rules.identity import Copy

EXCERPT = 1500  # Characters. A hit cites the best piece of this size.
PART = 12_000  # Characters in one row of the index; PostgreSQL counts places only to 16,383.
LABEL = 1000  # Characters of a file's name and title that are searched.
SNIPPET = 200


class Part(Struct, frozen=True, array_like=True):
    """A stretch of a document, within which a hit has all its words."""

    title: str
    excerpts: list[Excerpt]


def parts_of(document: NormalizedDocument) -> Iterator[Part]:
    """A document with no text has one part, so that its name can be found."""
    title = (document.title or "")[:LABEL]
    excerpts: list[Excerpt] = []
    size = 0
    for excerpt in split(document, EXCERPT):
        if size + len(excerpt.text) > PART:
            yield Part(title, excerpts)
            excerpts, size = [], 0
        excerpts.append(Excerpt("", excerpt.text, excerpt.headings, excerpt.locator))
        size += len(excerpt.text)
    yield Part(title, excerpts or [Excerpt("", title, (), None)])


def part_words(name: str, part: Part) -> list[str]:
    label = f"{decode_path(name)} {part.title}"[:LABEL]
    return words("\n".join([label, *part.excerpts[0].headings, *(e.text for e in part.excerpts)]))


def cited_copy(copies: bytes, scope: Scope) -> Copy | None:
    """The oldest that the caller may read, and in the place that they asked about."""

    def lies_there(copy: Copy) -> bool:
        path = scope.path
        return not path or is_within(copy.uri, path) or copy.uri.startswith(path + MEMBER)

    return next(filter(lies_there, readable(decode_copies(copies), scope.caller)), None)


def find(db: Database, query: str, scope: Scope, limit: int) -> list[Hit]:
    wanted = phrases(query)
    if not wanted:
        return []
    hits: dict[str, Hit] = {}
    asked = 2 * limit
    while True:  # One long document may fill the best places with its parts.
        rows = search.find(db, wanted, scope, asked)
        for score, asset_id, copies, media_type, indexed_name, content in rows:
            if asset_id in hits or len(hits) == limit or not (copy := cited_copy(copies, scope)):
                continue
            part = json.decode(zstandard.decompress(content), type=Part)
            name = copy.uri.rpartition("/")[2]
            # The name that matched may be that of a copy which this caller must not learn of.
            is_in_doubt = scope.caller is not None and name != indexed_name
            if is_in_doubt and _fit(part_words(name, part), wanted)[0] < len(wanted):
                continue
            best = max(part.excerpts, key=lambda excerpt: _fit(words(excerpt.text), wanted))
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


def _fit(found: list[str], wanted: list[Phrase]) -> tuple[int, int]:
    """How many of the phrases are among these words, and how often."""
    line = f" {' '.join(found)} "
    counts = [line.count(f" {' '.join(phrase)} ") for phrase in wanted]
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
