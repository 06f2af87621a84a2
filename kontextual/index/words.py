"""Split text and queries into words alike, without letter case or accents."""

import re
import unicodedata

# Scripts that put no space between words: each character stands alone, and a word is a phrase.
UNSPACED = "\u0e00-\u0eff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED += "\uf900-\ufaff\U00020000-\U0003ffff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b"
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{MARKS}\u0900-\u0963\u0966-\u0dff]){{1,64}}")
_ASCII_WORD = re.compile(r"[a-z0-9]{1,64}")
_ACCENT = re.compile(f"[{MARKS}]")
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_TERM = re.compile(r'"[^"]*"|[^\s"]+')
MAX_TERMS = 64


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _STROKED.items():
        text = text.replace(letter, plain)
    return WORD.findall(unicodedata.normalize("NFC", text))


def phrases(query: str) -> list[list[str]]:
    """The words of each term or quoted passage. Nothing else in a query has a meaning."""
    found = {tuple(words(term)[:MAX_TERMS]): None for term in _TERM.findall(query)}
    return [list(phrase) for phrase in found if phrase][:MAX_TERMS]
