"""Walk a spreadsheet's XML row by row, so that neither its tree nor its empty cells take room."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import product

from lxml import etree

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets.ods.styles import STYLE, TAGS, Styles
from kontextual_plugins.extractors.sheets.ods.values import (
    OFFICE,
    PAGE_NUMBER,
    TEXT,
    cell_texts,
    inline_text,
    paragraphs,
)
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet
from kontextual_plugins.extractors.sheets.streams import stream
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.reading.content import MACROS, Item, Paragraph, alt_text
from kontextual_plugins.reading.ooxml.names import Element, integer, local_name
from kontextual_plugins.reading.opendocument import Parts

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
HREF = "{http://www.w3.org/1999/xlink}href"

MAX_REPEATED_CELLS = 5_000_000
_SHEET, _ROW, _COLUMN = TABLE + "table", TABLE + "table-row", TABLE + "table-column"
_OBJECTS = (DRAW + "object", DRAW + "object-ole")
_COLUMNS_REPEATED = TABLE + "number-columns-repeated"
_CELL_STYLE, _COLUMN_STYLE = TABLE + "style-name", TABLE + "default-cell-style-name"
_ROWS_SPANNED, _COLUMNS_SPANNED = TABLE + "number-rows-spanned", TABLE + "number-columns-spanned"
_PROPERTIES = {"initial-creator": "author", "creator": "modified_by", "keyword": "keywords"}
_PROPERTIES |= {"creation-date": "created", "date": "modified"}
_PROPERTIES |= {name: name for name in ("title", "subject", "description", "language")}


def read_workbook(source: Source, workbook: Workbook) -> None:
    parts = Parts(source, workbook.damage)
    if parts.flat is None and "content.xml" not in parts.names:
        raise ExtractionError("extraction.corrupt", "The main part of its zip is missing.")
    if (meta := parts.xml("meta.xml")) is not None:
        _read_properties(meta, workbook)
    has_module = parts.flat is not None and parts.flat.find("*/*/*/*/{*}module") is not None
    if has_module or any(name.startswith(("Basic/", "Scripts/")) for name in parts.names):
        workbook.write([MACROS])
    _Content(parts, workbook).read()


def _read_properties(root: Element, workbook: Workbook) -> None:
    fields = workbook.document.fields
    for entry in root.iterfind(f"{OFFICE}meta/{{*}}*"):
        name, text = local_name(entry), (entry.text or "").strip()
        if text and name == "user-defined":
            key = entry.get("{urn:oasis:names:tc:opendocument:xmlns:meta:1.0}name", "")
            fields.setdefault("custom", {})[key] = text
        elif text and (key := _PROPERTIES.get(name, "")):
            fields[key] = f"{fields[key]}, {text}" if key in fields else text


class _Content:
    def __init__(self, parts: Parts, workbook: Workbook) -> None:
        self._parts, self._workbook = parts, workbook
        self._styles = Styles()
        self._repeated = 0
        # Where each run of like columns ends, and the style of those cells that name none.
        self._column_ends: list[int] = []
        self._column_styles: list[str | None] = [None]

    def read(self) -> None:
        sheet, row = None, 0
        for element in self._elements():
            owners = list(element.iterancestors(_SHEET))
            if element.tag in TAGS:
                if not owners:
                    self._styles.add(element)
                continue
            if len(owners) != (element.tag != _SHEET):
                continue  # a table inside a drawing, which is read with it
            sheet = sheet or self._open(owners[0] if owners else element)
            if element.tag == _ROW:
                row += self._read_row(element, sheet, row)
            elif element.tag == _COLUMN:
                self._read_columns(element, sheet)
            else:
                for shapes in element.iterchildren(TABLE + "shapes"):
                    sheet.items += self._drawn(shapes)
                self._workbook.close(sheet)
                sheet, row = None, 0
        if sheet:  # The file ends inside it.
            self._workbook.close(sheet)

    def _elements(self) -> Iterator[Element]:
        """Styles, columns, rows and sheets, each once it has ended."""
        parts, tags = self._parts, (*TAGS, _SHEET, _ROW, _COLUMN)
        if parts.flat is not None:
            yield from (element for _, element in etree.iterwalk(parts.flat, ("end",), tags))
            return
        if (styles := parts.xml("styles.xml")) is not None:
            yield from styles.iter(*TAGS)
        yield from stream(parts.read("content.xml"), tags, _ROW, self._workbook.damage)

    def _open(self, table: Element) -> Sheet:
        self._column_ends, self._column_styles = [], [None]
        style = self._styles.get("table", table.get(TABLE + "style-name"))
        hidden = style is not None and any(c.get(TABLE + "display") == "false" for c in style)
        sheet = self._workbook.open(table.get(TABLE + "name", ""), hidden)
        name = None if style is None else style.get(STYLE + "master-page-name")
        page = self._styles.get("page", name)
        for line in () if page is None else page:
            if line.get(STYLE + "display") != "false":
                text = "\n".join(map(inline_text, line.iter(TEXT + "p")))
                text = text.replace("&", "&&").replace(PAGE_NUMBER, "&P")
                sheet.add_page_text("header" if "header" in line.tag else "footer", text)
        return sheet

    def _read_columns(self, element: Element, sheet: Sheet) -> None:
        start = self._column_ends[-1] if self._column_ends else 0
        end = start + max(integer(element.get(_COLUMNS_REPEATED), 1), 1)
        self._column_ends.append(end)
        self._column_styles.insert(-1, element.get(_COLUMN_STYLE))
        if element.get(TABLE + "visibility", "visible") != "visible":
            sheet.hidden_columns.append(range(start, end))

    def _read_row(self, element: Element, sheet: Sheet, row: int) -> int:
        """Returns how many rows the element stands for."""
        height, column = max(integer(element.get(TABLE + "number-rows-repeated"), 1), 1), 0
        if element.get(TABLE + "visibility", "visible") != "visible":
            sheet.hidden_rows.append(range(row, row + height))
        for cell in element:
            width = max(integer(repeats, 1), 1) if (repeats := cell.get(_COLUMNS_REPEATED)) else 1
            text, shown = self._read_cell(cell, sheet, row, column)
            if text and width == height == 1:
                sheet.put(row, column, text, shown)
            elif text:
                self._count_repeats(width * height)
                for place in product(range(row, row + height), range(column, column + width)):
                    sheet.put(*place, text, shown)
            column += width
        return height

    def _read_cell(self, cell: Element, sheet: Sheet, row: int, column: int) -> tuple[str, str]:
        text = shown = ""
        if len(cell) or cell.get(OFFICE + "value-type"):
            name = (
                cell.get(_CELL_STYLE)
                or self._column_styles[bisect_right(self._column_ends, column)]
            )
            text, shown = cell_texts(cell, self._styles.cell(name), self._styles)
        down, across = cell.get(_ROWS_SPANNED), cell.get(_COLUMNS_SPANNED)
        if down or across:
            rows, columns = integer(down, 1), integer(across, 1)
            sheet.merges.append(Area(row, column, row + rows - 1, column + columns - 1))
        for child in cell:
            if child.tag == OFFICE + "annotation":
                author = child.findtext("{*}creator") or ""
                lines = "\n".join(map(inline_text, child.iter(TEXT + "p")))
                sheet.add_comment(Area.cell(row, column), author, lines)
            elif str(child.tag).startswith(DRAW):
                sheet.items += self._drawn(child)
            elif len(child):
                targets = (link.get(HREF, "") for link in child.iter(TEXT + "a"))
                sheet.links += [(Area.cell(row, column), target) for target in targets]
        valueless = not text and not len(cell) and cell.get(OFFICE + "value-type") is None
        if valueless and (formula := cell.get(TABLE + "formula")):
            sheet.uncalculated.append(Area.cell(row, column))
            return "=" + formula.partition("=")[2], ""
        return text, shown

    def _count_repeats(self, count: int) -> None:
        self._repeated += count
        if self._repeated > MAX_REPEATED_CELLS:
            message = f"It repeats filled cells more than {MAX_REPEATED_CELLS:,} times."
            raise ExtractionError("source.too_large", message, "Delete the repeated rows.")

    def _drawn(self, element: Element) -> Iterator[Item]:
        if element.tag in _OBJECTS:
            yield from self._object(element)
        elif element.tag == DRAW + "image":
            # What follows an object or a picture in its frame is a preview of it.
            if next(element.itersiblings(*_OBJECTS, element.tag, preceding=True), None) is None:
                yield from self._parts.picture(element)
        elif local_name(element) in ("title", "desc"):
            yield from alt_text(element.text)
        else:
            if text := paragraphs(element):
                yield Paragraph("paragraph", text)
            for child in element.iterchildren("{*}*"):
                yield from self._drawn(child)

    def _object(self, reference: Element) -> list[Item]:
        """A member, or a chart's titles. Its data are cells, which are read anyway."""
        root = self._parts.object_content(reference) if reference.tag == _OBJECTS[0] else None
        chart = None if root is None else root.find(f"{OFFICE}body/{OFFICE}chart")
        if chart is None:
            return self._parts.embedded(reference)
        titles = chart.iter("{*}title", "{*}subtitle", "{*}footer")
        return [Paragraph("caption", paragraphs(title)) for title in titles]
