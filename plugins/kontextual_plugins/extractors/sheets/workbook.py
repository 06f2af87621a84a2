"""Write sheets into a document, whatever format they were read from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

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
from kontextual_plugins.reading.content import Paragraph, plain_text
from kontextual_plugins.reading.grid.cells import Padding
from kontextual_plugins.reading.grid.links import typed_links
from kontextual_plugins.reading.writer import Writer

UNCALCULATED = 0.7
PARTLY_READ = 0.9


class Workbook(Writer):
    """Readers call `open` for each sheet, fill it, and hand it to `close`."""

    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        super().__init__(DocumentBuilder(source, info))
        self._room = source.limits.max_expanded_size
        self._padding = Padding()
        self._sheets: list[dict[str, str | bool]] = []
        self._page_texts: set[PageText] = set()
        self._confidence = 1.0
        self._first_title: str | None = None

    def open(self, name: str, hidden: bool) -> Sheet:
        sheet = Sheet(clean(name), hidden)
        self._sheets.append({"name": sheet.name, "hidden": hidden})
        self.locator = _locate(sheet)
        return sheet

    def close(self, sheet: Sheet) -> None:
        self._check_size(sheet)
        links = {area: sheet.cells.get(area.top, {}).get(area.left, "") for area, _ in sheet.links}
        regions = find_regions(sheet, self._padding)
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

    def build(self) -> NormalizedDocument:
        document = self.document
        document.fields["sheets"] = self._sheets
        document.title = document.fields.get("title") or self._first_title
        return document.build(confidence=min(self._confidence, PARTLY_READ if self.losses else 1))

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
        for region in regions:
            rows, locator = region.rows, _locate(sheet, region.area)
            if region.kind == "table":
                count = region.header_lines
                block = self.document.table(
                    rows[1:] if count else rows,
                    rows[0] if count else None,
                    name=region.name or title or sheet.name,
                    header_rows=max(count - 1, 0),
                    spans=_spans(region, _starting_in(region, merges)),
                    locator=locator,
                )
                title = title if len(region.columns) < 3 and not count else None
            elif region.kind == "title":
                title = " ".join(rows[0][0].split())
                if len(self._sheets) == 1:
                    self._first_title = self._first_title or title
                repeats = region is regions[0] and title == sheet.name
                block = None if repeats else self.document.heading(title, 2, locator)
            else:
                block = self.document.paragraph(rows[0][0], locator)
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


def _locate(sheet: Sheet, area: Area | None = None) -> Locator:
    return Locator(sheet=sheet.name, cells=str(area) if area else None, hidden=sheet.hidden)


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
