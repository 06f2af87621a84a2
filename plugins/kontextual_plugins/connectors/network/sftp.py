"""Files over SFTP."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, LifoQueue

import paramiko
from paramiko import SFTPAttributes, SFTPClient, SFTPFile

from kontextual import Diagnostic, Gap, Item, Permissions, Scan, encode_path
from kontextual_plugins.connectors.folders import Folder, Scope, outwait_timestamp, walk
from kontextual_plugins.connectors.network.accounts import Account, path_of
from kontextual_plugins.connectors.network.connector import Opened
from kontextual_plugins.connectors.network.ssh import sign_in

_LINK = Diagnostic("source.link_skipped", "It is a link.", "Name its target as a source.", "info")
_SPECIAL = Diagnostic("source.not_a_file", "It is a pipe, socket or device.", severity="info")


class SftpSession:
    """One SSH connection, with a channel for each thread that is at work."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._client = sign_in(account)
        self._idle: LifoQueue[SFTPClient] = LifoQueue()

    def list(self, scan: Scan) -> Iterator[Item | Gap]:
        with self._channel() as channel:
            status = channel.stat(_path(scan.root))
        if stat.S_ISDIR(status.st_mode or 0):
            yield from walk(Folder(scan.root), partial(self._entries, Scope(scan)))
        else:
            yield _item(scan.root, status)

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        outwait_timestamp(item)
        length = min(item.size, limit)
        with self._channel() as channel, channel.open(_path(item.uri), "rb") as file:
            data = _fetch(file, 0, length)
            after = _item(item.uri, _of_file(file))
        if after.token == item.token and len(data) < length:
            raise OSError(errno.EIO, "The server gave only a part of it")
        return data, after

    @contextmanager
    def open(self, item: Item) -> Iterator[Opened]:
        def fetch(offset: int, length: int) -> bytes:
            with self._errors(channel):
                return _fetch(file, offset, length)

        with self._channel() as channel, channel.open(_path(item.uri), "rb") as file:
            yield _of_file(file).st_size or 0, fetch

    def close(self) -> None:
        self._client.close()

    def _entries(self, scope: Scope, folder: Folder) -> Iterator[Item | Folder]:
        with self._channel() as channel:
            found = channel.listdir_attr(_path(folder.uri))
        for status in sorted(found, key=lambda status: status.filename):
            uri = f"{folder.uri}/{encode_path(status.filename)}"
            is_folder = stat.S_ISDIR(status.st_mode or 0)
            if scope.wants(uri, is_folder):
                yield Folder(uri) if is_folder else _item(uri, status)

    @contextmanager
    def _channel(self) -> Iterator[SFTPClient]:
        with self._errors():
            channel = self._free_channel()
        try:
            with self._errors(channel):
                yield channel
        finally:
            self._idle.put(channel)

    def _free_channel(self) -> SFTPClient:
        timeout = self._account.settings.timeout
        with suppress(Empty):
            return self._idle.get_nowait()
        if not (transport := self._client.get_transport()):
            raise EOFError
        try:
            channel = transport.open_session(timeout=timeout)
        except paramiko.SSHException:
            if not transport.is_active():
                raise
            return self._idle.get(timeout=timeout)  # Some servers allow only one channel.
        channel.settimeout(timeout)
        channel.invoke_subsystem("sftp")
        return SFTPClient(channel)

    @contextmanager
    def _errors(self, channel: SFTPClient | None = None) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise OSError(errno.EILSEQ, "A name in it is not UTF-8") from error
        except (TimeoutError, Empty) as error:
            raise TimeoutError(errno.ETIMEDOUT, "The server did not answer") from error
        except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
            pipe, cause = channel and channel.get_channel(), self._account.quote(error)
            if not isinstance(error, OSError) or not pipe or pipe.closed:
                raise ConnectionError(errno.ECONNRESET, cause or "The connection ended") from error
            if error.errno:
                raise
            raise OSError(errno.EIO, cause) from error


def _path(uri: str) -> str:
    """A path that begins with `~` lies in the user's home folder."""
    first, slash, rest = path_of(uri).partition("/")
    return ("." if first == "~" else "/" + first) + slash + rest


def _fetch(file: SFTPFile, offset: int, length: int) -> bytes:
    file.seek(offset)
    if length > file.MAX_REQUEST_SIZE:  # All requests at once, not each after the last answer.
        file.prefetch(offset + length)
    # Piece by piece, as paramiko's own gathering takes time by the square of the length.
    steps = range(0, length, file.MAX_REQUEST_SIZE)
    return b"".join(file.read(min(file.MAX_REQUEST_SIZE, length - done)) for done in steps)


def _of_file(file: SFTPFile) -> SFTPAttributes:
    status = file.stat()
    if stat.S_ISDIR(status.st_mode or 0):
        raise FileNotFoundError(errno.ENOENT, "It is no longer a file")
    return status


def _item(uri: str, status: SFTPAttributes) -> Item:
    """SFTP shows neither names of accounts nor access lists, so the readers are unknown."""
    size, mode = status.st_size or 0, status.st_mode
    is_file = stat.S_IFMT(mode or 0) in (0, stat.S_IFREG)
    skip = None if is_file else _LINK if stat.S_ISLNK(mode or 0) else _SPECIAL
    owner, group = (None if id_ is None else str(id_) for id_ in (status.st_uid, status.st_gid))
    permissions = Permissions(owner, group, None if mode is None else f"{stat.S_IMODE(mode):04o}")
    return Item(uri, f"{size} {status.st_mtime}", size, permissions, status.st_mtime, skip)
