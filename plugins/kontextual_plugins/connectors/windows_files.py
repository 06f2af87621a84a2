"""The local connector on Windows."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO

assert sys.platform == "win32"

from msgspec.structs import replace

from kontextual import (
    Diagnostic,
    Gap,
    Item,
    KontextualError,
    Mount,
    Permissions,
    Scan,
    decode_path,
    encode_path,
)
from kontextual_plugins.connectors import maildir
from kontextual_plugins.connectors import windows_handles as handles
from kontextual_plugins.connectors.folders import Folder, Scope, gap
from kontextual_plugins.connectors.links import Links
from kontextual_plugins.connectors.streams import stream
from kontextual_plugins.connectors.windows_handles import Facts
from kontextual_plugins.connectors.windows_readers import permissions_of

if TYPE_CHECKING:
    from kontextual_plugins.connectors.events import FolderEvents

Listed = Iterator[Item | Gap | Mount]
READS = 3
TICK, FAT_TICK = 0.02, 2.0  # Seconds between two steps of a file system's clock.
# With these in front, a path may be of any length and hold any name, such as `aux.txt`.
_ON_DRIVE, _ON_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
# The bit of a reparse tag that marks a link or junction, as against, say, a file of OneDrive's.
_NAME_SURROGATE = 0x2000_0000
_ONLINE_ONLY = Diagnostic(
    "source.online_only",
    "Its content is not on this machine, and to read it would download it.",
    'Choose "Always keep on this device" for it or its folder, and ingest again.',
    "info",
)


class Files:
    def list(self, scan: Scan) -> Listed:
        root = _path(scan.root)
        if stat.S_ISDIR(os.stat(root).st_mode):
            yield from _Walk(scan, root).run()
        else:
            yield _item(scan.root, _real(root) or root, handles.look_at(root))

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        path = _path(item.uri)
        for tries_left in reversed(range(READS)):
            _outwait_timestamp(_look_before_reading(path))
            with handles.reading(path) as file:
                before = handles.facts_of(file)
                data = handles.read_at(file, 0, min(before.status.st_size, limit))
                after = handles.facts_of(file)
                # A log that is written to all the time is still whole up to where it ended before.
                is_log = not tries_left and after.status.st_size > before.status.st_size
                if after.token == before.token or (
                    is_log and handles.read_at(file, 0, len(data)) == data
                ):
                    return data, _item(item.uri, _real(path) or path, before, item.media_type)
        raise OSError(errno.EAGAIN, "It kept changing while it was being read")

    def open(self, item: Item) -> BinaryIO:
        """The file is open only during each read, so that nobody is kept from saving over it."""
        path = _path(item.uri)
        status = _look_before_reading(path).status

        def fetch(offset: int, length: int) -> bytes:
            with handles.reading(path) as file:
                if os.fstat(file).st_ino != status.st_ino:
                    raise OSError(errno.EAGAIN, "It was replaced while it was being read")
                return handles.read_at(file, offset, length)

        return stream(status.st_size, fetch, lambda: None)

    def subscribe(self, root: str, hint: Callable[[str, bool, bool], None]) -> "FolderEvents":
        from kontextual_plugins.connectors.events import FolderEvents

        def tell(uri: str, is_folder: bool, removal: bool) -> None:
            hint(uri, is_folder or removal, removal)  # Windows does not say what it was that went.

        return FolderEvents(_path(root), root, tell)


def _path(uri: str) -> str:
    """`file:///C:/…` lies on a drive, and `file://server/…` on a share."""
    rest = decode_path(uri.removeprefix("file://")).replace("/", "\\")
    path = _ON_DRIVE + rest[1:] if rest.startswith("\\") else _ON_SHARE + rest
    return path if os.path.splitdrive(path)[1] else path + "\\"


def _real(path: str) -> str | None:
    """With no link on the way. Some file systems cannot tell, such as those of virtual drives."""
    try:
        return os.path.realpath(path)
    except OSError:
        return None


def _shown(path: str) -> str:
    return path.replace(_ON_SHARE, "\\\\", 1).removeprefix(_ON_DRIVE)


def _look_before_reading(path: str) -> Facts:
    facts = handles.look_at(path)
    if facts.status.st_file_attributes & handles.FETCHED_ON_READ:
        raise KontextualError(_ONLINE_ONLY.code, _ONLINE_ONLY.message, _ONLINE_ONLY.hint)
    return facts


def _outwait_timestamp(facts: Facts) -> None:
    """A second write within one tick of the file system's clock would leave the token as it is."""
    tick, age = TICK if facts.changed else FAT_TICK, time.time() - facts.touched
    if 0 <= age < tick:
        time.sleep(tick - age)


