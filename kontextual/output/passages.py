"""Split a document into passages: sized for a model, with their context, and without clutter."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache, reduce
from hashlib import blake2b
from itertools import accumulate, groupby, takewhile
from urllib.parse import quote

from msgspec import Struct, json

from kontextual.model.asset import Asset
from kontextual.model.document import Block, Locator, NormalizedDocument, Table
from kontextual.model.item import Permissions
from kontextual.model.passage import Passage
from kontextual.output import clutter
from kontextual.output.blocks import all_blocks
from kontextual.output.joining import LARGEST, SMALL, USUAL, Seam, cut_prose, join, size_of
from kontextual.output.pieces import (
    Piece,
    cover,
    narrow_lines,
    narrow_places,
    narrow_rows,
    place_of,
    sections,
    table_lines,
    whole,
)

LONGEST_LABEL = 120  # Characters of a title, heading or caption in a context.
LONGEST_CONTEXT = 400  # Characters. The text must still fit a model's window behind it.
LINK_WORDS = 6  # So many words are enough for a browser to find a passage in a page.


class Draft(Struct, frozen=True, array_like=True):
    """What a passage takes from the document alone, and so keeps when its file moves.

    `quotes` is the id of the mail that the text is quoted from.
    """

    title: str | None
    headings: tuple[str, ...]
    context: str
    text: str
    locator: Locator | None
    quotes: str | None

    @property
    def digest(self) -> bytes:
        return digest_of(embedded_text(self))


decode_draft = json.Decoder(Draft).decode


class _Part(Struct, gc=False):
    """A block, or a piece of a long one, on its way into a passage."""

    text: str
    seam: Seam
    block: Block
    locator: Locator | None
    headings: tuple[str, ...]
    captions: tuple[str, ...]
    is_quoted: bool


def to_passages(asset: Asset) -> Iterator[Passage]:
    """An asset's content in passages, each made to be embedded or shown to a model."""
    return (_of_asset(draft, asset) for draft in drafts(asset.document))


def distinct_passages(assets: Callable[[], Iterable[Asset]]) -> Iterator[Passage]:
    """The passages of many assets, less those that the same readers get from another.

    `assets` is called a second time if a mail quotes another, to learn whether that is there.
    """

    @cache
    def mails() -> Container[tuple[str | None, object]]:
        found = ((clutter.message_id(a.document), a.permissions.readers) for a in assets())
        return {mail for mail in found if mail[0]}

    seen: set[bytes] = set()
    for asset in assets():
        readers = asset.permissions.readers
        for draft in drafts(asset.document):
            key = digest_of(f"{readers}{embedded_text(draft)}")
            if key not in seen and not (draft.quotes and (draft.quotes, readers) in mails()):
                seen.add(key)
                yield _of_asset(draft, asset)


def embedded_text(passage: Passage | Draft) -> str:
    """What a model is given for a passage."""
    return f"{passage.context}\n\n{passage.text}" if passage.context else passage.text


