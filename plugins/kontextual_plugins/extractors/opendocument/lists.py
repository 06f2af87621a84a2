"""The rules by which OpenDocument numbers list items and headings."""

import re
from itertools import islice

from kontextual_plugins.extractors.opendocument.names import LIBREOFFICE, STYLE, TEXT
from kontextual_plugins.reading.lists import BULLET, DEPTHS, LONGEST_PATTERN, Level, place
from kontextual_plugins.reading.numerals import form_of
from kontextual_plugins.reading.ooxml.names import Element, integer

_NUMBER_OF_LEVEL = re.compile("%([1-9]|10)%([^%]*)")


def levels(style: Element | None) -> dict[int, Level]:
    """The levels of a list style or of the outline, by their depth from 0."""
    found = () if style is None else islice(style, len(DEPTHS))
    rules = {integer(rule.get(TEXT + "level")) - 1: rule for rule in found}
    numbered = [depth for depth in DEPTHS if depth in rules and _format(rules[depth])]
    return {depth: _level(rules[depth], depth, numbered) for depth in DEPTHS if depth in rules}


def _format(rule: Element) -> str | None:
    return rule.get(STYLE + "num-format")


def _level(rule: Element, depth: int, numbered: list[int]) -> Level:
    if (form := _format(rule)) is None:
        return Level(BULLET)
    doubles_letters = rule.get(STYLE + "num-letter-sync") == "true"
    pattern = _pattern(rule, depth, numbered) if form else ""
    return Level(
        form_of(form, doubles_letters), pattern, integer(rule.get(TEXT + "start-value"), 1)
    )


def _pattern(rule: Element, depth: int, numbered: list[int]) -> str:
    # A prefix and a suffix cannot spell `1(a)`, so LibreOffice adds the whole pattern.
    if whole := rule.get(STYLE + "num-list-format") or rule.get(LIBREOFFICE + "num-list-format"):

        def with_separator(found: re.Match[str]) -> str:
            return place(at) + found[2] if (at := int(found[1]) - 1) in numbered else ""

        return _NUMBER_OF_LEVEL.sub(with_separator, whole[:LONGEST_PATTERN].replace("\t", " "))
    first = depth + 1 - integer(rule.get(TEXT + "display-levels"), 1)
    numbers = ".".join(place(at) for at in numbered if first <= at <= depth)
    prefix, suffix = (
        " ".join(rule.get(STYLE + name, "")[: LONGEST_PATTERN // 3].split("\t"))
        for name in ("num-prefix", "num-suffix")
    )
    return prefix + numbers + suffix
