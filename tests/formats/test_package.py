"""The zip and XML inside Office files."""

import pytest

from kontextual import ExtractionError, Source
from kontextual.model.limits import Limits
from kontextual_plugins.extractors.word import Docx
from kontextual_plugins.reading.ooxml.parts import Package
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.package import OLE_SIGNATURE, parse_xml
from tests.formats.fixtures.ooxml.build import Part, docx, package, para, unzipped, xml, zipped
from tests.formats.support import extract

GOOD = docx(para("Cox"))
MAIN = "word/document.xml"


def with_main(content):
    return zipped(unzipped(GOOD) | {MAIN: content})


def overwritten(data, place, new):
    return data[:place] + new + data[place + len(new) :]


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (GOOD[:40], "extraction.corrupt", "cut short"),
        (b"Just text", "extraction.corrupt", "is missing"),
        (zipped({"other.txt": "x"}), "extraction.corrupt", "main part"),
        (overwritten(GOOD, 80, bytes(20)), "extraction.corrupt", f"{MAIN} is damaged"),
        (with_main("<w:document"), "extraction.corrupt", f"{MAIN} is damaged"),
        (with_main("<!DOCTYPE a []><a/>"), "extraction.corrupt", "DOCTYPE"),
        (with_main("<a>" * 300 + "</a>" * 300), "source.too_large", "256 levels"),
        (
            OLE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"),
            "extraction.encrypted",
            "password",
        ),
        (overwritten(GOOD, GOOD.index(b"PK\1\2") + 8, b"\1"), "extraction.encrypted", "password"),
    ],
    ids=[
        *("cut", "text", "other zip", "bits", "xml", "doctype", "deep", "locked", "locked zip"),
    ],
)
def test_a_bad_file_names_its_cause(data, code, cause):
    with pytest.raises(ExtractionError, match=cause) as caught:
        extract(Docx(), data)
    assert caught.value.diagnostic.code == code


@pytest.mark.parametrize("limit", ["max_members", "max_expanded_size"])
def test_limits_hold_inside_an_office_file(limit):
    with pytest.raises(ExtractionError, match=limit):
        extract(Docx(), GOOD, limits=Limits(**{limit: 2}))


@pytest.mark.parametrize("place", [6, 10], ids=["version", "method"])
def test_a_member_is_read_by_its_own_header_where_the_directory_is_wrong(place):
    found = extract(Docx(), overwritten(GOOD, GOOD.index(b"PK\1\2") + place, b"\x70"))
    assert (found.document.text, found.warnings) == ("Cox", ["extraction.corrupt"])


def test_no_outside_entity_is_resolved(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    root = parse_xml(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{outside.as_uri()}">]><a>&e;</a>'.encode())
    assert "private" not in "".join(root.itertext())


@pytest.mark.parametrize("rename", [str.upper, lambda name: name.replace("/", "\\")])
def test_part_names_as_other_programs_spell_them(rename):
    data = zipped({rename(name): content for name, content in unzipped(GOOD).items()})
    assert extract(Docx(), data).document.text == "Cox"


def test_a_damaged_picture_does_not_cost_the_text():
    data = docx(para("Cox"), i=Part("image", "word/media/i.png", b"picture" * 99))
    damaged = overwritten(data, data.index(b"i.png") + 6, bytes(8))
    assert extract(Docx(), damaged).document.text == "Cox"


def test_properties():
    core = "<title> Rota </title><creator>Office</creator><subject/>"
    custom = '<p name="Bins"><i4>40</i4></p><p name="Final"><bool>true</bool></p>'
    data = package(
        Part("core-properties", "core.xml", xml("core", core)),
        app=Part("extendedProperties", "app.xml", xml("app", "<Company>Orchard</Company>")),
        custom=Part("custom-properties", "custom.xml", xml("custom", custom)),
    )
    assert properties(Package(Source(data, ""))) == {
        "title": "Rota",
        "author": "Office",
        "company": "Orchard",
        "custom": {"Bins": 40, "Final": True},
    }
