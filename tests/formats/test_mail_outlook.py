"""Outlook items."""

import struct
from datetime import date
from importlib.util import find_spec

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.mail import Msg, Pst, Tnef
from kontextual_plugins.extractors.mail.outlook_rtf import decompress
from kontextual_plugins.reading.compound import read_storage, write_storage
from tests.formats.fixtures.mail.pst import pst
from tests.formats.support import extract
from tests.support import require

SUBJECT, BODY, RTF, HTML = 0x0037, 0x1000, 0x1009, 0x1013
NEW_YEAR_2024 = 133_485_408_000_000_000


class Ansi(bytes):
    """Text in a code page."""


def storage(properties, header=32):
    streams, table = {}, bytes(header)
    for tag, value in properties.items():
        if isinstance(value, int):
            table += struct.pack("<HHIQ", 0x40 if value >> 32 else 3, tag, 6, value)
        elif isinstance(value, list):
            streams |= {f"__substg1.0_{tag:04X}1102-{i:08X}": v for i, v in enumerate(value)}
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


def test_wrapped_html_in_an_unknown_code_page_is_guessed_with_a_warning():
    words = "Яблони цветут в нашем саду"
    rtf = rb"{\rtf1\ansicpg9999\fromhtml1{\*\htmltag64 <p>}%b}" % words.encode("cp1251")
    found = extract(Msg(), msg({RTF: stored_rtf(rtf)}))
    assert (found.document.text, found.warnings) == (words, ["extraction.encoding_guessed"])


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
        (msg({BODY: "Cox " * 9000})[:3000], "corrupt"),
        (write_storage({"WordDocument": b"noise"}), "corrupt"),
        (b"noise", "corrupt"),
    ],
    ids=["s/mime", "rights", "pgp", "cut short", "another format", "noise"],
)
def test_an_item_that_cannot_be_read_names_the_cause(data, code):
    with pytest.raises(ExtractionError) as refusal:
        extract(Msg(), data)
    assert refusal.value.diagnostic.code == f"extraction.{code}"


def minutes(day):
    return (date.fromisoformat(day) - date(1601, 1, 1)).days * 1440


def pattern(frequency, kind, period, details, ending=0x2023, left_out=(), moved_to=()):
    numbers = [*details, ending, 5, 1]
    for days in left_out, moved_to:
        numbers += [len(days), *map(minutes, days)]
    numbers += [minutes("2024-03-04"), minutes("2024-06-30"), 0x3006, 0x3009, 540, 630]
    head = struct.pack("<5H3I", 0x3004, 0x3004, frequency, kind, 0, 0, period, 0)
    return head + struct.pack(f"<{len(numbers)}I", *numbers)


@pytest.mark.parametrize(
    ("stored", "rhythm", "end"),
    [
        (pattern(0x200A, 0, 2880, [], 0x2022), "every 2 days", "5 times"),
        (
            pattern(0x200B, 1, 1, [0x12], 0x2021),
            "every week on Monday and Thursday",
            "until 2024-06-30",
        ),
        (pattern(0x200C, 3, 3, [0x3E, 5]), "every 3 months on the last weekday", "without end"),
        (pattern(0x200D, 2, 12, [4]), "every year on day 4 of March", "without end"),
        (
            pattern(0x200C, 2, 1, [4], 0x2022, ["2024-04-04"], ["2024-04-05"]),
            "every month on day 4",
            "5 times, not on 2024-04-04, also on 2024-04-05",
        ),
    ],
)
def test_an_appointment_says_how_it_repeats(stored, rhythm, end):
    result = extract(Msg(), msg({SUBJECT: "Tasting", 0x8000: stored}, named=[0x8216]))
    assert result.texts("header") == [
        f"Recurrence: {rhythm}, 09:00 to 10:30, from 2024-03-04, {end}"
    ]


@pytest.mark.parametrize(
    "data",
    [
        msg({SUBJECT: "Stock", BODY: "Cox " * 900 + "\0" * 256 + "Gala"}),
        msg({SUBJECT: "Stock", BODY: "Cox", RTF: b"\x14\0\0\0\0\0\0\0LZFu1234" + bytes(8)}),
        msg({SUBJECT: "Stock", BODY: "Cox", 0x8000: bytes(9)}, named=[0x8216]),
        msg({SUBJECT: "Stock", BODY: "Cox"})[:-4096],
    ],
    ids=["wiped text", "wiped rtf", "recurrence", "cut short"],
)
def test_a_damaged_item_gives_what_is_left_and_says_so(data):
    result = extract(Msg(), data)
    assert (result.document.title, result.texts("paragraph")[0][:3]) == ("Stock", "Cox")
    assert (result.document.confidence, result.warnings) == (0.7, ["extraction.corrupt"])


