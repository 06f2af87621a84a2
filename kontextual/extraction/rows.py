"""The rows of a long table, kept as JSON, which takes a fifth of the memory of lists of texts."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, overload

from msgspec import json

Row = list[str]

FEW = 10_000  # Rows. Fewer are not worth packing.
PAGE = 500  # Rows that are packed together, and are unpacked while the processor's cache has them.


class _Page(NamedTuple):
    encoded: bytes
    widths: Counter[int]


def _packed(rows: list[Row]) -> _Page:
    return _Page(json.encode(rows), Counter(map(len, rows)))


class Rows(Sequence[Row]):
    """A list of rows for `DocumentBuilder.table` that stays small when there are millions.

    A row that is taken out may be a copy: to change one, assign it.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._pages: list[_Page] = []
        self._starts = [0]  # Of each page, and of the rows that are not packed yet.
        self._loose: list[Row] = []
        self._unpacked: tuple[_Page | None, list[Row]] = None, []
        self.extend(rows)

    def append(self, row: Row) -> None:
        self._loose.append(row)
        if len(self._loose) >= (PAGE if self._pages else FEW):
            self._pack()

    def extend(self, rows: Iterable[Row]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, FEW)):
            self._loose += batch
            if len(self._loose) >= (PAGE if self._pages else FEW):
                self._pack()

    def widths(self) -> Counter[int]:
        """How many rows there are of each length."""
        widths = Counter(map(len, self._loose))
        for page in self._pages:
            widths.update(page.widths)
        return widths

    def part(self, start: int, stop: int) -> "Rows":
        """The rows `start` to `stop`, still packed. A slice gives a list."""
        part = Rows()
        for number, piece in self._pieces(start, stop):
            if stop - start >= FEW and number < len(self._pages) and piece == slice(0, None):
                part._pack()
                part._add(self._pages[number])
            else:
                part._loose += self._page(number)[piece]
        return part

    def __len__(self) -> int:
        return self._starts[-1] + len(self._loose)

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(batches(self))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if not self._pages:
            return self._loose[index]
        if isinstance(index, int):
            number, place = self._find(index)
            return self._page(number)[place]
        wanted = range(len(self))[index]
        if wanted.step != 1:
            return [self[place] for place in wanted]
        pieces = self._pieces(wanted.start, wanted.stop)
        return [row for number, piece in pieces for row in self._page(number)[piece]]

    def __setitem__(self, index: int, row: Row) -> None:
        number, place = self._find(index)
        rows = self._page(number)
        rows[place] = row
        if number < len(self._pages):
            self._pages[number] = _packed(rows)

    def _find(self, index: int) -> tuple[int, int]:
        """A row's page, and its place there. The loose rows count as the last page."""
        index = range(len(self))[index]
        number = bisect(self._starts, index) - 1
        return number, index - self._starts[number]

    def _pieces(self, start: int, stop: int) -> Iterator[tuple[int, slice]]:
        starts, number = self._starts, bisect(self._starts, start) - 1
        while number < len(starts) and starts[number] < stop:
            ends_here = number + 1 == len(starts) or stop < starts[number + 1]
            first = starts[number]
            yield number, slice(max(start - first, 0), stop - first if ends_here else None)
            number += 1

    def _page(self, number: int) -> list[Row]:
        if number == len(self._pages):
            return self._loose
        if self._unpacked[0] is not (page := self._pages[number]):
            self._unpacked = page, json.decode(page.encoded)
        return self._unpacked[1]

    def _pack(self) -> None:
        loose, self._loose = self._loose, []
        size = len(loose) // max(len(loose) // PAGE, 1) + 1
        for start in range(0, len(loose), size):
            self._add(_packed(loose[start : start + size]))

    def _add(self, page: _Page) -> None:
        self._pages.append(page)
        self._starts.append(self._starts[-1] + page.widths.total())


def batches(rows: list[Row] | Rows) -> Iterator[list[Row]]:
    """All rows, in lists that are not empty."""
    if isinstance(rows, Rows):
        yield from (json.decode(page.encoded) for page in rows._pages)
        rows = rows._loose
    yield from (rows[start : start + FEW] for start in range(0, len(rows), FEW))


def widths_of(rows: list[Row] | Rows) -> set[int]:
    return set(rows.widths() if isinstance(rows, Rows) else map(len, rows))


def json_of(rows: Rows) -> Iterator[bytes]:
    """What stands between the brackets in the JSON of these rows, piece by piece."""
    pages = [*rows._pages, _packed(rows._loose)] if rows._loose else rows._pages
    for number, page in enumerate(pages):
        yield (b"," if number else b"") + page.encoded[1:-1]
