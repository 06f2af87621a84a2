"""Outlook items."""

import struct

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.mail import Msg
from kontextual_plugins.extractors.mail.outlook_rtf import decompress
from kontextual_plugins.reading.compound import read_storage, write_storage
from tests.formats.support import extract

SUBJECT, BODY, RTF, HTML = 0x0037, 0x1000, 0x1009, 0x1013
NEW_YEAR_2024 = 133_485_408_000_000_000


class Ansi(bytes):
    """Text in a code page."""


def storage(properties, header=32):
    streams, table = {}, bytes(header)
    for tag, value in properties.items():
        if isinstance(value, int):
            table += struct.pack("<HHIQ", 0x40 if value >> 32 else 3, tag, 6, value)
        else:
            kind = {str: 0x1F, Ansi: 0x1E, bytes: 0x102, dict: 0x0D}[type(value)]
            content = value.encode("utf-16-le") if isinstance(value, str) else value
            streams[f"__substg1.0_{tag:04X}{kind:04X}"] = content
    return {**streams, "__properties_version1.0": table}


def msg(properties, recipients=(), attachments=(), named=()):
    root = storage(properties)
    for prefix, members in ("recip", recipients), ("attach", attachments):
        root |= {f"__{prefix}_version1.0_#{i:08X}": storage(m, 8) for i, m in enumerate(members)}
    entries = b"".join(struct.pack("<IHH", name, 6, i) for i, name in enumerate(named))
    return write_storage({**root, "__nameid_version1.0": storage({3: entries})})


def stored_rtf(rtf):
    return struct.pack("<II4sI", len(rtf) + 12, len(rtf), b"MELA", 0) + rtf


def test_envelope_and_body():
    sender = {0x0C1A: "Office", 0x0C1F: "/O=ORCHARD/CN=OFFICE", 0x5D01: "office@example.org"}
    recipients = [
        {0x0C15: 1, 0x3001: "Press", 0x3003: "press@example.org"},
        {0x0C15: 2, 0x3001: "Shop", 0x3003: "/O=ORCHARD/CN=SHOP"},
    ]
    data = msg({SUBJECT: "Äpfel", BODY: "Cox\r\n", 0x0039: NEW_YEAR_2024, **sender}, recipients)
    document = extract(Msg(), data).document
    assert document.text == (
        "Äpfel\n\nFrom: Office <office@example.org>\nTo: Press <press@example.org>\nCc: Shop\n"
        "Date: 2024-01-01T00:00:00+00:00\n\nCox"
    )
    assert document.fields["to"] == ["Press <press@example.org>"]


def test_an_appointment_gives_its_time_and_place():
    data = msg({SUBJECT: "Tasting", 0x8000: "Barn", 0x8001: NEW_YEAR_2024}, named=[0x8208, 0x820D])
    assert extract(Msg(), data).texts("header") == [
        "Start: 2024-01-01T00:00:00+00:00\nLocation: Barn"
    ]


@pytest.mark.parametrize(
    ("words", "encoding", "declaration"),
    [
        ("蘋果", "cp950", {0x3FDE: 950}),
        ("Яблоко", "cp1251", {0x3FDE: 20866}),
        ("jabłko", "cp1250", {0x3FFD: 1250, 0x3FDE: 65001}),
        ("fête", "cp1252", {0x3FF1: 1036, 0x3FDE: 65001}),
    ],
)
def test_code_pages(words, encoding, declaration):
    result = extract(Msg(), msg({SUBJECT: Ansi(words.encode(encoding)), **declaration}))
    assert (result.document.title, result.warnings) == (words, [])


