"""Windows code pages, and fonts such as Symbol, which have codes of their own."""

import codecs

from kontextual_plugins.extractors.ooxml.symbols import symbol_text

_CODECS = {1200: "utf-16-le", 10000: "mac_roman", 10007: "mac_cyrillic", 10029: "mac_latin2"}
_PRIVATE = 0xF000


def codec(page: int) -> str:
    """Python's name for a code page. One that is unknown is taken for Western."""
    try:
        return codecs.lookup(_CODECS.get(page, f"cp{page}")).name
    except LookupError:
        return "cp1252"


def symbol(font: str, code: int) -> str:
    """The Unicode character, or else the private one that Word itself uses for the code."""
    if code <= 0x20:
        return chr(code)
    return symbol_text(chr(code + _PRIVATE if code < 0x100 else code), font)
