"""Find the tables on a page: in a lattice of rules, between level rules, or by alignment alone."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from kontextual_plugins.reading.layout.geometry import (
    Box,
    Line,
    Piece,
    Rules,
    around,
    lines_of,
    middle,
)
from kontextual_plugins.reading.layout.parts import Grid
from kontextual_plugins.reading.layout.rulings import ladders, lattices
from kontextual_plugins.reading.layout.tables.cells import grid_of
from kontextual_plugins.reading.layout.tables.columns import phrases, stacked
from kontextual_plugins.reading.layout.tables.contents import contents
from kontextual_plugins.reading.layout.wording import CAPTION, NOTE, is_figure, is_marker, is_prose


def ruled_tables(pieces: list[Piece], rules: Rules) -> tuple[list[Grid], list[Piece]]:
    """The tables that rules mark out, and the pieces that are left."""
    grids = []
    for area in _ruled_areas(pieces, rules):
        inside = _without_captions(area.held(pieces), rules, area)
        if len(inside) < 3 or _is_noise(inside) or _is_chart(inside, rules.within(area)):
            continue
        grid = grid_of(inside, rules)
        if grid and (more := _overhang(grid, area, pieces)):
            inside += more
            grid = grid_of(inside, rules)
        if grid and _is_table(grid, ruled=True) and not _is_contents(grid, inside):
            grids.append(grid)
            used = set(map(id, inside))
            pieces = [piece for piece in pieces if id(piece) not in used]
    return grids, pieces


def _is_noise(pieces: list[Piece]) -> bool:
    """OCR reads scraps of text all over a map or a drawing."""
    return sum(piece.doubtful for piece in pieces) > 0.3 * len(pieces)


def _is_contents(grid: Grid, pieces: list[Piece]) -> bool:
    if len(grid.rows[0]) > 3:
        return False
    lines = [phrases(line, []) for line in lines_of(pieces)]
    return any(len(lines[entries]) > 0.7 * len(lines) for entries in contents(lines))


def _ruled_areas(pieces: list[Piece], rules: Rules) -> list[Box]:
    """Lattices, each before any frame around it; then what level rules alone enclose."""
    walled, open_sided = lattices(rules), []
    for bands in ladders(rules):
        if all(
            any(area.holds(band) and area.width < band.width + 12 for area in walled)
            for band in bands
        ):
            continue
        for tabular, run in groupby(bands, lambda band: _is_tabular(band, pieces)):
            if not tabular:
                continue
            area = around(list(run))
            same = [a for a in walled if area.touches(a) and abs(a.width - area.width) < 12]
            if not same:
                open_sided += _unstacked(area, pieces)
            elif len(same) == 1:  # Often only the header has upright rules.
                walled[walled.index(same[0])] = around([area, *same])
    return sorted(walled, key=lambda area: area.width * area.height) + open_sided


def _unstacked(area: Box, pieces: list[Piece]) -> list[Box]:
    """Two tables of one width look like one to their rules."""
    lines = [phrases(line, []) for line in lines_of(area.held(pieces))]
    if not lines:
        return []
    parts = stacked(lines)
    if len(parts) == 1:
        return [area]
    boxes = [around([piece for line in lines[part] for piece in line]) for part in parts]
    return [Box(area.left, box.top, area.right, box.bottom) for box in boxes]


def _is_tabular(band: Box, pieces: list[Piece]) -> bool:
    """Whether the text between two rules could be rows of a table."""
    top, bottom = 2 * band.top, 2 * band.bottom
    inside = band.touched([p for p in pieces if top < p.top + p.bottom < bottom])
    if not inside:
        return band.height < 8
    if any(p.left < band.left - 8 or p.right > band.right + 8 for p in inside):
        return False
    lines = [phrases(line, []) for line in lines_of(inside)]
    if any(CAPTION.match(line[0].text) or NOTE.match(line[0].text) for line in lines):
        return False
    levels = [band.top, *(line[0].y for line in lines), band.bottom]
    if any(b - a > 5 * inside[0].size for a, b in pairwise(levels)):
        return False
    if len(lines[0]) > 1 and all(line[0].left > lines[0][0].right for line in lines[1:]):
        return not is_marker(lines[0][0].text) or len(lines) < 6  # One row, with a long cell.
    wide = sum(len(line) == 1 and line[0].width > 0.7 * band.width for line in lines)
    prose = sum(all(is_prose(p) or is_marker(p.text) for p in line) for line in lines)
    alone = sum(len(line) == 1 for line in lines)
    if len(lines) > 3 and alone == len(lines):
        return False
    return wide <= len(lines) // 8 and (len(lines) < 6 or prose < 0.6 * len(lines))


def _without_captions(pieces: list[Piece], rules: Rules, area: Box) -> list[Piece]:
    """Leave out a title or notes that stand inside the table's frame."""
    levels = sorted(r.top for r in rules.within(area).across if r.width > 0.9 * area.width)
    inner = [r for r in rules.down if area.left + 8 < r.left < area.right - 8]
    bands = list(pairwise([area.top, *levels, area.bottom]))
    for order in (bands, bands[::-1]):
        for top, bottom in order:
            band = [p for p in pieces if top <= (p.top + p.bottom) / 2 <= bottom]
            if not band:
                continue
            lines = [phrases(line, inner) for line in lines_of(band)]
            text = " ".join(piece.text for line in lines for piece in line)
            single = all(len(line) == 1 for line in lines) and not any(
                rule.top < band[0].y < rule.bottom for rule in inner
            )
            if not (CAPTION.match(text) or NOTE.match(text) or (single and len(text) > 60)):
                break
            pieces = [piece for piece in pieces if not top <= piece.y <= bottom]
    return pieces


