"""The delegation, against a stub that returns recorded tokens. It parses nothing."""

import sys
from types import ModuleType, SimpleNamespace

import msgspec
import pytest

from kontextual import AdapterUnavailableError, Source
from kontextual_plugins.extractors.markdown import CommonMark, Markitect
from kontextual_plugins.extractors.markdown.markitect import PROBE
from tests.formats.support import extract


def around(name, *inner, **keys):
    tokens = [token for part in inner for token in part]
    return [{"type": f"{name}_open", **keys}, *tokens, {"type": f"{name}_close"}]


def text(content):
    return [{"type": "inline", "children": [{"type": "text", "content": content}]}]


def probe_tokens(first):
    """What markdown-it makes of the probe, if the heading is line `first`, counted from 0."""
    link = around("link", text("link"), attrs=[["href", "target"]])
    item = around("list_item", around("paragraph", link, map=[first + 2, first + 3]))
    rows = around("tr", around("th", text("a"))), around("tr", around("td", text("b")))
    return [
        *around("heading", text("Head"), tag="h1", map=[first, first + 1]),
        *around("bullet_list", item, map=[first + 2, first + 4]),
        *around("table", *rows, map=[first + 4, first + 7]),
    ]


def install(monkeypatch, result):
    def parse_markdown(markdown, source_path):
        calls.append((markdown, source_path))
        return SimpleNamespace(frontmatter={"title": "Probe"}, to_dict=lambda: result)

    calls, library = [], ModuleType("markitect_tool")
    library.parse_markdown = parse_markdown
    monkeypatch.setitem(sys.modules, "markitect_tool", library)
    return calls


@pytest.mark.parametrize("first", [1, 4], ids=["from the body", "from the top"])
def test_it_agrees_with_commonmark_however_lines_are_counted(monkeypatch, first):
    install(monkeypatch, {"tokens": probe_tokens(first)})
    ours, theirs = (extract(x, PROBE).document for x in (CommonMark(), Markitect()))
    assert theirs.extractor.name == "markitect"
    assert msgspec.structs.replace(theirs, extractor=ours.extractor) == ours
    assert Markitect.info.priority > CommonMark.info.priority


def test_the_snapshot_is_provenance_only(monkeypatch):
    calls = install(monkeypatch, {"tokens": probe_tokens(4), "snapshot_id": "s-17"})
    source = Source(b"# Other", "text/markdown", uri="file:///a.md")
    document = Markitect().extract(source)
    assert calls[-1] == ("# Other", "file:///a.md")
    assert source._findings.provenance == {"markitect": {"snapshot_id": "s-17"}}
    assert b"s-17" not in msgspec.json.encode(document)


@pytest.mark.parametrize(("result", "reason"), [({}, "failed"), ({"tokens": []}, "shape")])
def test_another_shape_makes_it_unavailable(monkeypatch, result, reason):
    install(monkeypatch, result)
    assert reason in Markitect().unavailable()


def test_asking_for_it_without_the_library_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "markitect_tool", None)
    with pytest.raises(AdapterUnavailableError, match="not installed") as caught:
        extract(Markitect(), "# Head")
    assert caught.value.diagnostic.code == "adapter.unavailable"
