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
    assert result.texts("paragraph") == ["CO₂ rises.", "Escaped HTML"]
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


def test_xml_of_which_nothing_can_be_made_out_names_its_line():
    with pytest.raises(ExtractionError, match="line 2"):
        extract(Xml(), '<?xml version="1.0"?>\nnoise')


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("<p>Smith & Sons &amp; Co&nbsp;<![CDATA[& more]]></p>", "Smith & Sons & Co & more"),
        ("<p>press?a=1&b=2 if 1 < 2</p>", "press?a=1&b=2 if 1 < 2"),
        ("<a><p>Cox &amp; Co</p><p>Gal", "a\n\nCox & Co\n\nGal"),
        ("<a><p>Cox\0\0\0Gala</p><p>Fuji</p></a>", "a\n\nCox Gala\n\nFuji"),
        ("<p>Cox</p>\n<p>Gala</p>", "document\n\nCox\n\nGala"),
        ("<a><p>Cox</b><p>Gala &amp; Co</p></a>", "a\n\nCox\n\nGala & Co"),
    ],
    ids=["ampersand", "less than", "cut", "wiped", "two roots", "wrong end tag"],
)
def test_malformed_xml_gives_what_can_be_read_with_a_warning(data, text):
    result = extract(Xml(), data)
    assert (result.document.text, result.warnings) == (text, ["extraction.corrupt"])
    assert result.document.confidence == 0.7


def test_an_undeclared_legacy_encoding_is_guessed():
    result = extract(Xml(), "<p>Die Äpfel für die Presse</p>".encode("cp1252"))
    assert result.document.text == "Die Äpfel für die Presse"
    assert result.warnings == ["extraction.encoding_guessed"]


def test_a_repeated_id_is_no_damage():
    result = extract(Xml(), '<a><p xml:id="x">Cox</p><p xml:id="x">Gala</p></a>')
    assert (result.texts("paragraph"), result.warnings) == (["Cox", "Gala"], [])


def test_nesting_past_the_limit_is_refused_as_that():
    assert "Cox" in extract(Xml(), "<a>" * 250 + "Cox" + "</a>" * 250).document.text
    with pytest.raises(ExtractionError, match="more than 256 levels") as refusal:
        extract(Xml(), "<a>" * 300 + "Cox" + "</a>" * 300)
    assert refusal.value.diagnostic.code == "source.too_large"


def test_word_2003_keeps_what_its_formatting_says():
    marked = ["<strike/>", "", '<rFonts ascii="Symbol"/>', "", '<vertAlign val="superscript"/>']
    runs = zip(marked, ["45", " 60 ", "m", "m", "2"], strict=True)
    document = extract(
        Xml(),
        '<wordDocument xmlns="http://schemas.microsoft.com/office/word/2003/wordml"><p>'
        + "".join(f"<r><rPr>{marks}</rPr><t>{text}</t></r>" for marks, text in runs)
        + "</p></wordDocument>",
    ).document
    assert document.text == "~~45~~ 60 μm²"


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


FRACTION = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>3</sup> of CO<subscript>2</subscript>", "10³ of CO₂"),
        ('5 m<hi rend="superscript">2</hi> for <strike>45</strike>60', "5 m² for ~~45~~60"),
        (f"Add {FRACTION} cup", "Add 1/2 cup"),
        ("<ruby>倉庫<rp>(</rp><rt>そうこ</rt><rp>)</rp></ruby>です", "倉庫です (そうこ)"),
    ],
)
def test_what_inline_markup_means_is_spelled_out(markup, text):
    assert extract(Xml(), f"<p>{markup}</p>").document.text == text


def test_words_own_xml_keeps_equations_and_ruby_apart():
    office = "http://schemas.openxmlformats.org/"
    names = f'xmlns="{office}wordprocessingml/2006/main" xmlns:m="{office}officeDocument/2006/math"'
    half = "<m:f><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>"
    ruby = "<ruby><rt><t>そうこ</t></rt><rubyBase><t>倉庫</t></rubyBase></ruby><t>です</t>"
    body = f"<p><m:oMath>{half}</m:oMath></p><p>{ruby}</p>"
    result = extract(Xml(), f"<document {names}>{body}</document>")
    assert result.texts("paragraph") == ["1/2", "倉庫です", "そうこ"]
