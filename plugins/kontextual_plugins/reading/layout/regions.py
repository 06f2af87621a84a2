"""Part a page into regions: margins, figures, ruled tables, and columns in reading order."""

from msgspec import Struct

from kontextual_plugins.reading.layout.figures import figures_of
from kontextual_plugins.reading.layout.geometry import Box, Line, Piece
from kontextual_plugins.reading.layout.initials import with_initials
from kontextual_plugins.reading.layout.margins import margins, watermarks, without_line_numbers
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


def regions_of(page: Page, pieces: list[Piece]) -> Regions:
    """Each piece lands in exactly one region, unless it is the number of a line."""
    grids: list[Grid]
    grids, pieces = tagged_tables(pieces)
    figures, pieces = figures_of(page, without_line_numbers(with_initials(pieces)))
    pieces = with_level_headings(pieces)
    if marks := watermarks(pieces):
        over = set(map(id, marks))
        pieces = [piece for piece in pieces if id(piece) not in over]
    ruled, pieces = ruled_tables(pieces, page.drawing.rules)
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
