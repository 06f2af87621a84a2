"""How Excel's two binary formats, xls and xlsb, store a value."""

import struct

from kontextual_plugins.extractors.sheets.numbers import Formatter, plain

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!"}


def error_text(code: int) -> str:
    return _ERRORS.get(code, "#N/A")


def boolean_text(value: int) -> str:
    return "TRUE" if value else "FALSE"


def number_text(formats: list[Formatter], style: int, value: float) -> str:
    return (formats[style] if style < len(formats) else plain)(value)


def double(data: bytes, offset: int) -> float:
    return float(struct.unpack_from("<d", data, offset)[0])


def packed(data: bytes, offset: int) -> float:
    """A number in four bytes: a whole one or the top of a double, perhaps times 100."""
    (bits,) = struct.unpack_from("<i", data, offset)
    value = float(bits >> 2) if bits & 2 else double(struct.pack("<ii", 0, bits & ~3), 0)
    return value / 100 if bits & 1 else value
