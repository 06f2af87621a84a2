"""Internet mail, mailboxes and MHTML."""

import io
from base64 import b64encode
from email.message import EmailMessage
from pathlib import Path
from random import Random

import pytest

from kontextual import ExtractionError, Workspace
from kontextual_plugins.extractors.mail import Eml, Emlx, Mbox, Mhtml
from kontextual_plugins.extractors.mail.mbox import message_offsets
from tests.formats.support import extract, needs_tesseract

FIXTURES = Path(__file__).parent / "fixtures" / "mail"
HEAD = b"From: press@example.org\nSubject: Rota\n"


def multipart(subtype, *parts):
    boundary = subtype.encode()
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b"Content-Type: multipart/%s; boundary=%s\n\n%s--%s--\n" % (
        (boundary, boundary, body, boundary)
    )


def body(rest):
    return extract(Eml(), HEAD + rest).document.text.split("\n\n", 2)[2]


def test_headers_become_fields_and_stand_above_the_body():
    document = extract(
        Eml(),
        "From: =?iso-8859-1?q?B=FCro?= <office@example.org>\r\n"
        'To: "Press, night shift" <press@example.org>,\r\n\tKüche <kitchen@example.org>\r\n'
        "Subject: =?utf-8?b?ww==?=\r\n =?utf-8?b?hHBmZWw=?= for sale\r\n"
        "Date: Tue, 5 Mar 2024 10:00:00 +0100\r\nMessage-ID: <2@example.org>\r\n"
        "References: <0@example.org> <1@example.org>\r\n\r\n"
        "See https://example.org/rota.\r\n\r\n> Who picks?\r\n>> Anyone?\r\n",
    ).document
    assert document.fields == {
        "subject": "Äpfel for sale",
        "from": "Büro <office@example.org>",
        "to": ['"Press, night shift" <press@example.org>', "Küche <kitchen@example.org>"],
        "date": "2024-03-05T10:00:00+01:00",
        "message_id": "<2@example.org>",
        "references": ["<0@example.org>", "<1@example.org>"],
    }
    assert document.title == "Äpfel for sale"
    assert [block.kind for block in document.blocks] == ["heading", "header", "paragraph", "quote"]
    assert "From: Büro <office@example.org>\nTo: " in document.text
    assert [link.target for link in document.links] == ["https://example.org/rota"]


@pytest.mark.parametrize("transfer", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("words", "charset"),
    [("Äpfel", "utf-8"), ("Äpfel", "latin-1"), ("Яблоко", "koi8-r"), ("林檎", "iso-2022-jp")],
)
def test_any_transfer_encoding_and_charset(transfer, words, charset):
    message = EmailMessage()
    message.set_content(words, charset=charset, cte=transfer)
    assert body(message.as_bytes()) == words


@pytest.mark.parametrize("charset", [b"us-ascii", b"unknown-8bit", b"base64"])
def test_a_charset_that_says_nothing_is_passed_over(charset):
    words = "Äpfel für die Presse"
    assert body(b"Content-Type: text/plain; charset=%s\n\n%s" % (charset, words.encode())) == words


