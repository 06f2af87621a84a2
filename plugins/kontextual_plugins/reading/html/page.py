"""Read a web page: its encoding, its properties and its body."""

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.reading.charsets import decode, marked_codec, markup_codec
from kontextual_plugins.reading.content import Item, Paragraph, paragraphs, plain_text
from kontextual_plugins.reading.html.flow import INVISIBLE
from kontextual_plugins.reading.html.nesting import check_depth
from kontextual_plugins.reading.html.walker import Loader, Walker
from kontextual_plugins.reading.writer import write

_FIELDS = {
    "author": "author",
    "description": "description",
    "keywords": "keywords",
    "generator": "generator",
    "dc.creator": "author",
    "og:title": "title",
    "og:description": "description",
    "article:published_time": "created",
    "article:modified_time": "modified",
    "dcterms.created": "created",
    "dcterms.modified": "modified",
}
_XML = re.compile(r"""\s*<\?xml|.{0,1000}?<html[^<>]*\sxmlns=["']""", re.DOTALL)
_XML_ONLY = re.compile(
    r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*+)(?<=/)>", re.DOTALL
)


def read_page(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document, walker, data = DocumentBuilder(source, info), Walker(), source.read()
    encoding = source.options.get("encoding") or marked_codec(data) or markup_codec(data)
    markup = decode(source, document, data, encoding)
    write_page(document, walker, parse(markup, xml=source.media_type != "text/html"))
    return document.build()


def read_html(markup: str) -> list[Item]:
    """The content of a fragment that another format holds."""
    return Walker().read(parse(markup))


def parse(markup: str, xml: bool = False) -> LexborHTMLParser:
    """Parse as a browser does, which also forgives XHTML that is not well-formed."""
    if xml or _XML.match(markup):
        markup = _XML_ONLY.sub(_as_html, markup)
    check_depth(markup)
    return LexborHTMLParser(markup)


def write_page(
    document: DocumentBuilder, walker: Walker, tree: LexborHTMLParser, load: Loader | None = None
) -> None:
    """Add a whole page, with its title and properties."""
    document.fields |= _fields(tree)
    items = walker.read(tree, load)
    headings = (p.plain() for p in paragraphs(items) if p.kind == "heading" and p.level == 1)
    document.title = document.fields.get("title") or next(headings, None)
    if tree.css_first("script") and not plain_text(items):
        document.unsupported("script", "The page shows nothing until its scripts run.")
    write(document, with_title(document.title, items))


def with_title(title: str | None, items: list[Item]) -> list[Item]:
    """Put a title that the content does not show above it, where a window would show it."""
    words = (title or "").casefold().split()
    shown = (p.plain().casefold().split() for p in paragraphs(items) if len(p.text) < 1000)
    return items if not title or words in shown else [Paragraph("header", title), *items]


def _as_html(found: re.Match[str]) -> str:
    """To an HTML parser, `<title/>` opens an element that never ends, and CDATA is a comment."""
    if found[2]:
        return f"<{found[2]}{found[3][:-1]}></{found[2]}>"
    return found[1].replace("&", "&amp;").replace("<", "&lt;")


def _fields(tree: LexborHTMLParser) -> dict[str, Any]:
    title, root = tree.css_first("title:not(svg *)"), tree.root
    found = [
        ("title", title.text() if title else None),
        ("language", root.attrs.get("lang") or root.attrs.get("xml:lang") if root else None),
    ]
    for meta in tree.css("meta[content]"):
        name = (meta.attrs.get("name") or meta.attrs.get("property") or "").lower()
        if name in _FIELDS:
            found.append((_FIELDS[name], meta.attrs.get("content")))
    fields: dict[str, Any] = {}
    for key, value in found:
        if text := " ".join(INVISIBLE.sub("", value or "").split()):
            fields.setdefault(key, text)
    return fields
