"""The document of a database: its tables' first rows, as text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.reading.faults import failing_as
from kontextual_plugins.reading.plain import clean

MAX_ROWS = 100_000  # Of each table, unless the option `max_rows` says otherwise.
# A whole file gives at most this many cells for each row that one table may have.
CELLS_PER_ROW = 50
CHARACTERS_PER_CELL = 20  # A row of long texts counts as if it had more cells.
UNREAD = object()  # In place of a value that lies elsewhere, such as in a memo file.


class Tables:
    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.document = DocumentBuilder(source, info)
        self.max_rows = source.options.get("max_rows", MAX_ROWS)
        if type(self.max_rows) is not int or self.max_rows < 1:
            message = f"The option max_rows is {self.max_rows!r}, not a positive whole number."
            raise ExtractionError("config.invalid", message, f"Mend [options.{info.name}].")
        self._limits = source.limits
        self._cells_left = max(self.max_rows, MAX_ROWS) * CELLS_PER_ROW
        self._count = self._characters = self._rows = 0
        self._damage: list[str] = []

    def add(
        self, name: str | None, columns: Sequence[str], rows: Iterable[Iterable[object]]
    ) -> None:
        """Add a table. An error from `rows` is damage, and costs the rows that follow."""
        self._count += 1
        self._limits.check_container(self._count, 0)
        subject = f"the table {name}" if name else "the table"
        cells: list[list[str]] = []
        unread: set[int] = set()
        try:
            for row in _guarded(rows):
                if len(cells) == self.max_rows or self._cells_left <= 0:
                    self._cut(subject, len(cells))
                    break
                cells.append(self._texts(row, unread))
        except _Damage:
            self.lose(f"Damage in {subject} ends it after {len(cells):,} rows.")
        self._rows += len(cells)
        self.document.heading(name or "")
        self.document.table(cells, [clean(column) for column in columns], name=name)
        for place in sorted(unread):
            message = f"The column {columns[place]} of {subject} has values that are not read."
            self.document.unsupported("object", message)

    def lose(self, message: str) -> None:
        self._damage.append(message)
        self.document.unsupported("table", message, code="extraction.corrupt")

    def build(self) -> NormalizedDocument:
        if self._damage and not self._rows:
            raise ExtractionError("extraction.corrupt", self._damage[0])
        return self.document.build(confidence=0.7 if self._damage else 1.0)

    def _cut(self, subject: str, rows: int) -> None:
        message = f"Only the first {rows:,} rows of {subject} are read (the option max_rows)."
        self.document.unsupported("table", message, code="source.too_large")

    def _texts(self, row: Iterable[object], unread: set[int]) -> list[str]:
        texts = list(map(_text, row))
        if None in texts:
            unread.update(place for place, text in enumerate(texts) if text is None)
        characters = sum(map(len, filter(None, texts)))
        self._cells_left -= max(len(texts), characters // CHARACTERS_PER_CELL)
        self._characters += characters
        self._limits.check_container(0, self._characters)
        return [text or "" for text in texts]


class _Damage(Exception):
    """A library could not give the next row."""


def _guarded(rows: Iterable[Iterable[object]]) -> Iterator[Iterable[object]]:
    with failing_as(_Damage()):
        yield from rows


def unopened(kind: str, otherwise: str = "") -> ExtractionError:
    return ExtractionError("extraction.corrupt", f"The {kind} is cut short or damaged{otherwise}.")


def _text(value: object) -> str | None:
    """None for what is no text, such as a picture."""
    match value:
        case str():
            return value if value.isprintable() else clean(value)
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case bytes():  # Some programs store all their text so.
            text = value.decode(errors="replace")
            return text if "".join(text.split()).isprintable() and "\ufffd" not in text else None
        case datetime() if value.time() == time() and not value.tzinfo:
            return value.date().isoformat()
        case Decimal():
            return f"{value:f}"
        case list() | dict() | tuple():
            return json.dumps(value, ensure_ascii=False, default=_text)
    return None if value is UNREAD else str(value)
