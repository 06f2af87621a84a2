"""Score passages for a question. The stores only find candidates, so all of them rank alike."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from kontextual.index import terms
from kontextual.index.words import words
from kontextual.output.joining import size_of

LONGEST_QUESTION = 2000  # Characters. The rest is not read.
MOST_TERMS = 96  # The rarest so many are looked up.
MOST_PHRASES = 8

# BM25's two constants, set for passages, which are short and of much the same size.
SATURATION = 0.9
LENGTH_EFFECT = 0.5
TYPICAL_SIZE = 400

WEIGHTS = {terms.STEM: 0.5, terms.PREFIX: 0.5, terms.ENDING: 0.25}
PART = 0.5  # The stem of a compound's first or last part, if that is a word of the index.
SAME_FORM = 0.2  # What a word adds to its stem and prefix by being spelled as in the question.
UNSPACED = 0.5  # A character, or a run of two or more.
FUNCTION_WORD = 0.25  # The share of its weight that "the" or "which" keeps.

# A text names its subject once and then says "it", so a neighbour's words count in part.
NEIGHBOURS = {-2: 0.1, -1: 0.2, 1: 0.1, 2: 0.05}
# An answer may run on, so a passage rises this far towards a better one so many places away.
LIFT = {1: 0.4, 2: 0.3}
MEANING = 0.6  # The weight of the vectors' likeness. That of the best keyword match is 1.
QUOTED = 3.0  # More than words and meaning can add up to.
IDENTIFIER = 1.0

_QUOTED = re.compile(r'"([^"]+)"|[“„«]([^“”«»]+)[”“»]|「([^」]+)」')
_JOINED = re.compile(r"[A-Za-z0-9]+(?:[-/._@][A-Za-z0-9]+)*")
_AMOUNT = re.compile(r"\d+(?:\.\d+)?(?:st|nd|rd|th|s|er)?(?:-[a-z]+)*")

Phrase = tuple[str, ...]
Neighbours = dict[int, dict[int, float]]  # For each row, those beside it and how much they count.
Frequencies = Callable[[Sequence[str]], Mapping[str, int]]


class Candidate(Struct, gc=False):
    """A passage to be scored. Neighbours have consecutive rows and the same section."""

    row: int
    section: object
    text: str
    likeness: float | None = None


class Question:
    """A question's terms with their weights, as each language in the index would stem them."""

    def __init__(self, text: str, frequencies: Frequencies) -> None:
        self.phrases = _phrases(text)
        found = terms.tokens(text)
        sizes = frequencies([terms.LANGUAGE + language for language in terms.LANGUAGES])
        languages = [language for language in terms.LANGUAGES if terms.LANGUAGE + language in sizes]
        # A question has few words to tell its language by, so the index's commonest wins a tie.
        likeliest = sorted(terms.FUNCTION_WORDS, key=lambda k: -sizes.get(terms.LANGUAGE + k, 0))
        minor = max((terms.FUNCTION_WORDS[k].intersection(found) for k in likeliest), key=len)
        major = [token for token in found if token not in minor] or found
        telling = {
            language: _parts(major, language, frequencies) | _shares(major, language, 1)
            for language in languages
        }
        shares = {
            language: _shares(found, language, FUNCTION_WORD) | telling[language]
            for language in languages
        }
        counts = frequencies(list({term for own in shares.values() for term in own}))
        total = sum(sizes.values())
        rarity = {t: math.log1p((max(total - n, 0) + 0.5) / (n + 0.5)) for t, n in counts.items()}
        self._weights = {
            language: {term: share * rarity[term] for term, share in own.items() if term in rarity}
            for language, own in shares.items()
        }
        self._telling = {term for own in telling.values() for term in own} & rarity.keys()
        self._wanted = set(rarity)
        # A word that is spelled alike has the same prefix, so that need not be looked up too.
        sought = {t: s for own in telling.values() for t, s in own.items() if s != SAME_FORM}
        rarest = sorted(sought.keys() & rarity.keys(), key=lambda term: (counts[term], term))
        self.sought = {term: sought[term] for term in rarest[:MOST_TERMS]}

    def scores(self, candidates: Sequence[Candidate]) -> dict[int, float]:
        """By row. A passage that has nothing of the question, nor a likeness to it, is left out."""
        held: dict[int, list[str]] = {}
        languages: dict[int, str] = {}
        exact: dict[int, float] = {}
        for passage in candidates:
            found = terms.tokens(passage.text)
            language = languages[passage.row] = terms.language_of(found)
            plain, derived = terms.analyse(found, language)
            held[passage.row] = [*filter(self._wanted.__contains__, f"{plain} {derived}".split())]
            exact[passage.row] = self._exactness(plain)
        beside = _neighbours(candidates)
        keywords = {}
        for passage in candidates:
            row = passage.row
            around = [(held[row], 1.0), *((held[r], share) for r, share in beside[row].items())]
            weights = self._weights.get(languages[row], {})
            keywords[row] = _bm25(weights, around, size_of(passage.text))
        best = max(keywords.values(), default=0) or 1
        meanings = _meanings(candidates, beside)
        own = {row: keywords[row] / best + MEANING * meanings.get(row, 0) for row in keywords}
        scores = {}
        for row in own:
            if exact[row] or row in meanings or not self._telling.isdisjoint(held[row]):
                lifts = [LIFT[abs(r - row)] * (own[r] - own[row]) for r in beside[row]]
                scores[row] = own[row] + max([0, *lifts]) + exact[row]
        return scores

    def _exactness(self, plain: str) -> float:
        return sum(bonus for p, bonus in self.phrases.items() if f" {' '.join(p)} " in f" {plain} ")


