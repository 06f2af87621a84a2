"""List a large container, and read its members one at a time. Runs in a worker."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from operator import itemgetter
from typing import Any, Protocol

import zstandard
from msgspec import Raw, msgpack

from kontextual.extraction import media
from kontextual.model.diagnostic import diagnose, valid
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import AdapterUnavailableError, ExtractionError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.limits import MIB
from kontextual.model.listing import Entry, Listing, sort_key
from kontextual.model.uri import member_path
from kontextual.plugin.routing import BLOCKED
from kontextual.workers.failures import unreadable
from kontextual.workers.reader import HEAD, Reader, labels
from kontextual.workers.streams import BUFFER, Snapshot

LARGE = MIB  # A container of up to so many bytes is read whole, and published in one piece.
PAGE = 2000  # Entries.


class Members(Protocol):
    """What an extractor's `open_container(source, stream)` gives, unless it declines with None."""

    def list(self, add: Callable[..., None]) -> NormalizedDocument:
        """Call `add(name, size, token, handle, media_type=None, key="")` for each member."""

    def read(self, handle: str, token: str) -> bytes | None:
        """A member's bytes; None if it is no longer what was listed."""


class Container:
    """An open container. Leave it with `close`."""

    def __init__(self, reader: Reader, item: Item, sniffed: str) -> None:
        self.item = item
        self._reader = reader
        self._sniffed = sniffed
        self._extension = labels(Task(0, item))[0]
        self._route = reader.router.route(self._extension, sniffed)
        connector: Any = reader.connector(item.uri)
        extractor: Any = self._route.extractor
        with ExitStack() as stack:
            self._file = Snapshot(stack.enter_context(connector.open(item)))
            self._source = source = reader.source(b"", self._route, item.uri)
            source.size, source.limits = self._file.size, source.limits.for_listing(self._file.size)
            stream = io.BufferedReader(self._file, BUFFER)
            self.members: Members | None = extractor.open_container(source, stream)
            self._raise_fault()
            stack.pop_all()

    def close(self) -> None:
        with suppress(Exception):  # Its connection may have gone, and nothing was written.
            self._file.close()

    def recipe(self, result: Extraction | None = None) -> str:
        """That of the container's own line, as far as it bears on `result`."""
        if not result:
            return self._reader.router.recipe(self._extension, self._sniffed)
        return self._reader.recipe(self._extension, self._sniffed, self._source, result)

    def list(self, job: int, announce: Callable[[Reading], None]) -> Reading:
        source, pages = self._source, _Pages()
        source.sha256 = self._file.sha256()
        reading = Reading(job, self.item, source.sha256, self._sniffed, listing=Listing())
        announce(reading)
        began = time.perf_counter()
        result = self._reader.attempt(self._route, source, lambda: self.visit(pages.add))
        self._raise_fault()
        result.recipe = result.recipe or self.recipe(result)
        assert self._route.extractor
        reading.seconds = {self._route.extractor.info.name: time.perf_counter() - began}
        reading.extraction = result
        reading.listing = pages.listing() if result.verdict == "succeeded" else None
        return reading

    def visit(self, take: Callable[[Entry], None]) -> NormalizedDocument:
        """Give each entry to `take`, until they pass a limit."""
        count = total = 0

        def add(
            name: str,
            size: int,
            token: str,
            handle: str,
            media_type: str | None = None,
            key: str = "",
        ) -> None:
            nonlocal count, total
            count, total = count + 1, total + size
            self._source.limits.check_container(count, total)
            key = member_path(key) if key else ""  # With no space, which ends it in the ledger.
            take(Entry(member_path(name), count - 1, size, valid(token), handle, media_type, key))

        assert self.members
        return self.members.list(add)

    def read(self, entry: Entry) -> bytes | Extraction:
        """A member's bytes, or why the container does not give them. Raises the source's faults."""
        if not self.members:
            raise _changed()
        most = self._reader.options.max_size
        try:
            if entry.size > most:
                message = f"It is larger than {most:,} bytes (--max-size)."
                raise ExtractionError("source.too_large", message)
            data = self.members.read(entry.handle, entry.token)
        except AdapterUnavailableError as error:
            return Extraction("failed", BLOCKED, diagnostics=(error.diagnostic,))
        except ExtractionError as error:
            found = error.diagnostic
        except Exception:
            found = diagnose("extraction.corrupt", "It cannot be taken out of its container.")
        else:
            self._raise_fault()
            if data is None:
                raise _changed()
            return data
        self._raise_fault()
        # What looks like damage may be another version of the container.
        if found.code == "extraction.corrupt" and self._has_changed():
            raise _changed()
        if found.code == "extraction.encrypted":
            self._source.passwords()  # An earlier member's recipe may have taken the note of this.
        result = Extraction("failed", "", diagnostics=(found,))
        result.recipe = self.recipe(result)
        return result

    def _has_changed(self) -> bool:
        return self._reader.connector(self.item.uri).read(self.item, 1)[1].token != self.item.token

    def _raise_fault(self) -> None:
        if fault := self._file.fault:
            raise fault


class _Pages:
    """Entries are held encoded, since a mailbox may have millions."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, bytes]] = []

    def add(self, entry: Entry) -> None:
        self._entries.append((sort_key(entry.path), msgpack.encode(entry)))

    def listing(self) -> Listing:
        self._entries.sort(key=itemgetter(0))
        pages = [zstandard.compress(msgpack.encode(page), 1) for page in self._pages()]
        return Listing(len(self._entries), pages)

    def _pages(self) -> Iterator[list[Raw]]:
        page, last = list[Raw](), ""
        for key, encoded in self._entries:
            if len(page) >= PAGE and key != last:
                yield page
                page = []
            page.append(Raw(encoded))
            last = key
        if page:
            yield page


def may_be_listed(reader: Reader, task: Task) -> bool:
    """Whether it is worth a look at the file's first bytes."""
    item = task.item
    if item.size <= LARGE or item.skip or task.is_member:
        return False
    extension = labels(task)[0]
    named = media.BY_EXTENSION.get(extension)
    is_likely = not named or item.size > reader.options.max_size or _lists(reader, extension, named)
    return is_likely and hasattr(reader.connector(item.uri), "open")


def open_large(reader: Reader, task: Task) -> Container | None:
    """None if the file is to be read whole. Raises the source's faults."""
    head, item = reader.connector(task.item.uri).read(task.item, HEAD)
    sniffed = media.sniff(head)
    if item.size <= LARGE or not _lists(reader, labels(Task(0, item))[0], sniffed):
        return None
    try:
        container = Container(reader, item, sniffed)
    except AdapterUnavailableError:  # Reading it whole names the missing extra.
        return None
    if container.members:
        return container
    container.close()
    return None


def try_to_list(reader: Reader, task: Task, announce: Callable[[Reading], None]) -> Reading | None:
    """None if the file is to be read whole."""
    try:
        if not (container := open_large(reader, task)):
            return None
        with closing(container):
            return container.list(task.job, announce)
    except Exception as error:
        return Reading(task.job, task.item, extraction=unreadable(error))


def _lists(reader: Reader, extension: str, sniffed: str) -> bool:
    return hasattr(reader.router.route(extension, sniffed).extractor, "open_container")


def _changed() -> OSError:
    return OSError("its container has changed since it was listed")
