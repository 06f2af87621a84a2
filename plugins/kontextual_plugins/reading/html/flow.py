"""Gather running text into blocks, as a browser fills lines."""

import re

from msgspec import Struct

from kontextual import BlockKind
from kontextual_plugins.reading.content import Item, Link, Paragraph
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.marks import spell
from kontextual_plugins.reading.roles import Role

# Control characters, and those that only steer layout. Newsletters pad with runs of joiners.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u200b\u2060\ud800-\udfff\ufeff]"
    "|(?<![^\\s\u034f])[\u200c\u200d]+"
)
# Stands where a margin sets text apart. It is a space between words, and nothing before a comma.
GAP = "\ufdd0"

_PARTING_GAP = re.compile(rf"(?<![(\[“‘$#@/{GAP}]){GAP}++(?![,;:!?)\]”’%]|'s\b|\.(?!\d))")
_LONGEST_ITEM = 10_000  # characters, after which a further paragraph is an item of its own


class ListItem(Struct):
    """An open list item. `block` is the one that took its marker."""

    level: int
    marker: str | None
    block: Paragraph | None = None


class Flow(Line):
    """The items of a page or table cell so far, and the text of the next block."""

    def __init__(self) -> None:
        super().__init__()
        self.items: list[Item] = []
        self.kind: BlockKind = "paragraph"
        self.level = 1
        self.language: str | None = None
        self.list_item: ListItem | None = None
        self._last: Paragraph | None = None
        self._anchor: tuple[str, int] | None = None  # its target, and its first run

    def line_break(self) -> None:
        """Break the line. An empty line ends a paragraph."""
        last = next((run.text for run in reversed(self.runs) if run.text.strip(" \xa0")), "")
        if last == "\n" and self.kind not in ("code", "heading"):
            self.end_block()
        else:
            self.add("\n")

    def start_link(self, target: str) -> None:
        self.end_link()
        self._anchor = target, self.position

    def end_link(self) -> None:
        if self._anchor is None:
            return
        (target, start), self._anchor = self._anchor, None
        text = _tidy(spell(self.runs[start:])).strip()
        if "#" in target and text in ("", "#", "¶", "§", "🔗", "\uf0c1"):
            del self.runs[start:]  # the permalink that site generators put beside a heading
        else:
            self.links.append(Link(target, text))

    def end_block(self) -> None:
        if not (self.runs or self.links or self._anchored):
            return
        if self._anchor and any(run.text.strip() for run in self.runs[self._anchor[1] :]):
            self.end_link()
        elif self._anchor:
            self._anchor = self._anchor[0], 0
        for item in self.end(Role(self.kind, self.level)):
            if isinstance(item, Paragraph):
                self._add_paragraph(item)
            else:
                self.items.append(item)

    def add_items(self, items: list[Item]) -> None:
        """Add what is complete, such as a table."""
        self.end_block()
        self.items += items
        self._last = None

    def _add_paragraph(self, block: Paragraph) -> None:
        text, item, last = _tidy(block.text), self.list_item, self._last
        if block.kind != "code":
            text = _collapsed(text)
        block.text, block.language = text, self.language
        if not text.strip():
            self.items += [Paragraph("paragraph", "", block.links)] if block.links else []
            return
        if item and block.kind in ("paragraph", "quote", "header", "footer"):
            goes_on = last is not None and last.kind == "list_item"
            if last and goes_on and last is item.block and len(last.text) < _LONGEST_ITEM:
                last.text += "\n" + text
                last.links += block.links
                return
            if item.block is None or goes_on:
                block.kind, block.level = "list_item", item.level
                block.marker = None if item.block else item.marker
                item.block = block
        elif item and item.block is None and block.kind in ("heading", "note"):
            item.block, block.marker = block, item.marker
        elif block.kind == "paragraph" and block.links and _is_alt_text(text, block.links):
            block.kind = "image"
        self.items.append(block)
        self._last = block


def _is_alt_text(text: str, links: list[Link]) -> bool:
    return any(link.kind == "image" and link.text == text for link in links)


def _collapsed(text: str) -> str:
    if "\n" not in text:
        is_plain = "  " not in text and text.isprintable()
        return text.strip() if is_plain else " ".join(text.split())
    return "\n".join(filter(None, [" ".join(line.split()) for line in text.split("\n")]))


def _tidy(text: str) -> str:
    if GAP in text:
        text = _PARTING_GAP.sub(" ", text).replace(GAP, "")
    # `spell` has taken out the others, and these are found much faster one by one.
    has_joiners = "\u200c" in text or "\u200d" in text or "\u034f" in text or "\u2060" in text
    return INVISIBLE.sub("", text) if has_joiners else text