def test_a_stray_byte_costs_one_character_and_is_reported():
    result = extract(Eml(), HEAD + b"Content-Type: text/plain; charset=utf-8\n\nCox \xff Gala")
    assert (result.texts("paragraph"), result.warnings) == (["Cox � Gala"], ["extraction.encoding"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
def test_a_mail_saved_by_an_editor(encoding):
    assert extract(Eml(), "Subject: Äpfel\r\n\r\nCox".encode(encoding)).document.title == "Äpfel"


def test_a_wrapped_header_without_its_indent_does_not_end_the_headers():
    assert body(b"X-Note: one\ntwo three\n" + multipart("mixed", b"\nCox")) == "Cox"


def test_flowed_lines_are_joined():
    flowed = b"Content-Type: text/plain; format=flowed\n\nOne \ntwo\nthree\n> four \n> five\n"
    assert body(flowed) == "One two\nthree\n\nfour five"


def test_alternatives_stand_once_with_the_structure_of_the_html():
    plain = b"\nPicking days <https://example.org/long/address>\n\nBring gloves along."
    html = b"Content-Type: text/html\n\n<style>p{}</style><h1>Picking days</h1>"
    result = extract(Eml(), HEAD + multipart("alternative", plain, html))
    assert [section.level for section in result.document.sections] == [1, 2]
    assert result.texts("paragraph") == ["Bring gloves along."]


@pytest.mark.parametrize(
    "parameters",
    [
        b"filename=Apfel.csv; filename*=utf-8''%C3%84pfel.csv",
        b"filename*=utf-8''%C3%84pfel.csv; FILENAME=Apfel.csv",
        b"filename*=utf-8''%C3%84pfel.csv; filename*0*=utf-8''%C3%84p; filename*1=fel.csv",
    ],
)
def test_a_name_that_is_given_twice_keeps_its_letters(parameters):
    part = b"Content-Disposition: attachment; %b\n\na,b" % parameters
    [attached] = extract(Eml(), HEAD + multipart("mixed", b"\nSee", part)).attachments
    assert attached.name == "Äpfel.csv"


def test_attachments_are_handed_over_under_their_names():
    forwarded = b"Subject: =?utf-8?q?F=C3=A4hre?=\nX-Odd:   kept \n\n\xc3\x84"
    data = multipart(
        "mixed",
        multipart("related", b"\nBefore", b"Content-Type: image/png\n\nPNG"),
        b"Content-Disposition: attachment; filename*=utf-8''%C3%84pfel.csv\n"
        b"Content-Transfer-Encoding: base64\n\nYSxi",
        b'Content-Type: text/plain; name="=?utf-8?q?=C3=96l.txt?="\n\nOil',
        b"Content-Type: message/rfc822\n\n" + forwarded,
        b"Content-Type: application/pgp-signature\n\nnoise",
        b"\nAfter",
    )
    result = extract(Eml(), HEAD + data)
    assert [(a.name, a.data, a.media_type) for a in result.attachments] == [
        ("attachment.png", b"PNG", None),
        ("Äpfel.csv", b"a,b", None),
        ("Öl.txt", b"Oil", None),
        ("Fähre.eml", forwarded, "message/rfc822"),
    ]
    assert result.texts("paragraph") == ["Before", "After"]
    assert result.document.fields["attachments"] == ["Äpfel.csv", "Öl.txt", "Fähre.eml"]
    assert [entry.kind for entry in result.document.unsupported] == ["signature"]


@pytest.mark.parametrize("name", ["signed.eml", "signed-streamed.eml"])
def test_a_body_inside_its_signature_is_read(name):
    result = extract(Eml(), (FIXTURES / name).read_bytes())
    assert result.texts("paragraph") == ["The press is booked for Monday."]
    assert [entry.kind for entry in result.document.unsupported] == ["signature"]


@pytest.mark.parametrize(
    "rest",
    [
        multipart("mixed", b"\nCox", b"\nGala")[:-14],
        b"Content-Transfer-Encoding: base64\n\n" + b64encode(b"Cox and Gala")[:9],
        b"Content-Transfer-Encoding: base64\n\n" + b64encode(b"Cox and Gala")[:10],
        b"Content-Type: text/html\n\n<html><p>Cox and Ga",
        b"To: Cox <co",
        b"\nCox" + bytes(512) + b"Gala\n",
        b"\nCox, picked on Monday" + Random(1).randbytes(512) + b"Gala\n",
        b"Received: by mail.example.org\n\nCox and Ga",
        b"Content-Length: 40\n\nCox and Gala\n",
    ],
    ids=[
        "parts",
        "base64",
        "more base64",
        "html",
        "headers",
        "wiped",
        "noise",
        "delivered",
        "length",
    ],
)
def test_a_damaged_mail_gives_what_is_left_and_says_so(rest):
    result = extract(Eml(), HEAD + rest)
    assert "Cox" in result.document.text
    assert (result.document.confidence, result.warnings) == (0.7, ["extraction.corrupt"])


@pytest.mark.parametrize(
    "rest",
    [
        b"\nA draft",
        b"Received: by mail.example.org\n\nAll of it.",
        "Received: by mail.example.org\n\n会议在明天。".encode(),
        b"Content-Length: 8\n\nA\nB\n",
    ],
)
def test_a_mail_that_may_well_be_whole_gets_no_warning(rest):
    assert extract(Eml(), HEAD + rest).warnings == []


@pytest.mark.parametrize(
    ("charset", "data", "text"),
    [
        (b"iso-8859-2", "Łąka".encode("iso-8859-2"), "Łąka"),
        (b"utf-8", "Łąka".encode("utf-16"), "Łąka"),
        (b"us-ascii", "Łąka".encode(), "Łąka"),
        (b"utf-8", "Äpfel für die Presse".encode("cp1252"), "Äpfel für die Presse"),
    ],
)
def test_an_attachment_is_read_in_its_declared_charset_if_that_fits(tmp_path, charset, data, text):
    head = (
        b"Content-Type: text/plain; name=a.txt; charset=%s\nContent-Transfer-Encoding: base64\n\n"
    )
    (tmp_path / "a.eml").write_bytes(HEAD + multipart("mixed", head % charset + b64encode(data)))
    with Workspace.in_memory(workers=1) as workspace:
        workspace.ingest(tmp_path)
        assert [asset.document.text for asset in workspace.assets() if asset.parent_id] == [text]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_apple_mail_is_read_without_its_length_and_properties(line_end):
    apart = b"Content-Type: image/png; name=a.png\nX-Apple-Content-Length: 900\n"
    mail = HEAD + multipart("mixed", b"\nCox", apart)
    data = b'%d   \n%s<?xml version="1.0"?>\n<plist><dict/></plist>\n' % (len(mail), mail)
    result = extract(Emlx(), data.replace(b"\n", line_end))
    assert result.document.text == "Rota\n\nFrom: press@example.org\n\nCox"
    assert (result.warnings, result.attachments) == ([], [])
    assert "a.png" in result.document.unsupported[0].message
    assert extract(Emlx(), b"900\n" + HEAD + b"\nCox\n").warnings == ["extraction.corrupt"]


@pytest.mark.parametrize(
    "rest",
    [
        multipart("encrypted", b"Content-Type: application/pgp-encrypted\n\nVersion: 1"),
        b"Content-Type: application/pkcs7-mime; name=smime.p7m\n\n0noise",
        b"\n-----BEGIN PGP MESSAGE-----\n\nnoise",
    ],
)
def test_encrypted_mail_is_refused(rest):
    with pytest.raises(ExtractionError) as refusal:
        body(rest)
    assert refusal.value.diagnostic.code == "extraction.encrypted"


def test_endless_nesting_is_refused():
    levels = (b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(2000))
    with pytest.raises(ExtractionError) as refusal:
        body(b"".join(levels))
    assert refusal.value.diagnostic.code == "source.too_large"


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        (b"base64", b"\n".join(map(b64encode, [b"Cox ", b"and G", b"ala"]))),
        (b"base64", b64encode(b"Cox ") + b64encode(b"and Gala") + b"\n\nThanks\n\n-- \nThe list"),
        (b"BASE64 (as sent)", b64encode(b"Cox and Gala")),
        (b'"quoted-printable";', b"Cox=20and Gala"),
        (b"quoted-printable", b"Cox a= \nnd Ga=\t\r\nla"),
    ],
    ids=["pieces", "pieces and a footer", "comment", "quotes", "padded lines"],
)
def test_transfer_encodings_as_careless_programs_write_them(encoding, data):
    assert body(b"Content-Transfer-Encoding: %s\n\n%s\n" % (encoding, data)) == "Cox and Gala"


