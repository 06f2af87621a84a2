"""Open a zip and unpack its members, for archives and for the formats that are built on one."""

import io
import zipfile

from kontextual import ExtractionError

ENCRYPTED = 0x1
_MEMBER, _END = b"PK\x03\x04", b"PK\x05\x06"
_STEP = 1 << 16


def open_zip(data: bytes) -> zipfile.ZipFile | None:
    """None if it is no zip, or its directory is lost or damaged."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    return None if _lies_within_another(archive, data) else archive


def _lies_within_another(archive: zipfile.ZipFile, data: bytes) -> bool:
    """In a zip that was cut short, the directory that is found may be that of a zip inside it.

    Its members are sound, but begin after the file's own first one, and further on than it says.
    """
    first = min((member.header_offset for member in archive.infolist()), default=0)
    if first <= 0 or not data.startswith(_MEMBER) or not data.startswith(_MEMBER, first):
        return False
    declared = int.from_bytes(data[data.rfind(_END) + 16 :][:4], "little")
    return declared < archive.start_dir


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # `read()` in one go would inflate all there is before cutting it to the declared size.
    with archive.open(member) as stream:
        if member.compress_type == zipfile.ZIP_DEFLATED:  # Only zlib stops at a given size.
            return stream.read(member.file_size + 1)
        return b"".join(iter(lambda: stream.read(_STEP), b""))


def read_part(package: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member that its document cannot do without."""
    if member.flag_bits & ENCRYPTED:
        raise ExtractionError("extraction.encrypted", "Its zip is protected by a password.")
    try:
        return unpack(package, member)
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        message = f"Its part {member.filename} is damaged."
        raise ExtractionError("extraction.corrupt", message) from error
