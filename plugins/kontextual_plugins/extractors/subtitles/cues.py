"""What is said, a paragraph for each cue. Its locator gives the lines, where the times stand."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from kontextual import DocumentBuilder, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.reading.plain import clean

_TIME = r"\d+:\d\d?(?::\d\d?)?(?:[.,:]\d+)?"
_TIMES = re.compile(rf"\s*-?{_TIME}\s*-+ ?>\s*{_TIME}")
_NOT_SHOWN = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_STRUCK = re.compile(r"<s>([^<>]+)</s>", re.I)
_READING = re.compile(r"<rt>[^<>]*</rt>")
# Only known tags, since a subtitle may well say "a < b" or "<inaudible>".
_TAG = re.compile(
    rf"</?(?:[biucvs]|font|lang|ruby|rt)(?:[\s.][^<>]*)?>|<{_TIME}>|\{{\\[^{{}}]*\}}", re.I
)
_WORD_TIME = re.compile(rf"<{_TIME}>")
_SSA_DRAWING = re.compile(r"\{(?=[^{}]*+\})[^{}]*\\p[1-9][^{]*")
_SSA_KEYS = "layer start end style name marginl marginr marginv effect text"  # If none are named.


class Cue(NamedTuple):
    lines: list[str]
    first: int
    last: int


def read_cues(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document, text = DocumentBuilder(source, info), clean(source.text())
    lines = text.split("\n")
    is_ssa = any(line.strip().lower() == "[events]" for line in lines)
    # Captions that appear word by word roll upward: each cue repeats the line before it.
    rolls, shown = bool(_WORD_TIME.search(text)), ""
    for cue in _ssa_cues(lines) if is_ssa else _timed_cues(lines):
        said = [line for line in map(_plain, cue.lines) if line]
        new = said[1:] if rolls and said[:1] == [shown] else said
        shown = said[-1] if said else shown
        document.paragraph(" ".join(new), Locator(lines=(cue.first, cue.last)))
    return document.build()


def _timed_cues(lines: list[str]) -> Iterator[Cue]:
    """Text that belongs to no cue is kept too. Files in the wild lack or add empty lines."""
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    labels = set(_labels(lines, is_vtt))
    said: list[str] = []
    first, is_timed = 1, False
    for number, line in enumerate([*lines, ""], 1):
        has_times = bool(_TIMES.match(line))
        if line and not has_times and number not in labels:
            said.append(line)
            continue
        if said and (is_timed or not (is_vtt and _NOT_SHOWN.match(said[0]))):
            yield Cue(said, first, number - 1)
        said, first, is_timed = [], number if has_times else number + 1, has_times


def _labels(lines: list[str], is_vtt: bool) -> Iterator[int]:
    """The lines before the times that hold a cue's number, or in WebVTT any name."""
    written = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    for (before, _), (number, line), (after, following) in zip(
        [(-1, ""), *written], written, written[1:], strict=False
    ):
        if _TIMES.match(following) and not _TIMES.match(line):
            begins, touches = number > before + 1, after == number + 1
            if (begins or touches) if line.isdecimal() else (is_vtt and begins and touches):
                yield number


def _ssa_cues(lines: list[str]) -> Iterator[Cue]:
    keys = _SSA_KEYS.split()
    for number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        kind = kind.strip().lower()
        if kind == "format" and "start" in rest.lower():  # The styles have a format too.
            keys = [key.strip().lower() for key in rest.split(",")]
        elif kind == "dialogue":
            *facts, text = rest.split(",", len(keys) - 1)
            values = dict(zip(keys, facts, strict=False))
            text = re.sub(r"\{[^{}]*\}", "", _SSA_DRAWING.sub("", text))
            text, name = re.sub(r"\\[Nnh]", " ", text), values.get("name", "").strip()
            yield Cue([f"{name}: {text}" if name and text.strip() else text], number, number)


def _plain(line: str) -> str:
    line = _STRUCK.sub(r"~~\1~~", line)
    line = _TAG.sub("", _READING.sub("", _VOICE.sub(r" \1: ", line)))
    return " ".join(clean(re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), line)).split())
