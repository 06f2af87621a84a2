"""The local connector on Linux, macOS and their kin."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO

assert sys.platform != "win32"

from kontextual import (
    Diagnostic,
    Gap,
    Item,
    Mount,
    Permissions,
    Scan,
    decode_path,
    encode_path,
)
from kontextual_plugins.connectors import maildir
from kontextual_plugins.connectors.links import Links
from kontextual_plugins.connectors.posix_readers import Access

if TYPE_CHECKING:
    from kontextual_plugins.connectors.events import FolderEvents

Listed = Iterator[Item | Gap | Mount]
Entries = list[os.DirEntry[str]]
SCHEME = "file://"
READS = 3
FRESH = 1.0  # Seconds for which a reader trusts what it has learnt of folders and accounts.
_TOKEN, _MARKS = "%x %x %x %x", attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


class Files:
    _access: Access | None = None

    def list(self, scan: Scan) -> Listed:
        root = decode_path(scan.root.removeprefix(SCHEME)) or "/"
        status, access = os.stat(root), Access()
        if stat.S_ISDIR(status.st_mode):
            yield from _Walk(scan, root, access).run(status)
        else:
            yield _item(scan.root, status, access.of_file(access.way_to(root), root, status))

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        path = decode_path(item.uri.removeprefix(SCHEME))
        for tries_left in reversed(range(READS)):
            # Non-blocking, in case a FIFO has taken the file's place since the listing.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                before = _status_of_file(descriptor, path)
                _outwait_timestamp(before)
                data = _read(descriptor, min(before.st_size + 1, limit), limit)
                after = os.fstat(descriptor)
                if not tries_left and _has_only_grown(descriptor, data, before, after):
                    data, after = data[: before.st_size], before
                if _MARKS(after) == _MARKS(before):
                    rights = self._permissions(item, path, descriptor, after)
                    return data, _item(item.uri, after, rights, None, item.media_type)
            finally:
                os.close(descriptor)
        raise OSError(errno.EAGAIN, "It kept changing while it was being read")

    def open(self, item: Item) -> BinaryIO:
        path = decode_path(item.uri.removeprefix(SCHEME))
        with ExitStack() as stack:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            _status_of_file(descriptor, path)
            stack.pop_all()
        return os.fdopen(descriptor, "rb", buffering=0)

    def _permissions(
        self, item: Item, path: str, descriptor: int, status: os.stat_result
    ) -> Permissions:
        """What was learnt of the folders a moment ago serves, if the listing agrees with it."""
        if self._access and time.monotonic() - self._access.made < FRESH:
            way = self._access.way_into(path.rpartition("/")[0] or "/")
            if self._access.of_file(way, descriptor, status) == item.permissions:
                return item.permissions
        access = self._access = Access()
        return access.of_file(access.way_to(path), descriptor, status)

    def subscribe(self, root: str, hint: Callable[[str, bool, bool], None]) -> "FolderEvents":
        from kontextual_plugins.connectors.events import FolderEvents

        return FolderEvents(decode_path(root.removeprefix(SCHEME)), root, hint)


def _status_of_file(descriptor: int, path: str) -> os.stat_result:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        raise FileNotFoundError(errno.ENOENT, "It is no longer a file", path)
    return status


def _read(descriptor: int, expected: int, limit: int) -> bytes:
    parts = [os.read(descriptor, expected)]
    size = len(parts[0])
    while size < limit and (part := os.read(descriptor, min(limit - size, 1 << 16))):
        parts.append(part)
        size += len(part)
    return b"".join(parts)


def _has_only_grown(
    descriptor: int, data: bytes, before: os.stat_result, after: os.stat_result
) -> bool:
    """A log that is written to all the time is still whole up to where it ended before."""
    start = data[: before.st_size]
    return after.st_size > before.st_size and os.pread(descriptor, len(start), 0) == start


def _outwait_timestamp(status: os.stat_result) -> None:
    """A second write within one tick of the file system's clock would leave the token as it is."""
    tick = 0.02 if status.st_ctime_ns % 1_000_000_000 else 2.0
    age = time.time() - status.st_ctime
    if 0 <= age < tick:
        time.sleep(tick - age)


def _item(
    uri: str,
    status: os.stat_result,
    permissions: Permissions,
    skip: Diagnostic | None = None,
    kind: str | None = None,
) -> Item:
    if not skip and not stat.S_ISREG(status.st_mode):
        skip = Diagnostic("source.not_a_file", "It is a pipe, socket or device.", severity="info")
    token, size = _TOKEN % _MARKS(status), status.st_size
    return Item(uri, token, size, permissions, status.st_mtime, skip, kind, None, status.st_ctime)


