"""Join wrapped lines, and tell a word that was broken at a line's end from a compound."""

import re
from itertools import pairwise

from kontextual_plugins.reading.layout.geometry import UNSPACED

BREAK = "\xad"  # Stands for a hyphen at a line's end until the whole document is known.
_CONJUNCTIONS = ("and ", "or ", "und ", "oder ")  # As in "pre- and post-harvest".
_ADDRESS = re.compile(r"https?://\S*$")
_MORE_ADDRESS = re.compile(r"[\w%-]+[/_.=?]\w")
_BROKEN = re.compile(rf"(\w+){BREAK}(?=(\w*))")  # The second half may be broken again.
# English halves that nearly always keep their hyphen, and endings that are no words.
_FIRST_HALVES = frozenset(
    [
        "self",
        "well",
        "third",
        "half",
        "cross",
        "non",
        "quasi",
        "ill",
        "long",
        "short",
        "high",
        "low",
        "full",
        "first",
        "second",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
        "eight",
        "nine",
        "twenty",
        "thirty",
    ]
)
_SECOND_HALVES = frozenset(
    [
        "based",
        "related",
        "term",
        "free",
        "specific",
        "oriented",
        "driven",
        "owned",
        "called",
        "known",
        "scale",
        "level",
        "friendly",
        "effective",
        "making",
        "party",
        "time",
        "income",
        "quality",
        "year",
        "old",
    ]
)
_SHORT = frozenset(
    [
        "all",
        "one",
        "ten",
        "co",
        "ex",
        "mid",
        "off",
        "out",
        "on",
        "up",
        "so",
        "far",
        "new",
        "old",
        "top",
        "day",
        "web",
        "end",
    ]
)
_SUFFIX = re.compile(
    r"(?:[a-z]{0,3}(?:ing|tion|sion|ity|ities|ous|ive|ble|ally|ance|ence|ized?|ure|ical|ated?)"
    r"|ment\w*|ness|less|ly|ed|er|est|ful|ship|ties|ward)s?"
)


def unwrap(lines: list[str]) -> str:
    """Lines that were wrapped, as one."""
    if len(lines) == 1:
        return lines[0]
    parts = lines[:1]
    for before, line in pairwise(lines):
        if _is_broken(before, line):
            parts[-1] = parts[-1][:-1] + BREAK
        elif _is_spaced(before, line):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _is_broken(before: str, line: str) -> bool:
    hyphenated = (
        before[-1] == "-" and before[-2:-1].isalpha() and not _ADDRESS.search(before[-200:])
    )
    return hyphenated and line[0].islower() and not line.startswith(_CONJUNCTIONS)


def _is_spaced(before: str, line: str) -> bool:
    if before[-1] == "-" and before[-2:-1].isalnum():
        return line.startswith(_CONJUNCTIONS)
    if before[-1] in "/_." and _ADDRESS.search(before[-200:]):
        return not _MORE_ADDRESS.match(line)
    return not (UNSPACED.match(before[-1]) and UNSPACED.match(line))


class Spelling:
    """The words of a document, as evidence of how its broken words are spelled."""

    def __init__(self, text: str, justified: bool) -> None:
        words = set(text.lower().split())
        self._words = {word.strip(".,;:!?()[]\"'“”‘’") for word in words}
        breaks = [m for word in words if BREAK in word for m in _BROKEN.finditer(word)]
        # Ragged text seldom breaks words, and then each hyphen at a line's end is a real one.
        # Other languages than English have too few of those to count on that.
        self._breaks_words = (
            justified
            or "the" not in self._words
            or any(self._verdict(found[1], found[2]) == "" for found in breaks)
        )

    def mend(self, text: str) -> str:
        if BREAK not in text:
            return text
        return " ".join(self._word(word) if BREAK in word else word for word in text.split(" "))

    def _word(self, word: str) -> str:
        return _BROKEN.sub(self._whole, word).replace(BREAK, "")

    def _whole(self, broken: re.Match[str]) -> str:
        joint = self._verdict(broken[1].lower(), broken[2].lower())
        if joint is None:
            joint = "" if self._breaks_words else "-"
        return broken[0].replace(BREAK, joint)

    def _verdict(self, start: str, end: str) -> str | None:
        """What joins two halves: a hyphen or nothing. None if they do not show it."""
        if start + end in self._words:
            return ""
        if f"{start}-{end}" in self._words or len(start) == 1:
            return "-"
        if _SUFFIX.fullmatch(end):
            return ""
        if (start in _FIRST_HALVES and len(end) > 3) or end in _SECOND_HALVES:
            return "-"
        if min(len(start), len(end)) > 2 and start in self._words and end in self._words:
            return "-"
        return "" if len(start) < 4 and start not in self._words and start not in _SHORT else None
