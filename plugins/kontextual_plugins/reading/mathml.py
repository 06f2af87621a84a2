"""MathML, as web pages and OpenDocument hold it, as one line of plain text."""

import re
from itertools import pairwise

from lxml import etree

from kontextual import ExtractionError
from kontextual_plugins.reading.formulas import fraction, group, join, root, script
from kontextual_plugins.reading.ooxml.names import Element, local_name

_DEEPEST = 200
_UNSHOWN = {"annotation", "annotation-xml", "mphantom", "none"}
_SIGNS = {
    "msub": "_",
    "munder": "_",
    "msup": "^",
    "mover": "^",
    "msubsup": "_^",
    "munderover": "_^",
}
# Operators that say "times" or "of" and show nothing.
_UNSEEN_OPERATORS = re.compile("[\u2061-\u2064]")


def mathml_text(element: Element) -> str:
    return " ".join(_text(element).split())


def html_math_text(markup: str) -> str:
    """The same for a `math` element as an HTML parser has written it out."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True)
    page = etree.fromstring(markup.encode(), parser)
    if page.xpath("/*" * _DEEPEST):  # The parser has dropped what lies deeper still.
        message = f"A formula is nested more than {_DEEPEST} levels deep."
        raise ExtractionError("source.too_large", message, "Simplify the formula.")
    return "".join(map(mathml_text, page.iterfind("body/*")))


def _name(element: Element) -> str:
    return local_name(element).rpartition(":")[2]  # An HTML parser keeps the prefix.


def _text(element: Element) -> str:
    name = _name(element)
    if name in _UNSHOWN:
        return ""
    parts = [_text(child) for child in element]
    first, second = [*parts, "", ""][:2]
    match name:
        case "mspace":
            return " "
        case "mtext":
            return f" {''.join(map(str, element.itertext()))} "
        case "mfrac" if element.get("linethickness", "1").strip("0.ptxem") == "":
            return f"{first}¦{second}"
        case "mfrac":
            return fraction(first.strip(), second.strip())
        case "msqrt":
            return root(_row(parts))
        case "mroot":
            return root(first, second)
        case "mfenced":
            inside = (element.get("separators", ",").strip()[:1] or " ").join(parts)
            return element.get("open", "(") + inside + element.get("close", ")")
        case "mtable":
            return "; ".join(parts)
        case "mtr" | "mlabeledtr":
            return ", ".join(parts)
        case "mmultiscripts":
            return _multiscripts(element, parts)
        case "maction":
            return first
        case _ if name in _SIGNS:
            is_sum = len(element) and len(element[0]) > 1 and not first.endswith((")", "]", "|"))
            base = group(first) if is_sum else first
            return base + "".join(map(script, _SIGNS[name], parts[1:]))
    own = (element.text or "").strip()
    return _row([_UNSEEN_OPERATORS.sub(" " if own == "\u2061" else "", own), *parts])


def _row(parts: list[str]) -> str:
    """A name of several letters, such as `sin`, stands apart from its neighbours."""
    pieces: list[str] = []
    for before, part in pairwise(["", *filter(None, parts)]):
        is_name = any(len(text) > 1 and text.isalpha() for text in (before, part))
        touching = before[-1:].isalnum() and part[0].isalnum()
        pieces.append(f" {part}" if is_name and touching else part)
    return join(pieces)


def _multiscripts(element: Element, parts: list[str]) -> str:
    """A base, then pairs of lowered and raised scripts. Those after `mprescripts` stand before."""
    split = [*map(_name, element), "mprescripts"].index("mprescripts")
    after, before = (
        "".join(map(script, "_^" * len(pairs), pairs))
        for pairs in (parts[1:split], parts[split + 1 :])
    )
    return f"{before} {''.join(parts[:1])}{after}".strip()
