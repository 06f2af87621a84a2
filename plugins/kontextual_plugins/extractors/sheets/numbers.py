"""Show a number with its full precision and with what its format means.

A format's currency, unit, percent sign and padding are kept. Its rounding, grouping and colours
are not, and every date and time becomes ISO 8601.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial

Formatter = Callable[[float], str]

# The formats that files refer to by number alone. Only their meaning matters here.
_BUILT_IN = {
    **dict.fromkeys((2, 4, 39, 40, 43, 60, 62), "0.00"),
    **dict.fromkeys((5, 6, 42), "$0"),
    **dict.fromkeys((7, 8, 44), "$0.00"),
    **dict.fromkeys((9, 67), "0%"),
    **dict.fromkeys((10, 68), "0.00%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)), "ymd"),
    **dict.fromkeys((*range(71, 75), 77, 81), "ymd"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 47, 75, 76, 78, 80), "h:mm"),
    **dict.fromkeys((46, 79), "[h]"),
}
_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]?|[\\_*].|General|AM/PM|A/P|E[+-]|.', re.I | re.S)
_CONDITION = re.compile(r"\[([<>=]{1,2}) *(-?\d+(?:\.\d+)?)\]")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_LONGEST_CODE = 255
_DAY = 86_400_000  # milliseconds


def formatters(ids: Iterable[int], codes: Mapping[int, str], from_1904: bool) -> list[Formatter]:
    """A formatter for each cell style, given its format's id and the workbook's own formats."""
    found = (codes.get(id_) or _BUILT_IN.get(id_, "General") for id_ in ids)
    return [formatter(code[:_LONGEST_CODE], from_1904) for code in found]


@lru_cache(maxsize=1024)
def formatter(code: str, from_1904: bool = False) -> Formatter:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    shown = [_section(tokens, from_1904) for tokens in sections[:3]]
    conditions = [_CONDITION.search("".join(tokens)) for tokens in sections[:3]]
    if any(conditions):
        return partial(_by_condition, list(zip(conditions, shown, strict=True)))
    if len(shown) > 1 and _is_word(sections[0]):  # such as "Yes";"Yes";"No"
        return lambda value: shown[0 if value > 0 else 1 if value < 0 else 2 % len(shown)](value)
    # The other sections only restyle a negative number or a zero, which keep their sign here.
    return shown[0]


def plain(value: float) -> str:
    """The 15 significant digits that a spreadsheet works with; long whole numbers in full."""
    text = f"{value or 0:.15g}"
    if "e" in text and 1e-10 < abs(value) < 1e21:
        return str(int(value)) if 1e15 <= abs(value) <= 2**53 else f"{Decimal(text):f}"
    return text


def duration(days: float) -> str:
    """Hours, minutes and seconds, with as many hours as it takes."""
    seconds, milliseconds = divmod(round(abs(days) * _DAY), 1000)
    text = f"{'-' * (days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{milliseconds:03}" if milliseconds else text


def _by_condition(sections: list[tuple[re.Match[str] | None, Formatter]], value: float) -> str:
    for condition, show in sections:
        if not condition or _COMPARE.get(condition[1], operator.eq)(value, float(condition[2])):
            return show(value)
    return plain(value)


def _section(tokens: list[str], from_1904: bool) -> Formatter:
    letters = {token.lower() for token in tokens}
    places = [i for i, token in enumerate(tokens) if token.lower() in (*_DIGITS, "general")]
    if any(map(_ELAPSED.fullmatch, tokens)):
        return partial(_moment, None, False)
    if letters & {"h", "s"} or (letters & {"y", "d", "m"} and not places):
        dated = bool(letters & {"y", "d"}) or not letters & {"h", "s"}
        return partial(_moment, from_1904, dated)
    if not places:
        word = _literal(tokens).strip()
        return (lambda _: word) if _is_word(tokens) else plain
    before, inside = tokens[: places[0]], tokens[places[0] : places[-1] + 1]
    after = tokens[places[-1] + 1 :]
    if after[:1] == [","]:  # Shown in thousands: a unit such as "k" would misname the full value.
        after = [token for token in after if token.startswith("[$") or token.strip('"\\') in "€£$"]
    if before[-1:] == ["."]:
        before, inside = before[:-1], [".", *inside]
    prefix, suffix = _literal(before).lstrip(), _literal(after).rstrip()
    digits = _digits(inside)
    if digits is plain and not prefix and not suffix:
        return plain
    return partial(_affixed, prefix.removeprefix("-"), digits, suffix, 100 if "%" in tokens else 1)


def _is_word(tokens: list[str]) -> bool:
    numeric = any(token.lower() in (*_DIGITS, "general", "@", *"ymdhs") for token in tokens)
    return not numeric and any(map(str.isalpha, _literal(tokens)))


def _literal(tokens: list[str]) -> str:
    """The characters that tokens show as they are."""
    pieces = []
    for token in tokens:
        if token.startswith("[$"):
            pieces.append(token[2:-1].partition("-")[0])
        elif token[0] in '"\\':
            pieces.append(token[1:].removesuffix('"'))
        elif token[0] not in "[_*,.@" and token.isprintable():
            pieces.append(token)
    return "".join(pieces)


def _digits(tokens: list[str]) -> Formatter:
    """How the placeholders pad a number, or spread its digits as in `000-0000`."""
    if "/" in tokens or any(token.upper() in ("E+", "E-", "GENERAL") for token in tokens):
        return plain
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = tokens[:point], tokens[point:].count("0")
    marks = _literal([token for token in whole if token not in _DIGITS])
    if point == len(tokens) and (marks.strip() or (marks and "#" not in whole)):
        return partial(_masked, whole)
    width = whole.count("0")
    return partial(_padded, width, decimals) if width > 1 or decimals else plain


def _padded(width: int, decimals: int, value: float) -> str:
    text = plain(value)
    if "e" in text or "n" in text:  # an exponent, inf or nan
        return text
    whole, _, fraction = text.partition(".")
    fraction = fraction.ljust(decimals, "0")
    return f"{whole.zfill(width)}.{fraction}" if fraction else whole.zfill(width)


def _masked(mask: list[str], value: float) -> str:
    digits = list(text := plain(value))
    if not text.isdigit():
        return text
    shown = []
    for token in reversed(mask):
        if token not in _DIGITS:
            shown.append(_literal([token]))
        elif digits or token == "0":
            shown.append(digits.pop() if digits else "0")
    return "".join(digits + shown[::-1]).lstrip(" -")


def _affixed(prefix: str, digits: Formatter, suffix: str, scale: int, value: float) -> str:
    if value < 0:
        return f"-{prefix.removeprefix('+')}{digits(-value * scale)}{suffix}"
    return f"{prefix}{digits(value * scale)}{suffix}"


def _moment(from_1904: bool | None, dated: bool, value: float) -> str:
    """A date with any time it holds, or a time alone. Without a date system, a duration."""
    try:
        if from_1904 is None or (value < 1 and not (dated and from_1904 and value >= 0)):
            return duration(value) if not dated or 0 < value < 1 else plain(value)
        if not dated and value < 366:  # hours that ran past midnight, not a day in 1900
            return duration(value)
        # The 1900 system counts a 29 February that never was.
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 + (value < 60))
        moment = epoch + timedelta(milliseconds=round(value * _DAY))
    except (OverflowError, ValueError):
        return plain(value)
    text = moment.isoformat(timespec="milliseconds").removesuffix(".000")
    return text.removesuffix("T00:00:00")
