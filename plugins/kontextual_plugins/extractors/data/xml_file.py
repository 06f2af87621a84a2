"""Parse an XML file, without anything from outside it, and pick the way to read it."""

import codecs
import re
from html.entities import html5
from typing import Any

from lxml import etree

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.data.elements import Element, local
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.extractors.data.xml_office import is_office, write_office
from kontextual_plugins.extractors.data.xml_tree import Tree, title_of
from kontextual_plugins.reading import charsets

MAX_ENTITY = 1000

_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s[^>]*>")
# UTF-16 and UTF-32 have a zero in their first four bytes, and their last zeros are no padding.
_WIDE_START = 4


def read_xml(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.read().strip():
        return document.build()
    root, outline = _parse(source, document), Outline(document)
    _replace_entities(root, document)
    document.fields["root"] = local(root)
    if is_office(root):
        write_office(root, outline)
    elif local(root) == "svg":
        for text in root.iter("{*}title", "{*}desc", "{*}text", "{*}foreignObject"):
            document.paragraph(" ".join(" ".join(map(str, text.itertext())).split()))
        document.unsupported("image", "Of a drawing, only the text is read.")
    else:
        document.title = title_of(root)
        Tree(outline).write(root, level=1, depth=1)
    return outline.build()


def _parse(source: Source, document: DocumentBuilder) -> Element:
    data, encoding = _content(source, document)
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        message = f"Its XML is damaged: {error.msg}."
        if getattr(error, "code", None) == etree.ErrorTypes.ERR_INVALID_ENCODING:
            hint = "Name its encoding with --encoding, or save the file as UTF-8."
            raise ExtractionError("extraction.encoding", message, hint) from error
        if "EntityRef" in error.msg:
            hint = "Write the `&` at that place as `&amp;`."
            raise ExtractionError("extraction.corrupt", message, hint) from error
        raise ExtractionError("extraction.corrupt", message) from error


def _content(source: Source, document: DocumentBuilder) -> tuple[bytes, str | None]:
    """The bytes to parse, and their encoding if the parser is not to find it itself."""
    data = source.read()
    if source.options.get("encoding"):
        data = source.text().encode()
    elif found := _DECLARATION.match(data):
        # As for a page: ISO-8859-1 stands for Windows-1252, and .NET declares UTF-16 in UTF-8.
        declared = charsets.marked_codec(data) or charsets.markup_codec(found[0])
        if not declared:
            return _trimmed(data), None
        if declared != "utf-8":
            data = charsets.decode(source, document, data, declared).encode()
    else:
        return data if b"\0" in data[:_WIDE_START] else _trimmed(data), None
    return _trimmed(data), "utf-8"


def _trimmed(data: bytes) -> bytes:
    """Templates leave a blank line before the declaration, and buffers leave zeros at the end."""
    return data.removeprefix(codecs.BOM_UTF8).lstrip().rstrip(b"\0")


def _replace_entities(root: Element, document: DocumentBuilder) -> None:
    """Put in the text of the file's own plain entities and of HTML's, and list the others."""
    declarations: Any = root.getroottree().docinfo.internalDTD
    if declarations is None:
        return
    declared = {entity.name: entity.content or "" for entity in declarations.entities()}
    unread = set()
    entity: Any
    for entity in root.iter(etree.Entity):
        text = declared.get(entity.name, html5.get(f"{entity.name};", ""))
        if not text or "<" in text or ("&" in text and ";" in text) or len(text) > MAX_ENTITY:
            unread.add(entity.name)
            text = ""
        entity.tail = text + (entity.tail or "")
    etree.strip_elements(root, etree.Entity, with_tail=False)
    for name in sorted(unread):
        document.unsupported("entity", f"The entity &{name}; was not resolved.")
