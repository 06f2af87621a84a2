"""Things on a page, in points from its top left corner, and how text gathers into lines."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, Self, TypeVar

from msgspec import Struct, structs

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]")  # Thai, Lao, Chinese, Japanese
ASCENT, DESCENT = 0.85, 0.22  # How far text reaches above and below its baseline, in ems.


class Box(Struct, gc=False):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def sides(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre lies in this box."""
        return (
            self.top <= (other.top + other.bottom) / 2 <= self.bottom
            and self.left <= (other.left + other.right) / 2 <= self.right
        )

    def held(self, boxes: "Iterable[B]") -> "list[B]":
        """Those that it `holds`, without a call for each."""
        left, top, right, bottom = self.sides
        return [
            box
            for box in boxes
            if top <= (box.top + box.bottom) / 2 <= bottom
            and left <= (box.left + box.right) / 2 <= right
        ]

    def touched(self, boxes: "Iterable[B]", slack: float = 0) -> "list[B]":
        """Those that it `touches`, without a call for each."""
        left, top, right, bottom = self.left - slack, self.top - slack, self.right, self.bottom
        return [
            box
            for box in boxes
            if top <= box.bottom
            and box.top - slack <= bottom
            and left <= box.right
            and box.left - slack <= right
        ]

    def touches(self, other: "Box", slack: float = 0) -> bool:
        return (
            self.top - slack <= other.bottom
            and other.top - slack <= self.bottom
            and self.left - slack <= other.right
            and other.left - slack <= self.right
        )

    def move(self, right: float, down: float) -> None:
        self.left, self.right = self.left + right, self.right + right
        self.top, self.bottom = self.top + down, self.bottom + down

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: float) -> "Box":
        return Box(self.left * factor, self.top * factor, self.right * factor, self.bottom * factor)

    def shares_width(self, other: "Box") -> bool:
        """Whether one stands above the other, if only in part."""
        return self.left < other.right and other.left < self.right

    def turned(self, quarters: int) -> Self:
        """This box turned anticlockwise about the origin; a negative count undoes it."""
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        for _ in range(quarters % 4):
            left, top, right, bottom = top, -right, bottom, -left
        return structs.replace(self, left=left, top=top, right=right, bottom=bottom)

    def turned_back(self, page: "Box", quarters: int) -> Self:
        """Where this box on a turned page stands once the page is turned back."""
        box, corner = self.turned(-quarters), page.turned(-quarters)
        box.left, box.right = box.left - corner.left, box.right - corner.left
        box.top, box.bottom = box.top - corner.top, box.bottom - corner.top
        return box


class Face(Struct, frozen=True, gc=False):
    """How text is set, its size aside. `colour` is 0xRRGGBB."""

    family: str = ""
    bold: bool = False
    italic: bool = False
    mono: bool = False
    colour: int = 0


class Tag(Struct, eq=False, gc=False):
    """What a tagged PDF says that some text is. The text of one element shares one tag."""

    role: Literal["heading", "item", "cell", "caption", "note", "artifact", "text"]
    level: int = 0
    cell: tuple[int, int, int, int, int] | None = None  # Table, row, column, rows and columns.
    heads: bool = False  # Whether the cell is a header cell.


class Piece(Box, gc=False):
    """A word, or words on one line with no wide gap between them.

    `angle` is in degrees, clockwise. `order` counts through the page as it is drawn.
    """

    text: str
    size: float
    face: Face = Face()
    angle: int = 0
    order: int = 0
    tag: Tag | None = None
    spaced: bool = False  # Whether the file has a space before it.
    doubtful: bool = False  # Whether OCR is unsure of it.
    leader: bool = False  # Whether a row of dots leads up to it.

    @property
    def bold(self) -> bool:
        return self.face.bold

    @property
    def mono(self) -> bool:
        return self.face.mono

    @property
    def baseline(self) -> float:
        return self.bottom - DESCENT * self.size


class Rules(Struct):
    """Ruling lines, as boxes with no thickness."""

    across: list[Box] = []
    down: list[Box] = []

    def within(self, area: Box) -> "Rules":
        return Rules(area.touched(self.across, 2), area.touched(self.down, 2))


B = TypeVar("B", bound=Box)
Line = list[Piece]
by_left = attrgetter("left")
by_top = attrgetter("top")


def around(boxes: Sequence[Box]) -> Box:
    first = boxes[0]
    left, top, right, bottom = first.left, first.top, first.right, first.bottom
    for box in boxes[1:]:
        # Several times faster than min and max, and this runs for every line.
        left = box.left if box.left < left else left
        top = box.top if box.top < top else top
        right = box.right if box.right > right else right
        bottom = box.bottom if box.bottom > bottom else bottom
    return Box(left, top, right, bottom)


def middle(values: Iterable[float]) -> float:
    """The median, or 0 of nothing."""
    ordered = sorted(values)
    return ordered[(len(ordered) - 1) // 2] if ordered else 0


def lines_of(boxes: Iterable[B]) -> list[list[B]]:
    """Gather what stands at one height: top to bottom, and each line left to right."""
    lines: list[list[B]] = []
    level = height = 0.0
    for box in sorted(boxes, key=lambda box: box.top + box.bottom):
        y, own = (box.top + box.bottom) / 2, box.bottom - box.top
        # A superscript joins its line; a tall initial does not swallow the lines beside it.
        if lines and (
            (below := y - level) < 1
            or (below <= 0.9 * own and below <= 0.9 * height and below <= 0.45 * max(own, height))
        ):
            lines[-1].append(box)
            if own > 1.2 * height:
                level, height = y, own
        else:
            lines.append([box])
            level, height = y, own
    for line in lines:
        line.sort(key=by_left)
    return lines


def reads_leftward(text: str) -> bool:
    leftward = 0 if text.isascii() else len(RIGHT_TO_LEFT.findall(text))
    return leftward > 0 and 2 * leftward > sum(map(str.isalpha, text))
