"""Gather a page's words into pieces: the stretches of a line that no wide gap or rule parts."""

import math
import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from itertools import groupby, pairwise

from msgspec import structs

from kontextual_plugins.reading.layout.geometry import (
    RIGHT_TO_LEFT,
    UNSPACED,
    Box,
    Face,
    Line,
    Piece,
    Tag,
    around,
    by_left,
    middle,
    reads_leftward,
)
from kontextual_plugins.reading.layout.page import Page
from kontextual_plugins.reading.layout.rulings import merged
from kontextual_plugins.reading.layout.wording import is_figure

# Gaps between words, in ems.
SPACE = 0.14  # A narrower one lies inside a word.
BETWEEN_FIGURES = 0.4  # A narrower one separates thousands.
WIDE = 0.8  # A wider one parts cells or columns, unless the line is justified.
WIDEST_SPACE = 5

_TYPED_RULE = re.compile(r"[-=_─━═]{8,}")
_LEADER = re.compile(r"[.…_·]{5,}|…{2,}")
_DOTS = re.compile(r"[.…_·]+")
_RAISED = str.maketrans(
    "0123456789+-−–()abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"
)
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MARK = re.compile(r"[-+−–\d,()]*\d[-+−–\d,()]*|[a-z](?:,[a-z])*,?")
_LONE_LETTERS = re.compile(r" \w \w \w")
_MIRRORED = str.maketrans("()", ")(")
_INSIDE_OUT = re.compile(r"(?:^|\s)\)\w|\w\((?:$|[\s.,،])")
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"


def pieces_of(page: Page) -> list[Piece]:
    """The page's pieces. A rule that is typed with dashes joins the rules that are drawn."""
    rules = page.drawing.rules
    uprights = sorted(rules.down, key=by_left)
    places = [rule.left for rule in uprights]
    pieces, typed = [], []
    for line in _drawn_lines(page.words):
        text = " ".join([word.text for word in line])
        if not text.strip("-=_─━═ ") and _TYPED_RULE.search(text) and not line[0].angle:
            typed += [Box(word.left, word.y, word.right, word.y) for word in line]
            continue
        if not text.isascii() and RIGHT_TO_LEFT.search(text):
            line.sort(key=by_left)
        if ".." in text or "__" in text or ". . ." in text or "…" in text or "··" in text:
            line = _without_leaders(line)
        if _LONE_LETTERS.search(text):
            line = _unspaced(line)
        walls = []
        if line and places and not line[0].angle:
            y = line[0].y
            near = uprights[bisect(places, line[0].left) : bisect(places, line[-1].right)]
            walls = [rule.left for rule in near if rule.top < y < rule.bottom]
        pieces += [_placed(joined(run)) for run in _parted(line, walls)]
    rules.across += merged(typed)
    return pieces


def _drawn_lines(words: list[Piece]) -> Iterator[Line]:
    """The words that are drawn one after the other along a line."""
    line: Line = []
    main = last = None
    for word in words:
        if main and last:
            size = main.size
            if word.bottom == main.bottom:
                level = word.size < 2 * size and size < 2 * word.size
            else:
                small, large = (word, main) if word.size < size else (main, word)
                level = large.size < 2.1 * small.size and (
                    -0.35
                    < (large.baseline - small.baseline) / large.size
                    < 0.3 + 0.3 * (small.size < 0.9 * large.size)
                )
            onward = word.left > last.right - 0.7 * size or (level and _both_leftward(line, word))
            if not (level and onward and word.angle == main.angle):
                yield line
                line, main = [], None
        line.append(word)
        last = word
        if main is None or word.size > 0.9 * main.size:
            main = word
    if line:
        yield line


def _both_leftward(line: Line, word: Piece) -> bool:
    return bool(RIGHT_TO_LEFT.search("".join([other.text for other in (word, *line[-8:])])))


def _without_leaders(line: Line) -> Line:
    """The line without the rows of dots that lead the eye to a page number or an amount."""
    words: Line = []
    for word in line:
        pitch, start = word.width / len(word.text), 0
        for part in re.split(f"({_LEADER.pattern})", word.text):
            left, start = word.left + pitch * start, start + len(part)
            if part:
                right = word.left + pitch * start
                words.append(structs.replace(word, left=left, right=right, text=part))
    kept: Line = []
    led = False
    for dotted, group in groupby(words, lambda word: bool(_DOTS.fullmatch(word.text))):
        run = list(group)
        if dotted and _LEADER.search("".join(word.text for word in run)):
            led = True
        else:
            run[0].leader, led = led, False
            kept += run
    return kept


