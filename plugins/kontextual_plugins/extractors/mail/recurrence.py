"""Put into words how an Outlook appointment or task repeats (MS-OXOCAL 2.2.1.44)."""

import struct
from datetime import date, timedelta

_YEARLY = 0x200D
_DAY, _WEEK, _MONTH, _NTH, _MONTH_END = range(5)
_HIJRI = 8  # added to the kind of a monthly pattern
_UNTIL, _COUNTED = 0x2021, 0x2022
_MINUTES_A_DAY = 1440
_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_SETS_OF_DAYS = {0x7F: "day", 0x3E: "weekday", 0x41: "weekend day"}
_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth"}


def describe(pattern: bytes) -> str:
    """Such as `every 2 weeks on Monday, 09:00 to 10:00, from 2024-01-01, 5 times`.

    Days and times are the organiser's own. Raises ValueError for a damaged pattern.
    """
    try:
        return ", ".join(_phrases(pattern))
    except (struct.error, OverflowError) as error:
        raise ValueError(error) from error


def _phrases(pattern: bytes) -> list[str]:
    position = 22

    def take(count: int) -> tuple[int, ...]:
        nonlocal position
        position += 4 * count
        return struct.unpack_from(f"<{count}I", pattern, position - 4 * count)

    frequency, kind, period = struct.unpack_from("<4xHH6xI", pattern)
    details = take({_DAY: 0, _NTH: 2}.get(kind & ~_HIJRI, 1))
    ending, count, _ = take(3)
    left_out = set(take(*take(1)))
    moved_to = set(take(*take(1)))
    start, end = map(_day, take(2))
    month = _MONTHS[start.month - 1] if frequency == _YEARLY else None
    phrases = [_rhythm(kind & ~_HIJRI, period, details, month)]
    if kind & _HIJRI:
        phrases.append("in the Hijri calendar")
    if len(pattern) >= position + 16:  # A task has no time of day.
        hours = [f"{minutes // 60 % 24:02}:{minutes % 60:02}" for minutes in take(4)[2:]]
        phrases += [" to ".join(hours)] if hours != ["00:00", "00:00"] else []
    phrases.append(f"from {start}")
    times = "once" if count == 1 else f"{count} times"
    phrases.append({_UNTIL: f"until {end}", _COUNTED: times}.get(ending, "without end"))
    for words, days in ("not on", left_out - moved_to), ("also on", moved_to - left_out):
        if days:
            phrases.append(f"{words} {' and '.join(str(_day(day)) for day in sorted(days))}")
    return phrases


def _rhythm(kind: int, period: int, details: tuple[int, ...], month: str | None) -> str:
    if kind == _DAY:
        return _every(period // _MINUTES_A_DAY, "day")
    if kind == _WEEK:
        return f"{_every(period, 'week')} on {_weekdays(details[0])}"
    if kind == _NTH:
        days = _SETS_OF_DAYS.get(details[0]) or _weekdays(details[0])
        day = f"the {_ORDINALS.get(details[1], 'last')} {days}"
    elif kind in (_MONTH, _MONTH_END):
        day = f"day {details[0]}" if kind == _MONTH else "the last day"
    else:
        raise ValueError(f"no kind of pattern: {kind}")
    if month:
        return f"{_every(period // 12, 'year')} on {day} of {month}"
    return f"{_every(period, 'month')} on {day}"


def _every(count: int, unit: str) -> str:
    return f"every {count} {unit}s" if count > 1 else f"every {unit}"


def _weekdays(bits: int) -> str:
    *others, last = [name for bit, name in enumerate(_WEEKDAYS) if bits >> bit & 1]
    return f"{', '.join(others)} and {last}" if others else last


def _day(minutes: int) -> date:
    return date(1601, 1, 1) + timedelta(minutes // _MINUTES_A_DAY)
