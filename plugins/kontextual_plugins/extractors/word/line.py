"""The runs of a paragraph as it reads with all tracked changes accepted."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kontextual_plugins.extractors.word.markup import REMOVED, VAL, child, setting, switch
from kontextual_plugins.reading.fields import Field, check_box, with_anchor
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.marks import Marks
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.names import MC, Element, M, R, W, chosen, integer
from kontextual_plugins.reading.symbols import symbol

if TYPE_CHECKING:
    from kontextual_plugins.extractors.word.story import Story

_RUN, _TEXT, _FORMAT = W + "r", W + "t", W + "rPr"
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


class WordLine(Line):
    def __init__(self, story: "Story") -> None:
        super().__init__()
        self._story = story

    def read(self, container: Iterable[Element], marks: Marks) -> None:
        """Add the content of a paragraph, or of anything in it that wraps runs."""
        for element in container:
            tag = element.tag
            if tag == _RUN:
                self._run(element, marks)
            elif tag not in _SKIPPED:
                self._other(element, marks)

    def _other(self, element: Element, marks: Marks) -> None:
        tag, start = element.tag, self.position
        if tag in (M + "oMath", M + "oMathPara"):
            self.add_equation(equation_text(element))
        elif tag in (W + "p", W + "tbl"):  # against the schema, but Word opens it
            self.attach(self._story.read([element]))
        elif tag == MC + "AlternateContent":
            self.read(chosen(element), marks)
        elif tag == W + "subDoc":
            self.attach(self._story.embed(element))
        elif tag == W + "fldSimple":
            self.begin_field(Field([element.get(W + "instr", "")], result=[]))
            self.read(element, marks)
            self.end_field()
        else:
            self.read(element, marks)
            if tag == W + "hyperlink":
                url = self._story.part.url(element.get(R + "id"))
                self.link(with_anchor(url, element.get(W + "anchor")), start)

    def _run(self, run: Element, marks: Marks) -> None:
        for element in run:
            tag = element.tag
            if tag == _TEXT:
                self.add(element.text or "", marks)
            elif tag == _FORMAT:
                marks = self._story.styles.marked(marks, element)
            elif tag in _CHARACTERS:
                self.add(_CHARACTERS[tag], marks)
            else:
                self._special(element, marks)

    def _special(self, element: Element, marks: Marks) -> None:
        tag = element.tag
        if tag == W + "fldChar":
            self._field_mark(element)
        elif tag == W + "instrText":
            if self.field and self.field.result is None:
                self.add(element.text or "")
        elif tag in _DRAWINGS:
            self.attach(self._story.drawing(element))
        elif tag in _REFERENCES:
            label, notes = self._story.cite(_REFERENCES[tag], element)
            self.cite(label, notes, marks)
        elif tag in (W + "sym", _EMOJI):
            self.add(_symbol(element), marks)
        elif tag == MC + "AlternateContent":
            self._run(chosen(element), marks)
        elif tag == W + "ruby":
            start = self.position
            for base in element.iterchildren(W + "rubyBase"):
                self.read(base, marks)
            texts = element.iterfind(f"{W}rt//{_TEXT}")
            self.add_reading("".join(text.text or "" for text in texts), start)
        else:
            self._other(element, marks)

    def _field_mark(self, mark: Element) -> None:
        kind = mark.get(W + "fldCharType")
        if kind == "begin":
            self.begin_field(Field(value=_form_value(child(mark, "ffData"))))
        elif kind == "separate":
            self.begin_result()
        else:
            self.end_field()


def _form_value(form: Element | None) -> str:
    if (box := child(form, "checkBox")) is not None:
        checked = switch(box, "checked")
        return check_box(switch(box, "default") if checked is None else checked)
    if (menu := child(form, "ddList")) is not None:
        entries = dict(enumerate(menu.iterchildren(W + "listEntry")))
        entry = entries.get(integer(setting(menu, "result") or setting(menu, "default")))
        return "" if entry is None else entry.get(VAL, "")
    return ""


def _symbol(element: Element) -> str:
    namespace = element.tag.partition("}")[0] + "}"
    try:
        code = int(element.get(namespace + "char", ""), 16)
        is_surrogate = 0xD800 <= code <= 0xDFFF
        return "" if is_surrogate else symbol(element.get(namespace + "font", ""), code)
    except (ValueError, OverflowError):
        return ""
