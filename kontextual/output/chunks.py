"""Split a document into passages that follow its structure and fit a size limit."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from kontextual.model.asset import Asset, Chunk
from kontextual.model.document import Block, Locator, NormalizedDocument, Table
from kontextual.output.blocks import all_blocks

MAX_CHARS = 2000
LONGEST_HEADING = 300  # Characters. Every piece under a heading repeats it.
# The last end of a line, of a sentence and of a word, in order of preference.
_ENDS = (
    re.compile(r".*(?=\n)", re.DOTALL),
    re.compile(r".*(?:[.!?…؟।][\"'”’»)\]]*(?=\s)|[。！？][」』）”]*(?=.))", re.DOTALL),
    re.compile(r".*(?=\s)", re.DOTALL),
)
_SPACE = re.compile(r"\s*")
_CELLS = re.compile(r"([A-Z]+)([0-9]+)(?::([A-Z]+)([0-9]+))?")


class Passage(Struct, frozen=True):
    """A piece of a document, with the headings that it stands under.

    `key` is unique within the document. It comes from the headings and the text and not from the
    position, so it survives edits elsewhere.
    """

    key: str
    text: str
    headings: tuple[str, ...]
    locator: Locator | None


class _Piece(Struct, gc=False):
    """The characters `start` to `end`, behind a table's repeated header if there is one."""

    start: int
    end: int
    locator: Locator | None
    header: str = ""


_Section = list[tuple[Block, Table | None]]


def to_chunks(asset: Asset, max_chars: int = MAX_CHARS) -> Iterator[Chunk]:
    """All of an asset's text, in chunks of at most `max_chars` characters."""
    for passage in split(asset.document, max_chars):
        yield Chunk(
            id=f"{asset.asset_id}-{passage.key}",
            asset_id=asset.asset_id,
            uri=asset.uri,
            text=passage.text,
            headings=passage.headings,
            locator=passage.locator,
            permissions=asset.permissions,
            sources=asset.sources,
        )


def split(document: NormalizedDocument, max_chars: int) -> Iterator[Passage]:
    """All of the text, in order, in passages of at most `max_chars` characters."""
    if max_chars < 1:
        raise ValueError(f"max_chars must be at least 1, not {max_chars}.")
    seen: Counter[str] = Counter()
    for headings, section in _sections(document):
        trail = blake2b(_encode("".join(f"{h}\n" for h in headings) + "\n"), digest_size=12)
        for piece in _pack(document.text, section, max_chars):
            text = piece.header + document.text[piece.start : piece.end]
            digest = trail.copy()
            digest.update(_encode(text))
            key = digest.hexdigest()
            seen[key] += 1
            yield Passage(f"{key}-{seen[key]}", text, headings, piece.locator)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _sections(document: NormalizedDocument) -> Iterator[tuple[tuple[str, ...], _Section]]:
    """Runs of blocks with one heading trail on one slide, sheet or page: a locator names one."""
    tables: dict[int | None, Table] = {table.block: table for table in document.tables}
    trail: list[Block] = []
    headings: tuple[str, ...] = ()
    section: _Section = []
    place = _place(None)
    for index, block in all_blocks(document):
        here = _place(block.locator)
        if block.kind == "heading" or here != place:
            if section:
                yield headings, section
            section, place = [], here
            # A title holds for its own slide or sheet, while a heading outlasts its page.
            if any(here[:2]):
                trail = [h for h in trail if _place(h.locator)[:2] in (here[:2], (None, None))]
            if block.kind == "heading":
                trail = [*(h for h in trail if (h.level or 1) < (block.level or 1)), block]
            headings = tuple(_shortened(document.text, heading) for heading in trail)
        section.append((block, tables.get(index)))
    if section:
        yield headings, section


def _shortened(text: str, heading: Block) -> str:
    end = min(heading.end, heading.start + LONGEST_HEADING)
    return " ".join(text[heading.start : end].split()) + "…" * (end < heading.end)


def _place(locator: Locator | None) -> tuple[int | None, str | None, int | None]:
    return (locator.slide, locator.sheet, locator.page) if locator else (None, None, None)


def _pack(text: str, section: _Section, limit: int) -> Iterator[_Piece]:
    """Join neighbours while they fit. Only a block that is longer than the limit is cut."""
    held: _Piece | None = None
    after_heading = False
    for block, table in section:
        room = limit
        # A heading alone is a poor passage, so a block that is cut anyway leaves room for it.
        if held and after_heading and block.start - held.start <= limit // 2:
            room -= block.start - held.start
        for number, piece in enumerate(_pieces(text, block, table, room, limit)):
            if held and not number and len(held.header) + piece.end - held.start <= limit:
                held.end, held.locator = piece.end, _cover(held.locator, piece.locator)
            else:
                if held:
                    yield held
                held = piece
        after_heading = block.kind == "heading"
    if held:
        yield held


