"""Fetch a stored version's bytes from its source, or a picture of a page. Runs in a worker."""

import hashlib
from collections.abc import Iterator

from kontextual.model.diagnostic import diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Errand, Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.uri import member_path, without_number
from kontextual.workers.failures import unexpected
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
    fetched = reader.fetch(task)
    if isinstance(fetched, Extraction):
        cause = fetched.diagnostics[0]
        raise KontextualError(cause.code, cause.message, cause.hint, cause.retriable)
    if not names:
        yield task, fetched[0]
        return
    for attached in reader.prepare(task, fetched, lambda _: None)[1]:
        if (path := member_path(attached.name)) == without_number(names[0]):
            item = Item(f"{task.item.uri}!/{path}", "", len(attached.data))
            member = Task(task.job, item, True, attached.data, attached.media_type)
            yield from _candidates(reader, member, names[1:])


def _picture(reader: Reader, task: Task, data: bytes, page: int) -> bytes:
    route, source = reader.routed(task, data)
    if not hasattr(route.extractor, "picture"):
        raise KontextualError(
            "asset.not_found", f"A file of {route.media_type} has no pages to show."
        )
    picture: bytes = route.extractor.picture(source, page)  # type: ignore[union-attr]
    return picture