def test_an_attached_text_keeps_its_charset():
    attachment = {0x3707: "a.txt", 0x370E: "text/plain", 0x371B: "koi8-r", 0x3701: b"\xf1"}
    (found,) = extract(Msg(), msg({}, attachments=[attachment])).attachments
    assert found.media_type == "text/plain; charset=koi8-r"


def needs(library):
    require(find_spec(library), "The formats extra is not installed.")


def winmail(*attributes):
    """Each attribute is its level, its number and its data."""
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BHHI", level, name, 6, len(data))
        + data
        + struct.pack("<H", sum(data) % 65536)
        for level, name, data in attributes
    )


def listed(*properties):
    """MAPI properties: each is its type, its tag and its data."""
    return struct.pack("<I", len(properties)) + b"".join(
        struct.pack("<HHII", kind, tag, 1, len(data)) + data + bytes(-len(data) % 4)
        for kind, tag, data in properties
    )


INNER = winmail((1, 0x8004, b"Ferry\0"))
WINMAIL = winmail(
    (1, 0x9007, struct.pack("<II", 1251, 0)),
    (1, 0x8004, "Кран\0".encode("cp1251")),
    (1, 0x9003, listed((0x102, RTF, stored_rtf(rb"{\rtf1\ansi Booked for April.}")))),
    (1, 0x9004, b"\1\0\0\0" + listed((0x1E, 0x3001, b"Press\0"))),
    (2, 0x9002, bytes(14)),
    (2, 0x9005, listed((0x0D, 0x3701, bytes.fromhex("0703020000000000c000000000000046") + INNER))),
    (2, 0x9002, bytes(14)),
    (2, 0x8010, b"YIELD~1.CSV\0"),
    (2, 0x9005, listed((0x1F, 0x3707, "yield 2025.csv\0".encode("utf-16-le")))),
    (2, 0x800F, b"a,b\0\0"),
)


def test_winmail_gives_its_body_and_attachments():
    needs("tnefparse")
    result = extract(Tnef(), WINMAIL)
    assert (result.document.title, result.texts("paragraph")) == ("Кран", ["Booked for April."])
    forwarded, table = result.attachments
    assert (table.name, table.data, result.warnings) == ("yield 2025.csv", b"a,b\0\0", [])
    inner = extract(Tnef(), forwarded.data)
    assert (inner.document.title, inner.warnings) == ("Ferry", [])


@pytest.mark.parametrize("length", [60, 106, 160, 175, len(WINMAIL) - 1])
def test_winmail_that_is_cut_short_gives_what_is_left(length):
    needs("tnefparse")
    result = extract(Tnef(), WINMAIL[:length])
    assert (result.document.title, result.warnings) == ("Кран", ["extraction.corrupt"])


STORE = pst(
    "Inbox",
    [
        ({0x001A: "IPM.Note", SUBJECT: "\1\5Re: Rota", BODY: "Cox", 0x0C1A: "Ann"}, None),
        ({0x001A: "IPM.Note", SUBJECT: "Yield"}, {0x3705: 1, 0x3707: "a.csv", 0x3701: b"a,b"}),
    ],
)


def test_a_pst_lists_its_items_and_hands_each_over_as_an_msg():
    needs("pypff")
    result = extract(Pst(), STORE)
    assert result.document.tables[0].rows == [
        ["Inbox", "", "Ann", "Re: Rota"],
        ["Inbox", "", "", "Yield"],
    ]
    assert [found.name for found in result.attachments] == ["Inbox/Re: Rota.msg", "Inbox/Yield.msg"]
    first, second = (extract(Msg(), found.data) for found in result.attachments)
    assert first.document.text == "Re: Rota\n\nFrom: Ann\n\nCox"
    assert [(found.name, found.data) for found in second.attachments] == [("a.csv", b"a,b")]


def test_damage_in_a_pst_costs_the_item_that_it_hit():
    needs("pypff")
    result = extract(Pst(), STORE[:-64])
    assert [found.name for found in result.attachments] == ["Inbox/Re: Rota.msg"]
    assert (result.document.unsupported[0].code, result.document.confidence) == (
        "extraction.corrupt",
        0.5,
    )
    with pytest.raises(ExtractionError, match="index"):
        extract(Pst(), STORE[:600])


def test_a_pst_with_no_item_left_fails():
    needs("pypff")
    with pytest.raises(ExtractionError, match="none of its items") as refusal:
        extract(Pst(), pst("Inbox", [({0x001A: "IPM.Note", SUBJECT: "Rota"}, None)])[:-64])
    assert refusal.value.diagnostic.code == "extraction.corrupt"


