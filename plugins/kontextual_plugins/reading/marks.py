"""Runs of text, and how to say in plain characters what their formatting means."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from msgspec import Struct

from kontextual_plugins.reading.symbols import in_font, subscript, superscript, visible

RAISED, LOWERED = 1, -1

# In points. Authors move text by less than this only to line it up with its neighbours.
_LEAST_OFFSET = 2
# In characters. A longer raised or lowered run is small print, not an exponent or an index.
_LONGEST_SCRIPT = 24
_SCRIPT = re.compile(r"[-+−–(]*[^\W_]")
_ONE_TERM = re.compile(r"[-+−–]?[\w.,]+|\([^()]*\)")
# What is raised by custom, and reads right on the line: 21st, 1er, XIXe, 2o, Mme, No, and
# the end of a shortened word.
_ENDING = re.compile(
    r"(\w\^(st|nd|rd|th)|[\dIVX]\^([eoa]s?|ers?|[èe]?[rm]es?|ndes?|s?te|de|й|я|го)"
    r"|\b[MDNSC]\^(me|lle|r|o|te?|ie)s?|[^\W\d]{3}\^(?-i:[a-z]{2,}))$",
    re.IGNORECASE,
)
_SIGNS = {"TM": "™", "SM": "℠"}
_WORDS_OF_A_LINE = re.compile(r"\S(?:.*\S)?")


class Marks(Struct, frozen=True, gc=False):
    """The formatting that changes what a run says.

    `script` is RAISED or LOWERED for text that is declared so, and `offset` the points by which
    text was merely moved up. `font` is set only to what `symbols.symbol_font` gives.
    """

    struck: bool = False
    hidden: bool = False
    script: int = 0
    offset: float = 0
    font: str | None = None


PLAIN = Marks()


class Run(Struct, gc=False):
    text: str
    marks: Marks = PLAIN


def spell(runs: Sequence[Run]) -> str:
    """The runs as plain text: `50 μg`, `10⁻⁶`, `CO₂`, `2^n`, and `~~struck out~~`."""
    if len(runs) == 1 and runs[0].marks is PLAIN:  # as most cells, links and headings are
        return visible(runs[0].text)
    plain = [run.text for run in runs if run.marks is PLAIN or run.marks == PLAIN]
    if len(plain) == len(runs):
        return visible("".join(plain))
    groups = [
        (look, visible("".join([in_font(run.text, run.marks.font) for run in group])))
        for look, group in groupby(runs, _look)
    ]
    texts = ["", *(text for _, text in groups), ""]
    pieces = []
    for index, ((struck, script, moved), text) in enumerate(groups):
        before, after = texts[index], texts[index + 2]
        if script or (moved and _touches(before, text)):
            text = _script(text, script or moved, before, after)
        pieces.append((struck, text))
    return "".join(
        _strike("".join(text for _, text in group), struck)
        for struck, group in groupby(pieces, itemgetter(0))
    )


def _look(run: Run) -> tuple[bool, int, int]:
    marks = run.marks
    moved = (marks.offset >= _LEAST_OFFSET) - (marks.offset <= -_LEAST_OFFSET)
    return marks.struck, marks.script, 0 if marks.script else moved


def _touches(before: str, text: str) -> bool:
    return (before[-1:].isalnum() or before.endswith((")", "]", "."))) and not text[:1].isspace()


def _script(text: str, script: int, before: str, after: str) -> str:
    """Unicode has raised and lowered digits. Other text is set off as in a formula."""
    core = text.strip()
    number = superscript(core) if script == RAISED else subscript(core)
    if number != core or core in _SIGNS:
        return text.replace(core, _SIGNS.get(core, number))
    if not (_touches(before, text) and _SCRIPT.match(core) and len(core) <= _LONGEST_SCRIPT):
        return text
    if script == RAISED and _ENDING.search(f"{before.rstrip('.')[-3:]}^{core}"):
        return text
    runs_on = core == text and after[:1].isalnum() and not core.endswith(")")
    term = core if _ONE_TERM.fullmatch(core) and not runs_on else f"({core})"
    return text.replace(core, ("^" if script == RAISED else "_") + term)


def _strike(text: str, struck: bool) -> str:
    return _WORDS_OF_A_LINE.sub(r"~~\g<0>~~", text) if struck else text
