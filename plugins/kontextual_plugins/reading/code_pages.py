"""Windows code pages, by which Office, RTF and Outlook name their encodings."""

import codecs

# The code page of each character set that an RTF font can name.
FONT_PAGES = {
    0: 1252,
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
    1200: "utf-16-le",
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
    65001: "utf-8",
}


def language_page(language: int) -> int | None:
    """None for a Western language."""
    return _REGION_PAGES.get(language) or _LANGUAGE_PAGES.get(language & 0xFF)


def page_name(page: int) -> str:
    return _NAMES.get(page, f"cp{page}")


def codec(page: int) -> str:
    """Python's name for a code page. One that is unknown is taken for Western."""
    try:
        return codecs.lookup(page_name(page)).name
    except LookupError:
        return "cp1252"
