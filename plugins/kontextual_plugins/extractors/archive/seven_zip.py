"""Unpack a 7z archive in memory, with py7zr."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from py7zr import FileInfo, PasswordRequired, SevenZipFile, UnsupportedCompressionMethodError
from py7zr.io import Py7zBytesIO, WriterFactory

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import (
    Entry,
    Listing,
    Unreadable,
    damaged,
    locked,
    unopened,
)
from kontextual_plugins.reading.faults import failing_as

# Going on after a bad block means a new pass over the list of members. After so many it ends.
MOST_BAD_BLOCKS = 20


def read_7z(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    archives = _open(source)
    archive = next(archives, None)
    if archive is None:
        raise ExtractionError("extraction.encrypted", "The archive is protected by a password.")
    listing = Listing(source, info)
    files = [file for file in archive.list() if not file.is_directory]
    entries = listing.admit(
        Entry(file.filename, file.uncompressed, number, _other(file))
        for number, file in enumerate(files)
    )
    members = _Members(files, archive.needs_password())
    for attempt in chain([archive], archives if members.is_locked else ()):
        if members.unpack(attempt):
            break
    listing.unpack(entries, members.read)
    return listing.build()


def _open(source: Source) -> Iterator[SevenZipFile]:
    """The archive without a password, then with each, wherever that shows its list of members."""
    with failing_as(unopened("7z archive")), suppress(PasswordRequired):
        yield SevenZipFile(io.BytesIO(source.read()))
    for password in source.passwords():
        with suppress(ValueError), failing_as(ValueError()):  # A wrong one shows only as damage.
            yield SevenZipFile(io.BytesIO(source.read()), password=password)


def _other(file: FileInfo) -> str | None:
    if ".." in file.filename.split("/"):  # py7zr would refuse the whole archive for it.
        return "named as if it lay outside the archive"
    return "a link" if file.is_symlink else None


class _Members:
    """Members are packed together in blocks, each of which can be unpacked only from its start."""

    def __init__(self, files: list[FileInfo], is_locked: bool) -> None:
        self.is_locked = is_locked
        self._files = files
        self._data = {n: b"" for n, file in enumerate(files) if not file.uncompressed}
        self._unsupported: set[int] = set()

    def unpack(self, archive: SevenZipFile) -> bool:
        """Get what this archive's password gives. Says whether nothing is left to get."""
        blocks = [block for block in map(self._missing, self._blocks()) if block]
        known = len(self._data)
        for _ in range(MOST_BAD_BLOCKS):
            error = self._extract(archive, list(chain(*blocks))) if blocks else None
            blocks = [block for block in map(self._missing, blocks) if block]
            if isinstance(error, UnsupportedCompressionMethodError):
                self._unsupported.update(*blocks[:1])
            elif not error or (self.is_locked and len(self._data) == known):
                break
            del blocks[:1]
        return not self._missing(list(range(len(self._files))))

    def read(self, number: int) -> bytes:
        if number in self._unsupported:
            raise Unreadable("extraction.not_read", "is packed by a method that is not supported")
        if number not in self._data:
            raise locked() if self.is_locked else damaged()
        return self._data[number]

    def _blocks(self) -> list[list[int]]:
        blocks: list[list[int]] = [[]]
        for number, file in enumerate(self._files):
            if file.compressed:  # Only the first member of a block has a packed size.
                blocks.append([])
            blocks[-1].append(number)
        return blocks

    def _missing(self, numbers: list[int]) -> list[int]:
        done = self._data, self._unsupported
        return [n for n in numbers if not (any(n in d for d in done) or _other(self._files[n]))]

    def _extract(self, archive: SevenZipFile, numbers: list[int]) -> Exception | None:
        """Unpack these members up to the first error, and give that."""
        names = {self._files[number].filename for number in numbers}
        collector, failure = _Collector(), None
        try:
            archive.reset()
            archive.extract(targets=names, factory=collector)
        except MemoryError:
            raise
        except Exception as error:
            failure = error
        # Two members may share a name, so they are told apart by their order.
        asked = [n for n, f in enumerate(self._files) if f.filename in names and f.uncompressed]
        self._data.update(zip(asked, collector.whole, strict=False))
        return failure


class _Collector(WriterFactory):
    """`whole` has the members that passed their checksum, but for empty ones."""

    def __init__(self) -> None:
        self.whole: list[bytes] = []

    def create(self, filename: str) -> Py7zBytesIO:
        return _Buffer(self.whole)


class _Buffer(Py7zBytesIO):
    def __init__(self, whole: list[bytes]) -> None:
        super().__init__("", sys.maxsize)  # py7zr stops at the listed size, which was admitted.
        self._whole = whole

    def close(self) -> None:
        self.seek(0)
        if data := self.read():
            self._whole.append(data)
