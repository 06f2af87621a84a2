"""Reading order, paragraphs, headings, lists and page furniture."""

from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kontextual_plugins.extractors.pdf.geometry import Box, Piece, Rules
from kontextual_plugins.extractors.pdf.layout import lay_out, texts_of
from kontextual_plugins.extractors.pdf.pages import Page
from kontextual_plugins.extractors.pdf.pieces import with_exponent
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


def test_broken_words_are_joined_and_compounds_are_not():
    broken = [
        "A well-kept cellar helps the fer-",
        "mentation along, and a well-",
        "kept press too.",
    ]
    assert read(pdf(lines(50, 300, broken))).document.text == (
        "A well-kept cellar helps the fermentation along, and a well-kept press too."
    )


def test_a_word_broken_between_pages_is_whole():
    result = read(pdf(text(50, 300, "Then comes the fer-"), text(50, 300, "mentation in oak.")))
    assert result.texts("paragraph") == ["Then comes the fermentation", "in oak."]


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


def page_with(pieces, plain="", rules=None):
    box = Box(0, 0, 600, 800)
    return Page(1, 0, box, plain, pieces, rules or Rules(), 0, [], [], box, [], [], [], 0)


def test_a_footnote_mark_is_not_one_more_digit():
    pieces = [Piece(50, 300, 67, 312, "450", 10), Piece(67, 299, 70, 306, "2", 6)]
    assert [part.text for part in lay_out(page_with(pieces))] == ["450²"]


@pytest.mark.parametrize(("y", "height", "expected"), [(299, 7, "450²"), (300, 12, "4502")])
def test_nor_is_a_mark_that_liteparse_gives_as_a_word_of_the_number(y, height, expected):
    words = [
        SimpleNamespace(text="450", y=300, height=12),
        SimpleNamespace(text="2", y=y, height=height),
    ]
    assert (
        with_exponent(Piece(50, 299, 70, 312, "4502", 10), SimpleNamespace(words=words)).text
        == expected
    )


@pytest.mark.parametrize(
    ("before", "mark", "rise", "after", "expected"),
    [
        ("450", "2", 4, "", "450²"),
        ("It is 450", "2", 3.3, " in all.", "It is 450² in all."),
        ("It is 10", "-3", 3.3, ", or less.", "It is 10⁻³, or less."),
        ("It rose in 2019.", "12", 3.3, " Then it fell.", "It rose in 2019.¹² Then it fell."),
        ("Not 4502 or 4503 but 450", "2", 3.3, " it is.", "Not 4502 or 4503 but 450² it is."),
        ("It is 101", "2", -1.5, " in all.", "It is 1012 in all."),
    ],
)
def test_nor_is_one_that_liteparse_runs_into_the_number(before, mark, rise, after, expected):
    content = (
        f"BT /plain 10 Tf 50 500 Td ({before}) Tj /plain 6.5 Tf {rise} Ts ({mark}) Tj "
        f"0 Ts /plain 10 Tf ({after}) Tj ET"
    )
    assert read(pdf(content)).document.text == expected


def test_nor_is_one_that_is_placed_and_scaled_by_its_own_matrix():
    mark = text(66.7, 296.5, "2", size=1, matrix="6.5 0 0 6.5")
    number = text(50, 300, "450", size=1, matrix="10 0 0 10")
    assert read(pdf(number + mark)).document.text == "450²"


def test_words_that_only_the_plain_text_has_are_kept():
    page = page_with([Piece(50, 300, 90, 310, "Placed", 10)], plain="Placed unplaced")
    assert [part.text for part in lay_out(page)] == ["Placed", "unplaced"]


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
    laid = [text for part in lay_out(page_with(pieces, rules=rules)) for text in texts_of(part)]
    assert Counter("".join(laid).replace("\n", "").replace(" ", "")) == Counter(
        "".join(word for *_, word in words).replace(" ", "")
    )
