"""Markdown output, read back by a real parser."""

import pyromark
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from lxml import html
from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractorInfo, Locator, Source, Span
from kontextual.output.markdown import to_markdown

GFM = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_GFM
)
TOKENS = [
    *"ab1é語 \n\t\\`*_~[]()<>&#!|-+=:.@^\"'",
    *["  ", "\n\n", "```", "---", "===", "1. ", "2) ", "- ", "# ", "> ", "[x] ", "[a]: b", "[^1]"],
    *["<b>", "<!--", "&amp;", "&#35;", "<a@b.c>", "](", "**", "__", "~~", "|-|", "[!NOTE]", "* "],
]
texts = st.lists(st.sampled_from(TOKENS), max_size=12).map("".join).filter(str.strip)
examples = settings(max_examples=300, deadline=None, database=None)


def builder():
    info = ExtractorInfo(name="test", version="1", media_types=("text/plain",))
    return DocumentBuilder(Source(b"", "text/plain"), info)


def parsed(document):
    rendered = pyromark.html(to_markdown(document.build()), options=GFM)
    return html.fragment_fromstring(rendered.replace("<br>", "<br>\n"), create_parent="div")


def squeeze(text):
    return " ".join(text.split())


def words(element):
    return squeeze(element.text_content())


def tags(tree):
    return {element.tag for element in tree.iterdescendants()}


@seed(1)
@examples
@given(texts, st.sampled_from(["heading", "paragraph", "list_item", "quote", "code"]))
def test_any_text_stays_text(text, kind):
    document = builder()
    document.block(kind, text) if kind == "quote" else getattr(document, kind)(text)
    document.paragraph("end")
    tree = parsed(document)
    own = {
        "heading": {"h1"},
        "paragraph": set(),
        "list_item": {"ul", "li"},
        "quote": {"blockquote"},
        "code": {"pre", "code"},
    }
    assert words(tree) == squeeze(text) + " end"
    assert tags(tree) - {"p", "br"} == own[kind]


@seed(2)
@examples
@given(st.lists(st.lists(texts | st.just(""), min_size=2, max_size=2), min_size=1, max_size=3))
def test_any_cell_stays_in_its_place(rows):
    document = builder()
    document.table(rows, ["name", rows[0][0]])
    tree = parsed(document)
    expected = [[squeeze(cell) for cell in row] for row in [["name", rows[0][0]], *rows]]
    assert [[words(cell) for cell in row] for row in tree.iter("tr")] == expected
    assert tags(tree) <= {"table", "thead", "tbody", "tr", "th", "td", "br"}


@seed(3)
@examples
@given(texts | st.just(""), texts, texts | st.just(""), st.booleans())
def test_a_link_keeps_its_words_and_their_neighbours(before, label, after, in_table):
    document = builder()
    label = f"«{squeeze(label)}»"
    text = before + label + after
    block = document.table([[text]]) if in_table else document.paragraph(text)
    document.link("https://example.org/a_(b)?c=1&d;", label, block=block)
    tree = parsed(document)
    assert words(tree) == squeeze(text)
    links = [(words(link), link.get("href")) for link in tree.iter("a")]
    assert links == [(label, "https://example.org/a_(b)?c=1&d;")]


@seed(4)
@examples
@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([None, "1.", "2.", "3)", "10."]))))
def test_lists_keep_their_nesting_and_numbers(items):
    document, expected, levels = builder(), [], []
    for index, (level, marker) in enumerate(items):
        document.list_item(f"item{index}", level, marker)
        levels = [*(above for above in levels if above < level), level]
        expected.append((len(levels), marker and int(marker[:-1])))
    found = []
    for item in parsed(document).iter("li"):
        parent = item.getparent()
        number = int(parent.get("start", 1)) + parent.index(item) if parent.tag == "ol" else None
        found.append((len(list(item.iterancestors("ul", "ol"))), number))
    assert found == expected


