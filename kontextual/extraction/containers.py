"""Tell apart the formats that share a container: zip, and the OLE file of older Office."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from kontextual.extraction import media_types as types

if TYPE_CHECKING:
    from zipfile import ZipFile

_SELF_NAMED = (types.ODT, types.ODS, types.ODP, types.ODG, types.EPUB)
_OFFICE_FOLDERS = {"word": types.DOCX, "xl": types.XLSX, "ppt": types.PPTX, "visio": types.VSDX}
_ROOT_STREAMS = {
    "encryptedpackage": types.ENCRYPTED_OFFICE,
    "worddocument": types.DOC,
    "powerpoint document": types.PPT,
    "pp40": types.PPT_95,
    "workbook": types.XLS,
    "book": types.XLS,
    "__properties_version1.0": types.MSG,
    "visiodocument": types.VSD,
    "quill": types.PUBLISHER,
}
# Name, its size, left and right sibling, first child, first sector and size.
_ENTRY = struct.Struct("<64sH2x3I36x2I4x")
_SMALL_STREAM, _SMALL_SECTOR = 4096, 64  # Shorter streams lie within the root's own, in such parts.
_MANIFEST, _LONGEST_MANIFEST = "META-INF/manifest.xml", 1 << 20
_NO_SECTOR = 0xFFFFFFFA  # This and higher numbers end a chain.


def zip_type(data: bytes) -> str:
    """The format of a zip; plain zip if it is none in particular, or too damaged to tell."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # In an archive that was cut short, the directory that is found may be a member's.
            if all(member.header_offset for member in archive.infolist()):
                return types.ZIP
            names = {name.lower().replace("\\", "/") for name in archive.namelist()}
            if "mimetype" in names:
                with archive.open("mimetype") as member:
                    declared = member.read(100).decode().strip().removesuffix("-template")
                if declared in _SELF_NAMED:
                    return types.ENCRYPTED_ODF if _is_locked(archive) else declared
    except Exception:  # zipfile meets damage with a dozen kinds of error
        return types.ZIP
    if "[content_types].xml" not in names:
        return types.ZIP
    if any(name.endswith(".fdseq") for name in names):
        return types.XPS
    if "xl/workbook.bin" in names:
        return types.XLSB
    folders = {name.partition("/")[0] for name in names}
    return next((kind for folder, kind in _OFFICE_FOLDERS.items() if folder in folders), types.ZIP)


def _is_locked(archive: "ZipFile") -> bool:
    if _MANIFEST not in archive.namelist():
        return False
    with archive.open(_MANIFEST) as manifest:
        return b":encryption-data" in manifest.read(_LONGEST_MANIFEST)


def ole_type(data: bytes) -> str:
    """The format of an OLE file. Only the root counts: deeper streams are embedded objects."""
    try:
        file = _Ole(data)
    except (struct.error, IndexError):
        return types.OLE
    found = next((kind for name, kind in _ROOT_STREAMS.items() if name in file.streams), types.OLE)
    if found == types.PPT and "header" in file.streams and "pp97_dualstorage" not in file.streams:
        return types.PPT_95
    with suppress(struct.error, IndexError):  # Damage is for the format's reader to name.
        if _is_encrypted(file, found):
            return types.ENCRYPTED_OLE
    return found


def _is_encrypted(file: "_Ole", kind: str) -> bool:
    """Each of the three formats says so in the first bytes of a stream."""
    if kind == types.DOC:
        head = file.head("worddocument")  # Half of all noise has the flag, but not the signature.
        return head[1] in b"\xa5\xa6" and bool(head[11] & 0x1)
    if kind == types.PPT:
        return file.head("current user")[12:16] == b"\xdf\xc4\xd1\xf3"
    # In a workbook, the record FILEPASS follows the first, or a WRITEPROT after that.
    records = file.head("workbook") or file.head("book")
    rest = records[4 + records[2] :] if kind == types.XLS else b""
    return rest.removeprefix(b"\x86\0\0\0").startswith(b"\x2f\0")


class _Ole:
    """`streams` has the first sector and the size of all that lies at the root, by name."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._size = size = 4096 if data[30] == 12 else 512
        first, more = struct.unpack_from("<I16xI", data, 48)
        self._tables = list(struct.unpack_from("<109I", data, 76))
        while more < _NO_SECTOR and len(self._tables) * size // 4 * size < len(data):
            *listed, more = struct.unpack_from(f"<{size // 4}I", data, (more + 1) * size)
            self._tables += listed
        directory = b"".join(map(self._sector, self._chain(first)))
        *_, child, self._root_sector, _ = _ENTRY.unpack_from(directory)
        self.streams = dict(_siblings(directory, child))

    def head(self, name: str) -> bytes:
        """The first 64 bytes of a stream; none if it is missing."""
        if name not in self.streams:
            return b""
        sector, size = self.streams[name]
        start = 0
        if size < _SMALL_STREAM:
            steps, start = divmod(sector * _SMALL_SECTOR, self._size)
            sector = next(islice(self._chain(self._root_sector), steps, None), _NO_SECTOR)
        return self._sector(sector)[start : start + min(size, _SMALL_SECTOR)]

    def _sector(self, number: int) -> bytes:
        return self._data[(number + 1) * self._size : (number + 2) * self._size]

    def _chain(self, sector: int) -> Iterator[int]:
        seen = set()
        while sector < _NO_SECTOR and sector not in seen:
            seen.add(sector)
            yield sector
            table, place = divmod(sector, self._size // 4)
            at = (self._tables[table] + 1) * self._size + 4 * place
            (sector,) = struct.unpack_from("<I", self._data, at)


def _siblings(directory: bytes, first: int) -> Iterator[tuple[str, tuple[int, int]]]:
    pending, seen = [first], {0}
    while pending:
        index = pending.pop()
        if index in seen or (index + 1) * _ENTRY.size > len(directory):
            continue
        seen.add(index)
        entry = _ENTRY.unpack_from(directory, index * _ENTRY.size)
        name, length, left, right, _, sector, size = entry
        yield name[:length].decode("utf-16-le", "replace").rstrip("\0").lower(), (sector, size)
        pending += left, right
