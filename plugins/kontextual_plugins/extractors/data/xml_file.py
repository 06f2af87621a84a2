"""Parse an XML file, without anything from outside it, and pick the way to read it."""

import codecs
import re
from contextlib import suppress
from html.entities import html5
from typing import Any

from lxml import etree

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.data.elements import Element, local
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.extractors.data.xml_office import is_office, write_office
from kontextual_plugins.extractors.data.xml_tree import Tree, title_of
from kontextual_plugins.reading import charsets
from kontextual_plugins.reading.malformed import mended

MAX_ENTITY = 1000

_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s[^>]*>")
# UTF-16 and UTF-32 have a zero in their first four bytes, and their last zeros are no padding.
_WIDE_START = 4
_DAMAGED = 0.7  # the confidence in a file that is not well-formed
_LIMITS = {
    "Excessive depth": "Its XML is nested more than 256 levels deep.",
    "XML_PARSE_HUGE": "Its XML holds a single text or value of more than 10 MB.",
    "amplification": "Its XML declares entities that multiply without bound.",
}
_ID_ERRORS = ("DTD_ID_REDEFINED", "DTD_XMLID_VALUE")
_PROLOG = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+", re.DOTALL)


def read_xml(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.read().strip():
        return document.build()
    (root, confidence), outline = _parse(source, document), Outline(document)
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
    return outline.build(confidence)


def _parse(source: Source, document: DocumentBuilder) -> tuple[Element, float]:
    """The root, and the confidence in it. Of malformed XML it is what can be made out."""
    data, encoding = _content(source, document)
    parser = _parser(encoding, recover=False)
    try:
        return etree.fromstring(data, parser), 1.0
    except etree.XMLSyntaxError as error:
        _check_limits(parser)
        log: Any = parser.error_log
        # Programs repeat an `xml:id` or give it a wrong form, and no text depends on one.
        if log and all(entry.type_name in _ID_ERRORS for entry in log):
            return etree.fromstring(data, _parser(encoding, recover=True)), 1.0
        message = f"Its XML is damaged: {error.msg}."
        hint = "Write the `&` at that place as `&amp;`." if "EntityRef" in error.msg else None
        root = _recover(charsets.decode(source, document, data, encoding))
        if root is None:
            raise ExtractionError("extraction.corrupt", message, hint) from error
    if any(entry.type_name != "ERR_INVALID_ENCODING" for entry in log):
        document.unsupported("damage", message, code="extraction.corrupt")
        document.warn("extraction.corrupt", f"{message} Some of it may be missing.", hint)
    return root, _DAMAGED


def _recover(text: str) -> Element | None:
    prolog = _PROLOG.match(text)
    body = mended(text[prolog.end() if prolog else 0 :])
    parser, wrapper = _parser("utf-8", recover=True), None
    # The parser stops at the root's end, where a log or a stray end tag leaves much unread.
    with suppress(etree.XMLSyntaxError):
        wrapper = etree.fromstring(f"<document>{body}".encode(errors="replace"), parser)
    _check_limits(parser)
    if wrapper is None or not len(wrapper):
        return None
    is_one = len(wrapper) == 1 and not f"{wrapper.text or ''}{wrapper[0].tail or ''}".strip()
    return wrapper[0] if is_one else wrapper


def _parser(encoding: str | None, recover: bool) -> etree.XMLParser:
    return etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        recover=recover,
    )


def _check_limits(parser: etree.XMLParser) -> None:
    log = str(parser.error_log)
    for sign, message in _LIMITS.items():
        if sign in log:
            raise ExtractionError("source.too_large", message, "Simplify the file.")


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
