"""The source of a flow that empties a folder: each file is moved away once it is delivered."""

import hashlib
import math
import os
import time
from collections.abc import Iterator
from itertools import count, islice
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, json

from kontextual.flows.sources import BATCH_BYTES, BatchSize, FileSource, Taken, cursor_of
from kontextual.ingest.scan import list_source
from kontextual.jobs.context import Context
from kontextual.ledger.queries import flows
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.item import Gap, Item, Mount
from kontextual.model.options import Options
from kontextual.model.progress import Cursor, Position, Selection
from kontextual.model.uri import as_folder, is_within, to_openable, to_path

DONE, QUARANTINE = "done", "quarantine"
REASON = ".reason.json"
UNREAD_RETRY = 60.0  # Seconds until a flow that follows takes a file again that was locked.


class Left(Struct, frozen=True):
    """A delivered file that could not be moved. With this `token` it is not taken again.

    One that could not even be read is left only until the next run, or the time `until`.
    """

    file: Taken
    token: str
    cause: str = ""
    until: float | None = None


class Inbox(FileSource, frozen=True):
    unit: ClassVar[str] = "files"
    second_chance: ClassVar[str] = f"It is in {QUARANTINE}/; drop it in again once it is mended."
    settle_seconds: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    batch_size: BatchSize = 200

    def __post_init__(self) -> None:
        if "://" in self.path and not os.path.isabs(to_path(self.path)):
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

    def remarks(self, context: Context, options: Options) -> list[Diagnostic]:
        found, left = [], self._left(context)
        for entry in self._entries(context, options):
            if isinstance(entry, Gap) and (gap := entry.diagnostic):
                hint = "Make it readable, and the flow takes its files."
                found.append(diagnose(gap.code, gap.message, hint, "warning"))
            elif isinstance(entry, Item) and _is_left(entry, left) and left[entry.uri].cause:
                path, cause = to_path(entry.uri), left[entry.uri].cause
                message = f"{path} was delivered, and could not be moved: {cause}."
                hint = "Remove it, or let this user move it. It is not delivered again."
                found.append(diagnose("flow.settle_failed", message, hint, "warning"))
        return found

    def settle(self, context: Context, options: Options, flow: str, files: list[Taken]) -> None:
        """A file that has changed since it was read stays, for a later batch."""
        before = self._left(context)
        due = {file.uri: file for file in files or [left.file for left in before.values()]}
        after = {uri: left for uri, left in before.items() if uri not in due}
        entries = self._entries(context, options, list(due)) if due else ()
        items = [entry for entry in entries if isinstance(entry, Item) and entry.uri in due]
        for item in sorted(items, key=lambda item: not os.path.islink(to_openable(item.uri))):
            path, file = to_openable(item.uri), due[item.uri]
            if _is_unread(file):
                if files:
                    after[item.uri] = Left(file, item.token, until=time.time() + UNREAD_RETRY)
                continue
            try:
                if _is_as_taken(context, item, file):
                    self._file_away(path, file)
            except FileNotFoundError:
                continue  # It has gone, or is a link that now leads nowhere.
            except OSError as error:
                after[item.uri] = Left(file, item.token, error.strerror or repr(error))
        if after != before:
            with context.db.write():
                flows.leave(context.db, flow, self.root, json.encode(list(after.values())))

    def advice(self, file: Taken) -> str:
        return "It stays, and is tried again." if _is_unread(file) else self.second_chance

    def takes_from(self, other: "Inbox") -> bool:
        """Whether this one would take files that were dropped in the other."""
        is_filed = any(is_within(other.root, folder) for folder in self._own_folders)
        return is_within(other.root, self.root) and not is_filed

    @property
    def _own_folders(self) -> list[str]:
        return [as_folder(self.root) + name for name in (DONE, QUARANTINE)]

    def _left(self, context: Context) -> dict[str, Left]:
        found = json.decode(flows.left_in(context.db, self.root) or b"[]", type=list[Left])
        return {left.file.uri: left for left in found}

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

    def _files(self, context: Context, options: Options) -> Iterator[Item]:
        left, entries = self._left(context), self._entries(context, options)
        return (entry for entry in entries if isinstance(entry, Item) and not _is_left(entry, left))

    def _entries(
        self, context: Context, options: Options, paths: list[str] | None = None
    ) -> Iterator[Item | Gap | Mount]:
        db, registry = context.db, context.registry
        return list_source(db, registry, self.root, options, paths, self._own_folders)

    def _file_away(self, path: str, file: Taken) -> None:
        root, accepted = to_openable(self.root), file.verdict == "succeeded"
        *folders, name = path[len(root) :].lstrip(os.sep).split(os.sep)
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


def _is_unread(file: Taken) -> bool:
    """Whether its source refused it for now, as when another program has it locked."""
    is_passing = any(d.code == "source.unavailable" and d.retriable for d in file.diagnostics)
    return is_passing and not file.sha256


def _is_left(item: Item, left: dict[str, Left]) -> bool:
    found = left.get(item.uri)
    return bool(found and found.token == item.token and time.time() < (found.until or math.inf))


def _is_as_taken(context: Context, item: Item, file: Taken) -> bool:
    """It is read through its connector, which keeps nobody from saving it meanwhile."""
    if not file.sha256:
        return item.token == file.token
    connector: Any = context.registry.connector_for(item.uri)
    with connector.open(item) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256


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
