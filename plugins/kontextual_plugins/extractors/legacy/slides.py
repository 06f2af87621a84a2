"""Put the shapes of a slide in the order in which a person reads them."""

from collections.abc import Iterable
from typing import NamedTuple

from kontextual_plugins.extractors.legacy.content import Item, Paragraph, Role

_SAME_ROW = 10  # Points by which the tops of shapes that stand side by side may differ.


class Placed(NamedTuple):
    """A shape's content and its top left corner in points."""

    top: float
    left: float
    items: list[Item]
    is_title: bool = False


def reading_order(shapes: Iterable[Placed]) -> list[Item]:
    """Titles first, then rows of shapes from the top, each from the left."""
    keyed, row = [], None
    for shape in sorted((shape for shape in shapes if shape.items), key=lambda shape: shape.top):
        if row is None or shape.top - row > _SAME_ROW:
            row = shape.top
        keyed.append(((not shape.is_title, row, shape.left), shape.items))
    return [item for _, items in sorted(keyed, key=lambda pair: pair[0]) for item in items]


def title(items: Iterable[Item]) -> list[Item]:
    """The paragraphs of a title shape as one heading."""
    lines = [item for item in items if isinstance(item, Paragraph) and item.text.strip()]
    text, links = " ".join(p.text for p in lines), [link for p in lines for link in p.links]
    return [Paragraph(text, Role("heading"), links)] if lines else []
