import struct

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.legacy import Ppt
from kontextual_plugins.reading.compound import write_storage
from kontextual_plugins.reading.office_art import Record, Shape
from tests.formats.fixtures.legacy.expected import assert_talk, fixture
from tests.formats.fixtures.legacy.streams import patched, renamed, stream
from tests.formats.support import extract

TALK = fixture("talk.ppt")
MAIN = "PowerPoint Document"


def slide_entries():
    """The offsets of the three records that give the slides their order."""
    content, header = stream(TALK, MAIN), struct.pack("<HHI", 0, 1011, 20)
    first = content.index(struct.pack("<HHI", 0x0F, 4080, 3 * 28) + header) + 8
    return content, [first, first + 28, first + 56]


def test_slides_are_read_in_reading_order_with_their_own_notes():
    document = extract(Ppt(), TALK).document
    assert_talk(document)
    assert document.title == "Welcome"


def test_slides_come_as_shown_not_as_stored():
    content, (first, second, _) = slide_entries()
    swapped = {first: content[second : second + 28], second: content[first : first + 28]}
    found = extract(Ppt(), patched(TALK, MAIN, swapped))
    assert found.texts("heading") == ["Steps", "Welcome", "Crates"]
    assert [b.locator.slide for b in found.document.blocks if b.kind == "note"] == [1]


def test_a_lost_slide_is_listed_and_the_rest_is_read():
    _, (_, second, _) = slide_entries()
    found = extract(Ppt(), patched(TALK, MAIN, {second + 8: struct.pack("<I", 999)}))
    assert found.texts("heading") == ["Welcome", "Crates", "Steps"]  # found by a search
    assert found.document.unsupported[0].message == "Slide 2 is missing from the file."


def test_the_last_save_is_found_without_a_pointer_to_it():
    assert_talk(extract(Ppt(), renamed(TALK, "Current User", "Current Note")).document)


def test_powerpoint_95_is_metadata_that_says_why():
    document = extract(Ppt(), renamed(TALK, "\x01CompObj", "Header")).document
    assert (document.depth, document.title) == ("metadata", "Season talk")
    assert "PowerPoint 95" in document.unsupported[0].message


def test_a_password_is_named():
    with pytest.raises(ExtractionError, match="password"):
        extract(Ppt(), patched(TALK, "Current User", {12: struct.pack("<I", 0xF3D1C4DF)}))


@pytest.mark.parametrize("length", [100, 2000])
def test_a_truncated_file_is_named(length):
    with pytest.raises(ExtractionError, match="cut short"):
        extract(Ppt(), TALK[:length])


def record(kind, data, options=0):
    return struct.pack("<HHI", options, kind, len(data)) + data


def text(characters):
    return record(3999, struct.pack("<I", 1)) + record(4008, characters.encode())


def salvaged(loose):
    """The paragraphs that a search adds to those of the slides."""
    content, (_, second, _) = slide_entries()
    lost = content[: second + 8] + struct.pack("<I", 999) + content[second + 12 :]
    before, after = (
        extract(Ppt(), write_storage({MAIN: lost + more})).texts("paragraph")
        for more in (b"", loose)
    )
    return after[len(before) :]


def test_a_search_keeps_texts_that_differ_only_in_their_numbers():
    lines = ["Crates in 2023: 40", "Crates in 2024: 55", "1999"]
    assert salvaged(text("\r".join(lines))) == lines


def test_a_search_does_not_repeat_a_line_with_tabs():
    assert salvaged(text("Dabinett\tWelcome")) == []


def test_a_text_with_a_wrong_size_does_not_swallow_the_records_behind_it():
    first = text("Graft").replace(struct.pack("<I", 5), struct.pack("<I", 5000))
    assert salvaged(first + record(4001, b"style") + text("Prune")) == ["Graft", "Prune"]


@pytest.mark.parametrize("size", [8, 14])
def test_alt_text_is_found_whether_or_not_an_outline_counts_its_header(size):
    outline, description = struct.pack("<3H8x", 2, 2, 0xFFF0), "A pear\0".encode("utf-16-le")
    table = struct.pack("<HIHI", 0x8145, size, 0x8381, len(description)) + outline + description
    assert Shape(Record(record(0xF004, record(0xF00B, table, 0x23)))).description == "A pear"
