"""The difference between two texts, line by line, and within changed lines word by word."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

CONTEXT = 2  # Unchanged lines around a change.
# Comparing takes time by the square, so these bound the lines and the words that it is done for.
MOST_LINES, MOST_WORDS, MOST_PAIRS = 3000, 400, 100
LONGEST_LINE = 5000  # Characters that are shown of one.


class Line(NamedTuple):
    """Each of `runs` says whether it is what has changed in the line."""

    kind: Literal["same", "removed", "added"]
    runs: list[tuple[str, bool]]


def compare(old: str, new: str) -> tuple[list[list[Line]], bool]:
    """The stretches that differ, and whether they are all."""
    before, after = old.split("\n"), new.split("\n")
    first = max(_shared(before, after) - CONTEXT, 0)
    before, after = before[first:], after[first:]
    if same := max(_shared(before[::-1], after[::-1]) - CONTEXT, 0):
        before, after = before[:-same], after[:-same]
    is_whole = max(len(before), len(after)) <= MOST_LINES
    before, after = before[:MOST_LINES], after[:MOST_LINES]
    stretches, pairs = [], 0
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT):
        lines: list[Line] = []
        for kind, a, b, c, d in group:
            if kind == "equal":
                lines += [Line("same", _plain(line)) for line in before[a:b]]
            elif b - a == d - c and (pairs := pairs + b - a) <= MOST_PAIRS:
                for one, other in zip(before[a:b], after[c:d], strict=True):
                    lines += _by_words(one, other)
            else:
                lines += [Line("removed", _plain(line)) for line in before[a:b]]
                lines += [Line("added", _plain(line)) for line in after[c:d]]
        stretches.append(lines)
    return stretches, is_whole


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines both begin with."""
    return sum(takewhile(bool, map(eq, one, other)))


def _plain(line: str) -> list[tuple[str, bool]]:
    return [(line[:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE), False)]


def _by_words(old: str, new: str) -> list[Line]:
    before, after = (re.findall(r"\w+|\W", line[:LONGEST_LINE]) for line in (old, new))
    if max(len(before), len(after)) > MOST_WORDS or max(len(old), len(new)) > LONGEST_LINE:
        return [Line("removed", _plain(old)), Line("added", _plain(new))]
    steps = SequenceMatcher(None, before, after).get_opcodes()
    return [
        Line("removed", [("".join(before[a:b]), kind != "equal") for kind, a, b, _, _ in steps]),
        Line("added", [("".join(after[c:d]), kind != "equal") for kind, _, _, c, d in steps]),
    ]
