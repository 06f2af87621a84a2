"""Each page of a Visio drawing: the text of its shapes, and which of them its connectors join."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zipfile import ZipFile

from lxml import etree
from vsdx import VisioFile

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.reading.faults import failing_as
from kontextual_plugins.reading.ooxml.parts import Package
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.plain import clean
from kontextual_plugins.reading.scratch import scratch_folder

LONGEST_END = 200  # Characters of a shape's text in the table of connectors, where it may repeat.


def read_vsdx(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    losses: list[str] = []
    document, package = DocumentBuilder(source, info), Package(source, losses)
    with suppress(ExtractionError):  # Damaged properties are no reason to lose the text.
        document.fields |= properties(package)
    pages = _open(source, package).pages
    size = 0
    for number, page in enumerate(pages, 1):
        place, texts = Locator(page=number), {}
        try:
            document.heading(clean(page.name), 1, place)
            for shape in _shapes(page):
                texts[shape.ID] = text = _text(shape)
                size += len(text)  # Any number of shapes may inherit one text.
                source.limits.check_container(0, size)
                document.paragraph(text, place)
                if shape.shape_type == "Foreign":
                    document.unsupported("object", "A picture or object is not read.", place)
            if rows := list(_connections(page, texts)):
                document.table(rows, ["From", "To", "Label"], locator=place)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            message = f"Page {number} is damaged, so shapes are missing."
            document.unsupported("page", message, place, "extraction.corrupt")
    for message in dict.fromkeys(losses):
        document.unsupported("damage", message, code="extraction.corrupt")
    document.title = document.fields.get("title")
    document.fields["page_count"] = len(pages)
    return document.build(confidence=0.9 if losses else 1.0)


def _open(source: Source, package: Package) -> Any:
    """The library takes only a path, and trusts its parts. So it gets a mended copy."""
    with scratch_folder() as folder:
        with ZipFile(path := folder / "drawing.vsdx", "w") as copy:
            for name in dict.fromkeys(package.zip.namelist()):
                with suppress(ExtractionError):
                    if name.endswith((".xml", ".rels")) and (part := package.part(name)):
                        copy.writestr(name, etree.tostring(part.xml()))
        with failing_as(ExtractionError("extraction.corrupt", "Its pages are missing or damaged.")):
            return VisioFile(str(path))


def _shapes(parent: Any) -> Iterator[Any]:
    for shape in parent.child_shapes:
        yield shape
        if shape.shape_type == "Group":
            yield from _shapes(shape)


def _text(shape: Any) -> str:
    with suppress(IndexError):  # It would inherit from a master that is empty.
        return clean(shape.text.replace("\u2028", "\n")).replace("\ufffc", "").strip()
    return ""


def _connections(page: Any, texts: dict[str, str]) -> Iterator[list[str]]:
    ends: dict[str, dict[str, str]] = defaultdict(dict)
    for glue in page.connects:
        ends[glue.from_id][glue.from_rel] = texts.get(glue.to_id, "")[:LONGEST_END]
    for connector, end in ends.items():
        row = [end.get("BeginX", ""), end.get("EndX", ""), texts.get(connector, "")]
        if row[0] and row[1]:
            yield [" ".join(cell.split()) for cell in row]
