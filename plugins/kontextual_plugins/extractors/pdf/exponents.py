"""Find raised digits that liteparse gives as part of the number before them, as 4502 for 450².

Such a number is narrower than its digits should be. That is only a suspicion, which the page's
own drawing operations confirm or clear.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import hypot
from operator import itemgetter
from typing import Any, NamedTuple

from pypdf import PageObject, Transformation
from pypdf.generic import NameObject, NumberObject

from kontextual_plugins.extractors.common.symbols import superscript
from kontextual_plugins.extractors.pdf.geometry import Box, Piece, middle
from kontextual_plugins.extractors.pdf.rulings import box_of

Operation = tuple[list[Any], bytes]

_TWO_DIGITS = re.compile(r"\d[-.,)]?\d")
_NUMBER = re.compile(r"[-($€£]*\d[-\d.,)]*\d[.,;:)]*")
# In nearly all fonts the digits are equally wide, and these marks are about this share of that.
_WIDTHS = {**dict.fromkeys(".,;:", 0.5), **dict.fromkeys("-()", 0.62)}
_SHORTFALL = 0.13  # Of the font's size. One raised digit saves 0.15 to 0.25.
_LONGEST_NUMBER = 20  # Some programs draw each digit on its own.
_LEVEL, _RAISED = 1, 2
_SHOWS = (b"Tj", b"TJ", b"'", b'"')


class Suspect(NamedTuple):
    text: str
    box: Box


def suspects(items: list[Any]) -> list[Suspect]:
    """The numbers among liteparse's items that may end in smaller digits."""
    numbers: dict[str, list[tuple[float, Any, Any]]] = defaultdict(list)
    for item in items:
        if _TWO_DIGITS.search(item.text) and not item.rotation and (size := item.font_height):
            numbers[item.font_name] += [
                (word.width / size / _digits_wide(word.text), word, item)
                for word in item.words
                if _NUMBER.fullmatch(word.text)
            ]
    found = []
    for of_font in numbers.values():
        usual = -middle(-pitch for pitch, _, _ in of_font)
        alone = len({word.text for _, word, _ in of_font}) == 1
        for pitch, word, item in of_font:
            is_narrow = (usual - pitch) * _digits_wide(word.text) > _SHORTFALL
            if (is_narrow or alone) and _is_shrunk(word, item, in_doubt=is_narrow):
                found.append(Suspect(word.text, box_of(word)))
    return found


def _digits_wide(text: str) -> float:
    return len(text) if text.isdigit() else sum(_WIDTHS.get(character, 1) for character in text)


def _is_shrunk(word: Any, item: Any, in_doubt: bool) -> bool:
    """Whether the item is narrower than it would be if all its letters were as large as the first.

    That width is `text_width`, which is unscaled, and may end at the item's first raised mark.
    """
    nominal, words = (item.text_width or 0) * item.font_height / (item.font_size or 1), item.words
    start = sum(other.width for other in words if other.x < word.x)
    if nominal < start:
        return in_doubt
    ends = start + word.width, sum(other.width for other in words)
    return any(_SHORTFALL < (nominal - end) / item.font_height < 0.7 for end in ends)


def raise_digits(pieces: list[Piece], found: list[Suspect], drawn: str) -> None:
    """Respell each suspect that `drawn`, the result of `with_raised_digits`, shows as raised."""
    for text, box in found:
        number = text.rstrip(".,;:)")
        spellings = (number[:i] + superscript(number[i:]) for i in range(1, len(number)))
        spelling = next((s for s in spellings if s != number and s in drawn), None)
        if spelling is None:
            continue
        for piece in pieces:
            starts = [place.start() for place in re.finditer(re.escape(number), piece.text)]
            if starts and piece.holds(box):
                guess = len(piece.text) * (box.left - piece.left) / piece.width
                start = min((abs(start - guess), start) for start in starts)[1]
                piece.text = piece.text[:start] + spelling + piece.text[start + len(number) :]


def with_raised_digits(page: PageObject) -> str:
    """The page's raised numbers as superscripts, each behind the text that is drawn before it."""
    content = page.get_contents()
    shown = list(_shown(content.operations)) if content is not None else []
    if content is None or not any(is_raised for _, is_raised, _ in shown):
        return ""
    # pypdf reports a run of text at each change of font, so the size can carry the finding.
    operations: list[Operation] = []
    for (font, is_raised), run in groupby(shown, itemgetter(0, 1)):
        operations.append(([font, NumberObject(_RAISED if is_raised else _LEVEL)], b"Tf"))
        operations += [show for _, _, show in run][-_LONGEST_NUMBER:]
    content.operations = [*operations, ([], b"ET")]
    copy = PageObject(page.pdf)
    copy.update({**page, NameObject("/Contents"): content})
    runs: list[str] = []

    def note(text: str, _page: Any, _text: Any, _font: Any, size: float) -> None:
        runs.append(superscript(text) if size == _RAISED else text)

    copy.extract_text(visitor_text=note)
    return "".join(runs)


class _Pen(NamedTuple):
    """As much of the graphics state as bears on the size and the baseline of text."""

    space: Transformation
    font: Any = None
    size: float = 0
    rise: float = 0
    leading: float = 0


def _shown(operations: list[Operation]) -> Iterator[tuple[Any, bool, Operation]]:
    """Each operation that shows text, with its font and whether it is raised."""
    pen, saved, line = _Pen(Transformation()), [], Transformation()
    level = None  # The em square of the last text that was not raised.
    for operands, operator in operations:
        if operator == b"q":
            saved.append(pen)
        elif operator == b"Q" and saved:
            pen = saved.pop()
        else:
            pen, line = _moved(pen, line, operator, operands)
        if operator in _SHOWS and pen.font:
            em = Transformation((pen.size, 0, 0, pen.size, 0, pen.rise))
            em = em.transform(line).transform(pen.space)
            is_raised = level is not None and _is_raised(em, level)
            level = level if is_raised else em
            yield pen.font, is_raised, (operands[-1:], b"TJ" if operator == b"TJ" else b"Tj")


def _moved(
    pen: _Pen, line: Transformation, operator: bytes, operands: list[Any]
) -> tuple[_Pen, Transformation]:
    match operator:
        case b"cm":
            pen = pen._replace(space=Transformation(tuple(operands)).transform(pen.space))
        case b"Tf":
            pen = pen._replace(font=operands[0], size=operands[1])
        case b"Ts":
            pen = pen._replace(rise=operands[0])
        case b"TL":
            pen = pen._replace(leading=operands[0])
        case b"BT":
            line = Transformation()
        case b"Tm":
            line = Transformation(tuple(operands))
        case b"Td" | b"TD":
            pen = pen._replace(leading=-operands[1]) if operator == b"TD" else pen
            line = Transformation().translate(*operands).transform(line)
        case b"T*" | b"'" | b'"':
            line = Transformation().translate(0, -pen.leading).transform(line)
    return pen, line


def _is_raised(em: Transformation, level: Transformation) -> bool:
    _, _, up_x, up_y, x, y = level.ctm
    size = hypot(up_x, up_y)
    lift = (em.ctm[4] - x) * up_x + (em.ctm[5] - y) * up_y
    return hypot(*em.ctm[2:4]) < 0.9 * size and 0.15 * size**2 < lift < 0.75 * size**2
