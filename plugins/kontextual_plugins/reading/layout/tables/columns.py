"""Find a table's columns, from its upright rules and the gaps that run through its lines."""

from bisect import bisect
from itertools import pairwise
from operator import itemgetter

from kontextual_plugins.reading.layout.geometry import Box, Line, Piece, by_left, middle
from kontextual_plugins.reading.layout.lines import joined
from kontextual_plugins.reading.layout.wording import BULLETS, is_figure, is_marker, is_prose

_PREFIXES = {*BULLETS, *"$€£¥<>"}  # Often set far from what they belong to.


def phrases(line: Line, uprights: list[Box]) -> Line:
    """Join the pieces of a line that no rule and no wide gap keeps apart."""
    if len(line) == 1:
        return line
    found, start = [], 0
    for end in range(1, len(line)):
        before, piece = line[end - 1], line[end]
        if not _belong_together(before, piece) or _walled(before, piece, uprights):
            found.append(before if end - start == 1 else joined(line[start:end]))
            start = end
    return [*found, joined(line[start:])]


def _belong_together(before: Piece, piece: Piece) -> bool:
    gap = (piece.left - before.right) / (piece.size if piece.size > before.size else before.size)
    if gap < 1 and piece.text[0] == "(" and len(piece.text) == 3:  # The mark of a note.
        return True
    if gap > 0.8:
        return before.text in _PREFIXES or (
            piece.text == "%" and gap < 2 and is_figure(before.text)
        )
    return gap < 0.35 or not (is_figure(before.text) and is_figure(piece.text))


def _walled(before: Piece, piece: Piece, uprights: list[Box]) -> bool:
    start, end, y = before.right - 2, piece.left + 2, piece.y
    return any(start < rule.left < end and rule.top < y < rule.bottom for rule in uprights)


def column_edges(lines: list[Line], uprights: list[Box]) -> tuple[list[float], list[float]]:
    """Where the columns part, and which of those places are ruled."""
    centres = sorted([(piece.left + piece.right) / 2 for line in lines for piece in line])
    walls: list[float] = []
    passed = 0
    for x in sorted({rule.left for rule in uprights}):
        if passed < (count := bisect(centres, x)) < len(centres):
            walls.append(x)
            passed = count
    strips: list[list[Line]] = [[] for _ in range(len(walls) + 1)]
    for line in lines:
        parts: dict[int, Line] = {}
        for piece in line:
            strip = bisect(walls, piece.left + 1)
            if strip >= bisect(walls, piece.right - 1):
                parts.setdefault(strip, []).append(piece)
        for strip, part in parts.items():
            strips[strip].append(part)
    gaps = [x for strip in strips for x in _gaps(strip, ruled=bool(walls))]
    return sorted(walls + gaps), walls


def stacked(lines: list[Line]) -> list[slice]:
    """Where tables with different columns follow each other, the lines of each."""
    margin = min(line[0].left for line in lines)
    gaps = [0, *(line[0].top - before[0].bottom for before, line in pairwise(lines))]
    usual = middle(gap for gap, line in zip(gaps, lines, strict=True) if len(line) > 1)
    runs: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        first = line[0]
        lone = len(line) == 1 and first.left < margin + first.size and not first.text[0].islower()
        if lone or gaps[index] > usual + first.size:
            runs.append([])
        if not lone:
            runs[-1].append(index)
    long = [slice(r[0], r[-1] + 1) for r in runs if sum(len(lines[i]) > 1 for i in r) >= 3]
    tables, start = [], 0
    for above, below in pairwise(long):
        apart = [len(_gaps(lines[part], ruled=False)) for part in (above, below)]
        together = len(_gaps(lines[above] + lines[below], ruled=False))
        headed = not any(is_figure(piece.text) for piece in lines[below.start])
        wordy = any(map(is_prose, lines[below.start]))
        if together < max(apart) or (
            not wordy and (together > max(apart) or (headed and apart[0] != apart[1]))
        ):
            tables.append(slice(start, above.stop))
            start = next(i for i in range(above.stop, below.stop) if len(lines[i]) > 1)
    return [*tables, slice(start, len(lines))]


def _gaps(lines: list[Line], ruled: bool) -> list[float]:
    """The gaps between columns. The fullest lines speak first, so a wide heading hides none."""
    full = [line for line in lines if len(line) > 1]
    if not full:
        return []
    columns: list[Box] = []
    ranked = [(-len(line), piece.right - piece.left, piece) for line in lines for piece in line]
    for _, _, piece in sorted(ranked, key=itemgetter(0, 1)):
        left, right = piece.left, piece.right
        met = [c for c in columns if c.left < right and left < c.right]
        if not met:
            columns.append(Box(left, 0, right, 0))
        elif len(met) == 1 and (left < met[0].left or right > met[0].right):
            met[0].left, met[0].right = min(met[0].left, left), max(met[0].right, right)
    columns.sort(key=by_left)
    gaps = []
    start = columns[0].left
    judged = list(enumerate(lines if ruled else full))
    spans = [(p.left, p.right, number) for number, line in judged for p in line]
    spaces = [
        (a.right, b.left, number)
        for number, line in judged
        for a, b in pairwise(line)
        if not (ruled and is_marker(a.text))
    ]
    for before, column in pairwise(columns):
        low, high, end = before.right, column.left, column.right
        x = (low + high) / 2
        crossing = len({line for left, right, line in spans if left < low and right > high})
        both = len({line for left, right, line in spaces if start <= left <= x <= right <= end})
        # Where rules part the columns, a gap has to run through many lines to count as well.
        if both >= max(crossing, max(3, len(lines) / (2 if crossing else 4)) if ruled else 1):
            gaps.append(x)
            start = column.left
    return gaps
