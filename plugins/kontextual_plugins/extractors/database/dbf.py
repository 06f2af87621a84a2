"""Tables of dBASE and FoxPro, and the attributes of a shapefile, with dbfread."""

import struct
from contextlib import suppress
from itertools import islice
from typing import Any

from dbfread import DBF, FieldParser
from dbfread.codepages import guess_encoding

from kontextual import Source
from kontextual_plugins.extractors.database.tables import UNREAD, Tables, unopened
from kontextual_plugins.reading.scratch import scratch_folder

_CODE_PAGE = 29  # Its place in the header.
_UNDECLARED = (b"", b"\0", b"\x57")  # The last stands for "that of this Windows".
_AS_BYTES = "latin-1"
_FLAGS = "0"  # The type of a column in which FoxPro keeps its own notes.


class _Parser(FieldParser):  # type: ignore[misc]
    def parse(self, field: Any, data: bytes) -> object:
        if field.type in "MGP" or (field.type == "B" and len(data) != 8):
            return UNREAD if data.strip(b" \x000") else None  # It lies in a .dbt or .fpt file.
        # Numbers are stored as their digits, which a float would round.
        if field.type not in "NF":
            with suppress(ValueError, OverflowError, struct.error):
                return super().parse(field, data)
        return data.strip(b" \0").decode(_AS_BYTES)


def read_tables(source: Source, tables: Tables) -> None:
    encoding = source.options.get("encoding") or _declared_encoding(source.read())
    with scratch_folder() as folder:
        (path := folder / "table.dbf").write_bytes(source.read())
        try:
            table = DBF(
                str(path),
                encoding or _AS_BYTES,
                parserclass=_Parser,
                recfactory=None,
                ignore_missing_memofile=True,
                char_decode_errors="replace",  # A value may be cut within a character.
            )
        except (ValueError, struct.error) as error:
            raise unopened("table", ", or is not one of dBASE III to 5 or FoxPro") from error
        header, fields = table.header, table.fields
        if not fields or header.recordlen < 1 + sum(field.length for field in fields):
            raise unopened("table")
        whole = max(0, len(source.read()) - header.headerlen) // header.recordlen
        path.write_bytes(source.read()[: header.headerlen + whole * header.recordlen])
        shown = [place for place, field in enumerate(fields) if field.type != _FLAGS]
        rows = [[fields[place].name for place in shown]]
        rows += ([row[place][1] for place in shown] for row in islice(table, tables.max_rows + 1))
    if not encoding:
        _decode(source, rows)
    tables.add(None, rows[0], rows[1:])
    if whole < header.numrecords:
        tables.lose(f"The table is cut short after {whole:,} of its {header.numrecords:,} rows.")


def _declared_encoding(data: bytes) -> str | None:
    with suppress(LookupError):
        if data[_CODE_PAGE : _CODE_PAGE + 1] not in _UNDECLARED:
            return str(guess_encoding(data[_CODE_PAGE]))
    return None


def _decode(source: Source, rows: list[list[Any]]) -> None:
    """Taken together, the values give the guess at their encoding more to go on."""
    places = [
        (row, place)
        for row in rows
        for place, value in enumerate(row)
        if isinstance(value, str) and not value.isascii()
    ]
    if places:
        joined = "\n".join(row[place].replace("\n", " ") for row, place in places)
        texts = source.decode(joined.encode(_AS_BYTES)).split("\n")
        if len(texts) == len(places):  # Damaged values can pass for UTF-16, which joins them.
            for (row, place), text in zip(places, texts, strict=True):
                row[place] = text
