"""A message as a mail program shows it, whichever format it was stored in."""

import re
from itertools import groupby
from typing import Any

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument
from kontextual_plugins.reading.content import Item, Link, Paragraph, damage, paragraphs, plain_text
from kontextual_plugins.reading.html.flow import INVISIBLE
from kontextual_plugins.reading.html.page import parse
from kontextual_plugins.reading.html.walker import Walker
from kontextual_plugins.reading.writer import write

# The fields that stand above the body, where a search finds them.
_SHOWN = (
    *("from", "to", "cc", "bcc", "newsgroups", "date"),
    *("start", "end", "due", "recurrence", "location"),
    *("company", "job_title", "email", "other_emails", "phone", "mobile", "home_phone"),
    *("other_phones", "fax", "web_page", "address", "other_addresses", "members"),
    "attachments",
)
_URL = re.compile(r"""\b(?:https?://|mailto:|cid:)[^\s<>"\]]*[^\s<>"\].,;:!?')]""")
# Thai, Chinese and Japanese mark no words, so each of their characters counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]{3,}")
_DAMAGED = 0.7  # the confidence in a mail of which a part is lost
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")


class Letter:
    """Collects a message's body and attachments, which come in any order."""

    def __init__(self, document: DocumentBuilder) -> None:
        self.document = document
        self.body: list[Item] = []
        self._attachments: list[str] = []
        self._walker = Walker()

    def html(self, markup: str) -> list[Item]:
        return self._walker.read(parse(markup))

    def attach(self, name: str, data: bytes, media_type: str | None, inline: bool = False) -> None:
        """`inline` marks a picture in the body, which is not listed as an attachment."""
        self.document.attach(name, data, media_type)
        if not inline:
            self._attachments.append(name)

    def write(self, fields: dict[str, Any]) -> None:
        """Write the subject, the envelope and the body."""
        document = self.document
        fields = {**fields, "attachments": self._attachments}
        document.fields = fields = {key: value for key, value in fields.items() if value}
        document.title = fields.get("subject")
        document.heading(document.title or "")
        shown = {key.replace("_", " ").capitalize(): fields[key] for key in _SHOWN if key in fields}
        lines = (f"{k}: {v if isinstance(v, str) else ', '.join(v)}" for k, v in shown.items())
        if document.title or self.body or set(shown) != {"Date"}:  # else a blank draft
            document.block("header", "\n".join(lines))
        for part in paragraphs(self.body):
            part.level += part.kind == "heading"  # under the subject
        write(document, self.body)


def finish(document: DocumentBuilder, losses: list[str]) -> NormalizedDocument:
    """The document, with a warning if damage cost a part of the mail."""
    write(document, map(damage, dict.fromkeys(losses)))
    return document.build(confidence=_DAMAGED if losses else 1.0)


def one_line(text: str) -> str:
    return " ".join(INVISIBLE.sub("", text).split())


def encrypted(scheme: str) -> ExtractionError:
    hint = "Open it in a mail program that has the key, and save it decrypted."
    return ExtractionError("extraction.encrypted", f"The mail is encrypted with {scheme}.", hint)


def plain(text: str) -> list[Item]:
    """The paragraphs and quotations of a plain text body."""
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        raise encrypted("PGP")
    lines = (INVISIBLE.sub("", line).rstrip() for line in text.splitlines())
    parts: list[Item] = []
    for quoted, run in groupby(lines, lambda line: line.startswith(">")):
        for filled, group in groupby((_QUOTE_MARKS.sub("", line) for line in run), bool):
            if filled:
                words = "\n".join(group)
                links = [Link(url, url) for url in _URL.findall(words)]
                parts.append(Paragraph("quote" if quoted else "paragraph", words, links))
    return parts


def merge(rich: list[Item], simple: list[Item]) -> list[Item]:
    """The richer of a body's two versions, then any paragraph that only the other one holds."""
    shown = plain_text(rich)
    if not shown:
        return rich + simple
    known = set(_WORD.findall(shown.casefold()))

    def is_new(part: Item) -> bool:
        # Plain versions spell out the addresses behind links and the names of pictures.
        text = re.sub(r"<[^<>]*>|\[[^][]*\]|&#?\w+;", " ", _URL.sub(" ", plain_text([part])))
        words = _WORD.findall(text.casefold())
        return sum(word not in known for word in words) > len(words) / 2

    return rich + [part for part in simple if is_new(part)]
