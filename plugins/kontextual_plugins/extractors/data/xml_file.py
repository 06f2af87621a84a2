"""Parse an XML file, without anything from outside it, and pick the way to read it."""

from html.entities import html5
from typing import Any

from lxml import etree

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.data.elements import Element, local
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.extractors.data.xml_office import is_office, write_office
from kontextual_plugins.extractors.data.xml_tree import Tree, title_of

MAX_ENTITY = 1000


def read_xml(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.read().strip():
        return document.build()
    root, outline = _parse(source), Outline(document)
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


def _parse(source: Source) -> Element:
    data, encoding = source.read(), None
    if source.options.get("encoding"):
        data, encoding = source.text().encode(), "utf-8"
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        # Templates often leave a blank line before the declaration.
        return etree.fromstring(_from_declaration(data), parser)
    except etree.XMLSyntaxError as error:
        raise ExtractionError("extraction.corrupt", f"Its XML is damaged: {error.msg}.") from error


def _from_declaration(data: bytes) -> bytes:
    return data.lstrip() if data.lstrip().startswith(b"<?xml") else data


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
