"""Gather the lines of one column into paragraphs, list items and code."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from kontextual import BlockKind
from kontextual_plugins.extractors.pdf.geometry import (
    Box,
    Line,
    Piece,
    around,
    joined,
    middle,
    reads_leftward,
)
from kontextual_plugins.extractors.pdf.hyphens import unwrap
from kontextual_plugins.extractors.pdf.wording import CAPTION, MARKER, is_prose, would_fit

DASHES = "-*–"
SENTENCE_ENDS = (".", "!", "?", ":", '."', "。")


class Passage(Box):
    """A block of text. `margin` says that it stands apart at the page's top or bottom."""

    text: str
    kind: BlockKind = "paragraph"
    size: float = 0
    bold: bool = False
    lines: int = 1
    level: int = 1
    marker: str | None = None
    margin: Literal["header", "footer"] | None = None

    @property
    def as_printed(self) -> str:
        return f"{self.marker} {self.text}" if self.marker else self.text


def passages(lines: list[Line]) -> Iterator[Passage]:
    whole = [joined(line) for line in lines]
    if reads_leftward("".join(line.text for line in whole)):
        # Mirrored, right-to-left text has its indents and short last lines where other text does.
        for passage in _passages([_mirrored(line) for line in whole], lines):
            passage.left, passage.right = -passage.right, -passage.left
            yield passage
    else:
        yield from _passages(whole, lines)


def _mirrored(line: Piece) -> Piece:
    return Piece(-line.right, line.top, -line.left, line.bottom, line.text, line.size, line.bold)


def _passages(whole: list[Piece], lines: list[Line]) -> Iterator[Passage]:
    steps = [(b.bottom - a.bottom) / b.size for a, b in pairwise(whole) if _wraps(a, b)]
    leading = min(middle(steps), 2.6) or 1.25
    openings = Counter(line.text[0] for line in whole)
    indents: list[float] = []
    start = 0
    for end in range(1, len(whole) + 1):
        if end < len(whole) and not _starts_block(whole, start, end, leading):
            continue
        block = whole[start:end]
        passage = _code(block, lines[start:end]) if _is_code(block) else _text(whole, start, end)
        # A lone star or dash explains a symbol, and has to keep it.
        if passage.kind == "paragraph" and not (
            passage.text[0] in DASHES and openings[passage.text[0]] == 1
        ):
            _read_marker(passage)
        if passage.kind == "list_item":
            indents = [x for x in indents if x < passage.left - passage.size] + [passage.left]
            passage.level = len(indents)
        else:
            indents = []
        yield passage
        start = end


def _wraps(before: Piece, line: Piece) -> bool:
    return is_prose(before) and not before.text.endswith(SENTENCE_ENDS) and line.text[0].islower()


def _edge(whole: list[Piece], index: int) -> float:
    """The right margin near a line."""
    return max(line.right for line in whole[max(0, index - 4) : index + 4])


def _starts_block(whole: list[Piece], start: int, index: int, leading: float) -> bool:
    before, line = whole[index - 1], whole[index]
    size = max(before.size, line.size)
    step = (line.bottom - before.bottom) / size
    if before.mono and line.mono:
        return step > 3 or (step > leading + 0.3 and not whole[start].mono)
    if step > leading + 0.3 or line.left > before.right or line.right < before.left:
        return True
    ended = would_fit(before, line, _edge(whole, index))
    closed = before.text.endswith(SENTENCE_ENDS)
    # A line's style is that of its first word, so a change of style ends no unfinished sentence.
    unfinished = is_prose(before) and not closed and (line.text[0].islower() or not ended)
    if abs(before.size - line.size) > (0.15 if unfinished else 0.08) * size:
        return True
    if marker := MARKER.match(line.text):
        # A number or a dash may as well be where a sentence happened to wrap.
        sure = not marker["number"] and line.text[0] not in DASHES
        return sure or ended or closed or bool(MARKER.match(whole[start].text))
    if (before.bold, before.mono) != (line.bold, line.mono):
        return not unfinished
    if CAPTION.match(line.text) and (ended or closed):
        return True
    shift = line.left - before.left
    if MARKER.match(whole[start].text):
        return (ended and (closed or line.left < whole[start].left + 2)) or (
            index - start > 1 and shift < -size / 2
        )
    centred = abs(line.x - before.x) < 2
    indented = shift > 0.7 * size and not centred and (index - start > 1 or ended)
    return (closed and ended) or (indented and (closed or ended))


def _is_code(block: list[Piece]) -> bool:
    return all(line.mono for line in block)


def _code(block: list[Piece], lines: list[Line]) -> Passage:
    """Monospaced lines, with the indents, alignment and blank lines that they were typed with."""
    box = around(block)
    pitch = middle(piece.width / len(piece.text) for line in lines for piece in line) or 1
    texts = []
    for index, line in enumerate(lines):
        if index and block[index].top - block[index - 1].bottom > 0.8 * block[index].size:
            texts.append("")
        text, edge = "", box.left
        for piece in line:
            text += " " * min(round((piece.left - edge) / pitch), 200) + piece.text
            edge = piece.right
        texts.append(text)
    text = "\n".join(texts)
    return Passage(box.left, box.top, box.right, box.bottom, text, "code", block[0].size)


def _text(whole: list[Piece], start: int, end: int) -> Passage:
    """Lines that were wrapped run on; one that was ended on purpose keeps its break."""
    block = whole[start:end]
    runs = [[block[0].text]]
    for index, (before, line) in enumerate(pairwise(block), start + 1):
        wrapped = line.text[0].islower() or (
            is_prose(before) and not would_fit(before, line, _edge(whole, index))
        )
        if not wrapped:
            runs.append([])
        runs[-1].append(line.text)
    text = "\n".join(map(unwrap, runs))
    box, size = around(block), middle(line.size for line in block)
    bold = all(line.bold for line in block)
    passage = Passage(box.left, box.top, box.right, box.bottom, text, size=size, bold=bold)
    passage.lines = len(block)
    if CAPTION.match(text):
        passage.kind = "caption"
    return passage


def _read_marker(passage: Passage) -> None:
    if (marker := MARKER.match(passage.text)) and (rest := passage.text[marker.end() :]):
        passage.kind, passage.marker, passage.text = "list_item", marker["number"], rest
