"""What a slide consists of in any format, and the order in which that is written."""

from collections.abc import Iterable

from msgspec import Struct

from kontextual import Locator
from kontextual_plugins.reading.content import (
    Item,
    Note,
    Paragraph,
    Table,
    damage,
    merged,
    paragraphs,
)
from kontextual_plugins.reading.writer import Writer


class Slide(Struct):
    """`items` are its shapes in reading order, and `notes` those of its notes page.

    `fixed` is what its master shows on every slide.
    """

    items: list[Item] = []
    fixed: list[Item] = []
    notes: list[Item] = []
    comments: list[Item] = []
    hidden: bool = False


def title(items: Iterable[Item]) -> list[Item]:
    """The paragraphs of a title shape as one heading, and whatever else it holds."""
    heading, rest = merged("heading", items)
    return [heading, *rest]


def write_slides(writer: Writer, slides: Iterable[Slide | None], as_pages: bool = False) -> None:
    """None stands for a slide that is lost. A drawing has its slides `as_pages`."""
    number = 0
    for number, slide in enumerate(slides, 1):
        slide = slide or Slide([damage(f"Slide {number} is missing from the file.", "slide")])
        page, position = (number, None) if as_pages else (None, number)
        writer.locator = Locator(page=page, slide=position, hidden=slide.hidden)
        for first in paragraphs(slide.items[:1]) if number == 1 else ():
            first.is_title = first.kind == "heading"
        writer.write(_items(slide))
    writer.locator = None
    writer.document.fields["page_count" if as_pages else "slide_count"] = number


def _items(slide: Slide) -> list[Item]:
    content = [item for item in slide.items if not _is_margin(item)]
    margins = list(filter(_is_margin, slide.items))
    fixed = [Note("footer", [i]) if isinstance(i, Paragraph | Table) else i for i in slide.fixed]
    # The headers and footers of the notes page cannot stand in a note, so they follow it.
    return [*content, *margins, *fixed, Note("note", slide.notes), *slide.comments]


def _is_margin(item: Item) -> bool:
    return isinstance(item, Note) and item.kind in ("header", "footer")
