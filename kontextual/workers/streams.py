"""A connector's stream, as an extractor gets it."""

import hashlib
import io
from typing import Any, BinaryIO

BUFFER = 1 << 16


class Snapshot(io.RawIOBase):
    """A file up to where it ended when it was opened, so that what is appended stays unseen.

    Format libraries take any error for damage, so a `fault` of the source is noted here.
    """

    def __init__(self, stream: BinaryIO) -> None:
        self.fault: Exception | None = None
        self._stream = stream
        self._position = 0
        self.size = stream.seek(0, io.SEEK_END)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += (0, self._position, self.size)[whence]
        if offset < 0:
            raise OSError("The position lies before the start")
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        data = self._at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def sha256(self) -> str:
        digest, position = hashlib.sha256(), 0
        while data := self._at(position, 16 * BUFFER):
            digest.update(data)
            position += len(data)
        return digest.hexdigest()

    def close(self) -> None:
        super().close()
        self._stream.close()

    def _at(self, position: int, length: int) -> bytes:
        if position >= self.size:
            return b""
        try:
            self._stream.seek(position)
            if data := self._stream.read(min(length, self.size - position)):
                return data
            raise OSError("It became shorter while it was being read")
        except Exception as error:
            self.fault = error
            raise
