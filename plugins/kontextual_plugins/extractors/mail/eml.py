"""Read an Internet mail: find its body among its MIME parts, and attach the rest."""

import re
from email import errors

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.letter import Letter, encrypted, finish, merge, plain
from kontextual_plugins.extractors.mail.mime import (
    Decoder,
    Entity,
    mail_bytes,
    parse_message,
    text_type,
)
from kontextual_plugins.extractors.mail.smime import signed_content
from kontextual_plugins.reading.content import Item
from kontextual_plugins.reading.noise import without_noise

_BODIES = ("text/plain", "text/html", "text/enriched", "text/rfc822-headers")
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_EXTENSIONS = {"calendar": "ics", "plain": "txt", "jpeg": "jpg"}
_CUT = "The mail ends before its last part does, so it may have been cut short."
_CUT_BASE64 = (errors.InvalidBase64LengthDefect, errors.InvalidBase64PaddingDefect)
_WIPED = bytes(64)
_SENTENCE_ENDS = tuple(mark.encode() for mark in ".!?。！？؟।")


def read_eml(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    return _read(mail_bytes(source), Decoder(source, document), document)


def read_emlx(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    """Apple Mail puts a mail's length on a line before it, and a property list behind it."""
    first, _, data = mail_bytes(source).lstrip().partition(b"\n")
    if not re.fullmatch(rb"\d{1,15}\s*", first):
        return read_eml(source, document)
    decoder, length = Decoder(source, document), int(first)
    # The length no longer holds once a program has changed the line ends.
    properties = data.rfind(b"<?xml")
    if properties >= 0 and data[-100:].rstrip().endswith(b"</plist>"):
        length = properties
    elif len(data) < length:
        decoder.losses.append(_CUT)
    return _read(data[:length], decoder, document)


def _read(data: bytes, decoder: Decoder, document: DocumentBuilder) -> NormalizedDocument:
    message, letter = parse_message(data), Letter(document)
    if data.strip() and not message.keys():
        document.unsupported("header", "It has no mail headers, so it is read as plain text.")
    letter.body = MimeBody(letter, decoder).read(message)
    letter.write(decoder.fields(message))
    if _is_cut(message, data):
        decoder.losses.append(_CUT)
    if not decoder.losses and _is_wiped(data) and b"binary" not in data:
        decoder.losses.append("A part of the mail is wiped out.")
    return finish(document, decoder.losses)


def _is_wiped(data: bytes) -> bool:
    return _WIPED in data or without_noise(data) != data


def _is_cut(message: Entity, data: bytes) -> bool:
    """A mail of one part has no mark at its end, but a sound one does end with a whole line."""
    defects = tuple(map(type, message.defects))
    if errors.CloseBoundaryNotFoundDefect in defects:
        return True
    if message.is_multipart():
        return False
    if errors.StartBoundaryNotFoundDefect in defects and not message.content():
        return True
    if _is_shorter_than_declared(message, data):
        return True
    if data.endswith((b"\n", b"\r")):
        return False
    if not message.content():  # It ends among its headers.
        return bool(message.keys())
    if message.get_content_subtype() == "html":
        markup = message.content().lower()
        return b"<html" in markup and b"</html" not in markup
    if any(defect in defects for defect in (*_CUT_BASE64, errors.StartBoundaryNotFoundDefect)):
        return True
    # A server passes on whole lines only. An editor may drop the last line's end, though.
    return "received" in message and not message.content().rstrip().endswith(_SENTENCE_ENDS)


def _is_shorter_than_declared(message: Entity, data: bytes) -> bool:
    """The length was perhaps counted with two bytes for the end of a line, and a blank one last."""
    declared = message.get("content-length", "")
    if not re.fullmatch("[0-9]{1,15}", declared):
        return False
    body = re.split(rb"\n\r?\n", data, maxsplit=1)[-1]
    return len(body) + body.count(b"\n") + 2 < int(declared)


class MimeBody:
    def __init__(self, letter: Letter, decoder: Decoder) -> None:
        self._letter = letter
        self._decoder = decoder

    def read(self, part: Entity, related: bool = False) -> list[Item]:
        """What a part adds to the body. `related` marks a resource that the body refers to."""
        media_type, subtype = part.get_content_type(), part.get_content_subtype()
        if media_type == "multipart/encrypted":
            raise encrypted("PGP")
        if part.is_multipart():
            return self._multipart(part.parts(), subtype)
        name = self._decoder.file_name(part)
        attached = name or part.get_content_disposition() == "attachment"
        # A multipart whose boundary never comes is its own text.
        if (media_type in _BODIES and not attached) or part.get_content_maintype() == "multipart":
            return self._text(part, subtype)
        if subtype in ("pkcs7-mime", "x-pkcs7-mime") and name.lower() in ("", "smime.p7m"):
            return self.read_signed(part.content())
        if subtype in _SIGNATURES:
            self._note_signature()
        else:
            self._attach(part, name, inline=related and media_type.startswith("image/"))
        return []

    def read_signed(self, pkcs7: bytes) -> list[Item]:
        """The body inside an S/MIME signature."""
        self._note_signature()
        return self.read(parse_message(signed_content(pkcs7, self._decoder.losses)))

    def _note_signature(self) -> None:
        self._letter.document.unsupported("signature", "The signature is not checked.")

    def _multipart(self, parts: list[Entity], subtype: str) -> list[Item]:
        body: list[Item] = []
        if subtype == "alternative":
            # The standard puts the richest version last, but not every program does.
            for part in sorted(parts, key=lambda part: part.get_content_type() != "text/plain"):
                body = merge(self.read(part), body)
        else:
            for part in parts:
                body += self.read(part, related=subtype == "related")
        return body

    def _text(self, part: Entity, subtype: str) -> list[Item]:
        text = self._decoder.body(part)
        if subtype == "html":
            return self._letter.html(text)
        if subtype == "enriched":
            text = re.sub(r"<(<)|<param>[^<]*</param>|</?[\w-]+>", r"\1", text)
        if str(part.get_param("format")).lower() == "flowed":
            text = _unflow(text, str(part.get_param("delsp")).lower() == "yes")
        return plain(text)

    def _attach(self, part: Entity, name: str, inline: bool) -> None:
        data, media_type = part.content(), part.get_content_type()
        subtype = part.get_content_subtype()
        if media_type in ("message/rfc822", "message/global"):
            media_type = "message/rfc822"
            subject = self._decoder.header(parse_message(data[:65_536]).get("subject", ""))
            name = name or f"{subject or 'message'}.eml"
        extension = _EXTENSIONS.get(subtype, subtype)
        name = name or (f"attachment.{extension}" if extension.isalnum() else "attachment")
        if not data and "x-apple-content-length" in part:
            message = f"The attachment {name} is not in this file: Apple Mail keeps it apart."
            self._letter.document.unsupported("attachment", message)
            return
        is_mail = media_type == "message/rfc822"
        known = media_type if is_mail else text_type(media_type, part.get_content_charset(), data)
        self._letter.attach(name, data, known, inline)


def _unflow(text: str, delete_space: bool) -> str:
    """Join the lines that RFC 3676 wraps with a space at their end."""
    pieces: list[str] = []
    open_quote = None
    for line in text.splitlines():
        words = line.lstrip(">")
        quote = line[: len(line) - len(words)]
        words = words.removeprefix(" ")
        if quote != open_quote:
            pieces.append(f"\n{quote}")
        flows = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if flows and delete_space else words)
        open_quote = quote if flows else None
    return "".join(pieces)
