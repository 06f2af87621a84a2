"""Tell a table of contents, which is a list, from the table that it looks like."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kontextual_plugins.reading.layout.geometry import Line, Piece
from kontextual_plugins.reading.layout.wording import is_figure, is_prose

FEWEST_ENTRIES = 3
LONGEST_PAUSE = 4  # Lines without a page number between two entries.

_PAGE = re.compile(r"\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
_PAGE_HEADING = re.compile(r"(?i)(pages?|p\.|seite|p[aá]gina)( no\.?)?")
_NUMBERING = re.compile(r".{0,12}[\dIVX.]|[A-Z]")


def contents(lines: list[Line]) -> Iterator[slice]:
    """The runs of lines, each parted into phrases, that are titles with rising page numbers."""
    runs: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        if _is_entry(line):
            if runs[-1] and index - runs[-1][-1] > LONGEST_PAUSE + 1:
                runs.append([])
            runs[-1].append(index)
        elif not line[-1].leader and (
            len(line) > 2 or (len(line) == 2 and is_figure(line[1].text))
        ):
            runs.append([])
    for run in runs:
        if len(run) >= FEWEST_ENTRIES and _lead_to_pages(
            [lines[i][-1] for i in run], lines[: run[0]]
        ):
            yield slice(run[0] - _opens_with_part(lines, run), run[-1] + 1)


def _opens_with_part(lines: list[Line], run: list[int]) -> bool:
    """Whether the line above the first entry is set as those are that group the later ones."""
    styles = {(line[0].size, line[0].face) for line in lines[run[0] : run[-1]] if len(line) == 1}
    above = lines[run[0] - 1] if run[0] else []
    return len(above) == 1 and (above[0].size, above[0].face) in styles and " " in above[0].text


def _is_entry(line: Line) -> bool:
    if len(line) < 2 or not _PAGE.fullmatch(line[-1].text) or is_figure(line[-2].text):
        return False
    numbered = len(line) == 3 and bool(_NUMBERING.fullmatch(line[0].text))
    return len(line) == 2 or numbered or line[-1].leader


def _lead_to_pages(numbers: list[Piece], above: list[Line]) -> bool:
    pages = [int(number.text) if number.text.isdecimal() else 0 for number in numbers]
    falls = sum(after < before for before, after in pairwise(pages))
    if falls > len(pages) // 10 or pages[0] == pages[-1] or pages[0] > 1500:
        return False
    heading = _heading_over(numbers[0], above)
    # A column that has a heading holds amounts, which may happen to be sorted.
    return any(n.leader for n in numbers) or not heading or bool(_PAGE_HEADING.fullmatch(heading))


def _heading_over(number: Piece, above: list[Line]) -> str | None:
    """The text that heads a number's column, however many rows and long cells lie between."""
    top = number.top
    for line in reversed(above):
        last = line[-1]
        if top - last.bottom > 3 * number.size:
            break
        if last.grown(last.size).shares_width(number) and not is_figure(last.text):
            if len(line) > 1:
                return last.text
            if is_prose(last):
                break
        top = last.top
    return None
