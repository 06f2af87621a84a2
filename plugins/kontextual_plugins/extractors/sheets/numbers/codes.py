"""Take apart a format code such as `#,##0.00" Dr";#,##0.00" Cr"`."""

import operator
import re
from collections.abc import Callable

Formatter = Callable[[float], str]
Tokens = list[str]

DIGITS = ("0", "#", "?")
ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)

_TOKEN = re.compile(
    r'"[^"]*"?|\[[^\]]*\]?|[\\_*].|General|AM/PM|A/P|E[+-]|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[([<>=]{1,2}) *(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq, "<>": operator.ne}


def sections(code: str) -> list[Tokens]:
    """Those for positive numbers, negative ones and zero, as far as the code has them."""
    found: list[Tokens] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return found[:1] + [tokens for tokens in found[1:3] if "@" not in tokens]


def condition(tokens: Tokens) -> Callable[[float], bool] | None:
    """The test of a section such as `[>=1000]0,"k"`."""
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    if found is None:
        return None
    compare, bound = _COMPARE.get(found[1], operator.eq), float(found[2])
    return lambda value: compare(value, bound)


def places(tokens: Tokens) -> list[int]:
    """Where the digits go."""
    return [i for i, token in enumerate(tokens) if token.lower() in (*DIGITS, "general")]


def least_digits(whole: Tokens) -> int:
    """How many digits are shown before the point, however small the number."""
    return len("".join(token for token in whole if token in DIGITS).lstrip("#?"))


def units(tokens: Tokens) -> set[str]:
    """Which of `ymdhs` the section shows."""
    return {token[0].lower() for token in tokens} & set("ymdhs")


def is_moment(tokens: Tokens) -> bool:
    """Whether the section shows a date, a time or a duration."""
    found = units(tokens)
    elapsed = any(map(ELAPSED.fullmatch, tokens))
    return elapsed or bool(found & {"h", "s"} or (found and not places(tokens)))


def thousands(tokens: Tokens) -> int:
    """How often the number is divided by a thousand: once for each comma that ends its digits."""
    shape = "".join("0" if token in DIGITS else token[0] for token in tokens)
    return sum(map(len, re.findall(r"(?<=[0.]),++(?!0)", shape)))


def literal(tokens: Tokens) -> str:
    """The characters that tokens show as they are."""
    pieces = []
    for token in tokens:
        if token.startswith("[$"):
            pieces.append(token[2:-1].partition("-")[0])
        elif token[0] == '"':
            pieces.append(token[1:].removesuffix('"'))
        elif token[0] == "\\":
            pieces.append(token[1:])
        elif token[0] not in "[_*,.@" and token.isprintable():
            pieces.append(token)
    return "".join(pieces)


def wording(tokens: Tokens) -> str:
    """What a section shows beside its digits, without spaces."""
    beside = [token for token in tokens if token.lower() not in (*DIGITS, "general")]
    return "".join(literal(beside).split())
