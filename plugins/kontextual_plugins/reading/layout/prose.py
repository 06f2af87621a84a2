"""Gather the lines of one column into paragraphs, list items and code."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import structs

from kontextual_plugins.reading.layout.geometry import (
    Line,
    Piece,
    around,
    middle,
    reads_leftward,
)
from kontextual_plugins.reading.layout.hyphens import unwrap
from kontextual_plugins.reading.layout.lines import joined
from kontextual_plugins.reading.layout.parts import Text
from kontextual_plugins.reading.layout.wording import (
    CAPTION,
    MARKER,
    SECTION,
    ends_sentence,
    is_prose,
    would_fit,
)

DASHES = "-*–"
RAGGED = 6  # Ems. How far from the margin a line may end because the next word did not fit.
_NUMBER = re.compile(r"(?:\d{1,2}|[IVX]+)\.")
_NEGATIVE = re.compile(r"[-–] ?\d")
_RUNS_ON = re.compile(r"[a-z]+[ ,]")
_RAISED_DIGITS = "¹²³⁴⁵⁶⁷⁸⁹"
_TAGGED_BLOCKS = {"heading", "item", "caption", "note"}


def paragraphs(lines: list[Line]) -> Iterator[Text]:
    whole = [joined(line) for line in lines]
    if reads_leftward("".join(line.text for line in whole)):
        # Mirrored, right-to-left text has its indents and short last lines where other text does.
        for found in _paragraphs([_mirrored(line) for line in whole], lines):
            found.left, found.right = -found.right, -found.left
            yield found
    else:
        yield from _paragraphs(whole, lines)


def _mirrored(line: Piece) -> Piece:
    return structs.replace(line, left=-line.right, right=-line.left)


def _paragraphs(whole: list[Piece], lines: list[Line]) -> Iterator[Text]:
    steps = [(b.bottom - a.bottom) / b.size for a, b in pairwise(whole) if _wraps(a, b)]
    leading = min(middle(steps), 2.6) or 1.25
    openings = Counter(line.text[0] for line in whole)
    listing = {line.text[0] for line in whole if not _NEGATIVE.match(line.text)}
    indents: list[float] = []
    start = 0
    for end in range(1, len(whole) + 1):
        if end < len(whole) and not _starts_block(whole, start, end, leading):
            continue
        block = whole[start:end]
        found = _code(block, lines[start:end]) if _is_code(block) else _text(whole, start, end)
        # A lone star or dash explains a symbol, and dashes only before numbers may be their signs.
        if found.kind == "paragraph" and not (
            found.text[0] in DASHES
            and (openings[found.text[0]] == 1 or found.text[0] not in listing)
        ):
            _read_marker(found)
        found.spread = end - start == 1 and _is_spread(lines[start])
        if found.tag and found.tag.role in ("caption", "note"):
            found.kind = "caption" if found.tag.role == "caption" else "note"
        elif found.tag and found.tag.role == "item":
            _read_tagged_item(found, found.tag.level)
        elif found.kind == "list_item":
            indents = [x for x in indents if x < found.left - found.size] + [found.left]
            found.level = len(indents)
        else:
            indents = []
        yield found
        start = end


def _is_spread(line: Line) -> bool:
    return any(after.left - before.right > 5 * after.size for before, after in pairwise(line))


def _wraps(before: Piece, line: Piece) -> bool:
    return is_prose(before) and not ends_sentence(before.text) and line.text[0].islower()


def _edge(whole: list[Piece], index: int) -> float:
    """The right margin near a line."""
    return max([line.right for line in whole[max(0, index - 4) : index + 4]])


def _starts_block(whole: list[Piece], start: int, index: int, leading: float) -> bool:
    before, line = whole[index - 1], whole[index]
    size = max(before.size, line.size)
    step = (line.bottom - before.bottom) / size
    if before.mono and line.mono:
        return step > 3 or (step > leading + 0.3 and not whole[start].mono)
    if before.tag and line.tag and {before.tag.role, line.tag.role} & _TAGGED_BLOCKS:
        return before.tag is not line.tag
    alike = (
        before.face is line.face and before.size == line.size and abs(before.left - line.left) < 1
    )
    if alike and step < leading + 0.3 and before.text[-1].isalpha() and _RUNS_ON.match(line.text):
        return False  # As most lines do, and this spares them the rest.
    ended = would_fit(before, line, _edge(whole, index))
    closed = ends_sentence(before.text)
    unfinished = is_prose(before) and not closed and (line.text[0].islower() or not ended)
    # A title is spaced as it likes, and a formula pushes a line down.
    flows_on = not closed and line.text[0].islower() and before.face == line.face
    if step > leading + (0.7 if flows_on else 0.3) or not line.shares_width(before):
        return True
    if abs(before.size - line.size) > (0.15 if unfinished else 0.06) * size:
        return True
    if index - start == 1 and _is_title(before, line) and not MARKER.match(line.text):
        return False
    if marker := MARKER.match(line.text):
        # A number or a dash may as well be where a sentence happened to wrap.
        sure = not marker["number"] and line.text[0] not in DASHES
        return sure or ended or closed or bool(MARKER.match(whole[start].text))
    if (
        before.face is not line.face
        and _looks(before) != _looks(line)
        and not CAPTION.match(whole[start].text)
    ):
        return not unfinished or (
            index - start < 3 and before.bold and line.text[0].isupper() and ended
        )
    numbered = SECTION.match(line.text) and (line.bold or "." in line.text[:3])
    if (CAPTION.match(line.text) or numbered) and (ended or closed):
        return True
    if line.text[0] in _RAISED_DIGITS and (ended or closed):  # The next footnote.
        return True
    shift = line.left - before.left
    if MARKER.match(whole[start].text):
        return (ended and (closed or line.left < whole[start].left + 2)) or (
            index - start > 1 and shift < -size / 2
        )
    centred = abs(line.x - before.x) < 2
    indented = shift > 0.7 * size and not centred and (index - start > 1 or ended)
    hanging = index - start > 1 and shift < -0.7 * size and not centred and closed
    return (closed and ended) or (indented and (closed or ended)) or hanging


def _looks(line: Piece) -> tuple[bool, bool, bool, int]:
    return line.bold, line.mono, line.face.italic, line.face.colour


def _is_title(before: Piece, line: Piece) -> bool:
    """Whether a line is the number of the title under it."""
    return before.face == line.face and bool(
        SECTION.fullmatch(before.text) or _NUMBER.fullmatch(before.text)
    )


def _is_code(block: list[Piece]) -> bool:
    return all(line.mono for line in block)


def _code(block: list[Piece], lines: list[Line]) -> Text:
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
    return Text(box.left, box.top, box.right, box.bottom, text, "code", block[0].size)


def _text(whole: list[Piece], start: int, end: int) -> Text:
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
    first, last = block[0], block[-1]
    face = min(block[:3], key=lambda line: (line.bold, line.face.italic, -len(line.text))).face
    found = Text(*box.sides, text, size=size, face=face, lines=len(block), tag=first.tag)
    found.indented = len(block) > 1 and first.left > block[1].left + 0.7 * size
    found.aside = len(block) < 3 and all(line.doubtful for line in block)
    rights = [line.right for line in block[:-1]]
    found.justified = len(rights) > 2 and max(rights) - min(rights) < size / 3
    found.fills_line = is_prose(last) and last.right > _edge(whole, end - 1) - RAGGED * size
    if CAPTION.match(text):
        found.kind = "caption"
    return found


def _read_marker(found: Text) -> None:
    if (marker := MARKER.match(found.text)) and (rest := found.text[marker.end() :]):
        found.kind, found.marker, found.text = "list_item", marker["number"], rest


def _read_tagged_item(found: Text, level: int) -> None:
    if found.kind != "list_item":
        label, _, rest = found.text.partition(" ")
        if rest and ((len(label) == 1 and not label.isalnum()) or label in ("o", "§")):
            found.text = rest
        elif rest and SECTION.match(found.text) and label[0].isdigit():
            found.marker, found.text = label, rest
    found.kind, found.level = "list_item", level
