"""Walk OpenDocument text: paragraphs and lists, and all that is anchored in them."""

import re
from collections.abc import Iterable

from msgspec import Struct

from kontextual_plugins.extractors.opendocument.drawings import Drawings
from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.lists import Counter
from kontextual_plugins.extractors.opendocument.names import DC, DRAW, HREF, ID, OFFICE, TABLE, TEXT
from kontextual_plugins.extractors.opendocument.styles import Style, Styles
from kontextual_plugins.extractors.opendocument.tables import Tables
from kontextual_plugins.reading import content
from kontextual_plugins.reading.content import Item, Paragraph, Role
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.passages import Link
from kontextual_plugins.reading.symbols import superscript

_P, _H, _LIST, _STYLE_NAME = TEXT + "p", TEXT + "h", TEXT + "list", TEXT + "style-name"
_CHARACTERS = {TEXT + "tab": "\t", TEXT + "line-break": "\n"}
# Deleted text, the templates of indexes, stored list numbers, and what is no text at all.
_SKIPPED = {
    *(TEXT + name for name in ("tracked-changes", "number", "script", "execute-macro")),
    *(OFFICE + name for name in ("forms", "binary-data", "event-listeners")),
}
_WHITE_SPACE = re.compile("[ \t\r\n]+")
_MOST_SPACES = 100


class _Line(Struct):
    text: list[str] = []
    hidden: list[str] = []
    links: list[Link] = []
    anchored: list[Item] = []


class Text:
    """Reads the text of one part. `values` gives the text of fields by their tag."""

    def __init__(self, file: File, part: Element) -> None:
        self.styles = Styles(file.styles, part)
        self.values: dict[str, str] = {}
        self._drawings = Drawings(file, self.read)
        self._tables = Tables(self.read)
        self._outline = Counter()
        self._lists: dict[str | None, Counter] = {}
        self._last_lists: dict[str | None, Counter] = {}

    def read(self, elements: Iterable[Element]) -> list[Item]:
        """The content of some elements, or of one element's children."""
        items: list[Item] = []
        for element in elements:
            tag = element.tag
            if tag in (_P, _H):
                items += self._paragraph(element, self._role(element))
            elif tag == _LIST:
                items += self._list(element)
            elif tag == TABLE + "table":
                items.append(self._tables.table(element))
            elif tag.startswith(DRAW):
                items += self._drawings.items(element)
            elif tag.endswith("}annotation"):
                items += content.comment(element.findtext(DC + "creator") or "", self.read(element))
            elif tag not in _SKIPPED:
                items += self.read(element)
        return items

    def _style(self, paragraph: Element) -> Style:
        return self.styles.get("paragraph", paragraph.get(_STYLE_NAME))

    def _role(self, paragraph: Element, item: Role | None = None) -> Role:
        """`item` is the paragraph's place in a list, which numbers it even if it is a heading."""
        style = self._style(paragraph)
        if paragraph.tag == _P:
            if item and style.role.kind == "heading":
                return Role("heading", style.role.level, item.marker)
            return item or style.role
        level = max(integer(paragraph.get(TEXT + "outline-level"), style.role.level), 1)
        if item or paragraph.get(TEXT + "is-list-header") == "true" or style.list_style == "":
            return Role("heading", level, item.marker if item else None)
        restart = paragraph.get(TEXT + "start-value")
        return Role("heading", level, self._outline.advance(self.styles.outline, level, restart))

    def _list(self, element: Element) -> list[Item]:
        name = element.get(_STYLE_NAME)
        if name is None and (first := next(element.iter(_P, _H), None)) is not None:
            name = self._style(first).list_style
        counter = self._lists.get(element.get(TEXT + "continue-list", ""))
        if counter is None and element.get(TEXT + "continue-numbering") == "true":
            counter = self._last_lists.get(name)
        counter = self._lists[element.get(ID)] = self._last_lists[name] = counter or Counter()
        style = self.styles.lists.get(name)
        if style is None and next(element.iter(_H), None) is not None:
            style, counter = self.styles.outline, self._outline
        return self._items(element, style, counter, 1)

    def _items(
        self, element: Element, style: Element | None, counter: Counter, level: int
    ) -> list[Item]:
        items: list[Item] = []
        for item in element:
            is_counted = item.tag == TEXT + "list-item"
            for child in item:
                if child.tag == _LIST:
                    inner = self.styles.lists.get(child.get(_STYLE_NAME, ""), style)
                    items += self._items(child, inner, counter, level + 1)
                elif child.tag in (_P, _H) and is_counted:
                    marker = counter.advance(style, level, item.get(TEXT + "start-value"))
                    place = Role() if marker is None else Role("list_item", level, marker)
                    items += self._paragraph(child, self._role(child, place))
                    is_counted = False
                else:
                    items += self.read([child])
        return items

    def _paragraph(self, element: Element, role: Role) -> list[Item]:
        line = _Line()
        self._inline(element, line, self._style(element))
        items: list[Item] = [Paragraph("".join(line.text), role, line.links)]
        if line.hidden:
            items.append(Paragraph("".join(line.hidden), is_hidden=True))
        return (items if line.text or line.hidden or line.links else []) + line.anchored

    def _inline(self, element: Element, line: _Line, style: Style) -> None:
        _add(element.text, line, style)
        for child in element:
            self._child(child, line, style)
            _add(child.tail, line, style)

    def _child(self, child: Element, line: _Line, style: Style) -> None:
        tag, pieces = child.tag, line.hidden if style.is_hidden else line.text
        if tag == TEXT + "span":
            own = self.styles.get("text", child.get(_STYLE_NAME))
            hidden, raised = own.is_hidden or style.is_hidden, own.is_raised or style.is_raised
            self._inline(child, line, Style(is_hidden=hidden, is_raised=raised))
        elif tag == TEXT + "s":
            pieces.append(" " * min(integer(child.get(TEXT + "c"), 1), _MOST_SPACES))
        elif tag in _CHARACTERS or tag in self.values:
            pieces.append(_CHARACTERS.get(tag) or self.values[tag])
        elif tag == TEXT + "a":
            start = len(pieces)
            self._inline(child, line, style)
            line.links.append(Link(child.get(HREF, ""), "".join(pieces[start:])))
        elif tag == TEXT + "note":
            label = f"[{(child.findtext(TEXT + 'note-citation') or '').strip()}]"
            pieces.append(label)
            line.anchored += content.aside("note", self.read(child), label)
        elif tag == TEXT + "ruby-text":
            pieces.append(f"({child.text or ''})")
        elif tag.startswith(DRAW) or tag.endswith("}annotation"):
            _anchor(self.read([child]), line)
        elif tag not in _SKIPPED and child.get(TEXT + "display") != "none":
            self._inline(child, line, style)


def _add(text: str | None, line: _Line, style: Style) -> None:
    if text:
        pieces, text = line.hidden if style.is_hidden else line.text, _WHITE_SPACE.sub(" ", text)
        pieces.append(superscript(text) if style.is_raised else text)


def _anchor(items: list[Item], line: _Line) -> None:
    match items:
        case [Paragraph(text, Role("equation"))]:  # It is part of its sentence.
            line.text.append(text)
        case _:
            line.anchored += items
