"""Split a document into chunks that follow its structure and fit a size limit."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import count

from msgspec import Struct

from kontextual.model.asset import Asset, Chunk
from kontextual.model.document import Block, Locator, NormalizedDocument, Table
from kontextual.output.pieces import (
    Piece,
    Section,
    cover,
    narrow_lines,
    narrow_rows,
    sections,
    table_lines,
    whole,
)

MAX_CHARS = 2000
# The last end of a line, of a sentence and of a word, in order of preference.
_ENDS = (
    re.compile(r".*(?=\n)", re.DOTALL),
    re.compile(r".*(?:[.!?…؟।][\"'”’»)\]]*(?=\s)|[。！？][」』）”]*(?=.))", re.DOTALL),
    re.compile(r".*(?=\s)", re.DOTALL),
)
_SPACE = re.compile(r"\s*")


class Excerpt(Struct, frozen=True):
    """A piece of a document, with the headings that it stands under.

    `key` is unique within the document. It comes from the headings and the text and not from the
    position, so it survives edits elsewhere.
    """

    key: str
    text: str
    headings: tuple[str, ...]
    locator: Locator | None


def to_chunks(asset: Asset, max_chars: int = MAX_CHARS) -> Iterator[Chunk]:
    """All of an asset's text, in chunks of at most `max_chars` characters."""
    for excerpt in split(asset.document, max_chars):
        yield Chunk(
            id=f"{asset.asset_id}-{excerpt.key}",
            asset_id=asset.asset_id,
            uri=asset.uri,
            text=excerpt.text,
            headings=excerpt.headings,
            locator=excerpt.locator,
            permissions=asset.permissions,
            sources=asset.sources,
        )


def split(document: NormalizedDocument, max_chars: int) -> Iterator[Excerpt]:
    """All of the text, in order, in excerpts of at most `max_chars` characters."""
    if max_chars < 1:
        raise ValueError(f"max_chars must be at least 1, not {max_chars}.")
    seen: Counter[str] = Counter()
    for headings, section in sections(document):
        trail = blake2b(_encode("".join(f"{h}\n" for h in headings) + "\n"), digest_size=12)
        for piece in _pack(document.text, section, max_chars):
            text = piece.header + document.text[piece.start : piece.end]
            digest = trail.copy()
            digest.update(_encode(text))
            key = digest.hexdigest()
            seen[key] += 1
            yield Excerpt(f"{key}-{seen[key]}", text, headings, piece.locator)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _pack(text: str, section: Section, limit: int) -> Iterator[Piece]:
    """Join neighbours while they fit. Only a block that is longer than the limit is cut."""
    held: Piece | None = None
    after_heading = False
    for block, table in section:
        room = limit
        # A heading alone is a poor chunk, so a block that is cut anyway leaves room for it.
        if held and after_heading and block.start - held.start <= limit // 2:
            room -= block.start - held.start
        for number, piece in enumerate(_pieces(text, block, table, room, limit)):
            if held and not number and len(held.header) + piece.end - held.start <= limit:
                held.end, held.locator = piece.end, cover(held.locator, piece.locator)
            else:
                if held:
                    yield held
                held = piece
        after_heading = block.kind == "heading"
    if held:
        yield held


def _pieces(text: str, block: Block, table: Table | None, room: int, limit: int) -> Iterator[Piece]:
    """One block in pieces, the first of at most `room` characters if there are several."""
    if block.end - block.start <= limit:
        yield whole(text, block)
        return
    if table:
        pieces = _cut_table(text, block, table, room, limit)
    else:
        ranges = _cut(text, block.start, block.end, room, limit)
        pieces = (Piece(start, end, block.locator) for start, end in ranges)
    yield from narrow_lines(text, block, pieces)


def _cut(text: str, start: int, end: int, room: int, limit: int) -> Iterator[tuple[int, int]]:
    """Ranges that hold all but the white space at the cuts."""
    while (space := _SPACE.match(text, start, end)) and (start := space.end()) < end:
        stop = end
        if end - start > room:
            ends = (pattern.match(text, start, start + room + 1) for pattern in _ENDS)
            stop = next((found.end() for found in ends if found), start + room)
        yield start, start + len(text[start:stop].rstrip())
        start, room = stop, limit


def _cut_table(text: str, block: Block, table: Table, room: int, limit: int) -> Iterator[Piece]:
    """Whole rows behind the header, as far as they fit."""
    lines, head, header = table_lines(text, block, table)
    for first, last, start, end, prefix in _row_runs(lines, block.start, head, header, room, limit):
        locator = narrow_rows(block.locator, first, last, len(lines))
        if len(prefix) + end - start > limit:
            room = limit - len(prefix)
            ranges = _cut(text, start, end, room, room)
            yield from (Piece(start, end, locator, prefix) for start, end in ranges)
        elif own := text[start:end].rstrip():
            yield Piece(start, start + len(own), locator, prefix)


def _row_runs(
    lines: list[str], start: int, head: int, header: str, room: int, limit: int
) -> Iterator[tuple[int, int, int, int, str]]:
    """First and last row, start, end and header of each run. A run that is too long is one row."""
    row = 0
    while row < len(lines):
        size = len(lines[row])
        fits = len(header) + size <= limit or (size > limit and len(header) <= limit // 2)
        prefix = header if row >= head and fits else ""
        for last in count(row):
            if last + 1 == len(lines) or len(prefix) + size + 1 + len(lines[last + 1]) > room:
                break
            size += 1 + len(lines[last + 1])
        yield row, last, start, start + size, prefix
        row, start, room = last + 1, start + size + 1, limit
