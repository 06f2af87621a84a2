"""The same content gives the same blocks, whichever format it was saved in."""

import pytest

from kontextual import Span, Workspace
from tests.formats.fixtures.legacy.expected import REPORT, TALK, blocks, fixture, read
from tests.formats.support import needs_tesseract

TEXTS = ["docx", "doc", "odt", "fodt", "rtf", "html"]
SLIDES = ["pptx", "ppt", "odp", "fodp"]
MARKED = [
    ("paragraph", None, "Add 50 μg of SO₂ on the 2nd day."),
    ("paragraph", None, "Of 2^n cells, 10⁻⁶ live."),
]
MARKED_IN_TEXTS = [
    ("paragraph", None, "The rate is ~~45~~60 pounds, due in ~~thirty~~ ten days."),
    ("paragraph", None, "~~No dogs.~~"),
    ("paragraph", None, "倉庫の点検"),
    ("note", None, "倉庫 (そうこ)"),
]


def assert_table(document):
    table = document.tables[0]
    assert table.header == ["Variety", "Crates", "Grade"]
    assert table.spans == (Span(1, 0, rows=2), Span(3, 0, columns=2))
    assert [(link.target, link.text) for link in document.links] == [
        ("https://example.org/rota", "rota")
    ]


@pytest.mark.parametrize("extension", TEXTS)
def test_a_report(extension):
    expected = REPORT
    if extension == "html":  # It has no comments or `a)`, and what it hides is no content.
        unsaid = ("Finance: Is it current?", "Ask for a discount.")
        expected = [(k, n, text.replace(") ", ". ")) for k, n, text in REPORT if text not in unsaid]
    document = read(f"report.{extension}").document
    assert blocks(document) == expected
    assert_table(document)


@pytest.mark.parametrize("extension", SLIDES)
def test_a_talk(extension):
    # LibreOffice writes the footer into no part of the pptx.
    expected = [block for block in TALK if extension != "pptx" or block[2] != "Harbour Orchard"]
    document = read(f"talk.{extension}").document
    assert blocks(document) == expected
    assert [b.locator.hidden for b in document.blocks if b.kind == "heading"] == [
        False,
        False,
        True,
    ]
    assert_table(document)


@pytest.mark.parametrize("extension", TEXTS + SLIDES)
def test_struck_raised_lowered_and_symbol_text_and_ruby(extension):
    expected = MARKED + MARKED_IN_TEXTS * (extension in TEXTS)
    assert blocks(read(f"marks.{extension}").document) == expected


@needs_tesseract
@pytest.mark.parametrize("extension", TEXTS + SLIDES)
def test_ocr_reads_a_picture_and_not_an_icon(extension):
    assert read(f"marks.{extension}").texts("image") == []
    found = read(f"marks.{extension}", ocr="eng")
    assert found.texts("image") == ["Keep the gate shut"]
    assert [entry.kind for entry in found.document.unsupported] == ["image"]


def test_an_embedded_spreadsheet_becomes_a_member_that_is_read(share):
    names = [f"marks.{extension}" for extension in ("docx", "doc", "odt", "pptx", "ppt", "odp")]
    for name in names:
        share.write(name, fixture(name))
    with Workspace.in_memory(workers=1) as workspace:
        workspace.ingest(share.path)
        copies = [
            source.uri.rpartition("share/")[2].partition("!")[0]
            for asset in workspace.assets()
            for source in asset.sources
            if "Crown caps" in asset.document.text
        ]
    assert sorted(copies) == sorted(names)
