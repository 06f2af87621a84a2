"""Find a page's charts and pictures. A chart's labels line up, but make no table and no heading."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import field

from kontextual_plugins.reading.layout.geometry import Box, Piece, around
from kontextual_plugins.reading.layout.page import Drawing, Fill, Page
from kontextual_plugins.reading.layout.rulings import WHITE, lattices
from kontextual_plugins.reading.layout.wording import CAPTION, NOTE, is_prose

SMALLEST = 25  # Points. A smaller picture or curve is an icon, a formula or an ornament.
MAX_PARTS = 600  # Of each kind of shape. The first so many of a chart show where it lies.
MAX_FIGURES = 40
REACH = 2.2  # Ems. How far from a chart, or from its other labels, a label may stand.

_TICK = re.compile(r"[$€£¥]?([-−]?\d[\d,]*\.?\d*) ?[%kKMB]?")
_YEARS = range(1800, 2200)


class Figure(Box):
    labels: list[Piece] = field(default_factory=list)
    description: str = ""


def figures_of(page: Page, pieces: list[Piece]) -> tuple[list[Figure], list[Piece]]:
    """The page's figures, and the pieces that are none of their labels."""
    drawing = page.drawing
    curves = [c for c in drawing.curves[:MAX_PARTS] if c.width > SMALLEST < c.height]
    seeds = [*_axes(pieces), *_bars(drawing.fills[:MAX_PARTS], pieces)]
    figures: list[Figure] = []
    if seeds or curves:
        running, grids = _running_text(pieces), lattices(drawing.rules)
        for seed in [*seeds, *curves][:MAX_FIGURES]:
            if any(figure.holds(seed) for figure in figures) or _covers(seed, running):
                continue
            area = _drawn_around(seed, drawing, running, page.box)
            # A slanting line in a corner cell, or an arrow, does not make a chart of a table.
            if seed not in seeds and sum(c.area for c in curves if area.holds(c)) < area.area / 8:
                continue
            tables = [box for box in grids if not box.touches(area)]
            free = [p for p in pieces if not any(table.holds(p) for table in tables)]
            if figure := _labelled(area, free, running, seed in seeds):
                figures.append(figure)
                taken = set(map(id, figure.labels))
                pieces = [piece for piece in pieces if id(piece) not in taken]
    for box in drawing.pictures[:MAX_FIGURES]:
        if box.width > SMALLEST < box.height and not _covers(box, [*pieces, *figures]):
            figures.append(Figure(box.left, box.top, box.right, box.bottom))
    for text, box in page.descriptions:
        figure = next((f for f in figures if f.holds(box) and not f.description), None)
        if figure is None:
            figures.append(figure := Figure(box.x, box.top, box.x, box.bottom))
        figure.description = text
    return figures, pieces


def _covers(area: Box, boxes: Iterable[Box]) -> bool:
    return bool(area.held(boxes))


def _running_text(pieces: list[Piece]) -> list[Piece]:
    """Captions, and the lines of paragraphs. A chart's labels may be long, but are seldom both."""
    found = [piece for piece in pieces if CAPTION.match(piece.text) or NOTE.match(piece.text)]
    for before, piece in pairwise(pieces):
        follows = 0 < piece.y - before.y < 2 * piece.size and piece.shares_width(before)
        if (
            follows
            and is_prose(before)
            and (piece.text[0].islower() or before.width > 28 * before.size)
        ):
            found += [before, piece]
    return found


