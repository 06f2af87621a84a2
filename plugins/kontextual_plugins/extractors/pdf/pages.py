"""Read pages with liteparse: where each piece of text, ruling line and picture stands."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

# The wrapper around this class copies every word and line into dataclasses, which takes almost as
# long as parsing them. Its results have the same attributes, and are converted only when read.
from liteparse._liteparse import LiteParse  # type: ignore[import-not-found]
from msgspec import Struct, structs

from kontextual import ExtractionError
from kontextual_plugins.extractors.pdf.geometry import RAISED, Box, Piece, Rules
from kontextual_plugins.extractors.pdf.rulings import box_of, merged, visible_rules
from kontextual_plugins.extractors.pdf.wording import is_figure

BATCH = 100  # Pages held in memory at once.
OCR_DPI = 300
MAX_OCR_SIDE = 7_000  # Pixels. A poster is rendered more coarsely, not at any cost.

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi$|cm(ss)?bx|sfbx|[-.]bd?$")
_MONO = re.compile(r"(?i)courier|mono(?!type)|consolas|menlo|typewriter|cm\w{0,2}tt|sftt|nimbusmon")
_LEADER = re.compile(r"(?:[.…_] ?){5,}|(?:… ?){2,}")
_TYPED_RULE = re.compile(r"[-=_─━═ ]{8,}")
_TWO_FIGURES = re.compile(r"[\d)%] [-−($]?\.?\d")
_SYMBOL_BULLET = re.compile("^[\uf020-\uf0ff](?= |$)")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_JUNK = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


class Page(Struct):
    """`annotations` and `widgets` are liteparse's own records."""

    number: int
    box: Box
    text: str  # liteparse's plain reading.
    pieces: list[Piece]
    rules: Rules
    shapes: int
    curves: list[Box]
    pictures: list[Box]
    drawn: Box | None  # Around all that the page shows.
    annotations: list[Any]
    widgets: list[Any]
    link_words: list[Piece]
    garbled: int  # Letters in fonts that do not say which letters they are.


def _parser(**options: Any) -> Any:
    # Otherwise its runtime starts a thread for each core, in each worker process.
    os.environ.setdefault("TOKIO_WORKER_THREADS", "1")
    # Its own OCR is on by default, and downloads data.
    return LiteParse(ocr_enabled=False, quiet=True, num_workers=1, max_pages=2**31, **options)


@cache
def _page_parser() -> Any:
    return _parser(
        continue_on_page_error=True,
        preserve_very_small_text=True,
        emit_word_boxes=True,
        extract_annotations=True,
        extract_blocks=True,
        extract_content_bounds=True,
        extract_document_metadata=True,
        extract_form_fields=True,
        extract_text_metadata=True,
        extract_vector_graphics=True,
    )


def batches(data: bytes) -> Iterator[Any]:
    """liteparse's result for each run of pages."""
    try:
        session = _page_parser().open_batch_session_bytes(data, BATCH)
        while batch := session.next_batch():
            yield batch.result
    except RuntimeError as error:
        raise _refusal(data, str(error)) from error


def is_cut_short(data: bytes) -> bool:
    return data.rfind(b"%%EOF") < data.rfind(b" obj")


def _refusal(data: bytes, cause: str) -> ExtractionError:
    if "password" in cause:
        return ExtractionError("extraction.encrypted", "The PDF needs a password to open.")
    if "security" in cause:
        message = "The PDF is encrypted for a certificate or a rights management system."
        return ExtractionError("extraction.encrypted", message, "Save an unprotected copy.")
    if is_cut_short(data):
        return ExtractionError("extraction.corrupt", "The PDF is cut short: its end is missing.")
    return ExtractionError("extraction.corrupt", f"The PDF is damaged ({cause}).")


def scans_among(data: bytes, pages: list[Page]) -> set[int]:
    """The pages that are one big image, or whose letters are drawn as shapes."""
    if not pages:
        return set()
    numbers = ",".join(str(page.number) for page in pages)
    result = _parser(target_pages=numbers, include_complexity=True).parse_bytes(data)
    return {
        page.page_num
        for page in result.pages
        if page.complexity.full_page_image or "vector-text" in page.complexity.reasons
    }


def render(data: bytes, page: Page) -> tuple[bytes, int]:
    """The page as a PNG, and its dots per inch."""
    dpi = max(1, min(OCR_DPI, int(72 * MAX_OCR_SIDE / max(page.box.width, page.box.height))))
    parser = _parser(target_pages=str(page.number), extract_screenshots=True, dpi=dpi)
    return bytes(parser.parse_bytes(data).screenshots[0].image_bytes), dpi


