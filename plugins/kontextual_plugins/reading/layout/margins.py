"""Set aside what stands in a page's margins or lies over it: headers, line numbers, watermarks."""

from collections.abc import Sequence
from itertools import pairwise

from kontextual_plugins.reading.layout.geometry import Box, Line, Piece, around, lines_of, middle
from kontextual_plugins.reading.layout.wording import CAPTION, is_prose

MARGIN = 0.2  # The share of a page's height, at each end, in which headers and footers stand.
OUTER_MARGIN = 0.085  # The share of its long side, at each end, that running text seldom enters.
MAX_LINES = 3  # Of a header or a footer.
FEWEST_LINE_NUMBERS = 5


def margins(
    pieces: list[Piece], others: Sequence[Box], page: Box
) -> tuple[list[Line], list[Piece], list[Line]]:
    """The lines that stand apart at the top, the body, and the lines apart at the bottom."""
    lines = lines_of(pieces)
    top = min(
        [
            page.top + MARGIN * page.height,
            *(box.y for box in others if box.y > 0.1 * page.height),
            *(box.top for box in others if box.height > MARGIN * page.height),
        ]
    )
    bottom = max(
        [
            page.bottom - MARGIN * page.height,
            *(box.y for box in others if box.y < 0.9 * page.height),
        ]
    )
    start = _apart(lines[: MAX_LINES + 1], 0, top)
    end = len(lines) - _apart(lines[start:][: -MAX_LINES - 2 : -1], 2, -bottom)
    return lines[:start], [piece for line in lines[start:end] for piece in line], lines[end:]


def _apart(lines: list[Line], turn: int, limit: float) -> int:
    """How many of the first lines stand apart from the rest, when the page is turned so."""
    boxes = [around(line).turned(turn) for line in lines]
    artifacts = [all(p.tag and p.tag.role == "artifact" for p in line) for line in lines]
    if lines and artifacts[0] and boxes[0].y < limit:
        return [*artifacts[:MAX_LINES], False].index(False)
    for count, box in enumerate(boxes[:MAX_LINES], 1):
        first = lines[count - 1][0]
        if box.y > limit or CAPTION.match(first.text):
            break
        if count > 1 and len(lines[0]) > 1 and len(lines[1]) > 1 and any(map(is_prose, lines[1])):
            break  # A row of long cells, or the ends of columns.
        if count == len(boxes):
            return count
        # A page number may stand closer, and so may a line in another size.
        unlike = box.width < 4 * box.height or first.size < 0.9 * lines[count][0].size
        if boxes[count].top - box.bottom > (0.6 if unlike else 1.2) * box.height:
            return count
    return 0


def without_line_numbers(pieces: list[Piece]) -> list[Piece]:
    """Leave out the numbers that count the lines of a manuscript or a pleading in its margin."""
    numbers = [piece for piece in pieces if len(piece.text) < 5 and piece.text.isdecimal()]
    prose = (
        [piece for piece in pieces if is_prose(piece)]
        if len(numbers) >= FEWEST_LINE_NUMBERS
        else []
    )
    if not prose:
        return pieces
    text = around(prose)
    for column in (
        [n for n in numbers if n.right < text.left],
        [n for n in numbers if n.left > text.right],
    ):
        edge = middle(number.x for number in column)
        column = sorted((n for n in column if abs(n.x - edge) < n.size), key=lambda n: n.top)
        if _counts_lines(column, prose):
            counted = set(map(id, column))
            pieces = [piece for piece in pieces if id(piece) not in counted]
    return pieces


def _counts_lines(column: list[Piece], prose: list[Piece]) -> bool:
    """The numbers of a list or a table's rows stand where a text starts, and not in its midst."""
    steps = [int(below.text) - int(above.text) for above, below in pairwise(column)]
    step = int(middle(steps))
    if (
        len(column) < FEWEST_LINE_NUMBERS
        or step not in (1, 5, 10)
        or steps.count(step) < 0.8 * len(steps)
    ):
        return False
    starts = [piece for piece in prose if piece.text[0].isupper()]
    edge = middle(piece.right for piece in prose)
    wrapped = [b for a, b in pairwise(prose) if b.text[0].islower() and a.right > edge - 6 * a.size]
    beside = sum(
        any(abs(line.y - number.y) < 0.7 * line.size for line in wrapped) for number in column
    )
    return beside >= 0.2 * len(column) and (bool(starts) or step > 1)


def watermarks(pieces: list[Piece]) -> list[Piece]:
    """Text that slants, or is huge and lies across other text."""
    huge = 3 * middle(piece.size for piece in pieces)
    return [
        piece
        for piece in pieces
        if piece.angle % 90
        or (piece.size > huge and len(piece.text) > 2 and sum(map(piece.holds, pieces)) > 2)
    ]
