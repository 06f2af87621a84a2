"""Write named values as a nested list, and like records as a table."""

import re

from kontextual import DocumentBuilder, Locator, NormalizedDocument
from kontextual_plugins.reading.plain import clean, note_urls

_BASE64 = re.compile(r"(?:data:[^,\s]*;base64,)?(?:[A-Za-z0-9+/]{60,}+\s*+)++[A-Za-z0-9+/]*+=*\s*")
_SHORTEST_BINARY = 400


class Outline:
    def __init__(self, document: DocumentBuilder) -> None:
        self.document = document
        self.binaries = 0

    def readable(self, value: str) -> str:
        """The value as plain text; nothing if it is binary data in base64."""
        if len(value) >= _SHORTEST_BINARY and _is_base64(value.strip()):
            self.binaries += 1
            return ""
        return value if value.isprintable() else clean(value.encode(errors="replace").decode())

    def item(self, name: str, value: str, level: int, locator: Locator | None = None) -> None:
        text = f"{name}: {value}" if name and value else name or value
        note_urls(self.document, value, self.document.list_item(text, level, locator=locator))

    def table(self, name: str, records: list[dict[str, str]], locator: Locator | None) -> bool:
        """Write the records as a table, unless they are too few or too unlike."""
        header = list(dict.fromkeys(key for record in records for key in record))
        filled = sum(map(len, records))
        if len(records) < 2 or len(header) < 2 or len(header) * len(records) > 3 * filled:
            return False
        rows = [[self.readable(record.get(key, "")) for key in header] for record in records]
        names = [self.readable(key) for key in header]
        block = self.document.table(rows, names, name=name or None, locator=locator)
        note_urls(self.document, " ".join(c for row in rows for c in row if "://" in c), block)
        return True

    def build(self, confidence: float = 1.0) -> NormalizedDocument:
        if self.binaries:
            message = f"Binary data, such as images, was not read ({self.binaries:,})."
            self.document.unsupported("object", message)
        return self.document.build(confidence=confidence)


def _is_base64(value: str) -> bool:
    # A gene sequence or a long number uses the same alphabet, but one letter case.
    return bool(_BASE64.fullmatch(value)) and value not in (value.upper(), value.lower())
