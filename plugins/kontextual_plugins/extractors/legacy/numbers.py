"""Write the number of a list item. Formats are named as OpenDocument names them."""

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


def format_number(number: int, style: str) -> str:
    """`style` is `a`, `A`, `i`, `I`, `01`, or empty for no number. Any other gives digits."""
    if style in ("a", "A", "i", "I") and 0 < number < 4000:
        text = _letters(number) if style in "aA" else _roman(number)
        return text.upper() if style.isupper() else text
    return f"{number:02}" if style == "01" else str(number) if style else ""


def _letters(number: int) -> str:
    rounds, letter = divmod(number - 1, 26)
    return chr(ord("a") + letter) * (rounds + 1)


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        text += letters * count
    return text
