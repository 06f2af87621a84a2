"""The order in which a person reads the boxes on a slide: column by column, top to bottom."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from kontextual_plugins.reading.content import Item, blocks, plain_text

# Boxes are drawn larger than their text, so neighbours may overlap by this share of their size.
_SLACK = 0.12
# These two keep the time linear on a slide of thousands of shapes.
_DEEPEST = 12
_LOOK_BACK = 50
_LABEL_WIDTH = 0.6  # of the width of what it labels


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Placed(NamedTuple):
    box: Box
    items: list[Item]
    is_title: bool = False


def reading_order(shapes: Iterable[Placed]) -> list[Item]:
    """Titles first, then the other shapes as they stand in columns and rows."""
    titles, texts, others = [], [], []
    for shape in shapes:
        if shape.is_title:
            titles.append(shape)
        elif blocks(shape.items):
            texts.append(shape)
        else:  # A picture or a footer says nothing about the columns of the text.
            others.append(shape)
    return [item for shape in titles + _ordered(texts, 0) + others for item in shape.items]


def _ordered(shapes: list[Placed], depth: int) -> list[Placed]:
    """Cut the slide along its empty strips, again and again."""
    shapes = sorted(shapes, key=lambda shape: (shape.box.top, shape.box.left))
    if len(shapes) < 2 or depth == _DEEPEST:
        return shapes
    columns, rows = _columns(shapes), _rows(shapes)
    if len(columns) > 1:
        pieces = _side_by_side(rows, columns)
    elif len(rows) > 1:
        pieces = _sections(rows)
    else:  # one lies across the others, as a backdrop does
        pieces = [shapes[:1], shapes[1:]]
    return [shape for piece in pieces for shape in _ordered(piece, depth + 1)]


def _columns(shapes: list[Placed]) -> list[list[Placed]]:
    return _split([(shape.box.left, shape.box.right, shape) for shape in shapes])


def _rows(shapes: list[Placed]) -> list[list[Placed]]:
    return _split([(shape.box.top, shape.box.bottom, shape) for shape in shapes])


def _split(extents: list[tuple[float, float, Placed]]) -> list[list[Placed]]:
    cores = [(a + (b - a) * _SLACK, b - (b - a) * _SLACK, shape) for a, b, shape in extents]
    pieces: list[list[Placed]] = []
    reach = float("-inf")
    for start, end, shape in sorted(cores, key=lambda core: core[0]):
        if start > reach:
            pieces.append([])
        pieces[-1].append(shape)
        reach = max(reach, end)
    return pieces


def _side_by_side(rows: list[list[Placed]], columns: list[list[Placed]]) -> list[list[Placed]]:
    """Columns, but for a headline above them all, a footnote below them, or labelled rows."""
    if len(rows) > 1 and len(rows[0]) == 1:
        return [rows[0], list(chain(*rows[1:]))]
    if len(rows) > 1 and len(rows[-1]) == 1 and rows[-1] in columns:
        return [list(chain(*rows[:-1])), rows[-1]]
    return rows if _are_labelled_rows(rows, columns) else columns


def _sections(rows: list[list[Placed]]) -> list[list[Placed]]:
    """Keep rows together while they stand in the same columns, as headings and their points do."""
    sections = [list(rows[0])]
    for row in rows[1:]:
        recent = sections[-1][-_LOOK_BACK:]
        if len(_columns(recent)) > 1 and len(_columns(recent + row)) > 1:
            sections[-1] += row
        else:
            sections.append(list(row))
    return sections if len(sections) > 1 else rows


def _are_labelled_rows(rows: list[list[Placed]], columns: list[list[Placed]]) -> bool:
    """Whether each box of the first column, a date or a term, introduces what stands beside it."""
    labels = columns[0]
    if len(rows) < 2 or len(labels) != len(rows) or any(len(row) < 2 for row in rows):
        return False
    if all(plain_text(label.items).endswith(":") for label in labels[1:]):
        return True
    return _width(labels) <= _LABEL_WIDTH * max(map(_width, columns[1:]))


def _width(column: list[Placed]) -> float:
    return max(shape.box.right - shape.box.left for shape in column)
