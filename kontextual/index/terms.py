"""Turn text into the terms that passages are ranked by, in whichever language it is.

A word gives up to three terms: itself without case or accents, its stem, and its first letters.
The last joins what no stemmer does, and stands in where the language is unknown or misjudged.
"""

import re
import threading
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

import Stemmer

from kontextual.index.words import MARKS, UNSPACED, words

STEM, PREFIX, LANGUAGE = "~", "*", "@"  # What such a term begins with. No word does.
PREFIX_LETTERS = 5
_TOKEN = re.compile(
    rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{MARKS}\u0900-\u0963\u0966-\u0dff]){{1,64}}"
)
_is_unspaced = re.compile(f"[{UNSPACED}]").match
_UNSEEN = re.compile("[\u00ad\u200b\u0307]")  # The last is what folding leaves of a Turkish İ.
_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_BY_SCRIPT |= {"ARMENIAN": "armenian", "TAMIL": "tamil"}
_stemming = threading.Lock()


def _read_function_words() -> dict[str, frozenset[str]]:
    text = files("kontextual.index").joinpath("function_words.txt").read_text("utf-8")
    lists = re.findall(r"^(\w+):(.*(?:\n .*)*)", text, re.MULTILINE)
    return {language: frozenset(listed.casefold().split()) for language, listed in lists}


FUNCTION_WORDS = _read_function_words()
LANGUAGES = list(dict.fromkeys([*FUNCTION_WORDS, *_BY_SCRIPT.values()]))
_SPEAKERS: dict[str, list[str]] = {}
for _language, _listed in FUNCTION_WORDS.items():
    for _word in _listed:
        _SPEAKERS.setdefault(_word, []).append(_language)


def tokens(text: str) -> list[str]:
    """Words in lower case, still with the accents that stemmers need, and unspaced runs."""
    if text.isascii():
        return words(text)
    return _TOKEN.findall(_UNSEEN.sub("", unicodedata.normalize("NFKC", text).casefold()))


def language_of(found: list[str]) -> str:
    """The one with most function words here, or else the commonest of the script."""
    votes = Counter(language for word in _SPEAKERS.keys() & found for language in _SPEAKERS[word])
    if votes:
        return max(FUNCTION_WORDS, key=votes.__getitem__)
    letter = max(filter(str.isalpha, found), key=len, default="a")[0]
    return _BY_SCRIPT.get(unicodedata.name(letter, "").partition(" ")[0], "english")


def analyse(found: list[str], language: str) -> tuple[list[str], list[str]]:
    """The words in their order, in which phrases are looked for, and the other terms."""
    plain: list[str] = []
    derived: list[str] = []
    for token in found:
        own, others = _terms(token, language)
        plain += own
        derived += others
    if language == "vietnamese":  # Its spaces part syllables, and most words have two.
        derived += [f"{first}_{second}" for first, second in pairwise(plain)]
    return plain, derived


def indexed_terms(text: str) -> list[str]:
    found = tokens(text)
    language = language_of(found)
    plain, derived = analyse(found, language)
    return [*plain, *derived, LANGUAGE + language]


@lru_cache(maxsize=100_000)
def _terms(token: str, language: str) -> tuple[list[str], list[str]]:
    plain = words(token)
    if _is_unspaced(token):
        # Most Chinese and Japanese words have two characters. Thai is spelled with letters.
        sizes = (2, 3, 4) if token < "\u0f00" else (2,)
        return plain, [token[i : i + n] for n in sizes for i in range(len(token) - n + 1)]
    if not plain or any(map(str.isdigit, token)):
        return plain, []
    with _stemming:
        stem = stemmer.stemWord(token) if (stemmer := _stemmer(language)) else token
    return plain, [STEM + stem, PREFIX + plain[0][:PREFIX_LETTERS]]


@cache
def _stemmer(language: str) -> "Stemmer.Stemmer | None":
    return Stemmer.Stemmer(language, 0) if language in Stemmer.algorithms() else None
