"""Part a page into regions: margins, figures, ruled tables, and columns in reading order."""

from msgspec import Struct

from kontextual_plugins.reading.layout.figures import figures_of
from kontextual_plugins.reading.layout.geometry import Box, Line, Piece
from kontextual_plugins.reading.layout.initials import with_initials
from kontextual_plugins.reading.layout.long_tables import rest_of_table
from kontextual_plugins.reading.layout.margins import (
    OUTER_MARGIN,
    margins,
    watermarks,
    without_line_numbers,
)
from kontextual_plugins.reading.layout.order import flows
from kontextual_plugins.reading.layout.page import Page
from kontextual_plugins.reading.layout.parts import Grid
from kontextual_plugins.reading.layout.tables.finding import ruled_tables
from kontextual_plugins.reading.layout.tables.tagged import tagged_tables
from kontextual_plugins.reading.layout.tables.turned import with_level_headings


class Regions(Struct):
    """Each column holds pieces, tables and figures, and reads from top to bottom."""

    header: list[Line]
    columns: list[list[Box]]
    sideways: list[Piece]  # Watermarks, and notes up the margin.
    footer: list[Line]


def regions_of(page: Page, pieces: list[Piece], above: Grid | None = None) -> Regions:
    """Each piece lands in exactly one region, unless it is the number of a line.

    `above` is a table of the page before that may go on here.
    """
    grids, pieces = tagged_tables(pieces)
    figures, pieces = figures_of(page, without_line_numbers(with_initials(pieces)))
    pieces = with_level_headings(pieces)
    if marks := watermarks(pieces):
        over = set(map(id, marks))
        pieces = [piece for piece in pieces if id(piece) not in over]
    ruled, pieces = _ruled(page, pieces, None if grids else above)
    grids += ruled
    figures = [
        f for f in figures if f.labels or f.description or not any(g.holds(f) for g in grids)
    ]
    level = [piece for piece in pieces if not piece.angle]
    header, body, footer = margins(level, [*grids, *figures], page.box)
    if not body and not grids and not figures:  # All that a page says is not its header.
        header, body = [], [piece for line in header for piece in line]
    sideways = [piece for piece in pieces if piece.angle] + marks
    return Regions(header, list(flows([*body, *grids, *figures])), sideways, footer)


def _ruled(page: Page, pieces: list[Piece], above: Grid | None) -> tuple[list[Grid], list[Piece]]:
    """The tables that rules or the page before mark out, and the pieces that are left."""
    rules = page.drawing.rules
    grids, left = ruled_tables(pieces, rules)
    if above:
        header, body, _ = margins([piece for piece in pieces if not piece.angle], grids, page.box)
        # A few rows stand apart at the top of a page as its header does, but not as high.
        low = [p for line in header for p in line if p.y > OUTER_MARGIN * page.box.height]
        rest = rest_of_table(above, low + body, grids, rules) if low else None
        if rest := rest or rest_of_table(above, body, grids, rules):
            grids = [rest, *(grid for grid in grids if grid.top >= rest.bottom)]
            taken = {id(piece) for piece in low + body if rest.holds(piece)}
            left = [piece for piece in left if id(piece) not in taken]
    return grids, left
