"""Find a table's rows: between its level rules, and where a line starts a new entry."""

from bisect import bisect
from itertools import pairwise

from msgspec import Struct

from kontextual_plugins.reading.layout.geometry import Box, Line, Piece, around, middle
from kontextual_plugins.reading.layout.lines import joined
from kontextual_plugins.reading.layout.wording import is_figure, is_prose, runs_on, would_fit


class Entry(Struct):
    """One line of a table: its text by first column, and how far each piece reaches."""

    box: Box
    cells: dict[int, Piece]
    reach: dict[int, int]
    figures: set[int]  # Never the first column, whose numbers are labels.

    @property
    def is_record(self) -> bool:
        """A label with figures after it."""
        return bool(self.figures) and min(self.cells) < max(self.figures) and self.is_labelled

    @property
    def is_labelled(self) -> bool:
        return min(self.cells) not in self.figures


Row = list[Entry]


def entry_of(line: Line, edges: list[float]) -> Entry:
    cells: dict[int, Piece] = {}
    reach: dict[int, int] = {}
    columns = [bisect(edges, piece.left + _inset(piece)) for piece in line]
    start = 0
    for end, column in enumerate(columns, 1):
        if end == len(line) or columns[end] != column:
            piece = cells[column] = line[start] if end - start == 1 else joined(line[start:end])
            last = bisect(edges, piece.right - _inset(piece))
            reach[column], start = last if last > column else column, end
    for column, following in pairwise(cells):
        if reach[column] >= following:
            reach[column] = following - 1
    figures = {column for column, piece in cells.items() if column and is_figure(piece.text)}
    return Entry(around(line), cells, reach, figures)


def _inset(piece: Piece) -> float:
    """How far it may stick out of its columns."""
    width = piece.right - piece.left
    return 3 if width > 6 else width / 2


def rows_of(bands: list[Row], edges: list[float], head: int, walled: bool) -> list[Row]:
    """Split the bands between rules into rows. The first `head` bands are the header's."""
    lines = sum(map(len, bands[head:]))
    rows = []
    for index, band in enumerate(bands):
        if index < head:
            rows += _tiers(band)
        elif _holds_records(band, walled) or (len(band) > 0.6 * lines and len(bands) - head < 3):
            rows += _records(band, edges)
        else:
            rows.append(band)
    return rows


def _holds_records(band: Row, walled: bool) -> bool:
    if not walled and sum(bool(entry.figures) for entry in band) > 1:
        return True
    records = [entry for entry in band if entry.is_record]
    return len(records) > 1 and any(a.figures & b.figures for a, b in pairwise(records))


def _tiers(band: Row) -> list[Row]:
    """A heading over several columns stands a row above their own headings."""
    tiers = [[band[0]]]
    for entry in band[1:]:
        if any(
            sum(first <= column <= last for column in entry.cells) > 1
            for above in tiers[-1]
            for first, last in above.reach.items()
        ):
            tiers.append([])
        tiers[-1].append(entry)
    return tiers


def _records(band: Row, edges: list[float]) -> list[Row]:
    starts = [entry.box.y for entry in band if len(entry.cells) > 1 and 0 in entry.cells]
    pitch = middle(b - a for a, b in pairwise(starts))
    rows = [[band[0]]]
    for entry in band[1:]:
        if _continues(rows[-1], entry, pitch, edges[0]):
            rows[-1].append(entry)
        else:
            rows.append([entry])
    return rows


def _starts_cells(row: Row, entry: Entry) -> bool:
    """Whether cells begin anew on a line, further below their column's text than lines wrap."""
    if len(row) < 2:
        return False
    columns = {c: [e.cells[c] for e in row if c in e.cells] for e in row for c in e.cells}
    step = middle(b.y - a.y for lines in columns.values() for a, b in pairwise(lines))
    fresh = [
        not piece.text[0].islower() and piece.y - columns[column][-1].y > step + 0.3 * piece.size
        for column, piece in entry.cells.items()
        if column in columns
    ]
    telling = len(fresh) > 1 or any(map(is_prose, entry.cells.values()))
    return bool(step and fresh) and telling and all(fresh)


def _continues(row: Row, entry: Entry, pitch: float, edge: float) -> bool:
    """Whether a line is more of the row above. `pitch` is the usual step from row to row."""
    last = row[-1].box
    figures = {column for above in row for column in above.figures}
    if figures & entry.figures or _starts_cells(row[-8:], entry):
        return False
    if entry.box.top < last.bottom - 0.3 * last.height:  # Cells that are centred in their row.
        return True
    if entry.box.top - last.bottom > 0.7 * last.height:
        return False
    labels = [above.cells[0] for above in row if 0 in above.cells]
    if 0 not in entry.cells or not labels:
        return 0 not in entry.cells and not (entry.figures and figures)
    before, label = labels[-1], entry.cells[0]
    bare = all(len(above.cells) == 1 for above in row)
    if before.bold != label.bold or is_figure(label.text) or label.left < before.left - 2:
        return False
    if runs_on(before.text, label.text):
        wrapped = all(piece.text[0].islower() for piece in entry.cells.values())
        wrapped &= not labels[0].text[0].islower()
        return bare or wrapped or len(entry.cells) == 1 or not would_fit(before, label, edge)
    tight = entry.box.y - last.y < 0.85 * pitch
    full = not would_fit(before, label, edge) and not before.text.endswith(":")
    return full and (tight or (bare and row[-1].reach.get(0) == 0))
