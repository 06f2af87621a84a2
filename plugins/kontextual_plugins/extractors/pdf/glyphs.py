"""Read a page's glyphs with PDFium, and gather them into words with a place and a style."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any

from msgspec import Struct, structs

from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.extractors.pdf.fonts import face_of, reads_as_text
from kontextual_plugins.extractors.pdf.pdfium import Matrix, Pointer
from kontextual_plugins.extractors.pdf.spelling import respell
from kontextual_plugins.reading.layout.geometry import (
    ASCENT,
    DESCENT,
    UNSPACED,
    Box,
    Face,
    Piece,
    Tag,
    around,
)
from kontextual_plugins.reading.symbols import symbol_text, visible

ASKEW = 5  # Degrees. The text layer of a scan leans by less, and counts as level.
FAR = 1e6  # Points. Text that is placed or scaled beyond this shows on no page.
WIDEST_LETTER = 0.75  # Ems. A word that is wider for each letter may have gaps in it.

_WORD = re.compile(r"[^ \r\n\t\xa0\u2000-\u200a\u202f\u3000]+")
_LINE = re.compile(r"[^\r\n]*[^\r\n ]")
_SPACES = frozenset(" \t\xa0")
_UNUSUAL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\ud800-\uf8ff\ufeff\ufffd-\uffff]"
)
_ASCII = "".join(map(chr, range(ord("!"), ord("~") + 1)))
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_PRIVATE = re.compile("[\ue000-\uf8ff]")
_DOUBLED_SYMBOL = re.compile("([\U0001d400-\U0001d7ff])\\1")  # Word names each of these twice.
_HYPHENS = "\x02\xad\ufffe"  # PDFium's marks for one at a line's end, and a soft one that is drawn.
_TEX_LIGATURES = dict(
    zip(
        "\x0b\x0c\x0e\x0f\x1b\x1c\x1d\x1e\x1f",
        ("ff", "fi", "ffi", "ffl", "ff", "fi", "fl", "ffi", "ffl"),
        strict=True,
    )
)
_FILLED_AND_STROKED = 2  # How programs embolden a font that has no bold.


class _Run(Struct, gc=False):
    """The characters `start` to `end`, which one operation draws. `angle` is clockwise."""

    start: int
    end: int
    drawn_by: int
    font: str
    face: Face
    size: float
    angle: int
    x: float  # A point on its baseline, in the PDF's own terms.
    y: float


class Glyphs:
    """The text of one page. `lost` counts the glyphs whose font does not say what they are, and
    `guessed` those that were taken for ASCII without the font saying so."""

    def __init__(self, text_page: Pointer, count: int) -> None:
        self._page = text_page
        self._numbers, self._places = pdfium.slots(ctypes.c_float, 6)
        self._floats: Any = memoryview(self._numbers).cast("B").cast("f")  # Quicker to index.
        self._origin, self._origin_places = pdfium.slots(ctypes.c_double, 2)
        self._text = _characters(text_page, count)
        self._chars = list(self._text)
        self._spelled = ""  # `_chars` as one text, if each is still one character.
        self._runs = list(self._find_runs())
        self.lost = self.guessed = 0
        self._name_glyphs()

    def main_turn(self, default: int) -> int:
        """The quarter turns anticlockwise that set most of the text upright."""
        letters: dict[int, int] = defaultdict(int)
        for run in self._runs:
            letters[0 if run.angle % 90 else run.angle // 90] += run.end - run.start
        return max(letters, key=letters.__getitem__, default=default)

    def words(
        self, frame: Matrix, turn: int, page: Box, tag_of: Callable[[int], Tag | None] | None
    ) -> list[Piece]:
        """The words that lie on the page, once it is turned so and `frame` has placed them."""
        respell(self._chars, self._text, lambda index: self._box(index, frame))
        spelled = "".join(self._chars)
        self._spelled = (
            spelled if len(spelled) == len(self._chars) and "" not in self._chars else ""
        )
        words: list[Piece] = []
        frames = {0: frame}
        shown = page.grown(2)
        for run in self._runs:
            angle = (run.angle - 90 * turn) % 360
            if angle not in frames:
                frames[angle] = frame.turned(angle)
            found = self._words(run, frames[angle], angle, tag_of and tag_of(run.drawn_by))
            if angle:
                words += [w for w in found if shown.touches(self._extent(w, run, frame))]
            elif found and found[0].bottom > 0 and found[0].top < page.bottom:
                inside = found[0].right > 0 and found[-1].left < page.right
                words += (
                    found if inside else [w for w in found if w.right > 0 and w.left < page.right]
                )
        return words

    def _extent(self, word: Piece, run: _Run, frame: Matrix) -> Box:
        """Where a word stands on the upright page. Its own box is in the frame of its angle."""
        last = min(word.order + len(word.text), run.end) - 1
        return around([self._box(word.order, frame), self._box(last, frame)])

    def _find_runs(self) -> Iterator[_Run]:
        page, text, matrix, place = self._page, self._text, self._floats, self._places[0]
        colour, colour_places = pdfium.slots(ctypes.c_uint, 4)
        styles: dict[tuple[int, bytes, bool], tuple[str, Face]] = {}
        for start, end, drawn_by in _stretches(page, text):
            operation = pdfium.pointer(drawn_by)
            pdfium.fill_colour(operation, *colour_places)
            stroked = pdfium.text_mode(operation) == _FILLED_AND_STROKED
            key = pdfium.text_font(operation), bytes(colour), stroked
            if key not in styles:
                name, face = face_of(key[0])
                shade = colour[0] << 16 | colour[1] << 8 | colour[2]
                styles[key] = name, structs.replace(face, colour=shade, bold=face.bold or stroked)
            pdfium.char_matrix(page, start, place)
            a, b, c, d, x, y = matrix.tolist()
            size = pdfium.char_size(page, start)
            if b == 0 and a > 0 and size > 0:
                angle, size = 0, size * abs(d)
            else:
                angle = _angle(math.copysign(1, size) * a, math.copysign(1, size) * b)
                size = abs(size * (a * d - b * c)) / (math.hypot(a, b) or 1)
            if text[start] > "\u3000" and self._runs_down(start, end - 1, size):
                angle, (x, y) = 90, self._origin_of(start)
            if abs(x) + abs(y) + size < FAR:  # Nor is it true of what is no number.
                font, face = styles[key]
                yield _Run(start, end, drawn_by, font, face, _rounded(size), angle, x, y)

    def _runs_down(self, first: int, last: int, size: float) -> bool:
        """Chinese and Japanese may be written in columns of upright letters."""
        (left, top), (right, bottom) = self._origin_of(first), self._origin_of(last)
        return abs(right - left) < size / 2 < top - bottom

    def _strays(self) -> set[int]:
        """A font may name all but its ligatures, which PDFium then gives by their numbers.

        To ask about every glyph takes long, so each ASCII character's first use answers for it.
        """
        text, page, is_unmapped = self._text, self._page, pdfium.char_is_unmapped
        doubted = [c for c in _ASCII if (first := text.find(c)) >= 0 and is_unmapped(page, first)]
        if doubted:
            return {
                i for i, c in enumerate(text) if (c > "~" or c in doubted) and is_unmapped(page, i)
            }
        suspects = () if text.isascii() else _BEYOND_ASCII.finditer(text)
        return {found.start() for found in suspects if is_unmapped(page, found.start())}

    def _name_glyphs(self) -> None:
        """Give the characters that are only codes their meaning, or else leave them out."""
        text, chars = self._text, self._chars
        unmapped: dict[str, list[int]] = defaultdict(list)
        is_odd = bool(_UNUSUAL.search(text))
        strays = self._strays()
        for run in self._runs:
            unusual = (is_odd and _UNUSUAL.search(text, run.start, run.end)) or (
                strays and not strays.isdisjoint(range(run.start, run.end))
            )
            if unusual or pdfium.char_is_unmapped(self._page, run.start):
                for index in range(run.start, run.end):
                    if pdfium.char_is_unmapped(self._page, index) and text[index] != " ":
                        unmapped[run.font].append(index)
                    elif text[index] in _HYPHENS:
                        chars[index] = "-"
                    elif _PRIVATE.match(text[index]) or text[index] in "\0\ufffd":
                        chars[index] = _symbol(text, index, run.font)
                        self.lost += not chars[index]
        for font, indexes in unmapped.items():
            legible = reads_as_text("".join(text[index] for index in indexes))
            runs = [run for run in self._runs if run.font == font]
            every = [i for run in runs for i in range(run.start, run.end) if text[i] != " "]
            if not legible and font and len(indexes) > 0.8 * len(every):
                indexes = every  # The few codes that such a font seems to name are chance.
            for index in indexes:
                char = "-" if text[index] in _HYPHENS else text[index]
                chars[index] = _TEX_LIGATURES.get(char, char) if legible else ""
            self.guessed += legible * len(indexes)
            self.lost += (not legible) * len(indexes)

    def _words(self, run: _Run, frame: Matrix, angle: int, tag: Tag | None) -> list[Piece]:
        """The run's words, in the frame in which they are level."""
        page, text, chars, spelled = self._page, self._text, self._chars, self._spelled
        rect, place, char_box = self._floats, self._places[0], pdfium.char_box
        baseline = frame.b * run.x + frame.d * run.y + frame.f
        size, face, shift = run.size, run.face, frame.e
        if size < 2 or not run.font:  # A Type 3 font has no name, and a scale of its own.
            size = self._measured(run, frame)
        top, bottom = baseline - ASCENT * size, baseline + DESCENT * size
        level, widest = frame.a == 1, WIDEST_LETTER * size
        words = []
        for found in _WORD.finditer(text, run.start, run.end):
            start, end = found.span()
            if level:  # As nearly all text is, and this takes half the time.
                char_box(page, start, place)
                left, right = rect[0] + shift, rect[2] + shift
                if end - start > 1:
                    char_box(page, end - 1, place)
                    if (last := rect[0] + shift) < left:
                        left = last
                    else:
                        right = rect[2] + shift
            else:
                ends = self._box(start, frame), self._box(end - 1, frame)
                left, right = min(box.left for box in ends), max(box.right for box in ends)
            word = spelled[start:end] if spelled else "".join(chars[start:end])
            if not word.isprintable():
                word = _DOUBLED_SYMBOL.sub(r"\1", visible(word))
            if not word:
                continue
            if (
                word[-1] > "\u02ff" and end - start > 1
            ):  # A combining sign may end before its letter.
                right = max(right, self._box(end - 2, frame).right)
            spaced = chars[start - 1] in _SPACES
            piece = Piece(left, top, right, bottom, word, size, face, angle, start, tag, spaced)
            if (
                right - left > widest * (end - start)
                and end - start > 1
                and not UNSPACED.match(word)
            ):
                words += self._parts(piece, end, frame)
            else:
                words.append(piece)
        return words

    def _measured(self, run: _Run, frame: Matrix) -> float:
        height = max(self._box(index, frame).height for index in range(run.start, run.end)[:12])
        if 0.5 * height < run.size < 2.5 * height:
            return run.size
        return round(height) if 1 < height < FAR else 1

    def _parts(self, word: Piece, end: int, frame: Matrix) -> list[Piece]:
        """Some programs step from one cell of a table to the next by spacing two letters apart."""
        parts: list[Piece] = []
        for index in range(word.order, end):
            box, char = self._box(index, frame), self._chars[index]
            if not char.isprintable():
                return [word]
            if parts and box.left - parts[-1].right < word.size / 2:
                parts[-1].text, parts[-1].right = parts[-1].text + char, box.right
            elif char:
                parts.append(structs.replace(word, left=box.left, right=box.right, text=char))
        return parts if len(parts) > 1 else [word]

    def _box(self, index: int, frame: Matrix) -> Box:
        pdfium.char_box(self._page, index, self._places[0])
        left, top, right, bottom = self._numbers[:4]
        return frame.box(left, bottom, right, top)

    def _origin_of(self, index: int) -> list[float]:
        pdfium.char_origin(self._page, index, *self._origin_places)
        origin: list[float] = self._origin[:]
        return origin


