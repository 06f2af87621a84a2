"""Unpack a zip in memory, or list a large one."""

import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, BinaryIO

from kontextual import ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import (
    Entry,
    Listing,
    Unreadable,
    damaged,
    decode_names,
    locked,
    unopened,
)
from kontextual_plugins.reading.contents import Add
from kontextual_plugins.reading.extras import formats_extra
from kontextual_plugins.reading.zip_records import extra_field, with_new_directory
from kontextual_plugins.reading.zips import ENCRYPTED, open_zip, unpack

_STRONG_ENCRYPTION, _UTF8_NAME = 0x40, 0x800
_UNICODE_PATH = 0x7075
_AES = 99
_OF_A_DOCUMENT = ("mimetype", "[content_types].xml")  # Office, OpenDocument and EPUB have one.
# A zip does not say how its password was spelled in bytes: archivers use the system's code page.
_PASSWORD_ENCODINGS = ("utf-8", "cp850", "cp1252", "cp852", "cp866", "cp1251", "cp932", "gbk")


def read_zip(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    whole = open_zip(source.read())
    archive = whole or open_zip(with_new_directory(source.read(), source.limits))
    if archive is None or not (whole or archive.infolist()):
        raise unopened("zip")
    listing, members = Listing(source, info), ZipMembers(archive, source)
    listing.unpack(listing.admit(members.entries()), members.read)
    if not whole:
        listing.lose_the_rest()
    return _document(listing, archive)


def _document(listing: Listing, archive: zipfile.ZipFile) -> NormalizedDocument:
    if archive.comment:
        listing.document.fields["comment"] = archive.comment.decode(errors="replace").strip("\0")
    return listing.build()


def open_large(source: Source, stream: BinaryIO, info: ExtractorInfo) -> "LargeZip | None":
    """None for one that has lost its directory, or that may be a document under another name."""
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    members = archive.infolist()
    # In a zip that was cut short, the directory that is found may be that of a zip inside it.
    if all(member.header_offset for member in members):
        return None
    is_document = any(member.filename.lower() in _OF_A_DOCUMENT for member in members)
    return None if is_document else LargeZip(archive, source, info)


class LargeZip:
    """A member's handle is where it starts."""

    def __init__(self, archive: zipfile.ZipFile, source: Source, info: ExtractorInfo) -> None:
        self._archive = archive
        self._source = source
        self._info = info
        self._members = ZipMembers(archive, source)

    def list(self, add: Add) -> NormalizedDocument:
        listing = Listing(self._source, self._info)
        listing.announce(self._members.entries(), lambda m: (_token(m), str(m.header_offset)), add)
        return _document(listing, self._archive)

    def read(self, handle: str, token: str) -> bytes | None:
        member = self._by_offset.get(int(handle))
        try:
            return self._members.read(member) if member and _token(member) == token else None
        except Unreadable as refusal:
            raise refusal.of_member() from refusal

    @cached_property
    def _by_offset(self) -> dict[int, zipfile.ZipInfo]:
        return {member.header_offset: member for member in self._archive.infolist()}


def _token(member: zipfile.ZipInfo) -> str:
    """AES leaves the checksum out, so there the time has to tell."""
    time = () if member.CRC else member.date_time
    marks = member.CRC, member.file_size, member.compress_size, member.flag_bits & ENCRYPTED, *time
    return "-".join(f"{mark:x}" for mark in marks)


class ZipMembers:
    """A zip over any seekable stream. Listing its entries needs only its directory."""

    def __init__(self, archive: zipfile.ZipFile, source: Source) -> None:
        self._archive = archive
        self._source = source

    def entries(self) -> Iterator[Entry[zipfile.ZipInfo]]:
        members = [m for m in self._archive.infolist() if not m.filename.endswith("/")]
        for member, name in zip(members, _names(self._source, members), strict=True):
            if not name.endswith("/"):  # a folder, written with a backslash
                other = "a link" if stat.S_ISLNK(member.external_attr >> 16) else None
                yield Entry(name, member.file_size, member, other)

    def read(self, member: zipfile.ZipInfo) -> bytes:
        if not member.flag_bits & ENCRYPTED:
            return _unpack(self._archive, member)
        archive = self._archive
        if member.compress_type == _AES and self._passwords:
            archive, by_offset = self._with_aes
            member = by_offset[member.header_offset]
        for password in self._passwords:
            archive.setpassword(password)
            try:
                data = _unpack(archive, member)
            except Unreadable as refusal:
                # One wrong password in 256 passes the first check, and then looks like damage.
                if refusal.code != "extraction.corrupt":
                    raise
            else:  # The next member most likely has the same.
                self._passwords.sort(key=password.__ne__)
                return data
        raise locked()

    @cached_property
    def _passwords(self) -> list[bytes]:
        spellings: dict[bytes, None] = {}
        for password in self._source.passwords():
            for encoding in _PASSWORD_ENCODINGS:
                with suppress(UnicodeError):
                    spellings[password.encode(encoding)] = None
        return list(spellings)

    @cached_property
    def _with_aes(self) -> tuple[Any, dict[int, Any]]:
        with formats_extra("a zip that is encrypted with AES"):
            import pyzipper

        archive = pyzipper.AESZipFile(self._archive.fp)
        return archive, {member.header_offset: member for member in archive.infolist()}


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        return unpack(archive, member)
    except NotImplementedError as error:
        cause = f"uses compression method {member.compress_type}, which is not supported"
        if member.flag_bits & _STRONG_ENCRYPTION:
            cause = "uses PKWARE's own encryption, which is not supported"
        raise Unreadable("extraction.not_read", cause) from error
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        raise damaged() from error


def _names(source: Source, members: list[zipfile.ZipInfo]) -> list[str]:
    """`zipfile` reads unmarked names as code page 437, but archivers write the system's."""
    names = {member: name for member in members if (name := _declared_name(member))}
    if unmarked := [m for m in members if not (m in names or _is_western(m.filename))]:
        raw = [member.filename.encode("cp437", "replace") for member in unmarked]
        names.update(zip(unmarked, decode_names(source, raw, "cp437"), strict=True))
    return [names.get(member, member.filename).replace("\\", "/") for member in members]


def _declared_name(member: zipfile.ZipInfo) -> str | None:
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    # The field has a checksum of the plain name, to show if an older program renamed the member.
    field = extra_field(member.extra, _UNICODE_PATH)
    if field and field[1:5] == zlib.crc32(member.orig_filename.encode("cp437")).to_bytes(
        4, "little"
    ):
        return field[5:].decode(errors="replace")
    return None


def _is_western(name: str) -> bool:
    """Whether the format's own code page gives Latin letters, as it does for no other script."""
    accented = [character for character in name if not character.isascii()]
    return len(accented) * 3 <= len(name) and all("À" <= letter <= "ÿ" for letter in accented)
