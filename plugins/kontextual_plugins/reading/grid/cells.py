"""Small questions about cells and rows, and the bound on a grid's size."""

import re
from collections import Counter
from functools import lru_cache

from kontextual import ExtractionError

Row = list[str]

MAX_EMPTY_CELLS = 20_000_000
CONTROL_CHARACTERS = "".join(
    map(chr, [*range(9), 11, 12, *range(14, 32), 127, 0xFEFF, 0xFFFE, 0xFFFF])
)
CONTROLS = re.compile(f"[{CONTROL_CHARACTERS}]")

_VALUE = re.compile(
    r"""[-+−(#]?\s?[$£¥€₹]?\s?[-+]?\.?\d[-+\d\s.,:/'’]*(?:[eET][-+\d:.]+Z?)?\s?(?:[%$£¥€₹)]|[AP]M)?
      | \d\d?[-\ ][a-z]{3,9}[-\ ]\d{2,4} | [a-z]{3,9}\ \d\d?,\ \d{4}
      | true | false | https?://\S+ | [^\s@]+@[^\s@.]+\.\S+ | =\S.*""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_VALUE = 300


def is_value(cell: str) -> bool:
    """Whether a cell is a number, date, address or the like, and so hardly a column's name."""
    return len(cell) <= _LONGEST_VALUE and _is_value(cell)


@lru_cache(maxsize=4096)  # A table's first rows are asked about again and again.
def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.strip()) is not None


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [index for index, cell in enumerate(row) if cell and not cell.isspace()]


def is_lone(row: Row) -> bool:
    """Whether a row holds a single cell, as a title or a note does."""
    if len(row) > 1 and row[0].strip() and row[1].strip():
        return False
    return len(filled(row)) <= 1


def are_labels(row: Row) -> bool:
    """Whether a row holds nothing but words."""
    return not any(map(is_value, row))


class Padding:
    """Counts the empty cells that make a document's tables rectangular."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, count: int) -> None:
        self._count += count
        if self._count > MAX_EMPTY_CELLS:
            raise ExtractionError(
                "source.too_large",
                f"Its cells lie so far apart that its tables need over {MAX_EMPTY_CELLS:,} "
                "empty cells between them.",
                "Delete the stray cells, or split the file.",
            )

    def fill(self, widths: Counter[int]) -> None:
        """Count what it takes to bring rows to one length, given how many there are of each."""
        longest = max(widths)
        self.add(sum((longest - width) * count for width, count in widths.items()))