def digest_of(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def placed(
    draft: Draft, asset_id: str, version: int, media_type: str, uri: str, rights: Permissions
) -> Passage:
    return Passage(
        id=f"{asset_id}-{draft.digest.hex()}",
        asset_id=asset_id,
        version=version,
        uri=uri,
        link=uri + _fragment(draft, media_type),
        title=draft.title,
        media_type=media_type,
        headings=draft.headings,
        context=draft.context,
        text=draft.text,
        locator=draft.locator,
        permissions=rights,
    )


def drafts(document: NormalizedDocument) -> Iterator[Draft]:
    """A document's passages in order. One that repeats comes once."""
    title = _label(document.title or "")
    about = [title]
    if clutter.is_mail(document):
        said = {key: document.fields.get(key) for key in ("from", "date")}
        about += [f"{key.title()}: {_label(str(value))}" for key, value in said.items() if value]
    original = clutter.message_id(document, "in_reply_to")
    seen: set[bytes] = set()
    runs = list(_runs(_parts(document)))
    for run, following in zip(runs, [*runs[1:], []], strict=False):
        body = [part for part in run if part.block.kind != "heading"]
        above = {_label(heading) for part in following[-1:] for heading in part.headings}
        if not body and all(part.text in above for part in run):
            continue  # Headings at the foot of a page are in the context of what follows.
        levels = zip(*(part.headings for part in body or run), strict=False)
        headings = tuple(level[0] for level in takewhile(lambda h: len(set(h)) == 1, levels))
        trail = " > ".join(label for h in headings if (label := _label(h)) != title)
        captions = (caption for part in run for caption in part.captions)
        context = "\n".join(filter(None, dict.fromkeys([*about, trail, *captions])))
        draft = Draft(
            title=document.title and _label(document.title, LONGEST_CONTEXT),
            headings=headings,
            context=context[:LONGEST_CONTEXT],
            text="\n".join(part.text for part in run),
            locator=reduce(cover, (part.locator for part in run)),
            quotes=original if run[0].is_quoted else None,
        )
        if (digest := draft.digest) not in seen:
            seen.add(digest)
            yield draft


def _of_asset(draft: Draft, asset: Asset) -> Passage:
    where = asset.document.media_type, asset.uri, asset.permissions
    return placed(draft, asset.asset_id, asset.version, *where)


def _runs(parts: Iterable[_Part]) -> Iterator[list[_Part]]:
    """No passage spans two pages, slides or sheets, since its link can open only one."""
    for _, found in groupby(parts, lambda part: place_of(part.locator)):
        # A reply's own words are gathered, so that those between two quotes do not stand alone.
        page = sorted(found, key=lambda part: part.is_quoted)
        if first_quote := next((part for part in page if part.is_quoted), None):
            first_quote.seam = Seam.FIXED
        for first, last in join([part.text for part in page], [part.seam for part in page]):
            yield page[first:last]


def _parts(document: NormalizedDocument) -> Iterator[_Part]:
    text = document.text
    content = clutter.content_of(document, list(all_blocks(document)))
    seam = Seam.SECTION
    for headings, section in sections(document):
        kept = [(content.blocks[b.start], t) for b, t in section if b.start in content.blocks]
        for number, (block, table) in enumerate(kept):
            captions: tuple[str, ...] = ()
            if table:
                around = [b for b, _ in kept[max(number - 1, 0) : number + 2]]
                pieces, captions = _table(text, block, table, around)
            elif size_of(text[block.start : block.end]) <= USUAL:
                pieces = [whole(text, block)]
            else:
                cuts = cut_prose(text, block.start, block.end)
                pieces = [Piece(start, end, block.locator) for start, end in cuts]
            for piece in narrow_lines(text, block, pieces) if pieces[1:] else pieces:
                own = piece.header + text[piece.start : piece.end]
                seam = Seam.FIXED if piece.header else seam
                is_quoted = block.start in content.quoted
                place = narrow_places(block, piece)
                yield _Part(own, seam, block, place, headings, captions, is_quoted)
                seam = Seam.BLOCK
            above_table = any(table for _, table in kept[number + 1 : number + 2])
            if block.kind == "heading" or (block.kind == "caption" and above_table):
                seam = Seam.LEAD_IN
        seam = seam if seam is Seam.LEAD_IN else Seam.SECTION


def _table(
    text: str, block: Block, table: Table, around: list[Block]
) -> tuple[list[Piece], tuple[str, ...]]:
    """Whole rows behind the header as far as they fit, and what says what they are."""
    beside = [text[b.start : b.end] for b in around if b.kind == "caption"][:1]
    captions = tuple(map(_label, [table.name or "", *beside]))
    if size_of(text[block.start : block.end]) <= LARGEST - SMALL:
        return [whole(text, block)], captions
    lines, head, header = table_lines(text, block, table)
    if size_of(header) > USUAL // 2:  # It would leave no room for rows.
        captions, header = (*captions, _label(header, LONGEST_CONTEXT)), ""
    room = min(USUAL, LARGEST - SMALL - size_of(header))
    starts = list(accumulate((len(line) + 1 for line in lines), initial=block.start))
    seams = [Seam.LEAD_IN if row <= head else Seam.LINE for row in range(len(lines))]
    pieces = []
    for first, last in join(lines, seams, room):
        own = text[starts[first] : starts[last] - 1].rstrip()
        cuts = [(starts[first], starts[first] + len(own))]
        if size_of(own) > room + LARGEST - USUAL:
            cuts = list(cut_prose(text, *cuts[0], room))
        locator = narrow_rows(block.locator, first, last - 1, len(lines))
        pieces += [Piece(*cut, locator, header * (first >= head)) for cut in cuts if own]
    return pieces, captions


def _label(text: str, longest: int = LONGEST_LABEL) -> str:
    line = " ".join(text[: 2 * longest].split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def _fragment(draft: Draft, media_type: str) -> str:
    """The place, as the programs that open such files take it."""
    place = draft.locator or Locator()
    if place.page:
        return f"#page={place.page}"
    if place.slide:
        return f"#slide={place.slide}"
    if place.sheet:
        name = place.sheet
        if not re.fullmatch(r"\w+", name):
            name = "'" + name.replace("'", "''") + "'"
        return f"#{quote(name, safe='', errors='replace')}!{place.cells or 'A1'}"
    if place.lines:
        return f"#L{place.lines[0]}"
    if "html" in media_type:
        words = re.split("[\n\t]", draft.text.strip(), maxsplit=1)[0].split()[:LINK_WORDS]
        return "#:~:text=" + quote(" ".join(words), safe="", errors="replace").replace("-", "%2D")
    return ""
