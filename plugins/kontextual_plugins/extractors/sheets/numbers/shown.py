"""A number as its cell shows it, with the separators and names of US English."""

from decimal import Decimal
from functools import partial
from math import floor, isfinite, log10

from kontextual_plugins.extractors.sheets.numbers.codes import (
    DIGITS,
    Formatter,
    Tokens,
    condition,
    is_moment,
    least_digits,
    literal,
    places,
    thousands,
    wording,
)
from kontextual_plugins.extractors.sheets.numbers.full import masked, plain
from kontextual_plugins.extractors.sheets.numbers.moments import shown_moment

# A spreadsheet takes 2.675 at its word and rounds it up, though the nearest float lies below it.
_NUDGE = 1 + 1e-15
_EXACT = 1e14  # Above this, the last digits of a float are not the ones that were typed.


def shown_formatter(sections: list[Tokens], from_1904: bool) -> Formatter:
    tests = list(map(condition, sections))
    if any(tests):
        shown = [_section(tokens, sections, from_1904) for tokens in sections]
        pairs = list(zip(tests, shown, strict=True))
        return lambda value: next((f(value) for test, f in pairs if not test or test(value)), "")
    positive, *others = (_section(tokens, sections, from_1904) for tokens in sections)
    if not others:
        return positive
    negative, zero = others[0], others[1] if len(others) > 1 else positive
    return lambda value: (positive if value > 0 else negative if value < 0 else zero)(value)


def _section(tokens: Tokens, sections: list[Tokens], from_1904: bool) -> Formatter:
    if is_moment(tokens):
        return shown_moment(tokens, from_1904)
    if not (found := places(tokens)):
        word = literal(tokens)
        return plain if "@" in tokens else lambda _: word
    first, last = found[0], found[-1] + 1
    first -= tokens[:first][-1:] == ["."]
    while "/" in tokens[first : last + 1] and "".join(tokens[last : last + 1]) in [*"/123456789"]:
        last += 1  # a fixed denominator
    prefix, suffix = literal(tokens[:first]).lstrip(), literal(tokens[last:])
    digits = _digits(tokens[first:last])
    factor, divisor = 100 ** tokens.count("%"), 1000 ** thousands(tokens)
    minus = "" if _says_negative(tokens, sections) else "-"

    def show(value: float) -> str:
        if not isfinite(value):
            return ""
        text = digits(abs(value) * factor / divisor)
        return f"{minus if value < 0 and text.strip('0., ') else ''}{prefix}{text}{suffix}"

    return show


def _says_negative(tokens: Tokens, sections: list[Tokens]) -> bool:
    """Whether a section marks negative numbers by itself. A colour is lost in a text."""
    test, own = condition(tokens), wording(tokens)
    if any(map(condition, sections)):
        if not test or test(0.5) or test(1e300):
            return tokens is not sections[0] and ("-" in own or "(" in own) and own[0] in "-("
    elif tokens is sections[0]:
        return False
    positive = sections[-1] if tokens is sections[0] else sections[0]
    return own != wording(positive)


def _digits(tokens: Tokens) -> Formatter:
    upper = [token.upper() for token in tokens]
    if "GENERAL" in upper:
        return plain
    if "/" in tokens:
        above, _, below = literal(tokens).partition("/")
        return partial(_fraction, above, below)
    for index, token in enumerate(upper):
        if token in ("E+", "E-"):
            return partial(_scientific, tokens[:index], token, len(places(tokens[index:])))
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = tokens[:point], "".join(t for t in tokens[point:] if t in DIGITS)
    most, least, width = len(decimals), len(decimals.rstrip("#?")), least_digits(whole)
    is_mask = bool(literal([token for token in whole if token not in DIGITS]))
    grouped = "," in "".join(whole).rstrip(",") and not is_mask
    spec, exact = f"{',' * grouped}.{most}f", _EXACT / 10**most

    def rounded(value: float) -> str:
        return format(value * _NUDGE if value < exact else Decimal(f"{value:.15g}"), spec)

    def laid_out(value: float) -> str:
        left, _, right = rounded(value).partition(".")
        left = masked(whole, float(left)) if is_mask else left.lstrip("0").zfill(width)
        right = right[:least] + right[least:].rstrip("0")
        return f"{left}.{right}" if right else left

    return rounded if width == 1 and least == most and not is_mask else laid_out


def _scientific(mantissa: Tokens, mark: str, width: int, value: float) -> str:
    step = max(len(places(mantissa[: mantissa.index(".")] if "." in mantissa else mantissa)), 1)
    exponent = floor(log10(value)) // step * step if value else 0
    digits = _digits(mantissa)
    if len(digits(value / 10.0**exponent).partition(".")[0]) > step:  # 9.999 became 10.00
        exponent += step
    sign = "-" if exponent < 0 else mark[1].strip("-")
    return f"{digits(value / 10.0**exponent)}E{sign}{abs(exponent):0{width}}"


def _fraction(above: str, below: str, value: float) -> str:
    whole = floor(value) if " " in above.strip() else 0
    if below.isdecimal() and int(below):
        top, bottom = floor((value - whole) * int(below) + 0.5), int(below)
    else:
        from fractions import Fraction  # Few cells show one, and it is slow to import.

        nearest = Fraction(value - whole).limit_denominator(10 ** max(len(below), 1) - 1)
        top, bottom = nearest.numerator, nearest.denominator
    if " " in above.strip() and top in (0, bottom):
        return str(whole + bool(top))
    return f"{whole or ''} {top}/{bottom}".lstrip()
