"""What all spreadsheet formats share, on one workbook that is saved in three of them."""

import pytest

from kontextual import Span
from kontextual.model.limits import Limits
from tests.formats.fixtures.sheets.build import book, grids, press, read, refusal, saved

every_format = pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
STOCK = [["Item", "Count"], ["Rope", 4], ["Nail", 90]]
STOCK_GRID = (["Item", "Count"], [["Rope", "4"], ["Nail", "90"]])
PRICES = [["Part", "Price"], ["Hinge", 2.5], ["Latch", 3]]
PRICES_GRID = (["Part", "Price"], [["Hinge", "2.5"], ["Latch", "3"]])


@every_format
def test_values_keep_their_precision_and_meaning(kind):
    lots, suppliers, long = grids(read(press(kind), kind))
    assert lots == (
        ["Lot", "Fruit", "Pressed", "Price", "Yield", "Check"],
        [
            ["00731", "Dabinett", "2025-10-06", "€12.50", "62.5%", "#DIV/0!"],
            ["00732", "Żółta 林檎", "2025-10-07T14:30:00", "-€1234.567", "70%", "ok"],
            ["00733", "", "06:15:00", "€3.00", "100%", "TRUE"],
        ],
    )
    assert suppliers == (["Supplier", "Crates"], [["Quay Field", "42"]])
    assert [text.rstrip(" x") for _, text in long[1]] == [
        f"{'Süß 果' if n % 2 else 'plain'} line {n}" for n in range(150)
    ]


@every_format
def test_every_block_has_its_place(kind):
    document = read(press(kind), kind).document
    assert [
        (b.kind, b.locator.sheet, b.locator.cells, b.locator.hidden) for b in document.blocks
    ] == [
        ("heading", "Press", None, False),
        ("header", "Press", None, False),
        ("heading", "Press", "A1", False),
        ("table", "Press", "A3:F6", False),
        ("table", "Press", "A9:B10", False),
        ("paragraph", "Press", None, False),
        ("comment", "Press", "D4", False),
        ("heading", "Old", None, True),
        ("paragraph", "Old", "A1", True),
        ("heading", "Long", None, False),
        ("table", "Long", "A1:B151", False),
    ]
    assert document.fields["sheets"][1] == {"name": "Old", "hidden": True}


@every_format
def test_what_lies_beside_the_cells(kind):
    result = read(press(kind), kind)
    document = result.document
    assert result.texts("paragraph") == ["Rinse the cloths daily", "Kept out of sight"]
    assert result.texts("comment") == ["Agreed in spring."]
    assert result.texts("header") == ["Members only"]
    assert [(link.target, link.text, link.block) for link in document.links] == [
        ("https://example.org/dabinett", "Dabinett", 3)
    ]
    assert document.tables[0].spans == (Span(2, 1, rows=2),)
    assert document.title == "Press records"
    assert document.fields["author"] == "Harbour Orchard Finance"
    assert (document.unsupported, document.confidence) == ((), 1)


@every_format
def test_a_file_cut_short_gives_what_is_left_or_is_corrupt(kind):
    result = read(press(kind)[:-1200], kind)
    assert grids(result) == grids(read(press(kind), kind))
    assert (result.warnings, result.document.confidence) == (["extraction.corrupt"], 0.7)
    assert refusal(press(kind)[:900], kind).code == "extraction.corrupt"


@every_format
def test_the_size_limit_holds_for_the_text_of_cells(kind):
    limits = Limits(max_expanded_size=10_000)
    assert refusal(press(kind), kind, limits=limits).code == "source.too_large"


def test_an_xls_file_with_a_password_says_so():
    # The record that follows the start of the workbook becomes the one that announces a password.
    data = press("xls").replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00", 1)
    assert refusal(data, "xls").code == "extraction.encrypted"


def test_a_title_names_the_table_below_it():
    result = read(saved(book(["Depot stock"], [], *STOCK, [], ["Counted in May"])))
    assert grids(result) == [STOCK_GRID]
    assert result.document.title == result.document.tables[0].name == "Depot stock"
    assert result.texts("paragraph") == ["Counted in May"]


def test_a_title_that_repeats_the_name_of_its_sheet_stands_once():
    assert read(saved(book(["Sheet"], *STOCK))).texts("heading") == ["Sheet"]


@pytest.mark.parametrize(
    "rows",
    [
        [*STOCK, [], *PRICES],
        [[*left, None, *right] for left, right in zip(STOCK, PRICES, strict=True)],
    ],
    ids=["stacked", "side by side"],
)
def test_several_tables_on_a_sheet(rows):
    assert grids(read(saved(book(*rows)))) == [STOCK_GRID, PRICES_GRID]


def test_spacer_rows_and_columns_do_not_divide_a_table():
    rows = [["Item", None, "Count"], ["Rope", None, 4], [], ["Nail", None, 90]]
    assert grids(read(saved(book(*rows)))) == [STOCK_GRID]


def test_merged_group_names_are_the_first_line_of_the_header():
    workbook = book(["Goods", "Sales"], ["Item", "May", "June", "July"], ["Rope", 1, 2, 3])
    workbook.active.merge_cells("B1:D1")
    (table,) = read(saved(workbook)).document.tables
    assert (table.header, table.header_rows) == (["Goods", "Sales", "", ""], 1)
    assert table.spans == (Span(0, 1, columns=3),)


def test_a_lone_cell_in_the_last_row_adds_no_rows():
    workbook = book(*STOCK)
    workbook.active["XFD1048576"] = "stray remark"
    result = read(saved(workbook))
    assert (grids(result), result.texts("paragraph")) == ([STOCK_GRID], ["stray remark"])


def test_a_printed_footer_stands_once_and_without_its_codes():
    workbook = book(*STOCK)
    for sheet in workbook.active, workbook.create_sheet():
        sheet.oddFooter.left.text = "&BCider && Perry"
        sheet.oddFooter.right.text = "Page &P of &N"
    result = read(saved(workbook))
    assert (result.texts("footer"), result.texts("heading")) == (["Cider & Perry"], ["Sheet"])