def _characters(page: Pointer, count: int) -> str:
    """One character for each of PDFium's. Its text as a whole is quicker, but leaves some out."""
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    length = pdfium.page_text(page, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * max(length, 0)].decode("utf-16-le", "surrogatepass")
    if len(text) == length == count:
        return re.sub("\ufffe", lambda mark: _marked(page, mark.start()), text)
    codes = map(pdfium.char_code, repeat(page), range(count))
    return "".join([chr(code) if 0 <= code <= 0x10FFFF else "\ufffd" for code in codes])


def _marked(page: Pointer, index: int) -> str:
    """PDFium's text has one mark for a hyphen at a line's end and for a glyph with no code."""
    return "-" if pdfium.char_code(page, index) == ord(_HYPHENS[0]) else "\0"


def _stretches(page: Pointer, text: str) -> Iterator[tuple[int, int, int]]:
    """Where the characters start and end that each operation draws, and that operation."""
    drawn_by = pdfium.char_object
    for line in _LINE.finditer(text):
        start, stop = line.span()
        last = drawn_by(page, stop - 1)
        while word := _WORD.search(text, start, stop):
            start, end = word.start(), stop
            own = drawn_by(page, start)
            if own != last:
                end = _end_of(page, own, start, stop)
            if own:
                yield start, end, own
            start = end


def _end_of(page: Pointer, operation: int, start: int, stop: int) -> int:
    """Most operations draw either much of a line or very little, so the search begins near."""
    near, drawn_by = min(start + 8, stop - 1), pdfium.char_object
    low, high = (near + 1, stop) if drawn_by(page, near) == operation else (start + 1, near)
    while low < high:
        if drawn_by(page, halfway := (low + high) // 2) == operation:
            low = halfway + 1
        else:
            high = halfway
    return low


@lru_cache(256)  # To round takes long, and a file has few sizes.
def _rounded(size: float) -> float:
    return round(size, 2)


def _angle(x: float, y: float) -> int:
    angle = -math.degrees(math.atan2(y, x))
    square = round(angle / 90) * 90 if math.isfinite(angle) else 0
    return (round(angle) if abs(angle - square) > ASKEW else square) % 360


def _symbol(text: str, index: int, font: str) -> str:
    """What a private-use character stands for. One that opens a line on its own is a bullet."""
    family = "symbol" if "symbol" in font.lower() else font.partition("-")[0]
    known = symbol_text(text[index], family)
    opens_line = text[max(index - 1, 0) : index] in "\n" and text[index + 1 : index + 2].isspace()
    return known if known != text[index] else "•" if opens_line else ""
