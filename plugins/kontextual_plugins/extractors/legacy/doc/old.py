"""Word 6 and Word 95, of which the text is read and the formatting is not."""

import re

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.legacy.doc.file import WordFile
from kontextual_plugins.reading.content import Item, Picture
from kontextual_plugins.reading.roles import BODY
from kontextual_plugins.reading.story import Story
from kontextual_plugins.reading.writer import write

CONFIDENCE = 0.7

# Without formatting, a row's end can only be told as a cell mark that follows another.
_LAYOUT = {b"\x07\x07": b"\r", b"\x07": b"\t", b"\x0b": b"\n", b"\x0c": b"\r", b"\x1e": b"-"}


def read_old_doc(file: WordFile, source: Source, document: DocumentBuilder) -> NormalizedDocument:
    stored = b"".join(map(file.stored, file.pieces))
    stored = re.sub(b"|".join(_LAYOUT), lambda mark: _LAYOUT[mark[0]], stored)
    # The file names no code page, and its marks would mislead the guess at one.
    marks = re.findall(b"[\x01\r\x13-\x15]", stored)
    runs = re.sub(b"[\x01\x13-\x15]", b"\r", stored)
    text = source.decode(re.sub(b"[\0-\x08\x0e-\x1f]", b"", runs))
    write(document, _paragraphs(text.split("\r"), [*marks, b"\r"]))
    message = "Word 6 and 95 files are read without headings, tables, lists and tracked changes."
    document.unsupported("formatting", message, code="extraction.depth_unsupported")
    return document.build("text", CONFIDENCE)


def _paragraphs(runs: list[str], marks: list[bytes]) -> list[Item]:
    story = Story()
    for run, mark in zip(runs, marks, strict=True):
        story.add(run)
        match mark:
            case b"\r":
                story.end_paragraph(BODY)
            case b"\x13":
                story.begin_field()
            case b"\x14":
                story.begin_result()
            case b"\x15":
                story.end_field()
            case _:
                story.attach([Picture()])
    return story.finish()
