"""Follow the operations that draw a page's text, to see which of it is small and raised."""

import re
from collections.abc import Iterator
from itertools import groupby
from math import hypot
from operator import itemgetter
from typing import Any, NamedTuple

from pypdf import PageObject
from pypdf.generic import DecodedStreamObject, NameObject

from kontextual_plugins.reading.symbols import superscript

Matrix = tuple[float, ...]

# Operands and their operator. This is ten times as fast as pypdf's parser, which builds objects.
_OPERATION = re.compile(
    rb"""((?: [-+.\d\s\[\]]++ | /[^\s/\[(<]*+ | <[\dA-Fa-f\s]*+>
            | \( (?: [^()\\]++ | \\. | \( (?:[^()\\]|\\.)*+ \) )*+ \) )*+)
         ([A-Za-z*]++|.|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_SHOWS = (b"Tj", b"TJ", b"'", b'"')
_IDENTITY = (1, 0, 0, 1, 0, 0)
_LEVEL, _RAISED = 1, 2
_LONGEST_NUMBER = 20  # Some programs draw each digit on its own.


class _Pen(NamedTuple):
    """As much of the graphics state as bears on the size and the baseline of text."""

    space: Matrix = _IDENTITY
    font: bytes = b""
    size: float = 0
    rise: float = 0
    leading: float = 0


def with_raised_digits(page: PageObject) -> str:
    """The page's raised numbers as superscripts, each behind the text that is drawn before it."""
    content = page.get_contents()
    shown = [] if content is None else list(_shown(content.get_data()))
    if not any(is_raised for _, is_raised, _ in shown):
        return ""
    # pypdf spells out an excerpt. It reports text at each change of font, with the font's size,
    # so the size can say what is raised.
    operations = []
    for (font, is_raised), run in groupby(shown, itemgetter(0, 1)):
        operations.append(b"%s %d Tf" % (font, _RAISED if is_raised else _LEVEL))
        operations += [show for _, _, show in run][-_LONGEST_NUMBER:]
    excerpt, copy = DecodedStreamObject(), PageObject(page.pdf)
    excerpt.set_data(b"\n".join([b"BT", *operations, b"ET"]))
    copy.update({**page, NameObject("/Contents"): excerpt})
    runs: list[str] = []

    def note(text: str, _space: Any, _line: Any, _font: Any, size: float) -> None:
        runs.append(superscript(text) if size == _RAISED else text)

    copy.extract_text(visitor_text=note)
    return "".join(runs)


def _shown(content: bytes) -> Iterator[tuple[bytes, bool, bytes]]:
    """Each operation that shows text, behind its font and whether it is raised."""
    pen, saved = _Pen(), []
    line: Matrix = _IDENTITY
    level = None  # The em square of the last text that was not raised.
    for operands, operator in _OPERATION.findall(content):
        if operator == b"q":
            saved.append(pen)
        elif operator == b"Q" and saved:
            pen = saved.pop()
        else:
            pen, line = _moved(pen, line, operator, operands)
        if operator in _SHOWS and pen.font:
            em = _times(_times((pen.size, 0, 0, pen.size, 0, pen.rise), line), pen.space)
            is_raised = level is not None and _is_raised(em, level)
            level = level if is_raised else em
            yield pen.font, is_raised, operands + operator


def _moved(pen: _Pen, line: Matrix, operator: bytes, operands: bytes) -> tuple[_Pen, Matrix]:
    match operator:
        case b"cm":
            pen = pen._replace(space=_times(_numbers(operands), pen.space))
        case b"Tf":
            font, size = operands.split()
            pen = pen._replace(font=font, size=float(size))
        case b"Ts":
            pen = pen._replace(rise=float(operands))
        case b"TL":
            pen = pen._replace(leading=float(operands))
        case b"BT":
            line = _IDENTITY
        case b"Tm":
            line = _numbers(operands)
        case b"Td" | b"TD":
            x, y = _numbers(operands)
            pen = pen._replace(leading=-y) if operator == b"TD" else pen
            line = _times((1, 0, 0, 1, x, y), line)
        case b"T*" | b"'" | b'"':
            line = _times((1, 0, 0, 1, 0, -pen.leading), line)
    return pen, line


def _numbers(operands: bytes) -> Matrix:
    return tuple(map(float, operands.split()))


def _times(first: Matrix, second: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, x, y = second
    axes = a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j
    return *axes, e * g + f * i + x, e * h + f * j + y


def _is_raised(em: Matrix, level: Matrix) -> bool:
    _, _, up_x, up_y, x, y = level
    size = hypot(up_x, up_y)
    lift = (em[4] - x) * up_x + (em[5] - y) * up_y
    return hypot(em[2], em[3]) < 0.9 * size and 0.15 * size**2 < lift < 0.75 * size**2
