"""Tell a document's content from what surrounds it: furniture, menus, signatures and quotes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from kontextual.model.document import Block, NormalizedDocument

MAIL_TYPES = ("message/rfc822", "application/vnd.ms-outlook")
MENU_LINKS = 3  # So many links in a row, with next to no other text, are navigation.
MENU_SHARE = 0.7  # Of a menu's characters, at least this share lies in links.
SIGNATURE_LINES = 12  # More than this after a farewell is taken for content.
LONGEST_SIGNATURE = 2000  # Characters in one block.
SIGNATURE_WORDS = 9  # In one line. A longer one is a sentence.

_ENVELOPE = {"subject", "from", "sender", "to", "cc", "bcc", "reply_to", "date", "attachments"}
_ENVELOPE |= {"message_id", "in_reply_to", "references", "list_id", "newsgroups", "message_class"}
_SIGNATURE = re.compile(
    r"^(?:(?P<dashes>-- ?)|sent from my [\w ]{1,30}|get outlook for \w+"
    r"|(?:(?:best|kind|warm|with best) )?(?:regards|wishes)|best|cheers|(?:many )?thanks"
    r"|(?:yours )?(?:sincerely|faithfully)"
    r"|(?:mit )?(?:freundliche|beste|viele|liebe)n? grü(?:ß|ss)en?"
    r"|(?:bien )?cordialement|(?:un )?saludos?|atentamente|cordiali saluti|met vriendelijke groet"
    r"|atenciosamente|med vänliga hälsningar|с уважением)[,.!]?$",
    re.M | re.I,
)
_POSTSCRIPT = re.compile(r"^P\.? ?S\b", re.M | re.I)
# Outlook marks no quoted line. It puts the earlier mail's envelope above all that it quotes.
_EARLIER_MAIL = re.compile(
    r"^(?:-{2,} ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine) ?-{2,}$"
    r"|(?:From|Von|De|Da|Van) ?: .*\n(?:Sent|Date|Gesendet|Envoyé|Enviado|Inviato|Verzonden)\b)",
    re.M | re.I,
)


class Content(Struct, frozen=True):
    """The blocks worth reading. `quoted` holds the starts of those from an earlier mail."""

    blocks: dict[int, Block]  # By where the document's own block starts.
    quoted: set[int]


def is_mail(document: NormalizedDocument) -> bool:
    return document.media_type in MAIL_TYPES


def message_id(document: NormalizedDocument, field: str = "message_id") -> str | None:
    """A mail's own id or, from another field, that of the mail which it answers."""
    value = document.fields.get(field) if is_mail(document) else None
    return re.sub(r"[^!-~]|[<>]", "", value)[:300] or None if isinstance(value, str) else None


def content_of(document: NormalizedDocument, blocks: list[tuple[int | None, Block]]) -> Content:
    """A document that is all clutter keeps it, since it has nothing else to be found by."""
    menus = set(_menus(document, blocks)) if "html" in document.media_type else set()
    kept = [b for i, b in blocks if b.kind not in ("header", "footer") and i not in menus]
    quoted: set[int] = set()
    if is_mail(document):
        kept, quoted = _without_signature(document.text, kept)
        if document.fields.keys() - _ENVELOPE:  # That of a contact or an appointment is content.
            kept += [block for _, block in blocks if block.kind == "header"]
    if all(block.kind == "heading" for block in kept):
        kept = [block for _, block in blocks]
    return Content({block.start: block for block in kept}, quoted)


def _menus(document: NormalizedDocument, blocks: list[tuple[int | None, Block]]) -> Iterator[int]:
    links: Counter[int | None] = Counter()
    linked: Counter[int | None] = Counter()
    for link in document.links:
        if link.kind == "link" and link.block is not None:
            links[link.block] += 1
            linked[link.block] += len(link.text)

    def is_links(found: tuple[int | None, Block]) -> bool:
        index, block = found
        is_prose = block.kind in ("paragraph", "list_item")
        return is_prose and linked[index] >= MENU_SHARE * (block.end - block.start)

    for only_links, run in groupby(blocks, is_links):
        indexes = [index for index, _ in run if index is not None]
        if only_links and sum(links[index] for index in indexes) >= MENU_LINKS:
            yield from indexes


def _without_signature(text: str, blocks: list[Block]) -> tuple[list[Block], set[int]]:
    """A mail's blocks up to its signature, and those that it quotes."""
    quoted: set[int] = set()
    for number, block in enumerate(blocks):
        if block.kind == "paragraph" and _EARLIER_MAIL.match(text[block.start : block.end]):
            quoted.update(later.start for later in blocks[number:])
            break
        if block.kind == "quote":
            quoted.add(block.start)
            above = blocks[max(number - 1, 0)]
            line = text[above.start : above.end]
            if line.endswith(":") and re.search(r"@|\d:\d\d|wrote:", line) and len(line) < 200:
                quoted.add(above.start)  # "On Monday, Ann wrote:"
    own = [block for block in blocks if block.start not in quoted]
    end = _signature(text, own)
    kept = [replace(block, end=min(block.end, end)) for block in own if block.start < end]
    return kept + [block for block in blocks if block.start in quoted], quoted


def _signature(text: str, own: list[Block]) -> int:
    """Where the signature starts, or else where the text ends. No mail begins with one."""
    body = [block for block in own if block.kind != "heading"]
    last = body[-SIGNATURE_LINES:]
    for number, block in enumerate(last):
        earliest = max(block.start, body[0].start + 1, block.end - LONGEST_SIGNATURE)
        for mark in _SIGNATURE.finditer(text, earliest, block.end):
            rest = "\n".join(text[max(b.start, mark.end()) : b.end] for b in last[number:])
            lines = [line.split() for line in rest.splitlines() if line.strip()]
            is_plain = all(b.kind in ("paragraph", "image") for b in last[number:])
            is_card = mark["dashes"] or (is_plain and not any(map(_is_sentence, lines)))
            if is_card and len(lines) <= SIGNATURE_LINES and not _POSTSCRIPT.search(rest):
                return mark.start()
    return len(text)


def _is_sentence(words: list[str]) -> bool:
    return len(words) > SIGNATURE_WORDS or (len(words) > 3 and words[-1][-1] in ".?!")
