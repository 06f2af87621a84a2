"""Estimate the size and weight of the words that OCR has read."""

from PIL import Image

from kontextual_plugins.reading import tesseract
from kontextual_plugins.reading.layout import ink
from kontextual_plugins.reading.layout.geometry import ASCENT, DESCENT, Box, Face, Piece, middle

SAME_SIZE = 0.13  # Estimates of one size differ by up to this share of it.
BOLDER = 1.17  # How many times thicker than usual the strokes of bold type are.
TALL_LETTER = 0.71  # Ems.
UNSURE = 0.6  # OCR's confidence in a word that is as likely wrong as right.

_PLAIN, _BOLD = Face(), Face(bold=True)


def sizes_of(lines: list[tesseract.Line]) -> list[float]:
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
    tall = [w for w in line.words if any(c.isupper() or c in "bdfhkl0123456789" for c in w.text)]
    if line.angle or not tall:
        return line.height
    return middle(line.baseline_at(word.box[0]) - word.box[1] for word in tall) / TALL_LETTER


def words_of(picture: Image.Image, lines: list[tesseract.Line], scale: float) -> list[Piece]:
    """The words of a picture that stands straight. A pixel is `scale` points."""
    sizes = sizes_of(lines)
    weights = [
        [ink.stroke_width(picture, word.box) / size for word in line.words]
        for line, size in zip(lines, sizes, strict=True)
    ]
    usual = middle(weight for of_line in weights for weight in of_line)
    words: list[Piece] = []
    for line, size, of_line in zip(lines, sizes, weights, strict=True):
        # One word is too few to tell by, so a line is bold if nearly all its words seem to be.
        heavy = sum(weight > BOLDER * usual for weight in of_line)
        face = _BOLD if heavy > 0.7 * len(of_line) else _PLAIN
        baseline = line.baseline_at((line.words[0].box[0] + line.words[-1].box[2]) / 2)
        for word in line.words:
            box = Box(*word.box).turned(-line.angle // 90)
            if not line.angle:
                box.top, box.bottom = baseline - ASCENT * size, baseline + DESCENT * size
            left, top, right, bottom = (side * scale for side in box.sides)
            piece = Piece(left, top, right, bottom, word.text, round(size * scale, 1) or 1, face)
            piece.angle, piece.order, piece.spaced = -line.angle % 360, len(words), True
            piece.doubtful = word.confidence < UNSURE
            words.append(piece)
    return words
