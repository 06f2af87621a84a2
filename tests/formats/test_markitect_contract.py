"""The documented calls of the real markitect-tool. These run only where it is installed."""

import pytest

from kontextual_plugins.extractors.markdown import Markitect

library = pytest.importorskip("markitect_tool")
RECORD = "---\nstatus: accepted\n---\n\n# Record\n\n## Decision\n\nPress on Fridays.\n"


def test_the_parser(tmp_path):
    (tmp_path / "a.md").write_text(RECORD)
    from_text = library.parse_markdown(RECORD, source_path="a.md")
    for parsed in (from_text, library.parse_markdown_file(tmp_path / "a.md")):
        assert parsed.frontmatter == {"status": "accepted"}
        assert [h["text"] for h in parsed.to_dict()["headings"]] == ["Record", "Decision"]


def test_selectors():
    found = library.query_document(library.parse_markdown(RECORD), "sections[heading=Decision]")
    assert "Press on Fridays." in str(found)


def test_the_probe_passes():
    assert Markitect().unavailable() is None
