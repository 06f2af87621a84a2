"""Turn liteparse's text items into pieces: clean text, a style, and no more than one cell."""

import re
from collections import defaultdict
from functools import cache
from typing import Any
from unicodedata import normalize

from msgspec import structs

from kontextual_plugins.extractors.pdf.geometry import RAISED, Box, Piece
from kontextual_plugins.extractors.pdf.wording import is_figure

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi$|cm(ss)?bx|sfbx|[-.]bd?$")
_MONO = re.compile(r"(?i)courier|mono(?!type)|consolas|menlo|typewriter|cm\w{0,2}tt|sftt|nimbusmon")
_LEADER = re.compile(r"[.…_] ?(?:[.…_] ?){4,}|… ?(?:… ?)+")
_TWO_FIGURES = re.compile(r"[\d)%] [-−($]?\.?\d")
_SYMBOL_BULLET = re.compile("^[\uf020-\uf0ff](?= |$)")
# TeX draws an accent and then the letter under it.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile("([¨ˆ˜ˇ]|´(?=[aeiouAEIOU]))([A-Za-z])")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_JUNK = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


def legible_items(items: list[Any]) -> tuple[list[Any], int]:
    """Leave out the fonts whose text comes as glyph numbers, and count their letters."""
    doubtful: dict[str, str] = defaultdict(str)
    for item in items:
        if item.font_is_buggy or not item.text.isprintable():
            doubtful[item.font_name] += _SYMBOL_BULLET.sub("", item.text)
    fonts = {font for font, text in doubtful.items() if is_garbled(text)}
    if not fonts:
        return items, 0
    legible = [i for i in items if i.font_name not in fonts or _is_sound(i)]
    return legible, sum(len(doubtful[font]) for font in fonts)


def _is_sound(item: Any) -> bool:
    return not item.font_is_buggy and not is_garbled(item.text)


def is_garbled(text: str) -> bool:
    return len(_UNMAPPED.findall(text)) > 0.3 * len(text)


def clean(text: str) -> str:
    """Without control characters, and with one space between words."""
    return text.strip() if text.isprintable() else " ".join(_JUNK.sub(" ", text).split())


def _text(text: str) -> str:
    if not text.isascii():
        text = _LOOSE_ACCENT.sub(lambda m: normalize("NFC", m[2] + _ACCENTS[m[1]]), text)
    if text.isprintable():
        return text.strip()
    # Word's bullets have private-use code points. A soft hyphen that is drawn is a hyphen.
    return _SYMBOL_BULLET.sub("•", clean(text)).replace("\xad", "-")


@cache
def _style(font: str) -> tuple[bool, bool]:
    return bool(_BOLD.search(font)), bool(_MONO.search(font))


def piece_of(item: Any) -> Piece:
    x, y, width, height = item.x, item.y, item.width, item.height
    angle = round(item.rotation) % 360
    if min(angle % 90, -angle % 90) <= 5:  # The text layer of a scan is slightly askew.
        angle = round(angle / 90) % 4 * 90
    tall = width if angle in (90, 270) else height
    size = item.font_height or 0
    # The stated size is that of the first letter, which may be a footnote's mark.
    if not 0.6 * size < tall < 1.5 * size and angle % 90 == 0:
        size = tall
    bold, mono = _style((item.font_name or "").rpartition("+")[2])
    text = _text(item.text)
    if mono and not angle and width < 0.49 * size * len(text):  # Only its first word is.
        bold = mono = False
    return Piece(x, y, x + width, y + height, text, max(size, 1), bold, mono, angle)


def words_of(piece: Piece, item: Any) -> list[Piece]:
    return [
        structs.replace(piece, left=word.x, right=word.x + word.width, text=text)
        for word in item.words
        if (text := _text(word.text))
    ]


def with_exponent(piece: Piece, item: Any) -> Piece:
    """Keep a raised mark from reading as one more digit of the number before it."""
    if piece.text[-2:].isdigit() and not piece.angle and len(words := item.words) > 1:
        before, last = words[-2:]
        small = last.height < 0.8 * before.height and last.y + last.height / 2 < piece.y - 1
        if small and piece.text.endswith(before.text + last.text):
            piece.text = piece.text.removesuffix(last.text) + last.text.translate(RAISED)
    return piece


def parted(piece: Piece, item: Any, uprights: list[Box]) -> list[Piece]:
    """Part a piece that runs over several cells: at a rule, at leader dots, between figures."""
    left, right, y = piece.left + 2, piece.right - 2, piece.y
    walls = [r.left for r in uprights if left < r.left < right and r.top < y < r.bottom]
    if not (walls or _LEADER.search(piece.text) or _TWO_FIGURES.search(piece.text)):
        return [piece]
    text = _LEADER.sub(lambda dots: " " * len(dots[0]), piece.text)
    words = words_of(piece, item)
    if piece.angle or "".join(word.text for word in words) != piece.text.replace(" ", ""):
        words = [piece]
    parts: list[Piece] = []
    before, start, end = piece, 0, 0
    for word in words:
        position = piece.text.index(word.text, end)
        end = position + len(word.text)
        if not text[position:end].strip():
            before = piece
            continue
        if before is piece or _apart(before, word, walls):
            parts.append(structs.replace(word))
            start = position
        parts[-1].right, parts[-1].text = word.right, " ".join(text[start:end].split())
        before = word
    return parts


def _apart(before: Piece, word: Piece, walls: list[float]) -> bool:
    gap = word.left - before.right
    if gap > 0.1 * word.size and any(before.right - 1 < x < word.left + 1 for x in walls):
        return True
    # A narrower gap between figures separates thousands.
    return gap > 0.4 * word.size and is_figure(before.text) and is_figure(word.text)
