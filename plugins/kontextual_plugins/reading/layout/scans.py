"""Make a page of a picture: words with a size and a weight from OCR, and rules from its pixels."""

import math
from collections import Counter

from PIL import Image

from kontextual_plugins.reading import tesseract
from kontextual_plugins.reading.layout import ink
from kontextual_plugins.reading.layout.blocks import lay_out
from kontextual_plugins.reading.layout.geometry import ASCENT, DESCENT, Box, Face, Piece, middle
from kontextual_plugins.reading.layout.page import Drawing, Page
from kontextual_plugins.reading.layout.parts import texts_of
from kontextual_plugins.reading.layout.writing import finish

USUAL_SIZE = 10.5  # Points. The text of a picture with no known scale is taken to be this large.
SAME_SIZE = 0.13  # Estimates of one size differ by up to this share of it.
BOLDER = 1.25  # How many times thicker than usual the strokes of bold type are.
ASKEW = 0.002  # A page whose lines fall by more for each pixel is set straight.
NOISE = 0.35  # A line of which OCR is less sure is a part of a picture.

_PLAIN, _BOLD = Face(), Face(bold=True)


def scanned_page(
    picture: Image.Image, number: int, dpi: float | None, language: str, timeout: float
) -> tuple[Page, float]:
    """The page set upright, and OCR's confidence in its words."""
    picture = picture if dpi else tesseract.enlarged(picture)
    lines = tesseract.recognise(picture, language, timeout, tesseract.ANY_WAY_UP)
    if turn := _main_turn(lines):
        picture = picture.rotate(90 * turn, expand=True)
        lines = tesseract.recognise(picture, language, timeout, tesseract.UPRIGHT)
    confidence = tesseract.confidence_in(lines)
    if confidence >= tesseract.DOUBTFUL:
        lines = [line for line in lines if tesseract.confidence_in([line]) > NOISE]
    sizes = _sizes(lines)
    usual = middle(size for size, line in zip(sizes, lines, strict=True) for _ in line.words)
    scale = 72 / dpi if dpi else USUAL_SIZE / (usual or USUAL_SIZE)
    slope = middle(line.slope for line in lines if len(line.words) > 3)
    slope = slope if abs(slope) > ASKEW else 0
    words = _words(picture, lines, sizes, scale, slope)
    if slope:
        angle = math.degrees(math.atan(slope))
        picture = picture.rotate(angle, Image.Resampling.BILINEAR, center=(0, 0), fillcolor=255)
    rules = ink.rules_in(picture, scale)
    large = [word.grown(1) for word in words if word.height > ink.SHORTEST_DOWN]
    for found in (rules.across, rules.down):
        found[:] = [rule for rule in found if not any(_is_within(rule, word) for word in large)]
    box = Box(0, 0, picture.width * scale, picture.height * scale)
    return Page(number, box, words, Drawing(rules), turn, scanned=True), confidence


def plain_text(picture: Image.Image, language: str, timeout: float) -> str:
    """A picture's text, a block to a line; empty if OCR is unsure of it."""
    page, confidence = scanned_page(picture, 1, None, language, timeout)
    if confidence < tesseract.DOUBTFUL:
        return ""
    sheet = lay_out(page)
    finish([sheet], [])
    return "\n".join(" ".join(filter(None, texts_of(part))) for part in sheet.parts)


def _is_within(rule: Box, word: Box) -> bool:
    return word.holds(rule) and rule.width <= word.width and rule.height <= word.height


def _main_turn(lines: list[tesseract.Line]) -> int:
    letters: Counter[int] = Counter()
    for line in lines:
        letters[-line.angle // 90 % 4] += sum(len(word.text) for word in line.words)
    return max(letters, key=letters.__getitem__, default=0)


def _sizes(lines: list[tesseract.Line]) -> list[float]:
    """The size of each line in pixels. Those that are nearly the same become the same."""
    guesses = [max(_size(line), 1) for line in lines]
    weights = [sum(len(word.text) for word in line.words) for line in lines]
    sizes = [0.0] * len(lines)
    while left := [index for index, size in enumerate(sizes) if not size]:
        usual = middle(guesses[index] for index in left for _ in range(weights[index]))
        for index in left:
            if abs(guesses[index] - usual) <= SAME_SIZE * usual:
                sizes[index] = usual
    return sizes


def _size(line: tesseract.Line) -> float:
    """From the height of its tall letters, which nearly all lines have and fonts agree on."""
    tall = [
        word
        for word in line.words
        if any(c.isupper() or c in "bdfhkl0123456789" for c in word.text)
    ]
    if line.angle or not tall:
        return line.height
    return middle(_baseline(line, word) - word.box[1] for word in tall) / 0.71


def _baseline(line: tesseract.Line, word: tesseract.Word) -> float:
    return line.baseline + line.slope * (word.box[0] - line.left)


def _words(
    picture: Image.Image,
    lines: list[tesseract.Line],
    sizes: list[float],
    scale: float,
    slope: float,
) -> list[Piece]:
    strokes = [[ink.stroke_width(picture, word.box) for word in line.words] for line in lines]
    weights = [middle(widths) / size for widths, size in zip(strokes, sizes, strict=True)]
    usual = middle(weight for weight, line in zip(weights, lines, strict=True) for _ in line.words)
    words: list[Piece] = []
    for line, size, widths in zip(lines, sizes, strokes, strict=True):
        # One word is too few to tell by, so a line is bold if nearly all its words seem to be.
        heavy = sum(width / size > BOLDER * usual for width in widths)
        face = _BOLD if heavy > 0.7 * len(widths) else _PLAIN
        level = line.baseline - slope * line.left
        for word in line.words:
            left, _, right, _ = word.box
            if line.angle:
                box = Box(*(side * scale for side in word.box)).turned(-line.angle // 90)
            else:
                shift = slope * level
                sides = left + shift, level - ASCENT * size, right + shift, level + DESCENT * size
                box = Box(*(side * scale for side in sides))
            angle, points = -line.angle % 360, round(size * scale, 1) or 1
            words.append(Piece(*box.sides, word.text, points, face, angle, len(words), spaced=True))
    return words
