"""Turn a Markdown parser's events into the content model. Both extractors end here."""

import re
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from kontextual import DocumentBuilder, LinkKind, Locator, NormalizedDocument
from kontextual_plugins.reading.content import (
    Item,
    Link,
    Note,
    Paragraph,
    Picture,
    Table,
    Unread,
    blocks,
    plain_text,
)
from kontextual_plugins.reading.grid.links import typed_links
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Run, spell
from kontextual_plugins.reading.picture_bytes import from_base64
from kontextual_plugins.reading.writer import write

if TYPE_CHECKING:
    from kontextual_plugins.reading.html.walker import Walker

Lines = tuple[int, int]

_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.S)
_INCLUDE = re.compile(r"""\s*mkt:include\b[^>]*?\bpath=["']([^"']+)""")
_TAG = re.compile(r"</?([A-Za-z][\w-]*)")
# Any other tag in a line is most likely prose, as in `List<String>` or `<your name>`.
_HTML_TAGS = re.compile(
    "a|abbr|b|big|center|cite|code|del|details|div|em|font|h[1-6]|i|img|ins|kbd|li|mark|ol|p"
    "|picture|pre|q|s|samp|small|source|span|strike|strong|sub|summary|sup|t[dhrt]|table|u|ul|var"
)
_MARKS = {
    **dict.fromkeys(("del", "s", "strike"), ("struck", True)),
    "sub": ("script", LOWERED),
    "sup": ("script", RAISED),
}


