"""Whether a space, a colon or another mark of ordinary text parts a file's cells."""

import re
from collections import Counter
from typing import Literal

from kontextual_plugins.reading.grid.cells import Row, are_labels, is_value
from kontextual_plugins.reading.grid.header import is_header

Verdict = Literal["no", "perhaps", "probably", "yes"]

_REGULAR = 0.8  # The share of a table's lines that are equally long, at least.
_JUDGED = 20  # rows
_TIME = r"(?<![\d:])(?<!\d[,.])\d\d?(?::\d\d){1,3}(?![\d:])"
# What holds colons or spaces of its own: a time, an address, a date, a phone number, an IBAN.
_ONE_VALUE = {
    ":": re.compile(
        rf"{_TIME}|\w://\S*|(?:[\da-fA-F]{{2}}:){{5}}[\da-fA-F:]*|^[A-Za-z]:\\"
        r"|^[\da-f:]*::[\da-f:]*$|^(?=.*[a-f])(?:[\da-f]{4}:){7}[\da-f]{4}$"
    ),
    " ": re.compile(
        rf"^(?:(?:[A-Z][a-z]{{2}} |\d\d? |\d{{4}} ){{3}}|\d+[-/.]\w+[-/.]\d+ )?{_TIME}(?:\.\d+)?"
        r"(?: [A-Z]{2,4}| [ap]m| [-+]\d\d:?\d\d| (?:19|20)\d\d){0,3}$"
        r"|^(?:\+\d|0\d|\(\d)[-\d ()]{6,18}$"
        r"|^(?:\d\d?\.? [^\W\d]{3,9}\.?|[^\W\d]{3,9}\.? \d\d?,?) (?:19|20)\d\d$"
        r"|^[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?$"
    ),
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?\n")  # As France writes them.
_STAMP = re.compile(r"(?<![^ T\[])\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?\]? ")  # A time, as a log has it.


def judge_mark(mark: str, lines: list[str], rows: list[Row]) -> Verdict:
    """`rows` are the lines as the mark parts them. Where it is "perhaps", they are left whole."""
    width, regular = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or regular < 2 or regular < min(_REGULAR * len(rows), len(rows) - 1):
        return "no"
    top = next(index for index, row in enumerate(rows) if len(row) == width)
    if mark in _ONE_VALUE and not any(
        mark in _ONE_VALUE[mark].sub("", line) for line in lines[top + 1 :]
    ):
        return "no"
    if mark == ":" and all(map(_STAMP.search, lines[top:])):
        return "no"
    if mark == " " and all(map(_THOUSANDS.fullmatch, lines)):
        return "perhaps"
    if top == 1 and len(rows[0]) == 1 and not are_labels(rows[1]):
        return "no"  # One name heads values of one pattern, such as `12 Main St`.
    head, *body = [row for row in rows if len(row) == width][:_JUDGED]
    # Spaces would cut a title into cells too, and any sentence has some.
    is_even = regular == len(rows) or (mark != " " and regular > 2)
    columns = [list(filter(None, column)) for column in zip(*body, strict=True)]
    typed = sum(bool(column) and all(map(is_value, column)) for column in columns)
    if is_even and any(f'{mark}"x"' in line or f'"x"{mark}' in line for line in lines):
        if mark != " " or '"x" "x"' in lines[-1]:
            return "yes"
        # As `He said "no" twice` is: words around a quote, on every line and under no header.
        is_speech = not typed and all(' "x" ' in line and '"x" "x"' not in line for line in lines)
        return "yes" if regular > 2 and not is_speech else "perhaps"
    cells = [cell for row in body for cell in row]
    if is_even and width > 2 and 2 * sum(map(is_value, cells)) >= len(cells):
        return "yes"
    is_named = bool(typed) and are_labels(head)
    if mark == " ":
        return _by_spaces(width, typed, is_named, is_even) if regular > 2 else "no"
    is_prose = all(cell.startswith(" ") for row in body for cell in row[1:])  # As `Name: Ann` is.
    is_prefixed = len({row[0] for row in (head, *body)}) == 1  # As `urn:isbn:…` is.
    if not is_even or is_prefixed or (is_prose and not is_named):
        return "perhaps" if regular > 2 else "no"
    return "yes" if is_named or width > 2 else "perhaps"


def may_be_log(lines: list[str], rows: list[Row]) -> bool:
    """Whether no header names the `rows` that spaces part, and unquoted words stand in them.

    A log's lines can have equally many words, so that nothing tells it from a table.
    """
    words = " ".join(lines[:_JUDGED]).replace('"x"', "").split()
    has_words = any(any(map(str.isalpha, word)) and not is_value(word) for word in words)
    return has_words and not is_header(rows[0], rows[1:_JUDGED])


def _by_spaces(width: int, typed: int, is_named: bool, is_even: bool) -> Verdict:
    """`typed` columns hold values. Names, streets and `5 kg` have equally many words by chance."""
    if is_even and is_named and typed == width:
        return "yes"
    if is_even and is_named and width > 2:
        return "probably"
    return "perhaps" if typed or width > 2 else "no"
