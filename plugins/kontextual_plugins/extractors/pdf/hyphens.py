"""Join wrapped lines, and tell a word that was broken at a line's end from a compound."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kontextual_plugins.extractors.pdf.geometry import UNSPACED

BREAK = "\xad"  # Stands for a hyphen at a line's end until the whole document is known.
_CONJUNCTIONS = ("and ", "or ", "und ", "oder ")  # As in "pre- and post-harvest".
_BROKEN = re.compile(rf"(\w+){BREAK}(\w*)")


def unwrap(lines: list[str]) -> str:
    """Lines that were wrapped, as one."""
    parts = lines[:1]
    for before, line in pairwise(lines):
        if _is_broken(before, line):
            parts[-1] = parts[-1][:-1] + BREAK
        elif _is_spaced(before, line):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def carried_back(before: str, text: str) -> tuple[str, str]:
    """Two paragraphs, with a word that was broken between their columns or pages in the first."""
    if not _is_broken(before, text) or len(words := text.split(maxsplit=1)) < 2:
        return before, text
    return unwrap([before, words[0]]), words[1]


def _is_broken(before: str, line: str) -> bool:
    hyphenated = before[-1] == "-" and before[-2:-1].isalpha()
    return hyphenated and line[0].islower() and not line.startswith(_CONJUNCTIONS)


def _is_spaced(before: str, line: str) -> bool:
    if before[-1] == "-" and before[-2:-1].isalnum():
        return line.startswith(_CONJUNCTIONS)
    return not (UNSPACED.match(before[-1]) and UNSPACED.match(line))


class Spelling:
    """The words of a document, as evidence of how its broken words are spelled."""

    def __init__(self, texts: Iterable[str]) -> None:
        words = {word for text in texts for word in text.split()}
        self._words = {word.lower().strip(".,;:!?()[]\"'") for word in words}

    def mend(self, text: str) -> str:
        if BREAK not in text:
            return text
        return " ".join(self._word(word) if BREAK in word else word for word in text.split(" "))

    def _word(self, word: str) -> str:
        return _BROKEN.sub(self._whole, word).replace(BREAK, "")

    def _whole(self, broken: re.Match[str]) -> str:
        start, end = broken[1].lower(), broken[2].lower()
        halves = min(len(start), len(end)) > 2 and start in self._words and end in self._words
        compound = start + end not in self._words and (f"{start}-{end}" in self._words or halves)
        return broken[0].replace(BREAK, "-" if compound else "")
