"""Divide a sheet's cells into titles, notes and tables, in reading order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from kontextual_plugins.extractors.sheets.sheet import Area, Cells, Sheet
from kontextual_plugins.reading.grid.cells import Padding, Row, are_labels, is_value
from kontextual_plugins.reading.grid.layout import Part, find_parts, find_sections, whole_table

_SHORTEST_LIST = 4
_LONGEST_ITEM = 60


class Region(NamedTuple):
    """Cells that belong together. `numbers` and `columns` place them: empty ones are left out."""

    kind: str
    rows: list[Row]
    numbers: list[int]
    columns: list[int]
    header_lines: int = 0
    name: str | None = None

    @property
    def area(self) -> Area:
        return Area(self.numbers[0], self.columns[0], self.numbers[-1], self.columns[-1])


def find_regions(sheet: Sheet, padding: Padding) -> list[Region]:
    """Take all cells out of the sheet."""
    declared = sorted(_declared(sheet, padding), key=lambda region: region.area, reverse=True)
    regions = []
    for region in _Grid(sheet.cells, padding, sheet.merges).regions(side_by_side=True):
        while declared and declared[-1].area < region.area:
            regions.append(declared.pop())
        regions.append(region)
    return regions + declared[::-1]


def _declared(sheet: Sheet, padding: Padding) -> Iterator[Region]:
    numbers = sorted(sheet.cells) if sheet.tables else []
    for (top, left, bottom, right), name, has_header in sheet.tables:
        cells = {}
        for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
            row = sheet.cells[number]
            cells[number] = {c: row.pop(c) for c in list(row) if left <= c <= right}
        grid = _Grid(cells, padding)
        if grid.rows:
            region = grid.region(Part("table", 0, len(grid.rows), int(has_header)))
            yield region._replace(name=name)


class _Grid:
    """Cells without the rows and columns that are empty throughout."""

    def __init__(self, cells: Cells, padding: Padding, merges: Sequence[Area] = ()) -> None:
        self._padding = padding
        wide = {area for area in merges if area.right > area.left}
        self._merged_rows = {area.top for area in wide}
        self._merged_columns = {c for area in wide for c in range(area.left, area.right + 1)[1:64]}
        self.numbers = sorted(number for number, row in cells.items() if row)
        self.columns = sorted(set().union(*cells.values()))
        self.rows: list[Row] = []
        places = {column: place for place, column in enumerate(self.columns)}
        for number in self.numbers:
            found = cells.pop(number)
            if list(found) == self.columns:
                self.rows.append(list(found.values()))
                continue
            width = places[max(found)] + 1
            padding.add(width - len(found))
            row = [""] * width
            for column, text in found.items():
                row[places[column]] = text
            self.rows.append(row)

    def regions(self, side_by_side: bool = False) -> Iterator[Region]:
        """The regions from the top. `side_by_side` also parts tables that share their rows."""
        steps = enumerate(pairwise(self.numbers), 1)
        gaps = [index for index, (a, b) in steps if b > a + 1 for _ in range(min(b - a - 1, 2))]
        for section in find_sections(self.rows, gaps):
            sides = self._sides(section) if side_by_side else []
            if len(sides) > 1:
                for side in sides:
                    yield from _Grid(self._cells(section, side), self._padding).regions()
            else:
                yield from map(self.region, self._parts(section))

    def region(self, part: Part) -> Region:
        rows, used = self.rows[part.start : part.stop], self._used(range(part.start, part.stop))
        self._padding.add(sum(max(len(used) - len(row), 0) for row in rows))
        if len(used) <= used[-1]:
            rows = [[row[place] for place in used if place < len(row)] for row in rows]
        columns = [self.columns[place] for place in used]
        numbers = self.numbers[part.start : part.stop]
        return Region(part.kind, rows, numbers, columns, part.header_lines)

    def _parts(self, section: range) -> Iterator[Part]:
        """As in any grid, except that many short lone cells in a column are a table."""
        parts = list(find_parts(self.rows, section))
        for index, (above, below) in enumerate(pairwise(parts)):
            if self._names_groups(above, below):
                joined = Part("table", above.start, below.stop, below.header_lines + 1)
                parts[index : index + 2] = [joined]
                break
        for _, group in groupby(enumerate(parts), key=self._run):
            run = [part for _, part in group]
            whole = len(run) == len(self.rows) > 1
            lengths = [len(self.rows[part.start][-1]) for part in run]
            short = sum(lengths) <= _LONGEST_ITEM * len(run)
            if short and (whole or len(run) >= _SHORTEST_LIST):
                yield whole_table(self.rows, range(run[0].start, run[-1].stop))
            else:
                yield from run

    def _names_groups(self, above: Part, below: Part) -> bool:
        """Whether one row of merged labels is the upper line of the header below it."""
        number, row = self.numbers[above.start], self.rows[above.start]
        touches = self.numbers[below.start] == number + 1 and below.header_lines > 0
        labels = are_labels(row) and not any(cell.endswith(":") for cell in row)
        return above.kind == "table" and touches and labels and number in self._merged_rows

    def _run(self, numbered: tuple[int, Part]) -> object:
        """Equal for lone cells that stand directly below each other."""
        index, part = numbered
        if part.kind == "table":
            return index
        return self.numbers[part.start] - part.start, len(self.rows[part.start])

    def _used(self, section: range) -> list[int]:
        used: set[int] = set()
        for index in section:
            used.update(place for place, cell in enumerate(self.rows[index]) if cell)
            if len(used) == len(self.columns):
                break
        return sorted(used)

    def _sides(self, section: range) -> list[range]:
        """The stretches of columns that hold a table each. A mere spacer column divides none."""
        used = self._used(section)
        cuts = [
            b
            for a, b in pairwise(used)
            if self.columns[b] > self.columns[a] + 1
            and self.columns[b] - 1 not in self._merged_columns
        ]
        sides: list[range] = []
        for start, stop in pairwise([used[0], *cuts, used[-1] + 1]):
            stop = used[bisect_left(used, stop) - 1] + 1
            if sides and not self._stands_apart(section, sides[-1], range(start, stop)):
                start = sides.pop().start
            sides.append(range(start, stop))
        return sides

    def _stands_apart(self, section: range, left: range, right: range) -> bool:
        if len(left) < 2:
            return False
        rows = self.rows[section.start : min(section.stop, section.start + 200)]
        beside = [i for i, row in enumerate(rows) if any(row[right.start : right.stop])]
        if len(right) < 2 or not beside:  # a remark beside the table, unless it has a heading
            return bool(beside) and len(beside) == 1 < len(rows) - 1
        here = [i for i, row in enumerate(rows) if sum(map(bool, row[left.start : left.stop])) > 1]
        if not here or abs(here[0] - beside[0]) > 1 or abs(here[-1] - beside[-1]) > 1:
            return True
        labels = [rows[i][right.start] for i in beside[1:]]
        return bool(labels) and all(label and not is_value(label) for label in labels)

    def _cells(self, section: range, side: range) -> Cells:
        columns = self.columns[side.start : side.stop]
        return {
            self.numbers[index]: {
                column: cell
                for column, cell in zip(
                    columns, self.rows[index][side.start : side.stop], strict=False
                )
                if cell
            }
            for index in section
        }
