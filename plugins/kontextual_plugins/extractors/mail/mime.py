"""Parse a MIME message, and decode its headers and text."""

import binascii
import email
import re
from datetime import datetime
from email.errors import HeaderParseError, InvalidBase64CharactersDefect, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from typing import Any, cast

from kontextual import DocumentBuilder, ExtractionError, Source
from kontextual_plugins.extractors.mail.letter import one_line
from kontextual_plugins.reading.charsets import codec, decode, marked_codec, markup_codec
from kontextual_plugins.reading.noise import without_noise, without_wide_noise

_ADDRESS_LISTS = ("to", "cc", "bcc", "reply-to")
_SINGLE = ("subject", "from", "sender", "message-id", "in-reply-to", "list-id", "newsgroups")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[BbQq]\?[^?]*\?=(?:\s+(?==\?))?)+")
_UP_TO_CONTENT_TYPE = re.compile(rb"(?:[^\r\n]+\r?\n)+?content-type:", re.IGNORECASE)
_UNINDENTED = re.compile(rb"\n(?![ \t]|[!-9;-~]+:)")
_AFTER_TYPE = re.compile(r"(/[^\s(]+).*")  # A comment, or a parameter that lacks its semicolon.
_WORD = re.compile(r"[\w-]+")
_FIRST_PIECE = re.compile(r";\s*+(\w++)\*0")
_PADDED_BREAK = re.compile(r"=[ \t]+(?=\r?\n)")
_GROUPS = "(?:[A-Za-z0-9+/]{4})*+"
_PIECES = re.compile(rf"(?:{_GROUPS}[A-Za-z0-9+/]{{2}}(?:==|[A-Za-z0-9+/]=))++(?:{_GROUPS}$)?")
_TIME = re.compile(
    r"(?i)(?<= )(\d\d?)((?::\d\d){1,2})(?: ?([ap])m\b)?(?: ?(?:GMT|UTC)?([-+])(\d\d??):?(\d\d)?\b)?"
)
_WIPED = "\0" * 8
_LOST = "A part of its text is wiped out."
_ADDRESS = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|<[^<>]*>|\([^()]*\)|=\?\S+?\?=|[^,])+')


class Entity(Message):
    """A part whose enclosed messages stay bytes, so that they are handed on as they came."""

    def get_content_type(self) -> str:
        found = _AFTER_TYPE.sub(r"\1", super().get_content_type())
        reports = ("message/delivery-status", "message/disposition-notification")
        return "text/plain" if found in reports else found

    def get_content_maintype(self) -> str:
        found = super().get_content_maintype()
        return "application" if found == "message" else found

    def set_payload(self, payload: Any, charset: Any = None) -> None:
        """A relay may add spaces to a line, and then the library misses its soft break."""
        if isinstance(payload, str) and self.get("content-transfer-encoding") == "quoted-printable":
            payload = _PADDED_BREAK.sub("=", payload)
        super().set_payload(payload, charset)

    def parts(self) -> list["Entity"]:
        return cast("list[Entity]", self.get_payload()) if self.is_multipart() else []

    def content(self) -> bytes:
        """The bytes behind the transfer encoding."""
        data = cast("bytes | None", self.get_payload(decode=True)) or b""
        defects = set(map(type, self.defects))
        if InvalidBase64CharactersDefect in defects and (
            joined := _in_pieces(str(self.get_payload()))
        ):
            return joined
        if InvalidBase64LengthDefect in defects:
            # Base64 that was cut one character into a group comes back undecoded.
            return binascii.a2b_base64(re.sub(rb"[^A-Za-z0-9+/]", b"", data)[:-1])
        return data


def _in_pieces(text: str) -> bytes:
    """Base64 that was encoded piece by piece, of which the library gives only the first."""
    found = _PIECES.match(text.replace("\r", "").replace("\n", ""))
    return b"".join(map(binascii.a2b_base64, re.findall("[^=]+=*", found[0]))) if found else b""


class _RawHeaders(Compat32):
    """The modern policy is ten times slower, and raises on headers that real programs write."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = re.sub(r"[\r\n]", "", value).strip()
        # With a comment or quotes around its name, the library would leave the body encoded.
        if name.lower() == "content-transfer-encoding" and (word := _WORD.search(value)):
            return word[0].lower()
        # The library raises on a parameter that is given both whole and in numbered pieces.
        if name.lower().startswith("content-") and (pieces := _FIRST_PIECE.search(value)):
            return re.sub(rf"(?i);\s*{pieces[1]}\*=[^;]*", "", value)
        return value


def parse_message(data: bytes) -> Entity:
    policy: Any = _RawHeaders()
    data = data.lstrip()
    # A wrapped header that lost its indent would end the headers, and turn the MIME parts to junk.
    if head := _UP_TO_CONTENT_TYPE.match(data):
        data = _UNINDENTED.sub(b"\n ", head[0]) + data[head.end() :]
    try:
        return cast(Entity, email.message_from_bytes(data, Entity, policy=policy))
    except RecursionError as error:
        message = "Its MIME parts are nested hundreds deep."
        raise ExtractionError("source.too_large", message, "Save it again.") from error


def mail_bytes(source: Source) -> bytes:
    """The file's bytes, undoing an editor's or a shell's saving of it as Unicode text."""
    data = source.read()
    if (marked := marked_codec(data)) == "utf-8":
        data = data[3:]
    elif marked or 0 in data[:2]:  # A header's name is ASCII, and has no zero otherwise.
        data = source.text(marked).encode()
    return data if b"\n" in data else data.replace(b"\r", b"\n")  # as the old Mac OS ends lines


