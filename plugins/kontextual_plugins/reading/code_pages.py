"""Windows code pages, by which Office, RTF and Outlook name their encodings."""

import codecs
from collections.abc import Callable
from itertools import islice

from kontextual import ExtractionError, Source

Decode = Callable[[bytes], str]

WESTERN, UTF_16, UTF_8 = 1252, 1200, 65001

# The code page of each character set that an RTF font can name.
FONT_PAGES = {
    0: WESTERN,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    238: 1250,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    222: 874,
    254: 437,
    255: 850,
    # Those of the Macintosh.
    77: 10000,
    78: 932,
    79: 949,
    80: 936,
    81: 950,
    84: 10004,
    85: 10006,
    86: 10081,
    88: 10029,
    89: 10007,
}
# By the low byte of Windows' number for a language, where that is not written in code page 1252.
_LANGUAGE_PAGES = {
    **dict.fromkeys((0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24), 1250),
    **dict.fromkeys((0x02, 0x19, 0x22, 0x23, 0x2F), 1251),
    **dict.fromkeys((0x01, 0x20, 0x29), 1256),
    **dict.fromkeys((0x25, 0x26, 0x27), 1257),
    0x04: 950,
    0x08: 1253,
    0x0D: 1255,
    0x11: 932,
    0x12: 949,
    0x1E: 874,
    0x1F: 1254,
    0x2A: 1258,
}
_REGION_PAGES = {0x0804: 936, 0x1004: 936, 0x0C1A: 1251}  # China, Singapore, Cyrillic Serbian
_NAMES = {
    **{28590 + number: f"iso8859-{number}" for number in range(1, 16)},
    **dict.fromkeys([50220, 50221, 50222], "iso-2022-jp"),
    708: "iso8859-6",
    UTF_16: "utf-16-le",
    10000: "mac_roman",
    10001: "cp932",
    10002: "cp950",
    10003: "cp949",
    10004: "mac_arabic",
    10006: "mac_greek",
    10007: "mac_cyrillic",
    10008: "gbk",
    10010: "mac_romanian",
    10029: "mac_latin2",
    10079: "mac_iceland",
    10081: "mac_turkish",
    10082: "mac_croatian",
    20866: "koi8-r",
    20932: "euc-jp",
    20936: "gbk",
    21866: "koi8-u",
    38598: "iso8859-8",
    50225: "iso-2022-kr",
    51932: "euc-jp",
    51936: "gbk",
    51949: "euc-kr",
    52936: "hz",
    54936: "gb18030",
    UTF_8: "utf-8",
}


def language_page(language: int) -> int | None:
    """None for a Western language."""
    return _REGION_PAGES.get(language) or _LANGUAGE_PAGES.get(language & 0xFF)


def page_name(page: int) -> str:
    return _NAMES.get(page, f"cp{page}")


def decoder(page: int) -> Decode | None:
    """None for a code page that is unknown."""
    try:
        name = codecs.lookup(page_name(page)).name
    except LookupError:
        return None
    return lambda data: data.decode(name, "replace")


class Undeclared:
    """Decodes the texts of a file that names no known code page.

    One short text is too little to guess from. So a first reading only gathers them, `settle`
    decodes them all at once, and a second reading gets the results.
    """

    def __init__(self) -> None:
        self._texts: dict[bytes, str] = {}

    def __call__(self, data: bytes) -> str:
        text = data.decode("latin-1")
        return text if data.isascii() else self._texts.setdefault(data, text)

    def settle(self, source: Source) -> bool:
        """Gives whether there were any, and so whether a second reading is needed."""
        if not self._texts:
            return False
        joined = b"".join(data + b"\n" for data in self._texts)
        decoded = source.decode(joined)
        if decoded.count("\n") != joined.count(b"\n"):  # as when it was taken for UTF-16
            message = "It names no known code page, and its texts fit no encoding."
            hint = "Name the right one with --encoding."
            raise ExtractionError("extraction.encoding", message, hint)
        lines = iter(decoded.split("\n"))
        self._texts = {
            data: "\n".join(islice(lines, data.count(b"\n") + 1)) for data in self._texts
        }
        return True
