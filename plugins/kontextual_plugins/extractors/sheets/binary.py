"""How Excel's two binary formats, xls and xlsb, store a value."""

import struct
from collections.abc import Iterable, Sequence
from itertools import pairwise

from kontextual_plugins.extractors.sheets.styles import Runs
from kontextual_plugins.reading.marks import LOWERED, RAISED, Marks
from kontextual_plugins.reading.ole import wide
from kontextual_plugins.reading.symbols import symbol_font

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!"}
_STRUCK = 8
LOST_CELLS = "The file is cut short or damaged: some of its cells are lost."


def error_text(code: int) -> str:
    return _ERRORS.get(code, "#N/A")


def boolean_text(value: int) -> str:
    return "TRUE" if value else "FALSE"


def font_marks(flags: int, script: int, name: str) -> Marks:
    position = {1: RAISED, 2: LOWERED}.get(script, 0)
    return Marks(struck=bool(flags & _STRUCK), script=position, font=symbol_font(name))


def in_runs(text: str, changes: Iterable[tuple[int, int]], fonts: Sequence[Marks]) -> Runs:
    """Cut a text where its font changes. Each change is a position in UTF-16, and a font."""
    units = text.encode("utf-16-le")
    starts: dict[int, Marks | None] = {0: None}
    starts |= {2 * start: fonts[font] if font < len(fonts) else None for start, font in changes}
    return [(wide(units[a:b]), starts[a]) for a, b in pairwise([*sorted(starts), len(units)])]


def double(data: bytes, offset: int) -> float:
    return float(struct.unpack_from("<d", data, offset)[0])


def packed(data: bytes, offset: int) -> float:
    """A number in four bytes: a whole one or the top of a double, perhaps times 100."""
    (bits,) = struct.unpack_from("<i", data, offset)
    value = float(bits >> 2) if bits & 2 else double(struct.pack("<ii", 0, bits & ~3), 0)
    return value / 100 if bits & 1 else value
