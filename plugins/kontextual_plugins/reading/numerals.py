"""A list or note number in the format that the document asks for."""

_LARGEST = 3999
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
# After its last sign, an alphabet starts again with each sign doubled.
_ALPHABETS = {
    "letter": "abcdefghijklmnopqrstuvwxyz",
    "russian": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "chicago": "*†‡§",
}
_SERIES = {
    "decimalenclosedcircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalenclosedcirclechinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographtraditional": "甲乙丙丁戊己庚辛壬癸",
    "aiueofullwidth": "アイウエオカキクケコサシスセソタチツテト",
    "ganada": "가나다라마바사아자차카타파하",
    "hebrew1": "אבגדהוזחטי",
    "cardinaltext": "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve".split(),  # noqa: SIM905
    "ordinaltext": "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth".split(),  # noqa: SIM905
}
_BY_FIRST_NUMBER = {
    "": "none",
    "01": "decimalZero",
    "a": "letter",
    "A": "upperLetter",
    "i": "roman",
    "I": "upperRoman",
}


def form_of(first: str, doubles_letters: bool = True) -> str:
    """The form whose first number is `a`, `A`, `i`, `I`, `01` or nothing. Any other is digits.

    After `aa`, Word doubles the next letter, where browsers and OpenDocument count `ab`.
    """
    if first in ("a", "A") and not doubles_letters:
        return "alphabetic" if first == "a" else "upperAlphabetic"
    return _BY_FIRST_NUMBER.get(first, "decimal")


def numeral(number: int, form: str) -> str:
    """`form` is a `w:numFmt` or from `form_of`. If it has no such number, this gives digits."""
    form = form.lower()
    if "upper" in form:
        return numeral(number, form.replace("upper", "")).upper()
    form = form.replace("lower", "")
    if form == "none":
        return ""
    if form == "decimalzero":
        return f"{number:02}"
    if form == "alphabetic" and number > 0:
        return _alphabetic(number)
    if not 1 <= number <= _LARGEST:
        return str(number)
    if form == "roman":
        return _roman(number)
    if form == "ordinal":
        last = 0 if number % 100 in (11, 12, 13) else number % 10
        return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")
    if alphabet := _ALPHABETS.get(form):
        rounds, place = divmod(number - 1, len(alphabet))
        return alphabet[place] * (rounds + 1)
    if number <= len(series := _SERIES.get(form, "")):
        return series[number - 1]
    if form.startswith(("chinesecounting", "japanesecounting", "taiwanesecounting")):
        return _counted(number)
    return str(number)


def _alphabetic(number: int) -> str:
    letters = ""
    while number:
        number, place = divmod(number - 1, 26)
        letters = _ALPHABETS["letter"][place] + letters
    return letters


def _roman(number: int) -> str:
    text = ""
    for value, signs in _ROMAN:
        times, number = divmod(number, value)
        text += signs * times
    return text


def _counted(number: int) -> str:
    if number > 99:
        return str(number)
    digits = ["", *"一二三四五六七八九"]
    tens, ones = divmod(number, 10)
    return (digits[tens] if tens > 1 else "") + ("十" if tens else "") + digits[ones]
