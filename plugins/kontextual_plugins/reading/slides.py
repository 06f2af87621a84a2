"""Put the shapes of a slide in the order in which a person reads them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kontextual_plugins.reading import slide_order
from kontextual_plugins.reading.content import Item, Paragraph, Role
from kontextual_plugins.reading.passages import Passage


class Placed(NamedTuple):
    box: slide_order.Box
    items: list[Item]
    is_title: bool = False


def reading_order(shapes: Iterable[Placed]) -> list[Item]:
    """Titles first, then the other shapes as they stand in columns and rows."""
    titles: list[Item] = []
    others: list[slide_order.Placed] = []
    contents: dict[int, list[Item]] = {}
    for box, items, is_title in shapes:
        if is_title:
            titles += items
        elif items:
            ending = items[-1].text if isinstance(items[-1], Paragraph) else ""
            others.append(slide_order.Placed(box, [Passage("paragraph", ending)], 0))
            contents[id(others[-1])] = items
    ordered = slide_order.reading_order(others)
    return titles + [item for shape in ordered for item in contents[id(shape)]]


def title(items: Sequence[Item]) -> list[Item]:
    """The paragraphs of a title shape as one heading, and whatever else it holds."""
    lines = [item for item in items if isinstance(item, Paragraph)]
    text, links = " ".join(p.text for p in lines), [link for p in lines for link in p.links]
    rest = [item for item in items if not isinstance(item, Paragraph)]
    return [Paragraph(text, Role("heading"), links), *rest]
