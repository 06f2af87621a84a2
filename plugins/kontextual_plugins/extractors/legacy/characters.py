"""Windows code pages, and the Symbol and Wingdings fonts, which have codes of their own."""

import codecs

_CODECS = {1200: "utf-16-le", 10000: "mac_roman", 10007: "mac_cyrillic", 10029: "mac_latin2"}
_SYMBOL = dict(
    enumerate(
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
        "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0x20,
    )
) | dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xA0))
_WINGDINGS = {
    ord(code): character
    for code, character in zip(" (*JLlnoqx§¨Øßàáâçèûüýþ", " ☎✉☺☹●■☐☐☒▪☐➢←→↑↓←→✗✓☒☑", strict=True)
}
_FONTS = {"symbol": _SYMBOL, "wingdings": _WINGDINGS}


def codec(page: int) -> str:
    """Python's name for a code page. Office too takes one that it does not know for Western."""
    try:
        return codecs.lookup(_CODECS.get(page, f"cp{page}")).name
    except LookupError:
        return "cp1252"


def symbol(font: str, code: int) -> str:
    """The Unicode character, or else the private one that Word itself uses for the code."""
    if code > 0xFF and code >> 8 != 0xF0:
        return chr(code)
    return _FONTS.get(font.lower(), {}).get(code & 0xFF, chr(0xF000 | code))
