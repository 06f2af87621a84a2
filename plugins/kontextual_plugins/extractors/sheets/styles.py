"""What a cell's style does to its value: a number format, and the marks of its font."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from kontextual_plugins.extractors.sheets.numbers import (
    NumberFormat,
    built_in,
    general,
    number_format,
)
from kontextual_plugins.extractors.sheets.sheet import clean
from kontextual_plugins.reading.marks import PLAIN, Marks, Run, spell

# A text as its runs. One without marks of its own has those of its cell.
Runs = Sequence[tuple[str, Marks | None]]

_DIGITS_OF_A_FLOAT = 15


class Style(NamedTuple):
    """`marks` is None for a font that changes nothing."""

    format: NumberFormat = general
    marks: Marks | None = None

    def number(self, value: float) -> tuple[str, str]:
        """The full value, and what the cell shows."""
        full, shown = self.format(value)
        return (self.value(full), self.value(shown)) if self.marks else (full, shown)

    def written(self, digits: str) -> tuple[str, str]:
        """As `number`, for one that is stored as text. A long one keeps every digit."""
        if len(digits) > _DIGITS_OF_A_FLOAT and digits.isdigit():
            return self.value(digits), ""
        full, shown = self.format(float(digits))
        return (self.value(full), self.value(shown)) if self.marks else (full, shown)

    def value(self, text: str) -> str:
        """The text of a number, date or truth value, which may be struck out."""
        return spell([Run(text, Marks(struck=True))]) if self.marks and self.marks.struck else text

    def text(self, runs: Runs) -> str:
        if not self.marks and all(marks in (None, PLAIN) for _, marks in runs):
            return clean("".join([text for text, _ in runs]))
        usual = self.marks or PLAIN
        marked = [Run(re.sub("\r\n?|[\v\f]", "\n", text), marks or usual) for text, marks in runs]
        return clean(spell(marked))


UNSTYLED = Style()


def styles(
    cell_styles: Sequence[tuple[int, int]],
    codes: Mapping[int, str],
    fonts: Sequence[Marks],
    from_1904: bool,
) -> dict[int, Style]:
    """Each of Excel's cell styles, given the numbers of its format and its font."""
    marked = {index: marks for index, marks in enumerate(fonts) if marks != PLAIN}
    # Most styles differ only in their borders and colours.
    distinct = {
        (number, font): Style(
            number_format(codes.get(number) or built_in(number), from_1904), marked.get(font)
        )
        for number, font in set(cell_styles)
    }
    return dict(enumerate(map(distinct.__getitem__, cell_styles)))


class SharedTexts:
    """The texts that a workbook stores once for all cells. `plain` is each in an unstyled cell."""

    def __init__(self, texts: Iterable[str | Runs] = ()) -> None:
        self.plain: list[str] = []
        self._runs: dict[int, Runs] = {}
        for text in texts:
            if isinstance(text, str):
                self.plain.append(clean(text))
            else:
                self._runs[len(self.plain)] = text
                self.plain.append(UNSTYLED.text(text))

    def get(self, index: int, style: Style) -> str | None:
        """None for a text that the file does not hold."""
        if not 0 <= index < len(self.plain):
            return None
        if not style.marks:
            return self.plain[index]
        return style.text(self._runs.get(index) or [(self.plain[index], None)])
