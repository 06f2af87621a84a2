"""What a document must satisfy before it is trusted."""

from collections.abc import Iterator

import msgspec

from kontextual.extraction.encoded import Encoded
from kontextual.extraction.rows import widths_of
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.document import NormalizedDocument, Table

LOW_CONFIDENCE = 0.5
_HINT = "This is a fault of the extractor: `kontextual plugins check` helps its author find it."
_decoder = msgspec.json.Decoder(NormalizedDocument)


def judge(
    encoded: Encoded, sha256: str, size: int, has_members: bool = False
) -> tuple[NormalizedDocument | None, list[Diagnostic]]:
    """Decode a document's JSON, and list every reason to refuse it as the reading of a source."""
    try:
        document = encoded.filled(_decoder.decode(encoded.outline))
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        return None, [schema_fault(str(error))]
    problems = []
    if (document.source.sha256, document.source.size) != (sha256, size):
        message = f"Its checksum is not the source's (SHA-256 {sha256}, {size} bytes)."
        problems.append(diagnose("validation.checksum", message, _HINT))
    if not (document.extractor.name and document.extractor.version):
        message = "It does not give its extractor's name and version."
        problems.append(diagnose("validation.extractor", message, _HINT))
    if fault := next(_broken_references(document), None):
        problems.append(schema_fault(fault))
    if not document.unsupported:
        if (not document.text or document.text.isspace()) and not has_members:
            problems.append(diagnose("extraction.empty", "The file holds no readable content."))
        elif document.confidence < LOW_CONFIDENCE:
            message = f"Its confidence is {document.confidence}, and nothing says why."
            problems.append(diagnose("validation.low_confidence", message, _HINT))
    return document, problems


def schema_fault(cause: str) -> Diagnostic:
    """The refusal of output that is no well-formed document, as exact as the cause allows."""
    if "field `source`" in cause or "`$.source" in cause:
        return diagnose("validation.checksum", f"It has no valid checksum: {cause}.", _HINT)
    if "field `extractor`" in cause or "`$.extractor" in cause:
        return diagnose("validation.extractor", f"It names no extractor: {cause}.", _HINT)
    return diagnose("validation.schema", f"It breaks the document schema: {cause}.", _HINT)


def _broken_references(document: NormalizedDocument) -> Iterator[str]:
    blocks, end, length = document.blocks, 0, len(document.text)
    for index, block in enumerate(blocks):
        if not end <= block.start <= block.end <= length:
            yield f"block {index} overlaps another or lies outside the text"
        if block.parent is not None and block.parent >= index:
            yield f"the parent of block {index} does not come before it"
        end = block.end
    for link in document.links:
        if link.block is not None and link.block >= len(blocks):
            yield f"a link stands in block {link.block}, which does not exist"
    for index, table in enumerate(document.tables):
        if table.block >= len(blocks) or blocks[table.block].kind != "table":
            yield f"table {index} does not point at a table block"
        if fault := _misshapen(table):
            yield f"table {index} {fault}"


def _misshapen(table: Table) -> str | None:
    width, height = len(table.columns), len(table.rows) + (table.header is not None)
    if table.header and len(table.header) != width:
        return f"has {width} columns, and {len(table.header)} cells in its header"
    if widths_of(table.rows) - {width}:
        place, row = next((i, row) for i, row in enumerate(table.rows) if len(row) != width)
        return f"has {width} columns, and {len(row)} cells in rows[{place}], {str(row)[:80]}"
    if table.row_count != len(table.rows) or table.header_rows > table.row_count:
        return "miscounts its rows"
    if any(s.row + s.rows > height or s.column + s.columns > width for s in table.spans):
        return "has a merged cell that reaches outside it"
    return None
