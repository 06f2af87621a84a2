"""Lay out one page. Every piece of text lands in exactly one passage or table."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from msgspec import structs

from kontextual_plugins.extractors.pdf.cells import Grid
from kontextual_plugins.extractors.pdf.columns import phrases
from kontextual_plugins.extractors.pdf.geometry import Box, Line, Piece, Rules, around, lines_of
from kontextual_plugins.extractors.pdf.order import flows
from kontextual_plugins.extractors.pdf.pages import Page
from kontextual_plugins.extractors.pdf.prose import Passage, passages
from kontextual_plugins.extractors.pdf.tables import aligned_tables, ruled_tables

Part = Passage | Grid
MARGIN = 0.2  # The share of a page's height, at each end, in which headers and footers stand.
_WORD = re.compile(r"[^\W_]+")
_NO_LETTER = re.compile(r"[\W_]+")


def lay_out(page: Page) -> list[Part]:
    """The page's parts in reading order. Text that runs another way than most of it comes last."""
    parts = _parts(page) if page.pieces else []
    for number in _lone_numbers(page):
        parts.insert(0 if number.margin == "header" else len(parts), number)
    return parts + _missed(page, parts)


def texts_of(part: Part) -> list[str]:
    return (
        [cell for row in part.rows for cell in row] if isinstance(part, Grid) else [part.as_printed]
    )


def _lone_numbers(page: Page) -> Iterator[Passage]:
    """liteparse places no short number that stands alone mid-page, as a page number does."""
    lines = [line.strip() for line in page.text.strip().split("\n")]
    lone = {text: i for i, text in enumerate(lines) if len(text) < 3 and text.isdigit()}
    if not lone:
        return
    # Counted, since the same number may stand in a table too.
    unplaced = Counter(page.text.split())
    unplaced.subtract(word for piece in page.pieces for word in piece.text.split())
    for text, index in lone.items():
        if unplaced[text] > 0:
            number = Passage(0, 0, 0, 0, text)
            number.margin = "footer" if index == len(lines) - 1 else None if index else "header"
            yield number


def _missed(page: Page, parts: list[Part]) -> list[Part]:
    """The words of the page's plain text that no part holds, so that layout never costs any."""
    laid = " ".join(text for part in parts for text in texts_of(part))
    unseen = set(page.text.split()).difference(laid.split())
    if not unseen:
        return []
    words = dict.fromkeys(_WORD.findall(" ".join(w for w in page.text.split() if w in unseen)))
    if all(word in laid for word in words):
        return []
    letters = _NO_LETTER.sub("", laid)
    lost = [word for word in words if word not in letters]
    if not lost or len(letters) >= len(_NO_LETTER.sub("", page.text)):
        return []
    return [Passage(0, 0, 0, 0, " ".join(lost))]


def _parts(page: Page) -> list[Part]:
    grids, pieces = ruled_tables(page.pieces, page.rules, page.curves)
    header, body, footer = _margins([p for p in pieces if not p.angle], grids, page.box)
    if not body and not grids:  # All that a page says is not its header.
        header, body = [], [piece for line in header for piece in line]
    return [
        *_furniture(header, "header"),
        *(part for flow in flows([*body, *grids]) for part in _flow(flow, page.rules)),
        *_sideways([piece for piece in pieces if piece.angle]),
        *_furniture(footer, "footer"),
    ]


def _margins(
    pieces: list[Piece], grids: list[Grid], page: Box
) -> tuple[list[Line], list[Piece], list[Line]]:
    """Set aside the one or two lines that stand apart at the top and at the bottom."""
    lines = lines_of(pieces)
    boxes = [around(line) for line in lines]
    top = min([page.top + MARGIN * page.height, *(grid.top for grid in grids)])
    bottom = max([page.bottom - MARGIN * page.height, *(grid.bottom for grid in grids)])
    start = _apart(boxes, top)
    end = len(lines) - _apart([box.turned(2) for box in reversed(boxes[start:])], -bottom)
    return lines[:start], [piece for line in lines[start:end] for piece in line], lines[end:]


def _apart(lines: list[Box], limit: float) -> int:
    for count, line in enumerate(lines[:2], 1):
        if line.y > limit:
            break
        gap = 0.5 if line.width < 4 * line.height else 1.2  # A page number may stand closer.
        if count == len(lines) or lines[count].top - line.bottom > gap * line.height:
            return count
    return 0


def _furniture(lines: list[Line], margin: Literal["header", "footer"]) -> list[Passage]:
    columns = flows([piece for line in lines for piece in line])
    found = [p for c in columns for p in passages(lines_of(b for b in c if isinstance(b, Piece)))]
    for passage in found:
        passage.margin = margin
    return found


def _flow(boxes: list[Box], rules: Rules) -> Iterator[Part]:
    ordered = sorted(boxes, key=lambda box: box.y)
    for _, run in groupby(ordered, type):
        group = list(run)
        yield from (box for box in group if isinstance(box, Grid))
        lines: list[Line] = []
        for found in aligned_tables(lines_of(b for b in group if isinstance(b, Piece)), rules):
            if isinstance(found, Grid):
                yield from passages(lines)
                yield found
                lines = []
            else:
                lines.append(found)
        yield from passages(lines)


def _sideways(pieces: list[Piece]) -> Iterator[Passage]:
    """Axis labels, notes up the margin and watermarks. They have no size, so head nothing."""
    for angle in sorted({piece.angle for piece in pieces}):
        turn = angle // 90
        lines = lines_of(piece.turned(turn) for piece in pieces if piece.angle == angle)
        for passage in passages([[part] for line in lines for part in phrases(line, [])]):
            yield structs.replace(passage.turned(-turn), size=0)