def _pieces(
    text: str, block: Block, table: Table | None, room: int, limit: int
) -> Iterator[_Piece]:
    """One block in pieces, the first of at most `room` characters if there are several."""
    if block.end - block.start <= limit:
        own = text[block.start : block.end]
        blank = len(own) - len(own.lstrip("\r\n"))
        yield _Piece(block.start + blank, block.start + len(own.rstrip()), block.locator)
        return
    if table:
        pieces = _cut_table(text, block, table, room, limit)
    else:
        ranges = _cut(text, block.start, block.end, room, limit)
        pieces = (_Piece(start, end, block.locator) for start, end in ranges)
    if not (block.locator and block.locator.lines):
        yield from pieces
        return
    # Source lines that left no line of text, such as a code fence, may lie on either side.
    first, last = block.locator.lines
    slack = last - first - text.count("\n", block.start, block.end)
    position = block.start
    for piece in pieces:
        first += text.count("\n", position, piece.start)
        position = piece.start
        if piece.locator and slack >= 0:
            last = first + text.count("\n", piece.start, piece.end) + slack
            piece.locator = replace(piece.locator, lines=(first, last))
        yield piece


def _cut(text: str, start: int, end: int, room: int, limit: int) -> Iterator[tuple[int, int]]:
    """Ranges that hold all but the white space at the cuts."""
    while (space := _SPACE.match(text, start, end)) and (start := space.end()) < end:
        stop = end
        if end - start > room:
            ends = (pattern.match(text, start, start + room + 1) for pattern in _ENDS)
            stop = next((found.end() for found in ends if found), start + room)
        yield start, start + len(text[start:stop].rstrip())
        start, room = stop, limit


def _cut_table(text: str, block: Block, table: Table, room: int, limit: int) -> Iterator[_Piece]:
    """Whole rows behind the header, as far as they fit."""
    grid = table.rows if table.header is None else [table.header, *table.rows]
    lines = ["\t".join(row).rstrip("\t") for row in grid]
    head = table.header_rows + (table.header is not None)
    header = "".join(f"{line}\n" for line in lines[:head] if line.strip())
    if "\n".join(lines) != text[block.start : block.end]:  # laid out by an outside extractor
        lines = text[block.start : block.end].split("\n")
    for first, last, start, end, prefix in _row_runs(lines, block.start, head, header, room, limit):
        locator = _narrow_rows(block.locator, first, last, len(lines))
        if len(prefix) + end - start > limit:
            room = limit - len(prefix)
            ranges = _cut(text, start, end, room, room)
            yield from (_Piece(start, end, locator, prefix) for start, end in ranges)
        elif own := text[start:end].rstrip():
            yield _Piece(start, start + len(own), locator, prefix)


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


def _narrow_rows(locator: Locator | None, first: int, last: int, height: int) -> Locator | None:
    """The place of some rows. Empty rows that the table leaves out may lie on either side."""
    if not (locator and (found := _CELLS.fullmatch(locator.cells or "")) and found[4]):
        return locator
    top, slack = int(found[2]), int(found[4]) - int(found[2]) + 1 - height
    if slack < 0:
        return locator
    return replace(locator, cells=f"{found[1]}{top + first}:{found[3]}{top + last + slack}")


def _cover(a: Locator | None, b: Locator | None) -> Locator | None:
    """The smallest place that holds two places on one slide, sheet or page."""
    if a is None or b is None or a == b:
        return a or b
    lines, box = a.lines or b.lines, a.box or b.box
    if a.lines and b.lines:
        lines = min(a.lines[0], b.lines[0]), max(a.lines[1], b.lines[1])
    if a.box and b.box:
        left, top, right, bottom = zip(a.box, b.box, strict=True)
        box = min(left), min(top), max(right), max(bottom)
    return replace(a, lines=lines, box=box, cells=_cover_cells(a.cells, b.cells))


def _cover_cells(a: str | None, b: str | None) -> str | None:
    if not (a and b) or a == b:
        return a or b
    corners = re.findall(r"([A-Z]+)([0-9]+)", f"{a} {b}")
    if not corners:
        return None
    columns = sorted((column for column, _ in corners), key=lambda name: (len(name), name))
    rows = sorted(int(row) for _, row in corners)
    return f"{columns[0]}{rows[0]}:{columns[-1]}{rows[-1]}"
