"""Open the zip and XML inside Office, OpenDocument and EPUB files, within the limits.

Where a function takes `losses`, damage adds a message to that list and costs only what it hit.
Without the list, damage is an error.
"""

import re
import zipfile
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from lxml import etree
from msgspec.structs import replace

from kontextual import ExtractionError, Source
from kontextual_plugins.reading.zips import open_zip, read_part

if TYPE_CHECKING:  # lxml's stubs do not yet know the name that the class has had since lxml 6.
    Element = etree._Element
else:
    Element = etree.Element

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OVERSHOOT = 2_000_000  # bytes, by which the noise after a fault may lengthen a member
# What programs that fill a template leave unescaped, or must not write at all.
_STRAY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)|<(?=[\s\d=])")
_CONTROLS = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")
_ID_ERRORS = ("DTD_ID_REDEFINED", "DTD_XMLID_VALUE")


def open_package(source: Source, losses: list[str] | None = None) -> zipfile.ZipFile:
    """The file as a zip. `zipfile` never yields more than the sizes that are checked here."""
    data = source.read()
    # Office wraps a password-protected package in an OLE file.
    if data.startswith(OLE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise ExtractionError("extraction.encrypted", "The file is protected by a password.")
    package = open_zip(data)
    if package is None and losses is not None and data.startswith(b"PK"):
        from kontextual_plugins.reading.salvage import rebuilt

        if (found := rebuilt(data, source.limits)).namelist():
            losses.append("The file is cut short or damaged: its zip has lost its directory.")
            return found
    if package is None:
        cause = "is cut short or damaged" if data.startswith(b"PK") else "is missing"
        message = f"The zip structure that this format needs {cause}."
        raise ExtractionError("extraction.corrupt", message)
    members = package.infolist()
    source.limits.check_container(len(members), sum(member.file_size for member in members))
    return package


def read_member(
    package: zipfile.ZipFile, member: zipfile.ZipInfo, source: Source, losses: list[str] | None
) -> bytes:
    """A member of the source's package; of a damaged one, the start of its XML or nothing."""
    try:
        return read_part(package, member)
    except ExtractionError as error:
        if losses is None or error.diagnostic.code != "extraction.corrupt":
            raise
        from kontextual_plugins.reading.salvage import member_at

        losses.append(str(error))
        limits = replace(source.limits, max_expanded_size=member.file_size + _OVERSHOOT)
        with suppress(ExtractionError):  # It unpacks to more than it says.
            return member_at(source.read(), max(member.header_offset, 0), limits)[1]
        return b""


def parse_xml(data: bytes, losses: list[str] | None = None, name: str = "XML") -> Element:
    """Parse a part of a package. No entity is resolved, and nothing is fetched."""
    parser = _parser(recover=False)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            message = "Its XML is nested more than 256 levels deep."
            raise ExtractionError("source.too_large", message, "Simplify the file.") from error
        failure = ExtractionError("extraction.corrupt", f"Its {name} is damaged: {error.msg}.")
        # Programs repeat an `xml:id` or give it a wrong form, and no text depends on one.
        log: Any = parser.error_log
        is_whole = log and all(entry.type_name in _ID_ERRORS for entry in log)
        root = None
        if is_whole or losses is not None:
            with suppress(etree.XMLSyntaxError):
                root = etree.fromstring(data if is_whole else _escaped(data), _parser(recover=True))
        if root is None:
            raise failure from error
        if losses is not None and not is_whole:
            losses.append(str(failure))
        return root


def _escaped(xml: bytes) -> bytes:
    """libxml2 recovers from `R&D` by dropping `&D`."""
    escaped = _STRAY.sub(lambda found: b"&amp;" if found[0] == b"&" else b"&lt;", xml)
    return _CONTROLS.sub(b" ", escaped)


@cache
def _parser(recover: bool) -> etree.XMLParser:
    # `collect_ids=False` would pass over ids too, but it makes libxml2 load a DTD.
    return etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        recover=recover,
    )
