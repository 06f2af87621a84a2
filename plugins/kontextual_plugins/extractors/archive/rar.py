"""Unpack a RAR archive in memory, with rars."""

import stat
from contextlib import suppress
from typing import Any

import rars

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import (
    Entry,
    Listing,
    damaged,
    decode_names,
    locked,
    unopened,
)

_RAR_5 = b"Rar!\x1a\x07\x01\x00"


def read_rar(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    archive, whole = _open(source)
    listing = Listing(source, info)
    files = [member for member in archive.infolist() if not member.is_dir()]
    entries = listing.admit(
        Entry(name, file.file_size, file, "a link" if _is_link(file) else None)
        for file, name in zip(files, _names(source, files), strict=True)
    )
    members = _Members(archive, source, [entry.header for entry in entries if not entry.other])
    listing.unpack(entries, members.read)
    if not whole:
        listing.lose_the_rest()
    return listing.build()


def _open(source: Source) -> tuple[Any, bool]:
    """The archive, and whether that is all of it."""
    data = source.read()
    try:
        return rars.RarFile.from_bytes(data), True
    except rars.PasswordRequired:  # Its list of members is encrypted too.
        for password in source.passwords():
            with suppress(rars.Error):
                return rars.RarFile.from_bytes(data, password), True
        message = "The archive is protected by a password."
        raise ExtractionError("extraction.encrypted", message) from None
    except rars.Error as error:
        with suppress(rars.Error):
            return rars.RarFile.from_bytes(data[: _end_of_whole_blocks(data)]), False
        raise unopened("RAR archive") from error


def _is_link(member: Any) -> bool:
    return stat.S_ISLNK(member.file_attr & 0xFFFF)


def _names(source: Source, members: list[Any]) -> list[str]:
    """RAR before version 3 wrote names in the system's code page."""
    names = [member.filename for member in members]
    if any("\ufffd" in name for name in names):
        guessed = decode_names(source, [m.orig_filename_bytes for m in members], "cp437")
        names = [new if "\ufffd" in old else old for old, new in zip(names, guessed, strict=True)]
    return [name.replace("\\", "/") for name in names]


class _Members:
    """Unpacks many members in one go, since each call starts a solid archive from its beginning."""

    def __init__(self, archive: Any, source: Source, files: list[Any]) -> None:
        self._archive = archive
        self._options = rars.ReadOptions(max_total_output_bytes=source.limits.max_expanded_size)
        self._data: dict[int, bytes] = {}
        self._unpack([file for file in files if not file.is_encrypted], None)
        closed = [file for file in files if file.is_encrypted]
        for password in source.passwords() if closed else ():
            # An empty member opens with any password, so it is no test of one.
            probe = next((file for file in closed if file.file_size), None)
            if self._unpack([probe] if probe else closed, password):
                self._unpack(closed, password)
                closed = [file for file in closed if file.member_index not in self._data]

    def read(self, member: Any) -> bytes:
        if member.member_index not in self._data:
            raise locked() if member.is_encrypted else damaged()
        return self._data[member.member_index]

    def _unpack(self, files: list[Any], password: str | None) -> bool:
        """Says whether all could be unpacked. If not, it goes on by halves to find the bad ones."""
        try:
            contents = self._archive.read_many(files, password, options=self._options)
        except rars.Error:
            first, second = files[: len(files) // 2], files[len(files) // 2 :]
            if first and (self._unpack(first, password) or not second[0].is_solid):
                self._unpack(second, password)
            return False
        self._data.update(zip((file.member_index for file in files), contents, strict=True))
        return True


def _end_of_whole_blocks(data: bytes) -> int:
    """rars refuses an archive that ends within a block, but takes one that ends between two."""
    block_end = _end_in_rar_5 if data.startswith(_RAR_5) else _end_in_rar_4
    at = len(_RAR_5) if data.startswith(_RAR_5) else 0
    with suppress(IndexError):
        while at < (end := block_end(data, at)) <= len(data):
            at = end
    return at


def _end_in_rar_4(data: bytes, at: int) -> int:
    has_content = data[at + 4] & 0x80
    content = int.from_bytes(data[at + 7 : at + 11], "little") if has_content else 0
    return at + data[at + 5] + 256 * data[at + 6] + content


def _end_in_rar_5(data: bytes, at: int) -> int:
    size, start = _number(data, at + 4)
    _kind, at = _number(data, start)
    flags, at = _number(data, at)
    if flags & 0x1:  # The size of the extra fields comes first.
        _, at = _number(data, at)
    return start + size + (_number(data, at)[0] if flags & 0x2 else 0) if size else 0


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits a byte and ten bytes at most, and where it ends."""
    value = 0
    for place in range(10):
        value |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            break
    return value, at + place + 1
