"""SmartArt, as the nested list that its author typed."""

from collections import defaultdict

from kontextual_plugins.reading.content import Item, Paragraph
from kontextual_plugins.reading.ooxml.names import DGM, Element, integer
from kontextual_plugins.reading.ooxml.text import drawing_text


def diagram_items(data: Element) -> list[Item]:
    """A list item for each node of a diagram's data part, under the node that it belongs to."""
    points = {point.get("modelId"): point for point in data.iter(DGM + "pt")}
    children: dict[str | None, list[str]] = defaultdict(list)
    for edge in sorted(data.iter(DGM + "cxn"), key=lambda edge: integer(edge.get("srcOrd"))):
        if edge.get("type", "parOf") == "parOf":
            # The arrows before and after a node can carry text too.
            ends = (edge.get("parTransId"), edge.get("destId"), edge.get("sibTransId"))
            children[edge.get("srcId")] += filter(None, ends)
    # The root goes on top of the stack; what it does not reach follows at the first level.
    ids = sorted(points, key=lambda id_: points[id_].get("type") != "doc")
    pending = [(id_, 1) for id_ in reversed(ids)]
    items: list[Item] = []
    while pending:
        id_, level = pending.pop()
        if (point := points.pop(id_, None)) is None:
            continue
        if text := drawing_text(point):
            items.append(Paragraph("list_item", text, level=level))
        below = min(level + bool(text), 9)
        pending += [(child, below) for child in reversed(children[id_])]
    return items
