"""Refuse markup that nests too deep before parsing it, which takes time by the square of depth."""

import re
from collections import defaultdict

from kontextual import ExtractionError

MAX_DEPTH = 10_000

_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|script\b.*?(?:</script|\Z)|(/?)([a-z][\w:-]*+)[^<>]*+(?<!/)>)", re.S
)
_EMPTY = {
    *("", "area", "base", "basefont", "br", "col", "embed", "frame", "hr", "image", "img"),
    *("input", "link", "meta", "param", "source", "track", "wbr"),
}
# Each of these is closed by the next of its name, unless that stands in a list or table inside it.
_SIBLINGS = {
    *("a", "body", "button", "dd", "dt", "form", "h1", "h2", "h3", "h4", "h5", "h6", "html", "li"),
    *("nobr", "optgroup", "option", "p", "rp", "rt", "tbody", "td", "th", "tr"),
}
_CONTAINERS = ("dl", "ol", "table", "ul")


def check_depth(markup: str) -> None:
    """Follow the tags roughly as a parser will. In doubt, an element counts as closed."""
    tags = markup.count("<")
    if tags <= MAX_DEPTH or tags - markup.count("</") <= MAX_DEPTH:
        return
    stack: list[str] = []
    places: dict[str, list[int]] = defaultdict(list)  # where in the stack each name stands

    def is_sibling(name: str) -> bool:
        inner = (places[c][-1] for c in _CONTAINERS if places[c])
        return name in _SIBLINGS and places[name][-1] > max(inner, default=-1)

    for tag in _TAG.finditer(markup.lower()):
        is_end, name = tag.groups("")
        if name in _EMPTY:
            continue
        if places[name] and (is_end or is_sibling(name)):
            for _ in range(len(stack) - places[name][-1]):
                places[stack.pop()].pop()
        if not is_end:
            places[name].append(len(stack))
            stack.append(name)
        if len(stack) > MAX_DEPTH:
            message = f"Its elements are nested more than {MAX_DEPTH:,} deep."
            raise ExtractionError("source.too_large", message, "Close the tags that stay open.")
