"""Count list items and headings, since the file holds only the rules for their numbers."""

from itertools import islice

from kontextual_plugins.extractors.opendocument.names import STYLE, TEXT
from kontextual_plugins.reading.numerals import format_number
from kontextual_plugins.reading.ooxml.names import Element, integer

_LEVELS = 10
_LONGEST_AFFIX = 255


class Counter:
    """The numbers of one list, or of the document's outline."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def advance(self, style: Element | None, level: int, restart: str | None) -> str | None:
        """Count an item. Gives its number as shown, nothing for a bullet, or None for no mark."""
        levels = () if style is None else islice(style, _LEVELS)
        rules = {integer(rule.get(TEXT + "level")): rule for rule in levels}
        counts = self._counts = {at: count for at, count in self._counts.items() if at <= level}
        counts[level] = counts[level] + 1 if level in counts else _start(rules.get(level))
        counts[level] = integer(restart, counts[level])
        rule = rules.get(level)
        if rule is None or (form := rule.get(STYLE + "num-format")) is None:
            return ""
        if not form:
            return None
        first = max(level - integer(rule.get(TEXT + "display-levels"), 1), 0) + 1
        numbers = [
            _number(counts.setdefault(at, _start(rules[at])), rules[at])
            for at in sorted(rules)
            if first <= at <= level
        ]
        prefix, suffix = (rule.get(STYLE + name, "") for name in ("num-prefix", "num-suffix"))
        shown = prefix[:_LONGEST_AFFIX] + ".".join(filter(None, numbers)) + suffix[:_LONGEST_AFFIX]
        return shown.strip()


def _start(rule: Element | None) -> int:
    return 1 if rule is None else integer(rule.get(TEXT + "start-value"), 1)


def _number(count: int, rule: Element) -> str:
    return format_number(count, rule.get(STYLE + "num-format", ""))
