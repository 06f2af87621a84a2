"""Web addresses that are typed into cells."""

import re
from collections.abc import Iterable

from kontextual_plugins.reading.grid.cells import Row

_URL = re.compile(r"""\b(?:https?://|ftp://|mailto:)(?:(?![,;|]https?://)[^\s<>"])+""")


def typed_links(rows: Iterable[Row]) -> list[str]:
    """Each address in the rows once, without the punctuation of the sentence around it."""
    lines = [line for line in map("\t".join, rows) if "://" in line or "mailto:" in line]
    return list(dict.fromkeys(map(_trim, _URL.findall("\n".join(lines)))))


def _trim(url: str) -> str:
    url = url.rstrip(".,;:!?'")
    return url if "(" in url else url.rstrip(")].,")
