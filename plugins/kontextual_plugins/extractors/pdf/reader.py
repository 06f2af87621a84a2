"""Make a document of a PDF's pages, and note in it whatever could not be read."""

import re
from contextlib import closing
from itertools import takewhile
from math import fsum

from pypdfium2 import raw

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.pdf.facts import Facts, has_no_pages
from kontextual_plugins.extractors.pdf.file import File, is_cut_short
from kontextual_plugins.extractors.pdf.pages import Leaf, Pages
from kontextual_plugins.reading.layout.parts import Text
from kontextual_plugins.reading.layout.writing import finish, write
from kontextual_plugins.reading.ocr import NEEDS_OCR

# Only the extensions of what PDFs are made from count, since "ASP.NET" and "Amazon.com" are words.
_FILE_NAME = re.compile(
    r"(?i)untitled.{0,12}"
    r"|Microsoft (?:Office )?(?:Word|Excel|PowerPoint|Outlook|Visio|Project) - .*"
    r"|.*\.(?:(?:do[ct]|xl[st]|pp[st]|vsd)[xmb]?|od[gpst]|rtf|txt|md|csv|xml|html?|mht|eml|msg|wp[ds]"
    r"|pages|pub|ind[bd]|qx[dp]|pmd|p65|cdr|psd|dwg|tex|dvi|e?ps|pdf|xps|tiff?|jpe?g|png|rpt|tmp)"
)


def read(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.size:
        return document.build()
    start = source.read().find(b"%PDF-", 0, 1024)
    if start < 0:
        raise ExtractionError("extraction.corrupt", "The file does not begin as a PDF does.")
    data = source.read()[start:]
    try:
        file = File(data, source)
    except ExtractionError:
        if has_no_pages(data):
            return document.build()
        raise
    with closing(file):
        facts = Facts(data, file.password, document)
        leaves = list(Pages(file, facts, source, info).read())
        _take_notes(leaves, document)
        facts.record(file.document, [leaf.sheet.number for leaf in leaves if leaf.has_pinned_file])
        _note_losses(file, is_cut_short(data), leaves, document)
    sheets = [leaf.sheet for leaf in leaves]
    scores = {leaf.sheet.number: leaf.confidence for leaf in leaves if leaf.confidence is not None}
    finish(sheets, document.fields.get("outline", []))
    document.title = _title(document.fields.get("title", ""), sheets[0].texts if sheets else [])
    write(sheets, document)
    if doubtful := {str(page): round(score, 2) for page, score in scores.items() if score < 0.995}:
        document.metadata["page_confidence"] = doubtful
    return document.build(
        confidence=round(fsum(scores.values()) / len(scores), 2) if scores else 1.0
    )


def _take_notes(leaves: list[Leaf], document: DocumentBuilder) -> None:
    for leaf in leaves:
        for entry in leaf.notes.unsupported:
            document.unsupported(entry.kind, entry.message, entry.locator, entry.code)
        if ocr := leaf.notes.extractor.metadata.get("ocr"):
            document.metadata.setdefault("ocr", ocr | {"pages": []})
            document.metadata["ocr"]["pages"].append(leaf.sheet.number)


def _note_losses(
    file: File, cut_short: bool, leaves: list[Leaf], document: DocumentBuilder
) -> None:
    if file.document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        message = "The PDF is an XFA form, whose content only Adobe's programs show."
        document.unsupported("form", message)
    if cut_short or any(leaf.is_damaged for leaf in leaves):
        message = f"The PDF is {'cut short' if cut_short else 'damaged'}"
        if not any(leaf.sheet.parts or _awaits_ocr(leaf) for leaf in leaves):
            raise ExtractionError("extraction.corrupt", f"{message}: no page can be read.")
        document.warn("extraction.corrupt", f"{message}; the rest was read.")
    if cut_short:
        message = "The PDF is cut short; content may be missing."
        document.unsupported("page", message, code="extraction.corrupt")


def _awaits_ocr(leaf: Leaf) -> bool:
    return not leaf.is_damaged and any(entry.code == NEEDS_OCR for entry in leaf.notes.unsupported)


def _title(declared: str, first_page: list[Text]) -> str | None:
    """Programs fill the title with a file's name; the heading that opens page 1 says more."""
    if declared and not _FILE_NAME.fullmatch(declared):
        return declared
    opening = takewhile(lambda text: len(text.text) < 200, first_page[:4])
    return next((t.text for t in opening if t.kind == "heading" and t.level == 1), None)
