"""Put a page into reading order, by cutting it at the gutters between its columns of prose."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from kontextual_plugins.extractors.pdf.geometry import (
    Box,
    Piece,
    around,
    lines_of,
    reads_leftward,
)
from kontextual_plugins.extractors.pdf.wording import is_marker, is_prose

MAX_CUTS = 12  # How deep columns within columns are followed.
CANDIDATES = 8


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
    margin = min(box.left for box in boxes)
    starts = Counter(round(b.left) for b in boxes if b.left > margin + 80 and _weight(b))
    if not starts:
        return None
    boxes = sorted(boxes, key=lambda box: box.y)
    markers = [box for box in boxes if isinstance(box, Piece) and is_marker(box.text)]
    starts.update(round(box.left) for box in markers if box.left > margin + 80)
    runs = [
        (_score(run, start - 1), start - 1, run)
        for start, _ in starts.most_common(CANDIDATES)
        for run in _clear_runs(boxes, start - 7, start - 1)
    ]
    score, x, run = max(runs, key=lambda found: found[0], default=(0, 0, []))
    return _trimmed(run, x, boxes) if score else None


def _clear_runs(boxes: list[Box], left: float, right: float) -> Iterator[list[Box]]:
    """The stretches of the page, from top to bottom, in which nothing stands on a strip."""
    for blocked, run in groupby(boxes, lambda box: box.left < right and box.right > left):
        if not blocked:
            yield list(run)


def _weight(box: Box) -> int:
    """How much a box speaks for its side being a column of its own. A table is several lines."""
    return is_prose(box) if isinstance(box, Piece) else 3


def _score(run: list[Box], x: float) -> float:
    """Columns have prose on both sides of the gutter; a table has short cells on at least one."""
    sides = [box for box in run if box.x < x], [box for box in run if box.x >= x]
    if not all(sides):
        return 0
    left, right = around(sides[0]), around(sides[1])
    if left.top >= right.bottom or right.top >= left.bottom:
        return 0
    score = 0
    for side, nearest in zip(sides, (-1, 0), strict=True):
        lines = lines_of(b for b in side if not (isinstance(b, Piece) and is_marker(b.text)))
        prose = sum(_weight(line[nearest]) for line in lines)
        if prose < max(2, 0.25 * len(lines)):
            return 0
        score += prose
    # Of gutters that are about as long, the leftmost is cut first.
    return score - x / 1000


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
    following = next((box for box in crossing if box.y > run[-1].y), None)
    for before, line in pairwise(lines[-3:]):
        gap = line.top - before.bottom
        if following and gap > max(line.height, following.top - lines[-1].bottom):
            bottom = min(bottom, line.top)
    return Box(x, top, x, bottom)
