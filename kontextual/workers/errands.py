"""Fetch a stored version's bytes from its source, or a picture of a page. Runs in a worker."""

import hashlib
from collections.abc import Iterator
from contextlib import closing

from kontextual.model.diagnostic import diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Errand, Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.listing import Entry
from kontextual.model.uri import MEMBER, member_path, without_number
from kontextual.workers.containers import open_large
from kontextual.workers.failures import unexpected, unreadable
from kontextual.workers.reader import Reader


def run(reader: Reader, task: Task, errand: Errand) -> Reading:
    """A reading with `data`, or with the reason why there is none."""
    reading = Reading(task.job, task.item)
    found = diagnose("source.changed", "The source no longer has the bytes of this version.")
    try:
        for member, data in _candidates(reader, task, errand.members):
            if hashlib.sha256(data).hexdigest() == errand.sha256:
                reading.data = _picture(reader, member, data, errand.page) if errand.page else data
                return reading
    except KontextualError as error:
        found = found if error.diagnostic.code == "source.vanished" else error.diagnostic
    except Exception as error:
        found = unexpected("file's", error, is_added=False)
    reading.extraction = Extraction("failed", "", diagnostics=(found,))
    return reading


def _candidates(reader: Reader, task: Task, names: tuple[str, ...]) -> Iterator[tuple[Task, bytes]]:
    """All that lies behind these names. Members may share one, so only a digest can tell."""
    if not names:
        data, item = _fetch(reader, task)
        if item.size > (most := reader.options.max_size):
            message = f"It is larger than {most:,} bytes (max_size)."
            raise KontextualError("source.too_large", message, "Open it at its source.")
        yield task, data
        return
    path = without_number(names[0])
    for data, media_type in _members(reader, task, path):
        item = Item(task.item.uri + MEMBER + path, "", len(data))
        yield from _candidates(reader, Task(task.job, item, True, data, media_type), names[1:])


def _members(reader: Reader, task: Task, path: str) -> Iterator[tuple[bytes, str | None]]:
    """The bytes and declared type of each member that has this path."""
    try:
        can_open = not task.is_member and hasattr(reader.connector(task.item.uri), "open")
        container = open_large(reader, task) if can_open else None
    except OSError as error:
        raise _error(unreadable(error)) from error
    if not container:
        for attached in reader.prepare(task, _fetch(reader, task), lambda _: None)[1]:
            if member_path(attached.name) == path:
                yield attached.data, attached.media_type
        return
    with closing(container):
        entries: list[Entry] = []
        container.visit(lambda entry: entries.append(entry) if entry.path == path else None)
        for entry in entries:
            if isinstance(data := container.read(entry), bytes):
                yield data, entry.media_type


def _fetch(reader: Reader, task: Task) -> tuple[bytes, Item]:
    if isinstance(fetched := reader.fetch(task), Extraction):
        raise _error(fetched)
    return fetched


def _error(refusal: Extraction) -> KontextualError:
    cause = refusal.diagnostics[0]
    return KontextualError(cause.code, cause.message, cause.hint, cause.retriable)


def _picture(reader: Reader, task: Task, data: bytes, page: int) -> bytes:
    route, source = reader.routed(task, data)
    if not hasattr(route.extractor, "picture"):
        raise KontextualError(
            "asset.not_found", f"A file of {route.media_type} has no pages to show."
        )
    picture: bytes = route.extractor.picture(source, page)  # type: ignore[union-attr]
    return picture
