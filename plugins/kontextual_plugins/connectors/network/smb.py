"""Files on a Windows or Samba share, with their readers."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from smbprotocol.exceptions import EndOfFile, NoMoreFiles, NoSuchFile
from smbprotocol.file_info import FileAttributes, FileInformationClass, InfoType
from smbprotocol.open import (
    CreateOptions,
    FilePipePrinterAccessMask,
    Open,
    SMB2QueryInfoRequest,
    SMB2QueryInfoResponse,
)

from kontextual import Diagnostic, Gap, Item, KontextualError, Permissions, Scan, encode_path
from kontextual_plugins.connectors.folders import Folder, Scope, outwait_timestamp, walk
from kontextual_plugins.connectors.network.accounts import Account, path_of, site_of
from kontextual_plugins.connectors.network.connector import Opened
from kontextual_plugins.connectors.network.smb_wire import Step, Wire, opening
from kontextual_plugins.connectors.windows_readers import Principals, passers_of, permissions_of

LOOKS_AT_ONCE = 16  # Files whose descriptors are asked for before the first answer is awaited.
READ_BYTES = 512 * 1024  # Eight threads that each ask for this stay within the credits.
_READ = FilePipePrinterAccessMask.FILE_READ_DATA | FilePipePrinterAccessMask.FILE_READ_ATTRIBUTES
_OWNER_GROUP_AND_DACL = 0x7
# The bit of a reparse tag that marks a link or junction, as against, say, a deduplicated file.
_NAME_SURROGATE = 0x2000_0000
_LINK = Diagnostic("source.link_skipped", "It is a link.", "Name its target as a source.", "info")


class _Facts(NamedTuple):
    size: int
    written: datetime
    changed: datetime
    descriptor: bytes = b""

    def item(self, uri: str, permissions: Permissions) -> Item:
        times = self.written, self.changed
        written, changed = (time.replace(tzinfo=UTC).timestamp() for time in times)
        return Item(uri, f"{self.size} {written} {changed}", self.size, permissions, written)


class _Way(NamedTuple):
    """Who can reach the inside of a folder, and the file ids of the folders above it."""

    passers: Principals | None
    above: frozenset[int] = frozenset()


class SmbSession:
    def __init__(self, account: Account) -> None:
        self._settings = account.settings
        self._wire = Wire(account)

    def list(self, scan: Scan) -> Iterator[Item | Gap]:
        if not path_of(scan.root):
            hint = f"Write it as {scan.root}/SHARE."
            raise KontextualError("source.not_found", "The URL names no share.", hint)
        root = self._wire.handle(scan.root)
        attributes = FilePipePrinterAccessMask.FILE_READ_ATTRIBUTES
        self._wire.call(root, opening(root, attributes), root.close(send=False))
        if root.file_attributes & FileAttributes.FILE_ATTRIBUTE_DIRECTORY:
            top = Folder(scan.root, _Way(self._passers(scan.root)))
            yield from walk(top, partial(self._entries, Scope(scan)))
        else:
            yield _facts(root).item(scan.root, self._permissions(scan.root))

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        outwait_timestamp(item)
        with self._opened(item.uri) as file:
            data, length = bytearray(), min(file.end_of_file, limit)
            while len(data) < length and (part := self._fetch(file, len(data), length - len(data))):
                data += part
            self._wire.call(file, file.close(get_attributes=True, send=False))
        after = _facts(file).item(item.uri, item.permissions)
        if after.token != item.token:
            after = _facts(file).item(item.uri, self._permissions(item.uri))
        elif len(data) < min(after.size, limit):
            raise OSError(errno.EIO, "The server gave only a part of it")
        return bytes(data), after

    @contextmanager
    def open(self, item: Item) -> Iterator[Opened]:
        with self._opened(item.uri) as file:
            yield file.end_of_file, partial(self._fetch, file)

    def close(self) -> None:
        self._wire.close()

    def _entries(self, scope: Scope, folder: Folder) -> Iterator[Item | Folder]:
        way: _Way = folder.facts
        for page in self._pages(folder.uri):
            wanted = []
            for entry in page:
                name = entry["file_name"].get_value().decode("utf-16-le", "replace")
                uri = f"{folder.uri}/{encode_path(name)}"
                if name == ".":
                    way = way._replace(above=way.above | ({entry["file_id"].get_value()} - {0}))
                elif name != ".." and scope.wants(uri, _is_folder(entry)):
                    wanted.append((uri, entry))
            for (uri, entry), facts in zip(wanted, self._look([u for u, _ in wanted]), strict=True):
                yield self._entry(uri, entry, facts, way)

    def _entry(self, uri: str, entry: Any, facts: _Facts | None, way: _Way) -> Item | Folder:
        listed = ("end_of_file", "last_write_time", "change_time")
        facts = facts or _Facts(*(entry[name].get_value() for name in listed))
        # For a reparse point, the listing gives the tag in place of the size of the attributes.
        is_reparsed = entry["file_attributes"].has_flag(FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT)
        is_link = is_reparsed and entry["ea_size"].get_value() & _NAME_SURROGATE
        # Samba shows a link as what it leads to, so one that loops is known by its id.
        if is_link or (_is_folder(entry) and entry["file_id"].get_value() in way.above):
            return Item(uri, "link", 0, skip=_LINK)
        if _is_folder(entry):
            return Folder(uri, way._replace(passers=self._through(facts, way.passers)))
        return facts.item(uri, permissions_of(facts.descriptor, way.passers))

    def _pages(self, uri: str) -> Iterator[Sequence[Any]]:
        kind = FileInformationClass.FILE_ID_FULL_DIRECTORY_INFORMATION
        with self._opened(uri, CreateOptions.FILE_DIRECTORY_FILE) as folder:
            while True:
                try:
                    yield self._wire.call(folder, folder.query_directory("*", kind, send=False))[0]
                except OSError as error:
                    if isinstance(error.__cause__, NoMoreFiles | NoSuchFile):
                        return
                    raise

    def _look(self, uris: Sequence[str]) -> Iterator[_Facts | None]:
        """Each one's descriptor and times, or None. No lock bars this, and no content is read.

        Samba shows no change of access in a file's times, so every scan has to ask.
        """
        for start in range(0, len(uris), LOOKS_AT_ONCE):
            asked = []
            for file in map(self._wire.handle, uris[start : start + LOOKS_AT_ONCE]):
                create = opening(file, FilePipePrinterAccessMask.READ_CONTROL)
                steps = create, _descriptor_query(file), file.close(send=False)
                asked.append((file, self._wire.send(file, steps)))
            found: list[_Facts | None] = []
            for file, results in asked:
                try:
                    descriptor = results()[1]
                    found.append(_facts(file, descriptor))
                except (ConnectionError, TimeoutError):
                    raise
                except OSError:
                    found.append(None)
            yield from found

    def _passers(self, folder: str) -> Principals | None:
        """Who gets through the share and each folder down to this one."""
        passers: Principals | None = frozenset(self._settings.share_readers)
        names = folder[len(site_of(folder)) :].split("/")
        way = [site_of(folder) + "/".join(names[:end]) for end in range(2, len(names) + 1)]
        for facts in self._look(way):
            passers = self._through(facts, passers)
        return passers

    def _through(self, folder: _Facts | None, passers: Principals | None) -> Principals | None:
        if self._settings.bypass_traverse:
            return passers
        return passers_of(folder.descriptor, passers) if folder else None

    def _permissions(self, uri: str) -> Permissions:
        [facts] = self._look([uri])
        passers = self._passers(uri.rpartition("/")[0])
        return permissions_of(facts.descriptor if facts else b"", passers)

    @contextmanager
    def _opened(
        self, uri: str, kind: int = CreateOptions.FILE_NON_DIRECTORY_FILE
    ) -> Iterator[Open]:
        handle = self._wire.handle(uri)
        self._wire.call(handle, opening(handle, _READ, kind))
        try:
            yield handle
        except (ConnectionError, TimeoutError):
            raise  # The handle goes with the connection.
        except BaseException:
            self._release(handle)
            raise
        self._release(handle)

    def _release(self, handle: Open) -> None:
        with suppress(OSError):
            if handle.connected:
                self._wire.call(handle, handle.close(send=False))

    def _fetch(self, file: Open, offset: int, length: int) -> bytes:
        length = min(length, READ_BYTES, self._wire.largest_read)
        try:
            return bytes(self._wire.call(file, file.read(offset, length, send=False))[0])
        except OSError as error:
            if isinstance(error.__cause__, EndOfFile):
                return b""
            raise


def _is_folder(entry: Any) -> bool:
    return bool(entry["file_attributes"].has_flag(FileAttributes.FILE_ATTRIBUTE_DIRECTORY))


def _facts(file: Open, descriptor: bytes = b"") -> _Facts:
    return _Facts(file.end_of_file, file.last_write_time, file.change_time, descriptor)


def _descriptor_query(file: Open) -> Step:
    query = SMB2QueryInfoRequest()
    query["info_type"] = InfoType.SMB2_0_INFO_SECURITY
    query["additional_information"] = _OWNER_GROUP_AND_DACL
    query["output_buffer_length"] = 0xFFFF
    query["file_id"] = file.file_id

    def unpack(request: Any) -> bytes:
        answer = SMB2QueryInfoResponse()
        answer.unpack(request.response["data"].get_value())
        return bytes(answer["buffer"].get_value())

    return query, unpack
