"""What a special character in a Word file stands for: a drawing, a picture or a form field."""

from collections.abc import Iterator
from itertools import islice

from kontextual_plugins.extractors.legacy.doc.file import Part, WordFile
from kontextual_plugins.reading.content import Item, Picture
from kontextual_plugins.reading.fields import check_box
from kontextual_plugins.reading.office_art import (
    GROUP,
    SHAPE,
    Record,
    Shape,
    shapes,
    stored_picture,
)
from kontextual_plugins.reading.ole import u16, unpack, wide

_CHECK_BOX, _DROP_DOWN, _DEFAULT_CHOICE = 1, 2, 25
_LINKED_PICTURE = 0x66


def floating_shapes(file: WordFile) -> dict[int, Shape]:
    """The shapes of the body and the headers, by id."""
    data = file.part(Part.DRAWINGS)
    found: dict[int, Shape] = {}
    offset = Record(data).end
    while drawing := Record(data, offset + 1):
        found |= {shape.id: shape for shape in shapes(drawing.find(GROUP))}
        offset = drawing.end
    return found


def inline_picture(data: bytes, offset: int) -> list[Item]:
    start = offset + u16(data, offset + 4)
    if u16(data, offset + 6) == _LINKED_PICTURE:
        start += 1 + unpack("B", data, start)[0]
    record = Record(data, start)
    if record.type != SHAPE:
        return [Picture()]
    return Shape(record).artwork([stored_picture(Record(data, record.end))])


def form_value(data: bytes, offset: int) -> str:
    """The state of a check box, or the choice in a list. A text field's value is in the text."""
    offset += u16(data, offset + 4)
    kind, choice = u16(data, offset + 4) & 0x3, u16(data, offset + 4) >> 2 & 0x1F
    if kind not in (_CHECK_BOX, _DROP_DOWN):
        return ""
    offset += 14 + 2 * u16(data, offset + 10)
    if choice == _DEFAULT_CHOICE:
        choice = u16(data, offset)
    if kind == _CHECK_BOX:
        return check_box(choice)
    offset += 2
    for _ in range(5):  # The format, two help texts and two macro names.
        offset += 4 + 2 * u16(data, offset)
    choices = islice(strings(data, offset + 6), u16(data, offset + 2))
    return next(islice(choices, choice, None), "")


def strings(data: bytes, offset: int = 0) -> Iterator[str]:
    """Strings that follow each other, each after its length."""
    while offset < len(data):
        end = offset + 2 + 2 * u16(data, offset)
        yield wide(data[offset + 2 : end])
        offset = end
