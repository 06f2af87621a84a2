"""Read listed members, with their container kept open from one to the next. Runs in a worker."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kontextual.extraction.source import Attachment
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.listing import Listed
from kontextual.plugin.routing import combine
from kontextual.workers.containers import Container
from kontextual.workers.failures import unreadable
from kontextual.workers.reader import Reader

IDLE = 15.0  # Seconds without an order, after which the container is closed.


class Shelf:
    """To open a container anew means to read a zip's directory, or a compressed tar up to there."""

    def __init__(self) -> None:
        self._container: Container | None = None
        self._opened_for: object = None
        self._timer: threading.Timer | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A worker may live for months, and must not hold a deleted file or a connection."""
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        yield
        self._timer = threading.Timer(IDLE, self._close) if self._container else None
        if self._timer:
            self._timer.daemon = True
            self._timer.start()

    def prepare(
        self, reader: Reader, task: Task, announce: Callable[[Reading], None]
    ) -> tuple[Reading, list[Attachment]]:
        assert task.listed
        try:
            container = self._open(reader, task.listed)
            data = container.read(task.listed.entry)
        except Exception as error:
            self._close()
            data = unreadable(error)
        if isinstance(data, Extraction):
            return Reading(task.job, task.item, extraction=data), []
        reading, attachments = reader.prepare(task, (data, task.item), announce)
        assert reading.extraction, "a member is always parsed"
        reading.extraction.recipe = combine(reading.extraction.recipe, [container.recipe()])
        return reading, attachments

    def _open(self, reader: Reader, listed: Listed) -> Container:
        wanted = listed.container.uri, listed.container.token, reader.options, reader.passwords
        if not self._container or wanted != self._opened_for:
            self._close()
            self._container = Container(reader, listed.container, listed.sniffed)
            self._opened_for = wanted
        return self._container

    def _close(self) -> None:
        container, self._container = self._container, None
        if container:
            container.close()
