"""Find the pages of an XPS file, and write what stands on each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.extractors.xps.fonts import Font
from kontextual_plugins.extractors.xps.text import paragraphs
from kontextual_plugins.reading.content import Paragraph, Picture
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.ooxml.parts import Package
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.package import parse_xml
from kontextual_plugins.reading.writer import Writer
from kontextual_plugins.reading.zips import read_part

_PIECE = re.compile(r"/\[(\d{1,9})\](?:\.last)?\.piece$")


def read_xps(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    losses: list[str] = []
    document, package = DocumentBuilder(source, info), Package(source, losses)
    parts = _Parts(package)
    with suppress(ExtractionError):  # Damaged properties are no reason to lose the text.
        document.fields |= properties(package)
    pages = parts.pages()
    writer, lost = Writer(document), 0
    for number, name in enumerate(pages, 1):
        try:
            _write_page(writer, parts, name, Locator(page=number))
        except ExtractionError as error:
            lost += 1
            message = f"Page {number} is not read. {error}"
            document.unsupported("page", message, Locator(page=number), error.diagnostic.code)
    if lost == len(pages):
        raise ExtractionError("extraction.corrupt", "Its pages are missing or damaged.")
    for message in dict.fromkeys(losses):
        document.unsupported("damage", message, code="extraction.corrupt")
    document.title = document.fields.get("title")
    document.fields["page_count"] = len(pages)
    return document.build(confidence=round(min(1 - lost / len(pages), 0.9 if losses else 1), 2))


def _write_page(writer: Writer, parts: "_Parts", name: str, place: Locator) -> None:
    document, page, folder = writer.document, parts.xml(name), posixpath.dirname(name)
    texts = paragraphs(page, partial(parts.font, folder))
    shown = (_key(folder, brush.get("ImageSource", "")) for brush in page.iter("{*}ImageBrush"))
    pictures = [Picture(load=partial(parts.read, part)) for part in dict.fromkeys(shown)]
    writer.write([place, *(Paragraph("paragraph", text) for text in texts), *pictures])
    if any(run.get("UnicodeString") is None for run in page.iter("{*}Glyphs")):
        message = f"Page {place.page} has letters that are stored without their text."
        document.unsupported("text", message, place, "extraction.depth_unsupported")
    targets = (element.get("FixedPage.NavigateUri", "") for element in page.iter())
    for target in dict.fromkeys(target for target in targets if ":" in target):
        document.link(target)


class _Parts:
    """A printer driver stores a part in numbered pieces, so that it can be sent as it is made."""

    def __init__(self, package: Package) -> None:
        self._zip = package.zip
        self._pieces = defaultdict(list)
        for member in self._zip.infolist():
            name = _key("/", member.filename)
            piece = _PIECE.search(name)
            self._pieces[_PIECE.sub("", name)].append((int(piece[1]) if piece else 0, member))
        self._fonts: dict[str, Font] = {}

    def pages(self) -> list[str]:
        """As the file lists them. A file that is cut short may have lost its lists."""
        names = [name for name in self._pieces if name.endswith(".fdseq")]
        with suppress(ExtractionError):
            for _ in "documents", "pages":
                names = list(dict.fromkeys(n for name in names for n in self._listed_in(name)))
            if names:
                return names
        stored = (name for name in self._pieces if name.endswith(".fpage"))
        return sorted(stored, key=lambda name: (posixpath.dirname(name), len(name), name))

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name))

    def font(self, folder: str, uri: str) -> Font:
        name = _key(folder, uri.partition("#")[0])
        if name not in self._fonts:
            try:
                self._fonts[name] = Font(name, self.read(name))
            except ExtractionError:
                self._fonts[name] = Font(name, b"")
        return self._fonts[name]

    def read(self, name: str) -> bytes:
        if name not in self._pieces:
            raise ExtractionError("extraction.corrupt", f"Its part {name} is missing.")
        pieces = sorted(self._pieces[name], key=lambda piece: piece[0])
        return b"".join(read_part(self._zip, member) for _, member in pieces)

    def _listed_in(self, name: str) -> Iterator[str]:
        for entry in self.xml(name).iterchildren("{*}DocumentReference", "{*}PageContent"):
            yield _key(posixpath.dirname(name), entry.get("Source", ""))


def _key(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, unquote(name).replace("\\", "/"))).lower()
