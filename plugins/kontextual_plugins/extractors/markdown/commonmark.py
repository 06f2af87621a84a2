"""Pass on pyromark's events."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

import pyromark

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.markdown import front_matter
from kontextual_plugins.extractors.markdown.events import Events, Lines
from kontextual_plugins.reading.plain import clean

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES | pyromark.Options.ENABLE_GFM
)
_ELEMENTS = {
    "Heading": "heading",
    "Paragraph": "paragraph",
    "CodeBlock": "code",
    "List": "list",
    "Item": "item",
    "BlockQuote": "quote",
    "FootnoteDefinition": "note",
    "Table": "table",
    "TableHead": "row",
    "TableRow": "row",
    "TableCell": "cell",
    "Link": "link",
    "Image": "image",
}


def read_markdown(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    document.fields, body = front_matter.split(clean(source.text()))
    events, data = Events(document), body.encode()
    # pyromark's offsets count UTF-8 bytes.
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]

    def lines(span: Any) -> Lines:
        start, end = span["start"], span["end"]
        while end > start + 1 and data[end - 1] in b" \t\n":
            end -= 1
        return bisect_right(starts, start), bisect_right(starts, max(start, end - 1))

    html: list[str] = []
    cell_end = 0
    for event, span in pyromark.events_with_range(body, options=_OPTIONS):
        kind, value = _parts(event)
        if kind in ("Text", "Code"):
            events.text(value)
        elif kind in ("Start", "End"):
            name, detail = _parts(value)
            if name == "TableCell":
                cell_end = span["end"]
            elif name == "TableRow" and kind == "End":
                events.overflow(data[cell_end : span["end"]].decode())
            if name in _ELEMENTS and kind == "Start":
                events.begin(_ELEMENTS[name], _detail(name, detail), lines(span))
            elif name in _ELEMENTS:
                events.end(_ELEMENTS[name])
            elif name == "HtmlBlock" and kind == "End":
                events.html("".join(html), lines(span))
                html.clear()
            if name == "BlockQuote" and kind == "Start" and detail:
                events.text(f"{detail}:")  # an alert, such as `[!WARNING]`
        elif kind in ("SoftBreak", "HardBreak"):
            events.text(" " if kind == "SoftBreak" else "\n")
        elif kind == "Html":
            html.append(value)
        elif kind == "InlineHtml":
            events.inline_html(value)
        elif kind == "FootnoteReference":
            events.text(f"[{value}]")
    return events.build()


def _parts(variant: Any) -> tuple[str, Any]:
    """The name and content of a Rust enum's variant, which comes as a string or a dict."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def _detail(name: str, detail: Any) -> Any:
    if name == "Heading":
        return int(detail["level"][1])
    if name == "CodeBlock":
        return (_parts(detail)[1] or "").partition(" ")[0]
    if name in ("Link", "Image"):
        return ("mailto:" if detail["link_type"] == "Email" else "") + detail["dest_url"]
    return detail
