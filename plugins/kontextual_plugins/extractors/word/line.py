"""The text of a paragraph as it reads with all tracked changes accepted."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kontextual_plugins.extractors.word.fields import Field, with_anchor
from kontextual_plugins.extractors.word.markup import REMOVED, VAL, child
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.names import MC, Element, M, R, W, chosen, is_on
from kontextual_plugins.reading.passages import Link, Passage
from kontextual_plugins.reading.symbols import superscript, symbol_text, visible

if TYPE_CHECKING:
    from kontextual_plugins.extractors.word.story import Story

_RUN, _TEXT, _FORMAT = W + "r", W + "t", W + "rPr"
_STYLE, _VANISH, _ALIGN, _FONTS = W + "rStyle", W + "vanish", W + "vertAlign", W + "rFonts"
_SKIPPED = {W + "pPr", W + "sdtPr", W + "sdtEndPr", W + "proofErr", *REMOVED}
_CHARACTERS = {
    W + "tab": "\t",
    W + "ptab": "\t",
    W + "br": "\n",
    W + "cr": "\n",
    W + "noBreakHyphen": "-",
}
_DRAWINGS = {W + name for name in ("drawing", "pict", "object", "contentPart")}
_REFERENCES = {W + f"{kind}Reference": kind for kind in ("footnote", "endnote", "comment")}
_EMOJI = "{http://schemas.microsoft.com/office/word/2015/wordml/symex}symEx"


class Line:
    """Collects one paragraph, or several that were joined. `anchored` is what floats beside it."""

    def __init__(self, story: "Story") -> None:
        self.links: list[Link] = []
        self.anchored: list[Passage] = []
        self._story = story
        self._pieces: list[str] = []
        self._hidden: list[str] = []
        self._equations: list[str] = []
        # Kept per paragraph, so that a field which never ends cannot swallow the document.
        self._fields: list[Field] = []
        self._in_instruction = 0

    def read(self, container: Iterable[Element], hidden: bool = False) -> None:
        """Add the content of a paragraph, or of anything in it that wraps runs."""
        for element in container:
            tag = element.tag
            if tag == _RUN:
                self._run(element, hidden)
            elif tag not in _SKIPPED:
                self._other(element, hidden)

    def finish(self) -> tuple[str, str]:
        """The text that shows, and the hidden text."""
        while self._fields:
            self._end_field()
        return visible("".join(self._pieces)), visible("".join(self._hidden))

    def is_equation(self, text: str) -> bool:
        return bool(self._equations) and text.split() == " ".join(self._equations).split()

    def _other(self, element: Element, hidden: bool) -> None:
        tag, start = element.tag, len(self._pieces)
        if tag in (M + "oMath", M + "oMathPara"):
            self._equations.append(equation_text(element))
            self._pieces.append(self._equations[-1])
        elif tag in (W + "p", W + "tbl"):  # against the schema, but Word opens it
            self.anchored += self._story.read([element])
        elif tag == MC + "AlternateContent":
            self.read(chosen(element), hidden)
        elif tag == W + "subDoc":
            self.anchored += self._story.embed(element)
        else:
            self.read(element, hidden)
            if tag == W + "hyperlink":
                url = self._story.part.url(element.get(R + "id"))
                self._link(with_anchor(url, element.get(W + "anchor")), start)
            elif tag == W + "fldSimple":
                self._link(Field(element.get(W + "instr", "")).target(), start)

    def _run(self, run: Element, hidden: bool) -> None:
        raised, font = False, None
        for element in run:
            tag = element.tag
            if tag == _TEXT:
                text = element.text or ""
                if font is not None and not text.isascii():
                    text = symbol_text(text, font.get(W + "ascii"))
                self._add(superscript(text) if raised else text, hidden)
            elif tag == _FORMAT:
                for found in element.iterchildren(_STYLE, _VANISH, _ALIGN, _FONTS):
                    if found.tag == _FONTS:
                        font = found
                    elif found.tag == _STYLE:
                        hidden = hidden or self._story.styles[found.get(VAL)].hidden
                    elif found.tag == _VANISH:
                        hidden = is_on(found.get(VAL, "1"))
                    else:
                        raised = found.get(VAL) == "superscript"
            elif tag in _CHARACTERS:
                self._add(_CHARACTERS[tag], hidden)
            else:
                self._special(element, hidden)

    def _special(self, element: Element, hidden: bool) -> None:
        tag = element.tag
        if tag == W + "fldChar":
            self._field_mark(element)
        elif tag == W + "instrText":
            if self._fields:
                self._fields[-1].instruction += element.text or ""
        elif tag in _DRAWINGS:
            self.anchored += self._story.drawing(element)
        elif tag in _REFERENCES:
            self._add(self._story.cite(_REFERENCES[tag], element), hidden)
        elif tag in (W + "sym", _EMOJI):
            self._add(_symbol(element), hidden)
        elif tag == MC + "AlternateContent":
            self._run(chosen(element), hidden)
        elif tag == W + "ruby":
            self._ruby(element, hidden)
        else:
            self._other(element, hidden)

    def _add(self, text: str, hidden: bool) -> None:
        if not self._in_instruction:
            (self._hidden if hidden else self._pieces).append(text)

    def _ruby(self, ruby: Element, hidden: bool) -> None:
        """The word, then its pronunciation in brackets."""
        for base in ruby.iterchildren(W + "rubyBase"):
            self.read(base, hidden)
        if reading := "".join(text.text or "" for text in ruby.iterfind(f"{W}rt//{_TEXT}")):
            self._add(f"({reading})", hidden)

    def _field_mark(self, mark: Element) -> None:
        kind = mark.get(W + "fldCharType")
        if kind == "begin":
            self._fields.append(Field(form=child(mark, "ffData")))
            self._in_instruction += 1
        elif self._fields and kind == "separate":
            self._begin_result(self._fields[-1])
        elif self._fields:
            self._end_field()

    def _begin_result(self, field: Field) -> int:
        if field.start is None:
            field.start = len(self._pieces)
            self._in_instruction -= 1
        return field.start

    def _end_field(self) -> None:
        field = self._fields.pop()
        start = self._begin_result(field)
        if start == len(self._pieces):
            self._add(field.unwritten_result(), hidden=False)
        self._link(field.target(), start)

    def _link(self, target: str | None, start: int) -> None:
        # A table of contents links every line to a bookmark that Word made up.
        if target and not target.startswith("#_Toc"):
            self.links.append(Link(target, visible("".join(self._pieces[start : start + 200]))))


def _symbol(element: Element) -> str:
    namespace = element.tag.partition("}")[0] + "}"
    try:
        code = int(element.get(namespace + "char", ""), 16)
        character = chr(code + 0xF000 if code < 0x100 else code)
    except (ValueError, OverflowError):
        return ""
    is_surrogate = 0xD800 <= code <= 0xDFFF
    return "" if is_surrogate else symbol_text(character, element.get(namespace + "font"))
