"""Find raised digits that liteparse gives as part of the number before them, as 4502 for 450².

Such a number is narrower than its digits should be. That is only a suspicion, which the page's
own drawing operations confirm or clear.
"""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from kontextual_plugins.extractors.pdf.geometry import Box, Piece, middle
from kontextual_plugins.extractors.pdf.rulings import box_of
from kontextual_plugins.reading.symbols import superscript

_TWO_DIGITS = re.compile(r"\d[-.,)]?\d")
_NUMBER = re.compile(r"[-($€£]*\d[-\d.,)]*\d[.,;:)]*")
# In nearly all fonts the digits are equally wide, and these marks are about this share of that.
_WIDTHS = {**dict.fromkeys(".,;:", 0.5), **dict.fromkeys("-()", 0.62)}
_SHORTFALL = 0.13  # Of the font's size. One raised digit saves 0.15 to 0.25.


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
