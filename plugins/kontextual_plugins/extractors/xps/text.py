"""Join a page's runs of glyphs into lines and paragraphs, in the order in which they are drawn."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kontextual_plugins.extractors.xps.fonts import Font
from kontextual_plugins.reading.ooxml.names import Element, local_name
from kontextual_plugins.reading.plain import clean

# All in ems.
USUAL_WIDTH = 0.5  # Of a glyph whose font cannot be read.
WIDTH_DOUBT = 0.2  # How far the usual width is off for one glyph. Errors add up like a random walk.
WORD_GAP = 0.15
COLUMN_GAP = 2.0
SAME_LINE = 0.6  # Raised and lowered characters stay on their line.
LINE_PITCH = 1.6  # A line further down than this begins a paragraph.

_GLYPH = re.compile(r"\s*(?:\((\d{1,4})(?::(\d{1,4}))?\))?(\d{0,5})(?:,([^,]*))?")
Matrix = tuple[float, ...]
_IDENTITY = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)


class Run(NamedTuple):
    """`start` and `end` count along the direction of writing, and `line` across it."""

    text: str
    start: float
    end: float
    line: float
    size: float
    doubt: float


def paragraphs(page: Element, font: Callable[[str], Font]) -> Iterator[str]:
    parts: list[str] = []
    before = None
    for run in _runs(page, _IDENTITY, font):
        if before and run.text == before.text and _near(run, before):
            continue  # Drawn twice, for a shadow or to look bold.
        joint = _joint(before, run) if before else ""
        if joint is None:
            yield from _paragraph(parts)
            parts = []
        parts += joint or "", run.text
        before = run
    yield from _paragraph(parts)


def _paragraph(parts: list[str]) -> Iterator[str]:
    lines = (line.split("\t") for line in "".join(parts).split("\n"))
    cells = ("\t".join(filter(None, (" ".join(cell.split()) for cell in line))) for line in lines)
    if text := "\n".join(filter(None, cells)):
        yield text


def _near(run: Run, other: Run) -> bool:
    return math.dist((run.start, run.line), (other.start, other.line)) < 0.1 * run.size


def _joint(before: Run, run: Run) -> str | None:
    """What stands between two runs; None if a paragraph ends there."""
    size, down = max(before.size, run.size), run.line - before.line
    if abs(down) > SAME_LINE * size:
        return "\n" if 0 < down <= LINE_PITCH * min(before.size, run.size) else None
    gap = run.start - before.end - before.doubt
    if gap > COLUMN_GAP * size or run.start < before.start - size:
        return "\t"
    return " " if gap > WORD_GAP * size else ""


def _runs(parent: Element, outer: Matrix, font: Callable[[str], Font]) -> Iterator[Run]:
    for element in parent.iterchildren("{*}Canvas", "{*}Glyphs"):
        matrix = _times(_transform(element), outer)
        if local_name(element) == "Canvas":
            yield from _runs(element, matrix, font)
        elif text := clean(element.get("UnicodeString", "").removeprefix("{}")):
            yield _run(element, text, matrix, font(element.get("FontUri", "")))


def _run(glyphs: Element, text: str, matrix: Matrix, font: Font) -> Run:
    a, b, c, d, e, f = matrix
    x, y, em = (_number(glyphs.get(key)) for key in ("OriginX", "OriginY", "FontRenderingEmSize"))
    x, y, scale = a * x + c * y + e, b * x + d * y + f, math.hypot(a, b) or 1
    along, across, size = (a * x + b * y) / scale, (a * y - b * x) / scale, em * scale
    if _number(glyphs.get("BidiLevel")) % 2:
        along = -along
    widths = list(_widths(glyphs.get("Indices", ""), text, font))
    unknown = widths.count(None)
    end = along + (sum(filter(None, widths)) + unknown * USUAL_WIDTH) * size
    return Run(text, along, end, across, size, WIDTH_DOUBT * math.sqrt(unknown) * size)


def _widths(indices: str, text: str, font: Font) -> Iterator[float | None]:
    """A glyph is "(characters:glyphs)number,width", any part of which may be left out.

    The width is in hundredths of an em. Characters after the last glyph have the font's own.
    """
    taken = 0
    for entry in indices.split(";") if indices else ():
        characters, glyphs, number, width = _GLYPH.findall(entry)[0]
        if width:
            yield _number(width) / 100
        elif number or taken < len(text):
            yield font.width(int(number) if number else None, text[taken : taken + 1])
        # Each further glyph of a cluster will count one character, so those are taken off now.
        taken = max(0, taken + int(characters or 1) - int(glyphs or 1) + 1)
    yield from (font.width(None, character) for character in text[taken:])


def _transform(element: Element) -> Matrix:
    stated = element.find(f"{{*}}{local_name(element)}.RenderTransform/{{*}}MatrixTransform")
    text = element.get("RenderTransform", "") if stated is None else stated.get("Matrix", "")
    numbers = tuple(map(_number, text.split(",")))
    return numbers if len(numbers) == len(_IDENTITY) else _IDENTITY


def _times(inner: Matrix, outer: Matrix) -> Matrix:
    a, b, c, d, e, f = inner
    g, h, i, j, k, m = outer
    linear = a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j
    return *linear, e * g + f * i + k, e * h + f * j + m


def _number(text: str | None) -> float:
    try:
        return float(text or 0)
    except ValueError:
        return 0.0
