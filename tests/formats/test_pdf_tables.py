"""Tables however they are drawn, and things that only look like tables."""

import pytest

from kontextual import Span
from tests.formats.fixtures.pdf.drawing import across, down, fill, lines, pdf, read, rows, text

YIELD = [
    ["Variety", "Trees", "Yield (kg)"],
    ["Dabinett", "240", "14 400"],
    ["Kingston Black", "170", ""],
    ["Bramley", "70", "7 350"],
]
XS = [55, 205, 305]
LEVELS = [287 + 18 * i for i in range(5)]
DRAWINGS = {
    "grid": across(50, 400, LEVELS) + down(287, 359, [50, 200, 300, 400]),
    "inner lines only": across(50, 400, LEVELS[1:-1]) + down(287, 359, [200, 300]),
    "one upright": across(50, 400, LEVELS) + down(287, 359, [200]),
    "header box": across(50, 400, [287, 305, 359]) + down(287, 305, [50, 200, 300, 400]),
    "three rules": across(50, 400, [287, 305, 359]),
    "stripes": fill(50, 305, 400, 323) + fill(50, 341, 400, 359),
    "frame": across(50, 400, [287, 359]) + down(287, 359, [50, 400]),
    "nothing": "",
}


def tables(content, **options):
    document = read(pdf(content, **options)).document
    return [[table.header, *table.rows] for table in document.tables]


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_a_table_reads_the_same_however_it_is_ruled(drawing):
    assert tables(DRAWINGS[drawing] + rows(XS, 300, YIELD)) == [YIELD]


def test_a_table_on_a_turned_page():
    assert tables(DRAWINGS["grid"] + rows(XS, 300, YIELD), page="/Rotate 90") == [YIELD]


def test_a_table_stands_once_between_its_caption_and_what_follows():
    around = text(50, 275, "Table 1. Yield") + text(50, 390, "All was pressed.")
    document = read(pdf(around + DRAWINGS["grid"] + rows(XS, 300, YIELD))).document
    assert [block.kind for block in document.blocks] == ["caption", "table", "paragraph"]
    assert document.text.count("Dabinett") == 1


def test_a_title_inside_the_frame_is_no_row():
    frame = across(50, 400, [269]) + down(269, 287, [50, 400]) + text(55, 282, "Table 1. Yield")
    assert tables(frame + DRAWINGS["grid"] + rows(XS, 300, YIELD)) == [YIELD]


def test_merged_cells_stand_once_with_their_extent():
    grid = across(50, 400, [287, 323, 341, 359]) + across(200, 400, [305])
    grid += down(287, 359, [50, 200, 400]) + down(305, 359, [300])
    cells = text(55, 309, "Variety") + text(288, 300, "Yield")
    cells += rows(XS, 318, [["", "2023", "2024"], ["Dabinett", "12", "14"], ["Bramley", "8", "7"]])
    (table,) = read(pdf(grid + cells)).document.tables
    assert (table.header, table.header_rows) == (["Variety", "Yield", ""], 1)
    assert table.rows == [["", "2023", "2024"], ["Dabinett", "12", "14"], ["Bramley", "8", "7"]]
    assert set(table.spans) == {Span(0, 0, rows=2), Span(0, 1, columns=2)}


def test_an_underline_shows_which_columns_a_heading_covers():
    ruling = across(50, 400, [269, 305, 359]) + across(200, 380, [287])
    (table,) = read(pdf(ruling + text(265, 282, "Crop") + rows(XS, 300, YIELD))).document.tables
    assert [table.header, table.rows[0]] == [["Variety", "Crop", ""], ["", "Trees", "Yield (kg)"]]
    assert Span(0, 1, columns=2) in table.spans


def test_wrapped_cells_stay_in_their_row():
    wrapped = [
        ["Task", "Days", "Remark"],
        ["Pruning of the", "12", "Before the sap"],
        ["oldest trees", "", "rises"],
        ["Grafting", "3", "In April"],
        ["Mowing", "9", "Twice"],
    ]
    (table,) = tables(rows(XS, 300, wrapped, pitch=13))
    assert table[1:3] == [["Pruning of the oldest trees", "12", "Before the sap rises"], wrapped[3]]


def test_labels_outside_the_row_lines_keep_their_rows():
    grid = across(50, 400, [287, 305, 345]) + across(200, 400, [318, 331])
    cells = rows(XS, 300, YIELD[:1]) + rows(XS, 315, YIELD[1:], pitch=13)
    assert tables(grid + down(287, 345, [200, 300, 400]) + cells) == [YIELD]


def test_a_typed_table_with_leader_dots():
    typed = [
        "Variety          Trees   Yield",
        "------------------------------",
        "Dabinett ....... 1,240  14,400",
        "Bramley ........ 1,070 107,350",
        "Discovery ......    35   2,100",
    ]
    assert tables(lines(50, 300, typed, font="mono")) == [
        [
            ["Variety", "Trees", "Yield"],
            ["Dabinett", "1,240", "14,400"],
            ["Bramley", "1,070", "107,350"],
            ["Discovery", "35", "2,100"],
        ]
    ]


def test_two_tables_in_a_row_stay_two():
    prices = [["Cider", "Size", "Price", "Stock"], *[["Dry", "750", "4.20", "96"]] * 3]
    content = rows(XS, 300, YIELD) + text(55, 372, "Prices follow.")
    assert tables(content + rows([55, 140, 260, 380], 390, prices)) == [YIELD, prices]


def test_a_table_in_one_of_two_columns():
    prose = ["the orchard lies on a slope above the quay"] * 12
    left = lines(50, 240, prose[:3]) + rows([50, 140, 200], 300, YIELD) + lines(50, 390, prose[:3])
    assert tables(left + lines(320, 240, prose)) == [YIELD]


def test_a_numbered_list_is_no_table():
    steps = [["1.", "Wash the fruit"], ["2.", "Mill it"], ["3.", "Press it"], ["4.", "Rack it"]]
    result = read(pdf(rows([50, 85], 300, steps)))
    assert result.texts("list_item") == [" ".join(step) for step in steps]


def test_a_bar_chart_is_no_table():
    frame = across(80, 380, range(300, 401, 25)) + down(300, 400, [80, 380])
    bars = [(100, 330), (170, 355), (240, 310), (310, 380)]
    frame += "".join(fill(x, y, x + 40, 400) + text(x + 14, y - 3, str(400 - y)) for x, y in bars)
    assert tables(frame) == []
