"""The paragraphs of a shape or cell, with their bullets, numbers and links."""

from itertools import groupby

from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.ooxml.names import A, Element, M, R, attribute, integer
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import paragraph_text, run_text
from kontextual_plugins.reading.passages import Link, Passage
from kontextual_plugins.reading.symbols import visible

_NO_BULLET, _NUMBER = A + "buNone", A + "buAutoNum"
_BULLETS = (_NO_BULLET, _NUMBER, A + "buChar", A + "buBlip")
_FORMS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}


def text_passages(body: Element, part: Part, inherited: list[Element]) -> list[Passage]:
    """The paragraphs of a `txBody`. `inherited` are the list styles behind it, nearest first."""
    styles = [*body.iterchildren(A + "lstStyle"), *inherited]
    counts: dict[int, tuple[tuple[str, int], int]] = {}
    passages = []
    for paragraph in body.iterchildren(A + "p"):
        text = paragraph_text(paragraph)
        if not text.strip():
            continue
        depth = min(max(integer(attribute(paragraph, A + "pPr", "lvl")), 0), 8)
        bullet = _bullet(paragraph, depth, styles)
        passage = Passage("paragraph", text, _links(paragraph, part), depth + 1)
        passage.marker = _count(bullet, depth, counts)
        if bullet is not None and bullet.tag != _NO_BULLET:
            passage.kind = "list_item"
        elif paragraph.find(A + "r") is None and paragraph.find(f".//{M}oMath") is not None:
            passage.kind = "equation"
        passages.append(passage)
    return passages


def _bullet(paragraph: Element, depth: int, styles: list[Element]) -> Element | None:
    level = f"{A}lvl{depth + 1}pPr"
    for properties in (paragraph.find(A + "pPr"), *(style.find(level) for style in styles)):
        for bullet in () if properties is None else properties.iterchildren(*_BULLETS):
            return bullet
    return None


def _count(
    bullet: Element | None, depth: int, counts: dict[int, tuple[tuple[str, int], int]]
) -> str | None:
    """A numbered run ends at any other paragraph that is not indented beneath it."""
    before, last = counts.get(depth, (None, 0))
    for ended in [level for level in counts if level >= depth]:
        del counts[ended]
    if bullet is None or bullet.tag != _NUMBER:
        return None
    scheme, start = bullet.get("type", "arabicPeriod"), integer(bullet.get("startAt"), 1)
    number = last + 1 if before == (scheme, start) else start
    counts[depth] = (scheme, start), number
    form = next((form for name, form in _FORMS.items() if scheme.startswith(name)), "decimal")
    pattern = next((signs for name, signs in _PUNCTUATION.items() if scheme.endswith(name)), "{}")
    return pattern.format(numeral(number, form))


def _links(paragraph: Element, part: Part) -> list[Link]:
    if next(paragraph.iter(A + "hlinkClick"), None) is None:
        return []

    def url(run: Element) -> str | None:
        return part.url(attribute(run, f"{A}rPr/{A}hlinkClick", R + "id"))

    runs = groupby(paragraph.iterchildren(A + "r"), key=url)
    return [Link(to, visible("".join(map(run_text, group)))) for to, group in runs if to]
