"""The text of Word documents."""

import io

import docx as python_docx
import pytest

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.word import Docx
from kontextual_plugins.reading.compound import write_storage
from kontextual_plugins.reading.ooxml.parts import Package
from kontextual_plugins.reading.ooxml.properties import properties
from tests.formats.fixtures.ooxml.build import Part, docx, para, pptx, run, strict, word_part, xml
from tests.formats.support import extract


def read(body, **related):
    return extract(Docx(), docx(body, **related))


def blocks(result):
    return [(block.kind, result.document.text_of(block)) for block in result.document.blocks]


def field(instruction, *result, form=""):
    separate = '<w:r><w:fldChar w:fldCharType="separate"/></w:r>' if result else ""
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
        + (
            instruction
            if "<" in instruction
            else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
        )
        + f'{separate}{"".join(result)}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def cite(kind, id_, attributes=""):
    return f'<w:r><w:{kind}Reference w:id="{id_}" {attributes}/></w:r>'


def notes(kind, *texts, attributes=""):
    found = [f'<w:{kind} w:id="{i}" {attributes}>{para(t)}</w:{kind}>' for i, t in enumerate(texts)]
    return word_part(f"{kind}s", "".join(found))


def saved_by_python_docx():
    document = python_docx.Document()
    document.core_properties.title, document.core_properties.author = "Pressing", "Press house"
    document.sections[0].header.paragraphs[0].text = "PH-2"
    document.sections[0].footer.paragraphs[0].text = "Draft"
    document.add_heading("Before pressing", 2)
    document.add_paragraph("Rinse", "List Number")
    document.add_paragraph("Cloths", "List Bullet 2")
    document.add_paragraph("R&D < 40", "Quote")
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("save", [bytes, strict])
def test_a_whole_document(save):
    result = extract(Docx(), save(saved_by_python_docx()))
    assert blocks(result) == [
        ("header", "PH-2"),
        ("heading", "Before pressing"),
        ("list_item", "1. Rinse"),
        ("list_item", "Cloths"),
        ("quote", "R&D < 40"),
        ("footer", "Draft"),
    ]
    document = result.document
    assert [block.level for block in document.blocks[1:4]] == [2, 1, 2]
    assert (document.title, document.fields["author"]) == ("Pressing", "Press house")
    assert (document.confidence, document.unsupported) == (1, ())


def test_our_package_finds_what_python_docx_finds():
    data = saved_by_python_docx()
    ours, theirs = Package(Source(data, "")), python_docx.Document(io.BytesIO(data)).part
    targets = {id_: found.target_part.partname for id_, found in theirs.rels.items()}
    assert {id_: f"/{ours.main.follow(id_).name}" for id_ in ours.main.relationships} == targets
    assert extract(Docx(), data).document.fields == properties(ours)


def test_tracked_changes_are_accepted():
    deleted = "<w:del><w:r><w:delText>ninety</w:delText><w:tab/></w:r></w:del>"
    body = para(
        "Due in ", deleted, f"<w:ins>{run('ten')}</w:ins>", properties="<w:rPr><w:del/></w:rPr>"
    )
    body += para(f"<w:moveFrom>{run(' net')}</w:moveFrom>", f"<w:moveTo>{run(' days')}</w:moveTo>")
    assert blocks(read(body)) == [("paragraph", "Due in ten days")]


def test_a_drop_cap_joins_its_word():
    body = para("A", properties='<w:framePr w:dropCap="drop"/>') + para("pples")
    assert read(body).document.text == "Apples"


def test_wrappers_are_looked_through():
    control = (
        "<w:sdt><w:sdtPr><w:alias w:val='Name'/></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    )
    inner = para(control.format(run("Cox")), f"<w:smartTag>{run(' Kent')}</w:smartTag>")
    body = control.format(inner) + f"</w:body><w:body><w:unknown>{para('End')}</w:unknown>"
    assert read(body).texts("paragraph") == ["Cox Kent", "End"]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (field("DATE", run("1 May")), "1 May"),
        (field(field("REF a", run("inner")), run("outer")), "outer"),
        (field('XE "entry"') + run("shown"), "shown"),
        (field("FORMCHECKBOX", form="<w:checkBox><w:checked/></w:checkBox>"), "☒"),
        (field("FORMCHECKBOX", form="<w:checkBox><w:default w:val='0'/></w:checkBox>"), "☐"),
        (
            field(
                "FORMDROPDOWN",
                form="<w:ddList><w:result w:val='1'/><w:listEntry w:val='Dry'/>"
                "<w:listEntry w:val='Sweet'/></w:ddList>",
            ),
            "Sweet",
        ),
        (field("MACROBUTTON NoMacro Your name"), "Your name"),
        (f"<w:fldSimple w:instr='AUTHOR'>{run('Office')}</w:fldSimple>", "Office"),
        (run("a") + "<w:r><w:tab/><w:t>b</w:t><w:br/><w:t>c</w:t></w:r>", "a\tb\nc"),
        (
            "<w:r><w:t>or\xad</w:t><w:softHyphen/><w:t>chard</w:t><w:noBreakHyphen/></w:r>",
            "orchard-",
        ),
        (run("10") + run("-3", "<w:vertAlign w:val='superscript'/>"), "10⁻³"),
        ("<w:r><w:sym w:font='Symbol' w:char='F06D'/><w:t>g</w:t></w:r>", "μg"),
        (run("\uf0fe", "<w:rFonts w:ascii='Wingdings'/>"), "☑"),
        ("<w:r><w:t>a</w:t><w:sym w:font='Symbol' w:char='D800'/></w:r>", "a"),
        (
            f"<w:r><w:ruby><w:rt>{run('りんご')}</w:rt><w:rubyBase>{run('林檎')}</w:rubyBase>"
            "</w:ruby></w:r>",
            "林檎\n\n林檎 (りんご)",
        ),
    ],
)
def test_runs_read_as_word_shows_them(content, text):
    assert read(para(content)).document.text == text


