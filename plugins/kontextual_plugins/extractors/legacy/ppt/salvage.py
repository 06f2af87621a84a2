"""Find the texts of a damaged PowerPoint file by the headers of their records alone."""

import re
import unicodedata
from collections.abc import Iterator

from kontextual_plugins.reading.content import Item, Paragraph
from kontextual_plugins.reading.noise import without_noise, without_wide_noise
from kontextual_plugins.reading.ole import u32, wide
from kontextual_plugins.reading.symbols import visible

# The master of slides, notes or handouts. Or a text's header, its kind, and its characters' header.
_RECORD = re.compile(
    rb"\x0f\0(?:\xf8\x03....\x02\0\xef\x03|\xf0\x03....\x01\0\xf1\x03.{7}\x80|\xc9\x0f....\x0f\0)"
    rb"|\x9f\x0f\x04\0\0\0(.)\0\0\0\0\0([\xa0\xa8])\x0f",
    re.DOTALL,
)
_TITLES, _WIDE = (b"\x00", b"\x06"), b"\xa0"


def loose_texts(data: bytes, known: str) -> list[Item]:
    """The paragraphs that the `known` text lacks. Some may be from an earlier save."""
    items: list[Item] = []
    seen = {"", *map(_key, re.split("[\n\t]", known))}
    for is_title, text in _texts(data):
        if _key(text) in seen:  # A title's lines were joined into one.
            continue
        for line in re.split("[\r\x0b\0]+", text):
            if not (keys := set(map(_key, line.split("\t")))) <= seen:
                seen |= keys
                items.append(Paragraph("heading" if is_title else "paragraph", line))
    return items


def _texts(data: bytes) -> Iterator[tuple[bool, str]]:
    """Each text, and whether it is a title."""
    at = 0
    while found := _RECORD.search(data, at):
        if not found[1]:  # A master's texts only prompt the author.
            at = max(found.end(), found.start() + u32(data, found.start() + 4))
            continue
        at, size = found.end() + 4, u32(data, found.end())
        following = _RECORD.search(data, at, at + size)
        stored = data[at : following.start() if following else at + size]
        at += len(stored)
        if found[2] == _WIDE:
            text = wide(without_wide_noise(stored))
        else:
            text = without_noise(stored).decode("latin-1")
        # If its size is wrong, it runs on into other records, and their headers hold zeros.
        yield found[1] in _TITLES, text if len(stored) == size else text.partition("\0")[0]


def _key(line: str) -> str:
    """Its letters and digits, raised or not, without a list number before them."""
    return re.sub(r"^\(?\w{1,4}[.)] |[\W_]", "", unicodedata.normalize("NFKC", visible(line)))
