"""Find a document's headings, and give them levels that hold throughout it.

Tags and the outline name headings outright. Any other short text is weighed: each sign in `SIGNS`
speaks for or against it, and none decides alone but size or weight.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from kontextual_plugins.reading.layout.parts import Grid, Part, Sheet, Text
from kontextual_plugins.reading.layout.roles import Style
from kontextual_plugins.reading.layout.wording import NOTE, SECTION, ends_sentence

MAX_LEVEL = 6
SHORT = 3  # Pages. The first page of a longer document may be a cover.
ENOUGH = 2
SIGNS = {
    "much larger": 3.5,
    "larger": 2.5,
    "a little larger": 1,
    "smaller": -1,
    "bold": 2,
    "capitals": 1.25,
    "coloured": 1,
    "another font": 0.75,
    "italic": 0.75,
    "numbered as a section": 1,
    "nearer to what follows": 0.5,
    "close under the text before": -0.75,
    "a sentence": -2,
    "long": -1,
    "a label and its value": -1.5,
    "leads in": -0.5,
    "heads nothing": -1,
    "heads larger text": -2.5,
    "one of a series": -1.5,
    "tagged as running text": -1,
}

Rank = tuple[float, bool, bool, int]  # Size, boldness, capitals, minus depth: higher is first.

_LABELLED = re.compile(r"[^\d:]{2,20}: \S")
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}|[\u0900-\u0eff]{2}|[\u3040-\u9fff\uac00-\ud7af]")
_NO_TITLE = re.compile(r"[=∑∫≤≥@]|://|www\.|^[*†(#]|[,;]$")


def mark_headings(sheets: list[Sheet], body: Style, outline: list[dict[str, Any]]) -> None:
    named = _tagged(sheets)
    tagged = bool(named)
    named += _in_outline(sheets, outline)
    found = []
    for sheet in sheets:
        parts = [
            p
            for p in sheet.parts
            if isinstance(p, Grid) or p.kind not in ("header", "footer", "note")
        ]
        for before, text, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
            if isinstance(text, Text) and _may_head(text, body):
                signs = [*signs_of(text, before, after, body)]
                signs += ["tagged as running text"] * bool(tagged and text.tag)
                if sum(SIGNS[sign] for sign in signs) >= ENOUGH:
                    found.append(text)
    for text in found:
        _make_heading(text)
    cover = sheets[0].texts if len(sheets) > SHORT else []
    _set_levels(found, named, cover)


def _make_heading(text: Text) -> None:
    text.text, text.marker, text.kind = text.as_printed, None, "heading"


def _tagged(sheets: list[Sheet]) -> list[Text]:
    """Authors also give a heading's style to whole paragraphs, for its looks."""
    found = []
    for text in (text for sheet in sheets for text in sheet.texts):
        if text.tag and text.tag.role == "heading" and len(text.text) < 250 and not text.aside:
            _make_heading(text)
            text.level = min(text.tag.level, MAX_LEVEL) or 1
            found.append(text)
    return found


