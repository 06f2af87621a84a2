"""Outlook's compressed RTF (MS-OXRTFCP), and the HTML that it may wrap (MS-OXRTFEX)."""

import re
import zlib
from collections.abc import Iterator
from itertools import groupby

from kontextual_plugins.extractors.mail.mapi import page_codec
from kontextual_plugins.reading.code_pages import FONT_PAGES, Decode
from kontextual_plugins.reading.rtf.syntax import CHARACTERS

# What the format puts into the window before the first byte.
_PRESET = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript "
    rb"\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)
_WINDOW = 4096
# What each byte of flags announces, from its lowest bit: so many literals, or 0 for a reference.
_STEPS = [
    [step.count("0") for step in re.findall("0+|1", f"{flags:08b}"[::-1])] for flags in range(256)
]
_TOKEN = re.compile(
    rb"\\([a-z]+)(-?\d{1,9})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.S
)
_TABLES = {b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"pntext"}
_CHARACTERS = {name.encode(): text for name, text in (CHARACTERS | {"par": "\n"}).items()}
_FONT = re.compile(rb"\\f(\d{1,9})[^;{}]{0,40}?\\fcharset(\d{1,3})")


def decompress(data: bytes) -> bytes:
    if data[8:12] != b"LZFu":
        return data[16:]
    output, position = bytearray(_WINDOW) + _PRESET, 16
    while position < len(data):
        flags = data[position]
        position += 1
        for literals in _STEPS[flags]:
            if literals:
                output += data[position : position + literals]
                position += literals
                continue
            reference = int.from_bytes(data[position : position + 2])
            position += 2
            back, length = (len(output) - (reference >> 4)) % _WINDOW, (reference & 15) + 2
            if not back or position > len(data):
                position = len(data)
                break
            start = len(output) - back
            run = output[start : start + length]
            output += run if back >= length else (run * length)[:length]
    return bytes(output[_WINDOW + len(_PRESET) :])


def is_damaged(data: bytes) -> bool:
    """Whether compressed RTF fails its checksum, which is CRC-32 without the two inversions."""
    size, stored = (int.from_bytes(data[start : start + 4], "little") for start in (0, 12))
    computed = zlib.crc32(data[16 : size + 4], 0xFFFFFFFF) ^ 0xFFFFFFFF
    return data[8:12] == b"LZFu" and stored not in (0, computed)


def origin(data: bytes) -> str | None:
    """`html` or `text` if the compressed RTF only wraps a body of that kind."""
    found = re.search(rb"\\from(html|text)", decompress(data[:128]))
    return found[1].decode() if found else None


def wrapped_html(rtf: bytes, undeclared: Decode) -> str:
    """`undeclared` decodes what is in a code page that is not known."""
    groups = groupby(_html_pieces(rtf), lambda piece: piece[1])
    runs = ((b"".join(data for data, _ in run), codec) for codec, run in groups)
    return "".join(
        data.decode(codec, "replace") if codec else undeclared(data) for data, codec in runs
    )


def _html_pieces(rtf: bytes) -> Iterator[tuple[bytes, str | None]]:
    """Bytes of the HTML, each with its codec. `htmlrtf` marks what is only there for RTF."""
    page = re.search(rb"\\ansicpg(\d{1,5})", rtf[:200])
    usual = page_codec(int(page[1])) if page else "cp1252"
    # Outlook gives character set 0 to fonts whose text is in the mail's own code page.
    charsets = {int(font): int(charset) for font, charset in _FONT.findall(rtf) if int(charset)}
    fonts = {font: page_codec(FONT_PAGES.get(charset, 0)) for font, charset in charsets.items()}
    groups: list[tuple[bool, bool, str | None, int]] = []
    ignored, muted, codec, stand_ins, skip = False, False, usual, 1, 0
    for word, number, hexadecimal, symbol, brace, text in _TOKEN.findall(rtf):
        if brace == b"{":
            groups.append((ignored, muted, codec, stand_ins))
        elif brace and groups:
            (ignored, muted, codec, stand_ins), skip = groups.pop(), 0
        elif symbol == b"*" or word in _TABLES:
            ignored = True
        elif word == b"htmltag":
            ignored, muted, codec = False, False, usual
        elif word == b"htmlrtf":
            muted = number != b"0"
        elif word == b"f":
            codec = fonts.get(int(number or 0)) or usual
        elif word == b"uc":
            stand_ins = max(int(number or 0), 0)
        elif ignored or muted:
            continue
        elif word == b"u":
            skip = stand_ins
            yield (int(number or 0) % 0x10000).to_bytes(2), "utf-16-be"
        elif word in _CHARACTERS:
            yield _CHARACTERS[word].encode(), "utf-8"
        elif data := text or bytes.fromhex(hexadecimal.decode()) or _symbol(symbol):
            if data[skip:]:
                yield data[skip:], codec
            skip = max(skip - len(data), 0)


def _symbol(symbol: bytes) -> bytes:
    return {b"~": b" ", b"_": b"-", b"-": b""}.get(symbol, symbol)
