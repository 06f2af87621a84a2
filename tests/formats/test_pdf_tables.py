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


def test_a_chart_whose_labels_line_up_is_no_table():
    scale = "".join(text(50, 303 + 25 * i, f"{50 - 10 * i}") for i in range(5))
    values = rows([100, 170, 240, 310], 315, [["41", "38", "44", "40"]] * 3, pitch=30)
    grid = across(70, 380, range(300, 401, 25)) + down(300, 400, range(70, 381, 77))
    document = read(pdf(scale + grid + values)).document
    assert (document.tables, document.text.count("44")) == ((), 3)


ENTRIES = [["Planting", "3"], ["Pruning", "11"], ["Picking", "12"], ["Pressing", "40"]]


@pytest.mark.parametrize("drawing", ["", across(50, 400, LEVELS) + down(287, 359, [300])])
def test_a_table_of_contents_is_a_list(drawing):
    result = read(pdf(drawing + rows([55, 380], 300, ENTRIES)))
    assert result.texts("list_item") == [" ".join(entry) for entry in ENTRIES]


def test_sorted_amounts_under_a_heading_are_no_contents():
    table = [["Task", "Days"], *ENTRIES]
    assert tables(rows([55, 380], 300, table)) == [table]


def test_a_worksheet_is_a_table_though_it_is_not_filled_in():
    sheet = [YIELD[0], *([row[0], "", ""] for row in YIELD[1:])]
    assert tables(DRAWINGS["grid"] + rows(XS, 300, sheet)) == [sheet]


def test_cells_of_long_sentences_need_no_rules():
    table = [
        [f"{task} is done by the whole crew", "and takes most of a working week"]
        for task in ("Planting", "Pruning", "Picking", "Pressing")
    ]
    content = "".join(
        lines(x, 300 + 40 * i, cell) for i, cell in enumerate(table) for x in (50, 300)
    )
    assert tables(content) == [[[" ".join(cell)] * 2 for cell in table]]


def test_a_watermark_lands_in_no_cell():
    mark = text(190, 350, "DRAFT", 30, matrix="0.8 0.6 -0.6 0.8")
    assert tables(DRAWINGS["grid"] + rows(XS, 300, YIELD) + mark) == [YIELD]


@pytest.mark.parametrize(
    "drawing", ["", across(50, 400, [240, *LEVELS[1:]]) + down(240, 359, [50, 200, 300, 400])]
)
def test_turned_column_headings_head_their_columns(drawing):
    turned = "".join(
        text(x + 10, 301, name, matrix="0 1 -1 0")
        for x, name in zip(XS[1:], YIELD[0][1:], strict=True)
    )
    assert tables(drawing + text(55, 275, "Variety") + turned + rows(XS, 318, YIELD[1:])) == [YIELD]


def test_the_last_row_keeps_its_second_line():
    table = [
        ["Day", "Paid to", "Sum"],
        ["Mon", "Cooper", "12"],
        ["Tue", "Smith", "8"],
        ["Wed", "Harbour", "30"],
    ]
    (found,) = tables(rows(XS, 300, table) + text(205, 366, "Rope Works"))
    assert found[-1] == ["Wed", "Harbour Rope Works", "30"]


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("repeated", [True, False])
def test_a_table_and_its_row_run_over_a_page(ruled, repeated):
    def part(top, table, number):
        levels = [top - 13 + 18 * i for i in range(len(table) + 1)]
        grid = across(50, 400, levels) + down(levels[0], levels[-1], [50, 150, 300, 400])
        return grid * ruled + rows([55, 155, 305], top, table) + text(295, 815, number)

    head = ["Tree", "Finding", "Days"]
    first = [head, ["A1", "Sound", "0"], ["A2", "Canker", "2"], ["A3", "The lowest bough has", "5"]]
    second = [head] * repeated + [["", "split in the gale", ""], ["A4", "Sound", "0"]]
    document = read(pdf(part(700, first, "1"), part(100, second, "2"))).document
    (table,) = document.tables
    assert table.rows[2:] == [["A3", "The lowest bough has split in the gale", "5"], second[-1]]
    assert [place.page for place in document.blocks[table.block].locator.continued] == [2]


def test_a_table_with_its_own_caption_starts_anew_on_the_next_page():
    second = text(55, 80, "Table 2. Last year") + rows(XS, 100, YIELD)
    assert len(read(pdf(rows(XS, 700, YIELD), second)).document.tables) == 2


def test_a_long_cell_does_not_end_its_table():
    long = ["The lowest bough has"] + ["split along its length and"] * 14 + ["must come off"]
    content = rows(XS, 300, [["Tree", "Finding", "Days"], ["A1", "Sound", "1"], ["A2", "", "2"]])
    rest = [["A3", "Sound", "3"], ["A4", "Canker", "4"], ["A5", "Sound", "5"]]
    (table,) = tables(content + lines(205, 336, long, size=8) + rows(XS, 550, rest))
    assert table[2:] == [["A2", " ".join(long), "2"], *rest]
