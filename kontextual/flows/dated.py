"""The source of a flow that takes a folder for each day, once that day is over."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo

from kontextual.flows.sources import FileSource
from kontextual.ingest.scan import list_source
from kontextual.jobs.context import Context
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.item import Gap, Item
from kontextual.model.options import Options
from kontextual.model.progress import DateRange, Position, Selection
from kontextual.model.uri import as_folder, decode_path, encode_path, to_path

_DAY = timedelta(days=1)


class Dated(FileSource, frozen=True):
    unit: ClassVar[str] = "days"
    second_chance: ClassVar[str] = "Its day is not taken again, so it then needs a backfill flow."
    takes_once: ClassVar[bool] = True
    start: date
    end: date | None = None
    pattern: str = "%Y-%m-%d"
    timezone: str | None = None

    def __post_init__(self) -> None:
        sample = datetime(2001, 2, 3)
        name = sample.strftime(self.pattern)
        if datetime.strptime(name, self.pattern) != sample or {"", ".", ".."} & {*name.split("/")}:
            raise ValueError("`pattern` must name a folder for each day, as %Y/%m/%d does")
        if self.end and self.end <= self.start:
            raise ValueError("`end` must come after `start`")
        try:
            self._today()
        except (KeyError, OSError) as error:
            raise ValueError(f"there is no time zone {self.timezone}") from error

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        """A day with no files is passed only on the way to a later day with some, or to `end`."""
        start, days = self._next(last), self._days(context, options, last)
        end = self.end if self.end and start < self.end <= self._today() else None
        if day := next(days, None):
            is_last = end and not next(days, None)
            covered = DateRange(start, end if end and is_last else day + _DAY)
            return Selection(covered, paths=(self._folder(day),))
        # A wrong pattern or an unmounted share must not pass for empty days.
        if end and not self.remarks(context, options):
            return Selection(DateRange(start, end))
        return None

    def remarks(self, context: Context, options: Options) -> list[Diagnostic]:
        other = None
        for entry in list_source(context.db, context.registry, self.root, options):
            if isinstance(entry, Item | Gap):
                name = decode_path(entry.uri.removeprefix(as_folder(self.root)))
                if self._lies_in_a_day(name):
                    return []
                other = other if other and "/" in other else name
        message = (
            f"No file in {to_path(self.root)} lies in a folder that matches the pattern "
            f"{self.pattern}, such as {self.start.strftime(self.pattern)}."
        )
        message += f" It holds {other}." if other else " It is empty."
        hint = "Check `path` and `pattern`. `kontextual flow migrate` accepts an edit."
        return [diagnose("flow.pattern_unmatched", message, hint, "warning" if other else "info")]

    def _lies_in_a_day(self, name: str) -> bool:
        folder = "/".join(name.split("/")[: self.start.strftime(self.pattern).count("/") + 1])
        with suppress(ValueError):  # It is spelled back, since strptime takes `5` for `05`.
            return datetime.strptime(folder, self.pattern).strftime(self.pattern) == folder
        return False

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        return sum(1 for _ in self._days(context, options, last))

    def _days(self, context: Context, options: Options, last: Position | None) -> Iterator[date]:
        """The finished days that are yet to be taken and have something in them."""
        first, end = max(self._next(last), self.start), min(self._today(), self.end or date.max)
        for day in (first + _DAY * offset for offset in range((end - first).days)):
            entries = list_source(
                context.db, context.registry, self.root, options, [self._folder(day)]
            )
            if any(isinstance(entry, Item | Gap) for entry in entries):
                yield day

    def _next(self, last: Position | None) -> date:
        return last.end if isinstance(last, DateRange) else self.start

    def _today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone) if self.timezone else None).date()

    def _folder(self, day: date) -> str:
        return as_folder(self.root) + encode_path(day.strftime(self.pattern))