def _neighbours(candidates: Sequence[Candidate]) -> Neighbours:
    sections = {passage.row: passage.section for passage in candidates}
    return {
        row: {row + n: share for n, share in NEIGHBOURS.items() if sections.get(row + n) == section}
        for row, section in sections.items()
    }


def _phrases(text: str) -> dict[Phrase, float]:
    """What must be met exactly: quotations, and things like a part number or a mail address."""
    found: dict[Phrase, float] = {}
    for quotation in _QUOTED.findall(text):
        found[tuple(words("".join(quotation)))] = QUOTED
    for joined in _JOINED.findall(text):
        if len(joined) > 3 and re.search(r"[\d@_]", joined) and not _AMOUNT.fullmatch(joined):
            found.setdefault(tuple(words(joined)), IDENTIFIER)
    return {phrase: found[phrase] for phrase in [*filter(None, found)][:MOST_PHRASES]}


def _shares(found: list[str], language: str, scale: float) -> dict[str, float]:
    """Each term's share of its word's weight."""
    shares = dict.fromkeys(terms.analyse(found, language)[1].split(), scale * UNSPACED)
    for token in found:
        plain, derived = map(str.split, terms.analyse([token], language))
        if derived and derived[0][0] in WEIGHTS:
            shares |= {term: scale * WEIGHTS[term[0]] for term in derived}
            shares |= dict.fromkeys(plain, scale * SAME_FORM)
        else:
            shares |= dict.fromkeys(plain, scale * (UNSPACED if derived else 1))
    return shares


def _parts(found: list[str], language: str, frequencies: Frequencies) -> dict[str, float]:
    """A text may spell out what the question joins: "Sojaanbau" as "Anbau von Soja"."""
    choices = [stems for token in found for stems in terms.possible_parts(token, language)]
    known = frequencies([stem for stems in choices for stem in stems]) if any(choices) else {}
    return {stem: PART for stems in choices for stem in [s for s in stems if s in known][:1]}


def _bm25(weights: dict[str, float], around: list[tuple[list[str], float]], size: int) -> float:
    counts: dict[str, float] = {}
    for found, share in around:
        for term in found:
            counts[term] = counts.get(term, 0) + share
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * size / TYPICAL_SIZE)
    return sum(weights.get(term, 0) * count / (count + damping) for term, count in counts.items())


def _meanings(candidates: Sequence[Candidate], beside: Neighbours) -> dict[int, float]:
    """Likeness from 0, for the least alike, as some models find any two texts much alike.

    It is not stretched any further. A model that does not know the language finds all passages
    about equally alike, and so leaves the order to the keywords.
    """
    known = {p.row: p.likeness for p in candidates if p.likeness is not None}
    floor = min([*known.values(), 0.9])
    meanings = {}
    for passage in (passage for passage in candidates if passage.row in known):
        shares = {row: share for row, share in beside[passage.row].items() if row in known}
        shares[passage.row] = 1
        mean = sum(known[row] * share for row, share in shares.items()) / sum(shares.values())
        meanings[passage.row] = (mean - floor) / (1 - floor)
    return meanings
