"""What differs before Excel 97: Excel 2 sheets and Excel 4 workbooks."""

import struct
from collections.abc import Iterable, Iterator

from kontextual_plugins.extractors.sheets.xls import worksheet
from kontextual_plugins.extractors.sheets.xls.records import Record
from kontextual_plugins.reading.code_pages import Decode
from kontextual_plugins.reading.ole import u16, u32

_INTEGER, _NUMBER, _TEXT, _BOOLEAN_OR_ERROR, _FORMULA, _FORMULA_TEXT = range(2, 8)
_STYLE, _STYLE_NUMBER, _BUNDLED_SHEET = 0x43, 0x44, 0x8F
_NUMBER_GIVEN_BEFORE = 63
_LATER = {
    _NUMBER: worksheet.NUMBER,
    _BOOLEAN_OR_ERROR: worksheet.BOOLEAN_OR_ERROR,
    _FORMULA: _FORMULA,
}


def from_excel_2(records: Iterable[Record]) -> Iterator[Record]:
    """Its cells as Excel 3 writes them, with a font and a format in one byte as their style."""
    styles: dict[int, bytes] = {}
    given = 0
    for kind, data, more in records:
        if kind == _STYLE:
            styles[len(styles)] = bytes([(u16(data) << 6 | u16(data, 2) & 0x3F) & 0xFF])
        elif kind == _STYLE_NUMBER:
            given = u16(data)
        # A cell's attributes name its style, and repeat it in their second byte for Excel 2.0.
        number = u16(data, 4) & 0x3F
        style = styles.get(given if number == _NUMBER_GIVEN_BEFORE else number, data[5:6])
        head, value = data[:4] + style + b"\0", data[7:]
        if kind in _LATER:
            yield _LATER[kind], head + value, more
        elif kind == _INTEGER:
            yield worksheet.NUMBER, head + struct.pack("<d", u16(value)), more
        elif kind == _TEXT:
            yield worksheet.TEXT, head + value[:1] + b"\0" + value[1:], more
        elif kind == _FORMULA_TEXT:
            yield worksheet.FORMULA_TEXT, data[:1] + b"\0" + data[1:], more
        else:
            yield kind, data, more


def bundled_sheets(stream: bytes, decode: Decode) -> dict[int, tuple[str, bool]]:
    """The sheets of an Excel 4 workbook by position. Each is a whole file behind its name."""
    sheets, position = {}, 0
    while position < len(stream):
        kind, start = u16(stream, position), position + 4
        position = start + u16(stream, position + 2)
        if kind == _BUNDLED_SHEET:
            name = stream[start + 5 : position][: u16(stream, start + 4) & 0xFF]
            sheets[position] = (decode(name), False)
            position += u32(stream, start)
    return sheets
