"""Split text and queries into words alike, without letter case or accents."""

import re
import unicodedata

# Scripts that put no space between words: each character stands alone, and a word is a phrase.
UNSPACED = "\u0e00-\u0eff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED += "\uf900-\ufaff\U00020000-\U0003ffff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b"
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{MARKS}\u0900-\u0963\u0966-\u0dff]){{1,64}}")
_ASCII_WORD = re.compile(r"[a-z0-9]{1,64}")
_ASCII_FOLDED = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256)).lower()
_ACCENT = re.compile(f"[{MARKS}]")
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_TERM = re.compile(r'"[^"]*"|[^\s"]+')
MAX_TERMS = 64

_DIGITS, _LETTERS = "⁰¹²³⁴-⁹", "ʰ-ʸˡ-ˣᴬ-ᵡᶜᶠᶻⁱⁿ"  # Raised ones.
_LETTER = rf"[^\W\d_{_DIGITS}{_LETTERS}]"
_SMALL_PRINT = re.compile(f"[{_DIGITS}{_LETTERS}¼-¾⅐-⅞™℠]+")
# What belongs to the word that it touches: m², km³, R², 1ˢᵗ, Mᵐᵉ, ¹⁴C.
_ATTACHED = re.compile(
    rf"(?<!{_LETTER})(?:(?:[a-zµμ]{{1,2}}|[A-Z])[²³](?![{_DIGITS}])|(?:[A-Z]|\w[{_LETTERS}])[{_LETTERS}]+)"
    rf"|(?<!\w)[{_DIGITS}]+[A-Z][a-z]?(?!\w)"
)
_ATTACHED_OR_NOT = re.compile(f"({_ATTACHED.pattern})|{_SMALL_PRINT.pattern}")


def parted(text: str) -> str:
    """With spaces around footnote marks and the like, which folding would join to their word."""
    if not _SMALL_PRINT.search(text):
        return text
    return _ATTACHED_OR_NOT.sub(lambda found: found[1] or f" {found[0]} ", text)


def words(text: str) -> list[str]:
    if text.isascii():
        found = text.encode().translate(_ASCII_FOLDED).decode().split()  # Thrice a pattern's speed.
        return found if max(map(len, found), default=0) <= 64 else _ASCII_WORD.findall(text.lower())
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", parted(text)).casefold())
    for letter, plain in _STROKED.items():
        text = text.replace(letter, plain)
    return WORD.findall(unicodedata.normalize("NFC", text))


def phrases(query: str) -> list[list[str]]:
    """The words of each term or quoted passage. Nothing else in a query has a meaning."""
    found = {tuple(words(term)[:MAX_TERMS]): None for term in _TERM.findall(query)}
    return [list(phrase) for phrase in found if phrase][:MAX_TERMS]