def _unspaced(line: Line) -> Line:
    """Letter-spaced text as words, which then end only where a gap is wider than the rest."""
    words: Line = []
    for short, group in groupby(line, lambda word: len(word.text) < 3):
        run = list(group)
        tracking = _tracking(run) if short else 0
        words.append(run[0])
        for before, word in pairwise(run):
            if not tracking:
                words.append(word)
            elif (word.left - before.right) / word.size < 1.3 * tracking + 0.08:
                text = words[-1].text + word.text
                words[-1] = structs.replace(words[-1], right=word.right, text=text)
            else:  # The gap between two words is no wider for the spacing of their letters.
                left = word.left - tracking * word.size
                words.append(structs.replace(word, left=left, spaced=True))
    return words


def _tracking(run: Line) -> float:
    """The gap in ems between the letters of spaced text; 0 of initials, options or a formula."""
    letters = "".join([w.text for w in run if len(w.text) == 1 and w.text.isalpha()]).lower()
    if len(letters) < max(4, 0.6 * len(run)) or len(set(letters)) < 3 or letters in _ALPHABET:
        return 0
    if UNSPACED.match(letters) or RIGHT_TO_LEFT.match(letters) or any(w.face.italic for w in run):
        return 0
    gaps = [(b.left - a.right) / b.size for a, b in pairwise(run)]
    # Letters that touch are the parts of a word that was drawn in several goes.
    return middle(gaps) if min(gaps) > SPACE / 4 and middle(gaps) <= WIDE else 0


def _parted(line: Line, walls: list[float]) -> Iterator[Line]:
    start = 0
    for index, (before, word) in enumerate(pairwise(line), 1):
        gap = (word.left - before.right) / (word.size if word.size > before.size else before.size)
        is_new = word.leader or (word.tag is not before.tag and _are_cells(before.tag, word.tag))
        if gap < BETWEEN_FIGURES and not (walls or is_new):
            continue
        if (
            is_new
            or (gap > 0.1 and bisect(walls, before.right - 1) < bisect_left(walls, word.left + 1))
            or (gap >= BETWEEN_FIGURES and is_figure(word.text) and is_figure(before.text))
            or (gap > WIDE and not _is_justified(line, index, gap))
        ):
            yield line[start:index]
            start = index
    if line:
        yield line[start:]


def _are_cells(tag: Tag | None, other: Tag | None) -> bool:
    return bool(tag and tag.cell and other and other.cell)


def _is_justified(line: Line, index: int, gap: float) -> bool:
    """Whether a wide gap is a space that was stretched, as all the others of its line were."""
    if gap > WIDEST_SPACE or line[index].mono:
        return False
    near = line[max(0, index - 3) : index + 3]
    gaps = [(b.left - a.right) / b.size for a, b in pairwise(near)]
    spaces = [other for other in gaps if other > SPACE]
    alike = sum(abs(other - gap) < 0.12 or (gap < 1.2 and other > 0.5) for other in spaces)
    wordy = sum(word.text[0].islower() for word in near) > sum(is_figure(w.text) for w in near)
    return wordy and alike > max(1, len(spaces) - 2)


def joined(line: Line) -> Piece:
    """Neighbours on a line as one piece, in the style of most of its letters."""
    first = main = line[0]
    if len(line) == 1:
        return first
    face, size, right = first.face, first.size, first.right
    uniform = spaced = True
    doubtful = 0
    for word in line:
        uniform = uniform and word.face is face and word.size == size
        spaced = spaced and (word.spaced or word is first)
        right = word.right if word.right > right else right
        doubtful += word.doubtful and len(word.text)
    if not uniform:
        main, face = _main_style(line)
    text = " ".join([word.text for word in line])
    if not (uniform and spaced) or text.isupper() or (not text.isascii() and UNSPACED.search(text)):
        text = _spelled(line, main)
    if not text.isascii() and RIGHT_TO_LEFT.search(text):
        text = _in_reading_order(line, reads_leftward(text))
    piece = Piece(first.left, main.top, right, main.bottom, text, main.size, face, main.angle)
    piece.order, piece.tag, piece.spaced = first.order, main.tag, first.spaced
    piece.leader, piece.doubtful = first.leader, 2 * doubtful >= len(text)
    return piece


