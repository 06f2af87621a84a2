"""One text of a slide, as paragraphs with their bullets, numbers and links."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from kontextual_plugins.extractors.legacy.ppt.file import Presentation, Type
from kontextual_plugins.reading.content import Item
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.lists import Level, SlideCounter, place
from kontextual_plugins.reading.marks import PLAIN, Marks
from kontextual_plugins.reading.numerals import form_of
from kontextual_plugins.reading.office_art import Record
from kontextual_plugins.reading.ole import i16, u16, u32
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.symbols import symbol_font, symbol_text

_TITLES, _BULLETED = (0, 6), (1, 7, 8)
_LEVELS = 9
# A style begins with a mask. These are the bits that bring a value, and the values' sizes.
_BEFORE_TABS = {0xF: 2, 0x10: 2, 0x20: 4} | {
    1 << bit: 2 for bit in (6, 7, 8, 10, 11, 12, 13, 14, 15)
}
_TABS, _AFTER_TABS = 0x100000, {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_FLAGS, _FONT, _SYMBOL_FONT, _HEIGHT = 0xFFFF, 0x10000, 0x800000, 0x80000
# In the order in which they are stored.
_CHARACTER = dict.fromkeys((_FLAGS, _FONT, 0x200000, 0x400000, _SYMBOL_FONT, 0x20000), 2)
_CHARACTER |= {0x40000: 4, _HEIGHT: 2}
_PICTURE_BULLET, _HAS_SCHEME, _IS_NUMBERED = 0x800000, 0x1000000, 0x2000000
_LANGUAGE, _SMART_TAGS = {0x1: 2, 0x2: 2, 0x4: 2, 0x20: 4, 0x40: 2}, 0x200
_SCHEMES = (
    *("a.", "A.", "1)", "1.", "(i)", "i)", "i.", "I."),
    *("(a)", "a)", "(A)", "A)", "(1)", "1", "(I)", "I)"),
)


class _Characters(NamedTuple):
    """A run of characters. `symbols` is the font of its private codes."""

    end: int
    marks: Marks = PLAIN
    symbols: str | None = None
    numbering: Level | None = None


class _Run(NamedTuple):
    end: int
    level: int = 0
    has_bullet: bool | None = None


class Text:
    """`records` begin with the text's header. `numbering` is what PowerPoint 2000 added to it."""

    def __init__(
        self, presentation: Presentation, records: list[Record], numbering: bytes = b""
    ) -> None:
        self._presentation, self._records = presentation, records
        data = {record.type: record.data for record in records}
        self._kind = u32(data.get(Type.TEXT_HEADER, b"\x04"))
        self.is_title = self._kind in _TITLES
        stored = [r for r in records if r.type in (Type.WIDE_TEXT, Type.NARROW_TEXT)]
        self._text = presentation.characters(stored[-1]) if stored else ""
        self.is_slide_number = Type.SLIDE_NUMBER in data and len(self._text.strip()) == 1
        self.shows_today = Type.TODAY in data or Type.FORMATTED_TODAY in data
        self._numberings = dict(enumerate(_numberings(numbering)))
        self._style = data.get(Type.TEXT_STYLE, b"")
        self._runs, self._styles_end = _paragraph_runs(self._style, len(self._text))

    def items(self, values: Mapping[int, str]) -> list[Item]:
        """`values` gives the text of each type of field, such as the slide's number."""
        fields = {u32(r.data): values[r.type] for r in self._records if r.type in values}
        links = list(self._links(self._presentation.links))
        targets, link_ends = {start: to for start, _, to in links}, {end for _, end, _ in links}
        runs = list(self._characters(self._presentation.fonts))
        run_ends, text = [run.end for run in runs], self._text + "\r"
        breaks = [edge for found in re.finditer("\r", text) for edge in found.span()]
        edges = {0, *breaks, *run_ends, *targets, *link_ends, *fields, *(at + 1 for at in fields)}
        items: list[Item] = []
        line, counter, first = Line(), SlideCounter(), 0
        target, linked_from = None, 0
        for start, end in pairwise(sorted(edge for edge in edges if edge <= len(text))):
            if target and (start in link_ends or text[start] == "\r"):
                line.link(target, linked_from)
                target = None
            if start in targets:
                target, linked_from = targets[start], line.position
            if text[start] != "\r":
                run = runs[bisect_right(run_ends, start)]
                shown = fields.get(start, text[start:end]).replace("\x0b", "\n")
                line.add(symbol_text(shown, run.symbols), run.marks)
                continue
            if start > first:
                numbering = runs[bisect_right(run_ends, first)].numbering
                items += line.end(self._role(first, numbering, counter))
            first = end
        return items

    def _links(self, links: Mapping[int, str]) -> Iterator[tuple[int, int, str]]:
        for action, extent in pairwise(self._records):
            is_link = action.type == Type.ACTION and extent.type == Type.ACTION_RANGE
            if is_link and (target := link_of(action, links)):
                yield u32(extent.data), u32(extent.data, 4), target

    def _role(self, start: int, numbering: Level | None, counter: SlideCounter) -> Role:
        _, level, has_bullet = self._runs[bisect_right(self._runs, start, key=itemgetter(0))]
        if has_bullet is None:
            has_bullet = self._kind in _BULLETED
        marker = counter.advance(numbering if has_bullet else None, level)
        return Role("list_item", level + 1, marker) if has_bullet else BODY

    def _characters(self, fonts: Mapping[int, str]) -> Iterator[_Characters]:
        data, offset, end, index = self._style, self._styles_end, 0, 0
        while offset < len(data):
            end, mask = end + u32(data, offset), u32(data, offset + 4)
            offset, values = offset + 8, {}
            for bits, size in _CHARACTER.items():
                if mask & bits:
                    values[bits], offset = i16(data, offset), offset + size
            # Each run names its numbering by an index that wraps at 16.
            short = values[_FLAGS] >> 10 & 0xF if mask & 0x3C00 else 0
            ahead = index + (short - index) % 16
            index = ahead if ahead in self._numberings else short
            height, font = values.get(_HEIGHT, 0), fonts.get(values.get(_FONT, -1))
            marks = Marks(script=(height > 0) - (height < 0), font=symbol_font(font))
            symbols = fonts.get(values.get(_SYMBOL_FONT, -1))
            yield _Characters(end, marks, symbols, self._numberings.get(index))
        yield _Characters(max(end, len(self._text)))