def text_type(media_type: str, charset: str | None, data: bytes) -> str | None:
    """An attached text's type with its charset, unless its bytes say otherwise.

    A mail program guesses other types from the name, which the engine does better.
    """
    encoding = codec(charset)
    if not encoding or marked_codec(data):
        return None
    try:
        data.decode(encoding)
    except UnicodeError:
        return None
    return f"{media_type}; charset={encoding}"


class Decoder:
    """Turns the bytes of one message into text. `losses` names the damage that was met."""

    def __init__(self, source: Source, document: DocumentBuilder) -> None:
        self.losses: list[str] = []
        self._source = source
        self._document = document

    def text(self, data: bytes, encoding: str | None) -> str:
        encoding = encoding or ("ascii" if data.isascii() else None)  # the default of MIME
        if not (encoding or "").startswith(("utf-16", "utf-32")):
            data = self._noted(data, without_noise(data))
        return self._unwiped(decode(self._source, self._document, data, encoding))

    def wide_text(self, data: bytes) -> str:
        data = self._noted(data, without_wide_noise(data))
        return self._unwiped(data.decode("utf-16-le", "replace"))

    def _noted(self, data: bytes, sound: bytes) -> bytes:
        """Zeros at a text's end pass for padding, so those that stand for noise are noted here."""
        self.losses += [_LOST] * (sound != data)
        return sound

    def _unwiped(self, text: str) -> str:
        """The text without the zeros that a failing disk or copy has left in it."""
        text = text.rstrip("\0")
        if _WIPED in text:
            self.losses.append(_LOST)
            return re.sub("\0+", " ", text)
        return text

    def body(self, part: Entity) -> str:
        data = part.content()
        encoding = marked_codec(data) or codec(part.get_content_charset())
        if not encoding and part.get_content_subtype() == "html":
            encoding = markup_codec(data)
        return self.text(data, encoding)

    def header(self, value: str) -> str:
        if not value.isascii():
            value = self.text(value.encode("utf-8", "surrogateescape"), None)
        return one_line(_ENCODED_WORDS.sub(self._words, value))

    def file_name(self, part: Entity) -> str:
        value = _parameter(part, "content-disposition", "filename")
        value = value or _parameter(part, "content-type", "name")
        if isinstance(value, tuple):  # RFC 2231: charset, language, and a character for each byte
            data = value[2].encode("latin-1", "surrogateescape")
            return one_line(self.text(data, codec(value[0])))
        return self.header(value)

    def fields(self, message: Entity) -> dict[str, Any]:
        """The headers that say something about the mail and not about its delivery."""
        fields: dict[str, Any] = {}
        for name in _SINGLE:
            fields[name.replace("-", "_")] = self.header(message.get(name, ""))
        for name in _ADDRESS_LISTS:
            found = _ADDRESS.findall(",".join(message.get_all(name, [])))
            fields[name.replace("-", "_")] = [text for a in found if (text := self.header(a))]
        fields["references"] = self.header(message.get("references", "")).split()
        fields["date"] = _date(self.header(message.get("date", "")))
        return fields

    def _words(self, found: re.Match[str]) -> str:
        try:
            words = decode_header(found[0])
        except HeaderParseError:
            return found[0]
        # A charset may carry a language: `utf-8*en`.
        return "".join(
            self.text(data, codec(name.partition("*")[0])) if name else found[0]
            for data, name in words
        )


def _parameter(part: Entity, header: str, name: str) -> Any:
    """Where it is given twice, the form with a charset wins: the other is for old programs."""
    given = [value for key, value in part.get_params([], header) if key.lower() == name]
    return next((value for value in given if isinstance(value, tuple)), given[0] if given else "")


def _date(text: str) -> str:
    """ISO 8601 with the sender's offset; or as it was written, if that is no date."""
    for parse in (_mail_date, datetime.fromisoformat):
        try:
            date = parse(text)
        except (ValueError, OverflowError):
            continue
        return date.isoformat() + ("+00:00" if not date.tzinfo and "-0000" in text else "")
    return text


def _mail_date(text: str) -> datetime:
    """The library passes over `PM` and offsets such as `+01:00`, and takes `+01` for a minute."""
    date = parsedate_to_datetime(_TIME.sub(_standard_time, text, count=1))
    return date.replace(year=date.year + 1900) if date.year < 1000 else date  # As RFC 5322 says.


def _standard_time(found: re.Match[str]) -> str:
    hour, rest, half, sign, hours, minutes = found.groups()
    if half and int(hour) <= 12:
        hour = int(hour) % 12 + (12 if half in "pP" else 0)
    return f"{hour}{rest}" + (f" {sign}{hours:0>2}{minutes or '00'}" if sign else "")
