"""Read an Outlook item: a mail, appointment, contact, task or note."""

from functools import partial
from typing import Any

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail import outlook_rtf, recurrence
from kontextual_plugins.extractors.mail.contacts import contact_fields
from kontextual_plugins.extractors.mail.eml import MimeBody
from kontextual_plugins.extractors.mail.letter import Letter, encrypted, finish, merge, plain
from kontextual_plugins.extractors.mail.mapi import (
    ATTACHMENT,
    FIXED,
    INTERNET_CODE_PAGE,
    RECIPIENT,
    Properties,
    mailbox,
    page_codec,
)
from kontextual_plugins.extractors.mail.mime import Decoder, parse_message, text_type
from kontextual_plugins.reading.charsets import markup_codec
from kontextual_plugins.reading.compound import Storage, read_storage, write_storage
from kontextual_plugins.reading.content import Embedded, Item
from kontextual_plugins.reading.embedded import embedded_file

CLASS, SUBJECT, HEADERS, SENT, DELIVERED = 0x001A, 0x0037, 0x007D, 0x0039, 0x0E06
BODY, RTF, HTML = 0x1000, 0x1009, 0x1013
MESSAGE_ID, REFERENCES, IN_REPLY_TO = 0x1035, 0x1039, 0x1042
RECIPIENT_TYPE, DISPLAY_NAME, ADDRESS, SMTP_ADDRESS = 0x0C15, 0x3001, 0x3003, 0x39FE
DATA, SHORT_NAME, METHOD, LONG_NAME, ATTACH_FLAGS = 0x3701, 0x3704, 0x3705, 0x3707, 0x3714
MEDIA_TYPE, CHARSET = 0x370E, 0x371B
_FILE, _ENCLOSED_MESSAGE, _SHOWN_IN_BODY = 1, 5, 4
# The name and the addresses of the author, then of whoever sent it on their behalf.
_SENDERS = ((0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F))
# The recipient type, and the property that sums up those recipients' names.
_RECIPIENTS = {"to": (1, 0x0E04), "cc": (2, 0x0E03), "bcc": (3, 0x0E02)}
_LOCATION = 0x8208
_NAMED_TIMES = {"start": 0x820D, "end": 0x820E, "due": 0x8105}
_RECURRENCES = (0x8216, 0x8116)  # of an appointment, and of a task


