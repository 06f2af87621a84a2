"""The paragraphs of a shape or cell, with their bullets, numbers and links."""

from kontextual_plugins.reading.content import Item
from kontextual_plugins.reading.lists import Level, SlideCounter, place
from kontextual_plugins.reading.ooxml.names import A, Element, attribute, first, integer
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import read_line
from kontextual_plugins.reading.roles import BODY, Role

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


def text_items(body: Element, part: Part, inherited: list[Element]) -> list[Item]:
    """The paragraphs of a `txBody`. `inherited` are the list styles behind it, nearest first."""
    styles = [*body.iterchildren(A + "lstStyle"), *inherited]
    counter = SlideCounter()
    items: list[Item] = []
    for paragraph in body.iterchildren(A + "p"):
        line = read_line(paragraph, part.url)
        if line.is_blank:
            continue
        depth = min(max(integer(attribute(paragraph, A + "pPr", "lvl")), 0), 8)
        bullet = _bullet(paragraph, depth, styles)
        marker = counter.advance(_level(bullet), depth)
        is_item = bullet is not None and bullet.tag != _NO_BULLET
        items += line.end(Role("list_item", depth + 1, marker) if is_item else BODY)
    return items


def _bullet(paragraph: Element, depth: int, styles: list[Element]) -> Element | None:
    level = f"{A}lvl{depth + 1}pPr"
    for owner in paragraph, *styles:
        properties = first(owner, A + "pPr" if owner is paragraph else level)
        for bullet in () if properties is None else properties.iterchildren(*_BULLETS):
            return bullet
    return None


def _level(bullet: Element | None) -> Level | None:
    if bullet is None or bullet.tag != _NUMBER:
        return None
    scheme = bullet.get("type", "arabicPeriod")
    form = next((form for name, form in _FORMS.items() if scheme.startswith(name)), "decimal")
    pattern = next((signs for name, signs in _PUNCTUATION.items() if scheme.endswith(name)), "{}")
    return Level(form, pattern.format(place(0)), integer(bullet.get("startAt"), 1))
