"""What a spreadsheet's styles say about its cells, its sheets and their pages."""

from typing import NamedTuple

from msgspec.structs import replace

from kontextual_plugins.extractors.sheets.styles import UNSTYLED, Style
from kontextual_plugins.reading.marks import PLAIN, Marks
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.opendocument import mark_changes

STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_FAMILY = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}font-family"
_NUMBER_STYLES = (_NUMBER + "number-style", _NUMBER + "currency-style")
_MAX_INHERITANCE = 20

TAGS = (STYLE + "style", STYLE + "font-face", STYLE + "master-page", *_NUMBER_STYLES)


class CellStyle(NamedTuple):
    """`is_bare` says that the words around a number, such as `k` or `Cr`, misname its value."""

    style: Style = UNSTYLED
    is_bare: bool = False


class Styles:
    def __init__(self) -> None:
        self.has_marks = False
        self._elements: dict[tuple[str | None, str | None], Element] = {}
        self._fonts: dict[str | None, str | None] = {}
        self._changes: dict[Element, dict[str, object]] = {}
        self._cells: dict[str | None, CellStyle] = {}

    def add(self, element: Element) -> None:
        """Take in an element with one of the `TAGS`."""
        name = element.get(STYLE + "name")
        if element.tag == STYLE + "font-face":
            self._fonts[name] = element.get(_FAMILY)
            return
        family = (
            "number" if element.tag in _NUMBER_STYLES else element.get(STYLE + "family", "page")
        )
        self._elements[family, name] = element
        if family not in ("text", "table-cell"):
            return
        for properties in element.iterchildren(STYLE + "text-properties"):
            changes = self._changes[element] = mark_changes(properties, self._fonts)
            self.has_marks = self.has_marks or any(changes.values())

    def get(self, family: str, name: str | None) -> Element | None:
        return self._elements.get((family, name))

    def marked(self, marks: Marks, name: str | None, family: str = "text") -> Marks:
        for element in reversed(self._lineage(family, name)):
            marks = replace(marks, **self._changes.get(element, {}))
        return marks

    def cell(self, name: str | None) -> CellStyle:
        if name not in self._cells:
            marks = self.marked(PLAIN, name, "table-cell")
            formats = (e.get(STYLE + "data-style-name") for e in self._lineage("table-cell", name))
            is_bare = self._is_bare(next(filter(None, formats), None))
            self._cells[name] = CellStyle(Style(marks=None if marks == PLAIN else marks), is_bare)
        return self._cells[name]

    def _lineage(self, family: str, name: str | None) -> list[Element]:
        found: list[Element] = []
        while (element := self.get(family, name)) is not None and len(found) < _MAX_INHERITANCE:
            found.append(element)
            name = element.get(STYLE + "parent-style-name")
        return found

    def _is_bare(self, name: str | None) -> bool:
        """Whether a format scales its number, or has other words for a negative one."""
        if (own := self.get("number", name)) is None:
            return False
        maps = list(own.iterchildren(STYLE + "map"))
        mapped = (self.get("number", found.get(STYLE + "apply-style-name")) for found in maps)
        sections = [
            s for s in (own, *mapped) if s is not None and s.find(_NUMBER + "number") is not None
        ]
        if any(child.get(_NUMBER + "display-factor", "1") != "1" for s in sections for child in s):
            return True
        by_sign = all(
            found.get(STYLE + "condition", "")[-2:] in ("=0", ">0", "<0") for found in maps
        )
        words = {"".join(filter(str.isalpha, "".join(map(str, s.itertext())))) for s in sections}
        return by_sign and len(words) > 1