@pytest.mark.parametrize(
    "text",
    [
        "snake_case_name and 2 * 3 * 4",
        "C:\\Users\\press costs $5 or $6 (see [3])",
        "a < b, c > d, x<5 & R&D",
        "#1 apple | pear! 5* ~10 kg",
        "-5 degrees",
        "3.5 tonnes at https://example.org/a_b?c=1&d=2",
    ],
)
def test_harmless_text_is_not_escaped(text):
    document = builder()
    document.paragraph(text)
    assert to_markdown(document.build()) == text + "\n"


def test_a_whole_document():
    document = builder()
    document.heading("Harvest")
    document.link("press.html", "press", block=document.paragraph("Impress the press.\nSoon."))
    document.list_item("Pick", marker="1.")
    document.list_item("Gently", level=2, marker="a)")
    document.list_item("Sort", marker="2.")
    document.heading("Deep", level=9)
    document.code("a = 1\n```", "python")
    document.block("note", "Weighed wet.")
    document.link("tree.png", "A tree", "image", document.block("image", "A tree"))
    assert to_markdown(document.build()) == (
        "# Harvest\n\nImpress the [press](press.html).  \nSoon.\n\n"
        "1. Pick\n   - a) Gently\n2. Sort\n\n###### Deep\n\n````python\na = 1\n```\n````\n\n"
        "> **Note:** Weighed wet.\n\n![A tree](tree.png)\n"
    )


def test_a_table_without_a_header_keeps_its_first_row_as_data():
    document = builder()
    document.table([["a|b", "one\ntwo"]])
    assert to_markdown(document.build()) == "|  |  |\n| --- | --- |\n| a\\|b | one<br>two |\n"


def test_header_rows_stack_into_one():
    document = builder()
    rows = [["", "Q1", "Q2"], ["Cox", "1", "2"]]
    spans = [Span(0, 0, rows=2), Span(0, 1, columns=2)]
    document.table(rows, ["Kind", "2025", ""], header_rows=1, spans=spans)
    assert to_markdown(document.build()).splitlines() == [
        "| Kind | 2025<br>Q1 | 2025<br>Q2 |",
        "| --- | --- | --- |",
        "| Cox | 1 | 2 |",
    ]


def test_scripts_and_words_that_are_not_there_make_no_link():
    document = builder()
    block = document.paragraph("Click here")
    document.link("JavaScript:go()", "Click", block=block)
    document.link("a.html", "elsewhere", block=block)
    document.link("b c.html", "here", block=block)
    assert to_markdown(document.build()) == "Click [here](b%20c.html)\n"


def test_a_rule_separates_slides():
    document = builder()
    document.list_item("One", locator=Locator(slide=1))
    document.list_item("Two", locator=Locator(slide=2))
    assert to_markdown(document.build()) == "- One\n\n---\n\n- Two\n"


def test_text_outside_blocks_is_kept():
    document = builder()
    document.heading("Title")
    outside = replace(document.build(), text="Title\n<b>loose</b>")
    assert to_markdown(outside) == "# Title\n\n\\<b>loose\\</b>\n"


def test_no_text_gives_no_markdown():
    assert to_markdown(builder().build()) == ""


def test_a_table_has_its_cells_as_they_are_shown():
    document = builder()
    header, name = ["Item", "Millions"], "Rope\tand\nnails"
    document.table([[name, "48200000"]], header, shown=[header, [name, "48.2"]])
    assert [words(cell) for cell in parsed(document).iter("td")] == ["Rope and nails", "48.2"]


def test_a_sparse_table_costs_only_its_filled_cells():
    document = builder()
    document.table([[""] * n + [f"*{n}*"] for n in range(400)], ["Item"])
    assert len(to_markdown(document.build())) < 15_000
    items = [words(item) for item in parsed(document).iter("li")]
    assert items[:2] == ["Row 1. Column 1: Item", "Row 2. Item: *0*"]
    assert items[-1] == "Row 401. Column 400: *399*"
