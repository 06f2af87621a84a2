"""The markers of an ordered list."""

import re

from kontextual_plugins.reading.numerals import form_of, numeral


def integer(attribute: str | None, default: int) -> int:
    """The number that an attribute begins with, as browsers read `colspan="2px"`."""
    found = re.match(r"\s*([-+]?[0-9]{1,9})", attribute) if attribute else None
    return int(found[1]) if found else default


def marker(number: int, style: str) -> str:
    """`style` is the list's `type`: 1, a, A, i or I."""
    return f"{numeral(number, form_of(style, doubles_letters=False))}."
