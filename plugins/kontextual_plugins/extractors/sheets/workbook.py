"""Write sheets into a document, whatever format they were read from."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
    Span,
)
from kontextual_plugins.extractors.sheets.regions import Region, find_regions
from kontextual_plugins.extractors.sheets.sheet import Area, PageText, Sheet, clean
from kontextual_plugins.reading.content import Paragraph, damage, plain_text
from kontextual_plugins.reading.grid.cells import Padding, Row
from kontextual_plugins.reading.grid.links import typed_links
from kontextual_plugins.reading.writer import Writer

UNCALCULATED = DAMAGED = 0.7
PARTLY_READ = 0.9


class Workbook(Writer):
    """Readers call `open` for each sheet, fill it, and hand it to `close`.

    They add a message to `damage` for each part of the file that is lost.
    """

    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        super().__init__(DocumentBuilder(source, info))
        self.damage: list[str] = []
        self._room = source.limits.max_expanded_size
        self._padding = Padding()
        self._sheets: list[dict[str, str | bool]] = []
        self._has_cells = False
        self._page_texts: set[PageText] = set()
        self._confidence = 1.0
        self._first_title: str | None = None

    def open(self, name: str, hidden: bool) -> Sheet:
        sheet = Sheet(clean(name), hidden)
        self.locator = _locate(sheet)
        return sheet

    def close(self, sheet: Sheet) -> None:
        self._sheets.append({"name": sheet.name, "hidden": sheet.hidden})
        self.locator = _locate(sheet)
        self._check_size(sheet)
        links = {area: sheet.text_at(area) for area, _ in sheet.links}
        regions = find_regions(sheet, self._padding)
        self._has_cells = self._has_cells or bool(regions)
        # Sheets usually share their printed header and footer, which once is enough to read.
        printed = [text for text in dict.fromkeys(sheet.page_texts) if text not in self._page_texts]
        self._page_texts.update(printed)
        if regions or printed or sheet.comments or plain_text(sheet.items):
            self.document.heading(sheet.name, 1, self.locator)
        self.write([Paragraph(kind, text) for kind, text in printed if kind == "header"])
        blocks = self._write_regions(sheet, regions, links)
        for area, target in sheet.links:
            self.document.link(clean(target), links[area], block=blocks.get(area))
        self.write(sheet.items)
        for area, text in sorted(sheet.comments, key=lambda comment: comment[0]):
            self.document.block("comment", text, _locate(sheet, area))
        self.write([Paragraph(kind, text) for kind, text in printed if kind == "footer"])
        if sheet.uncalculated:
            self._report_uncalculated(sheet)
        self.locator = None

    def note_missing(self, sheet: Sheet) -> None:
        self.damage.append(f"The sheet {sheet.name} is missing from the file.")

    def build(self) -> NormalizedDocument:
        document = self.document
        if self.damage and not self._has_cells:
            raise ExtractionError("extraction.corrupt", self.damage[0])
        self.write(map(damage, dict.fromkeys(self.damage)))
        document.fields["sheets"] = self._sheets
        document.title = document.fields.get("title") or self._first_title
        most = DAMAGED if self.damage else PARTLY_READ if self.unread_count else 1.0
        return document.build(confidence=min(self._confidence, most))

    def _check_size(self, sheet: Sheet) -> None:
        """A file stores a text once, however many cells show it."""
        self._room -= sum(sum(map(len, row.values())) for row in sheet.cells.values())
        if self._room < 0:
            message = "Its cells hold more text than a file may unpack to (max_expanded_size)."
            raise ExtractionError("source.too_large", message)

    def _write_regions(
        self, sheet: Sheet, regions: list[Region], links: dict[Area, str]
    ) -> dict[Area, int | None]:
        """Returns the block in which each linked cell stands."""
        merges, linked = sorted(set(sheet.merges)), sorted(links)
        known = {(links[area], target) for area, target in sheet.links}
        blocks: dict[Area, int | None] = {}
        title = None
        in_rows, in_columns = _finder(sheet.hidden_rows), _finder(sheet.hidden_columns)
        for region in regions:
            hidden_rows, hidden_columns = in_rows(region.numbers), in_columns(region.columns)
            hidden = len(hidden_rows) == len(region.rows) or len(hidden_columns) == len(
                region.columns
            )
            rows, locator = region.rows, _locate(sheet, region.area, hidden)
            shown = _shown(sheet, region)
            if region.kind == "table":
                count = region.header_lines
                block = self.document.table(
                    rows[1:] if count else rows,
                    rows[0] if count else None,
                    name=region.name or title or sheet.name,
                    header_rows=max(count - 1, 0),
                    spans=_spans(region, _starting_in(region, merges)),
                    locator=locator,
                    shown=shown,
                    hidden_rows=[row - bool(count) for row in hidden_rows if row or not count],
                    hidden_columns=hidden_columns,
                )
                title = title if len(region.columns) < 3 and not count else None
            elif region.kind == "title":
                title = " ".join(shown[0][0].split())
                if len(self._sheets) == 1:
                    self._first_title = self._first_title or title
                repeats = region is regions[0] and title == sheet.name
                block = None if repeats else self.document.heading(title, 2, locator)
            else:
                block = self.document.paragraph(shown[0][0], locator)
            blocks |= dict.fromkeys(_starting_in(region, linked), block)
            for target in typed_links(rows):
                if (target, target) not in known:
                    self.document.link(target, block=block)
        return blocks

    def _report_uncalculated(self, sheet: Sheet) -> None:
        first, count = sheet.uncalculated[0], len(sheet.uncalculated)
        message = (
            f"Formulas without a saved result stand in their cells as text: {count:,} on the "
            f"sheet {sheet.name}, from {first}."
        )
        code = "extraction.formula_uncalculated"
        self.document.unsupported("formula", message, _locate(sheet, first), code)
        self.document.warn(code, message, "Open the file in a spreadsheet program and save it.")
        self._confidence = UNCALCULATED


def _locate(sheet: Sheet, area: Area | None = None, hidden: bool = False) -> Locator:
    cells = str(area) if area else None
    return Locator(sheet=sheet.name, cells=cells, hidden=sheet.hidden or hidden)


def _shown(sheet: Sheet, region: Region) -> list[Row]:
    """The region's rows as the sheet shows them."""
    if not sheet.shown:
        return region.rows
    places = {column: place for place, column in enumerate(region.columns)}
    rows = []
    for number, row in zip(region.numbers, region.rows, strict=True):
        if found := sheet.shown.get(number):
            row = row.copy()
            for column, text in found.items():
                # The cell may belong to a table that was declared inside this region.
                if (place := places.get(column, len(row))) < len(row) and row[place]:
                    row[place] = text
        rows.append(row)
    return rows


def _finder(ranges: list[range]) -> Callable[[list[int]], list[int]]:
    """Gives the positions of those numbers that lie in any of the ranges."""
    ranges = sorted(ranges, key=lambda found: found.start)
    starts = [found.start for found in ranges]
    stops = list(accumulate((found.stop for found in ranges), max, initial=0))
    return lambda numbers: (
        [i for i, n in enumerate(numbers) if n < stops[bisect_right(starts, n)]] if ranges else []
    )


def _starting_in(region: Region, areas: list[Area]) -> list[Area]:
    """Of sorted areas, those whose first cell lies in the region."""
    top, left, bottom, right = region.area
    rows = areas[bisect_left(areas, (top,)) : bisect_left(areas, (bottom + 1,))]
    return [area for area in rows if left <= area.left <= right]


def _spans(region: Region, merges: list[Area]) -> Iterator[Span]:
    for top, left, bottom, right in merges:
        row, column = bisect_left(region.numbers, top), bisect_left(region.columns, left)
        rows = bisect_right(region.numbers, bottom) - row
        columns = bisect_right(region.columns, right) - column
        if min(rows, columns) > 0 and max(rows, columns) > 1:
            yield Span(row, column, rows, columns)
