"""Walk a spreadsheet's XML row by row, so that neither its tree nor its empty cells take room."""

import zipfile
import zlib
from collections.abc import Iterator

from lxml import etree

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets.ods.values import (
    OFFICE,
    PAGE_NUMBER,
    TEXT,
    cell_text,
    inline_text,
    paragraphs,
)
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet, clean
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.reading.content import Paragraph
from kontextual_plugins.reading.ooxml.names import Element, integer, local_name
from kontextual_plugins.reading.package import open_package, parse_xml

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
HREF = "{http://www.w3.org/1999/xlink}href"

MAX_REPEATED_CELLS = 5_000_000
_ROWS_SPANNED, _COLUMNS_SPANNED = TABLE + "number-rows-spanned", TABLE + "number-columns-spanned"
_PROPERTIES = {"initial-creator": "author", "creator": "modified_by", "keyword": "keywords"}
_PROPERTIES |= {"creation-date": "created", "date": "modified"}
_PROPERTIES |= {name: name for name in ("title", "subject", "description", "language")}


def read_workbook(source: Source, workbook: Workbook) -> None:
    try:
        _read_package(open_package(source), workbook)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ExtractionError("extraction.corrupt", f"Its zip is damaged: {error}.") from error


def _read_package(package: zipfile.ZipFile, workbook: Workbook) -> None:
    names = set(package.namelist())
    manifest = "META-INF/manifest.xml"
    if manifest in names and b"encryption-data" in package.read(manifest):
        raise ExtractionError("extraction.encrypted", "The file is protected by a password.")
    if "content.xml" not in names:
        raise ExtractionError("extraction.corrupt", "The main part of its zip is missing.")
    if "meta.xml" in names:
        _read_properties(parse_xml(package.read("meta.xml")), workbook)
    if any(name.startswith(("Basic/", "Scripts/")) for name in names):
        workbook.unread("macro", "The macros were not read.")
    _Content(package, workbook).read()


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
    def __init__(self, package: zipfile.ZipFile, workbook: Workbook) -> None:
        self._package, self._workbook = package, workbook
        self._styles: dict[str | None, Element] = {}
        self._pages: dict[str | None, Element] = {}
        self._charts: set[str] = set()
        self._repeated = 0
        if "styles.xml" in package.NameToInfo:
            pages = parse_xml(package.read("styles.xml")).iter(STYLE + "master-page")
            self._pages = {page.get(STYLE + "name"): page for page in pages}

    def read(self) -> None:
        sheet, row = None, 0
        for element in self._elements():
            parent = element.getparent()
            if element.tag == STYLE + "style":
                self._styles[element.get(STYLE + "name")] = element
                continue
            table = element if element.tag == TABLE + "table" else None
            owners = list(element.iterancestors(TABLE + "table"))
            if len(owners) != (table is None) or parent is None:
                continue  # a table inside a drawing, which is read with it
            sheet = sheet or self._open(owners[0] if owners else element)
            if table is None:
                row += self._read_row(element, sheet, row)
                element.clear()
                if (before := element.getprevious()) is not None and before.tag == element.tag:
                    parent.remove(before)
            else:
                for shapes in table.iterchildren(TABLE + "shapes"):
                    self._read_drawing(shapes, sheet)
                self._workbook.close(sheet)
                sheet, row = None, 0

    def _elements(self) -> Iterator[Element]:
        tags = (STYLE + "style", TABLE + "table", TABLE + "table-row")
        try:
            with self._package.open("content.xml") as content:
                events = etree.iterparse(
                    content, tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True
                )
                yield from (element for _, element in events)
        except etree.XMLSyntaxError as error:
            raise ExtractionError("extraction.corrupt", f"Its XML is damaged: {error}.") from error

    def _open(self, table: Element) -> Sheet:
        style = self._styles.get(table.get(TABLE + "style-name"))
        hidden = style is not None and any(c.get(TABLE + "display") == "false" for c in style)
        sheet = self._workbook.open(table.get(TABLE + "name", ""), hidden)
        page = None if style is None else self._pages.get(style.get(STYLE + "master-page-name"))
        for line in () if page is None else page:
            if line.get(STYLE + "display") != "false":
                text = "\n".join(map(inline_text, line.iter(TEXT + "p")))
                text = text.replace("&", "&&").replace(PAGE_NUMBER, "&P")
                sheet.add_page_text("header" if "header" in line.tag else "footer", text)
        return sheet

    def _read_row(self, element: Element, sheet: Sheet, row: int) -> int:
        """Returns how many rows the element stands for."""
        height, column = max(integer(element.get(TABLE + "number-rows-repeated"), 1), 1), 0
        for cell in element:
            width = max(integer(cell.get(TABLE + "number-columns-repeated"), 1), 1)
            text = self._read_cell(cell, sheet, row, column)
            if text and width == height == 1:
                sheet.cells[row][column] = text
            elif text:
                self._count_repeats(width * height)
                for number in range(row, row + height):
                    sheet.cells[number].update(dict.fromkeys(range(column, column + width), text))
            column += width
        return height

    def _read_cell(self, cell: Element, sheet: Sheet, row: int, column: int) -> str:
        text = cell_text(cell)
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
                self._read_drawing(child, sheet)
            elif len(child):
                targets = (link.get(HREF, "") for link in child.iter(TEXT + "a"))
                sheet.links += [(Area.cell(row, column), target) for target in targets]
        valueless = not text and not len(cell) and cell.get(OFFICE + "value-type") is None
        if valueless and (formula := cell.get(TABLE + "formula")):
            sheet.uncalculated.append(Area.cell(row, column))
            return "=" + formula.partition("=")[2]
        return text

    def _count_repeats(self, count: int) -> None:
        self._repeated += count
        if self._repeated > MAX_REPEATED_CELLS:
            message = f"It repeats filled cells more than {MAX_REPEATED_CELLS:,} times."
            raise ExtractionError("source.too_large", message, "Delete the repeated rows.")

    def _read_drawing(self, drawing: Element, sheet: Sheet) -> None:
        for element in drawing.iter("{*}*"):
            name = local_name(element)
            if name in ("title", "desc"):
                sheet.items.append(Paragraph("image", clean(element.text or "")))
            elif name in ("object", "object-ole"):
                self._read_object(element.get(HREF, "").removeprefix("./").rstrip("/"), sheet)
            elif name == "image" and "ObjectReplacements" not in element.get(HREF, ""):
                picture = element.get(HREF, "").rpartition("/")[2]
                self._workbook.unread("image", f"The picture {picture} was not read.")
            if text := paragraphs(element):
                sheet.items.append(Paragraph("paragraph", text))

    def _read_object(self, folder: str, sheet: Sheet) -> None:
        """A chart's titles. Its data are cells, which are read anyway."""
        if folder in self._charts:
            return
        self._charts.add(folder)
        member = self._package.NameToInfo.get(f"{folder}/content.xml")
        root = parse_xml(self._package.read(member)) if member else None
        chart = None if root is None else root.find(f"{OFFICE}body/{OFFICE}chart")
        if chart is None:
            self._workbook.unread("object", f"The embedded object {folder} was not read.")
            return
        for title in chart.iter("{*}title", "{*}subtitle", "{*}footer"):
            sheet.items.append(Paragraph("caption", paragraphs(title)))
