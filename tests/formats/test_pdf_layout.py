"""Reading order, paragraphs, headings, lists and page furniture."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kontextual_plugins.reading.layout.blocks import lay_out
from kontextual_plugins.reading.layout.geometry import Box, Piece, Rules
from kontextual_plugins.reading.layout.page import Drawing, Page
from kontextual_plugins.reading.layout.parts import texts_of
from tests.formats.fixtures.pdf.drawing import lines, pdf, read, text

PICKING = [
    "Picking starts when the first sound apples",
    "drop, and it goes on for as long as the",
    "ground is dry enough for the trailer.",
]
PRESSING = [
    "Pressing follows within the week, since",
    "bruised fruit does not keep, and all the",
    "juice goes straight down to the cellar.",
]
WIDE = (
    "This line runs across the whole page, from the left margin and over the gutter to the right."
)


def test_columns_are_read_in_turn_between_what_spans_them():
    columns = lines(320, 330, PRESSING) + lines(50, 330, PICKING)
    result = read(pdf(text(50, 400, WIDE) + columns + text(50, 300, WIDE)))
    assert result.texts("paragraph") == [WIDE, " ".join(PICKING), " ".join(PRESSING), WIDE]


def test_three_columns_whose_lines_are_not_level():
    columns = [(30, 300, PICKING), (215, 306, PRESSING), (400, 303, PICKING)]
    result = read(pdf("".join(lines(x, y, texts, size=9) for x, y, texts in columns)))
    assert result.texts("paragraph") == [" ".join(texts) for *_, texts in columns]


@pytest.mark.parametrize(
    ("angle", "corner"), [(90, (484, 50)), (180, (362, 484)), (270, (320, 361))]
)
def test_a_turned_page_reads_as_an_upright_one(angle, corner):
    result = read(pdf(lines(50, 330, PICKING) + lines(320, 330, PRESSING), page=f"/Rotate {angle}"))
    assert result.texts("paragraph") == [" ".join(PICKING), " ".join(PRESSING)]
    assert result.document.blocks[0].locator.box[:2] == pytest.approx(corner, abs=3)


def test_text_down_the_margin_keeps_its_words_whole():
    tab = text(560, 300, "Starts with the first apples", matrix="0 -1 1 0")
    result = read(pdf(lines(50, 300, PICKING) + tab))
    assert result.texts("paragraph") == [" ".join(PICKING), "Starts with the first apples"]
    assert result.document.blocks[1].locator.box[:2] == pytest.approx((558, 300), abs=3)


def test_a_watermark_stays_out_of_the_sentences():
    mark = text(60, 360, "DRAFT", 50, matrix="0.7 0.7 -0.7 0.7")
    assert read(pdf(lines(50, 300, PICKING) + mark)).texts("paragraph") == [
        " ".join(PICKING),
        "DRAFT",
    ]


def test_an_indent_starts_a_paragraph_and_an_address_keeps_its_lines():
    address = ["Harbour Orchard", "1 Quay Lane"]
    content = lines(50, 300, PICKING) + text(65, 339, PRESSING[0]) + lines(50, 352, PRESSING[1:])
    assert read(pdf(content + lines(50, 420, address))).texts("paragraph") == [
        " ".join(PICKING),
        " ".join(PRESSING),
        "\n".join(address),
    ]


def test_a_paragraph_that_runs_over_a_column_is_one_block_with_both_places():
    result = read(
        pdf(lines(50, 300, PRESSING + PICKING[:2]) + lines(320, 300, PICKING[2:] + PRESSING))
    )
    (block,) = [block for block in result.document.blocks if block.locator.continued]
    assert " ".join(PICKING) in result.document.text_of(block)
    assert [round(place.box[0]) for place in (block.locator, *block.locator.continued)] == [50, 320]


def test_nothing_at_the_foot_or_head_of_a_page_lands_in_a_sentence():
    note = text(50, 770, "1 Bruised fruit is pressed on the same day.", 8)
    first = lines(50, 700, PICKING[:2]) + note + text(50, 810, "For staff only", 9)
    result = read(pdf(first, text(50, 40, "Orchard handbook") + lines(50, 90, PICKING[2:])))
    document = result.document
    assert [block.kind for block in document.blocks] == ["paragraph", "note", "footer", "header"]
    assert result.texts("paragraph") == [" ".join(PICKING)]
    locator = document.blocks[0].locator
    assert [place.page for place in (locator, *locator.continued)] == [1, 2]


def test_a_word_broken_between_pages_is_whole():
    first = lines(50, 300, [PICKING[0], "drop, and after that there comes the fer-"])
    assert read(pdf(first, text(50, 300, "mentation in oak."))).document.text.endswith(
        "the fermentation in oak."
    )


def test_a_finished_paragraph_does_not_run_on():
    result = read(pdf(lines(50, 700, PICKING), lines(50, 90, PRESSING)))
    assert result.texts("paragraph") == [" ".join(PICKING), " ".join(PRESSING)]


@pytest.mark.parametrize("x", [25, 330], ids=["left", "right"])
def test_line_numbers_stay_out_of_the_sentences(x):
    numbers = lines(x, 300, map(str, range(1, 7)))
    text = read(pdf(numbers + lines(50, 300, PICKING + PRESSING))).document.text
    assert text.split() == " ".join(PICKING + PRESSING).split()


def test_a_sidebar_of_short_lines_is_read_on_its_own():
    sidebar = "".join(
        text(330, 304 + 11 * i, word, 8)
        for i, word in enumerate(["Open", "daily", "until", "dusk"])
    )
    assert read(pdf(lines(50, 300, PICKING + PRESSING) + sidebar)).document.text.endswith(
        "Open daily until dusk"
    )


def test_all_that_a_page_says_is_not_its_header():
    assert read(pdf(*[text(50, 40, "Keep cool")] * 2)).texts("paragraph") == ["Keep cool"] * 2


def test_headings_rank_by_size_and_weight():
    content = (
        text(50, 200, "Orchard year", 20)
        + text(50, 240, "Autumn", 14)
        + text(50, 275, "Picking", font="bold")
        + lines(50, 300, PICKING)
        + text(50, 370, "Winter", 14)
        + lines(50, 400, PRESSING)
    )
    document = read(pdf(content)).document
    assert document.title == "Orchard year"
    assert [(section.heading, section.level) for section in document.sections] == [
        ("Orchard year", 1),
        ("Autumn", 2),
        ("Picking", 3),
        ("Winter", 2),
    ]


def headings(content):
    return [(section.heading, section.level) for section in read(pdf(content)).document.sections]


def test_numbering_gives_levels_where_the_style_does_not():
    titles = ["1 Autumn", "1.1 Picking", "1.1.1 Ladders", "2 Winter", "2.1 Pruning"]
    content = "".join(
        text(50, 150 + 90 * i, title, font="bold") + lines(50, 170 + 90 * i, PICKING)
        for i, title in enumerate(titles)
    )
    assert headings(content) == list(zip(titles, [1, 2, 3, 1, 2], strict=True))


def test_capitals_in_another_colour_head_a_section():
    title = f"q 0 0.3 0.8 rg {text(50, 280, 'LATE APPLES')} Q "
    assert headings(lines(50, 200, PICKING) + title + lines(50, 300, PRESSING)) == [
        ("LATE APPLES", 1)
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Figure 2. Yield by year",
        "Never leave the ladders out at night.",
        "Date: 1 May",
        "yield = trees x crop",
    ],
)
def test_not_every_bold_line_is_a_heading(line):
    assert (
        headings(
            lines(50, 200, PICKING) + text(50, 280, line, font="bold") + lines(50, 300, PRESSING)
        )
        == []
    )


def test_a_lone_page_has_a_header_and_keeps_its_title():
    content = text(50, 40, "Harbour Orchard", font="bold") + text(480, 40, "Autumn")
    result = read(pdf(content + text(50, 100, "Picking", 16) + lines(50, 130, PICKING)))
    assert (result.texts("header"), result.texts("heading")) == (
        ["Harbour Orchard Autumn"],
        ["Picking"],
    )


def test_lists_keep_their_numbers_and_nesting():
    items = [(50, "1. Wash the fruit"), (70, "• Twice if muddy"), (50, "2. Mill it")]
    content = "".join(text(x, 300 + 13 * i, item) for i, (x, item) in enumerate(items))
    result = read(pdf(content + text(50, 400, "* Not in frost")))
    assert result.document.text.split("\n") == [
        "1. Wash the fruit",
        "Twice if muddy",
        "2. Mill it",
        "",
        "* Not in frost",
    ]
    assert [(block.level, block.marker) for block in result.document.blocks[:3]] == [
        (1, "1."),
        (2, None),
        (1, "2."),
    ]


def test_a_table_that_a_program_prints_stays_code():
    printed = ["     A    B", "x  1.5  2.5", "y  3.5  4.5", "z  5.5  6.5"]
    result = read(pdf(lines(50, 250, PICKING) + lines(50, 300, printed, font="mono")))
    assert result.texts("code") == ["\n".join(printed)]


def test_code_keeps_its_spacing():
    code = ["if ripe:", "    pick()   # by hand", "", "press()"]
    assert read(pdf(lines(50, 300, code, font="mono"))).texts("code") == ["\n".join(code)]


def test_running_headers_and_page_numbers_are_furniture():
    def page(number, total):
        margins = text(50, 40, f"Orchard handbook {number}") + text(295, 810, str(number))
        return margins + lines(50, 300, PICKING) + text(50, 750, f"Crates today: {total}")

    result = read(pdf(page(1, 40), page(2, 75)))
    assert result.texts("header") == ["Orchard handbook 1", "Orchard handbook 2"]
    assert result.texts("footer") == ["1", "2"]
    assert "Crates today: 75" in result.texts("paragraph")


WORDS = ["12", "3.5", "Total", "and so", "Table 1.", "A line of prose that is long enough", "(a)"]
places = st.integers(1, 12)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(places, places, st.sampled_from(WORDS)), min_size=8, max_size=60),
    st.lists(st.tuples(places, places, places), max_size=14),
    st.lists(st.tuples(places, places, places), max_size=8),
)
def test_layout_neither_loses_nor_doubles_text(words, level, upright):
    pieces = [Piece(45 * x, 14 * y, 45 * x + 4 * len(w), 14 * y + 10, w, 10) for x, y, w in words]
    rules = Rules(
        [Box(45 * (a // 4), 14 * y - 2, 600 - 45 * (b // 4), 14 * y - 2) for y, a, b in level],
        [Box(45 * x - 3, 14 * (a // 3), 45 * x - 3, 190 - 14 * (b // 3)) for x, a, b in upright],
    )
    sheet = lay_out(Page(1, Box(0, 0, 600, 800), pieces, Drawing(rules)))
    laid = [text for part in sheet.parts for text in texts_of(part)]
    assert Counter("".join(laid).replace("\n", "").replace(" ", "")) == Counter(
        "".join(word for *_, word in words).replace(" ", "")
    )
