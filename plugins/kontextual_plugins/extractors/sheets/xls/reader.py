"""Read what a workbook's sheets share, then each sheet."""

import codecs

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets.numbers import formatters
from kontextual_plugins.extractors.sheets.sheet import clean
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.extractors.sheets.xls.records import BEGIN, Strings, substream
from kontextual_plugins.extractors.sheets.xls.worksheet import Shared, SheetReader
from kontextual_plugins.reading.ole import (
    Container,
    damaged,
    encrypted,
    reporting_damage,
    u16,
    u32,
)

DATE_SYSTEM, PASSWORD, CODE_PAGE, SHEET, STYLE, STRINGS = 0x22, 0x2F, 0x42, 0x85, 0xE0, 0xFC
FORMAT, OLD_FORMAT, OLD_STYLES = 0x41E, 0x1E, (0x243, 0x443)
_EXCEL_2, _EXCEL_97, _EXCEL_4_BUNDLE = 0x009, 0x600, 0x100
_MACRO_MODULE = 6
_CODECS = {367: "cp1252", 1200: "cp1252", 10000: "mac_roman", 32768: "mac_roman", 32769: "cp1252"}


def read_workbook(source: Source, workbook: Workbook) -> None:
    stream = _open(source.read(), workbook)
    with reporting_damage():
        shared, sheets = _read_globals(stream)
        for position, (name, hidden) in sheets.items():
            sheet = workbook.open(name, hidden)
            if u16(stream, position) in BEGIN:
                SheetReader(shared, sheet, workbook).read(substream(stream, position))
            else:
                workbook.unread("sheet", f"The sheet {sheet.name} is missing from the file.")
            workbook.close(sheet)


def _open(data: bytes, workbook: Workbook) -> bytes:
    """The stream of records. Before Excel 5, that is the whole file."""
    if u16(data) not in (*BEGIN, _EXCEL_2):
        container = Container(data)
        container.describe(workbook.document)
        if container.has("_VBA_PROJECT_CUR") or container.has("_VBA_PROJECT"):
            workbook.unread("macro", "The macros were not read.")
        data = container.stream("Workbook") or container.stream("Book")
    if u16(data) == _EXCEL_2 or (u16(data) == BEGIN[1] and u16(data, 6) == _EXCEL_4_BUNDLE):
        message = "It is an Excel 2 sheet or an Excel 4 workbook, which are not read."
        raise ExtractionError("format.unsupported", message, "Save it as xlsx.")
    if u16(data) not in BEGIN:
        raise damaged("it holds no workbook")
    return data


def _read_globals(stream: bytes) -> tuple[Shared, dict[int, tuple[str, bool]]]:
    """What the sheets share, and each sheet's name and hiddenness by its position."""
    lone_sheet = u16(stream) != BEGIN[0] or u16(stream, 6) == 0x10
    codec = None if u16(stream) == BEGIN[0] and u16(stream, 4) >= _EXCEL_97 else "cp1252"
    sheets = {0: ("Sheet1", False)} if lone_sheet else {}
    codes: dict[int, str] = {}
    ids, strings, from_1904 = [], [], False
    for kind, data, more in substream(stream, 0):
        if kind == PASSWORD:
            raise encrypted()
        if kind == CODE_PAGE and codec:
            codec = _codec(u16(data))
        elif kind == DATE_SYSTEM:
            from_1904 = bool(u16(data))
        elif kind in (FORMAT, OLD_FORMAT):
            text = Strings([data], 2 if kind == FORMAT else 0, codec).read(1 if codec else 2)
            codes[u16(data) if u16(stream) == BEGIN[0] else len(codes)] = text
        elif kind == STYLE or kind in OLD_STYLES:
            ids.append(u16(data, 2) if kind == STYLE else data[1])
        elif kind == STRINGS:
            strings = list(map(clean, Strings([data, *more], 8, codec)))
        elif kind == SHEET and data[5] != _MACRO_MODULE:
            sheets[u32(data)] = (Strings([data], 6, codec).read(1), bool(data[4] & 3))
    return Shared(strings, formatters(ids, codes, from_1904), codec), sheets


def _codec(page: int) -> str:
    try:
        return codecs.lookup(_CODECS.get(page, f"cp{page}")).name
    except LookupError:
        message = f"Its text is in code page {page}, which is not known."
        raise ExtractionError("extraction.encoding", message, "Save it as xlsx.") from None
