"""Roles that only the whole document shows: page furniture, headings and their levels."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

from kontextual_plugins.extractors.pdf.prose import Passage
from kontextual_plugins.extractors.pdf.wording import NOTE

Pages = dict[int, list[Passage]]
Style = tuple[float, bool, int]  # Size, boldness and minus the depth of numbering: higher is first.

MAX_LEVEL = 6
_PAGE_NUMBER = re.compile(
    r"(?i)[-–\s]*(?:(?:page|seite|página|pagina|p\.)\s*)?"
    r"(?:(?:[A-Z]{1,3}-)?\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?:\s*(?:/|of|von|de|sur)\s*\d+)?[-–\s]*"
)
_NUMBERING = re.compile(r"(?:\d{1,2}|[A-Z])(\.\d{1,2})*\.?\s")
_COUNTER = re.compile(r"\d{1,5}")
_LABELLED = re.compile(r"\D{2,30}: \S")  # Of "Date: 1 May", only the label may be bold.
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")


def assign_roles(pages: Pages, outline: list[dict[str, Any]]) -> None:
    sizes: Counter[float] = Counter()
    bold = 0
    for passages in pages.values():
        for passage in passages:
            sizes[round(passage.size, 1)] += len(passage.text)
            bold += passage.bold * len(passage.text)
    del sizes[0]
    body = sizes.most_common(1)[0][0] if sizes else 0
    _mark_furniture(pages, body)
    for passages in pages.values():
        _mark_captions(passages)
    listed = _mark_outline(pages, outline)
    bold_stands_out = bold < sizes.total() / 2
    found = [p for ps in pages.values() for p in ps if _is_heading(p, body, bold_stands_out)]
    for passage in found:
        _make_heading(passage)
    _rank(found, listed)


def _mark_furniture(pages: Pages, body: float) -> None:
    """What stands apart in a margin is furniture if it is a page number or comes again."""
    groups: dict[Hashable, list[Passage]] = defaultdict(list)
    for number, passages in pages.items():
        for passage in passages:
            if not passage.margin or passage.kind == "caption" or NOTE.match(passage.text):
                continue
            if _PAGE_NUMBER.fullmatch(passage.text):
                _make_furniture(passage)
            # "Slide 1" and "Slide 2" count the pages too, but are set large.
            for wording in _wordings(passage.as_printed, number, passage.size < 1.15 * body):
                groups[passage.margin, round(passage.size), wording].append(passage)
    for first, *others in groups.values():
        if repeats := [passage for passage in others if abs(passage.y - first.y) < 6]:
            for passage in (first, *repeats):
                _make_furniture(passage)


def _wordings(text: str, page: int, numbered: bool) -> set[Hashable]:
    """What may stay the same from page to page: all of it, or all but a number that counts on."""
    wordings: set[Hashable] = {text}
    for found in _COUNTER.finditer(text[:200] if numbered else ""):
        # Left and right pages mirror the order of their words.
        rest = frozenset(f"{text[: found.start()]} {text[found.end() :]}".split())
        wordings.add((rest, int(found[0]) - page))
    return wordings


def _mark_captions(passages: list[Passage]) -> None:
    """The title under a bare "Table 1." is its caption, however boldly it is set."""
    for label, title in pairwise(passages):
        bare = label.kind == "caption" and len(label.text.split()) <= 2
        if bare and title.kind == "paragraph" and 0 < title.y - label.y < 3 * title.size:
            title.kind = "caption"


def _make_furniture(passage: Passage) -> None:
    passage.text, passage.marker = passage.as_printed, None
    passage.kind = passage.margin or passage.kind


def _make_heading(passage: Passage) -> None:
    passage.text, passage.marker, passage.kind = passage.as_printed, None, "heading"


def _key(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _mark_outline(pages: Pages, outline: list[dict[str, Any]]) -> list[Passage]:
    """The outline names headings, with their true levels."""
    levels: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for entry in outline:
        levels[entry["page"]].setdefault(_key(entry["title"]), []).append(entry["level"])
    listed = []
    for number, titles in levels.items():
        candidates = [p for p in pages.get(number, []) if p.kind in ("paragraph", "list_item")]
        for passage in sorted(candidates, key=lambda passage: (-passage.size, not passage.bold)):
            if passage.lines <= 3 and (key := _key(passage.text)) and titles.get(key):
                _make_heading(passage)
                passage.level = titles[key].pop(0)
                listed.append(passage)
    return listed


def _is_heading(passage: Passage, body: float, bold_stands_out: bool) -> bool:
    text = passage.text
    if passage.kind != "paragraph" and not passage.marker:
        return False
    if passage.lines > 3 or len(text) > 200 or text[0].islower() or NOTE.match(text):
        return False
    if not _THREE_LETTERS.search(text) or text.endswith((",", ";")):
        return False
    if passage.size > 1.15 * body > 0:
        return not (text.endswith(".") and len(text) > 60)
    emphatic = passage.bold and bold_stands_out and passage.size > 0.95 * body
    return emphatic and len(text) < 120 and not text.endswith(".") and not _LABELLED.match(text)


def _style(passage: Passage) -> Style:
    number = _NUMBERING.match(passage.text)
    depth = number[0].strip(". ").count(".") if number else 0
    return round(passage.size * 2) / 2, passage.bold, -depth


def _rank(found: list[Passage], listed: list[Passage]) -> None:
    """Each style is a level below the next larger, unless the outline gives its level."""
    known = {_style(passage): passage.level for passage in reversed(listed)}
    levels, level = {}, 0
    for style in sorted({*known, *map(_style, found)}, reverse=True):
        ceiling = min((known[other] for other in known if other < style), default=MAX_LEVEL)
        level = levels[style] = known.get(style) or min(level + 1, ceiling, MAX_LEVEL)
    for passage in found:
        passage.level = levels[_style(passage)]
