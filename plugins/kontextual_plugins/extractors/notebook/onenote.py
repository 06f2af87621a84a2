"""A section of OneNote, with onenote-converter, which gives its pages as Markdown."""

import onenote

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.notebook.markdown import read_markdown
from kontextual_plugins.reading.faults import failing_as
from kontextual_plugins.reading.writer import write


def read_section(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    message = "The section is cut short or damaged, or is of OneNote 2007 or older."
    with failing_as(ExtractionError("extraction.corrupt", message)):
        section = onenote.read_section(source.read())
        text = section.markdown(front_matter=False)
    write(document, read_markdown(text))
    if not text.strip():
        message = "No page was found: the section is empty, has a password, or is of OneNote 2007."
        document.unsupported("document", message, code="extraction.depth_unsupported")
    document.fields["page_count"] = section.page_count
    return document.build()
