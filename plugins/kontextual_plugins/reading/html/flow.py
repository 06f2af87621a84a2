"""Gather running text into blocks, as a browser fills lines."""

import re

from msgspec import Struct

from kontextual import BlockKind
from kontextual_plugins.reading.passages import Link, Passage

# Control characters, and those that only steer layout. Newsletters pad with runs of joiners.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u200b\u2060\ud800-\udfff\ufeff]"
    "|(?<![^\\s\u034f])[\u200c\u200d]+"
)


class Item(Struct):
    """An open list item. `part` is the block that took its marker."""

    level: int
    marker: str | None
    part: Passage | None = None


class Flow:
    """The blocks of a page or table cell so far, and the text of the next one."""

    def __init__(self) -> None:
        self.parts: list[Passage] = []
        self.kind: BlockKind = "paragraph"
        self.level = 1
        self.language: str | None = None
        self.item: Item | None = None
        self.pieces: list[str] = []
        self.links: list[Link] = []
        self._anchor: tuple[str, int] | None = None  # its target, and its first piece

    def line_break(self) -> None:
        """Break the line. An empty line ends a paragraph."""
        last = next((piece for piece in reversed(self.pieces) if piece.strip(" \xa0")), "")
        if last == "\n" and self.kind not in ("code", "heading"):
            self.end_block()
        else:
            self.pieces.append("\n")

    def start_link(self, target: str) -> None:
        self.end_link()
        self._anchor = target, len(self.pieces)

    def end_link(self) -> None:
        if self._anchor is None:
            return
        (target, start), self._anchor = self._anchor, None
        text = INVISIBLE.sub("", "".join(self.pieces[start:])).strip()
        if "#" in target and text in ("", "#", "¶", "§", "🔗", "\uf0c1"):
            del self.pieces[start:]  # the permalink that site generators put beside a heading
        else:
            self.links.append(Link(target, text))

    def end_block(self) -> None:
        if not self.pieces and not self.links:
            return
        if self._anchor and "".join(self.pieces[self._anchor[1] :]).strip():
            self.end_link()
        elif self._anchor:
            self._anchor = self._anchor[0], 0
        text = INVISIBLE.sub("", "".join(self.pieces))
        if self.kind != "code":
            text = "\n".join(filter(None, [" ".join(line.split()) for line in text.split("\n")]))
        if text.strip():
            self._add(Passage(self.kind, text, self.links, self.level, language=self.language))
        elif self.links:
            self.parts.append(Passage("paragraph", "", self.links))
        self.pieces, self.links = [], []

    def _add(self, part: Passage) -> None:
        item, last = self.item, self.parts[-1] if self.parts else None
        if item and part.kind in ("paragraph", "quote", "header", "footer"):
            if last and last is item.part and last.kind == "list_item" and len(last.text) < 10_000:
                last.text += "\n" + part.text
                last.links += part.links
                return
            if item.part is None or (last and last.kind == "list_item"):
                part.kind, part.level = "list_item", item.level
                part.marker = None if item.part else item.marker
                item.part = part
        elif item and item.part is None and part.kind in ("heading", "note"):
            item.part = part
            part.text = f"{item.marker} {part.text}" if item.marker else part.text
        elif part.kind == "paragraph" and any(
            link.kind == "image" and link.text == part.text for link in part.links
        ):
            part.kind = "image"
        self.parts.append(part)
