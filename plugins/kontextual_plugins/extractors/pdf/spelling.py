"""Put right the characters that a PDF draws apart from their letter, or in the wrong order."""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain

from kontextual_plugins.reading.layout.geometry import RIGHT_TO_LEFT, Box

_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_MAY_COMBINE = re.compile("[\u0300-\u036f\u0900-\u0eff]")
_DOTTED = {"ı": "i", "ȷ": "j"}  # An accent stands in place of the dot.
# The vowel signs of Indic scripts that are written before the consonant that they follow.
_WRITTEN_FIRST = "\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0b47\u0bc6\u0bc7\u0bc8\u0d46\u0d47\u0d48"
_LETTER = "".join(f"{chr(first + 0x15)}-{chr(first + 0x39)}" for first in range(0x900, 0xD80, 0x80))
_VIRAMA = "".join(chr(first + 0x4D) for first in range(0x900, 0xD80, 0x80))
_NUKTA = "\u093c\u09bc\u0a3c\u0abc\u0b3c"
_OPENS_WITH_SIGN = re.compile(f"(?:^|\\s)[{_WRITTEN_FIRST}][{_LETTER}]")
_SIGN_AND_CLUSTER = re.compile(
    f"([{_WRITTEN_FIRST}])((?:[{_LETTER}][{_NUKTA}]?[{_VIRAMA}])*[{_LETTER}][{_NUKTA}]?)"
)
_LINE = 300  # Characters. A stray sign is sought no further from its letter.


def respell(chars: list[str], text: str, box_of: Callable[[int], Box]) -> None:
    """Mend `chars`, which has an entry for each character of `text`. A moved one leaves ""."""
    for found in _ACCENT.finditer(text):
        if chars[found.start()] in _ACCENTS:  # A glyph with no name may have an accent's code.
            _set_accent(chars, found.start(), box_of)
    if text.isascii():
        return
    if RIGHT_TO_LEFT.search(text):
        _turn_ligatures(chars, text, box_of)
    if not _MAY_COMBINE.search(text):
        return
    for found in _MAY_COMBINE.finditer(text):
        if unicodedata.category(found[0]) == "Mn":
            _return_sign(chars, found.start(), box_of)
    # No word begins with a vowel sign, so where some do, all stand as they are drawn.
    if len(_OPENS_WITH_SIGN.findall(text)) > 0.05 * sum(map(text.count, _WRITTEN_FIRST)):
        for found in _SIGN_AND_CLUSTER.finditer(text):
            chars[found.end() - 1] += chars[found.start()]
            chars[found.start()] = ""


def _set_accent(chars: list[str], index: int, box_of: Callable[[int], Box]) -> None:
    """TeX draws an accent, and then the letter under it."""
    accent = box_of(index)
    for other in (index + 1, index - 1, index + 2, index - 2):
        if not 0 <= other < len(chars) or chars[other] in _ACCENTS or not chars[other].isalpha():
            continue
        letter = box_of(other)
        if letter.left < accent.x < letter.right and letter.touches(accent):
            base = _DOTTED.get(chars[other], chars[other])
            chars[other] = unicodedata.normalize("NFC", base + _ACCENTS[chars[index]])
            chars[index] = ""
            # PDFium takes the step to or from the accent for a space.
            for beside in (index - 1, index + 1):
                if 0 < beside < len(chars) - 1 and chars[beside].isspace():
                    far = box_of(2 * beside - index)
                    if letter.touches(far, 0.1 * letter.width):
                        chars[beside] = ""
            return


def _return_sign(chars: list[str], index: int, box_of: Callable[[int], Box]) -> None:
    """PDFium sorts what is drawn on a line by its left edge, which can strand a combining sign."""
    if index and not chars[index - 1].isspace():
        return
    sign = box_of(index)
    after = range(index + 1, min(index + _LINE, len(chars)))
    for other in chain(range(index - 1, max(index - _LINE, -1), -1), after):
        if chars[other][:1].isalpha():
            letter = box_of(other)
            if letter.left <= sign.x <= letter.right and letter.touches(sign, 0.2 * letter.height):
                chars[other], chars[index] = chars[other] + chars[index], ""
                if other == index - 2:  # The space between them was none.
                    chars[index - 1] = ""
                return


def _turn_ligatures(chars: list[str], text: str, box_of: Callable[[int], Box]) -> None:
    """PDFium reverses right-to-left text, and with it the letters of one glyph, as in lam-alef."""
    first, shared = 0, None
    for found in RIGHT_TO_LEFT.finditer(text):
        index = found.start()
        box = box_of(index)
        if box == shared and chars[index].isalpha():
            chars[first], chars[index] = chars[index] + chars[first], ""
        else:
            first, shared = index, box
