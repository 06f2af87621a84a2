"""Read what a page draws besides text: lines, filled rectangles, curves and pictures."""

import ctypes
from collections.abc import Iterable
from itertools import repeat

from pypdfium2 import raw

from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.extractors.pdf.pdfium import Matrix, Pointer, pointer
from kontextual_plugins.reading.layout.geometry import Box, around
from kontextual_plugins.reading.layout.page import Drawing, Fill
from kontextual_plugins.reading.layout.rulings import visible_rules

MAX_SHAPES = 20_000  # More than any table has: a map or a plan.
MAX_SEGMENTS = 4_000
MAX_NESTING = 16  # Of forms within forms.
THIN = 3  # Points. A shape that is no thicker is a line.
CORNER = 20  # Points. A curve that is no longer rounds off the corner of a box.


class Shapes:
    """`outlines` counts the small curved shapes, which in numbers are letters drawn as shapes."""

    def __init__(self, page: Pointer, count: int, frame: Matrix, box: Box, tagged: bool) -> None:
        self.drawing = Drawing()
        self.count = self.outlines = self.texts = self.forms = 0
        self.marked: dict[int, list[Box]] = {}  # By the number that tags know the content by.
        # A PDF that is placed on the page has marks from another count. Its texts take the page's.
        self.placed: dict[int, int] = {}
        self._box, self._tagged = box, tagged
        self._strokes: list[Fill] = []
        self._numbers, self._places = pdfium.slots(ctypes.c_float, 6)
        self._integers, self._integer_places = pdfium.slots(ctypes.c_int, 4)
        self._read(map(pdfium.page_object, repeat(page), range(count)), frame, 0, -1)
        if self.count <= MAX_SHAPES:
            self.drawing.rules = visible_rules(self._strokes, self.drawing.fills)

    def _read(self, objects: Iterable[int], frame: Matrix, depth: int, outer_mark: int) -> None:
        for address in objects:
            item = pointer(address)
            kind = pdfium.object_type(item)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts += 1
                if outer_mark >= 0 and pdfium.object_mark(item) >= 0:
                    self.placed[address] = outer_mark
                continue
            mark = pdfium.object_mark(item) if self._tagged and outer_mark < 0 else outer_mark
            if kind == raw.FPDF_PAGEOBJ_FORM:
                self.forms += 1
                if depth < MAX_NESTING:
                    inner = map(pdfium.form_object, repeat(item), range(pdfium.form_count(item)))
                    self._read(inner, self._matrix(item).then(frame), depth + 1, mark)
                continue
            pdfium.object_bounds(item, *self._places[:4])
            box = frame.box(*self._numbers[:4])
            if not self._box.touches(box):
                continue
            if mark >= 0:
                self.marked.setdefault(mark, []).append(box)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self._picture(box)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self.count += 1
                if self.count <= MAX_SHAPES:
                    self._path(item, box, frame)

    def _picture(self, box: Box) -> None:
        """A picture may come in strips, and a thin one serves as a line."""
        page, pictures = self._box, self.drawing.pictures
        box = Box(
            max(box.left, 0),
            max(box.top, 0),
            min(box.right, page.right),
            min(box.bottom, page.bottom),
        )
        last = pictures[-1] if pictures else None
        if (
            last
            and abs(last.left - box.left) + abs(last.right - box.right) < 1
            and last.touches(box, 0.5)
        ):
            pictures[-1] = around([last, box])
        elif min(box.width, box.height) > THIN:
            pictures.append(box)
        else:
            self._strokes.append(Fill(box.left, box.top, box.right, box.bottom, 0))

    def _path(self, path: Pointer, box: Box, frame: Matrix) -> None:
        integers, places = self._integers, self._integer_places
        pdfium.path_mode(path, places[0], places[1])
        filled, stroked = integers[0], integers[1]
        (pdfium.stroke_colour if stroked else pdfium.fill_colour)(path, *places)
        red, green, blue, opacity = integers[:]
        if not opacity and not (stroked and filled):
            return
        colour = red << 16 | green << 8 | blue
        if box.right - box.left <= THIN or box.bottom - box.top <= THIN:
            self._strokes.append(Fill(box.left, box.top, box.right, box.bottom, colour))
            return
        length = pdfium.path_length(path)
        if length in (4, 5) and not stroked:
            self.drawing.fills.append(Fill(box.left, box.top, box.right, box.bottom, colour))
        elif length > MAX_SEGMENTS or (length > 8 and box.height < CORNER > box.width):
            self.outlines += 1
        elif (parts := self._straight_parts(path, length, frame)) is None:
            self.outlines += length // 20 if box.height < CORNER else 0
            self.drawing.curves.append(box)
        else:
            if filled:
                pdfium.fill_colour(path, *places)
                self._fill(parts, integers[0] << 16 | integers[1] << 8 | integers[2])
            if stroked and opacity:
                self._strokes += [
                    Fill(s.left, s.top, s.right, s.bottom, colour) for part in parts for s in part
                ]

    def _fill(self, parts: list[list[Box]], colour: int) -> None:
        for sides in filter(None, parts):
            box = around(sides)
            fill = Fill(box.left, box.top, box.right, box.bottom, colour)
            (self._strokes if min(box.width, box.height) <= THIN else self.drawing.fills).append(
                fill
            )

    def _straight_parts(self, path: Pointer, length: int, frame: Matrix) -> list[list[Box]] | None:
        """The level and upright sides of each part of a path; None if it bends or slants."""
        a, b, c, d, e, f = self._matrix(path).then(frame)
        point, (x_place, y_place) = self._numbers, self._places[:2]
        parts: list[list[Box]] = [[]]
        last_x = last_y = 0.0
        bends = 0
        for index in range(length):
            segment = pointer(pdfium.path_segment(path, index))
            pdfium.segment_point(segment, x_place, y_place)
            x, y = point[:2]
            x, y = a * x + c * y + e, b * x + d * y + f
            kind = pdfium.segment_type(segment)
            across, down = abs(x - last_x), abs(y - last_y)
            if kind == raw.FPDF_SEGMENT_MOVETO:
                parts.append([])
                bends = 0
            elif kind == raw.FPDF_SEGMENT_LINETO and min(across, down) < 1:
                parts[-1].append(
                    Box(min(x, last_x), min(y, last_y), max(x, last_x), max(y, last_y))
                )
            else:
                bends += 1
                if max(across, down) > CORNER or bends > 24:  # Four corners have no more points.
                    return None
            last_x, last_y = x, y
        return parts if any(parts) else None

    def _matrix(self, item: Pointer) -> Matrix:
        pdfium.object_matrix(item, self._places[0])
        return Matrix(*self._numbers[:])
