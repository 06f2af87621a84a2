import gzip
import random
import struct

import pytest

from kontextual.extraction import media_types as types
from kontextual.extraction.media import BY_EXTENSION, is_mislabelled, media_type, sniff
from kontextual.model.options import Options
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Router
from tests.formats.support import zipped

NONE = 0xFFFFFFFF


def ole(*entries):
    """A file of one directory sector. An entry is its name, right sibling and first child."""
    header = bytearray(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0"))
    struct.pack_into("<H16xI16xI4xI", header, 30, 9, 1, NONE, 0)
    directory = b"".join(
        struct.pack("<64sH2x3I48x", name.encode("utf-16-le"), 2 * len(name) + 2, NONE, right, child)
        for name, right, child in [("Root Entry", NONE, 1), *entries]
    )
    return bytes(header) + b"\xff" * 512 + directory.ljust(512, b"\0")


DOCX = zipped({"[Content_Types].xml": "", "word/document.xml": ""})
PDF = b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n%%EOF\n"
PAGE = b"<!DOCTYPE html>\n<html><body>Not found</body></html>"
ENCRYPTED = ole(("EncryptedPackage", NONE, NONE))
FLAT_SHEET = f'<?xml version="1.0"?><office:document office:mimetype="{types.ODS}">'.encode()
SHEET_2003 = b'<ss:Workbook xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">'
MAIL = b"From: a@example.org\nTo: b@example.org\nSubject: Rota\n\nHello"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (DOCX, types.DOCX),
        (zipped({"[Content_Types].xml": "", "xl/workbook.bin": ""}), types.XLSB),
        (zipped({"mimetype": types.ODS}), types.ODS),
        (zipped({"word/notes.txt": ""}), types.ZIP),
        (zipped({"a.docx": DOCX})[:-30], types.ZIP),
        (ole(("WordDocument", NONE, NONE)), types.DOC),
        (ole(("ObjectPool", 2, 3), ("Workbook", NONE, NONE), ("WordDocument", 1, 1)), types.XLS),
        (ole(("ObjectPool", 2, 3), ("WordDocument", NONE, NONE), ("Workbook", 1, 1)), types.DOC),
        (b"HTTP/1.1 200 OK\r\n\r\n" + PDF, types.PDF),
        (b"A PDF starts with %PDF-1.4.\n", types.TEXT),
        (b"BMW sales rose.", types.TEXT),
        (b"\x1b[31mfailed\x1b[0m\n" + bytes(500), types.TEXT),
        ("Яблоки и груши\n".encode("utf-16-le"), types.TEXT),
        ("Apples".encode("utf-32"), types.TEXT),
        ("Crème brûlée".encode("cp1252"), types.TEXT),
        (PAGE.decode().encode("utf-16"), types.HTML),
        (MAIL, types.MAIL),
        (b"From a@example.org Mon Sep  1 2025\n" + MAIL, types.MBOX),
        (b"57        \n" + MAIL, types.EMLX),
        (b"57\n58\n59\n", types.TEXT),
        (b"\x78\x9f\x3e\x22\x01\0", types.TNEF),
        (b"\x09\0\x04\0\x02\0\x10\0", types.XLS),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic", types.HEIC),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41heic", types.BINARY),
        (b"PAR1 is a gene.", types.TEXT),
        (FLAT_SHEET, types.ODS + types.FLAT),
        (zipped({"[Content_Types].xml": "", "FixedDocSeq.fdseq": ""}), types.XPS),
        (gzip.compress(b"a", mtime=0), "application/gzip"),
        (random.Random(1).randbytes(4000), types.BINARY),
        (bytes(100), types.BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_alone(data, expected):
    assert sniff(data) == media_type("", sniff(data)) == expected


@pytest.mark.parametrize(
    ("extension", "data", "expected"),
    [
        (".doc", b"{\\rtf1 Hello}", types.RTF),
        (".doc", DOCX, types.DOCX),
        (".xls", b"<table><tr><td>1", types.HTML),
        (".xls", b"a\tb\n1\t2\n", types.CSV),
        (".txt", PDF, types.PDF),
        (".pdf", PAGE, types.HTML),
        (".pdf", b"Access denied", types.TEXT),
        (".docx", b"Access denied", types.TEXT),
        (".csv", PAGE, types.HTML),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_overrules_the_extension(extension, data, expected):
    assert media_type(extension, sniff(data)) == expected
    assert is_mislabelled(extension, sniff(data))


@pytest.mark.parametrize(
    ("extension", "data"),
    [
        (".DOCM", DOCX),
        (".docx", DOCX[:60]),
        (".doc", ENCRYPTED[:600]),
        (".pdf", bytes(100)),
        (".pdf", b""),
        (".md", PAGE),
        (".php", PAGE),
        (".txt", MAIL),
        (".pages", zipped({"Index/Document.iwa": ""})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_extension_holds(extension, data):
    assert media_type(extension, sniff(data)) == BY_EXTENSION[extension.lower()]
    assert not is_mislabelled(extension, sniff(data))


@pytest.mark.parametrize(
    ("extension", "data", "expected"),
    [
        (".xlsx", ENCRYPTED, types.ENCRYPTED_OFFICE),
        (".doc", b"\xdb\xa5\x2d\0" + bytes(99), types.WORD_2),
        (".doc", b"\xc0\1\2\xc0" * 99, types.WORDPERFECT),
        (".pps", ole(("PP40", NONE, NONE)), types.PPT_95),
        (".ppt", ole(("PowerPoint Document", 2, NONE), ("Header", NONE, NONE)), types.PPT_95),
        (".xls", SHEET_2003, types.XLS_XML),
        (".xml", b'<?xml version="1.0"?>' + SHEET_2003, types.XLS_XML),
        (".key", bytes(range(256)), types.BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_locked_or_old_file_has_a_type_of_its_own_under_its_usual_name(extension, data, expected):
    assert media_type(extension, sniff(data)) == expected
    assert not is_mislabelled(extension, sniff(data))


def test_an_unknown_or_shared_extension_is_no_mistake():
    assert media_type(".dot", types.TEXT) == media_type(".notes", types.TEXT) == types.TEXT
    assert not is_mislabelled(".dot", types.TEXT)
    assert not is_mislabelled(".notes", types.TEXT)


@pytest.mark.parametrize("whole", [DOCX, ENCRYPTED], ids=["zip", "ole"])
def test_damage_never_raises(whole):
    cut = [whole[:size] for size in range(8, len(whole))]
    changed = [whole[:at] + b"\xfe" + whole[at + 1 :] for at in range(8, len(whole))]
    assert set(map(sniff, cut + changed)) <= {sniff(whole), types.ZIP, types.OLE}


@pytest.mark.parametrize(("extension", "template"), [(".dot", "doc"), (".pot", "ppt")])
def test_a_shared_extension_is_routed_by_content(extension, template):
    router = Router(Registry.discover(), Options())
    assert router.route(extension, types.TEXT).extractor.info.name == "text"
    assert router.route(extension, types.OLE).extractor.info.name == template
