"""A page of the console loses nothing of a document, and marks the right place in it."""

import html
import re

import pytest

from kontextual import Workspace, to_passages
from tests.server.support import serving
from tests.support import SAMPLES


@pytest.fixture(scope="module")
def assets():
    with Workspace.in_memory(workers=1) as workspace:
        workspace.ingest(SAMPLES)
        return list(workspace.assets())


def test_the_parts_add_up_to_the_document(assets, monkeypatch):
    from kontextual.server.console import layout

    def content(document):
        parts = range(1, layout.parts_of(document) + 1)
        blocks = [shown for part in parts for shown in layout.lay_out(document, part, [])]
        cells = [c.text for b in blocks for row in b.rows if not row.is_header for c in row.cells]
        return "".join(run.text for b in blocks for run in b.runs), [c for c in cells if c]

    whole = [content(asset.document) for asset in assets]
    for asset, (text, _) in zip(assets, whole, strict=True):
        assert asset.document.tables or "".join(asset.document.text.split()) == "".join(
            text.split()
        )
    monkeypatch.setattr(layout, "PART", 150)
    assert [content(asset.document) for asset in assets] == whole


def test_every_passage_is_found_in_its_document(assets):
    from kontextual.server.excerpts import of_passage

    for asset in assets:
        for passage in to_passages(asset):
            marked = [asset.document.text[a:b] for a, b in of_passage(asset.document, passage)]
            assert sorted(" ".join(marked).split()) == sorted(passage.text.split()), asset.uri


def test_a_difference_shows_the_changed_words_and_says_when_it_is_cut():
    from kontextual.server.console.differences import MOST_LINES, compare

    lines = [f"Line {number}" for number in range(3 * MOST_LINES)]
    edited = "\n".join(lines).replace("Line 4000\n", "Row 4000\n")
    [stretch], is_whole = compare("\n".join(lines), edited)
    changed = [(line.kind, text) for line in stretch for text, differs in line.runs if differs]
    assert is_whole and changed == [("removed", "Line"), ("added", "Row")] and len(stretch) == 6
    assert compare(edited, edited) == ([], True)
    assert not compare(edited, edited.lower())[1]


def test_every_link_of_the_console_leads_to_a_page(orchard):
    seen, waiting = set(), ["/?q=harvest", "/?q=harvest&find=files"]
    while waiting:
        if (route := waiting.pop()) not in seen:
            seen.add(route)
            page = orchard.admin.get(route)
            assert page.status_code == 200, route
            links = re.findall(r'<a [^>]*href="(/(?!v1/)[^"]*)"', page.text)
            waiting += map(html.unescape, links)
    assert len(seen) > 200


def test_a_hit_deep_in_a_long_table_opens_its_part_under_the_header(share):
    rows = "".join(f"{number},name {number}\n" for number in range(7000))
    share.write("long.csv", f"id,name\n{rows}7000,zebra\n")
    with serving(share) as server:
        server.settle()
        link = re.search(r'href="(/documents/[^"]*)"', server.admin.get("/?q=zebra").text)[1]
        page = server.admin.get(html.unescape(link)).text
    assert re.search(r'<tr class="marked">.*>zebra<', page)
    assert "Part 3 of 3" in page and ">name</th>" in page and ">name 1<" not in page


def test_an_outline_is_shown_by_its_titles(orchard):
    asset = orchard.id_of(orchard.share / "reports/harvest-report-2024.pdf")
    assert "Yield by variety, The press" in orchard.admin.get(f"/documents/{asset}/details").text
