"""Read a Word file's stories, and set each note, comment and text box after its anchor."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.legacy.doc import objects
from kontextual_plugins.extractors.legacy.doc.file import Part, WordFile
from kontextual_plugins.extractors.legacy.doc.formatting import (
    Formatting,
    Sprm,
    Style,
    cell_shapes,
    is_set,
)
from kontextual_plugins.extractors.legacy.doc.lists import Lists
from kontextual_plugins.extractors.legacy.doc.old import read_old_doc
from kontextual_plugins.extractors.legacy.records import Shape
from kontextual_plugins.reading import content
from kontextual_plugins.reading.content import Aside, Item, Role, aside, write
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.ole import Container, reporting_damage, u16, u32
from kontextual_plugins.reading.story import Story
from kontextual_plugins.reading.symbols import superscript, symbol

_PICTURE, _CELL, _SECTION, _PARAGRAPH = "\x01", "\x07", "\x0c", "\r"
_FIELD, _RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_MARK = re.compile("[\x01-\x08\x0b-\x1e]")
_CHARACTERS = {"\x0b": "\n", "\x0e": "\n", "\x1e": "-"}
_NOT_CELL_MARK = re.compile("[^\x07]")
_DELETED = "\0"
_TEXT_PROPERTIES = (Sprm.DELETED, Sprm.SYMBOL, Sprm.HIDDEN, Sprm.RAISED)
_OBJECT_FIELDS = ("EMBED", "CONTROL")
_SEPARATORS = 6  # The header stories begin with the lines that set notes off from the text.
_SECTION_STORIES: tuple[Aside, ...] = ("header", "header", "footer", "footer", "header", "footer")


def read_doc(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    container = Container(source.read())
    with reporting_damage():
        file = WordFile(container)
        container.describe(document)
        if container.has("Macros"):
            write(document, [content.MACROS])
        if file.is_old:
            return read_old_doc(file, source, document)
        write(document, _Reader(file).items())
    return content.finish(document)


class _Reader:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._formatting = Formatting(file)
        self._lists = Lists(file)
        self._hidden_edges: list[int] = []  # Where hidden text begins and ends, in turns.
        self._text = self._final_text()
        self._shapes = objects.floating_shapes(file)
        self._boxes = dict(self._text_boxes())
        self._anchors = dict(self._shape_anchors())
        self._notes = dict(self._note_anchors())

    def items(self) -> list[Item]:
        body = self._read(self._file.stories.body)
        margins = list(self._headers_and_footers())
        for position, shape in self._anchors.items():
            if self._text[position : position + 1] == _DELETED:
                self._drop_boxes(shape)
        # A box whose anchor cannot be told is still content.
        loose = [item for box in list(self._boxes) for item in self._read_box(box)]
        headers = content.Repeated().new(items for kind, items in margins if kind == "header")
        footers = content.Repeated().new(items for kind, items in margins if kind == "footer")
        return [*headers, *body, *loose, *footers]

    def _final_text(self) -> str:
        """The text with symbols resolved and tracked deletions blanked, at the same positions."""
        text, fonts = self._file.text(), dict(enumerate(self._formatting.fonts()))
        parts: list[str] = []
        done = 0
        for start, end, properties in self._formatting.runs_with(*_TEXT_PROPERTIES):
            run = text[start:end]
            if is_set(properties, Sprm.DELETED):
                run = _NOT_CELL_MARK.sub(_DELETED, run)
            elif code := properties.get(Sprm.SYMBOL):
                shown = symbol(fonts.get(u16(code), ""), u16(code, 2))
                run = run.replace("(", shown)
            elif is_set(properties, Sprm.RAISED):
                run = superscript(run)
            if is_set(properties, Sprm.HIDDEN):
                self._hidden_edges += start, end
            parts += text[done:start], run
            done = end
        return "".join(parts) + text[done:]

    def _stories(self, part: Part, within: range, size: int = 0) -> list[tuple[range, bytes]]:
        found, done = [], 0
        for start, end, data in self._file.entries(part, size):
            found.append((within[max(start, done) : end], data))
            done = max(done, end)
        return found

    def _text_boxes(self) -> Iterator[tuple[int, range]]:
        stories = self._file.stories
        for part, within in (
            (Part.TEXT_BOXES, stories.text_boxes),
            (Part.HEADER_TEXT_BOXES, stories.header_text_boxes),
        ):
            for characters, entry in self._stories(part, within, 22)[:-1]:
                if not u16(entry, 8):  # Otherwise a removed box, kept for reuse.
                    yield u32(entry, 14), characters

    def _shape_anchors(self) -> Iterator[tuple[int, Shape]]:
        for part, base in (
            (Part.ANCHORS, 0),
            (Part.HEADER_ANCHORS, self._file.stories.headers.start),
        ):
            for position, _, entry in self._file.entries(part, 26):
                if shape := self._shapes.pop(u32(entry), None):
                    yield base + position, shape

    def _note_anchors(self) -> Iterator[tuple[int, tuple[Aside, str, range]]]:
        """The kind, label and characters of the note or comment at each position."""
        file, stories = self._file, self._file.stories
        for marks, part, within, style in (
            (Part.FOOTNOTE_MARKS, Part.FOOTNOTES, stories.footnotes, "decimal"),
            (Part.ENDNOTE_MARKS, Part.ENDNOTES, stories.endnotes, "roman"),
        ):
            notes = zip(file.entries(marks, 2), self._stories(part, within), strict=False)
            number = 0
            for (position, _, automatic), (characters, _) in notes:
                if self._text[position] != _DELETED:
                    number += bool(u16(automatic))
                    label = f"[{numeral(number, style)}]" if u16(automatic) else ""
                    yield position, ("note", label, characters)
        authors = dict(enumerate(objects.strings(file.part(Part.COMMENT_AUTHORS))))
        texts = self._stories(Part.COMMENTS, stories.comments)
        for (position, _, entry), (characters, _) in zip(
            file.entries(Part.COMMENT_MARKS, 30), texts, strict=False
        ):
            author = authors.get(u16(entry, 20), "").strip()
            yield position, ("comment", f"{author}:" if author else "", characters)

    def _headers_and_footers(self) -> Iterator[tuple[Aside, list[Item]]]:
        stories = self._stories(Part.HEADERS, self._file.stories.headers)[_SEPARATORS:]
        for index, (characters, _) in enumerate(stories):
            kind = _SECTION_STORIES[index % len(_SECTION_STORIES)]
            yield kind, aside(kind, self._read(characters))

    def _read(self, characters: range) -> list[Item]:
        story, text, done = Story(), self._text, characters.start
        for position in self._marks(characters):
            self._add_text(story, done, position)
            done = position + 1
            if position in self._notes:
                self._add_note(story, position)
            elif shape := self._anchors.pop(position, None):
                story.attach(self._read_shape(shape, story))
            else:
                self._apply(story, text[position], position)
        self._add_text(story, done, characters.stop)
        return story.finish()

    def _add_text(self, story: Story, start: int, end: int) -> None:
        first, last = bisect_right(self._hidden_edges, start), bisect_right(self._hidden_edges, end)
        for index, edge in enumerate([*self._hidden_edges[first:last], end], first):
            story.add(self._text[start:edge], is_hidden=index % 2 == 1)
            start = edge

    def _marks(self, characters: range) -> list[int]:
        """The positions of special characters, and of notes with a mark of the author's choice."""
        marks = [m.start() for m in _MARK.finditer(self._text, characters.start, characters.stop)]
        is_body = characters is self._file.stories.body
        return sorted({*marks, *self._notes}) if is_body else marks

    def _add_note(self, story: Story, position: int) -> None:
        kind, label, characters = self._notes.pop(position)
        if self._text[position] != _DELETED:
            story.add(label if kind == "note" and label else self._text[position])
            story.attach(aside(kind, self._read(characters), label))

    def _apply(self, story: Story, mark: str, position: int) -> None:
        if mark in (_PARAGRAPH, _CELL, _SECTION):
            self._end(story, mark, self._formatting.paragraph(position))
        elif mark == _FIELD:
            story.begin_field()
        elif mark == _RESULT:
            story.begin_result()
        elif mark == _FIELD_END:
            if story.field and story.field.name in _OBJECT_FIELDS:
                story.attach([content.embedded(story.field.argument)])
            story.end_field()
        elif mark == _PICTURE:
            self._add_inline(story, position)
        elif mark in _CHARACTERS:
            story.add(_CHARACTERS[mark])

    def _add_inline(self, story: Story, position: int) -> None:
        offset = self._formatting.character(position).get(Sprm.DATA_OFFSET)
        field = story.field
        if offset is None or (field and field.name in (*_OBJECT_FIELDS, "SHAPE")):
            return  # A placeholder for what the field or a floating shape brings.
        if field is None or field.result is not None:
            story.attach(objects.inline_picture(self._file.data, u32(offset)))
        elif field.name in ("FORMCHECKBOX", "FORMDROPDOWN"):
            field.value = objects.form_value(self._file.data, u32(offset))

    def _end(self, story: Story, mark: str, style: Style) -> None:
        properties = style.properties
        depth = u32(properties.get(Sprm.TABLE_DEPTH, b"")) or is_set(properties, Sprm.IN_TABLE)
        if is_set(properties, Sprm.ENDS_ROW) or is_set(properties, Sprm.ENDS_INNER_ROW):
            story.end_row(depth, cell_shapes(properties), is_set(properties, Sprm.HEADER_ROW))
        elif mark == _CELL or is_set(properties, Sprm.ENDS_INNER_CELL):
            story.end_cell(self._role(style), depth)
        elif mark == _SECTION and story.is_blank:
            return  # A page break, which must not take a number from the paragraph after it.
        else:
            story.end_paragraph(self._role(style), depth)

    def _role(self, style: Style) -> Role:
        role, properties = style
        depth = u16(properties.get(Sprm.LIST_LEVEL, b""))
        marker = self._lists.next_marker(u16(properties.get(Sprm.LIST, b"")), depth)
        outline = u16(properties.get(Sprm.OUTLINE_LEVEL, b"\x09"))
        return content.role_of(role, outline, depth, marker)

    def _read_shape(self, shape: Shape, story: Story) -> list[Item]:
        is_object = story.field and story.field.name in _OBJECT_FIELDS
        members = [item for member in shape.members for item in self._read_shape(member, story)]
        return [*([] if is_object else shape.artwork()), *self._read_box(shape.id), *members]

    def _read_box(self, shape_id: int) -> list[Item]:
        return self._read(self._boxes.pop(shape_id)) if shape_id in self._boxes else []

    def _drop_boxes(self, shape: Shape) -> None:
        self._boxes.pop(shape.id, None)
        for member in shape.members:
            self._drop_boxes(member)
