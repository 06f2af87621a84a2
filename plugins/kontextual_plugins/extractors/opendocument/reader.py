"""Read an OpenDocument text: its headers, its body and its footers."""

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.names import OFFICE, STYLE
from kontextual_plugins.extractors.opendocument.text import Text
from kontextual_plugins.reading.content import Aside, Item, Repeated, aside, finish, write


def read_text(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    file = File(source, "text")
    file.describe(document)
    pages = Text(file, file.styles)
    write(document, _margins(file, pages, "header"))
    write(document, Text(file, file.content).read(file.body))
    write(document, _margins(file, pages, "footer"))
    return finish(document)


def _margins(file: File, text: Text, kind: Aside) -> list[Item]:
    """The headers or footers of all page styles, those of first and left pages included."""
    return Repeated().new(
        aside(kind, text.read(part))
        for part in file.styles.iterfind(f"{OFFICE}master-styles/{STYLE}master-page/*")
        if f"}}{kind}" in part.tag and part.get(STYLE + "display") != "false"
    )
