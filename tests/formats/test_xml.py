import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.data import Xml
from tests.formats.support import extract

ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table")
)


def test_data_keeps_its_names_and_attributes():
    document = extract(
        Xml(),
        '\n<?xml version="1.0"?><order id="7"><total unit="EUR">12</total>'
        '<line n="1"><item>Cork</item></line><line n="2"><item>Cap</item></line></order>',
    ).document
    assert document.lines[:2] == ["order: id=7", "total: 12 (unit=EUR)"]
    [table] = document.tables
    assert (table.header, table.rows) == (["n", "item"], [["1", "Cork"], ["2", "Cap"]])


def test_prose_keeps_its_sentences():
    result = extract(
        Xml(),
        '<article><title>Cider</title><sec><title>Yeast</title><p>CO<sub>2</sub> <a href="b">'
        "rises</a>.</p><table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>"
        "<note>&lt;p&gt;Escaped &lt;b&gt;HTML&lt;/b&gt;&lt;/p&gt;</note></sec></article>",
    )
    assert [(s.heading, s.level) for s in result.document.sections] == [("Cider", 1), ("Yeast", 2)]
    assert result.texts("paragraph") == ["CO2 rises.", "Escaped HTML"]
    assert (result.document.title, result.document.links[0].target) == ("Cider", "b")
    assert result.document.tables[0].rows == [["1", "2"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-2"])
def test_the_declared_encoding_holds(encoding):
    data = f'<?xml version="1.0" encoding="{encoding}"?><a>září</a>'.encode(encoding)
    assert extract(Xml(), data).document.text == "a: září"


def test_no_outside_entity_is_resolved(tmp_path):
    (tmp_path / "other.txt").write_text("outside")
    entities = f'<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}"><!ENTITY co "Orchard">'
    document = extract(Xml(), f"<!DOCTYPE a [{entities}]><a>The &co;&x; press</a>").document
    assert document.text == "a: The Orchard press"
    assert [entry.kind for entry in document.unsupported] == ["entity"]


def test_damage_names_its_line():
    with pytest.raises(ExtractionError, match="line 2"):
        extract(Xml(), "<a>\n<b></a>")


def test_word_2003_gives_its_text_alone():
    result = extract(
        Xml(),
        '<wordDocument xmlns="http://schemas.microsoft.com/office/word/2003/wordml"><body>'
        '<p><pPr><pStyle val="Heading2"/></pPr><r><t>Har</t></r><r><t>vest</t></r></p>'
        "<p><r><instrText>PAGE</instrText><delText>old</delText><binData>R0lG</binData>"
        "<t>Pears</t></r></p></body></wordDocument>",
    )
    assert (result.document.text, result.texts("heading")) == ("Harvest\n\nPears", ["Harvest"])
    assert [entry.kind for entry in result.document.unsupported] == ["object"]


def test_excel_2003_keeps_cells_in_their_columns():
    [table] = extract(
        Xml(),
        '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet Name="Stock">'
        '<Table><Row><Cell><Data>a</Data></Cell><Cell Index="3"><Data>c</Data></Cell></Row>'
        "</Table></Worksheet></Workbook>",
    ).document.tables
    assert (table.name, table.rows) == ("Stock", [["a", "", "c"]])


def flat_sheet(repeats):
    return (
        f"<office:document {ODF}><table:table><table:table-row>"
        f'<table:table-cell table:number-columns-repeated="{repeats}">'
        "<text:p>a<text:s/>b</text:p></table:table-cell>"
        "</table:table-row></table:table></office:document>"
    )


def test_flat_opendocument_repeats_cells_within_a_limit():
    assert extract(Xml(), flat_sheet(2)).document.tables[0].rows == [["a b", "a b"]]
    with pytest.raises(ExtractionError, match="expand"):
        extract(Xml(), flat_sheet(10**9))


@pytest.mark.parametrize(
    ("declared", "encoding", "before", "after"),
    [
        ("ISO-8859-1", "cp1252", "", ""),
        ("utf-16", "utf-8", "", ""),
        ("utf-16", "utf-8-sig", "", ""),
        ("utf-16", "utf-16", "", ""),
        ("utf-16", "utf-16-le", "", ""),
        ("utf-8", "utf-8-sig", "\r\n", ""),
        ("utf-8", "utf-8", "", "\0\0\0"),
    ],
)
def test_declarations_as_programs_write_them(declared, encoding, before, after):
    text = f'{before}<?xml version="1.0" encoding="{declared}"?><p>Zoë’s is €5</p>{after}'
    result = extract(Xml(), text.encode(encoding))
    assert (result.document.text, result.warnings) == ("Zoë’s is €5", [])


@pytest.mark.parametrize(
    ("data", "cure"),
    [
        ("<p>Zoë picks</p>".encode("cp1252"), "--encoding"),
        (b"<p>Smith & Sons</p>", "&amp;"),
        (b"<p>press?a=1&b=2</p>", "&amp;"),
    ],
)
def test_common_slips_fail_with_their_cure(data, cure):
    with pytest.raises(ExtractionError) as raised:
        extract(Xml(), data)
    assert cure in raised.value.diagnostic.hint
