"""Infer a table column's type. Cells themselves always stay as they were typed."""

import re
from functools import cache
from operator import itemgetter

from kontextual.model.document import ColumnType

# How people and programs write "no value". Such a cell fits every type.
_MISSING = {
    *("-", "–", "—", "?", "NA", "na", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
}

_SIGN = "[-+−]?"
_DIGITS = r"(?:0|[1-9]\d*)"  # With a leading zero it is a code, not a number.
_SPACED = r"[1-9]\d{0,2}(?:[ \xa0\u202f'’]\d{3})+"
# 1,234 may be a fraction, so only a second separator proves a whole number.
_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2})"
_AMOUNT = (
    rf"(?:(?:{_DIGITS}|{_SPACED})(?:[.,]\d+)?|\.\d+"
    r"|[1-9]\d{0,2}(?:(?:,\d{2,3})*,\d{3}(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?))"
    r"(?:[eE][+-]?\d+)?"
)
_CURRENCY = "(?:[A-Z]{0,2}[$£¥€₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|SEK|NOK|DKK|PLN|kr\\.?|zł|Kč)"
_NUMBER = rf"{_SIGN}(?:{_CURRENCY}\s?{_SIGN})?{_AMOUNT}(?:\s?(?:%|‰|{_CURRENCY}))?"

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH = "(?:0?[1-9]|1[0-2])"
_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:\d{4}|\d\d)"
_DATE = (
    rf"(?:\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}"
    rf"|(?:{_DAY}[-/]{_MONTH}|{_MONTH}[-/]{_DAY})[-/]{_YEAR}"
    rf"|{_DAY}\. ?{_MONTH}\. ?\d{{4}}|(?=\d\d\.\d\d\.){_DAY}\.{_MONTH}\.\d\d"
    rf"|{_DAY}\.?[- ]{_NAME}[- ]{_YEAR}|{_NAME} {_DAY},? \d{{4}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?"

_PATTERNS: dict[ColumnType, str] = {
    "boolean": "(?i:true|false)",
    "integer": rf"{_SIGN}(?:{_DIGITS}|{_SPACED}|{_GROUPED})",
    "number": rf"{_NUMBER}|\({_NUMBER}\)",
    "date": _DATE,
    "datetime": rf"{_DATE}(?:(?:T|,? ){_TIME})?",
}
_WIDER: dict[ColumnType, ColumnType] = {"integer": "number", "date": "datetime"}
_FIRST_ROWS = 16  # They are looked at on their own, so that a column of text is given up early.
_MOST_REMEMBERED = 20_000  # Values of one column that are known to fit: the days of 50 years.
_ONES = str.maketrans("23456789", "11111111")


class ColumnGuess:
    """`type` is the narrowest that every filled cell so far fits, markers of no value aside."""

    def __init__(self, position: int) -> None:
        self.type: ColumnType = "empty"
        self._cell_of = itemgetter(position)
        self._kinds = list(_PATTERNS)
        self._fitting: set[str] = set()

    def add(self, rows: list[list[str]]) -> None:
        if not self._fitting and len(rows) > _FIRST_ROWS:
            self._add(rows[:_FIRST_ROWS])
            rows = rows[_FIRST_ROWS:]
        self._add(rows)

    def _add(self, rows: list[list[str]]) -> None:
        if not self._kinds:
            return
        cells = list(map(self._cell_of, rows))
        if self._kinds[0] in ("integer", "number"):
            # To a number's pattern all digits but zero are alike, so many cells have few shapes.
            cells = "\0".join(cells).translate(_ONES).split("\0")
        values = set(map(str.strip, set(cells) - self._fitting)) - {""}
        if values and self.type == "empty":
            self.type = "text"
        if values := values - _MISSING:
            self._kinds = _narrow(self._kinds, values)
            self.type = self._kinds[0] if self._kinds else "text"
            if len(self._fitting) < _MOST_REMEMBERED:
                self._fitting |= values


def _narrow(kinds: list[ColumnType], values: set[str]) -> list[ColumnType]:
    """The first of the types that the values fit, and the wider type that holds it."""
    for kind in kinds:
        if all(map(_pattern(kind).fullmatch, values)):
            return [kind, _WIDER[kind]] if kind in _WIDER else [kind]
    return []


@cache
def _pattern(kind: ColumnType) -> re.Pattern[str]:
    return re.compile(_PATTERNS[kind])