def _key(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _in_outline(sheets: list[Sheet], outline: list[dict[str, Any]]) -> list[Text]:
    levels: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for entry in outline:
        levels[entry["page"]].setdefault(_key(entry["title"]), []).append(entry["level"])
    listed = []
    for sheet in sheets:
        if not (titles := levels.get(sheet.number)):
            continue
        candidates = [t for t in sheet.texts if t.kind in ("paragraph", "list_item", "heading")]
        for text in sorted(candidates, key=lambda text: (-text.size, not text.face.bold)):
            if text.lines <= 3 and not text.aside and (key := _key(text.text)) and titles.get(key):
                level = titles[key].pop(0)
                if text.kind != "heading":
                    _make_heading(text)
                    text.level = min(level, MAX_LEVEL)
                    listed.append(text)
    return listed


def _may_head(text: Text, body: Style) -> bool:
    if (
        text.aside
        or not body.size
        or (text.kind != "paragraph" and not (text.kind == "list_item" and text.marker))
    ):
        return False
    words = text.text
    if (
        text.lines > 4
        or len(words) > 200
        or (words[0].islower() and (text.size < 1.5 * body.size or words[-1] == "."))
    ):
        return False
    return bool(_THREE_LETTERS.search(words)) and not (_NO_TITLE.search(words) or NOTE.match(words))


def signs_of(text: Text, before: Part | None, after: Part | None, body: Style) -> Iterator[str]:
    yield from _signs_of_style(text, body)
    yield from _signs_of_wording(text)
    yield from _signs_of_place(text, before, after)


def _signs_of_style(text: Text, body: Style) -> Iterator[str]:
    face, scale = text.face, text.size / body.size
    if scale > 1.06:
        yield "much larger" if scale > 1.4 else "larger" if scale > 1.15 else "a little larger"
    elif scale < 0.94:
        yield "smaller"
    if face.bold and not body.face.bold:
        yield "bold"
    if text.text.isupper() and len(text.text) > 5:
        yield "capitals"
    if _differ(face.colour, body.face.colour):
        yield "coloured"
    if face.family != body.face.family and body.face.family and not face.bold:
        yield "another font"
    if face.italic and not body.face.italic:
        yield "italic"


def _differ(colour: int, other: int) -> bool:
    """Whether the eye tells two colours apart, as it does not tell blacks."""
    return any(abs(a - b) > 64 for a, b in zip(colour.to_bytes(3), other.to_bytes(3), strict=True))


def _signs_of_wording(text: Text) -> Iterator[str]:
    words = len(text.text.split())
    numbered = SECTION.match(text.as_printed)
    if numbered and not text.marker:
        yield "numbered as a section"
    if (text.text.endswith((".", "。")) and (words > 6 or not numbered)) or (
        text.text[-1] == ":" and words > 8
    ):
        yield "a sentence"
    if words > 14 or text.lines > 3:
        yield "long"
    if _LABELLED.match(text.text) and not numbered:
        yield "a label and its value"
    if text.text.endswith(":") and words > 3:
        yield "leads in"


def _signs_of_place(text: Text, before: Part | None, after: Part | None) -> Iterator[str]:
    above = _gap(before, text)
    below = _gap(text, after)
    if after is None:
        yield "heads nothing"
    elif below is not None and (above is None or above > below + 0.15 * text.size):
        yield "nearer to what follows"
    if (
        isinstance(before, Text)
        and above is not None
        and above < 0.3 * text.size
        and before.lines > 1
        and not ends_sentence(before.text)
    ):
        yield "close under the text before"
    if (
        isinstance(after, Text)
        and below is not None
        and below < 2 * text.size
        and after.size > 1.15 * text.size
    ):
        yield "heads larger text"
    alike = [
        p
        for p in (before, after)
        if isinstance(p, Text) and (p.size, p.face) == (text.size, text.face)
    ]
    if any(_depth(other) == _depth(text) and other.kind == text.kind for other in alike):
        yield "one of a series"


def _gap(above: Part | None, below: Part | None) -> float | None:
    """The space between two parts, if one stands under the other."""
    if above is None or below is None or below.y < above.y:
        return None
    return below.top - above.bottom


def _depth(text: Text) -> int:
    number = SECTION.match(text.as_printed)
    return number[0].strip(". ").count(".") + 1 if number else 0


def _rank(text: Text) -> Rank:
    return round(text.size * 2) / 2, text.face.bold, text.text.isupper(), -max(_depth(text), 1)


def _set_levels(found: list[Text], named: list[Text], cover: list[Text]) -> None:
    """Each style is a level below the next larger, unless its level is known.

    Tags and the outline give levels, and so does the depth of numbers such as 2.3.
    """
    numbered = [text for text in found if _depth(text) > 1]
    known = {_rank(text): text.level for text in reversed(named)}
    offset = _levels_above_numbers(found, named, numbered)
    for text in numbered:
        text.level = min(max(_depth(text) + offset, 1), MAX_LEVEL)
        known.setdefault(_rank(text), text.level)
    on_cover = set(map(id, cover))
    inside = {_rank(text) for text in found if id(text) not in on_cover}
    levels, above = {}, 0
    for rank in sorted({*known, *map(_rank, found)}, reverse=True):
        ceiling = min((known[other] for other in known if other < rank), default=MAX_LEVEL + 1)
        levels[rank] = known.get(rank) or max(min(above + 1, ceiling - 1), 1)
        if rank in inside or rank in known or not above:  # A cover's many styles take no levels.
            above = levels[rank]
    for text in found:
        if _depth(text) < 2:
            text.level = levels[_rank(text)]


def _levels_above_numbers(found: list[Text], named: list[Text], numbered: list[Text]) -> int:
    """1 if a title stands above the sections that are numbered 1, 2 and so on."""
    offsets = Counter(text.level - _depth(text) for text in named if _depth(text))
    if offsets or not numbered:
        return offsets.most_common(1)[0][0] if offsets else 0
    top = max(map(_rank, numbered))
    return int(len({rank for rank in map(_rank, found) if rank > top}) > 1)
