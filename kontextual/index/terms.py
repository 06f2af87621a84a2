"""Turn text into the terms that passages are ranked by, in whichever language it is.

A word gives three terms: itself without case or accents, its stem, and its first letters.
The last joins what no stemmer does, and stands in where the language is unknown or misjudged.
"""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from itertools import pairwise

import Stemmer

from kontextual.index.words import MARKS, UNSPACED, parted, words

STEM, PREFIX, ENDING, LANGUAGE = "~", "*", "-", "@"  # What such a term begins with. No word does.
PREFIX_LETTERS = ENDING_LETTERS = 5
# They write a compound as one word, whose last part says what it is: "Stromrechnung" is a bill.
COMPOUNDING = ("german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian")
SHORTEST_PART = 4  # Letters.
REMEMBERED, REMEMBERED_LETTERS = 200_000, 24  # Words for each language, and the longest of them.
_TOKEN = re.compile(
    rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{MARKS}\u0900-\u0963\u0966-\u0dff]){{1,64}}"
)
_is_unspaced = re.compile(f"[{UNSPACED}]").match
_INFLECTION = re.compile("(?:e[nrst]?|s)$")
_has_digit = re.compile(r"\d").search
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
# A byte for each language that has the word, so that one sum counts the votes of all languages.
_VOTES = {
    word: int.from_bytes(bytes(word in listed for listed in FUNCTION_WORDS.values()))
    for word in frozenset[str]().union(*FUNCTION_WORDS.values())
}


def tokens(text: str) -> list[str]:
    """Words in lower case, still with the accents that stemmers need, and unspaced runs."""
    if text.isascii():
        return words(text)
    return _TOKEN.findall(_UNSEEN.sub("", unicodedata.normalize("NFKC", parted(text)).casefold()))


def language_of(found: list[str]) -> str:
    """The one with most function words here, or else the commonest of the script."""
    if total := sum(map(_VOTES.__getitem__, _VOTES.keys() & found)):
        votes = total.to_bytes(len(FUNCTION_WORDS))
        return LANGUAGES[votes.index(max(votes))]
    letter = max(filter(str.isalpha, found), key=len, default="a")[0]
    return _BY_SCRIPT.get(unicodedata.name(letter, "").partition(" ")[0], "english")


def analyse(found: list[str], language: str) -> tuple[str, str]:
    """The words in their order, in which phrases are looked for, and the other terms.

    Both are lines of terms with spaces between them, as a list would take several times as long.
    """
    plain = " ".join(found)
    if not plain.isascii():
        plain = " ".join(filter(None, map(_FOLDED.__getitem__, found)))
    derived = " ".join(map(_DERIVED[language].__getitem__, found))
    if language == "vietnamese":  # Its spaces part syllables, and most words have two.
        derived += "".join(f" {first}_{second}" for first, second in pairwise(plain.split()))
    return plain, derived


def indexed_terms(text: str) -> str:
    found = tokens(text)
    language = language_of(found)
    return " ".join([*analyse(found, language), LANGUAGE + language])


def possible_parts(token: str, language: str) -> list[list[str]]:
    """The stems of what a compound might begin with, and of what it might end in, longest first."""
    if language not in COMPOUNDING or not token.isalpha() or _is_unspaced(token):
        return []
    cuts = range(SHORTEST_PART, len(token) - SHORTEST_PART + 1)
    return [
        [_derive(language, p).partition(" ")[0] for p in parts if p not in FUNCTION_WORDS[language]]
        for parts in ([token[:cut] for cut in reversed(cuts)], [token[cut:] for cut in cuts])
    ]


def _derive(language: str, token: str) -> str:
    if _is_unspaced(token):
        # Most Chinese and Japanese words have two characters. Thai is spelled with letters.
        sizes = (2, 3, 4) if token < "\u0f00" else (2,)
        return " ".join(token[i : i + n] for n in sizes for i in range(len(token) - n + 1))
    plain = token if token.isascii() else _FOLDED[token].partition(" ")[0]
    if not plain or _has_digit(token):
        return ""
    with _stemming:
        stem = stemmer.stemWord(token) if (stemmer := _stemmer(language)) else token
    derived = f"{STEM}{stem} {PREFIX}{plain[:PREFIX_LETTERS]}"
    # Not the stem's ending, since a stemmer takes more from a long word than from a short one.
    if language in COMPOUNDING and len(bare := _INFLECTION.sub("", plain)) >= ENDING_LETTERS:
        return f"{derived} {ENDING}{bare[-ENDING_LETTERS:]}"
    return derived


@cache
def _stemmer(language: str) -> "Stemmer.Stemmer | None":
    return Stemmer.Stemmer(language, 0) if language in Stemmer.algorithms() else None


class _Remembered(dict[str, str]):
    """What a function made of each word. It is much quicker than `lru_cache`."""

    def __init__(self, make: Callable[[str], str]) -> None:
        self._make = make

    def __missing__(self, token: str) -> str:
        made = self._make(token)
        if len(self) >= REMEMBERED:
            self.clear()
        if len(token) <= REMEMBERED_LETTERS:
            self[token] = made
        return made


_FOLDED = _Remembered(lambda token: " ".join(words(token)))
_DERIVED = {language: _Remembered(partial(_derive, language)) for language in LANGUAGES}
