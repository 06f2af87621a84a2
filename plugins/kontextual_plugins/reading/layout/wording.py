"""What a piece of text looks like: a figure, a list marker, a caption, running prose."""

import re
from functools import lru_cache

from kontextual_plugins.reading.layout.geometry import UNSPACED, Piece

BULLETS = "•◦▪▫■□●○‣⁃∙·➢➤⮚►▶✓✔❖◆◇"
MARKER = re.compile(
    rf"[{BULLETS}]\s*|[-*–]\s+|(?P<number>\(?(?:\d{{1,3}}|[a-z]|[ivx]{{2,4}})\)"
    r"|(?:\d{1,3}|[a-z]|[ivx]{2,4})\.)\s+"
)
CAPTION = re.compile(
    r"(?i:table(?:au)?|tabelle|tab[e]?l+a|tab\.|fig(?:ure|ura|\.)|abb(?:ildung|\.)|exhibit|chart"
    r"|diagram|graph|map|photo|plate|illustration|listing|gráfico|cuadro)"
    r"\s*(?:[A-Z]{0,3}[-.]?\d+(?:[-.]\d+)*[a-z]?|[IVX]+)(?:[.:]?$|[.:]\s|[.:]?\s*[-–—|A-Z])"
    r"|(?:Table|Figure|TABLE|FIGURE): |[图圖図表] ?\d"
)
SECTION = re.compile(
    r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[A-Z](?:\.\d{1,2})+\.?|[A-Z]\.|[IVX]+\.)(?=\s+[^\W\d_a-z])"
    r"|(?i:chapter|section|part|appendix|annex|article|kapitel|chapitre) (?:\d+|[IVX]+|[A-Z])\b"
)
CONTINUED = re.compile(
    r"(?i)\b(?:continued|cont(?:'?d|\.)|fortsetzung|suite)\W*(?:on next page\W*)?$"
)
_SENTENCE_END = re.compile(r"""[.!?:。！？।]["'”’)\]»]*[⁰¹²³⁴-⁹]*$""")
NOTE = re.compile(r"(?i:sources?|notes?|quelle|fuente)\s*:")
_FIGURE = re.compile(r"[-+−–±<>≤≥~$€£¥(\[*#. ]*\d[-−–+±\d⁰¹²³⁴-⁹.,:/%$€£*†‡()\[\] ]*[a-zA-Z]?")
_NO_FIGURE = re.compile(r"[-−–—*†‡#.:…]{1,3}|\(?(?i:n[./]?a\.?|x)\)?")


@lru_cache(4096)
def is_figure(text: str) -> bool:
    """A number in any usual dress, or a mark that stands in for one."""
    return bool(_FIGURE.fullmatch(text) or _NO_FIGURE.fullmatch(text))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text, max(len(text) - 8, 0)))


def is_marker(text: str) -> bool:
    return len(text) < 7 and bool(MARKER.fullmatch(text + " "))


def is_prose(piece: Piece) -> bool:
    """Long and wordy enough to be a line of a paragraph."""
    text = piece.text
    if piece.right - piece.left < 9 * piece.size:
        return False
    return (text.count(" ") >= 3 or bool(UNSPACED.search(text))) and not is_figure(text)


def runs_on(before: str, text: str) -> bool:
    """Whether the wording alone shows that a line continues the one before."""
    return (
        text[0].islower()
        or (text[0] == "(" and not MARKER.match(text))
        or (before.endswith((",", "-", "/", "&", " and", " or", " of")) and len(before) > 2)
    ) and not before.endswith(":")


def would_fit(before: Piece, piece: Piece, edge: float) -> bool:
    """Whether a line's first word had room on the line before, which was thus ended on purpose."""
    word = 1 if UNSPACED.match(piece.text) else len(piece.text.partition(" ")[0])
    return before.right + piece.width * (word + 1) / len(piece.text) + piece.size < edge
