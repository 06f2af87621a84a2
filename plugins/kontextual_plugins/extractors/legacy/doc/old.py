"""The text of Word 6 and Word 95, in which each run's font or language says its code page."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kontextual_plugins.extractors.legacy.doc.file import MARKS, Part, WordFile
from kontextual_plugins.extractors.legacy.doc.formatting import Runs
from kontextual_plugins.reading.code_pages import FONT_PAGES, WESTERN, language_page, page_name
from kontextual_plugins.reading.marks import LOWERED, RAISED, Marks, Run
from kontextual_plugins.reading.noise import without_noise
from kontextual_plugins.reading.ole import WIPED, u16
from kontextual_plugins.reading.symbols import symbol, symbol_font

_DELETED, _SYMBOL, _STRUCK, _HIDDEN, _FONT, _LANGUAGE, _SCRIPT = 65, 74, 87, 92, 93, 97, 104
# The sizes of the other values than of one byte. None is for one that begins with its size.
_SIZES = {
    **dict.fromkeys((68, _SYMBOL, 77, 79, 81, 82, 103, 105, 106, 108, *range(111, 117))),
    **dict.fromkeys((69, 72, 80, _FONT, 96, _LANGUAGE, 99, 101, 107, 109, 110), 2),
    70: 4,
    73: 3,
    83: 0,
    95: 3,
}
# The editions for East Asia use three codes for fonts that the others use for right-to-left text.
_EAST_ASIAN_SIGNATURES, _EAST_ASIAN_SIZES = range(0xA697, 0xA69A), {111: 2, 112: 2, 113: 2}
_ON = (b"\x01", b"\x81")
_MACINTOSH, _MACINTOSH_PAGE = 256, 10000
# Windows 3 had no character sets in a font, and gave each its own font.
_FONT_NAMES = {"ce": 1250, "cyr": 1251, "greek": 1253, "tur": 1254, "baltic": 1257}


class _Font(NamedTuple):
    name: str = ""
    page: int | None = None


def old_runs(file: WordFile, encoding: str | None) -> Iterator[Run]:
    """`encoding` is the user's choice, which goes before what the file says."""
    sizes = _SIZES | _EAST_ASIAN_SIZES if u16(file.main) in _EAST_ASIAN_SIGNATURES else _SIZES
    fonts, usual = dict(enumerate(_fonts(file))), _properties(_normal_style(file), sizes)
    first, count = u16(file.main, 0x18A), u16(file.main, 0x18E)
    pages = [u16(entry) for _, _, entry in file.entries(Part.CHARACTER_PAGES, 2)]
    # A file that was saved in full may list only the first of its pages.
    following = range(pages[-1] + 1 if pages else first, len(file.main) // 512)
    runs = Runs(file, [*pages, *following[: max(count - len(pages), 0)]])
    is_macintosh = u16(file.main, 0x14) == _MACINTOSH
    for piece in file.pieces:
        for start, end, stored in runs.within(piece):
            said = usual | _properties(stored, sizes)
            if said.get(_DELETED) in _ON:
                continue
            font = fonts.get(u16(said.get(_FONT, b"")), _Font())
            page = font.page or language_page(u16(said.get(_LANGUAGE, b"")))
            page = page or (_MACINTOSH_PAGE if is_macintosh else language_page(u16(file.main, 6)))
            data = file.main[piece.offset_of(start) : piece.offset_of(end)]
            data = data if piece.width == 2 else without_noise(data, MARKS)
            if bytes(16) in data:
                file.losses.append(WIPED)
            data = _from_units(data) if piece.width == 2 else data
            marks = _marks(said, font)
            codec = "latin-1" if marks.font else encoding or page_name(page or WESTERN)
            text = data.decode(codec, "replace")
            if sign := said.get(_SYMBOL):
                text = text.replace("(", symbol(fonts.get(u16(sign), font).name, u16(sign, 2)))
            yield Run(text, marks)


def _marks(said: dict[int, bytes], font: _Font) -> Marks:
    return Marks(
        struck=said.get(_STRUCK) in _ON,
        hidden=said.get(_HIDDEN) in _ON,
        script={1: RAISED, 2: LOWERED}.get(u16(said.get(_SCRIPT, b"")), 0),
        font=None if _SYMBOL in said else symbol_font(font.name),
    )


def _from_units(data: bytes) -> bytes:
    """Each unit is the number of a character of one or two bytes in the code page."""
    return re.sub(rb"(?s)(.)(.)", lambda unit: unit[2].strip(b"\0") + unit[1], data)


def _properties(data: bytes, sizes: Mapping[int, int | None]) -> dict[int, bytes]:
    found, offset = {}, 0
    while offset < len(data):
        code, offset = data[offset], offset + 1
        size = sizes.get(code, 1)
        if size is None:
            size, offset = u16(data[offset : offset + 1]), offset + 1
        found[code] = data[offset : offset + size]
        offset += size
    return found


def _fonts(file: WordFile) -> Iterator[_Font]:
    data, offset = file.part(Part.FONTS), 2
    while offset < len(data):
        entry = data[offset : offset + 1 + data[offset]]
        name, character_set = entry[6:].partition(b"\0")[0].decode("latin-1"), u16(entry[4:5])
        page = FONT_PAGES.get(character_set) if character_set else None
        yield _Font(name, page or _FONT_NAMES.get(name.rpartition(" ")[2].lower()))
        offset += len(entry)


def _normal_style(file: WordFile) -> bytes:
    """The character properties of the first style, on which the others build."""
    data = file.part(Part.STYLES)
    style = data[4 + u16(data) :][: u16(data, 2 + u16(data))]
    at = u16(data, 4)
    at += 2 + u16(style[at : at + 1])  # its name
    at += at % 2
    at += 2 + u16(style, at)  # its paragraph properties
    at += at % 2
    return style[at + 2 : at + 2 + u16(style, at)]
