"""What styles say about content: its role, its list, and the marks of its text."""

from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from kontextual_plugins.extractors.opendocument.lists import levels
from kontextual_plugins.extractors.opendocument.names import (
    OFFICE,
    STYLE,
    SVG,
    TEXT,
)
from kontextual_plugins.reading.marks import Marks
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.opendocument import mark_changes
from kontextual_plugins.reading.roles import BODY, Role

_MAX_INHERITANCE = 20
_PROPERTIES = (STYLE + "text-properties", STYLE + "drawing-page-properties", STYLE + "properties")


class Style(NamedTuple):
    """`changes` are those that it makes to the fields of `Marks`."""

    role: Role = BODY
    list_style: str | None = None
    changes: dict[str, object] | None = None

    def marked(self, marks: Marks) -> Marks:
        return replace(marks, **self.changes) if self.changes else marks


_PLAIN = Style()


class Styles:
    """The file's named styles, and the automatic ones of one part, whose names are its own."""

    def __init__(self, named: Element, part: Element) -> None:
        elements = [*named.iterfind(f"{OFFICE}styles/*")]
        elements += part.iterfind(f"{OFFICE}automatic-styles/*")
        self._elements = {
            (element.get(STYLE + "family"), element.get(STYLE + "name")): element
            for element in elements
            if element.tag == STYLE + "style"
        }
        self.lists = {e.get(STYLE + "name"): e for e in elements if e.tag == TEXT + "list-style"}
        self.outline = named.find(f"{OFFICE}styles/{TEXT}outline-style")
        self.levels = cache(levels)
        faces = part.iterfind(f"{OFFICE}font-face-decls/*")
        self._fonts = {face.get(STYLE + "name"): face.get(SVG + "font-family") for face in faces}
        self._resolved: dict[tuple[str, str | None], Style] = {}

    def get(self, family: str, name: str | None, depth: int = 0) -> Style:
        if (key := (family, name)) not in self._resolved:
            element = self._elements.get(key)
            if element is None or depth > _MAX_INHERITANCE:
                return _PLAIN
            parent = self.get(family, element.get(STYLE + "parent-style-name"), depth + 1)
            self._resolved[key] = self._derive(parent, element)
        return self._resolved[key]

    def _derive(self, parent: Style, element: Element) -> Style:
        outline = element.get(STYLE + "default-outline-level")
        role = parent.role.outlined(None if outline is None else integer(outline) - 1)
        role = role.named(element.get(STYLE + "name", "").replace("_20_", " "))
        changes = dict(parent.changes or {})
        for properties in element.iterchildren(*_PROPERTIES):
            changes |= mark_changes(properties, self._fonts)
        return Style(role, element.get(STYLE + "list-style-name", parent.list_style), changes)
