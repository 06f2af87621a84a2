"""Characters whose meaning lies in their formatting, as the Unicode that says the same."""

import re

_PRIVATE = 0xF000
_FONTS = {
    "symbol": {
        0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
        0x61: "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
        0xC4: "⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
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
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
# Soft hyphens, zero-width spaces, byte order marks and control characters.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ufeff]")
_NUMBER = re.compile(r"[-+−0-9, ]+")


def visible(text: str) -> str:
    """The text without characters that only steer layout, and with surrogate pairs joined."""
    if text.isprintable():
        return text
    text = _INVISIBLE.sub("", text)
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def symbol_text(text: str, font: str | None) -> str:
    """Translate the private-use characters by which Office refers to a symbol font's glyphs."""
    table = _TABLES.get((font or "").lower())
    return text.translate(table) if table else text


def symbol(font: str, code: int) -> str:
    """The Unicode character, or else the private one that Word itself uses for the code."""
    if code <= 0x20:
        return chr(code)
    return symbol_text(chr(code + _PRIVATE if code < 0x100 else code), font)


def superscript(text: str) -> str:
    """Raise a number, so that ten cubed does not read as 103. Letters stay as they are."""
    return text.translate(_RAISED) if _NUMBER.fullmatch(text) else text
