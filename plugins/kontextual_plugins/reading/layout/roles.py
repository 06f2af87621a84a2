"""Roles that only the whole document shows: page furniture, captions and footnotes."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

from kontextual_plugins.reading.layout.geometry import Face
from kontextual_plugins.reading.layout.margins import OUTER_MARGIN
from kontextual_plugins.reading.layout.parts import Grid, Margin, Sheet, Text, texts_of
from kontextual_plugins.reading.layout.wording import NOTE, ends_sentence

FEW_PAGES = 2  # With no more, a header need not come again to be one.
SMALL = 0.93  # Of the body's size. Footnotes are no larger.

_PAGE_NUMBER = re.compile(
    r"(?i)[-–\s]*(?:(?:page|seite|página|pagina|p\.)\s*)?"
    r"(?:(?:[A-Z]{1,3}-)?\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?:\s*(?:/|of|von|de|sur)\s*\d+)?[-–\s]*"
)
_WITH_PAGE_NUMBER = re.compile(
    r"(?i)\d{1,4} [|•·]|.*(?:[|•·]|\bpage|\bseite) \d{1,4}(?: \w+ \d+)?$"
)
_COUNTER = re.compile(r"\d{1,5}")
_NOTE_MARK = re.compile(r"[⁰¹²³⁴-⁹*†‡§]|\d{1,3}\.? ?[^\d\s.]")


class Style(NamedTuple):
    size: float
    face: Face


def body_style(sheets: list[Sheet]) -> Style:
    """The style of most letters, with those of running text counting most."""
    letters: Counter[Style] = Counter()
    for sheet in sheets:
        for part in sheet.parts:
            if isinstance(part, Grid):
                letters[Style(round(part.size, 1), Face())] += sum(map(len, texts_of(part)))
            elif part.size:
                beside = part.margin or part.aside or part.kind in ("caption", "code")
                wraps = part.lines > 2 or (part.lines > 1 and ends_sentence(part.text))
                running = wraps and part.top < 0.75 * sheet.box.height
                weight = 1 if beside else 8 if running else 3
                letters[Style(round(part.size, 1), part.face)] += weight * len(part.text)
    sizes: Counter[float] = Counter()
    for style, count in letters.items():
        sizes[style.size] += count
    size = max(sizes, key=sizes.__getitem__, default=0)
    styles = [style for style in letters if style.size == size]
    return max(styles, key=letters.__getitem__, default=Style(0, Face()))


def assign_roles(sheets: list[Sheet], body: Style) -> None:
    _mark_repeated(sheets, body)
    known = {_place(t) for sheet in sheets for t in sheet.texts if t.kind == t.margin}
    for sheet in sheets:
        for text in sheet.texts:
            if (
                text.margin
                and _is_unclaimed(text)
                and (
                    (_place(text) in known and text.lines == 1 and text.size != body.size)
                    or _is_furniture(text, sheet, body, few_pages=len(sheets) <= FEW_PAGES)
                )
            ):
                _make_furniture(text)
        _mark_captions(sheet.texts)
        _mark_footnotes(sheet, body)


def _is_unclaimed(text: Text) -> bool:
    claimed = text.tag is not None and text.tag.role not in ("artifact", "text")
    return not (claimed or text.kind == "caption" or NOTE.match(text.text))


def _place(text: Text) -> Hashable:
    return round(text.top), round(text.size)


def _mark_repeated(sheets: list[Sheet], body: Style) -> None:
    """What stands in a margin is furniture if it comes again in the same place."""
    groups: dict[tuple[Margin, int, Hashable], list[Text]] = defaultdict(list)
    for sheet in sheets:
        for text in filter(_is_unclaimed, sheet.texts):
            if margin := text.margin or _outer_margin(text, sheet):
                # "Slide 1" and "Slide 2" count the pages too, but are set large.
                for wording in _wordings(
                    text.as_printed, sheet.number, text.size < 1.15 * body.size
                ):
                    groups[margin, 0 if sheet.scanned else round(text.size), wording].append(text)
    for (margin, *_), (first, *others) in groups.items():
        repeats = [text for text in others if abs(text.y - first.y) < 12]
        # A slide's title may come again on the next, and a running title comes all through.
        needed = 0.3 * len(sheets) if first.size > 1.3 * body.size or not first.margin else 0
        if repeats and len(repeats) + 1 >= needed:
            for text in (first, *repeats):
                text.margin = margin
                _make_furniture(text)


def _outer_margin(text: Text, sheet: Sheet) -> Margin | None:
    depth = OUTER_MARGIN * max(sheet.box.height, sheet.box.width)
    if len(sheet.parts) < 2 or not text.size:
        return None
    return "header" if text.y < depth else "footer" if text.y > sheet.box.height - depth else None


def _wordings(text: str, page: int, numbered: bool) -> set[Hashable]:
    """What may stay the same from page to page: all of it, or all but a number that counts on."""
    wordings: set[Hashable] = {text}
    for found in _COUNTER.finditer(text[:200] if numbered else ""):
        # Left and right pages mirror the order of their words.
        rest = frozenset(f"{text[: found.start()]} {text[found.end() :]}".split())
        wordings.add((rest, int(found[0]) - page))
    return wordings


def _is_furniture(text: Text, sheet: Sheet, body: Style, few_pages: bool) -> bool:
    """Whether one page alone shows that a text in its margin is no part of what it says."""
    printed = text.as_printed
    if _PAGE_NUMBER.fullmatch(printed) or (text.tag and text.tag.role == "artifact"):
        return True
    if text.lines == 1 and _WITH_PAGE_NUMBER.match(printed):
        return True
    depth = text.y if text.margin == "header" else sheet.box.height - text.y
    height = max(sheet.box.height, sheet.box.width)
    small = text.size < SMALL * body.size
    if small and text.margin == "footer" and _NOTE_MARK.match(printed) and ends_sentence(printed):
        return False
    if text.lines > 2 or text.text[0].islower() or not (few_pages or small):
        return False
    if text.spread:  # As a title on the left is, with a name or a date on the right.
        return depth < 1.5 * OUTER_MARGIN * height and (
            text.size < 1.3 * body.size or depth < OUTER_MARGIN * height
        )
    stands_out = text.size > 1.15 * body.size or (
        text.face.bold and not small and depth > 0.06 * height
    )
    plain = not stands_out and (small or not ends_sentence(printed))
    return plain and depth < (1.4 if small else 1) * OUTER_MARGIN * height


def _make_furniture(text: Text) -> None:
    text.text, text.marker = text.as_printed, None
    text.kind = text.margin or text.kind


def _mark_captions(texts: list[Text]) -> None:
    """The title under a bare "Table 1." is its caption, however boldly it is set."""
    for label, title in pairwise(texts):
        bare = label.kind == "caption" and len(label.text.split()) <= 2
        near = -label.size < title.top - label.top < 3 * title.size
        if bare and near and title.kind == "paragraph" and not title.aside and title.lines < 4:
            title.kind = "caption"


def _mark_footnotes(sheet: Sheet, body: Style) -> None:
    """Small text with a mark, under which nothing is larger. It goes to the end of its page."""
    running = [
        p
        for p in sheet.parts
        if isinstance(p, Grid) or (p.kind not in ("header", "footer") and p.size)
    ]
    small = [
        p for p in running if isinstance(p, Text) and p.size < SMALL * body.size and not p.aside
    ]
    if small:
        large = [p for p in running if isinstance(p, Grid) or p.size >= SMALL * body.size]
        low = [
            text
            for text in small
            if text.bottom > sheet.box.height / 2
            and text.kind in ("paragraph", "list_item", "code")
            and not any(p.y > text.y and p.shares_width(text) for p in large)
        ]
        first = next((text for text in low if _NOTE_MARK.match(text.as_printed)), None)
        for text in low if first and large else []:
            if (first and text.top > first.top - text.size) or _NOTE_MARK.match(text.as_printed):
                text.kind = "note"
    ranks = {"note": 1, "footer": 2}
    sheet.parts.sort(key=lambda part: ranks.get(part.kind, 0) if isinstance(part, Text) else 0)
