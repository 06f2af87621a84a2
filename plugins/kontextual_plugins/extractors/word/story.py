"""Read the paragraphs and tables of one part: the body, a header or the notes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kontextual_plugins.extractors.word.line import WordLine
from kontextual_plugins.extractors.word.markup import REMOVED, child, children, unwrapped
from kontextual_plugins.extractors.word.notes import Notes, StoredNote
from kontextual_plugins.extractors.word.numbering import Numbering
from kontextual_plugins.extractors.word.styles import Style, Styles
from kontextual_plugins.extractors.word.tables import read_table
from kontextual_plugins.reading.content import Item, Note, Paragraph, comment
from kontextual_plugins.reading.marks import PLAIN
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, M, R, W
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.roles import BODY

_PARAGRAPH = W + "p"


class Shared(NamedTuple):
    """What all stories of a document have in common."""

    styles: Styles
    numbering: Numbering
    notes: Notes
    graphics: Graphics


class Story:
    def __init__(self, part: Part, shared: Shared) -> None:
        self.part = part
        self.styles = shared.styles
        self._shared = shared

    def read(self, elements: Iterable[Element]) -> list[Item]:
        return [item for items in self.read_each(elements) for item in items]

    def read_each(self, elements: Iterable[Element]) -> Iterator[list[Item]]:
        """For each paragraph or table, the items that end with it; then any that are left."""
        line = WordLine(self)
        for element in elements:
            if element.tag == _PARAGRAPH:
                properties = children(child(element, "pPr"))
                style = self.styles.of_paragraph(properties)
                line.read(element, style.marks)
                yield [] if _runs_on(properties) else self._end(line, style)
            else:
                found = self._other(element)
                yield found and line.end() + found
        yield line.end()

    def content(self, container: Element) -> list[Item]:
        return self.read(unwrapped(container))

    def drawing(self, element: Element) -> list[Item]:
        return self._shared.graphics.read(element, self.part, self._text_box)

    def embed(self, element: Element) -> list[Item]:
        return self._shared.graphics.embed(self.part, element.get(R + "id"))

    def cite(self, kind: str, reference: Element) -> tuple[str, list[Item]]:
        """The mark that stands for a note in the text, and the note if it is new."""
        label, stored = self._shared.notes.cite(kind, reference)
        return label, [self.note(stored, label)] if stored else []

    def note(self, stored: StoredNote, label: str = "") -> Note:
        items = Story(stored.part, self._shared).content(stored.element)
        if stored.kind == "comment":
            return comment(stored.element.get(W + "author", ""), items)
        return Note("note", items, label, for_the_end=stored.kind == "endnote")

    def _text_box(self, box: Element) -> list[Item]:
        if box.tag == W + "txbxContent":
            return self.content(box)
        return [Paragraph("paragraph", drawing_text(box))]

    def _other(self, element: Element) -> list[Item]:
        tag = element.tag
        if tag == W + "tbl":
            return read_table(element, self.content)
        if tag == W + "altChunk":  # HTML, RTF or a document, which Word merges in on opening
            return self.embed(element)
        if tag in (M + "oMath", M + "oMathPara"):
            return [Paragraph("equation", equation_text(element))]
        if tag == W + "r":  # outside any paragraph, as a content control around a cell leaves it
            line = WordLine(self)
            line.read([element], PLAIN)
            return self._end(line, Style())
        is_wrapper = tag not in REMOVED and next(element.iter(_PARAGRAPH), None) is not None
        return self.content(element) if is_wrapper else []

    def _end(self, line: WordLine, style: Style) -> list[Item]:
        line.end_fields()  # so that a field which never ends cannot swallow the document
        return line.end(BODY if line.is_hidden else self._shared.numbering.role(style))


def _runs_on(properties: dict[str, Element]) -> bool:
    """Whether a paragraph continues in the next: its end was deleted, or it is a drop cap."""
    frame, mark = properties.get(W + "framePr"), properties.get(W + "rPr")
    if frame is not None and frame.get(W + "dropCap") in ("drop", "margin"):
        return True
    return mark is not None and not REMOVED.isdisjoint([found.tag for found in mark])