class _Walk:
    """One listing. Paths are relative to the root, and those of folders end in a slash."""

    def __init__(self, scan: Scan, root: str, access: Access) -> None:
        self._scan = scan
        self._access = access
        self._base = os.path.join(root, "")
        self._uri = SCHEME + encode_path(self._base)
        self._devices: dict[str, int | None] = {}  # None for a folder that is not entered
        self._links = Links(scan, self._base)
        self._folders: list[str] = []

    def run(self, status: os.stat_result) -> Listed:
        self._devices[""] = status.st_dev
        if os.path.ismount(self._base):
            yield Mount(self._scan.root)
        if self._scan.paths is None:
            self._folders.append("")
        for uri in self._scan.paths or ():
            yield from self._path(decode_path(uri[len(self._uri) :]))
        while self._folders:
            yield from self._folder(self._folders.pop())

    def _path(self, path: str) -> Listed:
        """List one path, if a full walk would reach it."""
        folder = ""
        for name in path.split("/")[:-1]:
            above, folder = folder, f"{folder}{name}/"
            if folder not in self._devices:
                depth = len(self._folders)
                yield from (e for e in self._entry(above, name) if not isinstance(e, Item))
                del self._folders[depth:]
            if self._devices.setdefault(folder, None) is None:
                return
        yield from self._entry(folder, path[len(folder) :])

    def _folder(self, folder: str) -> Listed:
        with ExitStack() as stack:
            try:  # Through a descriptor, so that no look at a file has to resolve the whole path.
                descriptor = os.open(self._base + folder, os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                entries = sorted(os.scandir(descriptor), key=attrgetter("name"))
            except OSError as error:
                if not folder:
                    raise
                if not isinstance(error, FileNotFoundError):
                    yield self._gap(folder[:-1], error)
                return
            try:
                items, others = self._plain_files(folder, entries)
            except OSError:  # One of them has just gone, or is closed to us.
                items, others = [], entries
        yield from items
        depth = len(self._folders)
        for entry in others:
            yield from self._entry(folder, entry.name)
        self._folders[depth:] = self._folders[depth:][::-1]

    def _plain_files(self, folder: str, entries: Entries) -> tuple[list[Item], Entries]:
        """The short way for what is nearly all there is. Gives the other entries too.

        Each step is taken for all files before the next, which is faster than file by file.
        """
        place, ignored = self._base + folder, self._scan.ignored
        if maildir.part(place[:-1]):
            return [], entries
        files, others = Entries(), Entries()
        for entry in entries:
            if not entry.is_file(follow_symlinks=False):
                others.append(entry)
            elif not ignored(folder + entry.name, False):
                files.append(entry)
        names, statuses = [file.name for file in files], [file.stat() for file in files]
        rights = self._access.of_files(place, names, statuses)
        prefix = self._uri + encode_path(folder)
        uris = [prefix + name for name in encode_path("/".join(names)).split("/")]
        return list(map(_item, uris, statuses, rights)), others

    def _entry(self, folder: str, name: str) -> Listed:
        path = folder + name
        uri = self._uri + encode_path(path)
        try:
            status = os.lstat(self._base + path)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            if not self._scan.ignored(path, True):
                yield self._gap(path, error)
            return
        is_link = stat.S_ISLNK(status.st_mode)
        is_folder = os.path.isdir(self._base + path) if is_link else stat.S_ISDIR(status.st_mode)
        # A Maildir's own folders have names such as `.Sent`, which only the user's patterns hide.
        is_mail = is_folder and maildir.is_subfolder(self._base + path)
        if self._scan.ignored(path + "/cur" * is_mail, is_folder):
            return
        if is_link:
            target = os.path.realpath(self._base + path)
            if skip := self._links.refusal(target, is_folder):
                yield _item(uri, status, Permissions(), skip)
                return
            try:
                status = os.stat(target)
            except OSError as error:
                yield self._gap(path, error)
                return
        if not is_folder:
            above = (self._base + folder)[:-1] or "/"
            way = (
                self._access.way_to(self._base + path) if is_link else self._access.way_into(above)
            )
            item = _item(uri, status, self._access.of_file(way, self._base + path, status))
            yield from maildir.as_listed(item, self._base + path)
            return
        # A link brings in a tree from elsewhere as a mount does, and its loss is as suspect.
        if is_link or status.st_dev != self._devices[folder]:
            yield Mount(uri)
        self._devices[path + "/"] = status.st_dev
        self._folders.append(path + "/")

    def _gap(self, path: str, error: OSError) -> Gap:
        code = (
            "source.permission_denied"
            if isinstance(error, PermissionError)
            else "source.unavailable"
        )
        shown = os.fsencode(self._base + path).decode(errors="backslashreplace")
        message = f"{shown} could not be listed: {error.strerror}."
        hint = "What was ingested from it is kept. Make it readable and ingest again."
        return Gap(self._uri + encode_path(path), Diagnostic(code, message, hint))
