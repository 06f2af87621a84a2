"""Number formats. A number has two texts: its full value, and what its cell shows."""

from collections.abc import Callable
from functools import lru_cache

from kontextual_plugins.extractors.sheets.numbers.codes import Formatter, is_moment, sections
from kontextual_plugins.extractors.sheets.numbers.full import full_formatter, plain
from kontextual_plugins.extractors.sheets.numbers.shown import shown_formatter

# Gives the full value and the shown text.
NumberFormat = Callable[[float], tuple[str, str]]

# The formats that files refer to by number alone. Those that follow the reader's own regional
# settings stand here as ISO 8601, or with a dollar sign.
_DATE, _TIME = "yyyy-mm-dd", "hh:mm:ss"
_BUILT_IN = {
    **dict.fromkeys((1, 59), "0"),
    **dict.fromkeys((2, 60), "0.00"),
    **dict.fromkeys((3, 61), "#,##0"),
    **dict.fromkeys((4, 62), "#,##0.00"),
    **dict.fromkeys((5, 6, 42), "$#,##0;($#,##0)"),
    **dict.fromkeys((7, 8, 44), "$#,##0.00;($#,##0.00)"),
    **dict.fromkeys((9, 67), "0%"),
    **dict.fromkeys((10, 68), "0.00%"),
    **dict.fromkeys((37, 38, 41), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59), *range(71, 75), 81), _DATE),
    **dict.fromkeys((22, 77), f"{_DATE} hh:mm"),
    **dict.fromkeys((*range(32, 36), 75, 76, 78, 80), _TIME),
    **dict.fromkeys((46, 79), "[h]:mm:ss"),
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    48: "##0.0E+0",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    45: "mm:ss",
    47: "mm:ss.0",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
}
_LONGEST_CODE = 255  # characters, as in Excel
_REMEMBERED_DATES = 4096


def general(value: float) -> tuple[str, str]:
    text = plain(value)
    return text, text


def built_in(number: int) -> str:
    return _BUILT_IN.get(number, "General")


@lru_cache(maxsize=1024)
def number_format(code: str, from_1904: bool = False) -> NumberFormat:
    parts = sections(code[:_LONGEST_CODE])
    if len(parts) == 1 and "".join(parts[0]).lower() in ("", "general", "@"):
        return general
    full: Formatter = full_formatter(parts, from_1904)
    shown: Formatter = shown_formatter(parts, from_1904)

    def both(value: float) -> tuple[str, str]:
        text = full(value)
        try:
            # A cell that shows nothing, or only `###`, is read like one in a hidden row.
            return text, shown(value).strip() or text
        except (OverflowError, ValueError):
            return text, text

    return lru_cache(_REMEMBERED_DATES)(both) if is_moment(parts[0]) else both
