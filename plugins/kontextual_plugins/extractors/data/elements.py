"""Small facts about XML elements, whatever their namespace."""

from lxml import etree

from kontextual import Locator

Element = etree._Element


def local(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attributes(element: Element) -> dict[str, str]:
    return {str(name).rpartition("}")[2]: str(value) for name, value in element.items()}


def locate(first: Element, last: Element | None = None) -> Locator | None:
    """The lines from one element's start tag to the last start tag within another."""
    last = first if last is None else last
    while (child := next(reversed(last), None)) is not None:
        last = child
    start, end = first.sourceline, last.sourceline
    return Locator(lines=(start, end)) if isinstance(start, int) and isinstance(end, int) else None
