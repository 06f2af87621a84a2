"""Small facts about XML elements, whatever their namespace."""

from kontextual import Locator
from kontextual_plugins.reading.package import Element as Element


def local(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attributes(element: Element) -> dict[str, str]:
    return {str(name).rpartition("}")[2]: str(value) for name, value in element.items()}


def locate(first: Element, last: Element | None = None) -> Locator | None:
    """The lines from one element's start tag to the last start tag within another."""
    last = first if last is None else last
    while len(last):
        last = last[-1]
    start, end = first.sourceline, last.sourceline
    return Locator(lines=(start, end)) if isinstance(start, int) and isinstance(end, int) else None
