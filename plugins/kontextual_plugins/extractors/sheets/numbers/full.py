"""A number with its full precision and with what its format means.

A format's currency, unit, percent sign and padding are kept. Its rounding, grouping and scaling
are not, and every date and time becomes ISO 8601.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from kontextual_plugins.extractors.sheets.numbers.codes import (
    DIGITS,
    ELAPSED,
    Formatter,
    Tokens,
    condition,
    is_moment,
    least_digits,
    literal,
    places,
    thousands,
    units,
    wording,
)
from kontextual_plugins.extractors.sheets.numbers.moments import duration, moment


def full_formatter(sections: list[Tokens], from_1904: bool) -> Formatter:
    tests = list(map(condition, sections))
    letters = ["".join(filter(str.isalpha, wording(part))) for part in sections if places(part)]
    # In `0" Dr";0" Cr"` the words stand for the sign, which the full value has itself.
    is_signed = any(test and test(-1e300) and not test(0.5) for test in tests) or not any(tests)
    bare = is_signed and len(set(letters[:2])) > 1
    each = [_section(tokens, from_1904, bare) for tokens in sections]
    if any(tests):
        return partial(_by_condition, list(zip(tests, each, strict=True)))
    if len(each) > 1 and _is_word(sections[0]):  # such as "Yes";"Yes";"No"
        return lambda value: each[0 if value > 0 else 1 if value < 0 else 2 % len(each)](value)
    # The other sections only restyle a negative number or a zero, which keep their sign here.
    return each[0]


def plain(value: float) -> str:
    """The 15 significant digits that a spreadsheet works with; long whole numbers in full."""
    text = f"{value or 0:.15g}"
    if "e" in text and 1e-10 < abs(value) < 1e21:
        return str(int(value)) if 1e15 <= abs(value) <= 2**53 else f"{Decimal(text):f}"
    return text


def _by_condition(
    sections: list[tuple[Callable[[float], bool] | None, Formatter]], value: float
) -> str:
    return next((show for test, show in sections if not test or test(value)), plain)(value)


def _section(tokens: Tokens, from_1904: bool, bare: bool) -> Formatter:
    if any(map(ELAPSED.fullmatch, tokens)):
        return partial(_moment, None, False)
    if is_moment(tokens):
        found = units(tokens)
        return partial(_moment, from_1904, bool(found & {"y", "d"}) or not found & {"h", "s"})
    if not (found_at := places(tokens)):
        word = literal(tokens).strip()
        return (lambda _: word) if _is_word(tokens) else plain
    first, last = found_at[0], found_at[-1] + 1
    first -= tokens[:first][-1:] == ["."]
    before, after = tokens[:first], tokens[last:]
    if bare or thousands(tokens):  # A unit such as "k" would misname the full value.
        before, after = _currency(before), _currency(after)
    if "/" in tokens[first : last + 1]:
        after = [token for token in after if token not in "/123456789"]
    prefix, suffix = literal(before).lstrip(), literal(after).rstrip()
    digits = plain if thousands(tokens) else _digits(tokens[first:last])
    if digits is plain and not prefix and not suffix:
        return plain
    return partial(_affixed, prefix.removeprefix("-"), digits, suffix, 100 if "%" in tokens else 1)


def _currency(tokens: Tokens) -> Tokens:
    return [t for t in tokens if t.startswith("[$") or t.strip('"\\ ') in (*"€£$¥%",)]


def _is_word(tokens: Tokens) -> bool:
    numeric = places(tokens) or units(tokens) or "@" in tokens
    return not numeric and any(map(str.isalpha, literal(tokens)))


def _digits(tokens: Tokens) -> Formatter:
    """How the placeholders pad a number, or spread its digits as in `000-0000`."""
    if "/" in tokens or any(token.upper() in ("E+", "E-", "GENERAL") for token in tokens):
        return plain
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = tokens[:point], tokens[point:].count("0")
    marks = literal([token for token in whole if token not in DIGITS])
    if point == len(tokens) and (marks.strip() or (marks and "#" not in whole)):
        return partial(masked, whole)
    width = least_digits(whole)
    return partial(_padded, width, decimals) if width > 1 or decimals else plain


def _padded(width: int, decimals: int, value: float) -> str:
    text = plain(value)
    if "e" in text or "n" in text:  # an exponent, inf or nan
        return text
    whole, _, fraction = text.partition(".")
    fraction = fraction.ljust(decimals, "0")
    return f"{whole.zfill(width)}.{fraction}" if fraction else whole.zfill(width)


def masked(mask: Tokens, value: float) -> str:
    digits = list(text := plain(value))
    if not text.isdigit():
        return text
    shown = []
    for token in reversed(mask):
        if token not in DIGITS:
            shown.append(literal([token]))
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
        at = moment(value, from_1904)
    except (OverflowError, ValueError):
        return plain(value)
    text = at.isoformat(timespec="milliseconds").removesuffix(".000")
    return text.removesuffix("T00:00:00")
