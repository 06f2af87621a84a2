"""Excel 2003 XML, which many programs still export, often under the name `.xls`."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from kontextual import Source
from kontextual_plugins.extractors.sheets.numbers import number_format
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet
from kontextual_plugins.extractors.sheets.streams import stream
from kontextual_plugins.extractors.sheets.styles import UNSTYLED, Style
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.reading import charsets
from kontextual_plugins.reading.malformed import mended
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks
from kontextual_plugins.reading.ooxml.names import Element, integer, is_on, local_name
from kontextual_plugins.reading.symbols import symbol_font

SS = "{urn:schemas-microsoft-com:office:spreadsheet}"

_STYLE, _SHEET, _COLUMN, _ROW = (SS + name for name in ("Style", "Worksheet", "Column", "Row"))
_PROPERTIES = "{urn:schemas-microsoft-com:office:office}DocumentProperties"
_SCRIPTS = {"Superscript": RAISED, "Sup": RAISED, "Subscript": LOWERED, "Sub": LOWERED}
_NAMED_FORMATS = {
    **dict.fromkeys(("General Date", "Long Date", "Short Date"), "yyyy-mm-dd"),
    **dict.fromkeys(("Long Time", "Medium Time"), "h:mm:ss AM/PM"),
    **dict.fromkeys(("Standard", "Currency"), "#,##0.00"),
    "Medium Date": "d-mmm-yy",
    "Short Time": "h:mm",
    "Euro Currency": "[$€]#,##0.00",
    "General Number": "General",
    "Fixed": "0.00",
    "Percent": "0.00%",
    "Scientific": "0.00E+00",
    **{
        f"{on}/{off}": f'"{on}";"{on}";"{off}"'
        for on, off in [("Yes", "No"), ("True", "False"), ("On", "Off")]
    },
}
_MOST_ROWS, _MOST_STYLED_COLUMNS = 1 << 20, 256
_EPOCH, _LEAP_DAY = datetime(1899, 12, 30), 61


def read_workbook(source: Source, workbook: Workbook) -> None:
    data = source.read()
    encoding = source.options.get("encoding") or charsets.marked_codec(data)
    text = charsets.decode(source, workbook.document, data, encoding or charsets.markup_codec(data))
    # The declaration has done its work, and may name another encoding than the one below.
    xml = text.lstrip().partition("?>")[2] if text.lstrip().startswith("<?xml") else text
    if "\0" in xml.rstrip("\0"):
        workbook.damage.append("A part of the file is wiped out.")
    reader = _Reader(workbook)
    tags = (_PROPERTIES, _STYLE, _SHEET, _COLUMN, _ROW)
    for element in stream(mended(xml).lstrip().encode(), tags, _ROW, workbook.damage):
        reader.read(element)
    reader.close()


class _Reader:
    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._styles: dict[str | None, Style] = {}
        self._column_styles: dict[int, str | None] = {}
        self._sheet: Sheet | None = None
        self._row = self._column = 0  # the next one

    def read(self, element: Element) -> None:
        if element.tag == _PROPERTIES:
            for entry in element.iterchildren("{*}Title", "{*}Author", "{*}Subject"):
                self._workbook.document.fields[local_name(entry).lower()] = entry.text or ""
        elif element.tag == _STYLE:
            self._styles[_get(element, "ID")] = self._style(element)
        elif element.tag == _SHEET:
            self._open(element)
            self.close()
        elif (owner := next(element.iterancestors(_SHEET), None)) is not None:
            read = self._read_row if element.tag == _ROW else self._read_column
            read(element, self._open(owner))

    def close(self) -> None:
        if self._sheet:
            self._workbook.close(self._sheet)
        self._sheet, self._row, self._column, self._column_styles = None, 0, 0, {}

    def _open(self, element: Element) -> Sheet:
        self._sheet = self._sheet or self._workbook.open(_get(element, "Name") or "", False)
        # It stands behind the rows, so it is known only at the sheet's end.
        self._sheet.hidden = "Hidden" in element.findtext("{*}WorksheetOptions/{*}Visible", "")
        return self._sheet

    def _style(self, element: Element) -> Style:
        style = self._styles.get(_get(element, "Parent"), UNSTYLED)
        for found in element.iterchildren(SS + "NumberFormat"):
            code = _get(found, "Format") or "General"
            style = style._replace(format=number_format(_NAMED_FORMATS.get(code, code)))
        for font in element.iterchildren(SS + "Font"):
            marks = Marks(
                struck=is_on(_get(font, "StrikeThrough")),
                script=_SCRIPTS.get(_get(font, "VerticalAlign") or "", 0),
                font=symbol_font(_get(font, "FontName")),
            )
            style = style._replace(marks=None if marks == PLAIN else marks)
        return style

    def _read_column(self, element: Element, sheet: Sheet) -> None:
        columns = _extent(element, self._column, "Span")
        self._column = columns.stop
        self._column_styles |= dict.fromkeys(
            columns[:_MOST_STYLED_COLUMNS], _get(element, "StyleID")
        )
        sheet.hidden_columns += [columns] * is_on(_get(element, "Hidden"))

    def _read_row(self, element: Element, sheet: Sheet) -> None:
        rows, columns = _extent(element, self._row, "Span"), range(0)
        self._row, row = rows.stop, rows.start
        sheet.hidden_rows += [rows] * is_on(_get(element, "Hidden"))
        for cell in element.iterchildren(SS + "Cell"):
            columns = _extent(cell, columns.stop, "MergeAcross")
            here = Area.cell(row, columns.start)
            name = _get(cell, "StyleID") or _get(element, "StyleID")
            style = self._styles.get(name or self._column_styles.get(here.left), UNSTYLED)
            for data in cell.iterchildren(SS + "Data"):
                sheet.put(row, here.left, *_texts(data, style))
            if (down := integer(_get(cell, "MergeDown"))) > 0 or len(columns) > 1:
                sheet.merges.append(Area(row, here.left, row + down, columns.stop - 1))
            if target := _get(cell, "HRef"):
                sheet.links.append((here, target))
            for note in cell.iterchildren(SS + "Comment"):
                sheet.add_comment(
                    here, _get(note, "Author") or "", "".join(map(str, note.itertext()))
                )


def _get(element: Element, name: str) -> str | None:
    return element.get(SS + name) or element.get(name)


def _extent(element: Element, following: int, more: str) -> range:
    """The rows or columns of an element, which follows the one before unless it has an index."""
    start = max(integer(_get(element, "Index"), following + 1) - 1, 0)
    return range(start, start + 1 + min(max(integer(_get(element, more)), 0), _MOST_ROWS))


def _texts(data: Element, style: Style) -> tuple[str, str]:
    kind, stored = _get(data, "Type"), (data.text or "").strip()
    try:
        if kind == "Number":
            return style.written(stored)
        if kind == "DateTime":
            moment = datetime.fromisoformat(stored).replace(tzinfo=None)
            if style.format is UNSTYLED.format:
                return style.value(moment.isoformat().removesuffix("T00:00:00")), ""
            days = (moment - _EPOCH) / timedelta(1)
            return style.number(days - (days < _LEAP_DAY))
    except ValueError:
        pass
    if kind == "Boolean":
        return style.value("TRUE" if is_on(stored) else "FALSE"), ""
    return style.text(list(_runs(data, style.marks or PLAIN))), ""


def _runs(element: Element, marks: Marks) -> Iterator[tuple[str, Marks]]:
    """Formatted text is written as HTML."""
    yield element.text or "", marks
    for child in element.iterchildren("{*}*"):
        name, face = local_name(child), child.get("{http://www.w3.org/TR/REC-html40}Face")
        inner = replace(
            marks,
            struck=marks.struck or name == "S",
            script=_SCRIPTS.get(name, marks.script),
            font=symbol_font(face) if face else marks.font,
        )
        yield from _runs(child, inner)
        yield child.tail or "", marks
