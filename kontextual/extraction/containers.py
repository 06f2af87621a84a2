"""Tell apart the formats that share a container: zip, and the OLE file of older Office."""

import io
import struct
from collections.abc import Iterator

from kontextual.extraction import media_types as types

_SELF_NAMED = (types.ODT, types.ODS, types.ODP, types.ODG, types.EPUB)
_OFFICE_FOLDERS = {"word": types.DOCX, "xl": types.XLSX, "ppt": types.PPTX, "visio": types.VSDX}
_ROOT_STREAMS = {
    "encryptedpackage": types.ENCRYPTED_OFFICE,
    "worddocument": types.DOC,
    "powerpoint document": types.PPT,
    "workbook": types.XLS,
    "book": types.XLS,
    "__properties_version1.0": types.MSG,
    "visiodocument": types.VSD,
    "quill": types.PUBLISHER,
}
_ENTRY = struct.Struct("<64sH2x3I48x")  # name, its size, left and right sibling, first child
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
                    return declared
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


def ole_type(data: bytes) -> str:
    """The format of an OLE file. Only the root counts: deeper streams are embedded objects."""
    try:
        names = set(_root_names(_directory(data)))
    except (struct.error, IndexError):
        return types.OLE
    return next((kind for name, kind in _ROOT_STREAMS.items() if name in names), types.OLE)


def _root_names(directory: bytes) -> Iterator[str]:
    pending, seen = [_ENTRY.unpack_from(directory)[-1]], {0}
    while pending:
        index = pending.pop()
        if index in seen or (index + 1) * _ENTRY.size > len(directory):
            continue
        seen.add(index)
        name, size, left, right, _ = _ENTRY.unpack_from(directory, index * _ENTRY.size)
        yield name[:size].decode("utf-16-le", "replace").rstrip("\0").lower()
        pending += left, right


def _directory(data: bytes) -> bytes:
    """The directory's entries, gathered along their chain of sectors."""
    size = 4096 if data[30] == 12 else 512
    per_sector = size // 4
    sector, more_tables = struct.unpack_from("<I16xI", data, 48)
    tables = list(struct.unpack_from("<109I", data, 76))
    while more_tables < _NO_SECTOR and len(tables) * per_sector * size < len(data):
        *listed, more_tables = struct.unpack_from(f"<{per_sector}I", data, (more_tables + 1) * size)
        tables += listed
    sectors: dict[int, bytes] = {}
    while sector < _NO_SECTOR and sector not in sectors:
        sectors[sector] = data[(sector + 1) * size : (sector + 2) * size]
        table, place = divmod(sector, per_sector)
        (sector,) = struct.unpack_from("<I", data, (tables[table] + 1) * size + 4 * place)
    return b"".join(sectors.values())
