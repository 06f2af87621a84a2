import struct
from pathlib import Path

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.xps import Xps
from tests.formats.support import extract, zipped

NAMES = 'xmlns="http://schemas.openxps.org/oxps/v1.0"'
GUID = "00112233-4455-6677-8899-aabbccddeeff"


def font():
    """`i` is a fifth of an em wide and `m` a whole one. It is masked as XPS has it."""
    ranges = struct.pack(">7H", 4, 0, 0, 4, 0, 0, 0)
    ranges += struct.pack(">5H2h2H", 105, 109, 0, 105, 109, 1 - 105, 2 - 109, 0, 0)
    tables = {
        b"head": struct.pack(">18xH", 1000),
        b"hhea": struct.pack(">34xH", 3),
        b"hmtx": struct.pack(">6H", 0, 0, 200, 0, 1000, 0),
        b"cmap": struct.pack(">4HI", 0, 1, 3, 1, 12) + ranges,
    }
    data = struct.pack(">4xH6x", 4)
    data += b"".join(struct.pack(">4s4xI4x", tag, 76 + 64 * n) for n, tag in enumerate(tables))
    data += b"".join(table.ljust(64, b"\0") for table in tables.values())
    key = bytes.fromhex(GUID.replace("-", ""))[::-1] * 2
    return bytes(map(int.__xor__, data, key)) + data[32:]


def run(text, x, y, more=""):
    return f"""<Glyphs UnicodeString="{text}" OriginX="{x}" OriginY="{y}" FontRenderingEmSize="10"
        FontUri="../{GUID}.odttf" {more}/>"""


def xps(*pages):
    listed = "".join(f'<PageContent Source="Pages/{n}.fpage"/>' for n in range(len(pages)))
    parts = {
        "[Content_Types].xml": "",
        "A.fdseq": f'<S {NAMES}><DocumentReference Source="/Documents/a.fdoc"/></S>',
        "Documents/A.fdoc": f"<FixedDocument {NAMES}>{listed}</FixedDocument>",
        f"Documents/{GUID}.odttf": font(),
    }
    parts["Resources/1.png"] = (Path(__file__).parent / "fixtures/pdf/note.png").read_bytes()
    for number, page in enumerate(pages):
        data = f"<FixedPage {NAMES}>{page}</FixedPage>".encode("utf-16")
        parts[f"Documents/Pages/{number}.fpage/[1].last.piece"] = data[40:]
        parts[f"Documents/Pages/{number}.fpage/[0].piece"] = data[:40]
    return zipped(parts)


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (run("mm", 0, 0) + run("i", 20, 0), "mmi"),
        (run("ii", 0, 0) + run("m", 7, 0), "ii m"),
        (run("ab", 0, 0, 'Indices="2;,30"') + run("c", 13, 0) + run("d", 90, 0), "abc\td"),
        (run("i", 0, 0) + run("i", 0.3, 0.3), "i"),
        (run("i", 0, 0) + run("i", 2, 0), "ii"),
        (run("{}{a}", 0, 0) + run("b", 0, 12) + run("c", 0, 40), "{a}\nb\n\nc"),
        (
            run("a", 0, 0) + f'<Canvas RenderTransform="1,0,0,1,0,12">{run("b", 0, 0)}</Canvas>',
            "a\nb",
        ),
        (
            f'<Canvas RenderTransform="0,2,-2,0,0,0">{run("m", 0, 0) + run("i", 10, 0)}</Canvas>',
            "mi",
        ),
    ],
    ids=["wide", "narrow", "stated", "shadow", "double", "lines", "moved", "turned"],
)
def test_runs_are_joined_by_their_places(page, text):
    assert extract(Xps(), xps(page)).document.text == text


def test_a_scanned_page_is_read_with_ocr(tesseract):
    data = xps('<Path><Path.Fill><ImageBrush ImageSource="/Resources/1.png"/></Path.Fill></Path>')
    assert [entry.kind for entry in extract(Xps(), data).document.unsupported] == ["image"]
    assert extract(Xps(), data, ocr="eng").texts("image") != []


def test_a_damaged_page_costs_only_itself():
    document = extract(Xps(), xps("<Glyphs", run("Cox", 0, 0))).document
    assert (document.text, document.blocks[0].locator.page) == ("Cox", 2)
    assert [(u.code, u.locator.page) for u in document.unsupported] == [("extraction.corrupt", 1)]
    with pytest.raises(ExtractionError, match="damaged"):
        extract(Xps(), xps("<Glyphs"))


def test_a_file_that_has_lost_its_end_gives_its_pages():
    pages = {f"{n}.fpage": f"<FixedPage {NAMES}>{run(n, 0, 0)}</FixedPage>" for n in (10, 9)}
    data = zipped(pages | {"A.fdseq": "lost"})
    document = extract(Xps(), data[: data.index(b"A.fdseq")]).document
    assert (document.text, document.unsupported[0].code) == ("9\n\n10", "extraction.corrupt")
