"""A text or presentation with partial damage gives what is left, and a warning."""

import struct
from random import Random
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kontextual import ExtractionError
from tests.formats.fixtures.legacy.expected import fixture, read
from tests.formats.fixtures.legacy.streams import patched, stream
from tests.formats.fixtures.ooxml.build import docx, para, unzipped, zipped
from tests.formats.fixtures.sheets.build import press
from tests.formats.fixtures.sheets.build import read as read_sheets

FILES = [f"report.{extension}" for extension in ("docx", "doc", "odt", "rtf", "fodt")]
FILES += [f"talk.{extension}" for extension in ("pptx", "ppt", "odp")]
LINES = [f"Crate {number * 7919 % 10007} of row {number}." for number in range(2000)]
LONG = docx("".join(map(para, LINES)))


def surviving(name, data):
    found = read(name, data)
    assert found.warnings == ["extraction.corrupt"]
    assert found.document.confidence < 1
    return found.document.text


def wiped(data, start, size, noisy=False):
    fill = Random(start).randbytes if noisy else bytes
    return data[:start] + fill(len(data[start : start + size])) + data[start + size :]


@pytest.mark.parametrize("name", ["report.docx", "report.odt", "talk.pptx", "talk.odp"])
def test_a_zip_without_its_directory_gives_all_its_text(name):
    data = fixture(name)
    assert surviving(name, data[: data.index(b"PK\1\2")]) == read(name).document.text


@pytest.mark.parametrize("data", [LONG[:6000], wiped(LONG, 6000, 512)], ids=["cut", "wiped"])
def test_a_part_is_read_up_to_its_damage_and_nothing_is_made_up(data):
    lines = surviving("a.docx", data).split("\n\n")
    assert len(lines) > 500
    assert lines == LINES[: len(lines)]


def test_slides_are_found_without_their_list():
    parts = unzipped(fixture("talk.pptx"))
    data = zipped({name: part for name, part in parts.items() if "presentation" not in name})
    assert "Mention the new mill." in surviving("a.pptx", data[:-10])


def test_a_book_is_read_without_its_list_of_chapters():
    data = zipped({"1.xhtml": "<p>Pruning</p>", "2.xhtml": "<p>Grafting</p>", "a.opf": "<a/>"})
    assert surviving("a.epub", data[: data.index(b"a.opf")]) == "Pruning\n\nGrafting"


def test_xml_that_a_template_left_malformed_loses_nothing():
    data = docx(para("R&D spend < 40 &amp; rising") + para("The end"))
    assert surviving("a.docx", data) == "R&D spend < 40 & rising\n\nThe end"


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("report.docx", "word/styles.xml"),
        ("report.docx", "word/numbering.xml"),
        ("report.docx", "word/header1.xml"),
        ("report.odt", "styles.xml"),
        ("talk.pptx", "ppt/slides/slide1.xml"),
    ],
)
def test_a_damaged_part_costs_only_itself(name, part):
    assert "Dabinett" in surviving(name, zipped(unzipped(fixture(name)) | {part: "noise"}))


def test_a_repeated_id_is_no_damage():
    data = fixture("report.fodt").replace(b"<text:p>", b'<text:p xml:id="same">')
    found = read("a.fodt", data)
    assert (found.document.text, found.warnings) == (read("report.fodt").document.text, [])


def test_word_text_around_a_hole_does_not_join():
    data = fixture("report.doc")
    start = stream(data, "WordDocument").index("box.".encode("utf-16-le")) - 8
    text = surviving("a.doc", patched(data, "WordDocument", {start: bytes(40)}))
    assert "Beside" in text.split() and "Dabinett\t12" in text


def test_word_text_is_found_without_the_directory_or_the_tables():
    data = fixture("report.doc")
    for damaged in data[:-1024], patched(data, "1Table", {0: bytes(len(stream(data, "1Table")))}):
        assert "Wear gloves." in surviving("a.doc", damaged)


def test_slides_texts_are_found_without_the_directory():
    text = surviving("a.ppt", fixture("talk.ppt")[:-1024])
    assert "Mention the new mill." in text and "Click to" not in text


def test_a_hole_in_a_slide_costs_only_what_it_hit():
    data = fixture("talk.ppt")
    start = stream(data, "PowerPoint Document").index("Left, below".encode("utf-16-le")) - 200
    text = surviving("a.ppt", patched(data, "PowerPoint Document", {start: bytes(250)}))
    assert "Left, below" not in text
    assert [text.count(kept) for kept in ("Welcome", "See the rota", "Rinse")] == [1, 1, 1]


def test_rtf_is_read_up_to_a_cut_and_on_after_a_hole():
    data = fixture("report.rtf")
    assert "5 m³ vats." in surviving("a.rtf", data[: data.index(b"Yield")])
    for start in data.index(b"Weighed"), data.index(b"{\\colortbl") + 20:
        assert "Dabinett\t12" in surviving("a.rtf", wiped(data, start, 300))


@pytest.mark.parametrize(
    ("name", "part", "hit", "kept"),
    [
        ("report.doc", "WordDocument", "Beside", "Wear gloves."),
        ("talk.ppt", "PowerPoint Document", "Left, below", "Mention the new mill."),
    ],
)
def test_noise_in_a_binary_file_is_left_out(name, part, hit, kept):
    data = fixture(name)
    start = stream(data, part).index(hit.encode("utf-16-le"))
    text = surviving(name, patched(data, part, {start: Random(1).randbytes(100)}))
    assert kept in text and len(set(text) - set(read(name).document.text)) < 5


def test_noise_in_rtf_is_left_out_but_binary_data_is_none():
    noise = Random(1).randbytes(300)
    page = rb"{\rtf1\ansi The press opens on Monday.%b\par Bring your own crates.\par}"
    text = surviving("a.rtf", page % noise)
    assert "press opens" in text and "Bring your own crates." in text and len(text) < 70
    assert read("a.rtf", page % (rb"{\pict\bin300 %b}" % noise)).warnings == []


def test_noise_in_place_of_words_header_is_not_taken_for_a_password():
    with pytest.raises(ExtractionError, match="damaged"):
        read("a.doc", patched(fixture("report.doc"), "WordDocument", {0: b"\x37" * 512}))


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=25)
@given(place=st.floats(0.01, 0.99), size=st.sampled_from([512, 4096, None]), noisy=st.booleans())
def test_no_word_is_lost_without_a_warning(name, place, size, noisy):
    data = fixture(name)
    start = int(len(data) * place)
    try:
        found = read(name, wiped(data, start, size, noisy) if size else data[:start])
    except ExtractionError as error:
        assert error.diagnostic.code == "extraction.corrupt"
    else:
        is_whole = set(read(name).document.text.split()) <= set(found.document.text.split())
        assert is_whole or "extraction.corrupt" in found.warnings


@pytest.mark.parametrize("error", [IndexError, struct.error])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("report.doc", "legacy.doc.reader.cell_shapes"),
        ("talk.ppt", "legacy.ppt.reader.reading_order"),
        ("xls", "sheets.binary.font_marks"),
        ("xls", "sheets.sheet.Sheet.put"),
        ("xlsb", "sheets.xlsb.styles"),
        ("xlsb", "sheets.sheet.Sheet.put"),
    ],
)
def test_a_bug_in_a_reader_is_not_blamed_on_the_file(monkeypatch, name, function, error):
    monkeypatch.setattr(f"kontextual_plugins.extractors.{function}", Mock(side_effect=error))
    with pytest.raises(error):
        read(name) if "." in name else read_sheets(press(name), name)
