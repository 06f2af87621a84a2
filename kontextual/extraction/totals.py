"""Find the rows of a table that sum up the others, so that they do not pass for data."""

import re
from collections.abc import Sequence
from itertools import islice

_LABEL = (
    r"(?i)\b(?:(?:(?:grand|sub|sous)[- ]?)?tota(?:l|ls|les?|ux|al|lt)|total g[eé]n[eé]ral|s[ou]ma"
    r"|sum(?:me?|ma)?|(?:gesamt|zwischen|end)(?:summe|betrag|ergebnis)|(?:ins)?gesamt|ergebnis"
    r"|razem|celkem|i alt|yhteensä|összesen|(?:genel )?toplam|σύνολο|итого?|всего|разом"
    r"|[合总總総小][计計]|[합총소]계)\b"
)
_AMOUNT = re.compile(r"[^\d(−-]{0,4}([(−-]?)\D{0,4}?(\d[\d.,'’\s]{0,30})\D{0,5}")
_LONGEST_LABEL = 60  # characters
# A longer table is a database's export, which has totals at its end if it has any.
_MOST_ROWS_SEARCHED = 5_000
_ROWS_AT_THE_END = 3
_MOST_COLUMNS_ADDED = 5


def total_rows(rows: Sequence[list[str]], top: int = 0) -> list[int]:
    """The positions of the totals among a table's rows, whose data begins at `top`.

    `Total` alone proves one at the table's end. Elsewhere, or among other words as in `Total
    Recall`, it takes an amount that is the sum of the rows above.
    """
    words = re.compile(_LABEL)  # Here, so that a command that builds no table does not wait for it.
    end = len(rows) - _ROWS_AT_THE_END
    first = end if len(rows) - top > _MOST_ROWS_SEARCHED else top + 1
    labels = [(row and row[0]) or next(filter(None, row), "") for row in rows[first:]]
    # Most tables repeat their labels or have numbers for them, and the pattern is slow.
    named = {label for label in set(labels) if len(label) <= _LONGEST_LABEL and not label.isdigit()}
    named = set(filter(words.search, named))
    found: list[int] = []
    start = top  # of the rows that the next subtotal would cover
    for index, label in enumerate(labels if named else (), first):
        if label not in named:
            continue
        row = rows[index]
        amounts = (c for c, cell in enumerate(row) if cell != label and _AMOUNT.fullmatch(cell))
        columns = list(islice(amounts, _MOST_COLUMNS_ADDED))
        is_plain = bool(columns and words.fullmatch(label.strip(" :.*")))
        parts: list[Sequence[int]] = [range(start, index)]
        if index >= end and found:  # a grand total, of the subtotals or of the rows between them
            totals = set(found)
            parts += [[i for i in range(top, index) if i not in totals], found]
        if (is_plain and index >= end and (found or index == len(rows) - 1)) or any(
            _is_sum(row[column], [rows[i][column] for i in part], is_plain)
            for part in parts
            for column in columns
        ):
            found.append(index)
        start = index + 1
    return found


def _is_sum(total: str, cells: list[str], is_plain: bool) -> bool:
    """Whether it is, with either a point or a comma before the decimals, and but for rounding."""
    for mark in ".,":
        amounts = [amount for cell in cells if (amount := _amount(cell, mark)) is not None]
        whole = _amount(total, mark)
        decimals = len(re.sub(r"\D", "", total.partition(mark)[2]))
        rounding = min(len(amounts) / 2 * 10**-decimals, abs(whole or 0) / 100)
        # A row that merely repeats the one above is no sum of it, unless it says no more.
        if whole and (is_plain or len(amounts) > 1) and abs(sum(amounts) - whole) <= rounding:
            return True
    return False


def _amount(cell: str, mark: str) -> float | None:
    found = _AMOUNT.fullmatch(cell)
    if not found or found[2].count(mark) > 1:
        return None
    value = float(re.sub(rf"[^\d{mark}]", "", found[2]).replace(mark, "."))
    return -value if found[1] else value
