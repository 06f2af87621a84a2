"""Make a page of a picture: its words from OCR, and its rules and figures from its pixels."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

from PIL import Image

from kontextual_plugins.reading import tesseract
from kontextual_plugins.reading.layout import ink
from kontextual_plugins.reading.layout.blocks import lay_out
from kontextual_plugins.reading.layout.estimates import UNSURE, sizes_of, words_of
from kontextual_plugins.reading.layout.geometry import Box, Piece, middle
from kontextual_plugins.reading.layout.page import Drawing, Page
from kontextual_plugins.reading.layout.parts import texts_of
from kontextual_plugins.reading.layout.rereading import read_again
from kontextual_plugins.reading.layout.writing import finish

USUAL_SIZE = 10.5  # Points. The text of a picture with no known scale is taken to be this large.
ASKEW = 0.003  # A page whose lines fall by more for each pixel is set straight.
NOISE = 0.35  # A line of which OCR is less sure is a part of a picture.

Recognise = Callable[[Image.Image, int], list[tesseract.Line]]


def scanned_page(
    picture: Image.Image, number: int, dpi: float | None, language: str, timeout: float
) -> tuple[Page, float]:
    """The page set upright, and OCR's confidence in its words."""
    recognise = partial(tesseract.recognise, language, timeout)
    picture = ink.without_leaders(picture if dpi else tesseract.fitted(picture))
    picture, lines, turn = _upright(picture, recognise)
    confidence = tesseract.confidence_in(lines)
    legible = confidence >= tesseract.DOUBTFUL
    if legible:
        lines = [line for line in lines if not _is_noise(line)]
    usual = middle(
        size for size, line in zip(sizes_of(lines), lines, strict=True) for _ in line.words
    )
    scale = 72 / dpi if dpi else USUAL_SIZE / (usual or USUAL_SIZE)
    words = words_of(picture, lines, scale)
    drawing = _drawing(picture, scale, words) if words else Drawing()
    if legible:
        words = words_of(picture, read_again(picture, scale, drawing, lines, recognise), scale)
    rules = [*drawing.rules.across, *drawing.rules.down]
    words = [word for word in words if not _is_rule(word, rules)]
    box = Box(0, 0, picture.width * scale, picture.height * scale)
    return Page(number, box, words, drawing, turn, scanned=True), confidence


def plain_text(picture: Image.Image, language: str, timeout: float) -> str:
    """A picture's text, a block to a line; empty if OCR is unsure of it."""
    page, confidence = scanned_page(picture, 1, None, language, timeout)
    if confidence < tesseract.DOUBTFUL:
        return ""
    sheet = lay_out(page)
    finish([sheet], [])
    return "\n".join(" ".join(filter(None, texts_of(part))) for part in sheet.parts)


def _upright(
    picture: Image.Image, recognise: Recognise
) -> tuple[Image.Image, list[tesseract.Line], int]:
    """The picture with its lines level, those lines, and the quarter turns that it took."""
    lines = recognise(picture, tesseract.ANY_WAY_UP)
    letters: Counter[int] = Counter()
    for line in lines:
        letters[-line.angle // 90 % 4] += sum(len(word.text) for word in line.words)
    turn = max(letters, key=letters.__getitem__, default=0)
    if turn or tesseract.confidence_in(lines) < tesseract.DOUBTFUL:
        # Tesseract may misjudge the way up, most of all of a page with little text.
        turned = {quarters: picture.rotate(90 * quarters, expand=True) for quarters in (turn, 0)}
        readings = {key: recognise(one, tesseract.UPRIGHT) for key, one in turned.items()}
        turn = max(readings, key=lambda key: _sure_letters(readings[key]))
        picture, lines = turned[turn], readings[turn]
    slope = middle(line.slope for line in lines if len(line.words) > 3)
    if abs(slope) > ASKEW:
        angle = math.degrees(math.atan(slope))
        picture = picture.rotate(angle, Image.Resampling.BICUBIC, fillcolor=ink.paper(picture))
        lines = recognise(picture, tesseract.UPRIGHT)
    return picture, lines, turn


def _sure_letters(lines: list[tesseract.Line]) -> int:
    words = [word for line in lines if not line.angle for word in line.words]
    return sum(len(word.text) for word in words if word.confidence > UNSURE)


def _is_noise(line: tesseract.Line) -> bool:
    """OCR is as unsure of an address or a long code, but no picture gives it those."""
    return tesseract.confidence_in([line]) < NOISE and all(len(w.text) < 16 for w in line.words)


def _drawing(picture: Image.Image, scale: float, words: list[Piece]) -> Drawing:
    """The strokes of large letters are as long as short rules, and are none."""
    rules = ink.rules_in(picture, scale)
    large = [w.grown(1) for w in words if w.height > ink.SHORTEST_DOWN and len(w.text) > 1]
    for found in (rules.across, rules.down):
        found[:] = [rule for rule in found if not any(_is_within(rule, word) for word in large)]
    return Drawing(rules, curves=ink.graphics_in(picture, scale, words))


def _is_within(rule: Box, word: Box) -> bool:
    return word.holds(rule) and rule.width <= word.width and rule.height <= word.height


def _is_rule(word: Piece, rules: list[Box]) -> bool:
    """Whether a word is a rule that was read as a bar or a bracket."""
    return not word.text.strip("|[]_—") and any(word.touches(rule, 3) for rule in rules)
