"""Signs that a file's cells may not be the ones that its author meant."""

from collections.abc import Iterator
from typing import NamedTuple

from kontextual_plugins.extractors.delimited.dialect import ONE_COLUMN, Guess
from kontextual_plugins.extractors.delimited.records import Records
from kontextual_plugins.reading.grid.cells import Row
from kontextual_plugins.reading.grid.header import SAMPLE
from kontextual_plugins.reading.grid.layout import Part


class Doubt(NamedTuple):
    code: str
    message: str
    hint: str


def find_doubts(records: Records, parts: list[Part], guess: Guess) -> Iterator[Doubt]:
    delimiter = guess.dialect.delimiter
    if guess.rival:
        yield Doubt(
            "extraction.dialect_guessed",
            f"It was read {_spell(delimiter)}, but could also be read {_spell(guess.rival)}.",
            "If the columns look wrong, set `delimiter` in kontextual.toml.",
        )
    elif inner := _inner_delimiter(records.rows[:SAMPLE]):
        yield Doubt(
            "extraction.dialect_guessed",
            f"It was read as one column, though each line holds {inner!r} equally often.",
            "If these are cells, export the table again without quotes around whole lines.",
        )
    if records.misquoted:
        yield Doubt(
            "extraction.stray_quote",
            f"A quote is not closed or not doubled on {_name(records.misquoted)}.",
            "Check the cells of that line, and write a quote inside a quoted cell twice.",
        )
    if lines := [line for part in parts for line in _overlong(records, part)]:
        yield Doubt(
            "extraction.extra_cells",
            f"There are more cells than the header has names on {_name(lines)}.",
            f"If a value there holds {delimiter!r}, put it in quotes: its row has shifted.",
        )
    if parts and not records.misquoted and _is_cut_short(records, parts[-1]):
        yield Doubt(
            "extraction.missing_cells",
            f"It ends in the middle of a row, on line {records.last_lines[-1]}.",
            "It may be cut short: compare it with its original. If it is whole, end that line.",
        )


def _inner_delimiter(rows: list[Row]) -> str | None:
    """What is left when a spreadsheet opens a file with the wrong delimiter and saves it."""
    if len(rows) < 2 or any(len(row) > 1 for row in rows):
        return None
    for delimiter in ",;":
        counts = {row[0].count(delimiter) for row in rows}
        if len(counts) == 1 and counts != {0} and f"{delimiter} " not in rows[0][0]:
            return delimiter
    return None


def _overlong(records: Records, table: Part) -> list[int]:
    """The lines whose cells reach past the table's header."""
    if not table.header_lines:
        return []
    rows, body = records.rows, table.start + table.header_lines
    width = max(map(len, rows[table.start : body]))
    if max(rows.part(table.start, table.stop).widths()) <= width:
        return []
    return [
        records.first_lines[index]
        for index, row in enumerate(rows.part(body, table.stop), body)
        if len(row) > width and any(map(str.strip, row[width:]))
    ]


def _is_cut_short(records: Records, table: Part) -> bool:
    """Whether the file stops where no other row of its last table does."""
    if records.is_closed or table.kind != "table" or table.stop - table.start < 2:
        return False
    last, above = records.rows[-1], records.rows.part(table.start, table.stop - 1)
    if len(last) < min(above.widths()):
        return True
    # Right behind the last delimiter. In a short table that cell may well be the only empty one.
    return not last[-1] and len(above) >= SAMPLE and all(row[-1] for row in above)


def _spell(delimiter: str) -> str:
    return "as one column" if delimiter == ONE_COLUMN else f"with {delimiter!r} between cells"


def _name(lines: list[int]) -> str:
    return f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")
