"""Mend the slips of programs that write XML by joining strings."""

import re
from html.entities import html5

# An `&`, or a `<` that begins no markup. In a comment or CDATA neither needs mending.
_SLIP = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))"
    r"|&(?!#\d+;|#x[\da-fA-F]+;)(\w+;)?|<(?![^\W\d]|[/!?])",
    re.DOTALL,
)
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]+")


def mended(xml: str) -> str:
    """Without control characters, and with stray marks and HTML's entities as references.

    XML's own entities become references too, since libxml2 drops them after any error.
    """
    return _SLIP.sub(_as_references, _CONTROLS.sub(" ", xml))


def _as_references(found: re.Match[str]) -> str:
    return found[1] or "".join(f"&#{ord(c)};" for c in html5.get(found[2] or "", found[0]))