def page_of(raw: Any) -> Page:
    graphics, annotations = raw.vector_graphics, raw.annotations or []
    shapes = graphics.shapes
    rules = visible_rules(graphics.lines, shapes)
    links = [box_of(note.rect) for note in annotations if note.uri and note.rect]
    pieces, typed_rules, link_words = [], [], []
    items, garbled = _legible(raw.text_items)
    for item in items:
        piece = _piece(item)
        if _TYPED_RULE.fullmatch(piece.text) and not piece.angle:
            typed_rules.append(Box(piece.left, piece.y, piece.right, piece.y))
        elif piece.text:
            pieces += _parted(_with_exponent(piece, item), item, rules.down)
            if links and any(link.touches(piece) for link in links):
                link_words += _words(piece, item)
    rules.across += merged(typed_rules)
    return Page(
        number=raw.page_num,
        box=Box(0, 0, raw.width, raw.height),
        text="" if garbled else raw.text,
        pieces=pieces,
        rules=rules,
        shapes=len(shapes),
        curves=[box_of(shape.bbox) for shape in shapes if shape.has_curve],
        pictures=[box_of(b.bbox) for b in raw.blocks or [] if b.kind == "figure" and b.bbox],
        drawn=raw.content_bounds and box_of(raw.content_bounds),
        annotations=annotations,
        widgets=raw.form_fields or [],
        link_words=link_words,
        garbled=garbled,
    )


def _legible(items: list[Any]) -> tuple[list[Any], int]:
    """Leave out the fonts whose text comes as glyph numbers, and count their letters."""
    doubtful: dict[str, str] = defaultdict(str)
    for item in items:
        if item.font_is_buggy or not item.text.isprintable():
            doubtful[item.font_name] += _SYMBOL_BULLET.sub("", item.text)
    fonts = {font for font, text in doubtful.items() if is_garbled(text)}
    if not fonts:
        return items, 0
    legible = [i for i in items if i.font_name not in fonts or _is_sound(i)]
    return legible, sum(len(doubtful[font]) for font in fonts)


def _is_sound(item: Any) -> bool:
    return not item.font_is_buggy and not is_garbled(item.text)


def is_garbled(text: str) -> bool:
    return len(_UNMAPPED.findall(text)) > 0.3 * len(text)


def clean(text: str) -> str:
    """Without control characters, and with one space between words."""
    return text.strip() if text.isprintable() else " ".join(_JUNK.sub(" ", text).split())


def _text(text: str) -> str:
    if text.isprintable():
        return text.strip()
    # Word's bullets have private-use code points. A soft hyphen that is drawn is a hyphen.
    return _SYMBOL_BULLET.sub("•", clean(text)).replace("\xad", "-")


@cache
def _style(font: str) -> tuple[bool, bool]:
    return bool(_BOLD.search(font)), bool(_MONO.search(font))


def _piece(item: Any) -> Piece:
    x, y, width, height = item.x, item.y, item.width, item.height
    angle = round(item.rotation) % 360
    if min(angle % 90, -angle % 90) <= 5:  # The text layer of a scan is slightly askew.
        angle = round(angle / 90) % 4 * 90
    tall = width if angle in (90, 270) else height
    size = item.font_height or 0
    # The stated size is that of the first letter, which may be a footnote's mark.
    if not 0.6 * size < tall < 1.5 * size and angle % 90 == 0:
        size = tall
    bold, mono = _style((item.font_name or "").rpartition("+")[2])
    text = _text(item.text)
    return Piece(x, y, x + width, y + height, text, max(size, 1), bold, mono, angle)


def _words(piece: Piece, item: Any) -> list[Piece]:
    return [
        structs.replace(piece, left=word.x, right=word.x + word.width, text=text)
        for word in item.words
        if (text := _text(word.text))
    ]


def _with_exponent(piece: Piece, item: Any) -> Piece:
    """Keep a raised mark from reading as one more digit of the number before it."""
    if piece.text[-2:].isdigit() and not piece.angle and len(words := item.words) > 1:
        before, last = words[-2:]
        small = last.height < 0.8 * before.height and last.y + last.height / 2 < piece.y - 1
        if small and piece.text.endswith(before.text + last.text):
            piece.text = piece.text.removesuffix(last.text) + last.text.translate(RAISED)
    return piece


def _parted(piece: Piece, item: Any, uprights: list[Box]) -> list[Piece]:
    """Part a piece that runs over several cells: at a rule, at leader dots, between figures."""
    left, right, y = piece.left + 2, piece.right - 2, piece.y
    walls = [r.left for r in uprights if left < r.left < right and r.top < y < r.bottom]
    text, leaders = _LEADER.subn(lambda dots: " " * len(dots[0]), piece.text)
    if not (walls or leaders or _TWO_FIGURES.search(text)):
        return [piece]
    words = _words(piece, item)
    if piece.angle or "".join(word.text for word in words) != piece.text.replace(" ", ""):
        words = [piece]
    parts: list[Piece] = []
    before, start, end = piece, 0, 0
    for word in words:
        position = piece.text.index(word.text, end)
        end = position + len(word.text)
        if not text[position:end].strip():
            before = piece
            continue
        if before is piece or _apart(before, word, walls):
            parts.append(structs.replace(word))
            start = position
        parts[-1].right, parts[-1].text = word.right, " ".join(text[start:end].split())
        before = word
    return parts


def _apart(before: Piece, word: Piece, walls: list[float]) -> bool:
    gap = word.left - before.right
    if gap > 0.1 * word.size and any(before.right - 1 < x < word.left + 1 for x in walls):
        return True
    # A narrower gap between figures separates thousands.
    return gap > 0.4 * word.size and is_figure(before.text) and is_figure(word.text)