def _item(uri: str, real_path: str, facts: Facts, kind: str | None = None) -> Item:
    status, rights = facts.status, permissions_of(facts.security)
    # A share has permissions of its own, and an encrypted file a list of keys. We see neither.
    if real_path.startswith(_ON_SHARE) or status.st_file_attributes & stat.FILE_ATTRIBUTE_ENCRYPTED:
        rights = Permissions(rights.owner, rights.group)
    item = Item(uri, facts.token, status.st_size, rights, status.st_mtime, None, kind)
    is_elsewhere = status.st_file_attributes & handles.FETCHED_ON_READ
    return _skipped(item, _ONLINE_ONLY) if is_elsewhere else replace(item, touched=facts.touched)


def _skipped(item: Item, reason: Diagnostic) -> Item:
    """Its token changes when the reason goes, as when a file has been downloaded."""
    return replace(item, token=f"{item.token} {reason.code}", skip=reason)


def _is_link(status: os.stat_result) -> bool:
    """A symbolic link, a junction or a mounted volume. Some file systems withhold the tag."""
    is_special = status.st_file_attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT
    tag = status.st_reparse_tag
    return bool(is_special and (tag & _NAME_SURROGATE or not tag))


class _Walk:
    """One listing. A folder's `facts` are its real path.

    Even a single path is looked for in its folder's listing. Windows would open it under any
    letter case, and so would hide that `report.txt` is now `Report.txt`.
    """

    def __init__(self, scan: Scan, root: str) -> None:
        self._scan = scan
        self._scope = Scope(scan)
        self._root = Folder(scan.root, _real(root) or root)
        self._links = Links(scan, os.path.join(self._root.facts, ""))
        self._waiting = [self._root]

    def run(self) -> Listed:
        if os.path.ismount(self._root.facts):
            yield Mount(self._scan.root)
        while self._waiting:
            folder, depth = self._waiting.pop(), len(self._waiting)
            try:
                entries = sorted(os.scandir(folder.facts), key=attrgetter("name"))
            except OSError as error:
                if folder is self._root:
                    raise
                if not handles.is_gone(error):
                    yield gap(folder.uri, error, _shown(folder.facts))
                continue
            for entry in entries:
                yield from self._entry(f"{folder.uri}/{encode_path(entry.name)}", entry)
            self._waiting[depth:] = self._waiting[depth:][::-1]

    def _entry(self, uri: str, entry: os.DirEntry[str]) -> Listed:
        status, path = entry.stat(follow_symlinks=False), entry.path
        is_folder = bool(status.st_file_attributes & stat.FILE_ATTRIBUTE_DIRECTORY)
        # A Maildir's own folders have names such as `.Sent`, which only the user's patterns hide.
        is_mail = is_folder and maildir.is_subfolder(path)
        if not self._scope.asks_for(uri) or self._scope.ignores(uri + "/cur" * is_mail, is_folder):
            return
        if _is_link(status):
            path = _real(path) or ""  # Which leads nowhere.
            # A volume with no drive letter has no other path, and is a folder like any other.
            if path != entry.path and (refusal := self._links.refusal(path, is_folder)):
                yield _skipped(_as_listed(uri, status), refusal)
                return
            if is_folder:  # It brings in a tree from elsewhere, whose loss would be suspect.
                yield Mount(uri)
        if is_folder:
            self._waiting.append(Folder(uri, path))
        elif status.st_file_attributes & handles.FETCHED_ON_OPEN:
            yield _skipped(_as_listed(uri, status), _ONLINE_ONLY)
        else:
            yield from _file(uri, path, status)


def _file(uri: str, path: str, listed: os.stat_result) -> Iterator[Item]:
    """A folder's entry may be out of date, and has no rights, so the file itself is asked."""
    try:
        item = _item(uri, path, handles.look_at(path))
    except OSError as error:
        if handles.is_gone(error):
            return
        item = _as_listed(uri, listed)  # To read it will fail as well, and give the reason.
    yield from maildir.as_listed(item, path)


def _as_listed(uri: str, status: os.stat_result) -> Item:
    token = f"{status.st_size:x} {status.st_mtime_ns:x}"
    return Item(uri, token, status.st_size, modified=status.st_mtime)
