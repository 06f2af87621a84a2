"""Find the texts of a damaged PowerPoint file by the headers of their records alone."""

import re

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
_TITLES = (b"\x00", b"\x06")


def loose_texts(data: bytes, known: str) -> list[Item]:
    """The paragraphs that the `known` text lacks. Some may be from an earlier save."""
    items: list[Item] = []
    seen, at = {_key(line) for line in re.split("[\n\t]", known)}, 0
    while found := _RECORD.search(data, at):
        if not found[1]:  # Its texts only prompt the author.
            at = max(found.end(), found.start() + u32(data, found.start() + 4))
            continue
        at = found.end() + 4 + u32(data, found.end())
        stored = data[found.end() + 4 : at]
        if found[2] == b"\xa0":
            text = wide(without_wide_noise(stored))
        else:
            text = without_noise(stored).decode("latin-1")
        for line in re.split("[\r\x0b\0]+", text):
            if (key := _key(line)) and key not in seen:
                seen.add(key)
                items.append(Paragraph("heading" if found[1] in _TITLES else "paragraph", line))
    return items


def _key(line: str) -> str:
    """Its letters, without a list number before them."""
    return re.sub(r"^\(?\w{1,4}[.)] |[\W\d_]", "", visible(line))
