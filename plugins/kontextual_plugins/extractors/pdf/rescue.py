"""Pages that liteparse cannot read, or reads wrongly: scans, fonts with no letters, Arabic."""

import re
from collections.abc import Iterator

from kontextual import DocumentBuilder, Locator, Source
from kontextual_plugins.extractors.pdf.facts import Facts
from kontextual_plugins.extractors.pdf.geometry import Box
from kontextual_plugins.extractors.pdf.hyphens import unwrap
from kontextual_plugins.extractors.pdf.pages import Page, render, scans_among
from kontextual_plugins.extractors.pdf.pieces import clean, is_garbled
from kontextual_plugins.extractors.pdf.prose import Passage

SPARSE = 150  # With fewer letters than this, a page's text may be a mere stamp on a scan.
_ARABIC_WORD = re.compile("[\u0621-\u065f\u0671-\u06d3]+")
_LAM = "\u0644"
_ALEF_LAM = re.compile(f"[\u0622\u0623\u0625\u0627]{_LAM}")


def needing_ocr(data: bytes, pages: list[Page]) -> dict[int, str]:
    """The pages whose content is not there as text, and why."""
    reasons, unclear = {}, []
    for page in pages:
        letters = sum(len(piece.text) for piece in page.pieces)
        area = page.box.width * page.box.height
        pictured = sum(picture.width * picture.height for picture in page.pictures)
        if page.garbled > min(letters, SPARSE):
            reasons[page.number] = "The page's fonts do not say which letters they draw."
        elif letters >= SPARSE or not page.drawn:
            continue
        elif pictured > 0.6 * area or (not letters and (pictured or not page.shapes)):
            reasons[page.number] = "The page is a scan or an image."
        elif not letters or page.drawn.width * page.drawn.height > 0.6 * area:
            unclear.append(page)
    return reasons | dict.fromkeys(scans_among(data, unclear), "The page is a scan or an image.")


def second_reading(number: int, facts: Facts) -> list[Passage]:
    """pypdf's text of a page on which liteparse found none."""
    text = facts.page_text(number)
    text = "" if is_garbled(text) else "\n".join(filter(None, map(clean, text.splitlines())))
    return [Passage(0, 0, 0, 0, text)] if text else []


def recognised(
    page: Page, data: bytes, language: str, source: Source, document: DocumentBuilder
) -> tuple[list[Passage], float]:
    """What OCR reads on a page beyond the text that it has already, and how sure it is."""
    from kontextual_plugins.reading import ocr

    image, dpi = render(data, page)

    def in_points(box: tuple[int, int, int, int]) -> Iterator[float]:
        return (pixels * 72 / dpi for pixels in box)

    words = ocr.recognise(image, language, source.limits.timeout, dpi)
    words = [w for w in words if not any(p.holds(Box(*in_points(w.box))) for p in page.pieces)]
    passages = []
    for paragraph in ocr.paragraphs(words):
        left, top, right, bottom = in_points(paragraph.box)
        passages.append(Passage(left, top, right, bottom, unwrap(paragraph.text.split("\n"))))
    confidence = ocr.rate(document, words, Locator(page=page.number))
    # A picture with no words on it says nothing against the text that the page has of its own.
    return passages, confidence if words or not page.pieces else 1


def mend_arabic(page: Page, facts: Facts) -> None:
    """liteparse reverses the letters of a ligature such as lam-alef; pypdf spells the word."""
    if page.text.isascii() or not _ALEF_LAM.search(page.text):
        return
    words = dict.fromkeys(_ARABIC_WORD.findall(facts.page_text(page.number)))
    spellings = {word.replace(_LAM, ""): word for word in words if _LAM in word}

    def respelled(found: re.Match[str]) -> str:
        word = found[0]
        other = spellings.get(word.replace(_LAM, ""), word)
        return other if word not in words and len(other) == len(word) else word

    for piece in page.pieces:
        piece.text = _ARABIC_WORD.sub(respelled, piece.text)
    page.text = _ARABIC_WORD.sub(respelled, page.text)
