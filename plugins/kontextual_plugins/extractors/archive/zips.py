"""Unpack a zip in memory."""

import stat
import zipfile

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import Listing, decode_names, is_litter
from kontextual_plugins.reading.zips import ENCRYPTED, open_zip, unpack

_UTF8_NAME = 0x800


def read_zip(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    archive = open_zip(source.read())
    if archive is None:
        message = "The zip is cut short or damaged, or is one part of a split archive."
        raise ExtractionError("extraction.corrupt", message)
    members = [member for member in archive.infolist() if not member.is_dir()]
    source.limits.check_container(len(members), sum(member.file_size for member in members))
    listing = Listing(source, info)
    for member, name in zip(members, _names(source, members), strict=True):
        if name.endswith("/"):  # a folder, written with a backslash
            continue
        if refusal := _refusal(member, name):
            listing.refuse(name, member.file_size, *refusal)
            continue
        try:
            data = unpack(archive, member)
        except NotImplementedError:
            cause = f"uses compression method {member.compress_type}, which is not supported"
            listing.refuse(name, member.file_size, "extraction.not_read", cause)
        except MemoryError:
            raise
        except Exception:  # Each decompressor has errors of its own.
            cause = "is damaged, or lies in another part of a split archive"
            listing.refuse(name, member.file_size, "extraction.corrupt", cause)
        else:
            listing.add(name, data)
    if archive.comment:
        listing.document.fields["comment"] = archive.comment.decode(errors="replace").strip("\0")
    return listing.build()


def _refusal(member: zipfile.ZipInfo, name: str) -> tuple[str, str] | None:
    if is_litter(name):
        return "extraction.not_read", "is a file manager's own record"
    if member.flag_bits & ENCRYPTED:
        return "extraction.encrypted", "is protected by a password"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "extraction.not_read", "is a link"
    return None


def _names(source: Source, members: list[zipfile.ZipInfo]) -> list[str]:
    """`zipfile` reads unmarked names as code page 437, but archivers write the system's."""
    unmarked = [m for m in members if not (m.flag_bits & _UTF8_NAME or _is_western(m.filename))]
    raw = [member.filename.encode("cp437", "replace") for member in unmarked]
    names = dict(zip(unmarked, decode_names(source, raw, "cp437"), strict=True)) if raw else {}
    return [names.get(member, member.filename).replace("\\", "/") for member in members]


def _is_western(name: str) -> bool:
    """Whether the format's own code page gives Latin letters, as it does for no other script."""
    accented = [character for character in name if not character.isascii()]
    return len(accented) * 3 <= len(name) and all("À" <= letter <= "ÿ" for letter in accented)
