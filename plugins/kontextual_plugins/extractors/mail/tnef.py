"""Read the winmail.dat into which Outlook packs a mail's formatted body and its attachments."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail import msg
from kontextual_plugins.extractors.mail.mapi import (
    BINARY,
    INTEGER,
    MESSAGE_CODE_PAGE,
    OBJECT,
    STRING,
    UNICODE,
    Values,
    item_storage,
)
from kontextual_plugins.reading.extras import formats_extra
from kontextual_plugins.reading.ole import u32

with formats_extra("winmail.dat"):
    from tnefparse import TNEF, TNEFObject
    from tnefparse.mapi import IMESSAGE_SIG, decode_mapi

_FIRST_ATTRIBUTE, _ATTRIBUTE_FRAME = 6, 11  # bytes
_FIRST_NAMED = 0x8000
# The attributes from before MAPI, and the property that each stands for.
_PROPERTIES = {
    TNEF.ATTOEMCODEPAGE: (MESSAGE_CODE_PAGE, INTEGER),
    TNEF.ATTMESSAGECLASS: (msg.CLASS, STRING),
    TNEF.ATTSUBJECT: (msg.SUBJECT, STRING),
    TNEF.ATTBODY: (msg.BODY, STRING),
    TNEF.ATTATTACHTITLE: (msg.SHORT_NAME, STRING),
    TNEF.ATTATTACHDATA: (msg.DATA, BINARY),
}


def read_tnef(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    data, losses = source.read(), list[str]()
    if u32(data) != TNEF.TNEF_SIGNATURE:
        raise ExtractionError("extraction.corrupt", "It does not begin as a winmail.dat does.")
    message: Values = {}
    attachments: list[Values] = []
    recipients: list[Values] = []
    names: dict[int, int] = {}
    for attribute in _attributes(data, losses):
        if attribute.name == TNEF.ATTATTACHRENDDATA:
            attachments.append({})
        is_attached = attribute.level == TNEF.LVL_ATTACHMENT and attachments
        owner, content = attachments[-1] if is_attached else message, bytes(attribute.data)
        if attribute.name in _PROPERTIES:
            owner.setdefault(_PROPERTIES[attribute.name], content)
        elif attribute.name in (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT):
            owner |= _values(content, 0, names)[1]
        elif attribute.name == TNEF.ATTRECIPTABLE:
            position = 4
            while position < len(content) and len(recipients) < u32(content):
                position, values = _values(content, position, names)
                recipients.append(values)
    entries = b"".join(struct.pack("<IHH", name, 0, index) for name, index in names.items())
    storage = item_storage(message, recipients, list(map(_unwrapped, attachments)), entries)
    return msg.read_item(storage, source, document, losses)


def _attributes(data: bytes, losses: list[str]) -> Iterator[Any]:
    """The library's own walk gives up at the first attribute that it cannot decode."""
    rest = memoryview(data)[_FIRST_ATTRIBUTE:]
    while len(rest) >= _ATTRIBUTE_FRAME:
        attribute = TNEFObject(rest, do_checksum=True)
        is_known = attribute.level in (TNEF.LVL_MESSAGE, TNEF.LVL_ATTACHMENT)
        # Old programs compute the checksum of the class wrongly.
        is_right = attribute.good_checksum or attribute.name == TNEF.ATTMESSAGECLASS
        if not (is_known and is_right) or u32(bytes(rest[5:9])) + _ATTRIBUTE_FRAME > len(rest):
            losses.append("The file is cut short or damaged.")
        if not is_known:
            return
        yield attribute
        rest = rest[attribute.length :]
    if bytes(rest).strip(b"\0\r\n"):
        losses.append("The file is cut short.")


def _values(table: bytes, position: int, names: dict[int, int]) -> tuple[int, Values]:
    """A list of MAPI properties, and the position after it. Named ones get a number in `names`."""
    values: Values = {}
    found = []
    # The library counts up to any number that a damaged list gives.
    if u32(table, position) < len(table):
        with suppress(struct.error):  # As Latin-1, 8-bit text comes back byte for byte.
            position, found = decode_mapi(table, "latin-1", position)
    for entry in found:
        tag, raw = entry.name, entry.raw_data
        if tag >= _FIRST_NAMED:
            tag = _FIRST_NAMED + names.setdefault(entry.guid_prop or 0, len(names))
        if entry.attr_type in (STRING, UNICODE):
            raw = entry.data.encode("latin-1" if entry.attr_type == STRING else "utf-16-le")
        # The library gives each value of a list as a property of its own.
        earlier = values.get((tag, BINARY), b"") if entry.attr_type == BINARY else b""
        values[tag, entry.attr_type] = earlier + (raw if isinstance(raw, bytes) else b"".join(raw))
    return (position if found else len(table)), values


def _unwrapped(attachment: Values) -> Values:
    """An object begins with the identifier of its kind. A forwarded mail is a winmail.dat again."""
    data = attachment.pop((msg.DATA, OBJECT), None)
    if data is not None:
        attachment[msg.DATA, BINARY] = data[len(IMESSAGE_SIG) :]
        if data.startswith(IMESSAGE_SIG):
            attachment.pop((msg.METHOD, INTEGER), None)
    return attachment
