"""Plain text, logs, source code and configuration: paragraphs with their lines, and URLs."""

from collections.abc import Iterator

from kontextual import (
    DocumentBuilder,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
    hookimpl,
)
from kontextual_plugins.reading.plain import clean, note_urls, without_wiped

_LANGUAGES = {
    *("batch", "c", "config", "cpp", "csharp", "css", "diff", "go", "java", "javascript"),
    *("kotlin", "lua", "perl", "php", "powershell", "python", "r", "ruby", "rust", "scala"),
    *("shell", "sql", "swift", "template", "toml", "typescript", "visual-basic", "yaml"),
}


class Text:
    info = ExtractorInfo(
        name="text",
        version="3",
        media_types=("text/plain", "text/*"),
        extensions=(".txt", ".text", ".log"),
        priority=-10,
    )

    def extract(self, source: Source) -> NormalizedDocument:
        document = DocumentBuilder(source, self.info)
        kind = source.media_type.removeprefix("text/").removeprefix("x-")
        for paragraph, locator in _paragraphs(clean(without_wiped(document, source.text()))):
            if kind in _LANGUAGES:  # A code block keeps the indentation of its first line.
                block = document.code(paragraph, kind, locator)
            else:
                block = document.paragraph(paragraph, locator)
            if "://" in paragraph:
                note_urls(document, paragraph, block)
        return document.build()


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
