"""The parts that python-docx interprets: styles, numbering and core properties.

It is handed one part at a time, because `docx.Document` unpacks every picture and refuses Strict
files, templates and any file with a dangling relationship.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from docx.oxml.coreprops import CT_CoreProperties
from docx.oxml.parser import parse_xml
from lxml import etree

from kontextual_plugins.reading.ooxml.parts import Package, Part, transitional
from kontextual_plugins.reading.ooxml.properties import further_properties

Root = TypeVar("Root")


def load(
    owner: Part, kind: str, expected: type[Root], trim: Callable[[bytes], bytes] = bytes
) -> Root | None:
    """The related part of that kind as python-docx's element class, if the file has one.

    `trim` cuts out of its XML what is not worth parsing.
    """
    for part in owner.related(kind):
        root = None
        try:
            root = parse_xml(transitional(trim(part.read())))
        except etree.XMLSyntaxError:
            with suppress(etree.XMLSyntaxError):  # `xml` has noted the damage.
                root = parse_xml(etree.tostring(part.xml()))  # as much of it as can be read
        if isinstance(root, expected):
            return root
    return None


def document_properties(package: Package) -> dict[str, Any]:
    core = load(package.root, "core-properties", CT_CoreProperties)
    if core is None:
        return further_properties(package)
    # The dates stay as written: python-docx loses the zone of a time with fractional seconds.
    elements: dict[str, Any] = {
        "title": core.title,
        "author": core.creator,
        "subject": core.subject,
        "keywords": core.keywords,
        "description": core.description,
        "category": core.category,
        "status": core.contentStatus,
        "language": core.language,
        "modified_by": core.lastModifiedBy,
        "created": core.created,
        "modified": core.modified,
    }
    texts = {key: getattr(element, "text", None) or "" for key, element in elements.items()}
    fields = {key: text.strip() for key, text in texts.items() if text.strip()}
    return fields | further_properties(package)