@pytest.mark.parametrize("rest", [b" (a page)", b" charset=utf-8"])
def test_a_type_ends_at_a_space(rest):
    assert body(b"Content-Type: text/html%s\n\n<p>Cox</p>\n" % rest) == "Cox"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Tuesday, March 5, 2024 3:15 PM", "2024-03-05T15:15:00"),
        ("5 Mar 2024 12:15:00 am -0500", "2024-03-05T00:15:00-05:00"),
        ("5 Mar 2024 12:15:00 PM", "2024-03-05T12:15:00"),
        ("5 Mar 2024 10:00:00 +01", "2024-03-05T10:00:00+01:00"),
        ("5 Mar 2024 10:00:00 +5:30", "2024-03-05T10:00:00+05:30"),
        ("5 Mar 2024 10:00:00 -500", "2024-03-05T10:00:00-05:00"),
        ("5 Mar 2024 10:00:00 GMT+0100 (CET)", "2024-03-05T10:00:00+01:00"),
        ("5 Mar 104 10:00:00 +0100", "2004-03-05T10:00:00+01:00"),
        ("2024-03-05T10:00:00+01:00", "2024-03-05T10:00:00+01:00"),
    ],
)
def test_a_date_that_bends_the_standard_keeps_its_moment(written, expected):
    assert (
        extract(Eml(), HEAD + f"Date: {written}\n\n".encode()).document.fields["date"] == expected
    )


