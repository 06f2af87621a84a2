"""Finish the layout of a document's pages, and write their parts as its blocks."""

from collections.abc import Callable
from typing import Any

from msgspec import structs

from kontextual import DocumentBuilder, Locator
from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.layout.headings import mark_headings
from kontextual_plugins.reading.layout.joining import join_parts
from kontextual_plugins.reading.layout.parts import Grid, Part, Sheet
from kontextual_plugins.reading.layout.roles import assign_roles, body_style

Outline = list[dict[str, Any]]


def finish(sheets: list[Sheet], outline: Outline) -> None:
    """The stages that need all pages."""
    body = body_style(sheets)
    assign_roles(sheets, body)
    mark_headings(sheets, body, outline)
    join_parts(sheets)


def write(
    sheets: list[Sheet],
    document: DocumentBuilder,
    locate: Callable[[Sheet, Box], Locator] = Sheet.locate,
) -> None:
    blocks: dict[int, int | None] = {}
    for sheet in sheets:
        for part in sheet.parts:
            locator = locate(sheet, part)
            if part.continued:
                more = tuple(locate(*place) for place in part.continued)
                locator = structs.replace(locator, continued=more)
            blocks[id(part)] = _add(part, locator, document)
        for link in sheet.links:
            document.link(link.target, link.text, block=blocks.get(id(link.part)))
        for text, box in sheet.comments:
            document.block("comment", text, locate(sheet, box))


def _add(part: Part, locator: Locator, document: DocumentBuilder) -> int | None:
    if isinstance(part, Grid):
        header, rows = (part.rows[0], part.rows[1:]) if part.head else (None, part.rows)
        more = max(part.head - 1, 0)
        return document.table(rows, header, header_rows=more, spans=part.spans, locator=locator)
    if part.kind == "heading":
        return document.heading(part.as_printed, part.level, locator)
    if part.kind == "list_item":
        return document.list_item(part.text, part.level, part.marker, locator)
    if part.kind == "code":
        return document.code(part.text, None, locator)
    return document.block(part.kind, part.as_printed, locator)
