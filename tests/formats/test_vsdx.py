import pytest

from kontextual import ExtractionError, Limits
from kontextual_plugins.extractors.drawing import Vsdx
from tests.formats.support import extract, zipped
from tests.formats.test_archive_extra import needs_the_extra  # noqa: F401

NAMES = """xmlns="http://schemas.microsoft.com/office/visio/2012/main"
    xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" """
FLOW = """<Shapes><Shape ID="1"><Text>Wash <cp IX="1"/>apples\n</Text></Shape>
    <Shape ID="2" Type="Group"><Shapes><Shape ID="3" Master="0"/></Shapes></Shape>
    <Shape ID="4"><Text>if clean</Text></Shape></Shapes>
    <Connects><Connect FromSheet="4" FromCell="EndX" ToSheet="3"/>
    <Connect FromSheet="4" FromCell="BeginX" ToSheet="1"/></Connects>"""


def vsdx(*pages, master="Press"):
    parts = {"[Content_Types].xml": "<Types/>"}
    masters = [f'<Shapes><Shape ID="1"><Text>{master}</Text></Shape></Shapes>']
    for kind, contents in ("Page", pages), ("Master", masters):
        folder, listed, related = f"{kind.lower()}s", "", ""
        for n, content in enumerate(contents):
            parts[f"visio/{folder}/{n}.xml"] = f"<{kind}Contents {NAMES}>{content}</{kind}Contents>"
            listed += f'<{kind} ID="{n}" Name="Step {n}"><Rel r:id="r{n}"/></{kind}>'
            related += f'<Relationship Id="r{n}" Target="{n}.xml"/>'
        parts[f"visio/{folder}/{folder}.xml"] = f"<{kind}s {NAMES}>{listed}</{kind}s>"
        parts[f"visio/{folder}/_rels/{folder}.xml.rels"] = (
            f"<Relationships>{related}</Relationships>"
        )
    return zipped(parts)


def test_shapes_and_what_connects_them():
    result = extract(Vsdx(), vsdx(FLOW))
    assert result.texts("heading") == ["Step 0"]
    assert result.texts("paragraph") == ["Wash apples", "Press", "if clean"]
    assert result.document.tables[0].rows == [["Wash apples", "Press", "if clean"]]


def test_a_damaged_page_gives_what_is_left():
    document = extract(Vsdx(), vsdx("<Shapes><Shape><Text>Sort</Text>", FLOW)).document
    assert "Sort" in document.text and "Wash apples" in document.text
    assert [entry.code for entry in document.unsupported] == ["extraction.corrupt"]


def test_a_text_that_many_shapes_inherit_counts_each_time():
    data = vsdx("<Shapes>" + '<Shape ID="1" Master="0"/>' * 99 + "</Shapes>", master="a" * 999)
    with pytest.raises(ExtractionError, match="max_expanded_size"):
        extract(Vsdx(), data, limits=Limits(max_expanded_size=20_000))
