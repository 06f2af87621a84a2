"""Read a mailbox: list its messages, and hand each over as a child."""

import hashlib
import io
import math
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.mime import Decoder, mail_bytes, parse_message
from kontextual_plugins.reading.contents import MOST_ROWS, Add, add_table

# Not every program escapes a body line that begins with "From". The line that begins a message
# goes on with a sender and the day and time, or with at most one word, and a header follows it.
_ENVELOPE = re.compile(
    rb'From (?:\S*|(?:"[^"]*"\S*|\S+ at \S+|\S*) +'
    rb"(?:[A-Za-z]{3},? +[\w ]{5,12} |\d{4}-\d\d-\d\d[T ]) *\d\d?:\d\d.{0,60})\s*"
)
# A web address is no header. A relay may have kept the line that it got, escaped, as the first.
_HEADER = re.compile(rb"[\w-]+:(?!//)|>From \S+ .{0,40}\d:\d\d")
_CONTENT_LENGTH = re.compile(rb"content-length: *(\d{1,15})\s*", re.IGNORECASE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_LONGEST_LINE = 65_536  # bytes; a longer one is read in pieces
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_WELL_FORMED = re.compile(rb"[!-9;-~]++:[^\r\n]*+(?:\r?\n(?:[ \t]|[!-9;-~]++:)[^\r\n]*+)*+\r?")
_SUBJECT = re.compile(rb"\nsubject:(.*(?:\n[ \t].*)*)", re.IGNORECASE)
_MESSAGE_ID = re.compile(rb"\nmessage-id:(.*(?:\n[ \t].*)*)", re.IGNORECASE)
# Until a folder is compacted, Thunderbird only sets the bit 8 in the status of a deleted message.
_EXPUNGED = re.compile(rb"\nX-Mozilla-Status: *[\da-fA-F]{3}[89a-fA-F]\b")
_MAIL = "message/rfc822"


def read_mbox(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    mailbox, table = mail_bytes(source), _Table(document)
    for start, end in message_offsets(io.BytesIO(mailbox)):
        data = unescaped(mailbox[start:end])
        if found := table.add(data):
            document.attach(found[0], data, _MAIL)
    return table.build()


class LargeMbox:
    """A message's handle is where it starts and ends, and its token its SHA-256."""

    def __init__(self, stream: BinaryIO, document: DocumentBuilder) -> None:
        self._stream = stream
        self._document = document

    def list(self, add: Add) -> NormalizedDocument:
        table, most = _Table(self._document, MOST_ROWS), self._document.source.limits.max_size
        for start, end in message_offsets(self._stream):
            size = end - start
            data = self._part(start, end if size <= most else start + _LONGEST_LINE)
            if found := table.add(data):
                key = found[1] and _digest(found[1].encode(errors="replace"))[:16]
                add(found[0], size, _digest(data), f"{start} {end}", _MAIL, key)
        return table.build()

    def read(self, handle: str, token: str) -> bytes | None:
        data = self._part(*map(int, handle.split()))
        return data if _digest(data) == token else None

    def _part(self, start: int, end: int) -> bytes:
        self._stream.seek(start)
        return unescaped(self._stream.read(end - start))


class _Table:
    """The mailbox's own document."""

    def __init__(self, document: DocumentBuilder, most_rows: float = math.inf) -> None:
        self._document = document
        self._decoder = Decoder(document.source, document)
        self._most_rows = most_rows
        self._rows: list[list[str]] = []
        self._count = self._lost = self._deleted = 0

    def add(self, message: bytes) -> tuple[str, str] | None:
        """Gives its name and its Message-ID, unless it is deleted or no message."""
        end = _END_OF_HEADERS.search(message)
        head = message[: end.start()] if end else message
        if _EXPUNGED.search(b"\n" + head):
            self._deleted += 1
            return None
        if len(self._rows) >= self._most_rows and _WELL_FORMED.fullmatch(head):
            # To parse all headers would take most of the time of listing a large mailbox.
            subject = self._decoder.header(_header(_SUBJECT, head))
            message_id = self._decoder.header(_header(_MESSAGE_ID, head))
        elif (headers := parse_message(head)).keys():
            fields = self._decoder.fields(headers)
            subject, message_id = fields["subject"], fields["message_id"]
            if len(self._rows) < self._most_rows:
                self._rows.append([fields["date"], fields["from"], subject])
        else:
            self._lost += 1
            return None
        self._count += 1
        return f"{subject or 'message'}.eml", message_id

    def build(self) -> NormalizedDocument:
        document = self._document
        if self._lost:
            message = "It does not begin with a message."
            if not (self._count or self._deleted):
                raise ExtractionError("extraction.corrupt", message)
            message += " That part is left out."
            document.unsupported("part", message, code="extraction.corrupt")
        if self._deleted:
            message = (
                f"Messages that Thunderbird marked as deleted are left out ({self._deleted:,})."
            )
            document.unsupported("part", message)
        add_table(document, self._rows, ["Date", "From", "Subject"], self._count)
        document.fields["messages"] = self._count
        return document.build()


def _header(name: re.Pattern[bytes], head: bytes) -> str:
    found = name.search(b"\n" + head)
    value = found[1].translate(None, b"\r\n") if found else b""
    return value.decode("ascii", "surrogateescape").strip()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def unescaped(message: bytes) -> bytes:
    """A message as it was before the mailbox took it in."""
    return _ESCAPED.sub(rb"\1", message) if b">From " in message else message


def message_offsets(stream: BinaryIO) -> Iterator[tuple[int, int]]:
    """Where each message starts, behind its `From` line, and ends. Only a line is held at a time.

    The stream must be seekable, and the caller may move in it between messages.
    """
    stream.seek(0)
    first = _first_filled(stream)
    start = stream.tell() if first.startswith(b"From ") else 0
    while first:
        stream.seek(start)
        _skip_counted_body(stream)
        end, following = _next_envelope(stream)
        if end > start:
            yield start, end
        if following is None:
            return
        start = following


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.readline, _LONGEST_LINE), b"")


def _first_filled(stream: BinaryIO) -> bytes:
    return next(filter(bytes.strip, _lines(stream)), b"")


def _skip_counted_body(stream: BinaryIO) -> None:
    """Move past the headers, and past the body if their Content-Length proves to be right."""
    length = None
    for line in _lines(stream):
        if line.startswith(b"From "):  # A message may lack a body, and the empty line before it.
            stream.seek(-len(line), io.SEEK_CUR)
            return
        if not line.strip():
            break
        if found := _CONTENT_LENGTH.fullmatch(line):
            length = int(found[1])
    body = stream.tell()
    if length and body + length <= stream.seek(0, io.SEEK_END):
        stream.seek(body + length)
        line = _first_filled(stream)
        if not line or _begins_message(line, stream):
            body += length
    stream.seek(body)


def _next_envelope(stream: BinaryIO) -> tuple[int, int | None]:
    """The start and end of the next line that begins a message; or the stream's end, and None."""
    for line in _lines(stream):
        if line.startswith(b"From ") and _begins_message(line, stream):
            return stream.tell() - len(line), stream.tell()
    return stream.tell(), None


def _begins_message(line: bytes, stream: BinaryIO) -> bool:
    if not _ENVELOPE.fullmatch(line):
        return False
    following = stream.readline(_LONGEST_LINE)
    stream.seek(-len(following), io.SEEK_CUR)
    return _HEADER.match(following) is not None