def _axes(pieces: list[Piece]) -> Iterator[Box]:
    """Scales: numbers that fall by equal steps at equal distances, with no rows beside them."""
    ticks: dict[int, list[tuple[Piece, float]]] = defaultdict(list)
    for piece in pieces:
        if len(piece.text) < 12 and not piece.angle and (found := _TICK.fullmatch(piece.text)):
            value = float(found[1].replace(",", "").replace("−", "-"))
            place = round(piece.right / 3)
            place = place - 1 if place - 1 in ticks else place + 1 if place + 1 in ticks else place
            ticks[place].append((piece, value))
    scales = [scale for column in ticks.values() if len(column) > 3 for scale in _scales(column)]
    on_scale = {id(piece) for scale in scales for piece in scale}
    for scale in scales:
        beside = [p for p in pieces if id(p) not in on_scale and p.left > scale[0].right]
        rows = sum(any(abs(p.bottom - tick.bottom) < 0.5 for p in beside) for tick in scale)
        if rows < 0.7 * len(scale):
            box = around(scale)
            yield Box(box.left, box.top, box.right + 2 * scale[0].size, box.bottom)


def _scales(column: list[tuple[Piece, float]]) -> Iterator[list[Piece]]:
    column.sort(key=lambda tick: tick[0].top)
    run: list[Piece] = []
    fall = distance = 0.0
    for (above, high), (below, low) in pairwise(column):
        even = abs(high - low - fall) < 0.01 * fall and abs(below.y - above.y - distance) < 1.5
        if not even:
            if len(run) > 3:
                yield run
            run, fall, distance = [above], high - low, below.y - above.y
            fall = 0 if fall == 1 and int(high) in _YEARS else fall
        run.append(below)
    if len(run) > 3:
        yield run


def _bars(fills: list[Fill], pieces: list[Piece]) -> Iterator[Box]:
    """Rectangles of one thickness and many lengths that stand apart on one line, with no words."""
    groups: dict[tuple[int, ...], list[Box]] = defaultdict(list)
    for fill in fills:
        if fill.colour != WHITE:
            groups[0, fill.colour, round(fill.bottom), round(fill.width / 2)].append(fill)
            groups[1, fill.colour, round(fill.left), round(fill.height / 2)].append(fill)
    for (lying, *_), bars in groups.items():
        if len({round((bar.width if lying else bar.height) / 2) for bar in bars}) < 3:
            continue
        wordy = [piece for piece in pieces if piece.text[:3].isalpha()]
        if not any(_covers(bar, wordy) for bar in bars):
            yield around(bars)


def _drawn_around(seed: Box, drawing: Drawing, running: list[Piece], page: Box) -> Box:
    """The seed and all that is drawn in touch with it, but for what would take in running text."""
    kinds = (
        drawing.rules.across,
        drawing.rules.down,
        drawing.fills,
        drawing.curves,
        drawing.pictures,
    )
    apart = [box for kind in kinds for box in kind[:MAX_PARTS] if box.area < 0.6 * page.area]
    area = seed
    for _ in range(4):
        reach = area.grown(4)
        near = reach.touched(apart)
        if not near:
            break
        apart = [box for box in apart if not reach.touches(box)]
        if not _covers(whole := around([area, *near]), running):
            area = whole
            continue
        for box in near:
            if not _covers(wider := around([area, box]), running):
                area = wider
    return area


def _labelled(
    area: Box, pieces: list[Piece], running: list[Piece], is_chart: bool
) -> Figure | None:
    """The area with the text in it and, if it is a chart, the short texts around it."""
    labels = area.held(pieces)
    sizes = sorted(piece.size for piece in labels)
    if not is_chart and sizes and sizes[-1] > 20 and len(labels) < 8:  # A title on an ornament.
        return None
    largest = 1.1 * sizes[-1] if sizes else 11
    fixed = set(map(id, running))
    loose = [p for p in pieces if p.size <= largest and id(p) not in fixed and not area.holds(p)]
    loose = [p for p in loose if not is_prose(p) or (p.angle and is_chart)]
    for _ in range(3 if is_chart else 1):
        reach = area
        for piece in loose:
            # What stands above a chart is its title.
            if piece.bottom > reach.top - piece.size / 2 and reach.touches(
                piece, REACH * piece.size
            ):
                wider = around([area, piece])
                area = area if _covers(wider, running) else wider
        loose = [piece for piece in loose if not area.holds(piece)]
    labels = area.held(pieces)
    return Figure(area.left, area.top, area.right, area.bottom, labels)
