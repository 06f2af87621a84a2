"""Read an OpenDocument text: its headers, its body and its footers."""

from kontextual import BlockKind, DocumentBuilder, NormalizedDocument
from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.names import OFFICE, STYLE
from kontextual_plugins.extractors.opendocument.text import Text
from kontextual_plugins.reading.content import Note
from kontextual_plugins.reading.writer import Writer


def read_text(document: DocumentBuilder) -> NormalizedDocument:
    file, writer = File(document, "text"), Writer(document)
    pages = Text(file, file.styles)
    writer.write(_margins(file, pages, "header"))
    writer.write(Text(file, file.content).read(file.body))
    writer.write([*_margins(file, pages, "footer"), *file.macros()])
    return writer.finish(file.losses)


def _margins(file: File, text: Text, kind: BlockKind) -> list[Note]:
    """The headers or footers of all page styles, those of first and left pages included."""
    return [
        Note(kind, text.read(part))
        for part in file.styles.iterfind(f"{OFFICE}master-styles/{STYLE}master-page/*")
        if f"}}{kind}" in part.tag and part.get(STYLE + "display") != "false"
    ]
