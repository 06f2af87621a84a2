"""Lay out one page: turn each of its regions into texts and tables."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import structs

from kontextual_plugins.reading.layout.figures import Figure
from kontextual_plugins.reading.layout.geometry import Box, Line, Piece, Rules, around, lines_of
from kontextual_plugins.reading.layout.hyphens import unwrap
from kontextual_plugins.reading.layout.lines import joined, pieces_of
from kontextual_plugins.reading.layout.order import flows
from kontextual_plugins.reading.layout.page import Page
from kontextual_plugins.reading.layout.parts import Grid, Margin, Part, Sheet, Text
from kontextual_plugins.reading.layout.prose import paragraphs
from kontextual_plugins.reading.layout.regions import Regions, regions_of
from kontextual_plugins.reading.layout.tables.columns import phrases
from kontextual_plugins.reading.layout.tables.contents import contents
from kontextual_plugins.reading.layout.tables.finding import aligned_tables
from kontextual_plugins.reading.layout.wording import is_prose


def lay_out(page: Page, above: Grid | None = None) -> Sheet:
    """The page's parts in reading order. `above` is a table that may go on here."""
    regions = regions_of(page, pieces_of(page), above)
    parts = parts_of(regions, page.drawing.rules)
    return Sheet(page.number, page.box, parts, page.turn, page.scanned)


def parts_of(regions: Regions, rules: Rules) -> list[Part]:
    parts: list[Part] = [*_margin(regions.header, "header")]
    for number, column in enumerate(regions.columns):
        for part in _column(column, rules):
            if isinstance(part, Text):
                part.column = number
            parts.append(part)
    return [*parts, *_sideways(regions.sideways), *_margin(regions.footer, "footer")]


def _margin(lines: list[Line], margin: Margin) -> list[Text]:
    columns = flows([piece for line in lines for piece in line])
    found = [t for c in columns for t in paragraphs(lines_of(b for b in c if isinstance(b, Piece)))]
    for text in found:
        text.margin = margin
    return found


def _column(boxes: list[Box], rules: Rules) -> Iterator[Part]:
    pieces = [box for box in boxes if isinstance(box, Piece)]

    def height(box: Box) -> float:
        """A figure that text flows around follows that text."""
        beside = isinstance(box, Figure) and any(box.top < p.y < box.bottom for p in pieces)
        return box.bottom if beside else box.y

    shown = [b for b in boxes if not isinstance(b, Figure) or b.labels or b.description]
    for _, run in groupby(sorted(shown, key=height), type):
        group = list(run)
        yield from (box for box in group if isinstance(box, Grid))
        yield from (text for box in group if isinstance(box, Figure) for text in _figure(box))
        lines = lines_of(box for box in group if isinstance(box, Piece))
        parted = [phrases(line, []) for line in lines]
        start = 0
        for entries in contents(parted):
            yield from _running(lines[start : entries.start], parted[start : entries.start], rules)
            yield from _entries(parted[entries])
            start = entries.stop
        yield from _running(lines[start:], parted[start:], rules)


def _running(lines: list[Line], parted: list[Line], rules: Rules) -> Iterator[Part]:
    prose: list[Line] = []
    for found in aligned_tables(lines, parted, rules):
        if isinstance(found, Grid):
            yield from paragraphs(prose)
            yield found
            prose = []
        else:
            prose.append(found)
    yield from paragraphs(prose)


def _entries(lines: list[Line]) -> Iterator[Text]:
    """A table of contents as a list: each title, of however many lines, with its page."""
    entries: list[list[Piece]] = []
    wraps = False
    for line in lines:
        whole = joined(line)
        if not (wraps and whole.face == entries[-1][-1].face):
            entries.append([])
        entries[-1].append(whole)
        wraps = not line[-1].text.isdecimal() and is_prose(whole) and whole.width > 25 * whole.size
    indents: list[float] = []
    for entry in entries:
        box, size = around(entry), entry[0].size
        indents = [x for x in indents if x < box.left - size] + [box.left]
        text = unwrap([line.text for line in entry])
        yield Text(*box.sides, text, "list_item", size, level=len(indents), aside=True)


def _figure(figure: Figure) -> Iterator[Text]:
    if figure.description:
        yield Text(*figure.sides, figure.description, "image", aside=True)
    if figure.labels:
        text = "\n".join(" ".join(label.text for label in line) for line in lines_of(figure.labels))
        yield Text(*around(figure.labels).sides, text, aside=True)


def _sideways(pieces: list[Piece]) -> Iterator[Text]:
    for angle in sorted({piece.angle for piece in pieces}):
        turn = angle // 90
        lines = lines_of(piece.turned(turn) for piece in pieces if piece.angle == angle)
        for text in paragraphs([[part] for line in lines for part in phrases(line, [])]):
            yield structs.replace(text.turned(-turn), size=0, aside=True)
