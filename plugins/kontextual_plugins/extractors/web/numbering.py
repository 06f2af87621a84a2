"""The markers of an ordered list."""

import re

_ROMAN = (
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
)


def integer(attribute: str | None, default: int) -> int:
    """The number that an attribute begins with, as browsers read `colspan="2px"`."""
    found = re.match(r"\s*([-+]?[0-9]{1,9})", attribute) if attribute else None
    return int(found[1]) if found else default


def marker(number: int, style: str) -> str:
    """`style` is the list's `type`: 1, a, A, i or I."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return f"{number}."
    text = ""
    if style in "aA":
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    else:
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    return f"{text.upper() if style.isupper() else text}."
