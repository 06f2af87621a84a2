"""Measure in a picture of a page what a PDF would state: its rules, and the weight of its type."""

import re
from collections.abc import Iterator

from PIL import Image, ImageChops

from kontextual_plugins.reading.layout.geometry import Box, Rules
from kontextual_plugins.reading.layout.rulings import merged

CONTRAST = 14  # Of 255 shades. A smaller step is noise.
SHORTEST_ACROSS, SHORTEST_DOWN = 26, 13  # Points. The strokes of letters are shorter.
MAX_EDGES = 20_000


def rules_in(picture: Image.Image, scale: float) -> Rules:
    """The long straight edges, be they of lines or of shading. A pixel is `scale` points."""
    factor = max(1, round(0.5 / scale))  # Half a point is fine enough.
    small, scale = picture.reduce(factor), scale * factor
    across = merged(list(_edges(small, scale, SHORTEST_ACROSS)))
    down = merged(list(_edges(small.transpose(Image.Transpose.TRANSPOSE), scale, SHORTEST_DOWN)))
    return Rules(across, [Box(rule.top, rule.left, rule.top, rule.right) for rule in down])


def _edges(picture: Image.Image, scale: float, shortest: float) -> Iterator[Box]:
    width, height = picture.size
    if height < 3:
        return
    upper, lower = picture.crop((0, 0, width, height - 2)), picture.crop((0, 2, width, height))
    # An edge darkens or lightens all along; the tops of letters do both by turns.
    for step in (ImageChops.subtract(upper, lower), ImageChops.subtract(lower, upper)):
        marks = step.point(lambda change: change > CONTRAST)
        marks.paste(0, (0, 0, 1, height))  # So that no edge runs on into the next row.
        runs = re.finditer(b"\x01{%d,}" % max(shortest / scale, 2), marks.tobytes())
        for _, run in zip(range(MAX_EDGES), runs, strict=False):
            row, start = divmod(run.start(), width)
            y = (row + 1.5) * scale
            yield Box(start * scale, y, (start + len(run[0])) * scale, y)


def stroke_width(picture: Image.Image, box: tuple[int, int, int, int]) -> float:
    """How thick the strokes of a word are, in pixels: its ink over half its outline."""
    word = picture.crop((box[0] - 2, box[1] - 2, box[2] + 2, box[3] + 2))
    shades = word.histogram()
    used = [shade for shade, count in enumerate(shades) if count]
    half = (used[0] + used[-1]) // 2
    dark = sum(shades[:half])
    ink = word.point([255] * half + [0] * (256 - half))
    outline = sum(
        ImageChops.difference(ink, ImageChops.offset(ink, *step)).histogram()[255]
        for step in ((1, 0), (0, 1))
    )
    # Light letters on a dark ground are the lesser part of their box too.
    return 2 * min(dark, sum(shades) - dark) / (outline or 1)
