"""What chunks and passages are both made of: sections, table rows, and pieces with a place."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from kontextual.model.document import Block, Locator, NormalizedDocument, Table
from kontextual.output.blocks import all_blocks
from kontextual.output.shown import shown_grid

LONGEST_HEADING = 300  # Characters. Every piece under a heading repeats it.
_CELLS = re.compile(r"([A-Z]+)([0-9]+)(?::([A-Z]+)([0-9]+))?")

Section = list[tuple[Block, Table | None]]


class Piece(Struct, gc=False):
    """The characters `start` to `end`, behind a table's repeated header if there is one."""

    start: int
    end: int
    locator: Locator | None
    header: str = ""


def sections(document: NormalizedDocument) -> Iterator[tuple[tuple[str, ...], Section]]:
    """Runs of blocks with one heading trail on one slide, sheet or page: a locator names one."""
    tables: dict[int | None, Table] = {table.block: table for table in document.tables}
    trail: list[Block] = []
    headings: tuple[str, ...] = ()
    section: Section = []
    place = place_of(None)
    for index, block in all_blocks(document):
        here = place_of(block.locator)
        if block.kind == "heading" or here != place:
            if section:
                yield headings, section
            section, place = [], here
            # A title holds for its own slide or sheet, while a heading outlasts its page.
            if any(here[:2]):
                trail = [h for h in trail if place_of(h.locator)[:2] in (here[:2], (None, None))]
            if block.kind == "heading":
                trail = [*(h for h in trail if (h.level or 1) < (block.level or 1)), block]
            headings = tuple(_shortened(document.text, heading) for heading in trail)
        section.append((block, tables.get(index)))
    if section:
        yield headings, section


def _shortened(text: str, heading: Block) -> str:
    end = min(heading.end, heading.start + LONGEST_HEADING)
    return " ".join(text[heading.start : end].split()) + "…" * (end < heading.end)


def place_of(locator: Locator | None) -> tuple[int | None, str | None, int | None]:
    return (locator.slide, locator.sheet, locator.page) if locator else (None, None, None)


def whole(text: str, block: Block) -> Piece:
    """A block without the empty lines around it."""
    own = text[block.start : block.end]
    blank = len(own) - len(own.lstrip("\r\n"))
    return Piece(block.start + blank, block.start + len(own.rstrip()), block.locator)


def table_lines(text: str, block: Block, table: Table) -> tuple[list[str], int, str]:
    """A table's text row by row, how many of the rows are its header, and that header."""
    grid = shown_grid(table, text[block.start : block.end])
    lines = ["\t".join(row).rstrip("\t") for row in grid]
    head = table.header_rows + (table.header is not None)
    header = "".join(f"{line}\n" for line in lines[:head] if line.strip())
    if "\n".join(lines) != text[block.start : block.end]:  # laid out by an outside extractor
        lines = text[block.start : block.end].split("\n")
    return lines, head, header


def narrow_lines(text: str, block: Block, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Give each piece of a block its own source lines."""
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


def narrow_places(block: Block, piece: Piece) -> Locator | None:
    """Where a piece lies of a block that runs over pages, going by the areas of its boxes."""
    if not (piece.locator and piece.locator.continued):
        return piece.locator
    places = [replace(piece.locator, continued=()), *piece.locator.continued]
    boxes = [place.box or (0, 0, 1, 1) for place in places]
    ends = list(accumulate(max((b[2] - b[0]) * (b[3] - b[1]), 1) for b in boxes))
    first, last = (
        bisect_left(ends, ends[-1] * (position - block.start) / (block.end - block.start))
        for position in (piece.start + 1, piece.end - 1)
    )
    own, *further = places[min(first, last) : last + 1]
    return replace(own, continued=tuple(further))


def narrow_rows(locator: Locator | None, first: int, last: int, height: int) -> Locator | None:
    """The place of some rows. Empty rows that the table leaves out may lie on either side."""
    if not (locator and (found := _CELLS.fullmatch(locator.cells or "")) and found[4]):
        return locator
    top, slack = int(found[2]), int(found[4]) - int(found[2]) + 1 - height
    if slack < 0:
        return locator
    return replace(locator, cells=f"{found[1]}{top + first}:{found[3]}{top + last + slack}")


def cover(a: Locator | None, b: Locator | None) -> Locator | None:
    """The smallest place that holds two places on one slide, sheet or page."""
    if a is None or b is None or a == b:
        return a or b
    lines, box = a.lines or b.lines, a.box or b.box
    if a.lines and b.lines:
        lines = min(a.lines[0], b.lines[0]), max(a.lines[1], b.lines[1])
    if a.box and b.box:
        left, top, right, bottom = zip(a.box, b.box, strict=True)
        box = min(left), min(top), max(right), max(bottom)
    cells, continued = _cover_cells(a.cells, b.cells), (*a.continued, *b.continued)
    return replace(a, lines=lines, box=box, cells=cells, continued=continued)


def _cover_cells(a: str | None, b: str | None) -> str | None:
    if not (a and b) or a == b:
        return a or b
    corners = re.findall(r"([A-Z]+)([0-9]+)", f"{a} {b}")
    if not corners:
        return None
    columns = sorted((column for column, _ in corners), key=lambda name: (len(name), name))
    rows = sorted(int(row) for _, row in corners)
    return f"{columns[0]}{rows[0]}:{columns[-1]}{rows[-1]}"