def test_a_mailbox_lists_and_hands_over_its_messages():
    separator = b"From press@example.org Tue Mar  5 10:00:00 2024\n"
    first = HEAD + b"\n>From here\nFrom 9 on we pick.\n\n"
    result = extract(Mbox(), separator + first + separator + b"Subject: Two\n\nCox\n")
    assert result.document.tables[0].rows == [["", "press@example.org", "Rota"], ["", "", "Two"]]
    assert [(a.name, a.data) for a in result.attachments] == [
        ("Rota.eml", first.replace(b">", b"")),
        ("Two.eml", b"Subject: Two\n\nCox\n"),
    ]


ENVELOPE = b"From press@example.org Tue Mar  5 10:00:00 2024\n"
QUOTED = b"As I got it:\n\n" + ENVELOPE + b"Subject: Old\n\nGala\n"


@pytest.mark.parametrize(
    "first",
    [
        HEAD + b"\nFrom 9 to 5 we pick.\nNote: bring gloves\n\n",
        HEAD + b"\nFrom the desk of Ann, 5 March 2024 at 10:00\nSubject: Gloves\n\n",
        HEAD + b"Content-Length: %d\n\n%s\n" % (len(QUOTED), QUOTED),
        HEAD + b"Content-Length: 2\n\nCox\n\n",
        HEAD + b"Content-Length: 99999\n\nCox\n",
        HEAD,
    ],
    ids=["prose", "memo", "counted", "count too low", "count too high", "no body"],
)
@pytest.mark.parametrize(
    "envelope",
    [
        ENVELOPE,
        b"From - Tue Mar 05 10:00:00 2024\r\n",
        b"From 17@xxx Tue Mar 05 10:00:00 +0000 2024\n",
        b"From press at example.org  Tue Mar  5 10:00:00 2024\n",
        b"From press@example.org Tue, 5 Mar 2024 10:00:00 +0100\n",
        b"From \r\n",
    ],
)
def test_a_mailbox_is_cut_only_where_a_message_begins(first, envelope):
    second = b"Subject: Two\n\nCox\n"
    stream, found = io.BytesIO(envelope + first + envelope + second), []
    for start, end in message_offsets(stream):
        stream.seek(start)
        found.append(stream.read(end - start))
    assert found == [first, second]


def test_a_mailbox_of_the_old_mac_os():
    data = (ENVELOPE + HEAD + b"\nCox\n").replace(b"\n", b"\r") * 2
    assert [found.name for found in extract(Mbox(), data).attachments] == ["Rota.eml"] * 2


