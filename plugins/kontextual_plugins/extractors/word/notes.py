"""Footnotes, endnotes and comments, numbered in the order in which the text cites them."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from kontextual_plugins.extractors.word.markup import REMOVED, child, setting
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.ooxml.names import Element, W, integer, is_on
from kontextual_plugins.reading.ooxml.parts import Part

_DEFAULT_FORMS = {"footnote": "decimal", "endnote": "lowerRoman"}


class StoredNote(NamedTuple):
    kind: str
    part: Part
    element: Element


class Notes:
    def __init__(self, main: Part, body: Element) -> None:
        self._body = body
        self._counts: Counter[str] = Counter()
        self._uncited = {
            (kind, element.get(W + "id")): StoredNote(kind, part, element)
            for kind in ("footnote", "endnote", "comment")
            for part in main.related(f"{kind}s")[:1]
            for element in part.xml().iterchildren(W + kind)
            if element.get(W + "type", "normal") == "normal"  # the others are separator lines
        }

    def cite(self, kind: str, reference: Element) -> tuple[str, StoredNote | None]:
        """The mark for the text, and the note if it has not been given yet."""
        note = self._uncited.pop((kind, reference.get(W + "id")), None)
        # A mark of the author's own, such as an asterisk, is ordinary text in both places.
        if kind == "comment" or is_on(reference.get(W + "customMarkFollows")):
            return "", note
        form, start = self._formats[kind]
        self._counts[kind] += 1
        return f"[{numeral(start + self._counts[kind] - 1, form)}]", note

    def uncited(self) -> list[StoredNote]:
        """What nothing has cited. A note goes with its deleted sentence."""
        for removal in self._body.iter(*REMOVED) if self._uncited else ():
            for kind in _DEFAULT_FORMS:
                for reference in removal.iter(f"{W}{kind}Reference"):
                    self._uncited.pop((kind, reference.get(W + "id")), None)
        notes, self._uncited = list(self._uncited.values()), {}
        return notes

    @cached_property
    def _formats(self) -> dict[str, tuple[str, int]]:
        formats = {}
        for kind, default in _DEFAULT_FORMS.items():
            chosen = child(child(self._body, "sectPr"), f"{kind}Pr")
            start = integer(setting(chosen, "numStart"), 1)
            formats[kind] = setting(chosen, "numFmt") or default, start
        return formats
