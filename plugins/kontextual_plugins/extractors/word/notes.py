"""Footnotes, endnotes and comments, numbered in the order in which the text cites them."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from kontextual_plugins.extractors.word.markup import REMOVED, child, setting
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.ooxml.names import Element, W, integer, is_on
from kontextual_plugins.reading.ooxml.parts import Part

_DEFAULT_FORMS = {"footnote": "decimal", "endnote": "lowerRoman"}


class Note(NamedTuple):
    """`label` goes before the text: the note's mark, or the comment's author."""

    kind: str
    part: Part
    element: Element
    label: str = ""


class Notes:
    def __init__(self, main: Part, body: Element) -> None:
        self._body = body
        self._counts: Counter[str] = Counter()
        self._endnotes: list[Note] = []
        self._uncited = {
            (kind, element.get(W + "id")): Note(kind, part, element, _author(element))
            for kind in ("footnote", "endnote", "comment")
            for part in main.related(f"{kind}s")[:1]
            for element in part.xml().iterchildren(W + kind)
            if element.get(W + "type", "normal") == "normal"  # the others are separator lines
        }

    def cite(self, kind: str, reference: Element) -> tuple[str, Note | None]:
        """The mark for the text, and the note if it belongs here and has not been given yet."""
        note = self._uncited.pop((kind, reference.get(W + "id")), None)
        if kind == "comment":
            return "", note
        mark = ""
        # A mark of the author's own, such as an asterisk, is ordinary text in both places.
        if not is_on(reference.get(W + "customMarkFollows")):
            form, start = self._formats[kind]
            mark = f"[{numeral(start + self._counts[kind], form)}]"
            self._counts[kind] += 1
            note = note and note._replace(label=f"{mark} ")
        if note and kind == "endnote":
            self._endnotes.append(note)
            return mark, None
        return mark, note

    def remaining(self) -> list[Note]:
        """The endnotes, then whatever nothing cites. A note goes with its deleted sentence."""
        for removal in self._body.iter(*REMOVED) if self._uncited else ():
            for kind in _DEFAULT_FORMS:
                for reference in removal.iter(f"{W}{kind}Reference"):
                    self._uncited.pop((kind, reference.get(W + "id")), None)
        notes = [*self._endnotes, *self._uncited.values()]
        self._endnotes, self._uncited = [], {}
        return notes

    @cached_property
    def _formats(self) -> dict[str, tuple[str, int]]:
        formats = {}
        for kind, default in _DEFAULT_FORMS.items():
            chosen = child(child(self._body, "sectPr"), f"{kind}Pr")
            start = integer(setting(chosen, "numStart"), 1)
            formats[kind] = setting(chosen, "numFmt") or default, start
        return formats


def _author(note: Element) -> str:
    author = note.get(W + "author", "").strip()
    return f"{author}: " if author else ""
