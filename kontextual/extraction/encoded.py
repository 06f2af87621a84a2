"""A document as JSON. That of one with packed rows is made piece by piece, and never held whole."""

import hashlib
import io
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, json
from msgspec.structs import replace
from zstandard import ZstdCompressor

from kontextual.extraction.rows import Rows, json_of
from kontextual.model.document import NormalizedDocument

_TEXT_AT_ONCE = 1 << 16  # Characters.


class Encoded:
    """`outline` is the JSON, or enough of it that `filled` can make the document of it."""

    def __init__(self, outline: bytes) -> None:
        self.outline = outline

    def filled(self, outlined: NormalizedDocument) -> NormalizedDocument:
        return outlined

    def whole(self) -> "Encoded":
        """With everything in its outline."""
        return self

    def sha256(self) -> str:
        return hashlib.sha256(self.outline).hexdigest()

    def compressed(self, compressor: ZstdCompressor) -> bytes:
        return compressor.compress(self.outline)


class _Packed(Encoded):
    """Its outline has an empty text, and no rows in the tables that have these numbers.

    A carriage return follows each such gap. JSON allows that, and the encoder never writes one.
    """

    def __init__(self, document: NormalizedDocument, rows: dict[int, Rows]) -> None:
        self._text, self._rows = document.text, rows
        tables = list(document.tables)
        for number in rows:
            tables[number] = replace(tables[number], rows=Raw(b"[]\r"))
        super().__init__(json.encode(replace(document, text=Raw(b'""\r'), tables=tables)))
        self._digest, self._size = hashlib.sha256(), 0
        for piece in self._pieces():  # Now, so that a text which JSON cannot hold is refused.
            self._digest.update(piece)
            self._size += len(piece)

    def filled(self, outlined: NormalizedDocument) -> NormalizedDocument:
        tables = list(outlined.tables)
        for number, rows in self._rows.items():
            tables[number] = replace(tables[number], rows=rows)
        return replace(outlined, text=self._text, tables=tuple(tables))

    def whole(self) -> Encoded:
        return Encoded(b"".join(self._pieces()))

    def sha256(self) -> str:
        return self._digest.hexdigest()

    def compressed(self, compressor: ZstdCompressor) -> bytes:
        output = io.BytesIO()
        with compressor.stream_writer(output, self._size, closefd=False) as writer:
            for piece in self._pieces():
                writer.write(piece)
        return output.getvalue()

    def _pieces(self) -> Iterator[bytes]:
        starts = range(0, len(self._text), _TEXT_AT_ONCE)
        text = (json.encode(self._text[start : start + _TEXT_AT_ONCE])[1:-1] for start in starts)
        fillings = [text, *map(json_of, self._rows.values())]
        *around, rest = self.outline.split(b"\r")
        for before, filling in zip(around, fillings, strict=True):
            yield before[:-1]
            yield from filling
            yield before[-1:]  # What closes the text or the list.
        yield rest


def encode(document: NormalizedDocument) -> Encoded:
    """The document is not judged yet, so any of its parts may be of the wrong type."""
    tables: Any = document.tables if isinstance(document.tables, tuple | list) else ()
    found = (getattr(table, "rows", None) for table in tables)
    packed = {number: rows for number, rows in enumerate(found) if type(rows) is Rows}
    return _Packed(document, packed) if packed else Encoded(json.encode(document))
