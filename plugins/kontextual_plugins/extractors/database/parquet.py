"""Parquet, with arro3."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from arro3.core import DataType
from arro3.io import read_parquet

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.database.tables import UNREAD, Tables, unopened
from kontextual_plugins.reading.faults import failing_as

_BATCH = 256  # Rows at a time. A value is stored once however often it stands, so few are enough.


def read_tables(source: Source, tables: Tables) -> None:
    if source.read().endswith(b"PARE"):
        message = "The file is encrypted with a key."
        raise ExtractionError("extraction.encrypted", message, "Save a copy without encryption.")
    with failing_as(unopened("file")):
        batches = read_parquet(io.BytesIO(source.read()), batch_size=_BATCH)
    tables.add(None, batches.schema.names, _rows(batches))


def _rows(batches: Any) -> Iterator[tuple[object, ...]]:
    for batch in batches:
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: Any) -> list[object]:
    with suppress(TypeError), failing_as(TypeError()):  # Python has no value for some dates.
        if DataType.is_floating(column.type):  # Python would give 0.1 of 32 bits more digits.
            column = column.cast(DataType.string())
        return list(column.to_pylist())
    return [UNREAD] * len(column)
