"""Plain text: its control characters, and the URLs that it spells out."""

import re
from collections.abc import Container

from kontextual import DocumentBuilder

_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_WIPED = "\0" * 256  # Fewer may pad a field of fixed width.
_TERMINAL_CODES_AND_CONTROLS = (
    r"\x1b\[[0-9;:?]*[A-Za-z]"  # colours and cursor moves
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and link targets
    r"|\x1b[()][0-9A-Z]"  # character sets, which `tput sgr0` resets
    r"|[\0-\x08\x0e-\x1f\x7f]"
)


def unix_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    # Windows adds a second `\r` when a program writes `\r\n` to a file opened as text.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def clean(text: str) -> str:
    """The text with Unix line ends, and without colour codes and other control characters."""
    text = unix_line_ends(text)
    encoded = text.encode(errors="replace")
    # Many times faster than searching, and few texts have any.
    if len(encoded.translate(None, _CONTROLS)) == len(encoded):
        return text
    if "\b" in text:  # Manual pages strike a letter over itself for bold, over `_` to underline.
        text = re.sub(r"_\x08|(.)\x08(?=\1)", "", text)
    return re.sub(_TERMINAL_CODES_AND_CONTROLS, "", text).replace("\f", " ").replace("\v", " ")


def without_wiped(document: DocumentBuilder, text: str) -> str:
    """The text with a line break, and a warning, for the zeros that a failing disk left in it."""
    if _WIPED not in text or _WIPED not in (text := text.strip("\0")):
        return text
    message = "A part of the text is wiped out."
    document.unsupported("damage", message, code="extraction.corrupt")
    document.warn("extraction.corrupt", message, "The rest was read. Restore the file.")
    return re.sub(f"{_WIPED}\0*", "\n", text)


def note_urls(
    document: DocumentBuilder, text: str, block: int | None, known: Container[str] = ()
) -> None:
    """Add a link for each URL that the text spells out and that is not `known` as one."""
    if "://" in text:
        from kontextual_plugins.reading.grid.links import typed_links

        for url in typed_links([[text]]):
            if url not in known:
                document.link(url, block=block)
