"""The sources of flows: what to take next, and what to do once it is delivered."""

import hashlib
import os
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import count, islice
from typing import Annotated, ClassVar
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct, json

from kontextual.ingest.scan import list_source
from kontextual.jobs.context import Context
from kontextual.ledger.queries import feed
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Verdict
from kontextual.model.item import Gap, Item
from kontextual.model.options import Options
from kontextual.model.progress import Cursor, DateRange, Position, Selection
from kontextual.model.uri import as_folder, encode_path, to_path, to_uri
from kontextual.plugin.registry import Registry

BatchSize = Annotated[int, Meta(ge=1, le=10_000)]
BATCH_BYTES = 16 << 20  # Of compressed documents, or of an inbox's files, past the first.
DONE, QUARANTINE = "done", "quarantine"
REASON = ".reason.json"
_DAY = timedelta(days=1)


class Taken(Struct, frozen=True):
    """A file that a batch took. It has a `sha256` if it was read. `assets` has its members' too."""

    uri: str
    verdict: Verdict
    token: str
    sha256: str
    assets: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


class FlowSource(Struct, frozen=True, forbid_unknown_fields=True):
    """Its fields are its settings."""

    unit: ClassVar[str]
    second_chance: ClassVar[str]  # What to do about a file that it took and could not read.

    @property
    def idle_seconds(self) -> float:
        """How long a flow that has caught up waits before it asks again."""
        return 0.5

    def check(self, registry: Registry) -> None:
        """Raise `ValueError` if it cannot work with these plugins."""

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        """The next batch, or None when the flow is caught up."""
        raise NotImplementedError

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        raise NotImplementedError

    def settle(self, context: Context, options: Options, files: list[Taken]) -> None:
        """Only an inbox is changed by being delivered."""


class Changes(FlowSource, frozen=True):
    unit: ClassVar[str] = "changes"
    batch_size: BatchSize = 500

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        since = cursor_of(last)  # Pruning waits for flows, so it cannot have spoiled this.
        until = feed.cursor_after(context.db, since, self.batch_size, BATCH_BYTES)
        return Selection(Cursor(str(until), "changes"), since) if until else None

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        return feed.count_changes(context.db, cursor_of(last))


def cursor_of(position: Position | None) -> int:
    """The number in a cursor that one of these sources made."""
    return int(position.token or 0) if isinstance(position, Cursor) else 0


class FileSource(FlowSource, frozen=True):
    takes_once: ClassVar[bool] = False  # So a batch waits until all of it can be read.
    mirrors: ClassVar[bool] = False  # A file that was selected and is missing is deleted.
    path: str

    @property
    def root(self) -> str:
        return to_uri(self.path)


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
        """A day with no files is passed only on the way to a later day that has some."""
        for day in self._days(context, options, last):
            return Selection(DateRange(self._next(last), day + _DAY), paths=(self._folder(day),))
        return None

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


class Inbox(FileSource, frozen=True):
    unit: ClassVar[str] = "files"
    second_chance: ClassVar[str] = f"It is in {QUARANTINE}/; drop it in again once it is mended."
    settle_seconds: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    batch_size: BatchSize = 200

    def __post_init__(self) -> None:
        if "://" in self.path:
            raise ValueError("an inbox must be a local folder")

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        """A file that has only just come gets one settle time to prove that it is whole."""
        files = self._settled(context, options)
        if not files and next(self._files(context, options), None):
            context.pause(self.settle_seconds)
            files = self._settled(context, options)
        position = Cursor(str(cursor_of(last) + 1), "inbox")
        return Selection(position, paths=tuple(files)) if files else None

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        return sum(1 for _ in self._files(context, options))

    def settle(self, context: Context, options: Options, files: list[Taken]) -> None:
        """A file that has changed since it was read stays, for a later batch."""
        uris = [file.uri for file in files]
        tokens = {item.uri: item.token for item in self._files(context, options, uris)}
        present = [(to_path(file.uri), file) for file in files if file.uri in tokens]
        for path, file in sorted(present, key=lambda pair: not os.path.islink(pair[0])):
            try:
                if _digest(path) == file.sha256 if file.sha256 else tokens[file.uri] == file.token:
                    self._file_away(path, file)
            except FileNotFoundError:
                continue  # It has gone, or is a link that now leads nowhere.
            except OSError as error:
                message = f"{path} was delivered, and could not be moved: {error.strerror}."
                hint = "Make the inbox writable, and run the flow again."
                raise KontextualError("flow.settle_failed", message, hint) from error

    def _settled(self, context: Context, options: Options) -> list[str]:
        now, size, uris = time.time(), 0, []
        files = self._files(context, options)
        whole = (
            file
            for file in files
            if abs(now - (file.touched or file.modified or 0)) >= self.settle_seconds
        )
        for file in islice(whole, self.batch_size):
            uris.append(file.uri)
            if (size := size + file.size) > 4 * BATCH_BYTES:
                break
        return uris

    def _files(
        self, context: Context, options: Options, paths: list[str] | None = None
    ) -> Iterator[Item]:
        own = tuple(f"{as_folder(self.root)}{name}" for name in (DONE, QUARANTINE))
        entries = list_source(context.db, context.registry, self.root, options, paths, own)
        return (entry for entry in entries if isinstance(entry, Item))

    def _file_away(self, path: str, file: Taken) -> None:
        root, accepted = to_path(self.root), file.verdict == "succeeded"
        *folders, name = os.path.relpath(path, root).split(os.sep)
        place = os.path.join(root, DONE if accepted else QUARANTINE)
        for folder in folders:
            names = _names(os.path.join(place, folder))
            place = next(free for free in names if os.path.isdir(free) or not os.path.lexists(free))
        os.makedirs(place, exist_ok=True)
        facts = {"uri": file.uri, "outcome": file.verdict, "diagnostics": file.diagnostics}
        reason = json.format(json.encode(facts)) + b"\n"
        for target in _names(os.path.join(place, name)):
            if not os.path.lexists(target) and (accepted or _write_once(target + REASON, reason)):
                os.rename(path, target)
                return


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _names(path: str) -> Iterator[str]:
    """The path, then numbered ones. A long name is cut to leave room for its reason's suffix."""
    folder, name = os.path.split(path)
    stem, extension = os.path.splitext(name)
    while len(os.fsencode(stem + extension)) > 230:
        stem, extension = (stem[:-1], extension) if len(stem) > 1 else (stem, extension[:-1])
    for number in count(1):
        yield os.path.join(folder, f"{stem}{f' ({number})' * (number > 1)}{extension}")


def _write_once(path: str, data: bytes) -> bool:
    """False if the name is another file's. A reason that a crash left behind is taken up."""
    with open(path, "a+b") as file:
        file.seek(0)
        found = file.read(len(data) + 1)
        if data.startswith(found):
            file.write(data[len(found) :])
    return data.startswith(found)