def _spelled(line: Line, main: Piece) -> str:
    """The text of words and parts of words, with a space wherever the eye sees one."""
    before = line[0]
    parts, right, small = [before.text], before.right, 0.9 * main.size
    tracking = _spacing_of_capitals(line)
    for word in line[1:]:
        gap = (word.left - right) / main.size
        text = _shifted(word, main) if word.size < small and gap < 0.3 else word.text
        apart = (
            gap > tracking
            if tracking
            else gap > SPACE or gap < -0.7 or (word.spaced and gap > -0.3)
        )
        if apart and not (gap < 0.3 and UNSPACED.match(text) and UNSPACED.match(before.text[-1])):
            parts.append(" ")
        elif before.size < small and len(parts) == 1:  # The mark that opens a footnote.
            parts[0] = _shifted(before, main)
        parts.append(text)
        before, right = word, word.right if word.right > right else right
    return "".join(parts)


def _spacing_of_capitals(line: Line) -> float:
    """The widest gap within a word of capitals that are spaced a little; 0 of any other line."""
    if len(line) < 4 or not line[1].text.isupper() or any(w.text != w.text.upper() for w in line):
        return 0
    gaps = sorted((b.left - a.right) / b.size for a, b in pairwise(line))
    narrow = [gap for gap in gaps if gap < 0.2]
    spaced = len(narrow) > 2 and narrow[0] > 0.03 and 2 * narrow[-1] < gaps[-1]
    return narrow[-1] + 0.01 if spaced else 0


def _main_style(line: Line) -> tuple[Piece, Face]:
    """A line is bold, italic or monospaced only if all its words are."""
    letters: dict[tuple[float, Face], int] = {}
    for word in line:
        letters[word.size, word.face] = letters.get((word.size, word.face), 0) + len(word.text)
    main = max(line, key=lambda word: letters[word.size, word.face])
    largest = max(line, key=lambda word: word.size)
    if largest.size < 2.1 * main.size and main.size < 0.9 * largest.size:
        # Raised marks may outnumber the digits of their figure, and small capitals their initial.
        main = largest if len(main.text) < 6 or main.text.isupper() else main
    faces = {w.face for w in line if w is main or (len(w.text) > 1 and w.text[-2].isalpha())}
    if len(faces) == 1:
        return main, main.face
    return main, Face(
        main.face.family,
        all(face.bold for face in faces),
        all(face.italic for face in faces),
        all(face.mono for face in faces),
        min(face.colour for face in faces),
    )


def _shifted(word: Piece, main: Piece) -> str:
    """Small raised or lowered text as such, so that 450² is not 4502, and a word keeps its end."""
    lift = (main.baseline - word.baseline) / main.size
    if lift > 0.15 and _MARK.fullmatch(word.text):
        return word.text.translate(_RAISED)
    if lift < -0.08 and word.text.isdigit() and not word.spaced:
        return word.text.translate(_LOWERED)
    return word.text


def _in_reading_order(line: Line, leftward: bool) -> str:
    """The text of words that stand left to right, some of which are read the other way."""
    ordered = line[::-1] if leftward else line

    def opposes(word: Piece) -> bool:
        rightward = not RIGHT_TO_LEFT.search(word.text)
        return rightward == leftward and any(map(str.isalpha, word.text))

    words = [w for flip, run in groupby(ordered, opposes) for w in list(run)[:: -1 if flip else 1]]
    parts = [words[0].text]
    for before, word in pairwise(words):
        gap = max(word.left - before.right, before.left - word.right) / word.size
        parts += [" " * (gap > SPACE / 2), word.text]
    text = "".join(parts)
    # PDFium mirrors brackets, also those that the file has mirrored already.
    return text.translate(_MIRRORED) if _INSIDE_OUT.search(text) else text


def _placed(piece: Piece) -> Piece:
    """A piece at an angle, with the box that it has on the upright page."""
    if not piece.angle % 90:
        return piece.turned(-piece.angle // 90) if piece.angle else piece
    cos, sin = math.cos(math.radians(piece.angle)), math.sin(math.radians(piece.angle))
    corners = [(x, y) for x in (piece.left, piece.right) for y in (piece.top, piece.bottom)]
    points = [(x * cos - y * sin, x * sin + y * cos) for x, y in corners]
    box = around([Box(x, y, x, y) for x, y in points])
    return structs.replace(piece, left=box.left, top=box.top, right=box.right, bottom=box.bottom)
