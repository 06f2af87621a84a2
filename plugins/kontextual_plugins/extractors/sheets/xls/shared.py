"""What the sheets of a workbook refer to: its strings, its styles and its pictures."""

from functools import cached_property

from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.styles import SharedTexts, styles
from kontextual_plugins.extractors.sheets.xls.records import (
    BEGIN,
    GAP,
    Strings,
    substream,
)
from kontextual_plugins.extractors.sheets.xls.string_table import StringTable
from kontextual_plugins.reading.code_pages import UTF_16, WESTERN, Decode, decoder
from kontextual_plugins.reading.content import Picture
from kontextual_plugins.reading.marks import PLAIN, Marks
from kontextual_plugins.reading.office_art import Record, stored_pictures
from kontextual_plugins.reading.ole import encrypted, u16, u32

DATE_SYSTEM, PASSWORD, CODE_PAGE, SHEET, DRAWINGS, STRINGS = 0x22, 0x2F, 0x42, 0x85, 0xEB, 0xFC
FONTS, FORMAT, OLD_FORMAT = (0x31, 0x231), 0x41E, 0x1E
STYLE, OLD_STYLES = 0xE0, (0x243, 0x443)

_KINDS = {DATE_SYSTEM, PASSWORD, CODE_PAGE, SHEET, DRAWINGS, STRINGS, FORMAT, OLD_FORMAT, STYLE}
_KINDS |= {*FONTS, *OLD_STYLES, GAP}
_LEAST_SIZES = {SHEET: 6} | dict.fromkeys(OLD_STYLES, 2)  # in bytes; a shorter record is damaged
_EXCEL_97, _MACRO_MODULE, _SKIPPED_FONT = 0x600, 6, 4
# ASCII, Unicode in a file that cannot hold it, and the two numbers of Excel 2 and 3.
_PAGES = {367: WESTERN, UTF_16: WESTERN, 32768: 10000, 32769: WESTERN}
_FONT_NAME = {2: 4, 3: 6, 4: 6}  # its offset, by version


class Shared:
    """Read from the records that begin at `start`.

    `decode` serves unless they name a code page, and becomes None where strings are Unicode.
    `sheets` has each sheet's name, and whether it is hidden, by its position.
    """

    def __init__(self, stream: bytes, start: int, end: int, decode: Decode) -> None:
        self.version = (5, 4, 3, 2)[BEGIN.index(u16(stream, start))]
        self.decode = None if self.version == 5 and u16(stream, 4) >= _EXCEL_97 else decode
        self.sheets: dict[int, tuple[str, bool]] = {}
        self.fonts: list[Marks] = []
        self.texts = SharedTexts()
        self.is_damaged = False
        self._drawings: list[bytes] = []
        self._codes: dict[int, str] = {}
        self._styles: list[tuple[int, int]] = []
        self._from_1904 = False
        for record in substream(stream, start, end):
            if len(record[1]) < _LEAST_SIZES.get(record[0], 0):
                self.is_damaged = True
            elif record[0] in _KINDS:
                self._read(*record)
        if self.version == 2:  # A cell names its font and its format itself, in one byte.
            self._styles = [(byte & 0x3F, byte >> 6) for byte in range(256)]
        self.styles = styles(self._styles, self._codes, self.fonts, self._from_1904)

    @cached_property
    def pictures(self) -> list[Picture]:
        return stored_pictures(Record(b"".join(self._drawings)))

    def _read(self, kind: int, data: bytes, more: list[bytes]) -> None:
        decode = self.decode
        if kind == PASSWORD:
            raise encrypted()
        if kind == GAP:
            self.is_damaged = True
        elif kind == CODE_PAGE and decode:
            self.decode = decoder(_PAGES.get(u16(data), u16(data))) or decode
        elif kind == DATE_SYSTEM:
            self._from_1904 = bool(u16(data))
        elif kind in (FORMAT, OLD_FORMAT):
            text = Strings([data], 2 if kind == FORMAT else 0, decode).read(1 if decode else 2)
            self._codes[u16(data) if self.version == 5 else len(self._codes)] = text
        elif kind == STRINGS:
            table = StringTable([data, *more], self.fonts)
            self.texts = SharedTexts(table.read())
            self.is_damaged |= table.is_wiped
        elif kind == DRAWINGS:
            self._drawings += [data, *more]
        elif kind == SHEET and self.version == 5 and data[5] != _MACRO_MODULE:
            self.sheets[u32(data)] = (Strings([data], 6, decode).read(1), bool(data[4] & 3))
        elif self.is_damaged:  # Fonts and styles are counted, so a gap would shift the later ones.
            return
        elif kind in FONTS:
            name = Strings([data], _FONT_NAME.get(self.version, 14), decode).read(1)
            script = u16(data, 8) if self.version == 5 else 0
            self.fonts += [PLAIN] * (len(self.fonts) == _SKIPPED_FONT)
            self.fonts.append(binary.font_marks(u16(data, 2), script, name))
        elif kind == STYLE or kind in OLD_STYLES:
            self._styles.append((u16(data, 2), u16(data)) if kind == STYLE else (data[1], data[0]))
