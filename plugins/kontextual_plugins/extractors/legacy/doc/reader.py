"""Read a Word file's stories, and set each note, comment and text box after its anchor."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from kontextual import BlockKind
from kontextual_plugins.extractors.legacy.doc import objects
from kontextual_plugins.extractors.legacy.doc.file import Part, WordFile
from kontextual_plugins.extractors.legacy.doc.formatting import (
    Formatting,
    Properties,
    Sprm,
    Style,
    cell_shapes,
    is_set,
)
from kontextual_plugins.extractors.legacy.doc.lists import Lists
from kontextual_plugins.reading.content import Item, Note, comment, unread_object
from kontextual_plugins.reading.embedded import embedded_object
from kontextual_plugins.reading.marks import PLAIN
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.office_art import Record, Shape, stored_pictures
from kontextual_plugins.reading.ole import Container, overrun, u16, u32
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.story import Story
from kontextual_plugins.reading.symbols import symbol

_PICTURE, _CELL, _SECTION, _PARAGRAPH = "\x01", "\x07", "\x0c", "\r"
_FIELD, _RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_MARK = re.compile("[\x01-\x08\x0b-\x1e]")
_CHARACTERS = {"\x0b": "\n", "\x0c": "\n", "\x0e": "\n", "\x1e": "-"}
_NOT_CELL_MARK = re.compile("[^\x07]")
_DELETED = "\0"
_PARAGRAPH_END = re.compile("[\r\x07]|\\Z")
_OBJECT_FIELDS = ("EMBED", "CONTROL")
_SEPARATORS = 6  # The header stories begin with the lines that set notes off from the text.
_SECTION_STORIES: tuple[BlockKind, ...] = (
    "header",
    "header",
    "footer",
    "footer",
    "header",
    "footer",
)


class Reader:
    def __init__(self, file: WordFile, container: Container) -> None:
        self._file, self._container = file, container
        self._formatting = Formatting(file)
        self._lists = Lists(file)
        self._run_ends: list[int] = []
        self._runs: list[Properties] = []
        self._paragraph: tuple[range, Properties] = range(0), {}
        self._text = self._final_text()
        self._shapes = objects.floating_shapes(file)
        self._pictures = stored_pictures(Record(file.part(Part.DRAWINGS)), lambda: file.main)
        self._boxes = dict(self._text_boxes())
        self._anchors = dict(self._shape_anchors())
        self._notes = dict(self._note_anchors())
        self._section_marks = {end - 1 for _, end, _ in file.entries(Part.SECTIONS, 12)}
        self._objects: set[str] = set()

    def items(self) -> list[Item]:
        body = self._read(self._file.stories.body)
        margins = list(self._headers_and_footers())
        for position, shape in self._anchors.items():
            if self._text[position : position + 1] == _DELETED:
                self._drop_boxes(shape)
        # A box whose anchor cannot be told is still content.
        loose = [item for box in list(self._boxes) for item in self._read_box(box)]
        headers = [note for note in margins if note.kind == "header"]
        return [*headers, *body, *loose, *(note for note in margins if note.kind == "footer")]

    def _final_text(self) -> str:
        """The text with symbols resolved and tracked deletions blanked, at the same positions."""
        text, fonts = self._file.text(), self._formatting.fonts
        parts: list[str] = []
        done = 0
        for start, end, properties in self._formatting.special_runs():
            run = text[start:end]
            if is_set(properties, Sprm.DELETED):
                run = _NOT_CELL_MARK.sub(_DELETED, run)
            elif code := properties.get(Sprm.SYMBOL):
                run = run.replace("(", symbol(fonts.get(u16(code), ""), u16(code, 2)))
            self._run_ends += start, end
            self._runs += {}, properties
            parts += text[done:start], run
            done = end
        self._runs.append({})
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

    def _note_anchors(self) -> Iterator[tuple[int, tuple[Note, range]]]:
        """The note or comment at each position, still empty, and its characters."""
        file, stories = self._file, self._file.stories
        for marks, part, within, style in (
            (Part.FOOTNOTE_MARKS, Part.FOOTNOTES, stories.footnotes, "decimal"),
            (Part.ENDNOTE_MARKS, Part.ENDNOTES, stories.endnotes, "roman"),
        ):
            notes = zip(file.entries(marks, 2), self._stories(part, within), strict=False)
            number = 0
            for (position, _, automatic), (characters, _) in notes:
                if not self._is_deleted(position):
                    number += bool(u16(automatic))
                    label = f"[{numeral(number, style)}]" if u16(automatic) else ""
                    yield position, (Note("note", [], label, style == "roman"), characters)
        authors = dict(enumerate(objects.strings(file.part(Part.COMMENT_AUTHORS))))
        texts = self._stories(Part.COMMENTS, stories.comments)
        for (position, _, entry), (characters, _) in zip(
            file.entries(Part.COMMENT_MARKS, 30), texts, strict=False
        ):
            yield position, (comment(authors.get(u16(entry, 20), ""), []), characters)

    def _is_deleted(self, position: int) -> bool:
        if position >= len(self._text):
            raise overrun()
        return self._text[position] == _DELETED

    def _headers_and_footers(self) -> Iterator[Note]:
        stories = self._stories(Part.HEADERS, self._file.stories.headers)[_SEPARATORS:]
        for index, (characters, _) in enumerate(stories):
            kind = _SECTION_STORIES[index % len(_SECTION_STORIES)]
            yield Note(kind, self._read(characters))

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

    def _add_text(self, story: Story, start: int, end: int, shown: str = "") -> None:
        """`shown` stands in for a special character, and takes its marks."""
        if start >= end:
            return
        styled = self._paragraph_marks(start) if self._formatting.has_marked_paragraphs else {}
        first, last = bisect_right(self._run_ends, start), bisect_right(self._run_ends, end)
        for index, edge in enumerate([*self._run_ends[first:last], end], first):
            own = self._runs[index]
            marks = self._formatting.marks(own, styled) if own or styled else PLAIN
            text = self._text[start:edge].replace(_DELETED, "")
            story.add(text and (shown or text), marks)
            start = edge

    def _paragraph_marks(self, position: int) -> Properties:
        """What the style of the paragraph around a position says of its characters."""
        if position not in self._paragraph[0]:
            found = _PARAGRAPH_END.search(self._text, position)
            end = min(found.start() if found else position, len(self._text) - 1)
            self._paragraph = range(position, end + 1), self._formatting.paragraph(end).characters
        return self._paragraph[1]

    def _marks(self, characters: range) -> list[int]:
        """The positions of special characters, and of notes with a mark of the author's choice."""
        marks = [m.start() for m in _MARK.finditer(self._text, characters.start, characters.stop)]
        is_body = characters is self._file.stories.body
        return sorted({*marks, *self._notes}) if is_body else marks

    def _add_note(self, story: Story, position: int) -> None:
        note, characters = self._notes.pop(position)
        if not self._is_deleted(position):
            note.items = self._read(characters)
            has_label = note.kind == "note" and note.label
            story.cite(note.label if has_label else self._text[position], [note])

    def _apply(self, story: Story, mark: str, position: int) -> None:
        if mark == _SECTION and story.is_blank and not story.is_hidden:
            return  # A break that no text precedes takes no number from its paragraph.
        # A page break has the same mark as a section's end, and lies within its paragraph.
        if mark in (_PARAGRAPH, _CELL) or (mark == _SECTION and position in self._section_marks):
            self._end(story, mark, self._formatting.paragraph(position))
        elif mark == _FIELD:
            story.begin_field()
        elif mark == _RESULT:
            if story.field and story.field.name in _OBJECT_FIELDS:
                story.attach(self._object(position, story.field.argument))
            story.begin_result()
        elif mark == _FIELD_END:
            story.end_field()
        elif mark == _PICTURE:
            self._add_inline(story, position)
        elif mark in _CHARACTERS:
            self._add_text(story, position, position + 1, _CHARACTERS[mark])

    def _object(self, position: int, program: str) -> list[Item]:
        """The mark before a field's result names the folder that holds the object."""
        number = self._formatting.character(position).get(Sprm.DATA_OFFSET, b"")
        folder = f"ObjectPool/_{int.from_bytes(number, 'little', signed=True)}/"
        if not self._container.has(folder.rstrip("/")):
            return [unread_object(program)]
        if folder in self._objects:
            return []
        self._objects.add(folder)
        return [embedded_object(self._container, folder, f"object{len(self._objects)}", program)]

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
            story.end_cell(self._role(story, style), depth)
        else:
            story.end_paragraph(self._role(story, style), depth)

    def _role(self, story: Story, style: Style) -> Role:
        if story.is_hidden:
            return BODY
        role, properties, _ = style
        if role.kind != "heading" and Sprm.OUTLINE_LEVEL in properties:
            role = role.outlined(u16(properties[Sprm.OUTLINE_LEVEL]))
        if Sprm.LIST not in properties:
            return role.numbered(0, None)
        depth = u16(properties.get(Sprm.LIST_LEVEL, b""))
        return role.numbered(depth, self._lists.next_marker(u16(properties[Sprm.LIST]), depth))

    def _read_shape(self, shape: Shape, story: Story) -> list[Item]:
        is_object = story.field and story.field.name in _OBJECT_FIELDS
        members = [item for member in shape.members for item in self._read_shape(member, story)]
        artwork = [] if is_object else shape.artwork(self._pictures)
        return [*artwork, *self._read_box(shape.id), *members]

    def _read_box(self, shape_id: int) -> list[Item]:
        return self._read(self._boxes.pop(shape_id)) if shape_id in self._boxes else []

    def _drop_boxes(self, shape: Shape) -> None:
        self._boxes.pop(shape.id, None)
        for member in shape.members:
            self._drop_boxes(member)
