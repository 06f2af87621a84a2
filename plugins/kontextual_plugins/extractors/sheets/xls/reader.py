"""Find a workbook's sheets, and read each."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.sheet import Sheet, clean
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.extractors.sheets.xls import old
from kontextual_plugins.extractors.sheets.xls.records import BEGIN, substream
from kontextual_plugins.extractors.sheets.xls.shared import Shared
from kontextual_plugins.extractors.sheets.xls.worksheet import SheetReader
from kontextual_plugins.reading.code_pages import Undeclared
from kontextual_plugins.reading.content import MACROS
from kontextual_plugins.reading.ole import Container, damaged, u16

_WORKSHEET, _EXCEL_4_WORKBOOK = 0x10, 0x100
_START_OF_A_WORKBOOK = re.compile(rb"\x09\x08[\x08\x10]\0\0[\x05\x06]\x05\0")
_START_OF_A_SHEET = re.compile(rb"\x09\x08[\x08\x10]\0\0[\x05\x06]\x10\0")


def read_workbook(source: Source, workbook: Workbook) -> None:
    stream, container = source.read(), None
    if u16(stream) not in BEGIN:  # Before Excel 5, the records are the whole file.
        stream, container = _open(stream, workbook)
    undeclared = Undeclared()
    shared = Shared(stream, 0, len(stream), undeclared)
    if shared.decode is undeclared:  # Small export scripts name no code page.
        for _ in _sheets(stream, shared, container, []):
            pass
    if undeclared.settle(source):
        shared = Shared(stream, 0, len(stream), undeclared)
    for sheet, is_missing in _sheets(stream, shared, container, workbook.damage):
        if is_missing:
            workbook.note_missing(sheet)
        workbook.close(sheet)


def _sheets(
    stream: bytes, shared: Shared, container: Container | None, losses: list[str]
) -> Iterator[tuple[Sheet, bool]]:
    """Each sheet, and whether it is missing from the file."""
    sheets = _find_sheets(stream, shared)
    if shared.is_damaged:
        losses.append(binary.LOST_CELLS)
    ends = dict(pairwise([*sorted(start for start in sheets if start < len(stream)), len(stream)]))
    for start, (name, hidden) in sheets.items():
        sheet, own = Sheet(clean(name), hidden), shared
        if start in ends:
            if start and shared.decode and shared.version < 5 and u16(stream, start) in BEGIN:
                own = Shared(stream, start, ends[start], shared.decode)
            records = substream(stream, start, ends[start])
            reader = SheetReader(own, sheet, container, losses)
            reader.read(old.from_excel_2(records) if own.version == 2 else records)
        yield sheet, start not in ends


def _open(data: bytes, workbook: Workbook) -> tuple[bytes, Container | None]:
    try:
        container = Container(data, workbook.damage)
        stream = container.stream("Workbook") or container.stream("Book")
        if u16(stream) not in BEGIN:
            raise damaged("it holds no workbook")
    except ExtractionError as error:
        # The list of streams stands at the end, and programs write the workbook in one piece.
        found = _START_OF_A_WORKBOOK.search(data)
        if not found or error.diagnostic.code != "extraction.corrupt":
            raise
        workbook.damage.append(str(error))
        return data[found.start() :], None
    container.describe(workbook.document)
    if container.has("_VBA_PROJECT_CUR") or container.has("_VBA_PROJECT"):
        workbook.write([MACROS])
    return stream, container


def _find_sheets(stream: bytes, shared: Shared) -> dict[int, tuple[str, bool]]:
    """Each sheet's name, and whether it is hidden, by its position."""
    if shared.decode and shared.version == 4 and u16(stream, 6) == _EXCEL_4_WORKBOOK:
        return old.bundled_sheets(stream, shared.decode)
    if shared.version < 5 or u16(stream, 6) == _WORKSHEET:
        return {0: ("Sheet1", False)}
    if not shared.is_damaged:
        return shared.sheets
    starts = (found.start() for found in _START_OF_A_SHEET.finditer(stream))
    unnamed = {start: (f"Sheet{number}", False) for number, start in enumerate(starts, 1)}
    return dict(sorted((unnamed | shared.sheets).items()))
