"""Find the part of a document's text that a page, a section or a passage stands for."""

from collections.abc import Iterator

from kontextual.model.document import Block, Locator, NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.passage import Passage

Range = tuple[int, int]
NAMED_SECTIONS = 40  # So many headings are offered when the one that was asked for is not there.


def places_of(block: Block) -> Iterator[Locator]:
    if block.locator:
        yield from (block.locator, *block.locator.continued)


def page_count(document: NormalizedDocument) -> int:
    """The last page or slide that holds any text."""
    places = (place for block in document.blocks for place in places_of(block))
    return max((place.page or place.slide or 0 for place in places), default=0)


def of_page(document: NormalizedDocument, page: int) -> Range:
    """A block that runs over several pages belongs to each of them."""
    blocks = [b for b in document.blocks if any(page in (p.page, p.slide) for p in places_of(b))]
    if not blocks:
        last = page_count(document)
        hint = f"Its last page with text is {last}." if last else "It has no pages."
        raise KontextualError("asset.not_found", f"The document has no text on page {page}.", hint)
    return blocks[0].start, blocks[-1].end


def of_section(document: NormalizedDocument, heading: str) -> Range:
    """The first with that heading, or else with one that holds it. A sheet counts as a section."""
    wanted = _folded(heading)
    found = [(section.heading, section.start, section.end) for section in document.sections]
    found += [
        (b.locator.sheet, b.start, b.end) for b in document.blocks if b.locator and b.locator.sheet
    ]
    exact = (part for part in found if _folded(part[0]) == wanted)
    close = (part for part in found if wanted in _folded(part[0]))
    if best := next(exact, None) or next(close, None):
        return best[1], best[2]
    names = "; ".join(list(dict.fromkeys(part[0][:80] for part in found))[:NAMED_SECTIONS])
    hint = f"Its sections are: {names}." if names else "It has no headings."
    raise KontextualError("asset.not_found", f"The document has no section {heading[:80]!r}.", hint)


def of_passage(document: NormalizedDocument, passage: Passage) -> list[Range]:
    """A passage leaves out clutter and repeats a table's header, so it may have several ranges."""
    text, place = document.text, passage.locator or Locator()
    floor = next((b.start for b in document.blocks if b.locator and _holds(b.locator, place)), 0)
    if (start := _find(text, passage.text, floor)) >= 0:
        return [(start, start + len(passage.text))]
    lines = [line for line in passage.text.split("\n") if line.strip()]
    surest = max(range(len(lines)), key=lambda number: len(lines[number]), default=0)
    if not lines or (anchor := _find(text, lines[surest], floor)) < 0:
        return []
    ranges, position = [], anchor
    for line in reversed(lines[:surest]):
        if (start := text.rfind(line, 0, position)) >= 0:
            ranges.append((position := start, start + len(line)))
    position = anchor
    for line in lines[surest:]:
        if (start := text.find(line, position)) >= 0:
            ranges.append((start, position := start + len(line)))
    return sorted(ranges)


def _holds(own: Locator, place: Locator) -> bool:
    is_there = (own.page, own.slide, own.sheet) == (place.page, place.slide, place.sheet)
    return is_there and not (own.lines and place.lines and own.lines[1] < place.lines[0])


def _find(text: str, part: str, floor: int) -> int:
    start = text.find(part, floor)
    return start if start >= 0 else text.find(part)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
