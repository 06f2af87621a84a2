"""Tables that run over a page: find the rest on the next one, and join the two."""

from bisect import bisect

from msgspec import structs

from kontextual_plugins.reading.layout.geometry import Line, Piece, Rules, lines_of
from kontextual_plugins.reading.layout.hyphens import unwrap
from kontextual_plugins.reading.layout.parts import Grid, Sheet
from kontextual_plugins.reading.layout.regions import Regions
from kontextual_plugins.reading.layout.tables.cells import grid_of
from kontextual_plugins.reading.layout.tables.columns import phrases
from kontextual_plugins.reading.layout.wording import CAPTION, is_figure, runs_on

FOOT = 0.7  # The share of a page's height below which a table ends if it was cut off.


def reaches_foot(grid: Grid, sheet: Sheet) -> bool:
    return grid.bottom > FOOT * sheet.box.height


def rest_of_table(before: Sheet, regions: Regions, rules: Rules) -> None:
    """Make a table of the rows that open a page, if they fit the one that closed the page before.

    On their own they may be too few, or too empty, to be taken for one.
    """
    body = [
        part for part in before.parts if isinstance(part, Grid) or not (part.margin or part.aside)
    ]
    above = body[-1] if body else None
    if not isinstance(above, Grid) or not reaches_foot(above, before) or not above.edges:
        return
    boxes = [box for column in regions.columns for box in column]
    limit = min((box.top for box in boxes if not isinstance(box, Piece)), default=before.box.bottom)
    lines = lines_of(box for box in boxes if isinstance(box, Piece) and box.y < limit)
    rows: list[Line] = []
    for line in lines:
        parts = phrases(line, rules.down)
        if not _fits(parts, above) or (rows and line[0].top - rows[-1][0].bottom > 2 * above.size):
            break
        rows.append(line)
    while rows and rows[-1][-1].right < above.edges[0] and not runs_on("", rows[-1][0].text):
        rows.pop()
    pieces = [piece for row in rows for piece in row]
    if pieces and (grid := grid_of(pieces, rules, above)):
        used = set(map(id, pieces))
        regions.columns = [[grid], *([b for b in c if id(b) not in used] for c in regions.columns)]


def _fits(parts: Line, grid: Grid) -> bool:
    return not CAPTION.match(parts[0].text) and all(
        bisect(grid.edges, part.left + 2) == bisect(grid.edges, part.right - 2)
        and abs(part.size - grid.size) < 0.15 * grid.size
        and part.left > grid.left - grid.size
        for part in parts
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
