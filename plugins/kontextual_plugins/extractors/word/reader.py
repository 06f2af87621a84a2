"""Put a Word document together: headers, the body with its notes, endnotes, footers."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from kontextual import ExtractionError, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.extractors.word.definitions import document_properties
from kontextual_plugins.extractors.word.markup import VAL, child, setting, unwrapped
from kontextual_plugins.extractors.word.notes import Notes
from kontextual_plugins.extractors.word.numbering import Numbering
from kontextual_plugins.extractors.word.pages import page_numbers
from kontextual_plugins.extractors.word.story import Shared, Story, runs_on
from kontextual_plugins.extractors.word.styles import Styles
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, R, W
from kontextual_plugins.reading.ooxml.output import Output
from kontextual_plugins.reading.ooxml.parts import Package, Part
from kontextual_plugins.reading.passages import Passage, merged

_TEXT_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")


def read_document(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    package = Package(source)
    main = package.main
    body = _body(main)
    output = Output(source, info)
    output.document.fields = document_properties(package)
    shared = Shared(Styles(main), Numbering(main), Notes(main, body), Graphics(output))
    story = Story(main, shared)

    output.write(_furniture("header", body, main, shared))
    shared.title = None
    _write_body(list(unwrapped(body)), story, shared, output)
    notes = [story.note(note) for note in shared.notes.remaining()]
    footers = _furniture("footer", body, main, shared)
    output.write(notes + shared.asides + footers)
    _list_unread_parts(main, output)
    return output.finish(package, shared.title)


def _body(main: Part) -> Element:
    bodies = main.xml().findall(W + "body")
    if not bodies:
        raise ExtractionError("extraction.corrupt", "Its main part is not a Word document.")
    for further in bodies[1:]:  # Report generators write several, and Word shows them all.
        bodies[0].extend(list(further))
    return bodies[0]


def _list_unread_parts(main: Part, output: Output) -> None:
    for id_, found in main.relationships.items():
        if found.kind in _TEXT_PARTS and not main.follow(id_):
            output.unread(found.kind, f"The part {found.target} is missing from the file.")
    for glossary in main.related("glossaryDocument"):
        if any(found.get(VAL) != "placeholder" for found in glossary.xml().iter(W + "gallery")):
            output.unread("building_block", "The template's building blocks were not read.")


def _write_body(blocks: list[Element], story: Story, shared: Shared, output: Output) -> None:
    """Write each footnote and comment after the paragraph, list or table that cites it."""
    pages = page_numbers(story.part.package, blocks)
    waiting: list[tuple[Locator | None, list[Passage]]] = []
    for start, end in _groups(blocks, story.styles):
        locator = output.locator = Locator(page=pages[start]) if pages else None
        passages = _joined_code(story.read(blocks[start:end]))
        if passages and passages[0].kind != "list_item":
            _write_waiting(waiting, output)
            output.locator = locator
        output.write(passages)
        if shared.asides:
            waiting.append((locator, shared.asides))
            shared.asides = []
    _write_waiting(waiting, output)
    output.locator = None


def _write_waiting(waiting: list[tuple[Locator | None, list[Passage]]], output: Output) -> None:
    for locator, asides in waiting:
        output.locator = locator
        output.write(asides)
    waiting.clear()


def _groups(blocks: list[Element], styles: Styles) -> Iterator[tuple[int, int]]:
    """The ranges of blocks to read together: joined paragraphs, and the lines of a listing."""
    start = 0
    for index, block in enumerate(blocks):
        if block.tag == W + "p":
            properties = child(block, "pPr")
            if runs_on(properties):
                continue
            if styles[setting(properties, "pStyle")].kind == "code" and index + 1 < len(blocks):
                following = setting(child(blocks[index + 1], "pPr"), "pStyle")
                if styles[following].kind == "code":
                    continue
        elif block.tag.startswith(W + "bookmark") or block.tag.endswith(("RangeStart", "RangeEnd")):
            continue
        yield start, index + 1
        start = index + 1
    if start < len(blocks):
        yield start, len(blocks)


def _joined_code(passages: list[Passage]) -> list[Passage]:
    joined = []
    for is_code, group in groupby(passages, key=lambda passage: passage.kind == "code"):
        found = list(group)
        if is_code:
            links = [link for line in found for link in line.links]
            found = [Passage("code", "\n".join(line.text for line in found), links)]
        joined += found
    return joined


def _furniture(
    kind: Literal["header", "footer"], body: Element, main: Part, shared: Shared
) -> list[Passage]:
    """Each different header or footer, once."""
    references = body.iter(f"{W}{kind}Reference")
    parts = {part.name: part for found in references if (part := main.follow(found.get(R + "id")))}
    passages = [merged(kind, Story(part, shared).content(part.xml())) for part in parts.values()]
    return list({(passage.text, *passage.links): passage for passage in passages}.values())
