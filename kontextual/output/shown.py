"""A table's cells as its block's text shows them, where `rows` holds a number's full value."""

import re

from kontextual.model.document import Table

_BREAK = re.compile("[\t\n]")


def shown_grid(table: Table, text: str) -> list[list[str]]:
    """The header, if there is one, and the rows. `text` is that of the table's block."""
    grid = table.rows if table.header is None else [table.header, *table.rows]
    lines, shown, position = text.split("\n"), [], 0
    for row in grid:
        stored = "\t".join(row).rstrip("\t")
        height = stored.count("\n") + 1
        line = "\n".join(lines[position : position + height])
        position += height
        if line == stored:
            shown.append(row)
        elif _BREAK.findall(line) == _BREAK.findall(stored):
            shown.append(_cut_like(row, line))
        else:  # An outside extractor may lay out its table's text as it likes.
            return grid
    return shown if position == len(lines) else grid


def _cut_like(row: list[str], line: str) -> list[str]:
    """A cell may hold tabs, and as many as it does in the row."""
    pieces, cells, position = line.split("\t"), [], 0
    for cell in row:
        width = cell.count("\t") + 1
        cells.append("\t".join(pieces[position : position + width]))
        position += width
    return cells
