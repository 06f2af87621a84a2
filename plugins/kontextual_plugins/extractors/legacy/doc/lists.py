"""The rules by which Word numbers paragraphs."""

from typing import NamedTuple

from kontextual_plugins.extractors.legacy.doc.file import Part, WordFile
from kontextual_plugins.reading.lists import BULLET, DEPTHS, LONGEST_PATTERN, Counter, Level
from kontextual_plugins.reading.ole import u16, u32, unpack

_LEVELS = 9
_STYLES = {
    1: "upperRoman",
    2: "roman",
    3: "upperLetter",
    4: "letter",
    5: "ordinal",
    9: "chicago",
    6: "cardinalText",
    7: "ordinalText",
    18: "decimalEnclosedCircle",
    20: "aiueoFullWidth",
    22: "decimalZero",
    **dict.fromkeys((11, 33, 35, 37, 39), "chineseCounting"),
    23: BULLET,
    24: "ganada",
    28: "decimalEnclosedCircleChinese",
    30: "ideographTraditional",
    45: "hebrew1",
    58: "russian",
    59: "upperRussian",
    255: "none",
}
_IS_LEGAL, _LIMITS_RESTARTS = 0x4, 0x8
_OVERRIDES_START, _OVERRIDES_FORMAT = 0x10, 0x20


class _List(NamedTuple):
    """Lists that share a definition share a counter. `restarts` apply once, on first use."""

    levels: dict[int, Level]
    counter: Counter
    restarts: dict[int, int]


class Lists:
    def __init__(self, file: WordFile) -> None:
        self._lists = _overrides(file.part(Part.LIST_OVERRIDES), _definitions(file))

    def next_marker(self, number: int, depth: int) -> str | None:
        """The next item's number, nothing for a bullet, or None if there is no such list."""
        found = self._lists.get(number)
        if found is None or depth not in found.levels:
            return None
        return found.counter.advance(found.levels, depth, found.restarts.pop(depth, None))


def _definitions(file: WordFile) -> dict[int, _List]:
    """The levels of all lists follow the table that names the lists."""
    start, size = file.locate(Part.LISTS)
    table, found = file.table, {}
    end = offset = start + 2 + 28 * u16(table, start) if size else 0
    for entry in range(start + 2, end, 28):
        levels = {}
        id_, is_simple = unpack("<I22xB", table, entry)
        for depth in range(1 if is_simple & 1 else _LEVELS):
            levels[depth], offset = _level(table, offset)
        found[id_] = _List(levels, Counter(), {})
    return found


def _overrides(data: bytes, definitions: dict[int, _List]) -> dict[int, _List]:
    found = {}
    end = offset = 4 + 16 * u32(data)
    for number, entry in enumerate(range(4, end, 16), 1):
        id_, count = unpack("<I8xB", data, entry)
        base = definitions.get(id_, _List({}, Counter(), {}))
        levels, restarts = dict(base.levels), {}
        offset += 4
        for _ in range(count):
            start, flags = u32(data, offset), u32(data, offset + 4)
            offset += 8
            if flags & _OVERRIDES_FORMAT:
                levels[flags & 0xF], offset = _level(data, offset)
                start = levels[flags & 0xF].start
            if flags & _OVERRIDES_START:
                restarts[flags & 0xF] = start
        found[number] = _List(levels, base.counter, restarts)
    return found


def _level(data: bytes, offset: int) -> tuple[Level, int]:
    """The level at an offset, and the offset after it."""
    start, style, flags, *sizes, limit = unpack("<I2B18x3B", data, offset)
    text = offset + 30 + sum(sizes)  # behind the properties of its characters and paragraphs
    end = text + 2 * u16(data, text - 2)
    # As in the model, the characters 0 to 8 stand for the numbers of those levels.
    pattern = data[text:end].decode("utf-16-le", "replace")[:LONGEST_PATTERN].replace("\t", " ")
    restart_after = limit if flags & _LIMITS_RESTARTS else len(DEPTHS)
    form = _STYLES.get(style, "decimal")
    return Level(form, pattern, start, restart_after, bool(flags & _IS_LEGAL)), end
