"""Infer a table column's type. Cells themselves always stay as they were typed."""

import re
from collections.abc import Iterable

from kontextual.model.document import ColumnType

_WHOLE = r"[+-]?(?:0|[1-9]\d*)"  # With a leading zero it is a code, not a number.
_DATE = r"\d{4}-\d\d-\d\d"
_PATTERNS: dict[ColumnType, re.Pattern[str]] = {
    "boolean": re.compile("true|false", re.IGNORECASE),
    "integer": re.compile(_WHOLE),
    "number": re.compile(rf"{_WHOLE}(?:[.,]\d+)?(?:[eE][+-]?\d+)?"),
    "date": re.compile(_DATE),
    "datetime": re.compile(rf"{_DATE}(?:[T ]\d\d:\d\d\S*)?"),
}


def column_type(cells: Iterable[str]) -> ColumnType:
    """The narrowest type that every filled cell fits."""
    values = set(map(str.strip, cells)) - {""}
    if not values:
        return "empty"
    fitting = (kind for kind, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, values)))
    return next(fitting, "text")
