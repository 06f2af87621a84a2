"""Turn the content model into a document. What all formats do alike is decided here."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractionError, Locator, NormalizedDocument
from kontextual_plugins.reading.content import (
    DAMAGE,
    Embedded,
    Item,
    Link,
    Note,
    Paragraph,
    Picture,
    Table,
    Unread,
    damage,
    merged,
)
from kontextual_plugins.reading.symbols import visible

# With less text than this for each unread picture or object, those are likely the real content.
_CHARACTERS_PER_UNREAD = 100
_MOSTLY_READ, _MOSTLY_UNREAD = 0.9, 0.6
# What templates and libraries leave in the title property, in several languages.
_STOCK_TITLE = re.compile(
    r"(Pr[eé]senta\w+ (\w\w )?|Apresentação do |Презентация )PowerPoint"
    r"|PowerPoint[ -](Pr[eä]sent\w+|演示文稿|プレゼンテーション)"
    r"|Word Document|(Slide|Folie|Diapositiv[ae]) 1"
)


class Writer:
    """Writes items into `document`, at the place that `locator` names.

    Notes wait until their list has ended, endnotes until the footers, and a header or footer that
    has been written is left out.
    """

    def __init__(self, document: DocumentBuilder) -> None:
        self.document = document
        self.locator: Locator | None = None
        self.shown_title: str | None = None
        self._pictures: set[tuple[str, Locator | None]] = set()
        self._has_text: dict[bytes, bool] = {}  # by a picture's digest
        self._in_list = False
        self._waiting: list[tuple[Note, Locator | None]] = []
        self._endnotes: list[Note] = []
        self._margins: set[object] = set()
        self._unread: Counter[tuple[Unread, Locator | None]] = Counter()
        self._reported: set[object] = set()
        self.unread_count = 0
        self._has_warned = False

    def write(self, items: Iterable[Item | Locator]) -> None:
        """Write a whole body, slide or sheet. A locator among the items moves on to that place."""
        for item in items:
            if isinstance(item, Locator):
                self.locator = item
            else:
                self._add(item)
        self._end_body()
        self._report()

    def unread(self, kind: str, message: str) -> None:
        self.write([Unread(kind, message)])

    def finish(self, losses: list[str] | None = None) -> NormalizedDocument:
        """An office document, with its title, and a confidence that falls with what is unread.

        `losses` tell of damage to the file. If nothing else is left of it, that is an error.
        """
        self.locator = None
        self.write(map(damage, dict.fromkeys(losses or ())))
        title = str(self.document.fields.get("title", ""))
        is_own = title and not _STOCK_TITLE.fullmatch(title)
        self.document.title = title if is_own else self.shown_title
        built = self.document.build()
        if not built.unsupported:
            return built
        if losses and not built.text and all(entry.code == DAMAGE for entry in built.unsupported):
            raise ExtractionError(DAMAGE, losses[0])
        unread = max(self.unread_count, len(built.unsupported))
        mostly_text = len(built.text) >= _CHARACTERS_PER_UNREAD * unread
        confidence = _MOSTLY_READ if mostly_text else _MOSTLY_UNREAD
        return replace(built, confidence=min(built.confidence, confidence))

    def _add(self, item: Item) -> None:
        if isinstance(item, Paragraph):
            self._paragraph(item)
        elif isinstance(item, Table):
            self._table(item)
        elif isinstance(item, Note):
            self._place_note(item)
        elif isinstance(item, Picture):
            self._picture(item)
        elif isinstance(item, Embedded):
            self.document.attach(item.name, item.data)
            self.document.link(item.name, kind="embedded")
        else:
            self._unread[item, self.locator] += 1

    def _paragraph(self, paragraph: Paragraph) -> None:
        document, kind, block = self.document, paragraph.kind, None
        if kind != "code":
            paragraph.text = visible(paragraph.text)
            paragraph.marker = paragraph.marker and visible(paragraph.marker)
        if paragraph.text and not paragraph.text.isspace():
            if kind != "list_item":
                self._end_list()
            self._in_list, locator = kind == "list_item", self._locator(paragraph.hidden)
            if kind == "heading":
                block = document.heading(paragraph.plain(), paragraph.level, locator)
            elif kind == "list_item":
                block = document.list_item(
                    paragraph.text, paragraph.level, paragraph.marker, locator
                )
            elif kind == "code":
                block = document.code(paragraph.text, paragraph.language, locator)
            else:
                block = document.block(kind, paragraph.plain(), locator)
            if paragraph.is_title and not self.shown_title:
                self.shown_title = paragraph.text
        if paragraph.links:
            self._links(paragraph.links, block)

    def _table(self, table: Table) -> None:
        self._end_list()
        has_header = bool(table.header_lines and table.rows)
        block = self.document.table(
            table.rows[has_header:],
            table.rows[0] if has_header else None,
            name=table.name,
            header_rows=max(table.header_lines - 1, 0),
            spans=table.spans,
            locator=self._locator(table.hidden),
        )
        self._links(table.links, block)

    def _picture(self, picture: Picture) -> None:
        if picture.name and (picture.name, self.locator) in self._pictures:
            return
        self._pictures.add((picture.name, self.locator))
        if not self._recognise(picture):
            what = f"The picture {picture.name}" if picture.name else "A picture"
            self._add(Unread("image", f"{what} was not read."))

    def _recognise(self, picture: Picture) -> bool:
        """With OCR on, write a picture's text, once however often it is shown. An icon has none."""
        source = self.document.source
        if picture.load is None or not (language := source.ocr_language()):
            return False
        from kontextual_plugins.reading.ocr import picture_text

        try:
            data = picture.load()
        except ExtractionError:
            return False
        if (digest := hashlib.sha256(data).digest()) not in self._has_text:
            text = picture_text(data, source)
            self._has_text[digest] = bool(text)
            if text:
                self.document.metadata["ocr"] = {"engine": "tesseract", "language": language}
                self._paragraph(Paragraph("image", text, hidden=picture.hidden))
        return self._has_text[digest]

    def _links(self, links: list[Link], block: int | None) -> None:
        for link in links:
            self.document.link(visible(link.target), visible(link.text), link.kind, block)

    def _locator(self, hidden: bool) -> Locator | None:
        return replace(self.locator or Locator(), hidden=True) if hidden else self.locator

    def _place_note(self, note: Note) -> None:
        if note.for_the_end:
            self._endnotes.append(note)
        elif note.kind == "footer":
            self._end_body()
            self._note(note)
        elif self._in_list:
            self._waiting.append((note, self.locator))
        else:
            self._note(note)

    def _note(self, note: Note) -> None:
        paragraph, rest = merged(note.kind, note.items)
        if note.kind in ("header", "footer") and (paragraph.text or paragraph.links):
            key = paragraph.text, *paragraph.links
            if key in self._margins:
                paragraph = Paragraph(note.kind)
                rest = [item for item in rest if not isinstance(item, Picture) or item.name]
            self._margins.add(key)
        paragraph.marker, paragraph.hidden = note.label, note.hidden
        for item in paragraph, *rest:
            self._add(item)

    def _end_list(self) -> None:
        self._in_list = False
        if self._waiting:
            waiting, self._waiting, locator = self._waiting, [], self.locator
            for note, self.locator in waiting:
                self._note(note)
            self.locator = locator

    def _end_body(self) -> None:
        self._end_list()
        while self._endnotes:
            endnotes, self._endnotes, self.locator = self._endnotes, [], None
            for note in endnotes:
                self._note(note)

    def _report(self) -> None:
        """One entry for all unread things that are alike, and one warning for all damage."""
        for key, count in self._unread.items():
            if key not in self._reported:
                self._reported.add(key)
                self.unread_count += count
                unread, locator = key
                message = visible(unread.message) + (f" There are {count:,}." if count > 1 else "")
                self.document.unsupported(unread.kind, message, locator, unread.code)
                if unread.code == DAMAGE and not self._has_warned:
                    self._has_warned = True
                    hint = "The rest was read. Restore the file, or repair it in its program."
                    self.document.warn(DAMAGE, message, hint)
        self._unread.clear()


def write(document: DocumentBuilder, items: Iterable[Item | Locator]) -> None:
    """Write items that have nothing to do with any others, such as a mail's body."""
    Writer(document).write(items)
