"""The functions of PDFium that are called for every glyph and shape, and a page's frame.

pypdfium2 declares them with typed pointers, and releases Python's lock around each call. To convert
the arguments takes far longer than the calls do, so here they take `Pointer`s, converted once.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, NewType, cast

from pypdfium2 import raw

from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.symbols import visible

Pointer = NewType("Pointer", object)


def _declared(
    function: Any, result: Any = ctypes.c_int
) -> Callable[Concatenate[Pointer, ...], Any]:
    """A result that is a pointer comes as an address. To pass that on, make a `pointer` of it."""
    declared: Any = ctypes.PYFUNCTYPE(result)(_address(function))
    declared.argtypes = None
    return cast("Callable[..., Any]", declared)


def _address(typed: Any) -> int:
    return ctypes.cast(typed, ctypes.c_void_p).value or 0


pointer = cast("Callable[[int], Pointer]", ctypes.c_void_p.from_param)


def pointer_to(typed: Any) -> Pointer:
    """To an array, or to what one of pypdfium2's own pointers points at."""
    return pointer(_address(typed))


page_text = _declared(raw.FPDFText_GetText)
char_code = _declared(raw.FPDFText_GetUnicode)
char_object = _declared(raw.FPDFText_GetTextObject, ctypes.c_void_p)
char_box = _declared(raw.FPDFText_GetLooseCharBox)
char_origin = _declared(raw.FPDFText_GetCharOrigin)
char_matrix = _declared(raw.FPDFText_GetMatrix)
char_size = _declared(raw.FPDFText_GetFontSize, ctypes.c_double)
char_is_unmapped = _declared(raw.FPDFText_HasUnicodeMapError)
text_font = _declared(raw.FPDFTextObj_GetFont, ctypes.c_void_p)
text_mode = _declared(raw.FPDFTextObj_GetTextRenderMode)
page_object = _declared(raw.FPDFPage_GetObject, ctypes.c_void_p)
form_count = _declared(raw.FPDFFormObj_CountObjects)
form_object = _declared(raw.FPDFFormObj_GetObject, ctypes.c_void_p)
object_type = _declared(raw.FPDFPageObj_GetType)
object_bounds = _declared(raw.FPDFPageObj_GetBounds)
object_matrix = _declared(raw.FPDFPageObj_GetMatrix)
object_mark = _declared(raw.FPDFPageObj_GetMarkedContentID)
fill_colour = _declared(raw.FPDFPageObj_GetFillColor)
stroke_colour = _declared(raw.FPDFPageObj_GetStrokeColor)
path_mode = _declared(raw.FPDFPath_GetDrawMode)
path_length = _declared(raw.FPDFPath_CountSegments)
path_segment = _declared(raw.FPDFPath_GetPathSegment, ctypes.c_void_p)
segment_point = _declared(raw.FPDFPathSegment_GetPoint)
segment_type = _declared(raw.FPDFPathSegment_GetType)


def slots(kind: Any, count: int) -> tuple[Any, list[Pointer]]:
    """An array for PDFium to write numbers to, and a pointer to each."""
    array = (kind * count)()
    return array, [Pointer(ctypes.byref(array, i * ctypes.sizeof(kind))) for i in range(count)]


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
