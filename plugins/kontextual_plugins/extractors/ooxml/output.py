"""Write passages into a document, and keep account of what was not read."""

import re

from kontextual import DocumentBuilder, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.extractors.ooxml.parts import Package
from kontextual_plugins.extractors.ooxml.passages import Grid, Passage

# With less text than this for each unread picture or object, those are likely the real content.
_CHARACTERS_PER_UNREAD = 100
# What templates and libraries leave in the title property, in several languages.
_STOCK_TITLE = re.compile(
    r"(Pr[eé]senta\w+ (\w\w )?|Apresentação do |Презентация )PowerPoint"
    r"|PowerPoint[ -](Pr[eä]sent\w+|演示文稿|プレゼンテーション)"
    r"|Word Document|(Slide|Folie|Diapositiv[ae]) 1"
)


class Output:
    """The document under way. `locator` is the slide or page that is being read."""

    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.document = DocumentBuilder(source, info)
        self.locator: Locator | None = None
        self._unread: set[tuple[str, Locator | None]] = set()
        self._characters = 0

    def write(self, passages: list[Passage]) -> None:
        for passage in passages:
            block = self._block(passage)
            for link in passage.links:
                self.document.link(*link, block=block)

    def unread(self, kind: str, message: str) -> None:
        if (message, self.locator) not in self._unread:
            self._unread.add((message, self.locator))
            self.document.unsupported(kind, message, self.locator)

    def finish(self, package: Package, shown_title: str | None) -> NormalizedDocument:
        self.locator = None
        if any(found.kind == "vbaProject" for found in package.main.relationships.values()):
            self.unread("macro", "The macros were not read.")
        title = self.document.fields.get("title")
        self.document.title = title if title and not _STOCK_TITLE.fullmatch(title) else shown_title
        if not self._unread:
            return self.document.build()
        mostly_text = self._characters >= _CHARACTERS_PER_UNREAD * len(self._unread)
        return self.document.build(confidence=0.9 if mostly_text else 0.6)

    def _block(self, passage: Passage) -> int | None:
        document, locator, kind = self.document, self.locator, passage.kind
        if passage.hidden:
            page, slide = (locator.page, locator.slide) if locator else (None, None)
            locator = Locator(page=page, slide=slide, hidden=True)
        if passage.grid:
            return self._table(passage.grid, locator)
        self._characters += len(passage.text)
        if kind == "heading":
            return document.heading(passage.plain(), passage.level, locator)
        if kind == "list_item":
            return document.list_item(passage.text, passage.level, passage.marker, locator)
        if kind == "code":
            return document.code(passage.text, locator=locator)
        return document.block(kind, passage.plain(), locator)

    def _table(self, grid: Grid, locator: Locator | None) -> int | None:
        self._characters += sum(len(cell) for row in grid.rows for cell in row)
        header, rows = (grid.rows[0], grid.rows[1:]) if grid.header_lines else (None, grid.rows)
        return self.document.table(
            rows,
            header,
            name=grid.name,
            header_rows=max(grid.header_lines - 1, 0),
            spans=grid.spans,
            locator=locator,
        )
