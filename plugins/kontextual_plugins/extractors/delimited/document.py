"""Make a document of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Rows,
    Source,
)
from kontextual_plugins.extractors.delimited.dialect import ONE_COLUMN, Dialect, find_dialect
from kontextual_plugins.extractors.delimited.doubts import find_doubts
from kontextual_plugins.extractors.delimited.records import Records, read_records
from kontextual_plugins.reading.fences import unfenced
from kontextual_plugins.reading.grid.cells import (
    CONTROL_CHARACTERS,
    CONTROLS,
    Padding,
    are_labels,
    is_lone,
)
from kontextual_plugins.reading.grid.layout import Part, find_parts, find_sections, whole_table
from kontextual_plugins.reading.grid.links import typed_links
from kontextual_plugins.reading.plain import unix_line_ends, without_wiped

DOUBTFUL = 0.8

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
# Hive and other databases export with a control character between cells.
_CONTROL_DELIMITED = re.compile("[^\n\t,;|\x01\x1f]+([\x01\x1f])")
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "none": ONE_COLUMN}
_SHORTEST_LIST = 5
_LONGEST_CELL = 2**31 - 1


def read_delimited(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    csv.field_size_limit(_LONGEST_CELL)
    delimiter, header = _options(source)
    document = DocumentBuilder(source, info)
    text = unfenced(without_wiped(document, source.text()))
    if not delimiter and (found := _CONTROL_DELIMITED.match(text)):
        delimiter = found[1]
    text = _clean(text, delimiter)
    if declared := _SEP_LINE.match(text):
        # An empty line takes its place, so that the others keep their numbers.
        text, delimiter = text[declared.end() - 1 :], delimiter or declared[1]
    guess = find_dialect(text, delimiter, prefer_tab=source.media_type != "text/csv")
    records = read_records(text, guess.dialect)
    has_links = "://" in text or "mailto:" in text
    del text  # A large file is in memory often enough.
    parts = _find_parts(records)

    document.metadata["dialect"] = _describe(guess.dialect)
    doubts = list(find_doubts(records, parts, guess))
    _add_parts(document, records, parts, header, has_links)
    for doubt in doubts:
        document.warn(*doubt)
    return document.build(confidence=DOUBTFUL if doubts else 1.0)


def _options(source: Source) -> tuple[str | None, bool | None]:
    delimiter, header = source.options.get("delimiter"), source.options.get("header")
    if delimiter is not None:
        delimiter = _NAMED_DELIMITERS.get(str(delimiter), str(delimiter))
        if len(delimiter) != 1 or delimiter in '"\r\n':
            message = f'`delimiter` is {delimiter!r}, not one character, "tab" or "none".'
            raise ExtractionError("config.invalid", message, "Correct it in kontextual.toml.")
    if not isinstance(header, bool | None):
        message = f"`header` is {header!r}, not true or false."
        raise ExtractionError("config.invalid", message, "Correct it in kontextual.toml.")
    return delimiter, header


def _clean(text: str, delimiter: str | None) -> str:
    """One kind of line end, inside cells too, and no control character but the delimiter."""
    text = unix_line_ends(text)
    if "\x1b" in text:  # the colours of a terminal, in a program's saved output
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    kept = None if delimiter == ONE_COLUMN else delimiter
    text = text.replace("\v", " ").replace("\f", " ")
    if not any(control in text for control in CONTROL_CHARACTERS):  # Far quicker than a pattern.
        return text
    return CONTROLS.sub(lambda found: kept if found[0] == kept else "", text)


def _describe(dialect: Dialect) -> dict[str, str | None]:
    delimiter = None if dialect.delimiter == ONE_COLUMN else dialect.delimiter
    return {"delimiter": delimiter, "quote": dialect.quote, "escape": dialect.escape}


def _find_parts(records: Records) -> list[Part]:
    rows = records.rows
    if len(rows) == 1 and len(rows[0]) > 1 and are_labels(rows[0]):  # an export with no data
        return [Part("table", 0, 1, header_lines=1)]
    first = next((index for index, row in enumerate(rows) if not is_lone(row)), len(rows))
    # Many lone cells above a few fuller rows are a sparse table, not the notes above one.
    if first > len(rows) - first and len(rows.part(0, first + 1).widths()) == 1:
        first = len(rows) if first not in records.gaps else first
    if first == len(rows):
        return _one_column(records)
    sections = find_sections(rows, records.gaps)
    parts = [part for section in sections for part in find_parts(rows, section)]
    lone = sum(len(rows[part.start]) == 1 for part in parts if part.kind != "table")
    return list(_as_lists(parts)) if lone >= _SHORTEST_LIST and 2 * lone > len(rows) else parts


def _one_column(records: Records) -> list[Part]:
    """All rows as one table, but for a title that stands apart above the column's name."""
    rows = records.rows
    apart = {gap for gap in records.gaps if 0 < gap < len(rows)} == {1}
    if apart and len(rows) > 2 and are_labels(rows[0]):
        table = whole_table(rows, range(1, len(rows)))
        if table.header_lines:
            return [Part("title", 0, 1), table]
    return [whole_table(rows, range(len(rows)))] if rows else []


def _as_lists(parts: list[Part]) -> Iterator[Part]:
    """Where most lines hold no delimiter, they are the file's data and not remarks on it."""
    for is_table, group in groupby(parts, key=lambda part: part.kind == "table"):
        run = list(group)
        yield from run if is_table else [Part("table", run[0].start, run[-1].stop)]


def _add_parts(
    document: DocumentBuilder,
    records: Records,
    parts: list[Part],
    header: bool | None,
    has_links: bool,
) -> None:
    padding, title, counts = Padding(), None, []
    main = max(parts, key=lambda part: (part.kind == "table", part.stop - part.start), default=None)
    for part in parts:
        rows = records.rows.part(part.start, part.stop)
        lines = records.first_lines[part.start], records.last_lines[part.stop - 1]
        locator = Locator(lines=lines)
        if part.kind == "table":
            count = part.header_lines if header is None or part is not main else int(header)
            padding.fill(rows.widths())
            rows = _trim(rows)
            block = document.table(
                rows.part(1, len(rows)) if count else rows,
                [name.strip() for name in rows[0]] if count else None,
                name=title,
                header_rows=max(count - 1, 0),
                locator=locator,
            )
            if part is main:
                counts = [len(rows) - count, max(rows.widths())]
        elif part.kind == "title":
            title = "".join(rows[0]).strip()
            document.title = document.title or title
            block = document.heading(title, 1, locator)
        else:
            text = "".join(rows[0])
            block = document.block("comment" if text[0] == "#" else "paragraph", text, locator)
        for target in typed_links(rows) if has_links else ():
            document.link(target, block=block)
    document.fields.update(zip(("row_count", "column_count"), counts, strict=False))


def _trim(rows: Rows) -> Rows:
    """Drop the empty columns that trailing delimiters leave."""
    width, longest = 0, max(rows.widths())
    for row in rows:
        if len(row) > width and any(map(str.strip, row[width:])):
            width = max(index for index, cell in enumerate(row) if cell.strip()) + 1
            if width == longest:
                return rows
    return Rows(row[:width] for row in rows)
