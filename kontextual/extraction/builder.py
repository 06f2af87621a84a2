"""Assemble a document block by block, so that no extractor has to count characters."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

from kontextual.extraction.columns import ColumnGuess
from kontextual.extraction.rows import FEW, Row, Rows, batches, widths_of
from kontextual.extraction.source import Attachment, Source
from kontextual.extraction.totals import total_rows
from kontextual.model.diagnostic import diagnose
from kontextual.model.document import (
    Block,
    BlockKind,
    Checksum,
    Column,
    Depth,
    Link,
    LinkKind,
    Locator,
    NormalizedDocument,
    Producer,
    Span,
    Table,
    Unsupported,
)
from kontextual.model.plugin import ExtractorInfo

METADATA_CONFIDENCE = 0.1


class DocumentBuilder:
    """Add blocks in reading order, then call `build`.

    Each method that adds a block returns its index, or None if it was blank and so left out.
    Set `title`, and fill `fields` (the file's own properties), `metadata` (how it was read) and
    `provenance` (anything that depends on the path) with JSON values.
    """

    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.title: str | None = None
        self.fields: dict[str, Any] = {}
        self.metadata: dict[str, Any] = {}
        self.provenance = source._findings.provenance
        self.source = source
        self._info = info
        self._texts: list[str] = []
        self._length = 0
        self._blocks: list[Block] = []
        self._tables: list[Table] = []
        self._links: list[Link] = []
        self._unsupported: list[Unsupported] = []
        self._open_headings: list[tuple[int, int]] = []  # level and index
        self._open_items: list[tuple[int, int]] = []
        self._place: tuple[int | None, str | None] = None, None  # slide and sheet

    def heading(self, text: str, level: int = 1, locator: Locator | None = None) -> int | None:
        return self._add("heading", " ".join(text.split()), locator, level=level)

    def paragraph(self, text: str, locator: Locator | None = None) -> int | None:
        return self._add("paragraph", text.strip(), locator)

    def list_item(
        self, text: str, level: int = 1, marker: str | None = None, locator: Locator | None = None
    ) -> int | None:
        """Add an item. `marker` is its number as shown, such as `2.`; a bullet has none."""
        text = text.strip()
        numbered = f"{marker} {text}" if marker and text else text
        return self._add("list_item", numbered, locator, level=level, marker=marker or None)

    def code(
        self, text: str, language: str | None = None, locator: Locator | None = None
    ) -> int | None:
        return self._add("code", text.strip("\r\n").rstrip(), locator, language=language)

    def block(self, kind: BlockKind, text: str, locator: Locator | None = None) -> int | None:
        """Add a quote, note, comment, header, footer, caption, equation or an image's alt text."""
        return self._add(kind, text.strip(), locator)

    def table(
        self,
        rows: Iterable[list[str]],
        header: Sequence[str] | None = None,
        *,
        name: str | None = None,
        header_rows: int = 0,
        spans: Iterable[Span] = (),
        locator: Locator | None = None,
        shown: Iterable[list[str]] | None = None,
        hidden_rows: Iterable[int] = (),
        hidden_columns: Iterable[int] = (),
    ) -> int | None:
        """Add a table. Short rows are padded; the first `header_rows` continue the header.

        `shown` is the header and the rows for the text, where cells show other than they hold.
        For a table that may be very long, pass `Rows`.
        """
        grid = rows if isinstance(rows, Rows) and len(rows) >= FEW else [*rows]
        widths = widths_of(grid)
        width = max([len(header or ()), *widths])
        if widths - {width}:
            grid = type(grid)(_padded(row, width) for row in grid)
        names = _padded(list(header or ()), width)
        totals = total_rows(grid, header_rows)
        guesses = [ColumnGuess(position) for position in range(width)]
        # One pass gives both the types and the text, as packed rows are unpacked for it.
        passing = _guessing(guesses, grid, no_data={*range(header_rows), *totals})
        if shown is None:
            text = _text(passing if header is None else chain([[names]], passing))
        else:
            deque(passing, maxlen=0)
            text = _text([shown])
        index = self._add("table", text, locator)
        if index is None:
            return None
        columns = [Column(name, guess.type) for name, guess in zip(names, guesses, strict=True)]
        self._tables.append(
            Table(
                block=index,
                name=name,
                header=None if header is None else names,
                header_rows=header_rows,
                rows=cast("list[Row]", grid),  # `Rows` become a list on their way through JSON.
                columns=tuple(columns),
                row_count=len(grid),
                spans=tuple(spans),
                total_rows=tuple(totals),
                hidden_rows=tuple(hidden_rows),
                hidden_columns=tuple(hidden_columns),
            )
        )
        return index

    def link(
        self, target: str, text: str = "", kind: LinkKind = "link", block: int | None = None
    ) -> None:
        """Note a link. `block` is the index of the block that it stands in."""
        if target := target.strip():
            self._links.append(Link(target, " ".join(text.split()), kind, block))

    def unsupported(
        self,
        kind: str,
        message: str,
        locator: Locator | None = None,
        code: str = "extraction.not_read",
    ) -> None:
        """Note something that was seen and not read, such as an `image`, `object` or `macro`."""
        self._unsupported.append(Unsupported(kind, code, message, locator))

    def warn(self, code: str, message: str, hint: str | None = None) -> None:
        """Tell the user of a doubt. It goes to the job and to `explain`, not into the document."""
        self.source._findings.warnings.append(diagnose(code, message, hint, "warning"))

    def attach(self, name: str, data: bytes, media_type: str | None = None) -> None:
        """Hand over an attachment or member, which the engine extracts as a child asset."""
        findings, limits = self.source._findings, self.source.limits
        findings.attachments.append(Attachment(name, data, media_type))
        findings.attached_size += len(data)
        limits.check_container(len(findings.attachments), findings.attached_size)

    def build(self, depth: Depth | None = None, confidence: float = 1.0) -> NormalizedDocument:
        """The finished document. With nothing read but something `unsupported`, it is metadata."""
        if self._unsupported and not self._blocks:
            depth, confidence = "metadata", min(confidence, METADATA_CONFIDENCE)
        return NormalizedDocument(
            media_type=self.source.media_type,
            title=" ".join((self.title or "").split()) or None,
            text="".join(self._texts),
            blocks=tuple(self._blocks),
            tables=tuple(self._tables),
            links=tuple(self._links),
            fields=self.fields,
            depth=depth or self._info.depth,
            confidence=confidence,
            unsupported=tuple(self._unsupported),
            source=Checksum(self.source.sha256, self.source.size),
            extractor=Producer(self._info.name, self._info.version, self.metadata),
        )

    def _add(
        self,
        kind: BlockKind,
        text: str,
        locator: Locator | None,
        level: int | None = None,
        marker: str | None = None,
        language: str | None = None,
    ) -> int | None:
        if not text or text.isspace():
            return None
        if locator and (locator.slide or locator.sheet):
            self._enter(locator.slide, locator.sheet)
        index = len(self._blocks)
        if index:
            gap = "\n" if kind == "list_item" and self._open_items else "\n\n"
            self._texts.append(gap)
            self._length += len(gap)
        start = self._length
        self._texts.append(text)
        self._length += len(text)
        parent = self._nest(kind, level, index)
        self._blocks.append(
            Block(kind, start, self._length, level, parent, locator, marker, language)
        )
        return index

    def _enter(self, slide: int | None, sheet: str | None) -> None:
        """What stands on a slide or sheet is never under a heading or item of the one before."""
        if (slide, sheet) != self._place:
            self._place = slide, sheet
            self._open_headings.clear()
            self._open_items.clear()

    def _nest(self, kind: BlockKind, level: int | None, index: int) -> int | None:
        """Close what this block ends, open it if it can have children, and give its parent."""
        if kind != "list_item":
            self._open_items.clear()
        peers = self._open_items if kind == "list_item" else self._open_headings
        while level and peers and peers[-1][0] >= level:
            peers.pop()
        above = self._open_items or self._open_headings
        parent = above[-1][1] if above else None
        if level:
            peers.append((level, index))
        return parent


def _padded(row: Row, width: int) -> Row:
    return row if len(row) == width else row + [""] * (width - len(row))


def _guessing(
    guesses: list[ColumnGuess], grid: list[Row] | Rows, no_data: set[int]
) -> Iterator[list[Row]]:
    """The rows in batches. The guesses see each on its way, but for the rows that are no data."""
    start = 0
    for batch in batches(grid):
        data = batch
        if no_data:
            data = [row for place, row in enumerate(batch, start) if place not in no_data]
        for guess in guesses:
            guess.add(data)
        start += len(batch)
        yield batch


def _text(parts: Iterable[Iterable[Row]]) -> str:
    # Unlike a list of small texts, one buffer gives its memory back to the system.
    buffer = bytearray()
    for rows in parts:
        lines = "\n".join([line.rstrip("\t") for line in map("\t".join, rows)])
        buffer += f"{lines}\n".encode(errors="surrogatepass")
    del buffer[-1:]
    return buffer.decode(errors="surrogatepass")
