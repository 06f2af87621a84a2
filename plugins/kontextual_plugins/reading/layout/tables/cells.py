"""Turn the text and rules of one area into a grid of cells, merged cells included."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, takewhile

from msgspec import Struct

from kontextual import Span
from kontextual_plugins.reading.layout.geometry import Box, Piece, Rules, around, lines_of, middle
from kontextual_plugins.reading.layout.hyphens import unwrap
from kontextual_plugins.reading.layout.parts import Grid
from kontextual_plugins.reading.layout.tables.columns import column_edges, phrases
from kontextual_plugins.reading.layout.tables.rows import Entry, Row, entry_of, rows_of
from kontextual_plugins.reading.layout.wording import is_figure, is_prose, runs_on

MAX_HEADER_LINES = 8


class Cell(Struct):
    """The first and last row and column of a cell, and its lines."""

    top: int
    left: int
    bottom: int
    right: int
    pieces: list[Piece]


def grid_of(pieces: list[Piece], rules: Rules, above: Grid | None = None) -> Grid | None:
    """The pieces as a table, or None if they make no two rows and two columns.

    As the rest of the table `above`, they have its columns, and one row is enough.
    """
    area = around(pieces)
    rules = rules.within(area)
    widest = max(piece.right - piece.left for piece in pieces) + 4
    across = [r for r in rules.across if r.width > widest or not _underlines(r, pieces)]
    levels = sorted({rule.top for rule in across})
    strips: dict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        strips[bisect(levels, (piece.top + piece.bottom) / 2)].append(piece)
    banded = [[phrases(line, rules.down) for line in lines_of(strips[i])] for i in sorted(strips)]
    edges, walls = column_edges([line for band in banded for line in band], rules.down)
    if above:
        edges, walls = above.edges, above.edges if above.walled else []
    if not edges:
        return None
    walled = 2 * len(walls) > len(edges)
    bands = [[entry_of(line, edges) for line in band] for band in banded]
    bands, head = _headed_as(above, bands) if above else _headed(bands, across, area)
    rows = rows_of(bands, edges, head, walled)
    if len(rows) < 2 and not above:
        return None
    header_lines = sum(map(len, bands[:head]))
    head = sum(sum(map(len, rows[:i])) < header_lines for i in range(min(len(rows), 9)))
    bounds = [area.left, *edges, area.right]
    cells = [cell for index, row in enumerate(rows) for cell in _cells(index, row)]
    heights = [around([entry.box for entry in row]).y for row in rows]
    floors = [[r for r in across if a < r.top < b] for a, b in pairwise(heights)]
    _widen(cells, bounds, floors, head, rules.down if walled else [])
    cells = _deepen(cells, bounds, floors, head, walled)
    grid = assembled(area, cells, head, walled, range(len(edges) + 1) if above else ())
    lefts = sorted({cell.left for cell in cells})
    grid.edges = edges if above else [edges[left - 1] for left in lefts[1:]]
    return grid


def _headed_as(above: Grid, bands: list[Row]) -> tuple[list[Row], int]:
    """Set apart the lines that repeat the header of the table's first part, if any do."""
    header = " ".join(cell for row in above.rows[: max(above.head, 1)] for cell in row)

    def repeats(entry: Entry) -> bool:
        return all(piece.text in header for piece in entry.cells.values())

    head = len(list(takewhile(lambda band: all(map(repeats, band)), bands)))
    if not head and (end := len(list(takewhile(repeats, bands[0])))):
        return [bands[0][:end], bands[0][end:], *bands[1:]], 1
    return bands, head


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
    while end < min(len(first), MAX_HEADER_LINES) and _wraps(first[end - 1], first[end]):
        end += 1
    return [band for band in (first[:end], first[end:], *bands[1:]) if band], 1


def _wraps(before: Entry, entry: Entry) -> bool:
    gap = (entry.box.top - before.box.bottom) / entry.box.height
    if gap < 0.2 and all(p.bold for line in (before, entry) for p in line.cells.values()):
        return not entry.figures
    return gap < 0.5 and all(
        column in before.cells and is_prose(before.cells[column]) and piece.text[0].islower()
        for column, piece in entry.cells.items()
    )


def _cells(index: int, row: Row) -> list[Cell]:
    cells: dict[int, Cell] = {}
    for entry in row:
        for column, piece in entry.cells.items():
            if cell := cells.get(column):
                cell.right = max(cell.right, entry.reach[column])
                cell.pieces.append(piece)
            else:
                cells[column] = Cell(index, column, index, entry.reach[column], [piece])
    ordered = [cells[column] for column in sorted(cells)]
    for cell, following in pairwise(ordered):
        if cell.right >= following.left:
            cell.right = following.left - 1
    return ordered


def _widen(
    cells: list[Cell], bounds: list[float], floors: list[list[Box]], head: int, down: list[Box]
) -> None:
    """Spread cells over empty neighbours: as far as the next wall, or a heading's underline."""
    taken = {(cell.top, i) for cell in cells for i in range(cell.left, cell.right + 1)}
    centres = [(a + b) / 2 for a, b in pairwise(bounds)]
    walls = [[rule for rule in down if abs(rule.left - x) < 5] for x in bounds]
    used = Counter([row for row, _ in taken])
    for cell in cells:
        if used[cell.top] == len(centres):  # Most rows have no empty cell.
            continue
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


def _underlined(cell: Cell, cells: list[Cell], rules: list[Box]) -> tuple[float, float]:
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
    cells: list[Cell], bounds: list[float], floors: list[list[Box]], head: int, walled: bool
) -> list[Cell]:
    """Merge cells downward where a rule that parts their rows leaves their column open."""
    owners = {(cell.top, i): cell for cell in cells for i in range(cell.left, cell.right + 1)}

    # A rule from side to side leaves no column open, and most tables have no others.
    left, right = min(bounds), max(bounds)
    gapped = {
        row
        for row, floor in enumerate(floors)
        if (row < head - 1 or (walled and floor))
        and not any(rule.left < left and right < rule.right for rule in floor)
    }

    def is_open(row: int, cell: Cell) -> bool:
        if row not in gapped:
            return False
        x = (bounds[cell.left] + bounds[cell.right + 1]) / 2
        return not any(rule.left < x < rule.right for rule in floors[row])

    for cell in cells if gapped else ():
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


def _is_rest(cell: Cell, below: Cell, beside: Cell | None, in_header: bool) -> bool:
    """Whether text under a cell is more of it, and not the label of the row that it stands in."""
    before, piece = cell.pieces[-1], below.pieces[0]
    if (cell.left, cell.right) != (below.left, below.right) or is_figure(piece.text):
        return False
    close = piece.top - before.bottom < 0.3 * piece.size
    level = beside and any(abs(other.y - piece.y) < 1.5 for other in beside.pieces)
    return in_header or (close and not level) or runs_on(before.text, piece.text)


def assembled(
    area: Box, cells: list[Cell], head: int, walled: bool, kept: Iterable[int] = ()
) -> Grid:
    """Rows and columns in which no cell starts are left out, but for the columns `kept`."""
    tops = sorted({cell.top for cell in cells})
    lefts = sorted({cell.left for cell in cells}.union(kept))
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
    size = middle(cell.pieces[0].size for cell in cells)
    return Grid(*area.sides, rows, spans, head, walled, size=size)
