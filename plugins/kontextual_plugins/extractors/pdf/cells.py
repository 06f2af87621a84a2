"""Turn the text and rules of one area into a grid of cells, merged cells included."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise

from msgspec import Struct

from kontextual import Span
from kontextual_plugins.extractors.pdf.columns import column_edges, phrases
from kontextual_plugins.extractors.pdf.geometry import Box, Piece, Rules, around, lines_of
from kontextual_plugins.extractors.pdf.hyphens import unwrap
from kontextual_plugins.extractors.pdf.rows import Row, entry_of, rows_of
from kontextual_plugins.extractors.pdf.wording import is_figure, runs_on

MAX_HEADER_LINES = 8


class Grid(Box):
    """A table. `head` counts its header's rows; `walled` says that rules part its columns."""

    rows: list[list[str]]
    spans: list[Span]
    head: int
    walled: bool


class _Cell(Struct):
    top: int
    left: int
    bottom: int
    right: int
    pieces: list[Piece]


def grid_of(pieces: list[Piece], rules: Rules) -> Grid | None:
    """The pieces as a table, or None if they make no two rows and two columns."""
    area = around(pieces)
    rules = rules.within(area)
    across = [rule for rule in rules.across if not _underlines(rule, pieces)]
    levels = sorted({rule.top for rule in across})
    strips: dict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        strips[bisect(levels, piece.y)].append(piece)
    banded = [[phrases(line, rules.down) for line in lines_of(strips[i])] for i in sorted(strips)]
    edges, walls = column_edges([line for band in banded for line in band], rules.down)
    if not edges:
        return None
    walled = 2 * len(walls) > len(edges)
    bands, head = _headed([[entry_of(line, edges) for line in b] for b in banded], across, area)
    rows = rows_of(bands, edges, head, walled)
    if len(rows) < 2:
        return None
    header_lines = sum(map(len, bands[:head]))
    head = sum(sum(map(len, rows[:i])) < header_lines for i in range(min(len(rows), 9)))
    bounds = [area.left, *edges, area.right]
    cells = [cell for index, row in enumerate(rows) for cell in _cells(index, row)]
    boxes = [around([entry.box for entry in row]) for row in rows]
    floors = [[rule for rule in across if a.y < rule.top < b.y] for a, b in pairwise(boxes)]
    _widen(cells, bounds, floors, head, rules.down if walled else [])
    cells = _deepen(cells, bounds, floors, head, walled)
    return _grid(area, cells, head, walled)


def _underlines(rule: Box, pieces: list[Piece]) -> bool:
    y = rule.top
    return any(
        p.top < y < p.bottom + 1 and p.left - 2 < rule.left and rule.right < p.right + 2
        for p in pieces
    )


def _headed(bands: list[Row], across: list[Box], area: Box) -> tuple[list[Row], int]:
    """Count the header's bands. If no rule closes it, it ends before the first record."""
    lines = [entry for band in bands for entry in band]
    full = [
        rule.top for rule in across if rule.left < area.left + 20 < area.right < rule.right + 20
    ]
    seen = 0
    for count, (band, following) in enumerate(pairwise(bands), 1):
        seen += len(band)
        if seen > MAX_HEADER_LINES or sum(e.is_record and 0 in e.cells for e in lines[:seen]) > 1:
            break
        closed = any(band[-1].box.y < y < following[0].box.y for y in full)
        if closed and any(len(entry.cells) > 1 for entry in lines[:seen]):
            return bands, count
    first = bands[0]
    if (
        0 in first[0].cells
        and first[0].figures
        and not all(p.bold for p in first[0].cells.values())
    ):
        return bands, 0
    end = next((i for i, e in enumerate(first) if i and e.figures and 0 in e.cells), 1)
    while end > 1 and list(first[end - 1].cells) == [0]:
        end -= 1
    if end > MAX_HEADER_LINES // 2:
        end = 1
    return [band for band in (first[:end], first[end:], *bands[1:]) if band], 1


def _cells(index: int, row: Row) -> list[_Cell]:
    cells: list[_Cell] = []
    for column in sorted({column for entry in row for column in entry.cells}):
        entries = [entry for entry in row if column in entry.cells]
        if cells:
            cells[-1].right = min(cells[-1].right, column - 1)
        right = max(entry.reach[column] for entry in entries)
        cells.append(_Cell(index, column, index, right, [e.cells[column] for e in entries]))
    return cells


