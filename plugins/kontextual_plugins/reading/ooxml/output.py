"""Write passages into a document, and keep account of what was not read."""

from kontextual import DocumentBuilder, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.reading import office
from kontextual_plugins.reading.ooxml.parts import Package
from kontextual_plugins.reading.passages import Passage, write


class Output:
    """The document under way. `locator` is the slide or page that is being read."""

    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.document = DocumentBuilder(source, info)
        self.locator: Locator | None = None
        self._unread: set[tuple[str, Locator | None]] = set()

    def write(self, passages: list[Passage]) -> None:
        write(self.document, passages, self.locator)

    def unread(self, kind: str, message: str) -> None:
        if (message, self.locator) not in self._unread:
            self._unread.add((message, self.locator))
            self.document.unsupported(kind, message, self.locator)

    def finish(self, package: Package, shown_title: str | None) -> NormalizedDocument:
        self.locator = None
        if any(found.kind == "vbaProject" for found in package.main.relationships.values()):
            self.unread("macro", "The macros were not read.")
        return office.build(self.document, shown_title)