def test_a_contact_gives_all_its_addresses_and_numbers():
    named = {
        0x8083: "/o=Orchard/cn=ann",
        0x8084: "ann@example.org",
        0x8093: "ann@home.example",
        0x8094: "Ann (ann@home.example)",
        0x80A3: "ann@club.example",
        0x801A: "2 Pear Row",
        0x801B: "1 Mill Lane",
    }
    own = {0x3A15: "1 Mill Lane", 0x3A1B: "555 01", 0x3A1F: "555 02", 0x3A24: "555 03"}
    data = msg({SUBJECT: "Ann", **own, **dict(enumerate(named.values(), 0x8000))}, named=named)
    assert extract(Msg(), data).texts("header") == [
        "Email: ann@example.org\nOther emails: ann@home.example, ann@club.example\n"
        "Other phones: 555 01, 555 02\nFax: 555 03\n"
        "Address: 1 Mill Lane\nOther addresses: 2 Pear Row"
    ]


def one_off(name, address, encoding="utf-16-le"):
    head = bytes.fromhex("00000000812b1fa4bea310199d6e00dd010f54020000")
    flags = 0x8001 if encoding == "utf-16-le" else 1
    return head + struct.pack("<H", flags) + f"{name}\0SMTP\0{address}\0".encode(encoding)


MEMBERS = [
    one_off("Zoë一", "zoe@example.org"),
    one_off("Bo", "bo@example.org", "ascii"),
    one_off("Pickers", "Unknown"),
]
NAMES = ["Zoë一 <zoe@example.org>", "Bo <bo@example.org>", "Pickers"]


def sized(data):
    return struct.pack("<I", len(data)) + data


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        (0x8054, MEMBERS),
        (0x8064, bytes(24) + b"".join(sized(m) + sized(m) + bytes(4) for m in MEMBERS) + bytes(8)),
    ],
    ids=["short", "long"],
)
def test_a_distribution_list_gives_its_members(name, stored):
    result = extract(Msg(), msg({SUBJECT: "Crew", 0x8000: stored}, named=[name]))
    assert (result.document.fields["members"], result.warnings) == (NAMES, [])
    assert result.texts("header") == [f"Members: {', '.join(NAMES)}"]


def test_a_member_that_is_cut_short_is_a_loss():
    result = extract(Msg(), msg({0x8000: [MEMBERS[1], MEMBERS[0][:-9]]}, named=[0x8054]))
    assert result.document.fields["members"] == [NAMES[1]]
    assert result.warnings == ["extraction.corrupt"]


def test_a_distribution_list_in_winmail_gives_its_members():
    needs("tnefparse")
    values = b"".join(sized(member) + bytes(-len(member) % 4) for member in MEMBERS)
    members = struct.pack("<IHH16x3I", 1, 0x1102, 0x8000, 0, 0x8054, len(MEMBERS)) + values
    assert extract(Tnef(), winmail((1, 0x9003, members))).document.fields["members"] == NAMES


def test_a_distribution_list_in_a_pst_gives_its_members():
    needs("pypff")
    items = [({0x001A: "IPM.DistList", SUBJECT: "Crew", 0x8000: MEMBERS}, None)]
    [found] = extract(Pst(), pst("Contacts", items, named=[0x8054])).attachments
    assert extract(Msg(), found.data).document.fields["members"] == NAMES


def test_an_object_in_the_body_becomes_a_member():
    attachment = {0x3705: 6, 0x3701: {"CONTENTS": b"%PDF-1.7"}}
    [member] = extract(Msg(), msg({SUBJECT: "Plan"}, attachments=[attachment])).attachments
    assert (member.name, member.data) == ("object.pdf", b"%PDF-1.7")


@pytest.mark.parametrize("subject", ["การประชุม", "送货单", "Ёлка"])
def test_a_subject_in_a_pst_may_begin_with_the_markers_byte(subject):
    needs("pypff")
    store = pst("Inbox", [({0x001A: "IPM.Note", SUBJECT: subject}, None)])
    assert extract(Pst(), store).document.tables[0].rows == [["Inbox", "", "", subject]]


def test_the_headers_that_an_item_arrived_with_keep_every_letter():
    result = extract(Msg(), msg({SUBJECT: "Rota", 0x007D: "Reply-To: Zoë Łęcka <z@example.org>"}))
    assert result.document.fields["reply_to"] == ["Zoë Łęcka <z@example.org>"]
    assert result.warnings == []


def test_an_empty_attachment_is_a_file():
    result = extract(Msg(), msg({}, attachments=[{0x3705: 1, 0x3707: "a.txt", 0x3701: b""}]))
    assert [(found.name, found.data) for found in result.attachments] == [("a.txt", b"")]
    assert result.document.unsupported == ()


def test_an_item_may_have_thousands_of_recipients():
    recipients = [{0x0C15: 1, 0x3001: f"P{number}"} for number in range(2000)]
    assert len(extract(Msg(), msg({}, recipients)).document.fields["to"]) == 2000
