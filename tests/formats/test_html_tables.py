"""Tables in web pages: spans, headers, and tables that are only layout."""

import pytest

from kontextual import ExtractionError, Span
from kontextual_plugins.extractors.web import Html
from tests.formats.support import extract


def table(rows):
    (found,) = extract(Html(), f"<table>{rows}</table>").document.tables
    return found


def test_spans_and_several_header_rows():
    found = table(
        """<caption>Yield</caption><tfoot><tr><td colspan=2>All<td>6</tfoot>
        <thead><tr><td rowspan=2>Kind<td colspan="2px">Tonnes<tr><td>Old<td>New</thead>
        <tr><th>Cox<td rowspan=0>1<td>2<tr><th>Gala<td>4"""
    )
    assert (found.name, found.header, found.header_rows) == ("Yield", ["Kind", "Tonnes", ""], 1)
    assert found.rows == [
        ["", "Old", "New"],
        ["Cox", "1", "2"],
        ["Gala", "", "4"],
        ["All", "", "6"],
    ]
    assert found.spans == (Span(0, 0, 2, 1), Span(0, 1, 1, 2), Span(2, 1, 2, 1), Span(4, 0, 1, 2))


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><th>Kind<th>kg<tr><td>Cox<td>1",
        "<tr><td><b>Kind</b><td><p><strong>kg</strong><tr><td>Cox<td>1",
        "<tr><td>&nbsp;<tr><th>Kind<td><th>kg<tr><td colspan=999><tr><td>Cox<td>&nbsp;<td>1",
        "<tr><th colspan=2>Yield<tr><th>Kind<th>kg<tr><td>Cox<td>1",
        "<tr><td>Yield<td><tr><td><tr><th>Kind<th>kg<tr><td>Cox<td>1",
        "<tr><td><table><tr><th>Kind<th>kg<tr><td>Cox<td>1</table><td>Beside",
    ],
)
def test_the_same_table_as_people_write_it(rows):
    found = table(rows)
    assert (found.header, found.rows, found.spans) == (["Kind", "kg"], [["Cox", "1"]], ())


def test_a_first_row_like_the_others_is_data():
    assert table("<tr><td>Cox<td>1<tr><td>Gala<td>2").header is None


def test_cells_keep_their_lines_and_links():
    markup = """<table><tr><th>Steps<th>Kinds<tr><td><ol><li>Pick<li><a href=s.html>Sort</a></ol>
        <td><table><tr><td>Cox<td>1<tr><td>Gala<td>2</table></table>"""
    document = extract(Html(), markup).document
    assert document.tables[0].rows == [["1. Pick\n2. Sort", "Cox; 1\nGala; 2"]]
    assert [(link.target, link.block) for link in document.links] == [("s.html", 0)]


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><td>Menu<td><h1>News</h1><p>Text</table>",
        "<table><tr><td>Menu<tr><td><table><tr><td><h1>News</h1><tr><td>Text</table></table>",
        "<table role=presentation><tr><td>Menu<td><h1>News</h1><tr><td>Text<td></table>",
    ],
)
def test_a_layout_table_gives_its_blocks(markup):
    result = extract(Html(), markup)
    assert (result.texts("heading"), result.texts("paragraph")) == (["News"], ["Menu", "Text"])


def test_a_small_page_cannot_make_a_huge_grid():
    with pytest.raises(ExtractionError) as refusal:
        table("<tr>" + "<td>a" * 2000 + "<tr><td>b" * 2000)
    assert refusal.value.diagnostic.code == "source.too_large"
