"""The shared strings of a workbook, to which cells refer by number."""

import re
import struct
from collections.abc import Iterator, Sequence
from itertools import islice

from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.styles import Runs
from kontextual_plugins.extractors.sheets.xls.records import Strings
from kontextual_plugins.reading.marks import Marks
from kontextual_plugins.reading.ole import u32

_FIRST = 8  # bytes before the first string
_WIPED = bytes(48)
_HEAD = re.compile(rb"(?=(?:[^\0].|\0[^\0])[\0\1\4\5\x08\x09\x0c\x0d])", re.DOTALL)
_CONTROLS = re.compile("[\0-\x08]")
_MOST_TRIES = 500


class StringTable:
    def __init__(self, pieces: list[bytes], fonts: Sequence[Marks]) -> None:
        self.is_wiped = False
        self._strings, self._fonts = Strings(pieces, _FIRST, None), fonts
        self._data = self._strings.data

    def read(self) -> list[str | Runs]:
        """Wiped strings are empty. Those behind them get their numbers by counting from the end."""
        data, count = self._data, u32(self._data, 4)
        found = list(self._each(_FIRST))
        wiped = data.find(_WIPED)
        if wiped < 0 or (len(found) == count and not any("\0" * 8 in text for text in found)):
            return found
        self.is_wiped = True
        before = [text for text in self._each(_FIRST) if self._strings.position <= wiped]
        behind = self._last_sound(data.rfind(_WIPED) + len(_WIPED))
        lost = count - len(before) - len(behind)
        return [*before, *[""] * lost, *behind] if 0 <= lost <= len(data) else before

    def _each(self, position: int) -> Iterator[str | Runs]:
        strings = self._strings
        strings.position = position
        while strings.position < len(self._data):
            text = strings.read()
            if changes := strings.changes[: len(strings.changes) // 4 * 4]:
                yield binary.in_runs(text, struct.iter_unpack("<HH", changes), self._fonts)
            else:
                yield text

    def _last_sound(self, start: int) -> list[str | Runs]:
        """The strings from the first place at which sound ones run to exactly the table's end."""
        for head in islice(_HEAD.finditer(self._data, start), _MOST_TRIES):
            found = []
            for text in self._each(head.start()):
                if isinstance(text, str) and _CONTROLS.search(text):
                    break
                found.append(text)
                if self._strings.position == len(self._data):
                    return found[1:]  # The first may be the remains of another.
                if not _HEAD.match(self._data, self._strings.position):
                    break
        return []