def test_a_mailbox_without_its_start_gives_the_rest():
    result = extract(Mbox(), b"the end of a body\n\n" + ENVELOPE + HEAD + b"\nCox\n")
    assert [attachment.name for attachment in result.attachments] == ["Rota.eml"]
    assert [entry.code for entry in result.document.unsupported] == ["extraction.corrupt"]


def flagged(status, subject):
    return ENVELOPE + b"X-Mozilla-Status: %s\nSubject: %s\n\nCox\n\n" % (status, subject)


def test_mail_that_thunderbird_has_deleted_is_left_out_and_counted():
    quoting = ENVELOPE + b"Subject: Quote\n\nX-Mozilla-Status: 0008\n"
    data = flagged(b"0009", b"Gone") + flagged(b"1007", b"Kept") + flagged(b"001B", b"Gone")
    result = extract(Mbox(), data + quoting)
    assert [found.name for found in result.attachments] == ["Kept.eml", "Quote.eml"]
    assert result.document.fields["messages"] == 2
    assert ["(2)" in entry.message for entry in result.document.unsupported] == [True]


@pytest.mark.parametrize("lines", [1, 100_000], ids=["read whole", "listed"])
def test_mail_goes_as_thunderbird_deletes_it_to_the_last(workspace, share, lines):
    def members(first, second):
        data = flagged(first, b"One") + flagged(second, b"Two") + b"Cox and Gala keep\n" * lines
        (share / "Inbox.mbox").write_bytes(data)
        workspace.ingest(share)
        return {asset.uri.partition("!/")[2] for asset in workspace.assets()} - {""}

    assert members(b"0001", b"0001") == {"One.eml", "Two.eml"}
    assert members(b"0001", b"0009") == {"One.eml"}
    assert members(b"0009", b"0009") == set()


def test_mhtml_is_read_as_its_page():
    page = (
        b"Content-Type: text/html\nContent-Location: https://example.org/\n"
        b"Content-Transfer-Encoding: quoted-printable\n\n"
        b"<meta charset=3Dutf-8><title>Shop</title><p>=C3=84pfel"
    )
    data = b"From: <Saved by Blink>\n" + multipart(
        "related", page, b"Content-Type: text/css\n\np{}"
    )
    result = extract(Mhtml(), data)
    assert (result.document.text, result.attachments) == ("Shop\n\nÄpfel", [])
    assert result.document.fields == {"title": "Shop", "url": "https://example.org/"}


@needs_tesseract
@pytest.mark.parametrize(("name", "head"), [("a.eml", HEAD), ("a.mht", b"")])
def test_a_picture_in_the_body_is_read_with_ocr(tmp_path, name, head):
    picture = b64encode((FIXTURES.parent / "pdf" / "note.png").read_bytes())
    parts = (
        b'Content-Type: text/html\n\n<p>See <img src="cid:note">',
        b"Content-Type: image/png\nContent-ID: <note>\nContent-Transfer-Encoding: base64\n\n"
        + picture,
    )
    (tmp_path / name).write_bytes(head + multipart("related", *parts))
    with Workspace.in_memory(workers=1) as workspace:
        workspace.ingest(tmp_path, ocr=True)
        documents = [asset.document for asset in workspace.assets()]
    assert " ".join(document.text for document in documents).count("The harvest began") == 1


def test_a_web_address_under_the_word_from_begins_no_message():
    mail = HEAD + b"\nFrom Wikipedia\nhttps://example.org/cider\n"
    assert [found.data for found in extract(Mbox(), ENVELOPE + mail).attachments] == [mail]


def test_a_relay_may_repeat_the_line_that_begins_a_message():
    result = extract(Mbox(), (ENVELOPE + b">" + ENVELOPE + HEAD + b"\nCox\n\n") * 2)
    assert [extract(Eml(), a.data).document.title for a in result.attachments] == ["Rota"] * 2
    assert result.document.tables[0].rows == [["", "press@example.org", "Rota"]] * 2
