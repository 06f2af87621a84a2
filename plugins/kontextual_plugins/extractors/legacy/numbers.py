"""Write the number of a list item, in a format that is named by its first number."""

from kontextual_plugins.extractors.ooxml.numerals import numeral

_FORMS = {
    "": "none",
    "01": "decimalZero",
    "a": "letter",
    "A": "upperLetter",
    "i": "roman",
    "I": "upperRoman",
}


def format_number(number: int, style: str) -> str:
    """`style` is `a`, `A`, `i`, `I`, `01`, or empty for no number. Any other gives digits."""
    return numeral(number, _FORMS.get(style, "decimal"))