def read_msg(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    if not source.size:
        return document.build()
    losses: list[str] = []
    storage = read_storage(source.read(), losses)
    if FIXED not in storage and not any(name.startswith("__substg1.0_") for name in storage):
        message = next(iter(losses), "It is not an Outlook message.")
        raise ExtractionError("extraction.corrupt", message)
    return read_item(storage, source, document, losses)


def read_item(
    storage: Storage, source: Source, document: DocumentBuilder, losses: list[str]
) -> NormalizedDocument:
    letter, decoder = Letter(document), Decoder(source, document)
    item = Properties(storage, decoder)
    rtf = _read_body(item, letter, decoder)
    for attachment in item.children(ATTACHMENT):
        _attach(attachment, item, letter, decoder)
    letter.write(fields(item, decoder))
    if rtf:
        from kontextual_plugins.reading.rtf.reader import add_rtf

        try:
            add_rtf(document, rtf)
        except ExtractionError as error:
            if error.diagnostic.code != "extraction.corrupt":
                raise
            losses.append("Its formatted body is damaged.")
    return finish(document, losses + decoder.losses)


def _read_body(item: Properties, letter: Letter, decoder: Decoder) -> bytes:
    """Set the letter's body, or give the RTF that must be read in its place."""
    markup, rtf = item.text(HTML), item.binary(RTF)
    if not (markup or item.binary(HTML)) and outlook_rtf.is_damaged(rtf):
        decoder.losses.append("Its formatted body is damaged.")
        rtf = b"" if item.text(BODY) else rtf
    origin = outlook_rtf.origin(rtf)
    if data := item.binary(HTML):
        encoding = page_codec(item.number(INTERNET_CODE_PAGE)) or markup_codec(data)
        markup = decoder.text(data, encoding)
    elif not markup and origin == "html":
        guess = partial(decoder.text, encoding=None)
        markup = outlook_rtf.wrapped_html(outlook_rtf.decompress(rtf), guess)
    letter.body = merge(letter.html(markup) if markup else [], plain(item.text(BODY)))
    if markup or (origin and letter.body):
        return b""
    rtf = outlook_rtf.decompress(rtf)
    if rb"\trowd" in rtf:
        letter.body = []  # The plain version has lost the tables.
    return b"" if letter.body else rtf


def _attach(attachment: Properties, item: Properties, letter: Letter, decoder: Decoder) -> None:
    name = attachment.line(LONG_NAME, SHORT_NAME, DISPLAY_NAME)
    data = attachment.binary(DATA)
    if attachment.number(METHOD) == _ENCLOSED_MESSAGE:
        name = f"{name.removesuffix('.msg') or 'message'}.msg"
        if data := attachment.enclosed(DATA, item):
            letter.attach(name, data, "application/vnd.ms-outlook")
        else:
            letter.document.unsupported("attachment", f"The attached item {name} was not read.")
    elif name.lower() == "message.rpmsg":
        raise encrypted("rights management")
    elif attachment.line(MEDIA_TYPE) == "application/pgp-encrypted" and not letter.body:
        raise encrypted("PGP")
    elif item.line(CLASS).lower().startswith("ipm.note.smime"):
        # The only attachment is the mail as it was signed or encrypted.
        mime, is_pkcs7 = MimeBody(letter, decoder), data.startswith(b"\x30")
        body = mime.read_signed(data) if is_pkcs7 else mime.read(parse_message(data))
        letter.body = merge(body, letter.body)
    elif data or (attachment.number(METHOD) == _FILE and attachment.has_binary(DATA)):
        inline = bool(attachment.number(ATTACH_FLAGS) & _SHOWN_IN_BODY)
        known = text_type(attachment.line(MEDIA_TYPE), attachment.line(CHARSET), data)
        letter.attach(name or "attachment", data, known, inline)
    elif isinstance(inner := _in_object(attachment.folder(DATA)), Embedded):
        letter.attach(inner.name, inner.data, None, inline=True)
    else:
        message = f"The attachment {name or 'without a name'} is a link or an object, not a file."
        letter.document.unsupported("object", message)


def _in_object(stored: Storage) -> Item:
    return embedded_file("object", write_storage(stored))


def fields(item: Properties, decoder: Decoder) -> dict[str, Any]:
    """The item's properties, completed by the headers that it arrived with."""
    headers = item.text(HEADERS).removeprefix("Microsoft Mail Internet Headers Version 2.0")
    arrived = decoder.fields(parse_message(headers.encode()))
    senders = (_mailbox(item, *tags) for tags in _SENDERS)
    named = item.named()
    found: dict[str, Any] = {
        "subject": item.line(SUBJECT, DISPLAY_NAME),
        "from": next(filter(None, senders), ""),
        "date": arrived["date"] or item.time(SENT) or item.time(DELIVERED),
        "message_id": item.line(MESSAGE_ID),
        "in_reply_to": item.line(IN_REPLY_TO),
        "references": item.line(REFERENCES).split(),
        **contact_fields(item, named, decoder.losses),
        "location": item.line(named[_LOCATION]) if _LOCATION in named else "",
        **{key: item.time(named[id_]) for key, id_ in _NAMED_TIMES.items() if id_ in named},
        "recurrence": _recurrence(item, named, decoder),
        "message_class": item.line(CLASS),
    }
    recipients = list(item.children(RECIPIENT))
    for key, (kind, summary) in _RECIPIENTS.items():
        own = [r for r in recipients if r.number(RECIPIENT_TYPE) & 3 == kind]
        names = [_mailbox(r, DISPLAY_NAME, SMTP_ADDRESS, ADDRESS) for r in own]
        found[key] = [n.strip() for n in names or item.line(summary).split(";") if n.strip()]
    return arrived | {key: value for key, value in found.items() if value}


def _recurrence(item: Properties, named: dict[int, int], decoder: Decoder) -> str:
    patterns = (item.binary(named[id_]) for id_ in _RECURRENCES if id_ in named)
    try:
        return next(map(recurrence.describe, filter(None, patterns)), "")
    except ValueError:
        decoder.losses.append("The pattern by which it repeats is damaged.")
        return ""


def _mailbox(owner: Properties, name_tag: int, *address_tags: int) -> str:
    return mailbox(owner.line(name_tag), map(owner.line, address_tags))
