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
    77: 10000,
    78: 932,
    79: 949,
    80: 936,
    81: 950,
    89: 10007,  # Macintosh
}
_NAMES = {
    **{28590 + number: f"iso8859-{number}" for number in range(1, 16)},
    **dict.fromkeys([50220, 50221, 50222], "iso-2022-jp"),
    1200: "utf-16-le",
    10000: "mac_roman",
    10007: "mac_cyrillic",
    10029: "mac_latin2",
    20866: "koi8-r",
    21866: "koi8-u",
    38598: "iso8859-8",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
}


def page_name(page: int) -> str:
    return _NAMES.get(page, f"cp{page}")


def codec(page: int) -> str:
    """Python's name for a code page. One that is unknown is taken for Western."""
    try:
        return codecs.lookup(page_name(page)).name
    except LookupError:
        return "cp1252"