def link_of(action: Record, links: Mapping[int, str]) -> str | None:
    return links.get(u32(action.find(Type.ACTION_ATOM).data, 4)) if action else None


def _size(mask: int, sizes: Mapping[int, int]) -> int:
    return sum(size for bits, size in sizes.items() if mask & bits)


def _paragraph_runs(data: bytes, length: int) -> tuple[list[_Run], int]:
    """The runs of paragraph styles, and the offset at which character styles follow."""
    runs, offset, end = [], 0, 0
    while end <= length and offset < len(data):
        end, mask = end + u32(data, offset), u32(data, offset + 6)
        has_bullet = bool(u16(data, offset + 10) & 1) if mask & 1 else None
        runs.append(_Run(end, min(u16(data, offset + 4), _LEVELS - 1), has_bullet))
        offset += 10 + _size(mask, _BEFORE_TABS)
        if mask & _TABS:
            offset += 2 + 4 * u16(data, offset)
        offset += _size(mask, _AFTER_TABS)
    return [*runs, _Run(max(end, length))], offset


def _numberings(data: bytes) -> Iterator[Level | None]:
    offset = 0
    while offset < len(data):
        mask = u32(data, offset)
        offset += 4 + _size(mask, {_PICTURE_BULLET: 2})
        is_numbered = mask & _IS_NUMBERED and u16(data, offset)
        offset += _size(mask, {_IS_NUMBERED: 2})
        scheme, start = (u16(data, offset), u16(data, offset + 2)) if mask & _HAS_SCHEME else (3, 1)
        offset += _size(mask, {_HAS_SCHEME: 4})
        offset += 4 + _size(u32(data, offset), {0x100000: 4})
        mask = u32(data, offset)
        offset += 4 + _size(mask, _LANGUAGE)
        if mask & _SMART_TAGS:
            offset += 4 + 4 * u32(data, offset)
        spelled = _SCHEMES[scheme] if scheme < len(_SCHEMES) else "1."
        first = spelled.strip("().")
        level = Level(form_of(first), spelled.replace(first, place(0)), start)
        yield level if is_numbered else None
