"""PDFs that are cut short or damaged, and those that only look so."""

import base64
import zlib

import pytest
from pypdf import PdfReader

from tests.formats.fixtures.pdf.drawing import lines, pdf, picture, read, stream, text
from tests.formats.fixtures.pdf.reading import PLAIN, SENTENCE, refusal, unread


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PLAIN[: len(PLAIN) // 2], "cut short"),
        (b"%PDF-1.7\nnothing of the kind\n%%EOF", "damaged"),
        (b"<html>Not found</html>", "does not begin as a PDF"),
    ],
    ids=["truncated", "damaged", "mislabelled"],
)
def test_a_broken_file_is_refused_with_its_cause(data, cause):
    diagnostic = refusal(data)
    assert diagnostic.code == "extraction.corrupt"
    assert cause in diagnostic.message


def test_a_file_cut_within_a_later_revision_is_read_with_a_warning():
    result = read(PLAIN + b"9 0 obj\n<</Length 500>>stream\nBT")
    assert (result.document.text, result.warnings) == (SENTENCE, ["extraction.corrupt"])
    assert "cut short" in result.document.unsupported[0].message


def test_a_damaged_page_costs_only_itself():
    data = pdf(text(50, 300, SENTENCE), "").replace(b"[4 0 R 6 0 R]", b"[4 0 R 9 0 R]")
    result = read(data)
    assert (result.document.text, result.document.confidence) == (SENTENCE, 0.5)
    assert unread(result) == [("page", "extraction.corrupt", 2)]


LISTING = lines(50, 100, [f"Crate {number} holds apples." for number in range(40)]).encode()
PACKED = zlib.compress(LISTING)


def drawn_by(data, entries="/Filter/FlateDecode", content=None):
    """A sound page, then one whose content is the given stream, or else draws it as a form."""
    form = f"/Subtype/Form/BBox[0 0 595 842]{entries}"
    objects = [stream(data.decode("latin-1"), form if content else entries)]
    whole = pdf(text(50, 300, SENTENCE), content or "", objects=objects)
    if content:
        return whole.replace(b"/image 3 0 R", b"/image 4 0 R")
    return whole.replace(b"/Contents 8 0 R", b"/Contents 4 0 R")


@pytest.mark.parametrize(
    "data",
    [
        drawn_by(PACKED[:200]),
        drawn_by(PACKED[:200] + bytes(20) + PACKED[220:]),
        drawn_by(PACKED[:-4] + bytes(4)),
        drawn_by(base64.a85encode(PACKED[:200]) + b"~>", "/Filter[/ASCII85Decode/FlateDecode]"),
        drawn_by(LISTING[:900] + bytes(512) + LISTING[1412:], ""),
        drawn_by(PACKED[:200], content="/image Do"),
        drawn_by(PACKED).replace(b"/Contents 4 0 R", b"/Contents 9 0 R"),
    ],
    ids=["cut", "overwritten", "checksum", "ascii85", "wiped", "form", "lost"],
)
def test_damage_to_what_draws_a_page_is_listed(data):
    result = read(data)
    assert result.document.text.startswith(SENTENCE)
    assert ("page", "extraction.corrupt", 2) in unread(result)
    assert (result.document.confidence, result.warnings) == (0.5, ["extraction.corrupt"])


@pytest.mark.parametrize(
    "data",
    [drawn_by(PACKED), drawn_by(PACKED[:-4]), drawn_by(PACKED, content="/image Do")],
    ids=["whole", "no checksum", "form"],
)
def test_a_sound_stream_is_not_taken_for_damaged(data):
    result = read(data)
    assert result.document.text.endswith("Crate 39 holds apples.")
    assert (unread(result), result.warnings) == ([], [])


def test_junk_before_the_file_is_passed_over():
    assert read(b"HTTP/1.1 200 OK\r\n\r\n" + PLAIN).document.text == SENTENCE


def test_a_file_that_pypdf_cannot_open_is_not_tried_again_for_each_page(monkeypatch):
    tries = []

    def counted(*arguments, **options):
        tries.append(1)
        return PdfReader(*arguments, **options)

    monkeypatch.setattr("kontextual_plugins.extractors.pdf.facts.PdfReader", counted)
    data = pdf(*[text(50, 300, SENTENCE)] * 30).removesuffix(b"%%EOF\n")
    assert read(data).document.text.count(SENTENCE) == 30
    assert len(tries) < 10


@pytest.mark.parametrize(
    "data",
    [
        PLAIN + b"<html>Error: null object reference</html>",
        drawn_by(zlib.compress(LISTING + bytes(64))),
    ],
    ids=["junk after the end", "padded with zeros"],
)
def test_what_only_looks_like_damage_is_none(data):
    result = read(data)
    assert (unread(result), result.warnings, result.document.confidence) == ([], [], 1)


def test_a_scan_with_a_damaged_page_still_asks_for_ocr():
    result = read(pdf(picture(), "").replace(b"[4 0 R 6 0 R]", b"[4 0 R 9 0 R]"))
    assert unread(result) == [
        ("page", "extraction.needs_ocr", 1),
        ("page", "extraction.corrupt", 2),
    ]
    assert result.warnings == ["extraction.corrupt"]


@pytest.mark.parametrize(
    ("data", "warnings"),
    [(PACKED, []), (PACKED[:200], ["extraction.corrupt"])],
    ids=["whole", "cut"],
)
def test_an_attachment_that_does_not_unpack_in_full_is_named(data, warnings):
    names = "/Names<</EmbeddedFiles<</Names[(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    packed = stream(data.decode("latin-1"), "/Filter/FlateDecode")
    result = read(pdf(text(50, 300, SENTENCE), catalog=names, objects=[packed]))
    assert LISTING.startswith(result.attachments[0].data)
    assert result.warnings == warnings
    assert [u.code for u in result.document.unsupported if "b.txt" in u.message] == warnings
