"""Parse a sheet's XML element by element, since a large sheet's tree is huge."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from kontextual import ExtractionError
from kontextual_plugins.reading.ooxml.names import Element

_ID_ERRORS = ("DTD_ID_REDEFINED", "DTD_XMLID_VALUE")


def stream(xml: bytes, tags: Sequence[str], freed: str, losses: list[str]) -> Iterator[Element]:
    """The elements with these tags, as each ends. Those with the tag `freed` are then let go.

    Damage adds a message to `losses`, and costs what the parser cannot find its way past.
    """
    events: Any = etree.iterparse(
        io.BytesIO(xml),
        tag=tags,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        recover=True,
    )
    try:
        for count, (_, element) in enumerate(events):
            dtd = None if count else element.getroottree().docinfo.internalDTD
            if dtd is not None and dtd.entities():
                message = "One of its parts has a DOCTYPE with entities, which no workbook has."
                raise ExtractionError("extraction.corrupt", message)
            yield element
            if element.tag == freed:
                element.clear()
                if (before := element.getprevious()) is not None and before.tag == freed:
                    element.getparent().remove(before)
    except etree.XMLSyntaxError as error:
        losses.append(f"Its XML is damaged: {error.msg}.")
    for entry in events.error_log.filter_from_errors():
        if entry.type_name not in _ID_ERRORS:
            losses.append(f"Its XML is damaged: {entry.message}, line {entry.line}.")
            break
