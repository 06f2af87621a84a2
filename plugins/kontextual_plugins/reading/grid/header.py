"""Decide how many of a table's first rows name its columns."""

import re
from itertools import islice, pairwise, zip_longest

from kontextual_plugins.reading.grid.cells import Row, are_labels, filled, is_lone, is_value

SAMPLE = 20
_MOST_LINES = 3
_LONGEST_NAME = 100
_MISSING = {"", "na", "n/a", "nan", "null"}
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d(?:\d\d|-\d\d)?)?")
_FOUR_DIGITS = re.compile(r"\d{4}\b")


def header_lines(rows: list[Row]) -> int:
    """The number of header lines, judged from a table's first rows."""
    if len(rows) == 1:
        # Two words side by side are a label and its value; more are an export with no data.
        return int(len(filled(rows[0])) > 2 and are_labels(rows[0]))
    if not is_header(rows[0], rows[1:SAMPLE]):
        return 0
    count = 1
    while count < min(_MOST_LINES, len(rows) - 1) and _subdivides(rows[count - 1 : SAMPLE]):
        count += 1
    return count


def is_header(row: Row, body: list[Row]) -> bool:
    """Whether a row names the columns of the rows below it."""
    if (votes := contrast(row, body)) != 0:
        return votes > 0
    # Words above words: a header, as most tables have one, unless it reads like the other rows.
    names = [(index, row[index]) for index in filled(row)]
    repeated = any(line[i : i + 1] == [name] for i, name in names for line in body if line != row)
    return are_labels(row) and not repeated and max(map(len, row)) <= _LONGEST_NAME


def contrast(row: Row, body: list[Row]) -> int:
    """Above 0 if the row has names where the body has values, below 0 if it has values too."""
    tops = [
        top.strip()
        for top, column in zip(row, zip_longest(*body, fillvalue=""), strict=False)
        if top.strip() and _holds_values(column)
    ]
    values = list(filter(is_value, tops))
    if _are_periods(values) and not any(_are_periods(line[-2:]) for line in body):
        return len(tops)
    if len(values) == 1 and _is_year_above_amounts(row, body):
        return len(tops)
    return len(tops) - 2 * len(values)


def _holds_values(column: tuple[str, ...]) -> bool:
    cells = list(islice(filter(str.strip, column), 5))
    return 2 * sum(map(is_value, cells)) > len(cells)


def _are_periods(cells: list[str]) -> bool:
    """Years, months or days in order, as they head the columns of a time series."""
    if len(cells) < 2 or not all(map(_PERIOD.fullmatch, cells)):
        return False
    if cells[0].isdigit() and cells[1].isdigit() and abs(int(cells[0]) - int(cells[1])) > 10:
        return False
    return all(a < b for a, b in pairwise(cells)) or all(a > b for a, b in pairwise(cells))


def _is_year_above_amounts(row: Row, body: list[Row]) -> bool:
    """Whether a row such as `Region | 2024` has a year where no row below has one."""
    index = next(index for index, cell in enumerate(row) if is_value(cell))
    below = [line[index].strip() for line in body if index < len(line)]
    is_year = index > 0 and _PERIOD.fullmatch(row[index].strip()) is not None
    return is_year and len(below) > 1 and not any(map(_FOUR_DIGITS.match, below))


def _subdivides(rows: list[Row]) -> bool:
    """Whether the second row gives units, or names columns that the first names as a group."""
    if len(rows) < 3 or (is_lone(rows[1]) and rows[1][0]):  # a remark, or a group of rows
        return False
    upper, lower = set(filled(rows[0])), set(filled(rows[1]))
    named = contrast(rows[1], rows[2:])
    units = named == len(lower) and not _MISSING.issuperset(cell.lower() for cell in rows[1])
    return named > 0 and (units or any(i > min(upper) for i in lower - upper))
