"""Take a table's cells from the tags of a tagged PDF."""

from collections import defaultdict
from itertools import pairwise

from kontextual_plugins.reading.layout.geometry import Piece, Tag, around, lines_of
from kontextual_plugins.reading.layout.lines import joined
from kontextual_plugins.reading.layout.parts import Grid
from kontextual_plugins.reading.layout.tables.cells import Cell, assembled

LONGEST_CELL = 25  # Lines. A table with a longer cell is there to lay out the page.


def tagged_tables(pieces: list[Piece]) -> tuple[list[Grid], list[Piece]]:
    """The tables whose tags make sense, and the pieces that are left."""
    tables: dict[int, dict[Tag, list[Piece]]] = defaultdict(lambda: defaultdict(list))
    for piece in pieces:
        if piece.tag and piece.tag.cell:
            tables[piece.tag.cell[0]][piece.tag].append(piece)
    grids = []
    for table in tables.values():
        if grid := _grid(table):
            grids.append(grid)
            pieces = [piece for piece in pieces if piece.tag not in table]
    return grids, pieces


def _grid(table: dict[Tag, list[Piece]]) -> Grid | None:
    cells, body = [], []
    for tag, pieces in table.items():
        _, row, column, rows, columns = tag.cell or (0, 0, 0, 1, 1)
        lines = pieces if pieces[0].angle else [joined(line) for line in lines_of(pieces)]
        cells.append(Cell(row, column, row + rows - 1, column + columns - 1, lines))
        body += [] if tag.heads else [row]
    tops, lefts = {cell.top for cell in cells}, sorted({cell.left for cell in cells})
    if len(tops) < 2 or len(lefts) < 2 or any(len(cell.pieces) > LONGEST_CELL for cell in cells):
        return None
    # Where tags leave out a merged or an empty cell, the columns that they give overlap.
    narrow = [[p for c in cells if c.left == c.right == i for p in c.pieces] for i in lefts]
    boxes = [around(pieces) for pieces in narrow if pieces]
    if any(before.right > after.left + 2 for before, after in pairwise(boxes)):
        return None
    edges = [(before.right + after.left) / 2 for before, after in pairwise(boxes)]
    area = around([piece for cell in cells for piece in cell.pieces])
    # Few authors mark their header row, and most tables have one.
    grid = assembled(area, cells, max(min(body, default=0), min(tops) + 1), walled=True)
    grid.edges = edges
    return grid