def test_a_field_that_never_ends_does_not_swallow_the_document():
    body = para("One", '<w:r><w:fldChar w:fldCharType="begin"/></w:r>') + para("Two")
    assert read(body).texts("paragraph") == ["One", "Two"]


def test_links():
    body = para("Intro") + para(
        f'<w:hyperlink r:id="u" w:anchor="top">{run("the ")}{run("shop")}</w:hyperlink>',
        field(r'HYPERLINK \o "tip" "https://example.org/a b" \l "c"', run("rota")),
        f'<w:hyperlink w:anchor="_Toc1">{run("contents")}</w:hyperlink>',
    )
    links = read(body, u=("hyperlink", "https://example.org/")).document.links
    assert [(link.target, link.text, link.block) for link in links] == [
        ("https://example.org/#top", "the shop", 1),
        ("https://example.org/a b#c", "rota", 1),
    ]


def test_hidden_text_is_kept_apart_and_marked():
    document = read(para("Price ", run("haggle", "<w:vanish/>"), "fixed")).document
    assert document.text == "Price fixed\n\nhaggle"
    assert document.blocks[1].locator.hidden


def test_notes_follow_what_cites_them():
    body = para("Freight", cite("footnote", 1), cite("endnote", 0), cite("comment", 0))
    body += para("Tax", f"<w:del>{cite('footnote', 2)}</w:del>", cite("footnote", 0))
    body += para("Rent", cite("footnote", 3, 'w:customMarkFollows="1"'), "*")
    result = read(
        body,
        f=notes("footnote", "Reduced", "By ferry", "Withdrawn", "* Yearly"),
        e=notes("endnote", "Tariff"),
        c=notes("comment", "Too high", "Unanchored", attributes='w:author="Finance"'),
    )
    assert blocks(result) == [
        ("paragraph", "Freight[1][i]"),
        ("note", "[1] By ferry"),
        ("comment", "Finance: Too high"),
        ("paragraph", "Tax[2]"),
        ("note", "[2] Reduced"),
        ("paragraph", "Rent*"),
        ("note", "* Yearly"),
        ("note", "[i] Tariff"),
        ("comment", "Finance: Unanchored"),
    ]


def test_a_note_does_not_break_a_list_or_repeat_itself():
    body = para("A", cite("footnote", 0), style="ListBullet") + para("B", style="ListBullet")
    result = read(body, f=notes("footnote", run("Again") + cite("footnote", 0)))
    assert [kind for kind, _ in blocks(result)] == ["list_item", "list_item", "note"]


def test_equal_headers_and_a_watermark_stand_once():
    mark = '<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>'
    headers = {id_: Part("header", f"{id_}.xml", xml("w:hdr", para("PH-2", mark))) for id_ in "ab"}
    section = '<w:sectPr><w:headerReference r:id="a"/><w:headerReference r:id="b"/></w:sectPr>'
    assert read(para("Text") + section, **headers).texts("header") == ["PH-2\nDRAFT"]


def test_a_text_box_stands_once():
    box = f"<w:txbxContent>{para('Gate four')}</w:txbxContent>"
    both = (
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )
    assert read(para("Loading ", both, "bay")).texts("paragraph") == ["Loading bay", "Gate four"]


def picture(description):
    return (
        f'<w:r><w:drawing><wp:docPr descr="{description}"/><pic:cNvPr descr="{description}"/>'
        '<a:blip r:embed="i"/></w:drawing></w:r>'
    )


def test_a_picture_gives_its_alt_text_and_is_listed():
    body = para(picture("A tree&#10;&#10;Description automatically generated"))
    result = read(body, i=Part("image", "word/media/tree.png", b"x"))
    assert blocks(result) == [("image", "A tree")]
    assert [entry.message for entry in result.document.unsupported] == [
        "The picture tree.png was not read."
    ]
    assert result.document.confidence == 0.6


