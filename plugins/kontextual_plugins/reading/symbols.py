"""Characters whose meaning lies in their formatting, as the Unicode that says the same."""

import re
from functools import lru_cache

_PRIVATE = 0xF000
_FONTS = {
    "symbol": {
        0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾",
        0x61: "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵",
        0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
        0xF1: "⟩∫",
    },
    "wingdings": {
        0x28: "☎✆✉",
        0x4A: "☺😐☹",
        0x6C: "●❍■□□❑❒⬧⧫◆❖",
        0x78: "☒",
        0x9F: "•",
        0xA1: "○",
        0xA7: "▪☐",
        0xAB: "★",
        0xD8: "➢",
        0xDF: "←→↑↓",
        0xE7: "←→↑↓",
        0xEF: "⇦⇨⇧⇩⇔",
        0xFB: "✗✓☒☑",
    },
    "wingdings 2": {0x4F: "✗✓☒☑☒☒", 0xA3: "☐"},
}
_TABLES = {
    font: {
        _PRIVATE + first + offset: character
        for first, characters in rows.items()
        for offset, character in enumerate(characters)
    }
    for font, rows in _FONTS.items()
}
_SYMBOL_FONT = re.compile(
    r"(symbol) ?(?:mt)?|standard (symbol)s \w+|(wingdings(?: [23])?|webdings)"
)
# A no-break space stays one in any font.
_TYPED = {code: _PRIVATE + code for code in range(0x21, 0x100) if code != 0xA0}
_RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
# Soft hyphens, zero-width spaces, byte order marks and control characters.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"[(, ]*[-+−–0-9][-+−–=()0-9, ]*")


def visible(text: str) -> str:
    """The text without characters that only steer layout, and with surrogate pairs joined."""
    if text.isprintable():  # many times faster than a search
        return text
    if text.replace("\n", "").replace("\t", "").replace("\xa0", "").isprintable():
        return text
    text = _INVISIBLE.sub("", text)
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@lru_cache(maxsize=256)
def symbol_font(name: str | None) -> str | None:
    """The font's usual name if it draws other signs in place of letters, as Symbol does."""
    found = _SYMBOL_FONT.fullmatch((name or "").partition(",")[0].strip("\"' ").lower())
    return "".join(found.groups("")) if found else None


def in_font(text: str, font: str | None) -> str:
    """What a symbol font shows for the text. Signs with no Unicode keep Word's private codes."""
    return symbol_text(text.translate(_TYPED), font) if font else text


def symbol_text(text: str, font: str | None) -> str:
    """Translate the private-use characters by which Office refers to a symbol font's glyphs."""
    table = _TABLES.get(symbol_font(font) or "")
    return text.translate(table) if table else text


def symbol(font: str, code: int) -> str:
    """The Unicode character, or else the private one that Word itself uses for the code."""
    if code <= 0x20:
        return chr(code)
    return symbol_text(chr(code + _PRIVATE if code < 0x100 else code), font)


def superscript(text: str) -> str:
    """Raise a number, so that ten cubed does not read as 103. Letters stay as they are."""
    return text.translate(_RAISED) if _NUMBER.fullmatch(text) else text


def subscript(text: str) -> str:
    return text.translate(_LOWERED) if _NUMBER.fullmatch(text) else text