@pytest.mark.parametrize(
    "body",
    [
        {HTML: "<table><tr><td>Äpfel<td>Я🍎</table>".encode(), 0x3FDE: 65001},
        {
            BODY: "Äpfel Я🍎",
            RTF: stored_rtf(
                rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f1\fcharset204 Arial;}}"
                rb"{\*\htmltag64 <table><tr><td>}\htmlrtf only RTF\htmlrtf0 \'c4pfel"
                rb"{\*\mhtmltag1 <img src=x>}{\*\htmltag64 <td>}"
                rb"\htmlrtf{\f1\htmlrtf0 \'df\htmlrtf}\htmlrtf0 \u-10180?\u-8370?}"
            ),
        },
        {
            BODY: "Äpfel Я🍎",
            RTF: stored_rtf(
                rb"{\rtf1\ansi{\info{\title Template}}\trowd\cellx100\cellx200"
                rb"\intbl\'c4pfel\cell\u1071?\u-10180?\u-8370?\cell\row}"
            ),
        },
    ],
    ids=["html", "html in rtf", "rtf"],
)
def test_a_rich_body_keeps_its_table(body):
    document = extract(Msg(), msg({SUBJECT: "Stock", **body})).document
    assert (document.title, document.text) == ("Stock", "Stock\n\nÄpfel\tЯ🍎")
    assert len(document.tables) == 1


def test_compressed_rtf_refers_to_the_preset_and_to_itself():
    # 11 bytes of the preset, two literals, 6 bytes that overlap themselves, a literal, the end.
    runs = bytes([0b101001]) + b"\x00\x09" + b" a" + b"\x0d\xa4" + b"}" + b"\x0e\x30"
    assert decompress(bytes(8) + b"LZFu" + bytes(4) + runs) == rb"{\rtf1\ansi a a a a}"


def test_attachments_and_forwarded_messages_are_handed_over():
    inner = storage({SUBJECT: "Ferry", BODY: "Late. " * 999, 0x0039: NEW_YEAR_2024}, header=24)
    attachments = [
        {0x3705: 1, 0x3707: "yield.csv", 0x3704: "YIELD~1.CSV", 0x3701: b"a,b"},
        {0x3705: 5, 0x3001: "Ferry", 0x3701: inner},
        {0x3705: 6, 0x3001: "Drawing", 0x3701: {"CONTENTS": b"noise"}},
    ]
    result = extract(Msg(), msg({SUBJECT: "Fwd"}, attachments=attachments))
    table, forwarded = result.attachments
    assert (table.name, table.data, forwarded.name) == ("yield.csv", b"a,b", "Ferry.msg")
    child = extract(Msg(), forwarded.data).document
    assert (child.fields["date"][:10], child.text.count("Late.")) == ("2024-01-01", 999)
    assert "Drawing" in result.document.unsupported[0].message


def test_a_signed_mail_is_read_from_its_only_attachment():
    signed = b"Content-Type: multipart/signed; boundary=b\n\n--b\n\nCox\n--b--\n"
    data = msg({0x001A: "IPM.Note.SMIME.MultipartSigned"}, attachments=[{0x3701: signed}])
    assert extract(Msg(), data).document.text == "Cox"


def test_a_written_compound_file_reads_back():
    sizes = (0, 1, 64, 4095, 4096, 5_000_000)
    tree = {"folder": {f"stream{size}": bytes([size % 251]) * size for size in sizes}, "none": {}}
    assert read_storage(write_storage(tree)) == tree


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (msg({0x001A: "IPM.Note.SMIME"}, attachments=[{0x3701: b"0noise"}]), "encrypted"),
        (msg({}, attachments=[{0x3707: "message.rpmsg", 0x3701: b"noise"}]), "encrypted"),
        (msg({}, attachments=[{0x370E: "application/pgp-encrypted", 0x3701: b"1"}]), "encrypted"),
        (msg({BODY: "Cox " * 9000})[:30_000], "corrupt"),
        (write_storage({"WordDocument": b"noise"}), "corrupt"),
        (b"noise", "corrupt"),
    ],
    ids=["s/mime", "rights", "pgp", "cut short", "another format", "noise"],
)
def test_an_item_that_cannot_be_read_names_the_cause(data, code):
    with pytest.raises(ExtractionError) as refusal:
        extract(Msg(), data)
    assert refusal.value.diagnostic.code == f"extraction.{code}"
