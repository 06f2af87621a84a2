"""The title and the confidence of a text or a presentation, whichever office format it is in."""

import re

from msgspec.structs import replace

from kontextual import DocumentBuilder, NormalizedDocument

# With less text than this for each unread picture or object, those are likely the real content.
_CHARACTERS_PER_UNREAD = 100
# What templates and libraries leave in the title property, in several languages.
_STOCK_TITLE = re.compile(
    r"(Pr[eé]senta\w+ (\w\w )?|Apresentação do |Презентация )PowerPoint"
    r"|PowerPoint[ -](Pr[eä]sent\w+|演示文稿|プレゼンテーション)"
    r"|Word Document|(Slide|Folie|Diapositiv[ae]) 1"
)


def build(document: DocumentBuilder, shown_title: str | None = None) -> NormalizedDocument:
    """The document, with a confidence that falls with what was not read."""
    title = document.fields.get("title")
    document.title = title if title and not _STOCK_TITLE.fullmatch(title) else shown_title
    built = document.build()
    if not built.unsupported:
        return built
    mostly_text = len(built.text) >= _CHARACTERS_PER_UNREAD * len(built.unsupported)
    return replace(built, confidence=min(built.confidence, 0.9 if mostly_text else 0.6))
