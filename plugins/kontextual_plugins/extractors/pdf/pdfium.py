"""The functions of PDFium that are called for every glyph and shape, and a page's frame.

pypdfium2 declares them with typed pointers, and releases Python's lock around each call. Declared
with plain addresses, as here, they cost a third of that.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from pypdfium2 import raw

from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.symbols import visible

_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int, "d": ctypes.c_double}


def _declared(function: Any, result: str, arguments: str) -> Callable[..., Any]:
    """Each letter is a type: a pointer, an integer or a double."""
    prototype = ctypes.PYFUNCTYPE(_TYPES[result], *(_TYPES[letter] for letter in arguments))
    return prototype(address(function))


def address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


page_text = _declared(raw.FPDFText_GetText, "i", "piip")
char_code = _declared(raw.FPDFText_GetUnicode, "i", "pi")
char_object = _declared(raw.FPDFText_GetTextObject, "p", "pi")
char_box = _declared(raw.FPDFText_GetLooseCharBox, "i", "pip")
char_origin = _declared(raw.FPDFText_GetCharOrigin, "i", "pipp")
char_matrix = _declared(raw.FPDFText_GetMatrix, "i", "pip")
char_size = _declared(raw.FPDFText_GetFontSize, "d", "pi")
char_is_unmapped = _declared(raw.FPDFText_HasUnicodeMapError, "i", "pi")
text_font = _declared(raw.FPDFTextObj_GetFont, "p", "p")
text_mode = _declared(raw.FPDFTextObj_GetTextRenderMode, "i", "p")
page_object = _declared(raw.FPDFPage_GetObject, "p", "pi")
form_count = _declared(raw.FPDFFormObj_CountObjects, "i", "p")
form_object = _declared(raw.FPDFFormObj_GetObject, "p", "pi")
object_type = _declared(raw.FPDFPageObj_GetType, "i", "p")
object_bounds = _declared(raw.FPDFPageObj_GetBounds, "i", "ppppp")
object_matrix = _declared(raw.FPDFPageObj_GetMatrix, "i", "pp")
object_mark = _declared(raw.FPDFPageObj_GetMarkedContentID, "i", "p")
fill_colour = _declared(raw.FPDFPageObj_GetFillColor, "i", "ppppp")
stroke_colour = _declared(raw.FPDFPageObj_GetStrokeColor, "i", "ppppp")
path_mode = _declared(raw.FPDFPath_GetDrawMode, "i", "ppp")
path_length = _declared(raw.FPDFPath_CountSegments, "i", "p")
path_segment = _declared(raw.FPDFPath_GetPathSegment, "p", "pi")
segment_point = _declared(raw.FPDFPathSegment_GetPoint, "i", "ppp")
segment_type = _declared(raw.FPDFPathSegment_GetType, "i", "p")


def slots(kind: Any, count: int) -> tuple[Any, list[int]]:
    """An array for PDFium to write numbers to, and the address of each."""
    array = (kind * count)()
    return array, [ctypes.addressof(array) + i * ctypes.sizeof(kind) for i in range(count)]


class Matrix(NamedTuple):
    """Takes x and y to `a x + c y + e` and `b x + d y + f`, as a PDF's matrices do."""

    a: float
    b: float
    c: float
    d: float
    e: float
    f: float

    def then(self, other: "Matrix") -> "Matrix":
        a, b, c, d, e, f = self
        g, h, i, j, x, y = other
        axes = a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j
        return Matrix(*axes, e * g + f * i + x, e * h + f * j + y)

    def turned(self, degrees: int) -> "Matrix":
        """This, followed by a turn anticlockwise about the origin of a page's top left corner."""
        cos, sin = (round(f(math.radians(degrees)), 9) for f in (math.cos, math.sin))
        return self.then(Matrix(cos, -sin, sin, cos, 0, 0))

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        """The box around a rectangle, whose sides are in a PDF's order."""
        a, b, c, d, e, f = self
        x, y, dx, dy = (
            (left + right) / 2,
            (top + bottom) / 2,
            abs(right - left) / 2,
            abs(top - bottom) / 2,
        )
        x, y = a * x + c * y + e, b * x + d * y + f
        dx, dy = abs(a * dx) + abs(c * dy), abs(b * dx) + abs(d * dy)
        return Box(x - dx, y - dy, x + dx, y + dy)


def frame_of(bounds: tuple[float, float, float, float], quarters: int) -> tuple[Matrix, Box]:
    """What takes a PDF's places to those of the turned page, and that page's box."""
    turned = Matrix(1, 0, 0, -1, 0, 0).turned(90 * quarters)
    box = turned.box(*bounds)
    return turned.then(Matrix(1, 0, 0, 1, -box.left, -box.top)), Box(0, 0, box.width, box.height)


def string(getter: Callable[[Any, int], int]) -> str:
    """The text that a function writes to a buffer, once it has said how large that must be."""
    buffer = (ctypes.c_ushort * (getter(None, 0) // 2))()
    getter(buffer, ctypes.sizeof(buffer))
    return clean(bytes(buffer).decode("utf-16-le", "replace"))


def clean(text: str) -> str:
    """Without control characters, and with one space between words."""
    return visible(" ".join(text.split())).strip()
