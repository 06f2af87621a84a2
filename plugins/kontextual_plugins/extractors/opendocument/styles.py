"""What styles say about content: its role, its list, and whether it is hidden or raised."""

from typing import NamedTuple

from kontextual_plugins.extractors.opendocument.names import OFFICE, PRESENTATION, STYLE, TEXT
from kontextual_plugins.reading.content import Role, role_of_style
from kontextual_plugins.reading.ooxml.names import Element, integer

_MAX_INHERITANCE = 20


class Style(NamedTuple):
    role: Role = Role()
    list_style: str | None = None
    is_hidden: bool = False
    is_raised: bool = False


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
        self._resolved: dict[tuple[str, str | None], Style] = {}

    def get(self, family: str, name: str | None, depth: int = 0) -> Style:
        if (key := (family, name)) not in self._resolved:
            element = self._elements.get(key)
            if element is None or depth > _MAX_INHERITANCE:
                return Style()
            parent = self.get(family, element.get(STYLE + "parent-style-name"), depth + 1)
            self._resolved[key] = _derive(parent, element)
        return self._resolved[key]


def _derive(parent: Style, element: Element) -> Style:
    role, list_style, is_hidden, is_raised = parent
    outline = element.get(STYLE + "default-outline-level")
    if outline is not None:
        role = Role("heading", integer(outline)) if integer(outline) > 0 else Role()
    role = role_of_style(element.get(STYLE + "name", "").replace("_20_", " ")) or role
    for properties in element:
        shown = properties.get(TEXT + "display") or properties.get(PRESENTATION + "visibility")
        is_hidden = shown in ("none", "hidden") if shown else is_hidden
        if position := properties.get(STYLE + "text-position"):
            is_raised = position.startswith("super") or integer(position.partition("%")[0]) > 0
    return Style(role, element.get(STYLE + "list-style-name", list_style), is_hidden, is_raised)
