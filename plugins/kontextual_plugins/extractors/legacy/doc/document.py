"""Read a Word file as fully as its age and its state allow."""

import re

from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument
from kontextual_plugins.extractors.legacy.doc.bare import bare_items
from kontextual_plugins.extractors.legacy.doc.file import WordFile
from kontextual_plugins.extractors.legacy.doc.old import old_runs
from kontextual_plugins.extractors.legacy.doc.reader import Reader
from kontextual_plugins.reading.content import MACROS, Item, Unread
from kontextual_plugins.reading.embedded import embedded_object
from kontextual_plugins.reading.marks import Run
from kontextual_plugins.reading.ole import OLE_SIGNATURE, Container, surviving_damage
from kontextual_plugins.reading.writer import Writer

BARE_CONFIDENCE = 0.7

_OLD = Unread(
    "formatting",
    "Word 6 and 95 files are read without headings, tables and lists.",
    "extraction.depth_unsupported",
)
_LOST = "Its text was read without its formatting, and with any tracked deletions."
_HEADER = re.compile(rb"\xec\xa5(?:[\xc0\xc1]\0|\x01\x01)|\xdc\xa5[\x65-\x68]\0")


def read_doc(document: DocumentBuilder) -> NormalizedDocument:
    data, writer = document.source.read(), Writer(document)
    losses: list[str] = []
    container = file = items = None
    with surviving_damage(losses):
        container = Container(data, losses)
        container.describe(document)
        writer.write([MACROS] * container.has("Macros"))
        file = WordFile(container.stream, losses)
        if file.has_tables and not file.is_old:
            items = Reader(file, container).items()
    if file is None:
        # In a sound file of another program, what looks like Word's is an embedded object.
        file = _without_directory(data, losses) if container is None or len(losses) > 1 else None
    if file is None:
        raise ExtractionError("extraction.corrupt", losses[0])
    if items is not None:
        writer.write(items)
        return writer.finish(losses)
    if file.is_old:
        writer.write([*_old_items(file, container, document), _OLD])
    else:
        writer.write(bare_items([Run(file.text())]))
        losses.append(_LOST)
    built = writer.finish(losses)
    confidence = BARE_CONFIDENCE if built.text else built.confidence
    return replace(built, depth="text" if built.text else built.depth, confidence=confidence)


def _old_items(
    file: WordFile, container: Container | None, document: DocumentBuilder
) -> list[Item]:
    if encoding := document.source.options.get("encoding"):
        document.source.decode(b"\0" * 4, encoding)  # which refuses a name that is unknown
    items = bare_items(old_runs(file, encoding))
    if container:
        folders = enumerate(container.folders("ObjectPool/"), 1)
        items += [embedded_object(container, folder, f"object{n}") for n, folder in folders]
    return items


def _without_directory(data: bytes, losses: list[str]) -> WordFile | None:
    """The directory comes late in the file, and the text early and mostly in one piece."""
    starts = range(512, len(data), 512) if data.startswith(OLE_SIGNATURE) else ()
    main = next((data[start:] for start in starts if _HEADER.match(data, start)), b"")
    with surviving_damage(losses):
        return WordFile(lambda name: main if name == "WordDocument" else b"", losses)
    return None
