"""Read an Internet mail: find its body among its MIME parts, and attach the rest."""

import re
from email.errors import CloseBoundaryNotFoundDefect

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.letter import Letter, encrypted, merge, plain
from kontextual_plugins.extractors.mail.mime import Decoder, Entity, mail_bytes, parse_message
from kontextual_plugins.extractors.mail.smime import signed_content
from kontextual_plugins.reading.content import Item

_BODIES = ("text/plain", "text/html", "text/enriched", "text/rfc822-headers")
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_EXTENSIONS = {"calendar": "ics", "plain": "txt", "jpeg": "jpg"}


def read_eml(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    data = mail_bytes(source)
    message = parse_message(data)
    if data.strip() and not message.keys():
        document.unsupported("header", "It has no mail headers, so it is read as plain text.")
    letter, decoder = Letter(document), Decoder(source, document)
    letter.body = MimeBody(letter, decoder).read(message)
    letter.write(decoder.fields(message))
    cut = any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in message.defects)
    if cut:
        cause = "The mail ends before its last part does, so it may have been cut short."
        document.unsupported("part", cause, code="extraction.corrupt")
    return document.build(confidence=0.7 if cut else 1.0)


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
        return self.read(parse_message(signed_content(pkcs7)))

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
        # A mail program guesses other types from the name, which the engine does better.
        known = media_type if media_type == "message/rfc822" else None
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
