"""EPUB books."""

from urllib.parse import quote

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.web import Epub
from tests.formats.support import extract, zipped

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container" version="1.0">
<rootfiles><rootfile full-path="book/content.opf"/></rootfiles></container>"""
PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf" version="3.0">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Pruning</dc:title>
<dc:creator>Orchard crew</dc:creator><dc:creator>Office</dc:creator><dc:language>en</dc:language>
<dc:description>&lt;p&gt;A guide&lt;/p&gt;</dc:description></metadata>
<manifest>{items}<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
<item id="nav" href="nav.xhtml" properties="nav"/></manifest><spine>{spine}</spine></package>"""
PAGE = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'


def book(chapters, others=None):
    """`chapters` maps names to bodies, in reading order; a body of None is left out of the zip."""
    items = [f'<item id="{name}" href="{quote(name)}"/>' for name in sorted(chapters)]
    spine = [f'<itemref idref="{name}"/>' for name in chapters]
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER,
        "book/content.opf": PACKAGE.format(items="".join(items), spine="".join(spine)),
        **{f"book/{name}": PAGE.format(body) for name, body in sorted(chapters.items()) if body},
        **(others or {}),
    }
    return zipped(members)


def locking(path):
    xml = f'<encryption><CipherReference URI="{path}"/></encryption>'
    return {"META-INF/encryption.xml": xml}


def test_chapters_come_in_the_order_of_the_spine():
    chapters = {
        "z one.xhtml": '<h1>Winter</h1><p><a id="p1"/>Cut&nbsp;<a href="a.xhtml">back</a>.</p>',
        "a.xhtml": '<h1>Été</h1><p>See <a href="https://example.org">this</a>.</p>',
    }
    document = extract(Epub(), book(chapters)).document
    assert document.text == "Pruning\n\nWinter\n\nCut back.\n\nÉté\n\nSee this."
    assert [link.target for link in document.links] == ["https://example.org"]
    assert document.fields == {
        "title": "Pruning",
        "author": "Orchard crew; Office",
        "language": "en",
        "description": "A guide",
    }


@pytest.mark.parametrize(
    "contents",
    [
        {
            "book/toc.ncx": "<ncx><navPoint><navLabel><text>Winter</text></navLabel>"
            '<content src="a.xhtml#top"/></navPoint></ncx>'
        },
        {"book/nav.xhtml": PAGE.format('<nav><a href="a.xhtml">Winter</a></nav>')},
    ],
)
@pytest.mark.parametrize("body", ["<p>Cut</p>", "<p>Winter</p><p>Cut</p>"])
def test_the_contents_name_a_chapter_without_a_heading(contents, body):
    result = extract(Epub(), book({"a.xhtml": body}, contents))
    assert (result.texts("heading"), result.texts("paragraph")) == (["Winter"], ["Cut"])


def test_a_missing_chapter_costs_only_itself():
    document = extract(Epub(), book({"a.xhtml": None, "b.xhtml": "Cut"})).document
    assert (document.text, document.confidence) == ("Pruning\n\nCut", 0.5)
    assert "book/a.xhtml" in document.unsupported[0].message


def test_an_obfuscated_font_is_no_lock():
    assert "Cut" in extract(Epub(), book({"a.xhtml": "Cut"}, locking("book/f.otf"))).document.text


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (book({"a.xhtml": "noise"}, locking("book/a.xhtml")), "extraction.encrypted"),
        (book({"a.xhtml": None}), "extraction.corrupt"),
        (book({"a.xhtml": "Cut"})[:500], "extraction.corrupt"),
    ],
    ids=["locked", "no chapter", "cut short"],
)
def test_a_book_that_cannot_be_read_names_the_cause(data, code):
    with pytest.raises(ExtractionError) as refusal:
        extract(Epub(), data)
    assert refusal.value.diagnostic.code == code
