"""The oldest Excel files, which no program here saves, and damaged ones."""

import struct

import pytest

from kontextual_plugins.reading.compound import read_storage, write_storage
from tests.formats.fixtures.sheets.build import grids, press, read

END = struct.pack("<HH", 0x0A, 0)


def record(kind, layout, *values, text=None):
    data = struct.pack(f"<{layout}", *values) + (b"" if text is None else text.encode("cp1252"))
    return struct.pack("<HH", kind, len(data)) + data


def test_excel_2():
    data = [
        record(0x09, "HH", 2, 0x10),
        record(0x42, "H", 32769),
        record(0x1E, "B", 7, text="General"),
        record(0x1E, "B", 6, text="d/m/yy"),
        record(0x04, "HH3BB", 0, 0, 0, 0, 0, 5, text="Äpfel"),
        record(0x02, "HH3BH", 0, 1, 0, 0, 0, 40_000),
        record(0x03, "HH3Bd", 0, 2, 0, 1, 0, 45688),
        record(0x05, "HH3BBB", 0, 3, 0, 0, 0, 1, 0),
        record(0x06, "HH3B6xHH", 0, 4, 0, 0, 0, 0xFFFF, 0),
        record(0x07, "B", 3, text="Cox"),
        record(0x06, "HH3BdH", 0, 5, 0, 0, 0, 2.5, 0),
    ]
    result = read(b"".join(data) + END, "xls")
    assert grids(result) == [(None, [["Äpfel", "40000", "2025-01-31", "TRUE", "Cox", "2.5"]])]
    assert ("31/1/25" in result.document.text, result.warnings) == (True, [])


def test_a_style_of_excel_2_may_be_named_before_its_cell():
    data = [
        record(0x09, "HH", 2, 0x10),
        *(record(0x1E, "B", len(code), text=code) for code in ("General", "0%")),
        *(record(0x43, "4B", 0, 0, number, 0) for number in (0, 1)),
        record(0x44, "H", 1),
        record(0x03, "HH3Bd", 0, 0, 63, 0, 0, 0.5),
    ]
    assert read(b"".join(data) + END, "xls").texts("paragraph") == ["50%"]


def old_sheet(version, code):
    unused = "2x" if version == 4 else ""
    data = [
        record({3: 0x209, 4: 0x409}[version], "3H", 0, 0x10, 0),
        record({3: 0x1E, 4: 0x41E}[version], f"{unused}B", len(code), text=code),
        record({3: 0x243, 4: 0x443}[version], "BB10x", 0, 0),
        record(0x204, "4H", 0, 0, 0, 4, text="Rope"),
        record(0x203, "3Hd", 0, 1, 0, 0.5),
    ]
    return b"".join(data) + END


@pytest.mark.parametrize("version", [3, 4])
def test_a_sheet_of_excel_3_or_4(version):
    assert read(old_sheet(version, "0%"), "xls").document.text == "Sheet1\n\nRope\t50%"


def test_each_sheet_of_an_excel_4_workbook_has_its_own_formats():
    data = record(0x409, "3H", 0, 0x100, 0)
    for name, code in ("May", "0%"), ("June", "0.00"):
        sheet = old_sheet(4, code)
        data += record(0x8F, "IB", len(sheet), len(name), text=name) + sheet
    assert read(data + END, "xls").document.text == "May\n\nRope\t50%\n\nJune\n\nRope\t0.50"


STREAM = read_storage(press("xls"))["workbook"]


@pytest.mark.parametrize("start", range(3000, len(STREAM) - 1000, 1900))
def test_wiped_bytes_cost_only_what_they_held(start):
    wiped = STREAM[:start] + bytes(512) + STREAM[start + 512 :]
    result = read(write_storage({"Workbook": wiped}), "xls")
    assert (result.warnings, result.document.confidence) == (["extraction.corrupt"], 0.7)
    sound, left = (
        {tuple(row) for row in found.document.tables[-1].rows if all(row)}
        for found in (read(press("xls"), "xls"), result)
    )
    assert left <= sound
    assert len(left) > 100


