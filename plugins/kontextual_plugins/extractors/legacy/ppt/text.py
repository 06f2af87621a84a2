"""One text of a slide, as paragraphs with their bullets, numbers and links."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from kontextual_plugins.extractors.legacy.ppt.file import Type
from kontextual_plugins.extractors.legacy.records import Record
from kontextual_plugins.reading.content import Paragraph, Role
from kontextual_plugins.reading.numerals import format_number
from kontextual_plugins.reading.ole import u16, u32, utf16_units
from kontextual_plugins.reading.passages import Link

_TITLES, _BULLETED = (0, 6), (1, 7, 8)
_LEVELS = 9
# A style begins with a mask. These are the bits that bring a value, and the values' sizes.
_BEFORE_TABS = {0xF: 2, 0x10: 2, 0x20: 4} | {
    1 << bit: 2 for bit in (6, 7, 8, 10, 11, 12, 13, 14, 15)
}
_TABS, _AFTER_TABS = 0x100000, {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_CHARACTER = {0xFFFF: 2, 0x40000: 4} | {1 << bit: 2 for bit in (16, 17, 19, 21, 22, 23)}
_PICTURE_BULLET, _HAS_SCHEME, _IS_NUMBERED = 0x800000, 0x1000000, 0x2000000
_LANGUAGE, _SMART_TAGS = {0x1: 2, 0x2: 2, 0x4: 2, 0x20: 4, 0x40: 2}, 0x200
_SCHEMES = (
    *("a.", "A.", "1)", "1.", "(i)", "i)", "i.", "I."),
    *("(a)", "a)", "(A)", "A)", "(1)", "1", "(I)", "I)"),
)


class _Numbering(NamedTuple):
    scheme: str
    start: int


class _Run(NamedTuple):
    end: int
    level: int = 0
    has_bullet: bool | None = None


class Text:
    """`records` begin with the text's header. `numbering` is what PowerPoint 2000 added to it."""

    def __init__(self, records: list[Record], numbering: bytes = b"") -> None:
        self._records = records
        data = {record.type: record.data for record in records}
        self._kind = u32(data.get(Type.TEXT_HEADER, b"\x04"))
        self.is_title = self._kind in _TITLES
        stored = data.get(Type.WIDE_TEXT) or data.get(Type.NARROW_TEXT, b"").decode("latin-1")
        self._text = stored if isinstance(stored, str) else utf16_units(stored)
        self.is_slide_number = Type.SLIDE_NUMBER in data and len(self._text.strip()) == 1
        self.shows_today = Type.TODAY in data or Type.FORMATTED_TODAY in data
        self._numberings = dict(enumerate(_numberings(numbering)))
        self._style = data.get(Type.TEXT_STYLE, b"")
        self._runs, self._styles_end = _paragraph_runs(self._style, len(self._text))

    def paragraphs(self, links: Mapping[int, str], values: Mapping[int, str]) -> list[Paragraph]:
        """`values` gives the text of each type of field, such as the slide's number."""
        shown = list(self._text)
        for record in self._records:
            if record.type in values and (position := u32(record.data)) < len(shown):
                shown[position] = values[record.type]
        spans = [line.span() for line in re.finditer("[^\r]+", self._text)]
        ends = [end for _, end in spans]
        found: dict[int, list[Link]] = {}
        for position, link in self._links(links):
            found.setdefault(bisect_right(ends, position), []).append(link)
        return [
            Paragraph("".join(shown[start:end]).replace("\x0b", "\n"), role, found.get(index, ()))
            for index, ((start, end), role) in enumerate(
                zip(spans, self._roles(spans), strict=True)
            )
        ]

    def _links(self, links: Mapping[int, str]) -> Iterator[tuple[int, Link]]:
        done = 0
        for action, place in pairwise(self._records):
            if action.type == Type.ACTION and place.type == Type.ACTION_RANGE:
                start, end = max(u32(place.data), done), u32(place.data, 4)
                if target := link_of(action, links):
                    done = max(done, end)
                    yield start, Link(target, self._text[start:end].replace("\r", " "))

    def _roles(self, spans: list[tuple[int, int]]) -> Iterator[Role]:
        run_ends = [run.end for run in self._runs]
        numbered = list(self._numbered_runs())
        numbered_ends = [end for end, _ in numbered]
        counts: dict[int, tuple[_Numbering, int]] = {}
        for start, _ in spans:
            _, level, has_bullet = self._runs[bisect_right(run_ends, start)]
            if has_bullet is None:
                has_bullet = self._kind in _BULLETED
            numbering = numbered[bisect_right(numbered_ends, start)][1] if has_bullet else None
            previous, count = counts.get(level, (None, 0))
            counts = {above: counted for above, counted in counts.items() if above < level}
            marker = None
            if numbering:
                count = count + 1 if numbering == previous else numbering.start
                counts[level] = numbering, count
                marker = _marker(numbering.scheme, count)
            yield Role("list_item", level + 1, marker) if has_bullet else Role()

    def _numbered_runs(self) -> Iterator[tuple[int, _Numbering | None]]:
        """Each run of characters names its numbering by an index that wraps at 16."""
        data, offset, end, index = self._style, self._styles_end, 0, 0
        while self._numberings and offset < len(data):
            end, mask = end + u32(data, offset), u32(data, offset + 4)
            short = u16(data, offset + 8) >> 10 & 0xF if mask & 0x3C00 else 0
            ahead = index + (short - index) % 16
            index = ahead if ahead in self._numberings else short
            yield end, self._numberings.get(index)
            offset += 8 + _size(mask, _CHARACTER)
        yield max(end, len(self._text)), None


def link_of(action: Record, links: Mapping[int, str]) -> str | None:
    return links.get(u32(action.find(Type.ACTION_ATOM).data, 4)) if action else None


def _marker(scheme: str, count: int) -> str:
    return re.sub(r"\w", lambda style: format_number(count, style[0]), scheme)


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


def _numberings(data: bytes) -> Iterator[_Numbering | None]:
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
        yield _Numbering(spelled, start) if is_numbered else None
