"""Read again what Tesseract reads badly as a part of a page: ruled cells, and lone words.

It takes rules for letters, and passes over shaded cells and figures that stand on their own.
Cut out and stacked up as one column of black on white, they are read in one more run.
"""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import structs
from PIL import Image

from kontextual_plugins.reading import tesseract
from kontextual_plugins.reading.layout import ink
from kontextual_plugins.reading.layout.geometry import Box, Rules
from kontextual_plugins.reading.layout.page import Drawing
from kontextual_plugins.reading.layout.rulings import lattices

INSET = 1.8  # Points. A cell is cut out this far inside the middle of its rules.
SPACING = 30  # Pixels around each cutting.
SURE = 0.8  # How sure OCR must be of a lone word, which may as well be a speck or an icon.


class _Cutting(NamedTuple):
    picture: Image.Image
    left: int
    top: int
    area: Box  # In pixels. What was read there the first time gives way.
    is_cell: bool


def read_again(
    picture: Image.Image,
    scale: float,
    drawing: Drawing,
    lines: list[tesseract.Line],
    recognise: Callable[[Image.Image, int], list[tesseract.Line]],
) -> list[tesseract.Line]:
    """The lines of a page, mended and added to. A pixel is `scale` points."""
    cells = [cell for area in _grids(drawing) for cell in _cells(area, drawing.rules.within(area))]
    words = [Box(*word.box).scaled(scale) for line in lines for word in line.words]
    known = [*cells, *words, *drawing.curves, *drawing.rules.across, *drawing.rules.down]
    areas = [(cell.grown(-INSET), True) for cell in cells]
    areas += [(area, False) for area in ink.marks_besides(picture, scale, known)]
    cuttings = [
        c for area, is_cell in areas if (c := _cut(picture, area.scaled(1 / scale), is_cell))
    ]
    tops = list(accumulate((c.picture.height + SPACING for c in cuttings), initial=SPACING))
    cuttings = cuttings[: bisect(tops, tesseract.LONGEST) - 1]
    if not cuttings:
        return lines
    width = max(cutting.picture.width for cutting in cuttings) + 2 * SPACING
    stack = Image.new("L", (width, tops[len(cuttings)]), 255)
    for cutting, top in zip(cuttings, tops, strict=False):
        stack.paste(cutting.picture, (SPACING, top))
    found: dict[int, list[tesseract.Line]] = {}
    for line in recognise(stack, tesseract.ONE_BLOCK):
        index = min(max(bisect(tops, Box(*line.words[0].box).y) - 1, 0), len(cuttings) - 1)
        moved = line.moved(cuttings[index].left - SPACING, cuttings[index].top - tops[index])
        found.setdefault(index, []).append(moved)
    return _merged(lines, [(cuttings[index], again) for index, again in found.items()])


def _merged(
    lines: list[tesseract.Line], found: list[tuple[_Cutting, list[tesseract.Line]]]
) -> list[tesseract.Line]:
    added, replaced = [], []
    for cutting, again in found:
        confidence = tesseract.confidence_in(again)
        wordy = any(char.isalnum() for line in again for word in line.words for char in word.text)
        if (confidence > SURE and wordy) or (cutting.is_cell and confidence > tesseract.DOUBTFUL):
            added += again
            replaced += [cutting.area.grown(SPACING / 4)] * cutting.is_cell
    kept = []
    for line in lines:
        words = [w for w in line.words if not any(area.holds(Box(*w.box)) for area in replaced)]
        kept += [structs.replace(line, words=words)] if words else []
    return kept + added


def _grids(drawing: Drawing) -> Iterator[Box]:
    """The lattices that may be tables."""
    for area in lattices(drawing.rules):
        graphics = [box for box in drawing.curves if area.holds(box) or box.holds(area)]
        if area.width > 100 and area.height > 25 and sum(g.area for g in graphics) < area.area / 8:
            yield area


def _cells(area: Box, rules: Rules) -> Iterator[Box]:
    """The boxes that rules part an area into."""
    levels = sorted({area.top, area.bottom, *(rule.top for rule in rules.across)})
    cells: list[Box] = []
    for top, bottom in pairwise(levels):
        y = (top + bottom) / 2
        walls = {area.left, area.right, *(r.left for r in rules.down if r.top < y < r.bottom)}
        floors = [rule for rule in rules.across if rule.top == top]
        above = {(cell.left, cell.right): cell for cell in cells if cell.bottom == top}
        for left, right in pairwise(sorted(walls)):
            closed = any(
                min(r.right, right) - max(r.left, left) > 0.8 * (right - left) for r in floors
            )
            if (left, right) in above and not closed:
                above[left, right].bottom = bottom
            else:
                cells.append(Box(left, top, right, bottom))
    return (cell for cell in cells if min(cell.width, cell.height) > 4 * INSET)


def _cut(picture: Image.Image, area: Box, is_cell: bool) -> _Cutting | None:
    """What is written in an area, as black on white; None if it is blank."""
    left, top, right, bottom = map(round, area.sides)
    bare = ink.on_white(picture.crop((left, top, right, bottom)))
    if not (written := bare.point(lambda shade: shade < 160).getbbox()):
        return None
    return _Cutting(bare.crop(written), left + written[0], top + written[1], area, is_cell)
