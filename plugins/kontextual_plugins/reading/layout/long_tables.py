"""Tables that run over a page: find the rest on the next one, and join the two."""

from bisect import bisect

from msgspec import structs

from kontextual_plugins.reading.layout.geometry import Line, Piece, Rules, around, lines_of
from kontextual_plugins.reading.layout.hyphens import unwrap
from kontextual_plugins.reading.layout.parts import Grid, Sheet
from kontextual_plugins.reading.layout.tables.cells import grid_of
from kontextual_plugins.reading.layout.tables.columns import phrases
from kontextual_plugins.reading.layout.wording import CAPTION, is_figure, runs_on

FOOT = 0.7  # The share of a page's height below which a table ends if it was cut off.


def reaches_foot(grid: Grid, sheet: Sheet) -> bool:
    return grid.bottom > FOOT * sheet.box.height


def open_table(sheet: Sheet) -> Grid | None:
    """The table that closes a page, if the page's end may have cut it off."""
    body = [p for p in sheet.parts if isinstance(p, Grid) or not (p.margin or p.aside)]
    last = body[-1] if body else None
    return last if isinstance(last, Grid) and last.edges and reaches_foot(last, sheet) else None


def rest_of_table(above: Grid, body: list[Piece], found: list[Grid], rules: Rules) -> Grid | None:
    """A table of the rows that open a page, if they fit the one that closed the page before.

    On their own they may be too few, or too empty, to be taken for one. `found` are the tables
    that were found on their own.
    """
    rows: list[Line] = []
    for line in lines_of(body):
        parts = phrases(line, rules.down)
        gap = (line[0].top - rows[-1][0].bottom) / above.size if rows else 0
        if not _fits(parts, above) or gap > (4 if len(parts) > len(above.edges) else 2):
            break
        rows.append(line)
    while rows and rows[-1][-1].right < above.edges[0] and not runs_on("", rows[-1][0].text):
        rows.pop()
    if not rows:
        return None
    area = around([piece for row in rows for piece in row])
    for grid in found:
        whole = len(grid.edges) >= len(above.edges) and grid.sides == area.sides
        within = area.top - 1 < grid.top and grid.bottom < area.bottom + 1
        if grid.top < area.bottom and (whole or not within):
            return None
    return grid_of([piece for row in rows for piece in row], rules, above)


def _fits(parts: Line, grid: Grid) -> bool:
    """Whether each phrase keeps to a column. In a full row, one may be longer than any so far."""
    columns = [bisect(grid.edges, part.left + 2) for part in parts]
    full = columns == list(range(len(grid.edges) + 1))
    return not CAPTION.match(parts[0].text) and all(
        (full or column == bisect(grid.edges, part.right - 2))
        and abs(part.size - grid.size) < 0.15 * grid.size
        and part.left > grid.left - grid.size
        for column, part in zip(columns, parts, strict=True)
    )


def continues(above: Grid, below: Grid) -> bool:
    """Whether the table that opens a page is more of the one that closed the page before."""
    if len(above.rows[0]) != len(below.rows[0]):
        return False
    if above.rows[0] == below.rows[0]:
        return True
    # Facing pages have different margins, so the columns are measured from the table's own edge.
    apart = [abs(a - b) for a, b in zip(above.edges, below.edges, strict=False)]
    return not below.head or max(apart, default=0) - min(apart, default=0) < 3 * above.size


def join(above: Grid, below: Grid) -> None:
    """Add the rows of the second part to the first, without the header that it repeats."""
    skipped = 0
    while (
        skipped < min(max(above.head, 1), len(below.rows))
        and below.rows[skipped] == above.rows[skipped]
    ):
        skipped += 1
    if skipped < len(below.rows) and _is_rest(above.rows[-1], below.rows[skipped]):
        halves = zip(above.rows[-1], below.rows[skipped], strict=True)
        above.rows[-1] = [unwrap([half for half in cell if half]) for cell in halves]
        skipped += 1
    shift = len(above.rows) - skipped
    above.spans += [structs.replace(s, row=s.row + shift) for s in below.spans if s.row >= skipped]
    above.rows += below.rows[skipped:]


def _is_rest(last: list[str], row: list[str]) -> bool:
    """Whether a row is the lower half of the one that the page's end has cut through."""
    halves = [(before, cell) for before, cell in zip(last, row, strict=True) if cell]
    if not all(before and not is_figure(cell) for before, cell in halves):
        return False
    flowing = [runs_on(before, cell) and " " in before for before, cell in halves]
    return (not row[0] and (any(flowing) or len(halves) == 1)) or (
        all(flowing) and len(halves) < len(row)
    )