def test_a_file_cut_short_gives_its_first_sheets():
    result = read(write_storage({"Workbook": STREAM[:-3000]}), "xls")
    assert grids(result)[:2] == grids(read(press("xls"), "xls"))[:2]
    assert result.warnings == ["extraction.corrupt"]


def exported(text, *more):
    """A sheet as small export scripts write it."""
    cell = record(0x204, f"4H{len(text)}s", 0, 0, 0, len(text), text)
    return record(0x809, "4H", 0, 0x10, 0, 0) + b"".join(more) + cell + END


@pytest.mark.parametrize(
    ("text", "encoding", "options", "is_guessed"),
    [
        ("Zoë Łęcka", "utf-8", {}, False),
        ("Äpfel", "cp1252", {}, True),
        ("Яблоко", "cp1251", {"encoding": "cp1251"}, False),
        ("Её сад\nцветёт", "cp1251", {}, True),
        ("Cox", "ascii", {}, False),
    ],
)
def test_a_sheet_that_names_no_code_page(text, encoding, options, is_guessed):
    result = read(exported(text.encode(encoding)), "xls", options=options)
    assert result.texts("paragraph") == [text]
    assert result.warnings == ["extraction.encoding_guessed"] * is_guessed


@pytest.mark.parametrize("page", [b"", record(0x42, "H", 9999)], ids=["none", "unknown"])
def test_a_header_or_comment_without_a_known_code_page_is_guessed_too(page):
    header, comment = "Яблони".encode("cp1251"), "Её сад цветёт".encode("cp1251")
    more = record(0x14, "B6s", 6, header) + record(0x1C, "3H13s", 0, 0, 13, comment)
    result = read(exported(b"Cox", page, more), "xls")
    assert result.texts("header") + result.texts("comment") == ["Яблони", "Её сад цветёт"]
    assert result.warnings == ["extraction.encoding_guessed"]


def test_a_sheet_is_read_in_the_code_page_that_it_names():
    data = exported("Яблоко".encode("mac_cyrillic"), record(0x42, "H", 10007))
    result = read(data, "xls", options={"encoding": "cp1250"})
    assert (result.texts("paragraph"), result.warnings) == (["Яблоко"], [])


@pytest.mark.parametrize(
    ("kind", "flags", "listed"), [(0x0B, 0x11, 1), (0x14, 0x11, 1), (0x14, 0x2101, 0)]
)
def test_a_form_control_is_listed_and_a_filters_arrow_is_not(kind, flags, listed):
    data = record(0x809, "4H", 0x600, 0x10, 0, 0) + record(0x203, "3Hd", 0, 0, 0, 12)
    data += record(0x5D, "5H16x", 0x15, 0x12, kind, 1, flags) + END
    messages = [entry.message for entry in read(data, "xls").document.unsupported]
    assert messages == ["A form control was not read."] * listed


@pytest.mark.parametrize(
    ("kind", "size"), [(0xFD, 8), (0x203, 13), (0x27E, 9), (0x205, 7), (0x06, 13), (0x1B8, 7)]
)
def test_a_record_that_is_too_short_costs_only_itself(kind, size):
    data = record(0x809, "4H", 0x600, 0x10, 0, 0) + record(kind, f"{size}x")
    result = read(data + record(0x203, "3Hd", 1, 0, 0, 12) + END, "xls")
    assert (result.texts("paragraph"), result.warnings) == (["12"], ["extraction.corrupt"])


def test_form_controls_are_counted():
    data = record(0x809, "4H", 0x600, 0x10, 0, 0) + record(0x203, "3Hd", 0, 0, 0, 12)
    data += record(0x5D, "5H16x", 0x15, 0x12, 0x0B, 1, 0x11) * 3 + END
    [entry] = read(data, "xls").document.unsupported
    assert entry.message == "A form control was not read. There are 3."