def _is_chart(pieces: list[Piece], rules: Rules) -> bool:
    """Bars and grid lines enclose no text, or run through it."""
    size = middle(piece.size for piece in pieces)
    uprights = sorted({rule.left for rule in rules.down})
    strips = [(a, b) for a, b in pairwise(uprights) if b - a > 0.7 * size]
    empty = sum(not any(p.left < b - 1 and p.right > a + 1 for p in pieces) for a, b in strips)
    sample = pieces[:40]
    return empty > 0.4 * len(strips) or sum(_is_struck(p, rules) for p in sample) > len(sample) / 5


def _is_struck(piece: Piece, rules: Rules) -> bool:
    x, y, core = piece.x, piece.y, 0.2 * piece.height
    left, right = piece.left + 2, piece.right - 2
    return bool(
        [r for r in rules.across if -core < r.top - y < core and r.left < x < r.right]
        or [r for r in rules.down if left < r.left < right and r.top < y < r.bottom]
    )


def _overhang(grid: Grid, area: Box, pieces: list[Piece]) -> list[Piece]:
    """The header above the first rule, and rows below the last."""
    beside = [p for p in pieces if p.right > area.left and p.left < area.right]
    above = lines_of([p for p in beside if (p.top + p.bottom) / 2 < area.top])[::-1]
    below = lines_of([p for p in beside if (p.top + p.bottom) / 2 > area.bottom])
    needed = max(2, len(grid.rows[0]) - 1 if grid.walled else len(grid.rows[0]) // 2)
    found = []
    for lines, edge in ((above, area.top), (below, area.bottom)):
        for line in lines:
            box, parts = around(line), phrases(line, [])
            if (
                abs(box.y - edge) > 2 * line[0].size
                or len(parts) < needed
                or box.left < area.left - 8
                or box.right > area.right + 8
                or not _is_row(parts)
                or is_prose(parts[-1])
            ):
                break
            found += line
            edge = box.y
    return found


def _is_row(parts: Line) -> bool:
    first = parts[0].text
    if len(parts) < 2 or CAPTION.match(first) or NOTE.match(first):
        return False
    if len(parts) == 2 and is_marker(first):
        return False
    # The spaces of a justified line are wide, but not this wide.
    return any(
        b.left - a.right > 1.4 * b.size or (is_figure(a.text) and is_figure(b.text))
        for a, b in pairwise(parts)
    )


def aligned_tables(lines: list[Line], parts: list[Line], rules: Rules) -> Iterator[Line | Grid]:
    """The lines of one column of text, with each run that lines up in columns as a table.

    `parts` has the phrases of each line.
    """
    start = 0
    while start < len(lines):
        end = _run_end(parts, start)
        if end - start >= 6:
            end = start + stacked(parts[start:end])[0].stop
        pieces = [piece for line in lines[start:end] for piece in line]
        grid = grid_of(pieces, rules) if end - start >= 3 and not _is_noise(pieces) else None
        code = grid and _is_code(grid, pieces, lines)
        if grid and not code and _is_table(grid, ruled=False):
            yield grid
        else:
            yield from lines[start:end]
        start = end


def _is_code(grid: Grid, pieces: list[Piece], column: list[Line]) -> bool:
    """Monospaced lines are a program or its output, unless they are figures on a typed page."""
    if sum(piece.mono for piece in pieces) < 0.8 * len(pieces):
        return False
    typed = all(line[0].mono for line in column if is_prose(line[0]))
    return not typed or _share_of_figures(grid) < 0.5


def _run_end(lines: list[Line], start: int) -> int:
    """Where the rows end that begin at `start`. Short lines may stand between them."""
    end = start + 1
    if not _is_row(lines[start]):
        return end
    left, right = lines[start][0].left, lines[start][-1].right
    labels = 0
    for index in range(end, len(lines)):
        line, first = lines[index], lines[index][0]
        if first.top - lines[index - 1][0].bottom > 2.2 * first.size or labels > 3:
            break
        at_margin = first.left < left + 3 * first.size
        if _is_row(line):
            left, right = min(left, first.left), max(right, line[-1].right)
            end, labels = index + 1, 0
        elif CAPTION.match(first.text) or (
            at_margin and line[-1].right > left + 0.7 * (right - left)
        ):
            break
        elif at_margin or index > end + 12:
            labels += 1
        elif index == end and _is_rest_of_cell(first, lines[index - 1]):
            end += 1
    return end


def _is_rest_of_cell(piece: Piece, above: Line) -> bool:
    return piece.text[0].islower() or any(
        abs(cell.left - piece.left) < 1 and piece.top - cell.bottom < 0.5 * piece.size
        for cell in above
    )


def _share_of_figures(grid: Grid) -> float:
    cells = [cell for row in grid.rows[grid.head :] for cell in row[1:] if cell]
    return sum(map(is_figure, cells)) / max(1, len(cells))


def _is_table(grid: Grid, ruled: bool) -> bool:
    """Tell a table from a list, a form, a chart's labels or scattered text."""
    rows, width = grid.rows, len(grid.rows[0])
    counts = [sum(map(bool, row)) for row in rows]
    full = sum(count > 1 for count in counts)
    filled = sum(counts) / (len(rows) * width)
    if grid.walled:
        # Between the bars of a chart, and in the boxes of a form, most text spans several columns.
        wide = sum(span.columns > 1 for span in grid.spans if span.row >= grid.head)
        # A worksheet has a header and the labels of its rows, and leaves the rest to be filled in.
        blank = counts[0] >= max(2, width - 1) and all(row[0] for row in rows[1:])
        return (blank or (full >= max(2, 0.25 * len(rows)) and filled > 0.2)) and wide < 0.35 * sum(
            counts
        )
    if width == 2 and all(is_marker(row[0]) or len(row[0]) < 3 for row in rows):
        return ruled and _share_of_figures(grid) > 0.5
    if ruled:
        return full >= 2 and full >= 0.4 * len(rows) and filled > 0.4
    if width == 2 and _share_of_figures(grid) < 0.5 and full < 4:
        return False
    return full >= 3 and full >= 0.6 * len(rows) and filled > 0.55
