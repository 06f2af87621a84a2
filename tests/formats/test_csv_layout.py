"""What a CSV file's rows become: titles, headers, tables and notes."""

import pytest

from kontextual_plugins.extractors.delimited import Delimited
from tests.formats.support import extract

TABLE = "Item,Count,Aisle\nRope,4,C\nNail,90,D\n"
GRID = (["Item", "Count", "Aisle"], [["Rope", "4", "C"], ["Nail", "90", "D"]])


def read(text):
    return extract(Delimited(), text)


def grids(result):
    return [(table.header, table.rows) for table in result.document.tables]


def test_columns_are_typed_and_cells_stay_as_typed():
    rows = [
        ["00731", "4", "3,75", "31.01.2025", "TRUE", "NA"],
        ["00732", "", "1.234,5", "01.02.2025", "false", "ripe"],
    ]
    document = read("\n".join(["Lot;Bins;Price;Day;Paid;Note", *map(";".join, rows)])).document
    (table,) = document.tables
    assert [column.type for column in table.columns] == [
        *("text", "integer", "number", "date", "boolean", "text")
    ]
    assert (table.rows, table.sample(1), table.row_count) == (rows, rows[:1], 2)
    assert document.fields == {"row_count": 2, "column_count": 6}


def test_addresses_in_cells_are_links():
    document = read("a,b\n1,See https://example.org/a.\n2,https://example.org/a").document
    assert [(link.target, link.block) for link in document.links] == [("https://example.org/a", 0)]


@pytest.mark.parametrize(
    ("above", "title"),
    [
        ("Depot stock\n", "Depot stock"),
        ("Depot stock,,\n,,\n", "Depot stock"),
        ("\n\nDepot stock\nAs counted\n\n", "Depot stock"),
        ("Stock, March\n", "Stock, March"),
        ("# counted by Ann, Bo\n", None),
        ("~~~~~~\n", None),
    ],
)
def test_lines_above_the_header_are_not_part_of_the_table(above, title):
    result = read(above + TABLE)
    assert (grids(result), result.document.title) == ([GRID], title)
    assert above.strip(",\n") in result.document.text.replace("\n\n", "\n")


def test_a_title_above_a_single_column():
    result = read("Stock list\n\nItem\nRope\nNail\n")
    assert grids(result) == [(["Item"], [["Rope"], ["Nail"]])]
    assert result.document.title == "Stock list"


def test_labelled_values_above_the_header_are_a_table_of_their_own():
    result = read("Account:,4711\nPeriod:,March\n" + TABLE)
    assert grids(result) == [(None, [["Account:", "4711"], ["Period:", "March"]]), GRID]


@pytest.mark.parametrize("gap", ["\n", ",,\n", " \n\n"])
def test_empty_rows_are_left_out(gap):
    assert grids(read(TABLE.replace("\n", "\n" + gap))) == [GRID]


def test_short_rows_are_padded():
    assert grids(read("a,b,c\nx,2\ny,5,6\nz\n")) == [
        (["a", "b", "c"], [["x", "2", ""], ["y", "5", "6"], ["z", "", ""]])
    ]


def test_a_second_table_has_its_own_header_and_lines():
    result = read(TABLE + "\nPrices\nItem,Price\nRope,2.50\n")
    assert grids(result) == [GRID, (["Item", "Price"], [["Rope", "2.50"]])]
    assert result.document.tables[1].name == "Prices"
    assert [block.locator.lines for block in result.document.blocks] == [(1, 3), (5, 5), (6, 7)]


@pytest.mark.parametrize("below", ["(2 rows)", "\nCounted by Ann", "\nSource: Ann, Bo"])
def test_a_remark_below_the_table_is_a_paragraph(below):
    result = read("id,name\n1,Ann\n2,Bo\n" + below)
    assert grids(result) == [(["id", "name"], [["1", "Ann"], ["2", "Bo"]])]
    assert result.texts("paragraph") == [below.strip()]


@pytest.mark.parametrize(
    ("text", "header", "further_lines"),
    [
        ("Ann,4\nBo,5\n", None, 0),
        ("Ann,1999\nBo,2004\nCy,2011\n", None, 0),
        ("Name,Team\nAnn,Press\n", ["Name", "Team"], 0),
        ("Name,Team\n", ["Name", "Team"], 0),
        ("Region,2024\nNorth,10\nSouth,30\n", ["Region", "2024"], 0),
        ("Region,2023,2024\nNorth,1,2\n", ["Region", "2023", "2024"], 0),
        ("Depth,Mass\nm,kg\n1,2\n3,4\n", ["Depth", "Mass"], 1),
        (",Sales,\nItem,May,June\nRope,1,2\nNail,3,4\n", ["Item", "May", "June"], 0),
        ("In,,Out,\nX,Y,X,Y\n1,2,3,4\n5,6,7,8\n", ["In", "", "Out", ""], 1),
        ("id,name\n# counted in May\n1,Ann\n2,Bo\n3,Cy\n", ["id", "name"], 0),
    ],
)
def test_the_header_is_told_from_data(text, header, further_lines):
    (table,) = read(text).document.tables
    assert (table.header, table.header_rows) == (header, further_lines)


def test_a_file_of_delimiters_is_empty():
    assert read(",,\n\n,,\n").document.blocks == ()
