"""Turn the paragraphs and tables of one part (the body, a header, the notes) into passages."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kontextual_plugins.extractors.word.line import Line
from kontextual_plugins.extractors.word.markup import REMOVED, child, setting, unwrapped
from kontextual_plugins.extractors.word.notes import Note, Notes
from kontextual_plugins.extractors.word.numbering import Numbering
from kontextual_plugins.extractors.word.styles import Style, Styles
from kontextual_plugins.extractors.word.tables import read_table
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, M, R, W
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.passages import Passage, merged

_PARAGRAPH = W + "p"


@dataclass
class Shared:
    """What all stories of a document have in common.

    `asides` are the notes, comments and hidden text that wait for a place after the block, list
    or table in which they were met.
    """

    styles: Styles
    numbering: Numbering
    notes: Notes
    graphics: Graphics
    asides: list[Passage] = field(default_factory=list)
    title: str | None = None


class Story:
    def __init__(self, part: Part, shared: Shared) -> None:
        self.part = part
        self.styles = shared.styles
        self._shared = shared

    def read(self, elements: Iterable[Element]) -> list[Passage]:
        """The passages of a run of paragraphs and tables."""
        passages: list[Passage] = []
        line = None
        for element in elements:
            if element.tag == _PARAGRAPH:
                properties = child(element, "pPr")
                style = self.styles[setting(properties, "pStyle")].formatted(properties)
                line = line or Line(self)
                line.read(element, style.hidden)
                if not runs_on(properties):
                    passages += self._paragraph(line, style)
                    line = None
            elif found := self._other(element):
                passages += (self._paragraph(line, Style()) if line else []) + found
                line = None
        return passages + self._paragraph(line, Style()) if line else passages

    def content(self, container: Element) -> list[Passage]:
        return self.read(unwrapped(container))

    def drawing(self, element: Element) -> list[Passage]:
        return self._shared.graphics.read(element, self.part, self._text_box)

    def embed(self, element: Element) -> list[Passage]:
        return self._shared.graphics.embed(self.part, element.get(R + "id"))

    def cite(self, kind: str, reference: Element) -> str:
        """The mark that stands for a note in the text. Endnotes wait for the end."""
        mark, note = self._shared.notes.cite(kind, reference)
        if note:
            self._shared.asides.append(self.note(note))
        return mark

    def note(self, note: Note) -> Passage:
        content = Story(note.part, self._shared).content(note.element)
        return merged("comment" if note.kind == "comment" else "note", content, note.label)

    def _text_box(self, box: Element) -> list[Passage]:
        if box.tag == W + "txbxContent":
            return self.content(box)
        return [Passage("paragraph", drawing_text(box))]

    def _other(self, element: Element) -> list[Passage]:
        tag = element.tag
        if tag == W + "tbl":
            return read_table(element, self.content)
        if tag == W + "altChunk":  # HTML, RTF or a document, which Word merges in on opening
            return self.embed(element)
        if tag in (M + "oMath", M + "oMathPara"):
            return [Passage("equation", equation_text(element))]
        if tag == W + "r":  # outside any paragraph, as a content control around a cell leaves it
            line = Line(self)
            line.read([element])
            return self._paragraph(line, Style())
        is_wrapper = tag not in REMOVED and next(element.iter(_PARAGRAPH), None) is not None
        return self.content(element) if is_wrapper else []

    def _paragraph(self, line: Line, style: Style) -> list[Passage]:
        text, hidden = line.finish()
        if hidden.strip():
            self._shared.asides.append(Passage("paragraph", hidden, hidden=True))
            if not text.strip():  # Word neither shows nor counts it
                return line.anchored
        passage = Passage(style.kind, text, line.links, style.level)
        if number := self._shared.numbering.advance(style):
            passage.marker = number.marker
            if style.kind in ("paragraph", "list_item"):
                passage.kind = "list_item"
                passage.level = max(number.depth + 1, style.level)
        elif style.kind == "list_item" and style.list_id == "0":
            passage.kind = "paragraph"
        elif line.is_equation(text):
            passage.kind = "equation"
        if style.is_title and not self._shared.title:
            self._shared.title = text.strip()
        if text.strip() or line.links or style.kind == "code":
            return [passage, *line.anchored]
        return line.anchored


def runs_on(properties: Element | None) -> bool:
    """Whether a paragraph continues in the next: its end was deleted, or it is a drop cap."""
    if properties is None:
        return False
    frame, mark = child(properties, "framePr"), child(properties, "rPr")
    if frame is not None and frame.get(W + "dropCap") in ("drop", "margin"):
        return True
    return mark is not None and next(mark.iterchildren(*REMOVED), None) is not None
