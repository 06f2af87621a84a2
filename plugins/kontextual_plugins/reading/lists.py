"""Count list items as office programs do. A file holds the rules, never the numbers."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kontextual_plugins.reading.numerals import numeral

DEPTHS = range(10)
BULLET = "bullet"
LONGEST_PATTERN = 255

_PLACE = re.compile("[\0-\x09]")


class Level(NamedTuple):
    """`form` is BULLET or one of `numeral`. In `pattern`, `place(depth)` stands for a number."""

    form: str = "decimal"
    pattern: str = ""
    start: int = 1
    restart_after: int = len(DEPTHS)  # only this many upper levels restart it
    legal: bool = False  # shows the levels above it in digits


def place(depth: int) -> str:
    return chr(depth)


class Counter:
    """The numbers of one list. Depths count from 0."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def advance(
        self, levels: Mapping[int, Level], depth: int, restart: int | None = None
    ) -> str | None:
        """Count an item. Gives its number as shown, nothing for a bullet, or None for no mark."""
        counts, level = self._counts, levels.get(depth, Level(BULLET))
        counts[depth] = counts.get(depth, level.start - 1) + 1 if restart is None else restart
        for index, other in levels.items():
            if index < depth:  # a list that opens at 1.1 has used up its 1
                counts.setdefault(index, other.start)
            elif depth < min(index, other.restart_after):
                counts.pop(index, None)
        if level.form == BULLET:
            return ""

        def number(found: re.Match[str]) -> str:
            upper = levels.get(index := ord(found[0]), Level())
            in_digits = level.legal and upper.form != "decimalZero"
            form = "none" if upper.form == BULLET else "decimal" if in_digits else upper.form
            return numeral(counts.get(index, upper.start), form)

        return _PLACE.sub(number, level.pattern[:LONGEST_PATTERN]).strip() or None


class SlideCounter:
    """On a slide, each paragraph has its own rule, and neighbours with the same one count on."""

    def __init__(self) -> None:
        self._counts: dict[int, tuple[Level, int]] = {}

    def advance(self, level: Level | None, depth: int) -> str | None:
        """A numbered run ends at any other paragraph that is not indented beneath it."""
        before, last = self._counts.get(depth, (None, 0))
        self._counts = {above: count for above, count in self._counts.items() if above < depth}
        if level is None:
            return None
        number = last + 1 if before == level else level.start
        self._counts[depth] = level, number
        return Counter().advance({0: level}, 0, number)