def _widen(
    cells: list[_Cell], bounds: list[float], floors: list[list[Box]], head: int, down: list[Box]
) -> None:
    """Spread cells over empty neighbours: as far as the next wall, or a heading's underline."""
    taken = {(cell.top, i) for cell in cells for i in range(cell.left, cell.right + 1)}
    centres = [(a + b) / 2 for a, b in pairwise(bounds)]
    walls = [[rule for rule in down if abs(rule.left - x) < 5] for x in bounds]
    for cell in cells:
        y = cell.pieces[0].y
        under = floors[cell.top] if cell.top < head - 1 else []
        start, end = _underlined(cell, cells, [r for r in under if r.left > centres[0]])
        for step in (-1, 1):
            column = (cell.left if step < 0 else cell.right) + step
            while 0 <= column < len(centres) and (cell.top, column) not in taken:
                wall = walls[column + (step < 0)]
                free = wall or start < centres[column] < end
                if not free or any(rule.top < y < rule.bottom for rule in wall):
                    break
                taken.add((cell.top, column))
                cell.left, cell.right = min(cell.left, column), max(cell.right, column)
                column += step


def _underlined(cell: _Cell, cells: list[_Cell], rules: list[Box]) -> tuple[float, float]:
    """How far the rule under a heading reaches. Headings that share one part it halfway."""
    x = cell.pieces[0].x
    rule = next((rule for rule in rules if rule.left < x < rule.right), None)
    if rule is None:
        return x, x
    others = [other.pieces[0].x for other in cells if other.top == cell.top]
    start = max([rule.left, *((x + other) / 2 for other in others if rule.left < other < x)])
    end = min([rule.right, *((x + other) / 2 for other in others if x < other < rule.right)])
    return start, end


def _deepen(
    cells: list[_Cell], bounds: list[float], floors: list[list[Box]], head: int, walled: bool
) -> list[_Cell]:
    """Merge cells downward where a rule that parts their rows leaves their column open."""
    owners = {(cell.top, i): cell for cell in cells for i in range(cell.left, cell.right + 1)}

    def is_open(row: int, cell: _Cell) -> bool:
        if not 0 <= row < len(floors) or not (row < head - 1 or (walled and floors[row])):
            return False
        x = (bounds[cell.left] + bounds[cell.right + 1]) / 2
        return not any(rule.left < x < rule.right for rule in floors[row])

    for cell in cells:
        if not cell.pieces:
            continue
        columns = range(cell.left, cell.right + 1)
        while is_open(cell.top - 1, cell) and not any((cell.top - 1, i) in owners for i in columns):
            cell.top -= 1
            owners.update({(cell.top, i): cell for i in columns})
        while is_open(cell.bottom, cell):
            row = cell.bottom + 1
            below = next((owners[row, i] for i in columns if (row, i) in owners), None)
            if below:
                if not _is_rest(cell, below, owners.get((row, cell.right + 1)), row < head):
                    break
                cell.pieces, below.pieces = cell.pieces + below.pieces, []
            cell.bottom = row
            owners.update({(row, i): cell for i in columns})
    return [cell for cell in cells if cell.pieces]


def _is_rest(cell: _Cell, below: _Cell, beside: _Cell | None, in_header: bool) -> bool:
    """Whether text under a cell is more of it, and not the label of the row that it stands in."""
    before, piece = cell.pieces[-1], below.pieces[0]
    if (cell.left, cell.right) != (below.left, below.right) or is_figure(piece.text):
        return False
    close = piece.top - before.bottom < 0.3 * piece.size
    level = beside and any(abs(other.y - piece.y) < 1.5 for other in beside.pieces)
    return in_header or (close and not level) or runs_on(before.text, piece.text)


def _grid(area: Box, cells: list[_Cell], head: int, walled: bool) -> Grid:
    """Rows and columns in which no cell starts are left out."""
    tops = sorted({cell.top for cell in cells})
    lefts = sorted({cell.left for cell in cells})
    rows = [[""] * len(lefts) for _ in tops]
    spans = []
    for cell in cells:
        row, column = bisect(tops, cell.top) - 1, bisect(lefts, cell.left) - 1
        rows[row][column] = unwrap([piece.text for piece in cell.pieces])
        extent = bisect(tops, cell.bottom) - row, bisect(lefts, cell.right) - column
        if extent != (1, 1):
            spans.append(Span(row, column, *extent))
    head = min(bisect(tops, head - 1), len(rows) - 1)
    deepest = max((span.row + span.rows for span in spans if span.row < head), default=0)
    if head < deepest < len(rows):
        head = deepest
    return Grid(area.left, area.top, area.right, area.bottom, rows, spans, head, walled)
