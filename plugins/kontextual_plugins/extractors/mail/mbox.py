"""Read a mailbox: list its messages, and hand each over as a child."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.mime import Decoder, mail_bytes, parse_message

# Not every program escapes a body line that begins with "From". The line that begins a message
# goes on with a sender and the day and time, or with at most one word, and a header follows it.
_ENVELOPE = re.compile(
    rb'From (?:\S*|(?:"[^"]*"\S*|\S+ at \S+|\S*) +'
    rb"(?:[A-Za-z]{3},? +[\w ]{5,12} |\d{4}-\d\d-\d\d[T ]) *\d\d?:\d\d.{0,60})\s*"
)
_HEADER = re.compile(rb"[\w-]+:")
_CONTENT_LENGTH = re.compile(rb"content-length: *(\d{1,15})\s*", re.IGNORECASE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_LONGEST_LINE = 65_536  # bytes; a longer one is read in pieces


def read_mbox(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    mailbox, decoder, rows, lost = mail_bytes(source), Decoder(source, document), [], 0
    for start, end in message_offsets(io.BytesIO(mailbox)):
        data = mailbox[start:end]
        headers = parse_message(re.split(rb"\n\r?\n", data, maxsplit=1)[0])
        if not headers.keys():
            lost += 1
            continue
        fields = decoder.fields(headers)
        rows.append([fields["date"], fields["from"], fields["subject"]])
        document.attach(f"{fields['subject'] or 'message'}.eml", unescaped(data), "message/rfc822")
    if lost:
        message = "It does not begin with a message."
        if not rows:
            raise ExtractionError("extraction.corrupt", message)
        document.unsupported("part", f"{message} That part is left out.", code="extraction.corrupt")
    if rows:
        document.table(rows, ["Date", "From", "Subject"])
    document.fields["messages"] = len(rows)
    return document.build()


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
