"""One workbook of number formats, marked text and hidden cells, saved in every format."""

from pathlib import Path

import pytest

from kontextual import Workspace
from tests.formats.fixtures.sheets.build import press, read
from tests.formats.support import needs_tesseract

FOLDER = Path(__file__).parent / "fixtures" / "sheets"
READERS = {"xlsx": "xlsx", "xls": "xls", "ods": "ods", "fods": "ods"}
FLAT = "application/vnd.oasis.opendocument.spreadsheet-flat-xml"
every_format = pytest.mark.parametrize("kind", READERS)


def books(kind, **settings):
    data = (FOLDER / f"books.{kind}").read_bytes()
    return read(data, READERS[kind], media_type=FLAT if kind == "fods" else None, **settings)


@pytest.mark.parametrize("kind", ["xls", "ods"])
@pytest.mark.parametrize("workbook", [books, lambda kind: read(press(kind), kind)])
def test_the_same_content_gives_the_same_blocks(workbook, kind):
    ours, usual = workbook(kind).document, workbook("xlsx").document
    assert (ours.text, ours.blocks, ours.tables) == (usual.text, usual.blocks, usual.tables)


@every_format
def test_the_text_is_what_the_cells_show(kind):
    assert books(kind).texts("table")[0].split("\n") == [
        "Day\tTurnover\tBalance\tRemark\tCode",
        "31 Jan 2025\t48.2 m\t1,500.13 Dr\t50 μg CO₂ in 10⁻⁶\t~~45~~",
        "28 Feb 2025\t0.9 m\t500.00 Cr\twithin ~~thirty~~ ten days\t~~Void~~",
        "Total\t49.2 m\t1,000.13 Dr",
    ]


@every_format
def test_the_rows_keep_the_full_values(kind):
    (table,) = books(kind).document.tables
    assert [row[:3] for row in table.rows] == [
        ["2025-01-31", "48240000", "1500.125"],
        ["2025-02-28", "912000", "-500.00"],
        ["Total", "49152000", "1000.125"],
    ]
    assert [column.type for column in table.columns[:3]] == ["date", "integer", "number"]


@every_format
def test_totals_and_hidden_rows_and_columns_are_marked(kind):
    (table,) = books(kind).document.tables
    assert (table.total_rows, table.hidden_rows, table.hidden_columns) == ((2,), (1,), (4,))


@pytest.mark.parametrize("kind", ["xls", "ods", "fods"])
def test_an_embedded_document_is_a_member(kind):
    with Workspace.in_memory(workers=1) as workspace:
        workspace.ingest(FOLDER / f"books.{kind}")
        members = [asset.document.text for asset in workspace.assets() if asset.parent_id]
    assert members == ["The auditor comes in May."]


@needs_tesseract
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods", "fods"])
def test_a_picture_is_read_with_ocr_and_listed_without(kind):
    assert [found.kind for found in books(kind).document.unsupported] == ["image"]
    document = books(kind, ocr="eng").document
    assert ("Paid at the gate" in document.text, document.unsupported) == (True, ())