class Events:
    """Call `begin` and `end` for each element, and `text` and `html` for what is inside.

    The elements are heading, paragraph, code, list, item, quote, note, table, row, cell, link and
    image. The text of a tight list's item may come without a paragraph.
    """

    def __init__(self, document: DocumentBuilder) -> None:
        self._document = document
        self._items: list[Item | Locator] = []
        self._runs: list[Run] = []
        self._marks = PLAIN
        self._starts: dict[str, int] = {}  # the first run of an open `math` or `ruby`
        self._objects: list[Item] = []
        self._links: list[Link] = []
        self._lines: Lines = (1, 1)
        self._containers: list[tuple[str, Lines]] = []
        self._numbers: list[int | None] = []  # the next number of each open list
        self._marker: str | None = None
        self._open_links: list[tuple[str, int]] = []  # target, and where its text starts
        self._rows: list[list[str]] = []
        self._detail: Any = None
        self._walker: Walker | None = None

    def begin(self, element: str, detail: Any, lines: Lines) -> None:
        """`detail` is a level, language, first number, footnote label or link target."""
        if element in ("link", "image"):
            self._open_links.append((detail, len(self._runs)))
        elif element == "row":
            self._rows.append([])
        elif element != "cell":
            self._flush_before(lines)
            self._detail = detail
            self._begin_container(element, detail, lines)

    def end(self, element: str) -> None:
        if element in ("link", "image"):
            self._end_link("link" if element == "link" else "image")
        elif element == "cell":
            self._rows[-1].append(self._take().strip())
        elif element == "table":
            self._write(Table(self._rows, 1))
            self._rows = []
        elif element == "heading":
            self._write(Paragraph("heading", self._take(), level=self._detail))
        elif element == "code":
            self._write(Paragraph("code", self._take(), language=self._detail or None))
        elif element == "list":
            self._numbers.pop()
        elif element != "row":
            self._flush()
            if element != "paragraph":
                self._containers.pop()
        if element in ("heading", "paragraph", "code", "table", "list") and self._containers:
            last = self._containers[-1][1][1]  # for any text of a tight item that follows
            self._lines = (min(self._lines[1] + 1, last), last)

    def text(self, text: str) -> None:
        self._runs.append(Run(text, self._marks))

    def overflow(self, rest: str) -> None:
        """Keep what a row holds past the header's last column, which parsers drop.

        The usual cause is a `|` in a cell that was not escaped, so it goes on that cell.
        """
        if rest := rest.strip(" \t\n|"):
            self._rows[-1][-1] += f" | {rest}"

    def inline_html(self, markup: str) -> None:
        tag = _TAG.match(markup)
        name = tag[1].lower() if tag else ""
        if name in ("br", "li", "p"):
            self.text("\n")
        elif name in ("a", "img") and "=" in markup:
            parts = self._read_html(markup + ("link</a>" if name == "a" else ""))
            links = [link for part in blocks(parts) for link in part.links]
            self._objects += [part for part in parts if isinstance(part, Picture)]
            self._links += links if name == "img" else [Link(link.target) for link in links]
            self.text(plain_text(parts) if name == "img" else "")
        elif name in _MARKS:
            mark, value = _MARKS[name]
            value = getattr(PLAIN, mark) if markup.startswith("</") else value
            self._marks = replace(self._marks, **{mark: value})
        elif tag and not _HTML_TAGS.fullmatch(name):
            self.text(markup)
            if name in ("math", "ruby"):
                self._read_whole(name, is_end=markup.startswith("</"))
        elif comment := _COMMENT.match(markup):
            self._items.append(Unread("comment", f"A comment within a line: {comment[1].strip()}"))

    def _read_whole(self, name: str, is_end: bool) -> None:
        """The markup of a formula or of ruby stands as text until its end shows it to be one."""
        if not is_end:
            self._starts[name] = len(self._runs) - 1
        elif (start := self._starts.pop(name, None)) is not None:
            parts = self._read_html("".join(run.text for run in self._runs[start:]))
            self._runs[start:] = [Run(plain_text(parts), self._marks)]
            self._objects += [part for part in parts if isinstance(part, Note)]

    def html(self, markup: str, lines: Lines) -> None:
        """Add a block of raw HTML."""
        self._flush_before(lines)
        if (shown := _COMMENT.sub("", markup)).strip():
            for item in self._read_html(shown):
                self._write(item)
        for comment in _COMMENT.findall(markup):
            if include := _INCLUDE.match(comment):
                self._write(Paragraph("paragraph", links=[Link(include[1], kind="embedded")]))
                self._write(Unread("include", f"{include[1]} was not included."))
            else:
                text = plain_text(self._read_html(comment)) if "</" in comment else comment
                self._items += Locator(lines=lines), Paragraph("comment", text)

    def build(self) -> NormalizedDocument:
        document = self._document
        if isinstance(title := document.fields.get("title"), str | int):
            document.title = str(title)
        write(document, self._items)
        return document.build()

    def _begin_container(self, element: str, detail: Any, lines: Lines) -> None:
        if element == "list":
            self._numbers.append(detail)
        elif element in ("item", "quote", "note"):
            self._containers.append((element, lines))
        if element == "item":
            number = self._numbers[-1]
            self._marker = None if number is None else f"{number}."
            self._numbers[-1] = None if number is None else number + 1
        elif element == "note":
            self._marker = f"[{detail}]"

    def _end_link(self, kind: LinkKind) -> None:
        target, start = self._open_links.pop()
        if target.startswith("data:"):
            self._objects.append(Picture(load=lambda: from_base64(target.partition(",")[2])))
        else:
            self._links.append(Link(target, spell(self._runs[start:]), kind))

    def _flush_before(self, lines: Lines) -> None:
        first = self._lines[0]
        self._lines = (first, max(first, lines[0] - 1))
        self._flush()
        self._lines = lines

    def _flush(self) -> None:
        """Write the running text as what its container makes it."""
        text = self._take()
        if not (text.strip() or self._links or self._objects):
            return
        container = self._containers[-1][0] if self._containers else None
        marker, self._marker = self._marker, None
        if container == "item":
            self._write(Paragraph("list_item", text, level=len(self._numbers), marker=marker))
        elif container == "note":
            self._write(Paragraph("note", f"{marker} {text}" if marker else text))
        elif [(link.kind, link.text) for link in self._links] == [("image", text)]:
            self._write(Paragraph("image", text))
        else:
            self._write(Paragraph("quote" if container else "paragraph", text))

    def _write(self, item: Item) -> None:
        self._items += Locator(lines=self._lines), item, *self._objects
        self._objects = []
        if not isinstance(item, Paragraph | Table):
            return
        item.links, self._links = self._links + item.links, []
        if isinstance(item, Paragraph) and item.kind == "heading" and item.level == 1:
            self._document.title = self._document.title or item.text
        if isinstance(item, Table) or (item.kind != "code" and "://" in item.text):
            known = {link.target for link in item.links}
            typed = typed_links(item.rows if isinstance(item, Table) else [[item.text]])
            item.links += [Link(url) for url in typed if url not in known]

    def _take(self) -> str:
        runs, self._runs, self._marks = self._runs, [], PLAIN
        self._starts.clear()
        return spell(runs)

    def _read_html(self, markup: str) -> list[Item]:
        from kontextual_plugins.reading.html.page import parse
        from kontextual_plugins.reading.html.walker import Walker

        self._walker = self._walker or Walker()
        return self._walker.read(parse(markup))
