"""The rules by which Word numbers paragraphs."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from docx.oxml.numbering import CT_Numbering

from kontextual_plugins.extractors.word.definitions import load
from kontextual_plugins.extractors.word.markup import VAL, setting, switch
from kontextual_plugins.extractors.word.styles import Style
from kontextual_plugins.reading.lists import DEPTHS, LONGEST_PATTERN, Counter, Level, place
from kontextual_plugins.reading.ooxml.names import Element, W, integer
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.roles import Role
from kontextual_plugins.reading.symbols import symbol_text, visible

_FAMILY = W + "abstractNumId"
_PLACE = re.compile("%([1-9])")


class Scheme(NamedTuple):
    """A `w:num`. Those with one `family` count on together, but for `restarts` on first use.

    `depths` has the levels that are tied to a style.
    """

    family: str | None
    levels: dict[int, Level]
    depths: dict[str | None, int]
    restarts: dict[int, int]


class Numbering:
    def __init__(self, main: Part) -> None:
        self._main = main
        self._schemes: dict[str, Scheme] = {}
        self._counters: dict[str | None, Counter] = defaultdict(Counter)

    def role(self, style: Style) -> Role:
        """Count a paragraph, and give its role with any number or bullet."""
        if style.list_id is None:
            return style.role
        if style.list_id == "0":
            return style.role.numbered(0, None)
        family, levels, depths, restarts = self._scheme(style.list_id)
        depth = depths.get(style.id, 0) if style.list_level is None else style.list_level
        depth = depth if depth in DEPTHS else 0
        marker = self._counters[family].advance(levels, depth, restarts.pop(depth, None))
        return style.role.numbered(depth, marker)

    def _scheme(self, list_id: str) -> Scheme:
        """A file defines many lists that it does not use."""
        if list_id not in self._schemes:
            num, abstract = self._definitions.get(list_id, (None, None))
            scheme = Scheme(None if abstract is None else abstract.get(_FAMILY), {}, {}, {})
            if abstract is not None:
                _add_levels(scheme, abstract)
            for override in () if num is None else num.iterchildren(W + "lvlOverride"):
                _override(scheme, override)
            self._schemes[list_id] = scheme
        return self._schemes[list_id]

    @cached_property
    def _definitions(self) -> dict[str | None, tuple[Element, Element | None]]:
        """Each `w:num` with its `w:abstractNum`."""
        root = load(self._main, "numbering", CT_Numbering)
        if root is None:
            return {}
        abstracts = list(root.iterchildren(W + "abstractNum"))
        # A list style is defined in one place, and only named in the others.
        defined = {setting(abstract, "styleLink"): abstract for abstract in abstracts}
        families = {
            abstract.get(_FAMILY): defined.get(setting(abstract, "numStyleLink") or "", abstract)
            for abstract in abstracts
        }
        return {
            num.get(W + "numId"): (num, families.get(setting(num, "abstractNumId")))
            for num in root.num_lst  # type: ignore[attr-defined]
        }


def _override(scheme: Scheme, override: Element) -> None:
    _add_levels(scheme, override)
    depth, start = integer(override.get(W + "ilvl")), setting(override, "startOverride")
    if start is not None and depth in scheme.levels:
        scheme.levels[depth] = scheme.levels[depth]._replace(start=integer(start))
        scheme.restarts[depth] = integer(start)


def _add_levels(scheme: Scheme, owner: Element) -> None:
    for level in owner.iterchildren(W + "lvl"):
        if (depth := integer(level.get(W + "ilvl"))) in DEPTHS:
            scheme.levels[depth] = _level(level)
            if style_id := setting(level, "pStyle"):
                scheme.depths.setdefault(style_id, depth)


def _level(level: Element) -> Level:
    # Of a custom format and its fallback, the fallback comes last.
    forms = [form.get(VAL, "decimal") for form in level.iter(W + "numFmt")] or ["decimal"]
    pattern = visible(symbol_text((setting(level, "lvlText") or "")[:LONGEST_PATTERN], "Symbol"))
    return Level(
        form=forms[-1],
        pattern=_PLACE.sub(lambda found: place(int(found[1]) - 1), pattern.replace("\t", " ")),
        start=integer(setting(level, "start")),
        restart_after=integer(setting(level, "lvlRestart"), len(DEPTHS)),
        legal=bool(switch(level, "isLgl")),
    )
