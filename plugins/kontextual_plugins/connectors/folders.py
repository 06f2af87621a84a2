"""What connectors share whose source is a tree of folders on another machine."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from kontextual import Diagnostic, Gap, Item, Scan, decode_path

TICK_SECONDS = 1.05  # Just past one tick of a clock that tells whole seconds.


class Folder(NamedTuple):
    """A folder that is yet to be listed, and what its connector needs to list it."""

    uri: str
    facts: Any = None


class Scope:
    """What a scan asks for."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._paths = {scan.root} if scan.paths is None else set(scan.paths)
        self._on_the_way = {above for uri in self._paths for above in self.lineage(uri)}

    def lineage(self, uri: str) -> Iterator[str]:
        """The URI, and each folder above it, up to the root."""
        while len(uri) >= len(self._scan.root):
            yield uri
            uri = uri.rpartition("/")[0]

    def covers(self, uri: str) -> bool:
        return self._scan.paths is None or not self._paths.isdisjoint(self.lineage(uri))

    def wants(self, uri: str, is_folder: bool) -> bool:
        """Whether to list the file or enter the folder, given that the folder above is wanted."""
        return self.asks_for(uri) and not self.ignores(uri, is_folder)

    def asks_for(self, uri: str) -> bool:
        return uri in self._on_the_way or self.covers(uri)

    def ignores(self, uri: str, is_folder: bool) -> bool:
        path = decode_path(uri[len(self._scan.root) + 1 :])
        return bool(path and self._scan.ignored(path, is_folder))


def walk(
    root: Folder, entries: Callable[[Folder], Iterable[Item | Gap | Folder]]
) -> Iterator[Item | Gap]:
    """All files under the root. A folder that refuses is a gap; a lost connection ends the walk."""
    waiting = [root]
    while waiting:
        folder, inner = waiting.pop(), []
        try:
            for entry in entries(folder):
                if isinstance(entry, Folder):
                    inner.append(entry)
                else:
                    yield entry
        except OSError as error:
            if folder is root or isinstance(error, ConnectionError | TimeoutError):
                raise
            yield gap(folder.uri, error)
        else:
            waiting += reversed(inner)


def gap(uri: str, error: OSError, path: str = "") -> Gap:
    is_denied = isinstance(error, PermissionError)
    code = "source.permission_denied" if is_denied else "source.unavailable"
    shown = (path or decode_path(uri)).encode(errors="backslashreplace").decode()
    message = f"{shown} could not be listed: {(error.strerror or repr(error)).rstrip('.')}."
    hint = "What was ingested from it is kept. Make it readable, or leave it out with --exclude."
    return Gap(uri, Diagnostic(code, message, hint))


def outwait_timestamp(item: Item) -> None:
    """Where times are whole seconds, a second write in the same one would keep the token."""
    if item.modified is not None and item.modified % 1 == 0:
        age = time.time() - item.modified
        if 0 <= age < TICK_SECONDS:
            time.sleep(TICK_SECONDS - age)