def test_a_document_of_pictures_is_metadata():
    document = read(para(picture("scan.JPG")), i=("image", "https://example.org/s.jpg")).document
    assert (document.text, document.depth, document.links[0].kind) == ("", "metadata", "image")


def test_macros_building_blocks_and_missing_parts_are_listed():
    document = read(
        para("Text " * 100),
        v=Part("vbaProject", "word/vbaProject.bin", b"x"),
        f=Part("footnotes", "word/footnotes.xml", None),
        g=word_part("glossaryDocument", '<w:gallery w:val="autoTxt"/>'),
    ).document
    assert [entry.kind for entry in document.unsupported] == [
        "footnotes",
        "building_block",
        "macro",
    ]
    assert document.confidence == 0.9


PACKAGED = b"\0\0\0\0\2\0rota.txt\0C:\\rota.txt\0\0\0\3\0\2\0\0\0t\0\3\0\0\0Cox"
OLD_SHEET = write_storage({"Workbook": b"cells"})


@pytest.mark.parametrize(
    ("name", "program", "data", "attached"),
    [
        ("sheet.xlsx", "Excel.Sheet.12", b"PK..", ("sheet.xlsx", b"PK..")),
        ("o.bin", "Excel.Sheet.8", OLD_SHEET, ("o.xls", OLD_SHEET)),
        ("o.bin", "Excel.Sheet.12", write_storage({"Package": b"PK.."}), ("o.xlsx", b"PK..")),
        ("o.bin", "AcroExch.Document", write_storage({"CONTENTS": b"%PDF"}), ("o.pdf", b"%PDF")),
        ("o.bin", "Package", write_storage({"\1Ole10Native": PACKAGED}), ("rota.txt", b"Cox")),
        ("o.bin", "Package", write_storage({"\1Ole10Native": PACKAGED[:-9]}), None),
        ("o.bin", "Equation.3", write_storage({"Equation Native": b"x"}), None),
        ("o.bin", "Excel.Sheet.8", OLD_SHEET[:600], None),
    ],
    ids=["xlsx", "xls", "wrapped xlsx", "pdf", "file", "cut file", "equation", "cut object"],
)
def test_an_embedded_file_is_attached_or_listed(name, program, data, attached):
    body = para(
        "See", f'<w:r><w:object><o:OLEObject ProgID="{program}" r:id="o"/></w:object></w:r>'
    )
    result = read(body, o=Part("oleObject", f"word/embeddings/{name}", data))
    assert [(file.name, file.data) for file in result.attachments] == [attached] * bool(attached)
    assert [entry.kind for entry in result.document.unsupported] == ["object"] * (not attached)


def test_imported_html_is_attached():
    result = read('<w:altChunk r:id="h"/>', h=Part("aFChunk", "word/chunk.html", b"<p>Cox"))
    assert [file.name for file in result.attachments] == ["chunk.html"]


def math(tag, settings="", **parts):
    """Arguments that are not XML become text."""
    inside = "".join(
        f"<m:{name}>{part if '<' in part else f'<m:r><m:t>{part}</m:t></m:r>'}</m:{name}>"
        for name, part in parts.items()
    )
    return f"<m:{tag}><m:{tag}Pr>{settings}</m:{tag}Pr>{inside}</m:{tag}>"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (math("f", num="a+b", den="2a"), "(a+b)/(2a)"),
        (math("sSup", e="x", sup="2") + "<m:r><m:t>y</m:t></m:r>", "x^2 y"),
        (math("rad", deg="", e="b-4"), "√(b-4)"),
        (math("rad", deg="3", e="x"), "x^(1/3)"),
        (math("nary", '<m:chr m:val="∑"/>', sub="i=1", sup="n", e="i"), "∑_(i=1)^n i"),
        (math("func", fName="sin", e=math("f", num="x", den="2")), "sin(x/2)"),
        (math("d", '<m:begChr m:val="["/>', e="0,1"), "[0,1)"),
        (math("m", mr="<m:e><m:t>1</m:t></m:e><m:e><m:t>0</m:t></m:e>"), "[1, 0]"),
    ],
)
def test_equations(content, text):
    equation = f"<m:oMath>{content}</m:oMath>"
    assert blocks(read(para(equation) + para("So ", equation))) == [
        ("equation", text),
        ("paragraph", f"So {text}"),
    ]


@pytest.mark.parametrize(("counted", "pages"), [(3, [1, 2, 2, 3]), (7, [None] * 4)])
def test_pages_are_given_only_where_they_agree_with_the_count(counted, pages):
    mark, hard = "<w:r><w:lastRenderedPageBreak/></w:r>", '<w:r><w:br w:type="page"/></w:r>'
    body = para("A", hard) + para(mark, "B") + para("C", mark, "c") + para("D")
    document = read(body, statistics=f"<Pages>{counted}</Pages><Words>5</Words>").document
    assert [block.locator and block.locator.page for block in document.blocks] == pages


def test_a_presentation_is_not_a_document():
    with pytest.raises(ExtractionError, match="not a Word document"):
        extract(Docx(), pptx())
