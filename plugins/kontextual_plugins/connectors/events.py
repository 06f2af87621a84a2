"""File system events for a local root, through watchdog."""

import errno
import logging
import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from kontextual import encode_path

_LOG = logging.getLogger("watchdog.observers.inotify")
# Opening and reading are left out: ingestion itself would cause them.
_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileClosedEvent),
    *(events.FileDeletedEvent, events.FileMovedEvent, events.EventsLostEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.FileAttribEvent, events.DirAttribEvent),
]


class _Exhaustion(logging.Filter):
    """watchdog only logs that it could not watch a new folder, so we read along."""

    def __init__(self, root: str) -> None:
        super().__init__()
        self._root = os.path.join(root, "")
        self.error: OSError | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        facts = [*(record.args or ()), record.exc_info and record.exc_info[1]]
        paths = (os.fsdecode(fact) + "/" for fact in facts if isinstance(fact, str | bytes))
        if any(path.startswith(self._root) for path in paths):
            for fact in facts:
                if isinstance(fact, OSError) and fact.errno in (errno.ENOSPC, errno.EMFILE):
                    self.error = fact
                    return False  # The watcher tells the user what follows from it.
        return True


class FolderEvents(events.FileSystemEventHandler):
    def __init__(self, root: str, uri: str, hint: Callable[[str, bool, bool], None]) -> None:
        self._root = root
        self._uri = uri
        self._hint = hint
        self._observer: BaseObserver | None = None
        self._identity = self._identify()
        self._exhaustion = _Exhaustion(root)
        self._start()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if event.is_synthetic or isinstance(event, events.DirModifiedEvent):
            return  # A folder's own event has all that is in it looked at.
        removal = event.event_type in ("deleted", "moved")
        if removal and event.src_path == self._root:
            self._identity = None  # A new folder may well get the old one's inode.
        for path in filter(None, (event.src_path, event.dest_path)):
            self._hint(self._uri_of(os.fsdecode(path)), event.is_directory, removal)

    def keep_alive(self) -> None:
        """A root that was removed, renamed or mounted over leaves a watch that only looks alive."""
        if self._exhaustion.error:
            raise self._exhaustion.error
        identity = self._identify()
        if identity != self._identity:
            self.close()
            self._identity = identity
            try:
                self._start()
            except FileNotFoundError:
                self._identity = None
            self._hint(self._uri, True, True)

    def close(self) -> None:
        _LOG.removeFilter(self._exhaustion)
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None

    def _uri_of(self, path: str) -> str:
        below = path[len(self._root) :].replace(os.sep, "/").lstrip("/")
        return f"{self._uri.removesuffix('/')}/{encode_path(below)}" if below else self._uri

    def _start(self) -> None:
        if self._identity:
            observer = Observer()
            observer.schedule(self, self._root, recursive=True, event_filter=_WANTED)
            observer.start()
            _LOG.addFilter(self._exhaustion)
            self._observer = observer

    def _identify(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._root)
        except OSError:
            return None
        return status.st_dev, status.st_ino
