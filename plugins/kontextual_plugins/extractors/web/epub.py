"""Read an EPUB book: its properties, then its chapters in the order of its spine."""

import posixpath
import re
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from lxml import etree

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.reading.charsets import decode, marked_codec, markup_codec
from kontextual_plugins.reading.content import (
    Item,
    Paragraph,
    Picture,
    blocks,
    damage,
    paragraphs,
    plain_text,
)
from kontextual_plugins.reading.html.page import parse, read_html, with_title
from kontextual_plugins.reading.html.walker import Walker
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.package import open_package, parse_xml, read_member
from kontextual_plugins.reading.writer import write

_DUBLIN_CORE = {
    "title": "title",
    "creator": "author",
    "contributor": "contributor",
    "subject": "keywords",
    "description": "description",
    "publisher": "publisher",
    "date": "created",
    "language": "language",
    "identifier": "identifier",
    "rights": "rights",
}
_DAMAGED = 0.9  # the most confidence in a book that has lost a part
_LISTS = ("author", "contributor", "keywords")
_PAGE = re.compile(r"\.x?html?$", re.IGNORECASE)
_OUTSIDE = re.compile(r"[A-Za-z][\w+.-]*:")


class _Book:
    """The members of the zip, which sloppy books refer to in another letter case."""

    def __init__(self, source: Source, document: DocumentBuilder) -> None:
        self._source = source
        self._document = document
        self.losses: list[str] = []
        self._zip = open_package(source, self.losses)
        self._members = {name.lower(): name for name in self._zip.namelist()}

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._members

    def xml(self, path: str) -> Element:
        return parse_xml(self._read(path).lstrip(), self.losses, f"part {path}")

    def text(self, path: str) -> str:
        data = self._read(path)
        encoding = marked_codec(data) or markup_codec(data) or "utf-8"
        return decode(self._source, self._document, data, encoding)

    def resource(self, base: str, reference: str | None) -> bytes:
        """A style sheet or picture. The text can do without one that is lost."""
        try:
            return self._read(_resolve(base, reference))
        except ExtractionError:
            return b""

    def package(self) -> tuple[str, Element]:
        """Where the list of the book's contents is, and the list."""
        paths = [name for name in self._members.values() if name.lower().endswith(".opf")]
        with suppress(ExtractionError):
            roots = self.xml("META-INF/container.xml").iter("{*}rootfile")
            paths = [_resolve("", root.get("full-path")) for root in roots] + paths
        for path in paths:
            if path in self:
                return path, self.xml(path)
        if not self.losses:
            raise ExtractionError("extraction.corrupt", "The book has no package document (.opf).")
        # It went with the end of the file, so the chapters come as they are stored.
        package = etree.Element("package")
        for name in filter(_PAGE.search, self._members.values()):
            etree.SubElement(package, "item", id=name, href=quote(name))
            etree.SubElement(package, "itemref", idref=name)
        return "", package

    def encrypted(self) -> set[str]:
        if "META-INF/encryption.xml" not in self:
            return set()
        references = self.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        return {_resolve("", reference.get("URI")) for reference in references}

    def _read(self, path: str) -> bytes:
        if path not in self:
            raise ExtractionError("extraction.corrupt", "It is missing from the book.")
        member = self._zip.getinfo(self._members[path.lower()])
        data = read_member(self._zip, member, self._source, self.losses)
        if member.file_size and not data:
            raise ExtractionError("extraction.corrupt", self.losses.pop())
        return data


def read_book(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document, walker = DocumentBuilder(source, info), Walker()
    book = _Book(source, document)
    base, package = book.package()
    document.fields = _fields(package)
    document.title = document.fields.get("title")
    items = {item.get("id"): item for item in package.iter("{*}item")}
    spine = [items.get(reference.get("idref")) for reference in package.iter("{*}itemref")]
    chapters = {_resolve(base, item.get("href")): item for item in spine if item is not None}
    if not book.encrypted().isdisjoint(chapters):
        hint = "Use a copy of the book that is free of DRM."
        raise ExtractionError("extraction.encrypted", "The book is locked by DRM.", hint)
    labels = _labels(book, base, list(items.values()))
    content: list[Item] = []
    lost = 0
    for path, item in chapters.items():
        if item.get("media-type", "").startswith("image/") and not path.endswith(".svg"):
            content.append(Picture(path, partial(book.resource, base, item.get("href"))))
            continue
        try:
            found = walker.read(parse(book.text(path), xml=True), partial(book.resource, path))
            content += _chapter(found, labels.get(path))
        except ExtractionError as error:
            if error.diagnostic.code == "source.too_large":
                raise
            lost += 1
            content.append(damage(f"The chapter {path} was not read. {error}", "chapter"))
    if lost == len(chapters):
        raise ExtractionError("extraction.corrupt", "None of the book's chapters can be read.")
    write(
        document, [*with_title(document.title, content), *map(damage, dict.fromkeys(book.losses))]
    )
    confidence = round(1 - lost / len(chapters), 2)
    return document.build(confidence=min(confidence, _DAMAGED if book.losses else 1))


def _chapter(items: list[Item], label: str | None) -> list[Item]:
    for block in blocks(items):
        # A path inside the book would be taken for a file that lies beside it.
        block.links = [link for link in block.links if _OUTSIDE.match(link.target)]
    first = next((block for block in blocks(items) if block.plain()), None)
    if not (label and first) or any(found.kind == "heading" for found in paragraphs(items)):
        return items
    # Converted books style a paragraph as the heading, or show none.
    is_label = first.plain().casefold().split() == label.casefold().split()
    if is_label and isinstance(first, Paragraph) and first.kind == "paragraph":
        first.kind = "heading"
        return items
    return [Paragraph("heading", label), *items]


def _labels(book: _Book, base: str, items: list[Element]) -> dict[str, str]:
    """The name of each chapter in the table of contents."""
    labels: dict[str, str] = {}
    for item in items:
        path = _resolve(base, item.get("href"))
        try:
            if "nav" in item.get("properties", "").split():
                contents = parse(book.text(path), xml=True).css_first("nav")
                anchors = contents.css("a") if contents else []
                entries = [(anchor.attrs.get("href"), anchor.text()) for anchor in anchors]
            elif item.get("media-type") == "application/x-dtbncx+xml":
                entries = [
                    (content.get("src"), point.findtext("{*}navLabel/{*}text") or "")
                    for point in book.xml(path).iter("{*}navPoint")
                    for content in point.findall("{*}content")
                ]
            else:
                continue
        except ExtractionError:
            continue  # The chapters can be read without their names.
        for target, label in entries:
            labels.setdefault(_resolve(path, target), " ".join(label.split()))
    return labels


def _fields(package: Element) -> dict[str, Any]:
    found: dict[str, list[str]] = {}
    for element in package.iter("{http://purl.org/dc/elements/1.1/}*", "{*}meta"):
        key = _DUBLIN_CORE.get(element.tag.rpartition("}")[2].lower())
        key = "modified" if element.get("property") == "dcterms:modified" else key
        if key and (value := " ".join((element.text or "").split())):
            found.setdefault(key, []).append(value)
    fields = {key: "; ".join(all_) if key in _LISTS else all_[0] for key, all_ in found.items()}
    if "<" in fields.get("description", ""):
        fields["description"] = plain_text(read_html(fields["description"]))
    return fields


def _resolve(base: str, reference: str | None) -> str:
    path = unquote((reference or "").partition("#")[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), path)).lstrip("/")
