"""Join wrapped lines, and tell a word that was broken at a line's end from a compound."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kontextual_plugins.extractors.pdf.geometry import UNSPACED

BREAK = "\xad"  # Stands for a hyphen at a line's end until the whole document is known.
_BROKEN = re.compile(rf"(\w+){BREAK}(\w*)")


def unwrap(lines: list[str]) -> str:
    """Lines that were wrapped, as one."""
    parts = lines[:1]
    for before, line in pairwise(lines):
        if before[-1] == "-" and before[-2:-1].isalpha() and line[0].islower():
            if not line.startswith(("and ", "or ", "und ", "oder ")):  # "pre- and post-harvest"
                parts[-1] = parts[-1][:-1] + BREAK
            else:
                parts.append(" ")
        elif not (before[-1] == "-" and before[-2:-1].isalnum()) and not (
            UNSPACED.match(before[-1]) and UNSPACED.match(line)
        ):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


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
