"""No free office program saves xlsb, so these tests write its records, by their numbers."""

import struct

import pytest

from kontextual import Span
from tests.formats.fixtures.sheets.build import (
    grids,
    read,
    refusal,
    relationships,
    unzipped,
    zipped,
)

PLAIN, DATE, EURO = range(3)


def variable(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + variable(number >> 7)


def record(kind, *fields):
    """A field is a string, a number of four bytes, or bytes."""
    data = b""
    for field in fields:
        if isinstance(field, str):
            field = struct.pack("<I", len(field)) + field.encode("utf-16-le")
        data += struct.pack("<i", field) if isinstance(field, int) else field
    return variable(kind) + variable(len(data)) + data


def row(number, *cells):
    return record(0, number, bytes(13)) + b"".join(cells)


def style(format_id):
    return record(47, struct.pack("<HH", 0, format_id), bytes(12))


def xlsb(sheet, comments=b"", from_1904=False, hidden=False):
    return zipped(
        {
            "_rels/.rels": relationships(officeDocument="xl/workbook.bin"),
            "xl/workbook.bin": record(153, int(from_1904), 0, "")
            + record(156, int(hidden), 1, "worksheet", "Press"),
            "xl/_rels/workbook.bin.rels": relationships(
                worksheet="sheet.bin", styles="styles.bin", sharedStrings="strings.bin"
            ),
            "xl/styles.bin": record(44, struct.pack("<H", 164), '"€"0.00')
            + style(9)
            + record(617, 3)
            + b"".join(map(style, (0, 14, 164))),
            "xl/strings.bin": record(19, b"\0", "Żółta 林檎" * 20),
            "xl/sheet.bin": sheet,
            "xl/_rels/sheet.bin.rels": relationships(
                hyperlink="https://example.org/", comments="comments.bin"
            ),
            "xl/comments.bin": comments,
        }
    )


@pytest.mark.parametrize(
    ("kind", "style_index", "value", "expected"),
    [
        (2, PLAIN, -42 << 2 | 2, "-42"),
        (2, EURO, 1250 << 2 | 3, "€12.50"),
        (3, PLAIN, b"\x07", "#DIV/0!"),
        (4, PLAIN, b"\x01", "TRUE"),
        (5, DATE, struct.pack("<d", 45688), "2025-01-31"),
        (6, PLAIN, "00731", "00731"),
        (7, PLAIN, 0, "Żółta 林檎" * 20),
        (8, PLAIN, "ok", "ok"),
        (9, PLAIN, struct.pack("<d", 0.25), "0.25"),
    ],
)
def test_each_kind_of_cell(kind, style_index, value, expected):
    result = read(xlsb(row(4, record(kind, 2, style_index, value))), "xlsb")
    assert result.texts("paragraph") == [expected]
    assert result.document.blocks[1].locator.cells == "C5"


def test_the_1904_date_system():
    data = xlsb(row(0, record(5, 0, DATE, struct.pack("<d", 44226))), from_1904=True)
    assert read(data, "xlsb").texts("paragraph") == ["2025-01-31"]


def test_a_hidden_sheet_with_merges_links_and_comments():
    sheet = (
        row(0, record(6, 0, PLAIN, "Fruit"), record(17, PLAIN, "Bins"))
        + row(1, record(6, 0, PLAIN, "Katy"), record(13, PLAIN, 4 << 2 | 2))
        + row(2, record(2, 1, PLAIN, 5 << 2 | 2))
        + record(176, 1, 2, 0, 0)
        + record(494, 1, 1, 0, 0, "hyperlink", "katy", "", "")
    )
    comments = record(632, "Ann") + record(635, 0, 1, 1, 1, 1) + record(637, b"\0", "Too low?")
    result = read(xlsb(sheet, comments, hidden=True), "xlsb")
    document = result.document
    assert grids(result) == [(["Fruit", "Bins"], [["Katy", "4"], ["", "5"]])]
    assert document.tables[0].spans == (Span(1, 0, rows=2),)
    assert [link.target for link in document.links] == ["https://example.org/#katy"]
    assert result.texts("comment") == ["Ann: Too low?"]
    assert all(block.locator.hidden for block in document.blocks)


def test_a_record_cut_short_is_corrupt():
    data = xlsb(row(0, record(6, 0, PLAIN, "Fruit"))[:-3])
    assert refusal(data, "xlsb").code == "extraction.corrupt"


def test_hidden_rows_and_columns_and_marked_text():
    def font(flags, script):
        return record(43, struct.pack("<4H13x", 220, flags, 400, script), "Arial")

    changes = struct.pack("<I2H", 1, 2, 1)
    sheet = (
        record(60, 1, 1, 0, 0, b"\1\0")
        + row(0, record(6, 0, 0, "Area"), record(62, 1, 0, b"\1", "m 2", changes))
        + record(0, 1, 0, b"\0\0\0\x10")
        + record(6, 0, 1, "Barn")
        + record(5, 1, 0, struct.pack("<d", 45))
    )
    members = unzipped(xlsb(sheet))
    struck = record(47, struct.pack("<3H", 0, 0, 2))
    members["xl/styles.bin"] = font(0, 0) + font(0, 1) + font(8, 0) + style(0) + struck
    (table,) = read(zipped(members), "xlsb").document.tables
    assert (table.header, table.rows) == (["Area", "m ²"], [["~~Barn~~", "45"]])
    assert (table.hidden_rows, table.hidden_columns) == ((0,), (1,))


@pytest.mark.parametrize("kind", [2, 3, 4, 5, 6, 7, 16, 176, 494])
def test_a_record_that_is_too_short_costs_only_itself(kind):
    result = read(xlsb(row(0, record(6, 0, PLAIN, "Fruit"), record(kind, 1, PLAIN))), "xlsb")
    assert (result.texts("paragraph"), result.warnings) == (["Fruit"], ["extraction.corrupt"])
