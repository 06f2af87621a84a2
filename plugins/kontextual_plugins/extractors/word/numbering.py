"""Count numbered paragraphs as Word does. The file holds the rules, never the numbers."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from docx.oxml.numbering import CT_Numbering

from kontextual_plugins.extractors.word.definitions import load
from kontextual_plugins.extractors.word.markup import VAL, setting, switch
from kontextual_plugins.extractors.word.styles import Style
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.ooxml.names import Element, W, integer
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.symbols import symbol_text, visible

_DEPTHS = range(9)
_LONGEST_PATTERN = 255
_PLACE = re.compile("%([1-9])")


class Level(NamedTuple):
    form: str = "decimal"
    pattern: str = ""
    start: int = 1
    restart_after: int = len(_DEPTHS)  # only this many upper levels restart it
    legal: bool = False  # shows the levels above it in digits
    style_id: str | None = None


class Scheme(NamedTuple):
    """A `w:num`. Those with one `family` count on together, but for the levels in `restarts`."""

    family: str | None
    levels: dict[int, Level]
    restarts: set[int]


class Number(NamedTuple):
    """A list item's depth from 0, and its number as shown. A bullet has none."""

    depth: int
    marker: str | None


class Numbering:
    def __init__(self, main: Part) -> None:
        self._main = main
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)

    def advance(self, style: Style) -> Number | None:
        """Count a paragraph. None means that it shows neither number nor bullet."""
        if style.list_id in (None, "0"):
            return None
        scheme = self._schemes.get(style.list_id)
        depth = _depth(style, scheme)
        if scheme is None or depth not in scheme.levels:
            return Number(depth, None)
        level, counts = scheme.levels[depth], self._counts[scheme.family]
        _count(scheme, depth, counts)
        if level.form == "bullet":
            return Number(depth, None)

        def shown(place: re.Match[str]) -> str:
            upper = scheme.levels.get(index := int(place[1]) - 1, Level())
            in_digits = level.legal and upper.form != "decimalZero"
            return numeral(counts.get(index, upper.start), "decimal" if in_digits else upper.form)

        marker = _PLACE.sub(shown, level.pattern).strip()
        return Number(depth, marker) if marker else None

    @cached_property
    def _schemes(self) -> dict[str | None, Scheme]:
        root = load(self._main, "numbering", CT_Numbering)
        if root is None:
            return {}
        abstracts = {a.get(W + "abstractNumId"): a for a in root.iterchildren(W + "abstractNum")}
        # A list style is defined in one place, and only named in the others.
        defined = {setting(abstract, "styleLink"): id_ for id_, abstract in abstracts.items()}
        families = {
            id_: defined.get(setting(abstract, "numStyleLink") or "", id_)
            for id_, abstract in abstracts.items()
        }
        levels = {id_: _levels(abstract) for id_, abstract in abstracts.items()}
        schemes = {}
        for num in root.num_lst:  # type: ignore[attr-defined]
            family = families.get(setting(num, "abstractNumId"))
            schemes[num.get(W + "numId")] = _scheme(num, family, levels.get(family, {}))
        return schemes


def _depth(style: Style, scheme: Scheme | None) -> int:
    if style.list_level is not None:
        return style.list_level if style.list_level in _DEPTHS else 0
    levels = scheme.levels if scheme and style.id else {}
    return next((depth for depth, level in levels.items() if level.style_id == style.id), 0)


def _count(scheme: Scheme, depth: int, counts: dict[int, int]) -> None:
    if depth in scheme.restarts:
        scheme.restarts.remove(depth)
        counts.pop(depth, None)
    for index, level in scheme.levels.items():
        if index < depth:  # a list that opens at 1.1 has used up its 1
            counts.setdefault(index, level.start)
        elif index == depth:
            counts[index] = counts.get(index, level.start - 1) + 1
        elif depth < level.restart_after:
            counts.pop(index, None)


def _scheme(num: Element, family: str | None, inherited: dict[int, Level]) -> Scheme:
    levels, restarts = dict(inherited), set()
    for override in num.iterchildren(W + "lvlOverride"):
        levels |= _levels(override)
        depth, start = integer(override.get(W + "ilvl")), setting(override, "startOverride")
        if start is not None and depth in levels:
            levels[depth] = levels[depth]._replace(start=integer(start))
            restarts.add(depth)
    return Scheme(family, levels, restarts)


def _levels(owner: Element) -> dict[int, Level]:
    found = {integer(level.get(W + "ilvl")): level for level in owner.iterchildren(W + "lvl")}
    return {depth: _level(level) for depth, level in found.items() if depth in _DEPTHS}


def _level(level: Element) -> Level:
    # Of a custom format and its fallback, the fallback comes last.
    forms = [form.get(VAL, "decimal") for form in level.iter(W + "numFmt")] or ["decimal"]
    pattern = (setting(level, "lvlText") or "")[:_LONGEST_PATTERN]
    return Level(
        form=forms[-1],
        pattern=visible(symbol_text(pattern, "Symbol")),
        start=integer(setting(level, "start")),
        restart_after=integer(setting(level, "lvlRestart"), len(_DEPTHS)),
        legal=bool(switch(level, "isLgl")),
        style_id=setting(level, "pStyle"),
    )
