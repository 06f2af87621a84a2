"""Dates, times and durations, which a spreadsheet stores as a number of days."""

import re
from datetime import datetime, timedelta

from kontextual_plugins.extractors.sheets.numbers.codes import (
    ELAPSED,
    Formatter,
    Tokens,
    literal,
    units,
)

_DAY = 86_400_000  # milliseconds
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LOCALE = re.compile(r"\[\$[^-\]]*-(.+)\]")
_ENGLISH = re.compile(r"[0-9a-f]{0,5}09|en\b.*", re.IGNORECASE)
# The reader's own long date or time, or a calendar other than the Gregorian.
_UNKNOWN = re.compile(r"f[48]00|x-sys.*|[0-9a-f]*[2-9a-f][0-9a-f]{4}", re.IGNORECASE)


def moment(days: float, from_1904: bool) -> datetime:
    # The 1900 system counts a 29 February that never was.
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 + (days < 60))
    return epoch + timedelta(milliseconds=round(days * _DAY))


def duration(days: float) -> str:
    """Hours, minutes and seconds, with as many hours as it takes."""
    seconds, milliseconds = divmod(round(abs(days) * _DAY), 1000)
    text = f"{'-' * (days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{milliseconds:03}" if milliseconds else text


def shown_moment(tokens: Tokens, from_1904: bool) -> Formatter:
    """Gives nothing where the cell takes another language's names or another calendar."""
    lower = [token.lower() for token in tokens]
    locale = next((found[1] for found in map(_LOCALE.fullmatch, tokens) if found), "en")
    has_names = any(token.startswith(("mmm", "ddd")) for token in lower)
    foreign = (has_names and not _ENGLISH.fullmatch(locale)) or _UNKNOWN.fullmatch(locale)
    if foreign or {"e", "g", "b", "a"} & {*lower}:
        return lambda _: ""
    decimals, twelve = min(lower.count("0"), 3), bool({"am/pm", "a/p"} & {*lower})
    elapsed, fields = any(map(ELAPSED.fullmatch, tokens)), _fields(tokens, twelve)
    template, dated = "".join(fields), bool(units(tokens) & {"y", "d"})

    def show(days: float) -> str:
        if (days < 0 and not elapsed) or (days < 1 and dated and not from_1904):
            return ""
        seconds = round(abs(days) * 86_400, decimals)
        at = moment(seconds / 86_400, from_1904)
        return "-" * (days < 0) + template.format(
            at=at,
            year=at.year % 100,
            month=_MONTHS[at.month - 1],
            weekday=_WEEKDAYS[at.weekday()],
            hour=(at.hour - 1) % 12 + 1,
            half="AM" if at.hour < 12 else "PM",
            fraction=f"{at.microsecond:06}",
            **{unit: int(seconds // length) for unit, length in _SECONDS.items()},
        )

    return show


def _fields(tokens: Tokens, twelve: bool) -> list[str]:
    """The tokens as the pieces of a template for `str.format`."""
    kinds = [(t[1] if ELAPSED.fullmatch(t) else t[0]).lower() for t in tokens]
    fields, decimals = [], 0
    for index, (token, kind) in enumerate(zip(tokens, kinds, strict=True)):
        size = len(token)
        before = [k for k in kinds[:index] if k in "ymdhs"][-1:]
        after = [k for k in kinds[index + 1 :] if k in "ymdhs"][:1]
        if ELAPSED.fullmatch(token):
            field = f"{{{kind}:0{size - 2}}}"
        elif kind == "m" and size < 3 and (before == ["h"] or after == ["s"]):
            field = f"{{at.minute:0{size}}}"
        elif kind == "m" and size > 2:
            field = {3: "{month:.3}", 5: "{month:.1}"}.get(size, "{month}")
        elif kind == "d" and size > 2:
            field = "{weekday:.3}" if size == 3 else "{weekday}"
        elif kind == "y":
            field = "{at.year}" if size > 2 else "{year:02}"
        elif kind in "mdhs":
            names = {"m": "at.month", "d": "at.day", "s": "at.second"}
            field = f"{{{names.get(kind, 'hour' if twelve else 'at.hour')}:0{min(size, 2)}}}"
        elif token.lower() in ("am/pm", "a/p"):
            field = "{half}" if size > 3 else "{half:.1}"
        elif token == "0":
            field, decimals = f"{{fraction[{min(decimals, 5)}]}}", decimals + 1
        else:
            text = token if token in ",." else literal([token])
            field = text.replace("{", "{{").replace("}", "}}")
        fields.append(field)
    return fields
