"""Put a Word document together: headers, the body with its notes, endnotes, footers."""

from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Literal

from kontextual import DocumentBuilder, Locator, NormalizedDocument
from kontextual_plugins.extractors.word.definitions import document_properties
from kontextual_plugins.extractors.word.markup import VAL, unwrapped
from kontextual_plugins.extractors.word.notes import Notes
from kontextual_plugins.extractors.word.numbering import Numbering
from kontextual_plugins.extractors.word.pages import page_numbers
from kontextual_plugins.extractors.word.story import Shared, Story
from kontextual_plugins.extractors.word.styles import Styles
from kontextual_plugins.reading.content import Item, Note, Unread, damage
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, R, W
from kontextual_plugins.reading.ooxml.parts import Package, Part
from kontextual_plugins.reading.roles import with_listings
from kontextual_plugins.reading.writer import Writer

_TEXT_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")


def read_document(document: DocumentBuilder) -> NormalizedDocument:
    package = Package(document.source, losses=[])
    main = package.main
    body = _body(main)
    document.fields = document_properties(package)
    shared = Shared(Styles(main), Numbering(main), Notes(main, body), Graphics())
    story, writer = Story(main, shared), Writer(document)

    writer.write(_margins("header", body, main, shared))
    writer.write(_pages(list(unwrapped(body)), story))
    writer.locator = None
    writer.write(map(story.note, shared.notes.uncited()))
    writer.write(_margins("footer", body, main, shared))
    writer.write([*_unread_parts(main), *package.macros()])
    return writer.finish(package.losses)


def _body(main: Part) -> Element:
    bodies = main.xml().findall(W + "body")
    if not bodies:
        raise main.package.refusal("Its main part is not a Word document.")
    for further in bodies[1:]:  # Report generators write several, and Word shows them all.
        bodies[0].extend(list(further))
    return bodies[0]


def _pages(blocks: list[Element], story: Story) -> Iterator[Item | Locator]:
    """The body's items, each page's behind its locator if the pages are known."""
    numbers = page_numbers(story.part.package, blocks) or [0] * len(blocks)
    placed = zip(numbers + numbers[-1:], story.read_each(blocks), strict=False)
    for number, group in groupby(placed, itemgetter(0)):
        if number:
            yield Locator(page=number)
        yield from with_listings(chain.from_iterable(items for _, items in group))


def _margins(
    kind: Literal["header", "footer"], body: Element, main: Part, shared: Shared
) -> list[Note]:
    references = body.iter(f"{W}{kind}Reference")
    parts = {part.name: part for found in references if (part := main.follow(found.get(R + "id")))}
    return [Note(kind, Story(part, shared).content(part.xml())) for part in parts.values()]


def _unread_parts(main: Part) -> Iterator[Unread]:
    for id_, found in main.relationships.items():
        if found.kind in _TEXT_PARTS and not main.follow(id_):
            yield damage(f"The part {found.target} is missing from the file.", found.kind)
    for glossary in main.related("glossaryDocument"):
        if any(found.get(VAL) != "placeholder" for found in glossary.xml().iter(W + "gallery")):
            yield Unread("building_block", "The template's building blocks were not read.")
