"""Plain text, logs, source code and configuration: paragraphs with their lines, and URLs."""

import re
from collections.abc import Container, Iterator

from kontextual import (
    DocumentBuilder,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
    hookimpl,
)

_LANGUAGES = {
    *("batch", "c", "config", "cpp", "csharp", "css", "diff", "go", "java", "javascript"),
    *("kotlin", "lua", "perl", "php", "powershell", "python", "r", "ruby", "rust", "scala"),
    *("shell", "sql", "swift", "template", "toml", "typescript", "visual-basic", "yaml"),
}
_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_TERMINAL_CODES_AND_CONTROLS = (
    r"\x1b\[[0-9;:?]*[A-Za-z]"  # colours and cursor moves
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and link targets
    r"|\x1b[()][0-9A-Z]"  # character sets, which `tput sgr0` resets
    r"|[\0-\x08\x0e-\x1f\x7f]"
)


class Text:
    info = ExtractorInfo(
        name="text",
        version="1",
        media_types=("text/plain", "text/*"),
        extensions=(".txt", ".text", ".log"),
        priority=-10,
    )

    def extract(self, source: Source) -> NormalizedDocument:
        document = DocumentBuilder(source, self.info)
        kind = source.media_type.removeprefix("text/").removeprefix("x-")
        for paragraph, locator in _paragraphs(clean(source.text())):
            if kind in _LANGUAGES:  # A code block keeps the indentation of its first line.
                block = document.code(paragraph, kind, locator)
            else:
                block = document.paragraph(paragraph, locator)
            if "://" in paragraph:
                note_urls(document, paragraph, block)
        return document.build()


def clean(text: str) -> str:
    """The text with Unix line ends, and without colour codes and other control characters."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    encoded = text.encode(errors="replace")
    # Many times faster than searching, and few texts have any.
    if len(encoded.translate(None, _CONTROLS)) == len(encoded):
        return text
    if "\b" in text:  # Manual pages strike a letter over itself for bold, over `_` to underline.
        text = re.sub(r"_\x08|(.)\x08(?=\1)", "", text)
    return re.sub(_TERMINAL_CODES_AND_CONTROLS, "", text).replace("\f", " ").replace("\v", " ")


def note_urls(
    document: DocumentBuilder, text: str, block: int | None, known: Container[str] = ()
) -> None:
    """Add a link for each URL that the text spells out and that is not `known` as one."""
    if "://" in text:
        from kontextual_plugins.extractors.grid.links import typed_links

        for url in typed_links([[text]]):
            if url not in known:
                document.link(url, block=block)


def _paragraphs(text: str) -> Iterator[tuple[str, Locator]]:
    """The runs of lines that are not blank."""
    lines = text.split("\n")
    lines.append("")
    first = 0
    for blank in [number for number, line in enumerate(lines) if not line or line.isspace()]:
        if blank > first:
            yield "\n".join(lines[first:blank]), Locator(lines=(first + 1, blank))
        first = blank + 1


@hookimpl
def kontextual_extractors() -> list[Text]:
    return [Text()]
