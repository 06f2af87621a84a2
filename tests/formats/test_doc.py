import struct

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.legacy import Doc
from kontextual_plugins.extractors.legacy.doc.objects import form_value
from tests.formats.fixtures.legacy.expected import assert_report, fixture
from tests.formats.fixtures.legacy.streams import patched, renamed, stream
from tests.formats.support import extract

REPORT = fixture("report.doc")


def refusal(data):
    with pytest.raises(ExtractionError) as raised:
        extract(Doc(), data)
    return raised.value.diagnostic


def test_every_story_is_read_once_and_in_its_place():
    assert_report(extract(Doc(), REPORT).document)


def test_macros_are_listed():
    document = extract(Doc(), renamed(REPORT, "\x01CompObj", "Macros")).document
    assert "macro" in [entry.kind for entry in document.unsupported]


def test_a_password_is_named():
    flags = stream(REPORT, "WordDocument")[0x0B] | 1
    locked = patched(REPORT, "WordDocument", {0x0B: bytes([flags])})
    assert refusal(locked).code == "extraction.encrypted"


@pytest.mark.parametrize("length", [100, 2000, len(REPORT) // 2])
def test_a_truncated_file_is_named(length):
    diagnostic = refusal(REPORT[:length])
    assert diagnostic.code == "extraction.corrupt"
    assert "cut short" in diagnostic.message


def test_an_ole_file_of_another_program_is_refused():
    assert "no Word document" in refusal(renamed(REPORT, "WordDocument", "Contents")).message


def test_damaged_properties_cost_only_themselves():
    size_at = REPORT.rindex("\x05SummaryInformation".encode("utf-16-le")) + 120
    data = REPORT[:size_at] + b"\xff\xff\xff\x7f" + REPORT[size_at + 4 :]
    document = extract(Doc(), data).document
    assert "We press on Friday." in document.text
    assert "properties" in [entry.kind for entry in document.unsupported]


def test_word_95_gives_its_text_and_says_what_is_missing():
    text = b"Minutes\rPage \x13 PAGE \x142\x15 of the book\rCrates\x0712\x07\x07The end\r"
    header = {
        0x02: struct.pack("<H", 104),
        0x0A: b"\0\0",
        0x18: struct.pack("<I", 0x800),
        0x34: struct.pack("<8I", len(text), *[0] * 7),
    }
    found = extract(Doc(), patched(REPORT, "WordDocument", header | {0x800: text}))
    assert found.texts("paragraph") == ["Minutes", "Page 2 of the book", "Crates\t12", "The end"]
    assert found.document.depth == "text"
    assert [entry.code for entry in found.document.unsupported] == ["extraction.depth_unsupported"]


@pytest.mark.parametrize(
    ("kind", "choice", "shown"), [(1, 0, "☐"), (1, 25, "☒"), (2, 0, "dry"), (2, 25, "sweet")]
)
def test_a_form_field_shows_its_choice_or_its_default(kind, choice, shown):
    def counted(text):
        return struct.pack("<H", len(text)) + text.encode("utf-16-le")

    data = struct.pack("<IH62xiHHH", 0, 68, -1, kind | choice << 2, 0, 0) + counted("Taste")
    data += struct.pack("<HH", 0, 1) + bytes(20) + struct.pack("<hHH", -1, 2, 0)
    assert form_value(data + counted("dry") + counted("sweet"), 0) == shown
