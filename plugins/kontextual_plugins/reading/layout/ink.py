"""Measure in a picture of a page what a PDF would state: rules, shapes, and type's weight."""

import re
from collections.abc import Iterator

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from kontextual_plugins.reading.layout.geometry import Box, Piece, Rules, around, middle
from kontextual_plugins.reading.layout.rulings import connected, merged

CONTRAST = 14  # Of 255 shades. A smaller step is noise.
SHORTEST_ACROSS, SHORTEST_DOWN = 26, 13  # Points. The strokes of letters are shorter.
MAX_EDGES = 20_000
GRAIN = 2  # Points. Shading and solid shapes are sought no more finely.
SHADE = 40  # How much darker than the paper a solid shape is at least, of 255 shades.
LARGEST_MARK = 24  # Points. A patch of ink that is higher is no line of text.
LARGEST_DOT = 0.0035  # The share of a page's long side.
FEWEST_DOTS = 10
MAX_PATCHES = 400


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


def paper(picture: Image.Image) -> int:
    """The commonest shade."""
    shades = picture.histogram()
    return shades.index(max(shades))


def on_white(picture: Image.Image) -> Image.Image:
    """Text of any shade on a ground of any other, as dark text on white."""
    ground = paper(picture)
    steepness = 255 / max(ground, 255 - ground)
    return picture.point(
        lambda shade: max(0, 255 - 1.3 * steepness * max(abs(shade - ground) - CONTRAST, 0))
    )


def without_leaders(picture: Image.Image) -> Image.Image:
    """The picture without the rows of dots that lead to a page number. OCR makes words of those."""
    reach = max(round(LARGEST_DOT * max(picture.size)), 3)
    ground = paper(picture)
    dark = picture.point(lambda shade: shade < ground / 2)
    near = ImageChops.lighter(*(ImageChops.offset(dark, 0, step) for step in (reach, -reach)))
    # 1 is ink with none above or below it, as a dot is; 2 has ink there, as a letter does.
    marks = ImageChops.lighter(dark, near.point(lambda ink: 2 * ink))
    marks.paste(2, (0, 0, 1, picture.height))
    dots = rb"(?<!\x01)(?:\x01{2,%d}+\x00{2,%d}+){%d,}" % (reach, 4 * reach, FEWEST_DOTS)
    cleared = picture.copy()
    for run in re.finditer(dots, marks.tobytes()):
        y, x = divmod(run.start(), picture.width)
        end = x + len(run[0].rstrip(b"\0"))
        if end - x <= 2 * reach:  # On a large picture, one dot may be as wide as this whole row.
            continue
        # A row of pixels through small letters looks the same, but they are higher than wide.
        band = dark.crop((x + reach, y - 2 * reach, end - reach, y + 2 * reach))
        _, top, _, bottom = band.getbbox() or (0, 0, 0, band.height)
        widths = sorted(map(len, re.findall(b"\x01+", run[0])))[1:-1]
        if bottom - top <= 1.5 * middle(widths) + 1 and widths[-1] <= 1.5 * widths[0] + 1:
            cleared.paste(
                ground, (x - 2, y - 2 * reach + top - 2, end + 2, y - 2 * reach + bottom + 2)
            )
    return cleared


def graphics_in(picture: Image.Image, scale: float, words: list[Piece]) -> list[Box]:
    """Photographs and the solid shapes of charts. A shaded cell or box is fuller of words."""
    small, grain = _coarse(picture, scale)
    limit = paper(small) - SHADE
    solid = small.filter(ImageFilter.MaxFilter(3)).point(lambda shade: shade < limit)
    wordy = [
        word
        for word in words
        if word.text[:3].isalpha() and len(word.text) > 2 and not word.doubtful
    ]
    graphics, bars = [], []
    for patch, filled in _patches(solid):
        box = patch.grown(1).scaled(grain)
        written = sum(word.area for word in wordy if box.holds(word) or word.holds(box))
        if patch.area > 6 and filled > 0.8 and not written:
            bars.append(box)
        elif (
            filled <= 0.8
            and min(box.width, box.height) > LARGEST_MARK
            and written < 0.1 * filled * box.area
        ):
            graphics.append(box)
    for turn in (0, 1):  # Bars stand, or lie.
        standing = [box for box in (bar.turned(turn) for bar in bars) if box.height > 8]
        for foot in {box.bottom for box in standing}:
            row = [box for box in standing if abs(box.bottom - foot) <= grain]
            tall = sum(box.height > max(2 * box.width, LARGEST_MARK) for box in row)
            if tall > 2 or len({box.height // (2 * grain) for box in row}) > 2:
                graphics.append(around(row).turned(-turn))
    return graphics + [bar for bar in bars if min(bar.width, bar.height) > 3 * LARGEST_MARK]


def marks_besides(picture: Image.Image, scale: float, known: list[Box]) -> Iterator[Box]:
    """The ink that has the height of a line of text, and lies in none of the known boxes."""
    small, grain = _coarse(picture, scale)
    limit = paper(small) - SHADE
    dark = small.point(lambda shade: shade < limit)
    pen = ImageDraw.Draw(dark)
    for box in known:
        pen.rectangle(box.grown(grain).scaled(1 / grain).sides, fill=0)
    # Smeared sideways, the letters and words of a line run together.
    for step in (1, -1):
        dark = ImageChops.lighter(dark, ImageChops.offset(dark, step, 0))
    for patch, _ in _patches(dark):
        if 2 * grain < patch.height * grain < LARGEST_MARK:
            yield patch.grown(1).scaled(grain)


def _coarse(picture: Image.Image, scale: float) -> tuple[Image.Image, float]:
    factor = max(1, round(GRAIN / scale))
    return picture.reduce(factor), scale * factor


def _patches(mask: Image.Image) -> Iterator[tuple[Box, float]]:
    """Each connected patch of a picture of ones and zeros, and the share of its box that it is."""
    pixels, width = mask.tobytes(), mask.width
    strips: list[Box] = []
    links: list[tuple[int, int]] = []
    above = range(0)
    for y in range(mask.height):
        first = len(strips)
        for run in re.finditer(b"\x01+", pixels[y * width : (y + 1) * width]):
            strip = Box(run.start(), y, run.end(), y + 1)
            links += [(index, len(strips)) for index in above if strips[index].shares_width(strip)]
            strips.append(strip)
        above = range(first, len(strips))
    groups = sorted(connected(len(strips), links), key=len, reverse=True)
    for group in groups[:MAX_PATCHES]:
        box = around([strips[index] for index in group])
        yield box, sum(strips[index].width for index in group) / box.area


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
