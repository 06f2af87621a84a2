"""Read pages with liteparse: where each piece of text, ruling line and picture stands."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

# The wrapper around this class copies every word and line into dataclasses, which takes almost as
# long as parsing them. Its results have the same attributes, and are converted only when read.
from liteparse._liteparse import LiteParse  # type: ignore[import-not-found]
from msgspec import Struct

from kontextual import ExtractionError
from kontextual_plugins.extractors.pdf.exponents import Suspect, suspects
from kontextual_plugins.extractors.pdf.geometry import Box, Piece, Rules
from kontextual_plugins.extractors.pdf.pieces import (
    legible_items,
    parted,
    piece_of,
    with_exponent,
    words_of,
)
from kontextual_plugins.extractors.pdf.rulings import box_of, merged, visible_rules

BATCH = 100  # Pages held in memory at once.
OCR_DPI = 300
MAX_OCR_SIDE = 7_000  # Pixels. A poster is rendered more coarsely, not at any cost.

_TYPED_RULE = re.compile(r"[-=_─━═ ]{8,}")


class Page(Struct):
    """`annotations` and `widgets` are liteparse's own records."""

    number: int
    turn: int  # Quarter turns anticlockwise that set it upright; all its places are turned too.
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
    suspects: list[Suspect] = []


def _parser(**options: Any) -> Any:
    # Otherwise its runtime starts a thread for each core, in each worker process.
    os.environ.setdefault("TOKIO_WORKER_THREADS", "1")
    # Its own OCR is on by default, and downloads data.
    return LiteParse(ocr_enabled=False, quiet=True, num_workers=1, max_pages=2**31, **options)


def _page_parser(**options: Any) -> Any:
    return _parser(
        continue_on_page_error=True,
        keep_headers_footers=True,
        preserve_very_small_text=True,
        emit_word_boxes=True,
        extract_annotations=True,
        extract_blocks=True,
        extract_content_bounds=True,
        extract_document_metadata=True,
        extract_form_fields=True,
        extract_text_metadata=True,
        extract_vector_graphics=True,
        **options,
    )


_batch_parser = cache(_page_parser)


def batches(data: bytes) -> Iterator[Any]:
    """liteparse's result for each run of pages."""
    try:
        session = _batch_parser().open_batch_session_bytes(data, BATCH)
        while batch := session.next_batch():
            yield batch.result
    except RuntimeError as error:
        raise _refusal(data, str(error)) from error


def upright_pages(data: bytes, result: Any) -> list[Page]:
    """The pages of a batch. liteparse splits words that run downward, so those are read turned."""
    pages = {raw.page_num: _page(raw, 0) for raw in result.pages}
    pages |= _turned(data, {n: turn for n, page in pages.items() if (turn := _main_turn(page))})
    mixed = {n: page.turn + 1 for n, page in pages.items() if any(map(_runs_down, page.pieces))}
    for number, turned in _turned(data, mixed).items():
        page = pages[number]
        page.pieces = [piece for piece in page.pieces if piece.angle != 90]
        for piece in turned.pieces:
            if not piece.angle:
                piece.angle = 90
                page.pieces.append(piece.turned_back(turned.box, 1))
    return list(pages.values())


def _runs_down(piece: Piece) -> bool:
    return piece.angle == 90 and " " in piece.text


def _main_turn(page: Page) -> int:
    letters: Counter[int] = Counter()
    for piece in page.pieces:
        letters[0 if piece.angle % 90 else piece.angle // 90] += len(piece.text)
    return max(letters, key=letters.__getitem__, default=0)


def _turned(data: bytes, turns: dict[int, int]) -> dict[int, Page]:
    if not turns:
        return {}
    result = _page_parser(**_selection(turns)).parse_bytes(data)
    return {raw.page_num: _page(raw, turns[raw.page_num]) for raw in result.pages}


def _selection(turns: dict[int, int]) -> dict[str, Any]:
    return {
        "target_pages": ",".join(map(str, turns)),
        "page_orientation_corrections": [(number, turn % 4 * 90) for number, turn in turns.items()],
    }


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
    selection = _selection({page.number: page.turn for page in pages})
    result = _parser(**selection, include_complexity=True).parse_bytes(data)
    return {
        page.page_num
        for page in result.pages
        if page.complexity.full_page_image or "vector-text" in page.complexity.reasons
    }


def render(data: bytes, page: Page) -> tuple[bytes, int]:
    """The page as a PNG, and its dots per inch."""
    dpi = max(1, min(OCR_DPI, int(72 * MAX_OCR_SIDE / max(page.box.width, page.box.height))))
    parser = _parser(**_selection({page.number: page.turn}), extract_screenshots=True, dpi=dpi)
    return bytes(parser.parse_bytes(data).screenshots[0].image_bytes), dpi


def _page(raw: Any, turn: int) -> Page:
    graphics, annotations = raw.vector_graphics, raw.annotations or []
    shapes = graphics.shapes
    rules = visible_rules(graphics.lines, shapes)
    links = [box_of(note.rect) for note in annotations if note.uri and note.rect]
    pieces, typed_rules, link_words = [], [], []
    items, garbled = legible_items(raw.text_items)
    for item in items:
        piece = piece_of(item)
        if _TYPED_RULE.fullmatch(piece.text) and not piece.angle:
            typed_rules.append(Box(piece.left, piece.y, piece.right, piece.y))
        elif piece.text:
            pieces += parted(with_exponent(piece, item), item, rules.down)
            if links and any(link.touches(piece) for link in links):
                link_words += words_of(piece, item)
    rules.across += merged(typed_rules)
    return Page(
        number=raw.page_num,
        turn=turn,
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
        suspects=suspects(items),
    )
