import datetime

import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from openpyxl.worksheet.table import Table

from kontextual_plugins.reading.ooxml.names import MC
from kontextual_plugins.reading.package import OLE_SIGNATURE
from tests.formats.fixtures.sheets.build import (
    EXTRACTORS,
    MAIN,
    RELATIONSHIPS,
    book,
    grids,
    press,
    raw_xlsx,
    read,
    refusal,
    relationships,
    saved,
    unzipped,
    zipped,
)

ONE_CELL = '<row r="1"><c r="A1"><v>7</v></c></row>'


def edited(data, *changes):
    members = unzipped(data)
    for old, new in changes:
        assert any(old.encode() in part for part in members.values())
        members = {name: part.replace(old.encode(), new.encode()) for name, part in members.items()}
    return zipped(members)


@pytest.mark.parametrize(
    "changes",
    [
        [("<sheetData>", "<sheetData><!-- The fast path declines this. -->")],
        [('<c r="', '<c  r="'), ("</v>", "</v>\n")],
        [('s="0" t="s"', 't="s" s="0"')],
        [
            (MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main"),
            (RELATIONSHIPS, "http://purl.oclc.org/ooxml/officeDocument/relationships"),
        ],
    ],
    ids=["comment", "spaces", "attribute order", "strict"],
)
def test_any_spelling_of_the_xml_gives_the_same_document(changes):
    usual, other = read(press("xlsx")).document, read(edited(press("xlsx"), *changes)).document
    assert (other.text, other.blocks, other.tables) == (usual.text, usual.blocks, usual.tables)


@pytest.mark.parametrize("media_type", EXTRACTORS["xlsx"].info.media_types)
def test_templates_and_macro_workbooks_are_read_and_macros_listed(media_type):
    data = raw_xlsx(ONE_CELL, of_workbook={"vbaProject": b"code"})
    document = read(data, media_type=media_type).document
    assert document.text == "Sheet\n\n7"
    assert ([found.kind for found in document.unsupported], document.confidence) == (["macro"], 0.9)


@pytest.mark.parametrize("address", [' r="{}2"', ""])
def test_a_wrong_declared_size_is_ignored(address):
    cells = "".join(f"<c{address.format(c)}><v>{n}</v></c>" for n, c in enumerate("AB"))
    data = raw_xlsx(f'<row r="2">{cells}</row>', before='<dimension ref="A1"/>')
    assert grids(read(data)) == [(None, [["0", "1"]])]


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("iso_dates", [False, True])
def test_both_date_systems(epoch, iso_dates):
    workbook = book([datetime.date(2025, 1, 31), datetime.datetime(2025, 1, 31, 8, 30)])
    workbook.epoch, workbook.iso_dates = epoch, iso_dates
    assert grids(read(saved(workbook))) == [(None, [["2025-01-31", "2025-01-31T08:30:00"]])]


def test_a_formula_without_a_result_stands_as_text_and_is_reported():
    result = read(saved(book(["Count", "Twice"], [4, "=A2*2"])))
    assert grids(result) == [(["Count", "Twice"], [["4", "=A2*2"]])]
    (found,) = result.document.unsupported
    assert (found.code, found.locator.cells) == ("extraction.formula_uncalculated", "B2")
    assert (result.warnings, result.document.confidence) == ([found.code], 0.7)


def test_the_zero_that_a_library_stores_is_no_result():
    data = edited(saved(book([4, "=A1*2"])), ("<v></v>", "<v>0</v>"))
    assert grids(read(data)) == [(None, [["4", "=A1*2"]])]


def test_a_shared_formula_is_moved_to_each_of_its_cells():
    data = raw_xlsx(
        '<row r="1"><c r="A1"><f t="shared" ref="A1:B1" si="0">A9*2</f><v>8</v></c>'
        '<c r="B1"><f t="shared" si="0"/></c></row>'
    )
    assert grids(read(data)) == [(None, [["8", "=B9*2"]])]


def test_rich_text_is_joined_without_its_reading_aids():
    strings = "<si><r><t>林</t></r><r><t>檎_x000D_&amp;</t></r><rPh><t>りんご</t></rPh></si>"
    data = raw_xlsx('<row r="1"><c r="A1" t="s"><v>0</v></c></row>', strings=strings)
    assert read(data).texts("paragraph") == ["林檎\n&"]


@pytest.mark.parametrize("around", ["{}", 'IF(B1="",{},"")'])
def test_a_link_formula_is_a_link(around):
    formula = around.format('HYPERLINK("https://example.org/?a&amp;b", "Shop")')
    data = raw_xlsx(f'<row r="1"><c r="A1" t="str"><f>{formula}</f><v>Shop</v></c></row>')
    (link,) = read(data).document.links
    assert (link.target, link.text) == ("https://example.org/?a&b", "Shop")


def test_declared_tables_are_apart_even_where_they_touch():
    workbook = book(["Item", "Count", "Part", "Price"], ["Rope", 4, "Hinge", 2.5])
    workbook.active.add_table(Table(displayName="Stock", ref="A1:B2"))
    workbook.active.add_table(Table(displayName="Prices", ref="C1:D2"))
    assert [(table.name, table.rows) for table in read(saved(workbook)).document.tables] == [
        ("Stock", [["Rope", "4"]]),
        ("Prices", [["Hinge", "2.5"]]),
    ]


def test_a_chart_gives_its_title():
    workbook, chart = book([1], [2]), BarChart()
    chart.title = "Bins picked"
    chart.add_data(Reference(workbook.active, range_string="Sheet!A1:A2"))
    workbook.create_chartsheet("Chart").add_chart(chart)
    assert read(saved(workbook)).texts("caption") == ["Bins picked"]


@pytest.mark.parametrize("text", ["Too low?", "Ann:\nToo low?"])
def test_a_comment_names_its_author_once(text):
    workbook = book([7])
    workbook.active["A1"].comment = Comment(text, "Ann")
    assert read(saved(workbook)).texts("comment") == ["Ann: Too low?"]


def test_a_thread_replaces_its_copy_for_older_programs():
    data = raw_xlsx(
        ONE_CELL,
        of_workbook={"person": '<people><person id="1" displayName="Ann"/></people>'},
        of_sheet={
            "comments": f'<comments xmlns="{MAIN}"><comment ref="A1"><text><t>Copy</t></text>'
            "</comment></comments>",
            "threadedComment": '<posts><post ref="A1" personId="1"><text>Why?</text></post>'
            '<post ref="A1"><text>Hail.</text></post></posts>',
        },
    )
    assert read(data).texts("comment") == ["Ann: Why?", "Hail."]


def test_a_damaged_comment_part_costs_only_itself():
    document = read(raw_xlsx(ONE_CELL, of_sheet={"comments": "<cut"})).document
    assert document.text == "Sheet\n\n7"
    assert [found.kind for found in document.unsupported] == ["damage"]


def test_sheets_are_found_when_the_list_of_them_is_lost():
    members = unzipped(press("xlsx")) | {"xl/workbook.xml": bytes(99)}
    result = read(zipped(members))
    assert (grids(result), result.warnings) == (grids(read(press("xlsx"))), ["extraction.corrupt"])


def test_a_missing_sheet_is_listed():
    members = unzipped(press("xlsx"))
    del members["xl/worksheets/sheet2.xml"]
    (found,) = read(zipped(members)).document.unsupported
    assert found.message == "The sheet Old is missing from the file."


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="2"><c r="A2" t="s"><v>5</v></c></row>',
        '<row r="2"><c r="?"><v>5</v></c></row>',
        '<row r="2"><c r="A2"><v></c></row>',
    ],
    ids=["missing string", "bad address", "bad XML"],
)
def test_damaged_cells_cost_only_themselves(rows):
    result = read(raw_xlsx(ONE_CELL + rows))
    assert (result.document.text, result.warnings) == ("Sheet\n\n7", ["extraction.corrupt"])
    assert refusal(raw_xlsx(rows)).code == "extraction.corrupt"


