"""Read XML of any vocabulary: prose as paragraphs, and data as named values and tables."""

import re
from itertools import groupby

from lxml import etree

from kontextual_plugins.extractors.data.elements import Element, attributes, local, locate
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.extractors.data.xml_prose import BLOCKS, PARAGRAPHS, sentence
from kontextual_plugins.reading.plain import note_urls

# The names that JATS, DocBook, TEI, DITA and feeds have for these things.
_TITLES = {"title", "head", "article-title"}
_SECTIONS = re.compile(r"sec|section|sect\d|chapter|div\d?|topic|item|entry|channel|feed|article")
_WORKS = {"article", "book", "chapter", "topic", "TEI", "rss", "feed"}
_ESCAPED_HTML = re.compile(r"</(?:p|a|div|li|b|i|em|strong|span|h\d)>|<br ?/?>")
_MACHINERY = {"schemaLocation", "noNamespaceSchemaLocation", "space"}


class Tree:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._document = outline.document

    def write(self, element: Element, level: int, depth: int) -> None:
        """`level` is that of a list item here, and `depth` that of a heading."""
        name = local(element)
        if name == "table" and self._write_table(element):
            return
        is_text = len(element) == 0 or _is_mixed(element)
        if is_text and name in PARAGRAPHS:
            self._write_prose(element, depth)
        elif is_text or name == "math":
            self._write_value(element, name, level)
        else:
            self._write_children(element, name, level, depth)

    def _write_children(self, element: Element, name: str, level: int, depth: int) -> None:
        titles = (child for child in element if local(child) in _TITLES)
        title = next(titles, None) if _SECTIONS.fullmatch(name) else None
        if title is not None and (text := sentence(title)):
            self._document.heading(text, depth, locate(title))
            self._outline.item("", self._described(element), 1, locate(element, title))
            level, depth = 1, depth + 1
        elif name not in PARAGRAPHS:
            self._outline.item(name, self._described(element), level, locate(element))
            level += 1
        for child_name, group in groupby((c for c in element if c is not title), local):
            run = list(group)
            records = _records(run) if len(run) > 1 else []
            if not (records and self._outline.table(child_name, records, locate(run[0], run[-1]))):
                for child in run:
                    self.write(child, level, depth)

    def _write_prose(self, element: Element, depth: int) -> None:
        """A paragraph, and after it the tables, figures and lists that stand inside it."""
        inner = [child for child in element if local(child) in BLOCKS]
        text = self._outline.readable(sentence(element, without=set(inner)))
        block = self._document.paragraph(text, locate(element))
        targets = {attributes(child).get("href", ""): child for child in element.iter()}
        for target, child in targets.items():
            if target:
                self._document.link(target, sentence(child), block=block)
        note_urls(self._document, text, block, known=targets)
        for child in inner:
            self.write(child, 1, depth)

    def _write_value(self, element: Element, name: str, level: int) -> None:
        if len(element) == 0 and _ESCAPED_HTML.search(element.text or ""):
            self._write_html(element.text or "")
            return
        text, described = self._outline.readable(sentence(element)), self._described(element)
        value = f"{text} ({described})" if text and described else text or described
        self._outline.item(name, value, level, locate(element))

    def _write_html(self, markup: str) -> None:
        """Feeds carry their articles as escaped HTML."""
        from kontextual_plugins.reading.html.page import read_html
        from kontextual_plugins.reading.writer import write

        write(self._document, read_html(markup))

    def _write_table(self, table: Element) -> bool:
        """Write a table of rows and cells; False if the element is something else."""
        if not any(local(row) == "tr" for part in table for row in (part, *part)):
            return False
        for element in table.iter():
            element.tag = local(element)
        self._write_html(etree.tostring(table, encoding="unicode", method="html", with_tail=False))
        return True

    def _described(self, element: Element) -> str:
        if not element.keys():
            return ""
        pairs = attributes(element).items()
        readable = self._outline.readable
        return ", ".join(f"{k}={readable(v)}" for k, v in pairs if v and k not in _MACHINERY)


def title_of(root: Element) -> str | None:
    """The title of an article, book or feed. In data, the first title is only a record's."""
    titles = root.iter("{*}article-title", "{*}title") if local(root) in _WORKS else iter(())
    return next(map(sentence, titles), None)


def _is_mixed(element: Element) -> bool:
    """Whether text stands between its children, which makes them part of a sentence."""
    between = "".join([element.text or "", *[child.tail or "" for child in element]])
    return bool(between.strip())


def _records(elements: list[Element]) -> list[dict[str, str]]:
    """The elements as rows of their attributes and children; none if any does not fit a row."""
    records = []
    for element in elements:
        record = attributes(element)
        if local(element) in PARAGRAPHS or (len(element) and _is_mixed(element)):
            return []
        for field in element if len(element) else [element]:
            name, text = local(field), " ".join((field.text or "").split())
            if len(field) or name in record or name in PARAGRAPHS or _ESCAPED_HTML.search(text):
                return []
            if field is not element:
                record |= {f"{name}.{key}": value for key, value in attributes(field).items()}
            if text or (field is not element and not field.attrib):
                record[name] = text
        records.append(record)
    return records
