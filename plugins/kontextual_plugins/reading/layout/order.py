"""Put a page into reading order, by cutting it at the gutters between its columns of prose."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from kontextual_plugins.reading.layout.geometry import (
    Box,
    Piece,
    around,
    lines_of,
    reads_leftward,
)
from kontextual_plugins.reading.layout.wording import is_figure, is_marker, is_prose

MAX_CUTS = 12  # How deep columns within columns are followed.
CANDIDATES = 8  # How many places are tried for a gutter.
FEWEST_ROWS = 4
NARROWEST = 80  # Points. A column is at least this wide.


def flows(boxes: list[Box], depth: int = 0) -> Iterator[list[Box]]:
    """Runs of pieces and tables that each read top to bottom, in the order that they are read."""
    if not boxes:
        return
    cut = _best_gutter(boxes) if depth < MAX_CUTS else None
    if cut is None:
        yield boxes
        return
    above: list[Box] = []
    left: list[Box] = []
    right: list[Box] = []
    below: list[Box] = []
    for box in boxes:
        side = left if box.x < cut.left else right
        (above if box.y < cut.top else below if box.y > cut.bottom else side).append(box)
    if reads_leftward("".join(box.text for box in right if isinstance(box, Piece))):
        left, right = right, left
    for part in (above, left, right, below):
        yield from flows(part, depth + 1)


def _best_gutter(boxes: list[Box]) -> Box | None:
    margin = min(box.left for box in boxes) + NARROWEST
    starts: Counter[int] = Counter()
    for box in boxes:
        if box.left > margin:
            starts[round(box.left)] += 1 + 4 * _weight(box)
    if not starts:
        return None
    boxes = sorted(boxes, key=lambda box: box.top + box.bottom)
    for box in boxes:
        if box.left > margin and _is_marker(box):
            starts[round(box.left)] += 4
    runs = [
        (_score(run, start - 1), start - 1, run)
        for start, count in starts.most_common(CANDIDATES)
        if count > 1
        for run in _clear_runs(boxes, start - 7, start - 1)
        if len(run) > 2
    ]
    score, x, run = max(runs, key=lambda found: found[0], default=(0, 0, []))
    return _trimmed(run, x, boxes) if score else None


def _clear_runs(boxes: list[Box], left: float, right: float) -> Iterator[list[Box]]:
    """The stretches of the page, from top to bottom, in which nothing stands on a strip."""
    for blocked, run in groupby(boxes, lambda box: box.left < right and box.right > left):
        if not blocked:
            yield list(run)


def _is_marker(box: Box) -> bool:
    return isinstance(box, Piece) and is_marker(box.text)


def _weight(box: Box) -> int:
    """How much a box speaks for its side being a column of its own. A table is several lines."""
    return is_prose(box) if isinstance(box, Piece) else 3


def _score(run: list[Box], x: float) -> float:
    """Columns have prose on both sides of the gutter; a table has short cells on at least one."""
    sides = [box for box in run if box.left < x], [box for box in run if box.left >= x]
    if not all(sides):
        return 0
    weights = [sum(map(_weight, side)) for side in sides]
    apart = min(map(len, sides)) > 1 and _drawn_apart(run, x)
    if min(weights) < 2 and not apart:
        return 0
    left, right = around(sides[0]), around(sides[1])
    if left.top >= right.bottom or right.top >= left.bottom:
        return 0
    score, wordy, levels = 0, 0, []
    both = [lines_of(b for b in side if not _is_marker(b)) for side in sides]
    for lines, nearest in zip(both, (-1, 0), strict=True):
        prose = sum(_weight(line[nearest]) for line in lines)
        wordy += prose >= max(2, 0.25 * len(lines))
        score += prose
        levels.append({round(line[0].bottom) for line in lines})
    if not wordy or not all(both):
        return 0
    celled = sum(len(line) > 1 for lines in both for line in lines) > 0.2 * sum(map(len, both))
    if (celled or not apart) and _in_rows(both[0], both[1], 2 if celled else FEWEST_ROWS):
        return 0
    # A sidebar or a caption has short lines, but they are no cells of the lines beside them.
    fewest = min(map(len, levels))
    numbers = any(all(isinstance(b, Piece) and is_figure(b.text) for b in s[:3]) for s in sides)
    loose = (
        apart
        and not (celled or numbers)
        and fewest > 1
        and len(levels[0] & levels[1]) < 0.6 * fewest
    )
    # Of gutters that are about as long, the leftmost is cut first.
    return score + 1 - x / 10_000 if wordy == 2 or loose else 0


def _in_rows(left: list[list[Box]], right: list[list[Box]], fewest: int) -> bool:
    """Whether paragraphs start level on both sides again and again, as rows of long cells do."""
    starts = [_starts(side) for side in (left, right)]
    level = sum(any(abs(a.top - b.top) < 0.6 * a.height for a in starts[0]) for b in starts[1])
    wrapped = max(len(left) / len(starts[0]), len(right) / len(starts[1])) > 1.3
    return (
        wrapped
        and level >= max(fewest, 0.7 * min(map(len, starts)))
        and max(map(len, starts)) >= FEWEST_ROWS
    )


def _starts(lines: list[list[Box]]) -> list[Box]:
    boxes = [around(line) for line in lines]
    gaps = [below.top - above.bottom for above, below in pairwise(boxes)]
    usual = sorted(gaps)[len(gaps) // 4] if gaps else 0
    apart = [
        box for box, gap in zip(boxes[1:], gaps, strict=True) if gap > usual + 0.4 * box.height
    ]
    return boxes[:1] + apart


def _drawn_apart(run: list[Box], x: float) -> bool:
    """Whether one side is drawn after the other, and not in turns with it, as rows of cells are."""
    pieces = sorted((box for box in run if isinstance(box, Piece)), key=lambda piece: piece.order)
    return sum((a.left < x) != (b.left < x) for a, b in pairwise(pieces)) <= 2 + len(pieces) // 20


def _trimmed(run: list[Box], x: float, boxes: list[Box]) -> Box:
    """The gutter, without the short lines at its ends that belong to what crosses it."""
    crossing = [box for box in boxes if box.left < x - 3 < box.right]
    lines = [around(line) for line in lines_of(run)]
    top, bottom = run[0].y, run[-1].y
    for box in crossing:
        if box.y <= top < box.bottom:
            top = box.bottom
        if box.top < bottom <= box.y:
            bottom = box.top
    preceding = next((box for box in reversed(crossing) if box.y < run[0].y), None)
    if (
        preceding
        and len(lines) > 1
        and lines[0].right < x
        and lines[0].top - preceding.bottom
        < min(lines[0].height, lines[1].top - lines[0].bottom - 1)
    ):
        top = max(top, lines[0].bottom)
    following = next((box for box in crossing if box.y > run[-1].y), None)
    for before, line in pairwise(lines[-3:]):
        gap = line.top - before.bottom
        if following and gap > max(line.height, following.top - lines[-1].bottom):
            bottom = min(bottom, line.top)
    return Box(x, top, x, bottom)