@pytest.mark.parametrize("fallback", ['<mc:Fallback><xf numFmtId="0"/></mc:Fallback>', ""])
def test_a_style_with_alternatives_counts_once(fallback):
    styles = (
        f'<styleSheet xmlns="{MAIN}" xmlns:hs="urn:other" xmlns:mc="{MC[1:-1]}"><cellXfs><xf/>'
        f'<mc:AlternateContent><mc:Choice Requires="hs"><xf numFmtId="0"/></mc:Choice>{fallback}'
        '</mc:AlternateContent><xf numFmtId="14"/></cellXfs></styleSheet>'
    )
    rows = '<row r="1"><c r="A1" s="1"><v>45000</v></c><c r="B1" s="2"><v>45000</v></c></row>'
    result = read(raw_xlsx(rows, of_workbook={"styles": styles}))
    assert grids(result) == [(None, [["45000", "2023-03-15"]])]


def test_entities_are_refused():
    data = raw_xlsx(ONE_CELL, strings="<si><t>&e;</t></si>")
    data = edited(data, ("<sst", '<!DOCTYPE sst [<!ENTITY e "text">]><sst'))
    assert "DOCTYPE" in refusal(data).message


def test_a_password_is_named_as_the_cause():
    data = OLE_SIGNATURE + "EncryptedPackage".encode("utf-16-le")
    assert refusal(data).code == "extraction.encrypted"


def test_a_sheet_of_several_chunks_is_read_whole():
    row = '<row r="{0}"><c r="A{0}"><v>{0}</v></c><c r="B{0}"><v>0.5</v></c></row>'
    data = raw_xlsx("".join(map(row.format, range(1, 30_001))))
    assert grids(read(data)) == [(None, [[str(n), "0.5"] for n in range(1, 30_001)])]


def test_scattered_cells_are_refused_before_they_fill_the_memory():
    workbook = book()
    for number in range(1, 7000):
        workbook.active.cell(number, number, "x")
    assert refusal(saved(workbook)).code == "source.too_large"


def test_an_embedded_file_becomes_a_child():
    (child,) = read(raw_xlsx(ONE_CELL, of_sheet={"package": press("xlsx")})).attachments
    assert child.data == press("xlsx")


def test_a_picture_is_listed_and_gives_its_alt_text():
    drawing = (
        f'<wsDr xmlns:r="{RELATIONSHIPS}"><oneCellAnchor><pic>'
        '<cNvPr descr="The new press"/><blip r:embed="image"/></pic></oneCellAnchor></wsDr>'
    )
    members = unzipped(raw_xlsx(ONE_CELL, of_sheet={"drawing": drawing}))
    members["xl/_rels/drawing.rels"] = relationships(image="press.png")
    result = read(zipped(members))
    assert result.texts("image") == ["The new press"]
    assert [(u.kind, u.locator.sheet) for u in result.document.unsupported] == [("image", "Sheet")]


@pytest.mark.parametrize(("address", "index"), [("B1", -1), ("B1", 1), ("B", 0), ("$B$1", 0)])
def test_a_cell_with_a_wrong_address_or_text_is_lost_with_a_warning(address, index):
    cells = f'<c r="A1"><v>7</v></c><c r="{address}" t="s"><v>{index}</v></c>'
    result = read(raw_xlsx(f'<row r="1">{cells}</row>', strings="<si><t>Cox</t></si>"))
    assert (result.texts("paragraph"), result.warnings) == (["7"], ["extraction.corrupt"])
