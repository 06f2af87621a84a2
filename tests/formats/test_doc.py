import struct
from itertools import accumulate

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.legacy import Doc
from kontextual_plugins.extractors.legacy.doc.formatting import Sprm, parse_properties
from kontextual_plugins.extractors.legacy.doc.objects import form_value
from kontextual_plugins.reading.compound import read_storage, write_storage
from tests.formats.fixtures.legacy.expected import assert_report, fixture
from tests.formats.fixtures.legacy.streams import patched, renamed, stream
from tests.formats.support import extract

REPORT, STEPS = fixture("report.doc"), fixture("steps.doc")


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


@pytest.mark.parametrize("length", [100, 2000])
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
    assert "damage" in [entry.kind for entry in document.unsupported]


def word_95(*runs, flags=0, signature=0xA5DC):
    """Each run is its bytes and its character properties."""
    text = b"".join(data for data, _ in runs)
    ends = accumulate((len(data) for data, _ in runs), initial=0x800)
    page = bytearray(512)
    page[511] = len(runs)
    places = bytes(100 + 10 * index for index in range(len(runs)))
    listed = struct.pack(f"<{len(runs) + 1}I", *ends) + places
    page[: len(listed)] = listed
    for place, (_, properties) in zip(places, runs, strict=True):
        page[2 * place : 2 * place + 1 + len(properties)] = bytes([len(properties)]) + properties
    fonts = b"\0\0"
    for name, character_set in (b"Times", 0), (b"Symbol", 2), (b"Times", 204), (b"Arial CE", 0):
        fonts += struct.pack("<B3xBx", len(name) + 6, character_set) + name + b"\0"
    header = bytearray(0x200)
    struct.pack_into("<2H6xH12xI", header, 0, signature, 104, flags, 0x800)
    struct.pack_into("<I", header, 0x34, len(text) // (2 if flags else 1))
    struct.pack_into("<2I", header, 0x58 + 8 * 15, 0x400, len(fonts))
    struct.pack_into("<H2xH", header, 0x18A, 1, 1)
    return write_storage({"WordDocument": bytes(header + page + fonts.ljust(0x400, b"\0") + text)})


def test_word_95_gives_its_text_and_says_what_is_missing():
    text = b"Minutes\rPage \x13 PAGE \x142\x15 of the book\rCrates\x0712\x07\x07The end\r"
    found = extract(Doc(), word_95((text, b""), (b"Deleted", b"\x41\x01")))
    assert found.texts("paragraph") == ["Minutes", "Page 2 of the book", "Crates\t12", "The end"]
    assert found.document.depth == "text"
    assert [entry.code for entry in found.document.unsupported] == ["extraction.depth_unsupported"]


def test_word_95_has_a_code_page_for_each_font_or_language():
    data = word_95(
        ("été ".encode("cp1252"), b""),
        ("сад ".encode("cp1251"), b"\x55\x01\x5d\x02\0"),
        ("před ".encode("cp1250"), b"\x5d\x03\0"),
        ("μήλο ".encode("cp1253"), b"\x61\x08\x04"),
        (b"m", b"\x5d\x01\0"),
        (b"2", b"\x68\x01"),
    )
    found = extract(Doc(), data)
    assert (found.document.text, found.warnings) == ("été сад před μήλο μ²", [])


@pytest.mark.parametrize(
    ("signature", "before"),
    [(0xA5DC, b"\x71\x02\x46\0"), (0xA5DC, b"\x72\x02\x46\x04"), (0xA699, b"\x71\x03\0")],
)
def test_word_95_has_further_properties_in_its_editions_for_other_scripts(signature, before):
    data = word_95(("сад".encode("cp1251"), before + b"\x5d\x02\0"), signature=signature)
    assert extract(Doc(), data).document.text == "сад"


def test_a_long_list_of_tab_stops_does_not_hide_the_next_property():
    tabs = b"\x15\xc6\xff" + bytes([40]) + b"\xff" * 160 + bytes([40]) + b"\xff" * 120
    assert parse_properties(tabs + b"\x16\x24\x01")[Sprm.IN_TABLE] == b"\x01"


def test_the_users_encoding_goes_before_word_95s():
    data = word_95(("сад".encode("cp1251"), b""))
    assert extract(Doc(), data, options={"encoding": "cp1251"}).document.text == "сад"


def test_word_95_for_east_asia_has_two_bytes_for_each_character():
    data = word_95((b"A\0" + "林".encode("cp950")[::-1], b"\x61\x04\x04"), flags=0x1000)
    assert extract(Doc(), data).document.text == "A林"


@pytest.mark.parametrize(
    ("kind", "choice", "shown"), [(1, 0, "☐"), (1, 25, "☒"), (2, 0, "dry"), (2, 25, "sweet")]
)
def test_a_form_field_shows_its_choice_or_its_default(kind, choice, shown):
    def counted(text):
        return struct.pack("<H", len(text)) + text.encode("utf-16-le")

    data = struct.pack("<IH62xiHHH", 0, 68, -1, kind | choice << 2, 0, 0) + counted("Taste")
    data += struct.pack("<HH", 0, 1) + bytes(20) + struct.pack("<hHH", -1, 2, 0)
    assert form_value(data + counted("dry") + counted("sweet"), 0) == shown


def test_neither_a_page_break_nor_a_hidden_item_uses_up_a_number():
    at = stream(STEPS, "WordDocument").index("@rinse".encode("utf-16-le"))
    found = extract(Doc(), patched(STEPS, "WordDocument", {at: b"\x0c"}))
    assert found.texts("list_item") == ["1. Mill", "2. Wash\nrinse", "3. Press"]
    assert found.texts("paragraph") == ["Taste", "Cider", "Perry"]  # A section ends with Cider.


@pytest.mark.parametrize(
    ("mark", "hidden"), [(b"\x0b", "Ta\nte"), (b"\x0c", "Ta\nte"), (b"\x1e", "Ta-te")]
)
def test_a_break_or_hyphen_in_hidden_text_is_hidden_too(mark, hidden):
    at = stream(STEPS, "WordDocument").index("Taste".encode("utf-16-le")) + 4
    found = extract(Doc(), patched(STEPS, "WordDocument", {at: mark}))
    assert found.texts("paragraph") == [hidden, "Cider", "Perry"]
    assert found.texts("list_item")[-1] == "3. Press"


@pytest.mark.parametrize(
    ("code", "shown", "is_hidden"), [(0x57, "~~Perry~~", False), (0x5C, "Perry", True)]
)
def test_a_fast_save_may_mark_a_whole_piece(code, shown, is_hidden):
    offset, size = struct.unpack_from("<2I", stream(STEPS, "WordDocument"), 0x9A + 8 * 33)
    data = patched(STEPS, "1Table", {offset + size - 2: bytes([code << 1, 1])})
    document = extract(Doc(), data).document
    last = document.blocks[-1]
    assert (document.text_of(last), bool(last.locator and last.locator.hidden)) == (
        shown,
        is_hidden,
    )


@pytest.mark.parametrize(
    ("form", "sign"), [(20, "ア"), (24, "가"), (28, "①"), (30, "甲"), (45, "א")]
)
def test_a_list_may_count_in_another_script(form, sign):
    offset, size = struct.unpack_from("<2I", stream(STEPS, "WordDocument"), 0x9A + 8 * 73)
    data = patched(STEPS, "1Table", {offset + size + 4: bytes([form])})
    assert extract(Doc(), data).texts("list_item")[0] == f"{sign}. Mill"


def test_a_custom_property_may_be_a_fraction():
    names = struct.pack("<3I", 1, 2, 6) + b"Price\0\0\0"
    section = struct.pack("<6I", 56, 2, 0, 24, 2, 44) + names + struct.pack("<Id", 5, 2.75)
    further = struct.pack("<24xI16xI16xI2I", 2, 68, 76, 8, 0) + section
    storage = {**read_storage(STEPS), "\x05documentsummaryinformation": further}
    assert extract(Doc(), write_storage(storage)).document.fields["custom"] == {"Price": 2.75}


def with_properties(*properties):
    """Each is an id and a typed value."""
    offsets = accumulate((len(value) for _, value in properties), initial=8 + 8 * len(properties))
    ids = (id_ for id_, _ in properties)
    entries = b"".join(struct.pack("<2I", *entry) for entry in zip(ids, offsets, strict=False))
    summary = struct.pack("<24xI16x3I", 1, 48, 0, len(properties)) + entries
    summary += b"".join(value for _, value in properties)
    return write_storage({**read_storage(STEPS), "\x05summaryinformation": summary})


@pytest.mark.parametrize(("page", "is_guessed"), [(1251, False), (9999, True), (None, True)])
def test_properties_without_a_known_code_page_are_guessed_with_a_warning(page, is_guessed):
    title = 2, struct.pack("<2I16s", 30, 16, "Её сад цветёт".encode("cp1251"))
    declaration = [(1, struct.pack("<2I", 2, page))] if page else []
    found = extract(Doc(), with_properties(*declaration, title))
    assert found.document.title == "Её сад цветёт"
    assert found.warnings == ["extraction.encoding_guessed"] * is_guessed
