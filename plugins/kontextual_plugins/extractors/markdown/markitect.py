"""Pass the result of markitect-tool on as events.

Of that result this reads the front matter and the markdown-it tokens, whose shape markdown-it
fixes. The probe confirms both before any file is entrusted to the library.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.markdown import front_matter
from kontextual_plugins.extractors.markdown.events import Events, Lines
from kontextual_plugins.reading.plain import clean

PROBE = "---\ntitle: Probe\n---\n\n# Head\n\n- [link](target)\n\n| a |\n|---|\n| b |\n"
_PROBE_HEADING_LINE = 5
_ELEMENTS = {
    "heading": "heading",
    "paragraph": "paragraph",
    "bullet_list": "list",
    "ordered_list": "list",
    "list_item": "item",
    "blockquote": "quote",
    "table": "table",
    "tr": "row",
    "th": "cell",
    "td": "cell",
    "link": "link",
}


@cache
def fault_in_probe(library: ModuleType) -> str | None:
    """Why the library cannot be trusted with files, if there is a reason."""
    info = ExtractorInfo(name="markitect", version="probe", media_types=())
    try:
        document = read_markdown(library, Source(PROBE.encode(), "text/markdown"), info)
    except Exception as error:
        return f"markitect-tool failed on a small probe: {error!r}."
    found = (
        document.fields,
        [(block.kind, block.locator and block.locator.lines) for block in document.blocks],
        [link.target for link in document.links],
    )
    blocks = [("heading", (5, 5)), ("list_item", (7, 7)), ("table", (9, 11))]
    if found != ({"title": "Probe"}, blocks, ["target"]):
        return f"markitect-tool parsed a small probe into an unexpected shape: {found}."
    return None


def read_markdown(library: ModuleType, source: Source, info: ExtractorInfo) -> NormalizedDocument:
    text = clean(source.text())
    parsed = library.parse_markdown(text, source_path=source.uri or None)
    result = parsed.to_dict()
    document = DocumentBuilder(source, info)
    document.fields = front_matter.as_json(parsed.frontmatter or {})
    # A snapshot's id depends on the path, so it must stay out of the document.
    if snapshot := {key: value for key, value in result.items() if key.startswith("snapshot")}:
        document.provenance["markitect"] = front_matter.as_json(snapshot)
    events = Events(document)
    skipped = front_matter.line_count(text) if _counts_from_body(library) else 0
    _write(events, result["tokens"], skipped, (1, 1))
    return events.build()


@cache
def _counts_from_body(library: ModuleType) -> bool:
    """Whether the lines of tokens leave out the front matter, which the docs do not say."""
    tokens = library.parse_markdown(PROBE, source_path=None).to_dict()["tokens"]
    first_lines = [token["map"][0] + 1 for token in tokens if token["type"] == "heading_open"]
    return _PROBE_HEADING_LINE not in first_lines


def _write(events: Events, tokens: Iterable[Mapping[str, Any]], skipped: int, lines: Lines) -> None:
    for token in tokens:
        kind, content = token["type"], token.get("content", "")
        if span := token.get("map"):
            lines = (span[0] + skipped + 1, span[1] + skipped)
        name, _, side = kind.rpartition("_")
        if name in _ELEMENTS and side == "open":
            events.begin(_ELEMENTS[name], _detail(name, token), lines)
        elif name in _ELEMENTS:
            events.end(_ELEMENTS[name])
        elif kind == "inline":
            _write(events, token.get("children") or (), skipped, lines)
        elif kind in ("fence", "code_block", "image"):
            element = "image" if kind == "image" else "code"
            events.begin(element, _detail(element, token), lines)
            events.text(content)
            events.end(element)
        elif name == "s":
            events.inline_html("<s>" if side == "open" else "</s>")
        elif kind == "html_block":
            events.html(content, lines)
        elif kind == "html_inline":
            events.inline_html(content)
        elif kind != "front_matter":
            events.text({"softbreak": " ", "hardbreak": "\n"}.get(kind, content))


def _detail(name: str, token: Mapping[str, Any]) -> Any:
    attributes = dict(token.get("attrs") or ())
    if name == "heading":
        return int(token["tag"][1])
    if name == "ordered_list":
        return int(attributes.get("start", 1))
    if name == "code":
        return token.get("info", "").partition(" ")[0]
    if name in ("link", "image"):
        return attributes.get("href") or attributes.get("src", "")
    return None
