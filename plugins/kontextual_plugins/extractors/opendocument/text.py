"""Walk OpenDocument text: paragraphs and lists, and all that is anchored in them."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kontextual_plugins.extractors.opendocument.drawings import Drawings
from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.names import (
    DC,
    DRAW,
    FIELD,
    HREF,
    ID,
    OFFICE,
    TABLE,
    TEXT,
)
from kontextual_plugins.extractors.opendocument.styles import Style, Styles
from kontextual_plugins.extractors.opendocument.tables import Tables
from kontextual_plugins.reading.content import Item, Note, Paragraph, comment, hide
from kontextual_plugins.reading.fields import check_box
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.lists import DEPTHS, Counter
from kontextual_plugins.reading.marks import PLAIN, Marks
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.roles import Role, with_listings

_P, _H, _LIST, _STYLE_NAME = TEXT + "p", TEXT + "h", TEXT + "list", TEXT + "style-name"
_CHARACTERS = {TEXT + "tab": "\t", TEXT + "line-break": "\n"}
# Deleted text, the templates of indexes, stored list numbers, and what is no text at all.
_SKIPPED = {
    *(TEXT + name for name in ("tracked-changes", "number", "script", "execute-macro")),
    *(OFFICE + name for name in ("forms", "binary-data", "event-listeners")),
}
_WHITE_SPACE = re.compile("[ \t\r\n]+")
_MOST_SPACES = 100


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
        self._numbered: dict[str | None, tuple[Counter, str | None]] = {}  # with the style's name

    def read(self, elements: Iterable[Element]) -> list[Item]:
        """The content of some elements, or of one element's children."""
        items: list[Item] = []
        for element in elements:
            tag = element.tag
            if tag in (_P, _H):
                items += self._paragraph(element, self._role(element))
            elif tag == _LIST:
                items += self._list(element)
            elif tag == TEXT + "numbered-paragraph":
                items += self._numbered_paragraph(element)
            elif tag == TABLE + "table":
                items += self._tables.table(element)
            elif tag.startswith(DRAW):
                items += self._drawings.items(element)
            elif tag.endswith("}annotation"):
                items.append(comment(element.findtext(DC + "creator") or "", self.read(element)))
            elif tag == TEXT + "section" and _is_hidden(element):
                hide(section := self.read(element))
                items += section
            elif tag not in _SKIPPED:
                items += self.read(element)
        return with_listings(items) if len(items) > 1 else items

    def _style(self, paragraph: Element) -> Style:
        return self.styles.get("paragraph", paragraph.get(_STYLE_NAME))

    def _role(self, paragraph: Element, item: tuple[int, str | None] | None = None) -> Role:
        """`item` is the paragraph's depth and number in a list, even if it is a heading."""
        style = self._style(paragraph)
        role = style.role
        if paragraph.tag == _H:
            level = max(integer(paragraph.get(TEXT + "outline-level"), role.level), 1)
            role = Role("heading", level, is_title=role.is_title)
            is_header = paragraph.get(TEXT + "is-list-header") == "true"
            if not (item or is_header or style.list_style == ""):
                item = self._count(self._outline, self.styles.outline, level - 1, paragraph)
        return role.numbered(*item or (0, None))

    def _count(
        self, counter: Counter, style: Element | None, depth: int, item: Element
    ) -> tuple[int, str | None]:
        start = item.get(TEXT + "start-value")
        restart = None if start is None else integer(start, 1)
        return depth, counter.advance(self.styles.levels(style), depth, restart)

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
        return self._items(element, style, counter, 0)

    def _items(
        self, element: Element, style: Element | None, counter: Counter, depth: int
    ) -> list[Item]:
        items: list[Item] = []
        for item in element:
            is_counted = item.tag == TEXT + "list-item"
            for child in item:
                if child.tag == _LIST:
                    inner = self.styles.lists.get(child.get(_STYLE_NAME, ""), style)
                    items += self._items(child, inner, counter, depth + 1)
                elif child.tag in (_P, _H) and is_counted:
                    own = self.styles.lists.get(item.get(TEXT + "style-override", ""), style)
                    place = self._count(counter, own, depth, item)
                    items += self._paragraph(child, self._role(child, place))
                    is_counted = False
                else:
                    items += self.read([child])
        return items

    def _numbered_paragraph(self, element: Element) -> list[Item]:
        """An item that stands outside its list. Before ODF 1.2, only its style names that list."""
        if (paragraph := next(element.iterchildren(_P, _H), None)) is None:
            return self.read(element)
        name = element.get(_STYLE_NAME) or self._style(paragraph).list_style
        key = element.get(TEXT + "list-id", name)
        counter, last_name = self._numbered.get(key) or (Counter(), None)
        name = name or last_name
        self._numbered[key] = counter, name
        depth = min(max(integer(element.get(TEXT + "level"), 1), 1), len(DEPTHS)) - 1
        place = self._count(counter, self.styles.lists.get(name), depth, element)
        items = self._paragraph(paragraph, self._role(paragraph, place))
        return items + self.read(paragraph.itersiblings())

    def _paragraph(self, element: Element, role: Role) -> list[Item]:
        line = Line()
        self._inline(element, line, self._style(element).marked(PLAIN))
        items = line.end(role)
        if len(element) and any(map(_is_hidden, _hiding_fields(element))):
            hide(items)
        return items

    def _inline(self, element: Element, line: Line, marks: Marks) -> None:
        if element.text:
            line.add(_WHITE_SPACE.sub(" ", element.text), marks)
        for child in element:
            self._child(child, line, marks)
            if child.tail:
                line.add(_WHITE_SPACE.sub(" ", child.tail), marks)

    def _child(self, child: Element, line: Line, marks: Marks) -> None:
        tag, start = child.tag, line.position
        if tag == TEXT + "span":
            self._inline(child, line, self.styles.get("text", child.get(_STYLE_NAME)).marked(marks))
        elif tag == TEXT + "s":
            line.add(" " * min(integer(child.get(TEXT + "c"), 1), _MOST_SPACES), marks)
        elif tag in _CHARACTERS or tag in self.values:
            line.add(_CHARACTERS.get(tag) or self.values[tag], marks)
        elif tag == TEXT + "a":
            self._inline(child, line, marks)
            line.link(child.get(HREF), start)
        elif tag == TEXT + "hidden-text" and _is_hidden(child):
            self._inline(child, line, replace(marks, hidden=True))
        elif tag == TEXT + "note":
            label = f"[{(child.findtext(TEXT + 'note-citation') or '').strip()}]"
            is_endnote = child.get(TEXT + "note-class") == "endnote"
            line.cite(label, [Note("note", self.read(child), label, is_endnote)], marks)
        elif tag == TEXT + "ruby":
            for base in child.iterchildren(TEXT + "ruby-base"):
                self._inline(base, line, marks)
            line.add_reading(child.findtext(TEXT + "ruby-text") or "", start)
        elif tag == FIELD + "fieldmark":
            line.add(_form_value(child), marks)
        elif tag.startswith(DRAW) or tag.endswith("}annotation"):
            match items := self.read([child]):
                case [Paragraph("equation", text)]:  # It is part of its sentence.
                    line.add_equation(text)
                case _:
                    line.attach(items)
        elif tag not in _SKIPPED and child.get(TEXT + "display") != "none":
            self._inline(child, line, marks)


def _is_hidden(element: Element) -> bool:
    """Where a condition decides, the file stores what it last came to."""
    return element.get(TEXT + "display") == "none" or element.get(TEXT + "is-hidden") == "true"


def _hiding_fields(parent: Element) -> Iterator[Element]:
    """The fields that may hide a paragraph, without those in its notes and text boxes."""
    for child in parent.iterchildren(TEXT + "hidden-paragraph", TEXT + "span"):
        yield from _hiding_fields(child) if child.tag == TEXT + "span" else [child]


def _form_value(field: Element) -> str:
    """The state of a check box, or the choice in a list, that came from Word."""
    entries = [(entry.get(FIELD + "name"), entry.get(FIELD + "value", "")) for entry in field]
    said = dict(entries)
    if field.get(FIELD + "type", "").endswith("CHECKBOX"):
        return check_box(said.get("Checkbox_Checked") == "true")
    choices = dict(enumerate(value for name, value in entries if name == "Dropdown_ListEntry"))
    return choices.get(integer(said.get("Dropdown_Selected")), "")
