"""A seekable stream over a file that is fetched range by range."""

import errno
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

AHEAD_BYTES = 256 * 1024  # What a small read fetches, so that it does not cost a request each.


def stream(size: int, fetch: Callable[[int, int], bytes], close: Callable[[], object]) -> BinaryIO:
    """`fetch(offset, length)` is asked only for bytes within `size`, and may give fewer."""
    return io.BufferedReader(_Ranges(size, fetch, close), AHEAD_BYTES)


class _Ranges(io.RawIOBase):
    def __init__(
        self, size: int, fetch: Callable[[int, int], bytes], close: Callable[[], object]
    ) -> None:
        self._size = size
        self._fetch = fetch
        self._close = close
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self._size}[whence]
        if offset < 0:
            raise OSError(errno.EINVAL, "The position lies before the start of the file")
        self._offset = offset
        return offset

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._next(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next(self._size), b""))

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._close()

    def _next(self, most: int) -> bytes:
        length = min(most, self._size - self._offset)
        if length <= 0:
            return b""
        if not (data := self._fetch(self._offset, length)):
            raise OSError(errno.EAGAIN, "It became shorter while it was being read")
        self._offset += len(data)
        return data
