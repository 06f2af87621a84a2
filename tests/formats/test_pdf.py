"""What a PDF says of itself, what lies on its pages, and its passwords."""

import io

import pytest
from click.testing import CliRunner
from PIL import Image, ImageOps
from pypdf.annotations import Link, Text

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.pdf import Pdf, draw
from kontextual_plugins.extractors.pdf.facts import iso_date
from tests.formats.fixtures.pdf.drawing import (
    FIXTURES,
    HEIGHT,
    edited,
    fill,
    lines,
    pdf,
    picture,
    read,
    stream,
    text,
)
from tests.formats.fixtures.pdf.reading import PLAIN, SENTENCE, refusal, unread


def test_a_block_has_its_page_and_box():
    document = read(pdf("", text(50, 300, SENTENCE))).document
    (block,) = document.blocks
    assert (document.text, document.confidence, block.locator.page) == (SENTENCE, 1, 2)
    assert block.locator.box == pytest.approx((50, 291, 291, 302), abs=2)


def test_properties_become_fields():
    info = {"/Title": "Yield", "/Author": "Cellar", "/CreationDate": "D:20241120093000+01'00'"}
    document = read(edited(PLAIN, lambda writer: writer.add_metadata(info))).document
    assert document.title == "Yield"
    assert document.fields["author"] == "Cellar"
    assert document.fields["created"] == "2024-11-20T09:30:00+01:00"
    assert document.fields["pages"] == 1


@pytest.mark.parametrize(
    ("title", "is_kept"),
    [
        *((name, False) for name in ("Microsoft Word - v2", "GUIDE.DOC", "my guide.indd", "a.ps")),
        *((name, True) for name in ("Intro to ASP.NET", "Amazon.com", "Microsoft Azure - A Tour")),
    ],
)
def test_a_file_name_is_no_title(title, is_kept):
    data = pdf(text(50, 200, "Pruning guide", 20) + text(50, 300, SENTENCE))
    named = edited(data, lambda writer: writer.add_metadata({"/Title": title}))
    assert read(named).document.title == (title if is_kept else "Pruning guide")


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("D:20240131", "2024-01-31"),
        ("D:20240131120005Z00'00'", "2024-01-31T12:00:05+00:00"),
        ("20240131120005-05", "2024-01-31T12:00:05-05:00"),
        ("2024-01-31T12:00:05", "2024-01-31T12:00:05"),
        ("last spring", "last spring"),
        ("", None),
    ],
)
def test_dates(stamp, expected):
    assert iso_date(stamp) == expected


def test_the_outline_is_kept_and_sets_heading_levels():
    def add_outline(writer):
        cellar = writer.add_outline_item(title="Cellar", page_number=0)
        writer.add_outline_item(title="Barrels", page_number=1, parent=cellar)

    data = pdf(*(text(50, 250, name) + text(50, 300, SENTENCE) for name in ("Cellar", "Barrels")))
    result = read(edited(data, add_outline))
    assert result.document.fields["outline"] == [
        {"title": "Cellar", "level": 1, "page": 1},
        {"title": "Barrels", "level": 2, "page": 2},
    ]
    assert [(s.heading, s.level) for s in result.document.sections] == [
        ("Cellar", 1),
        ("Barrels", 2),
    ]


def test_links_and_comments():
    def annotate(writer):
        place = (69, HEIGHT - 303, 103, HEIGHT - 290)
        writer.add_annotation(0, Link(rect=place, url="https://orchard.example/harvest"))
        writer.add_annotation(0, Text(rect=(10, 10, 30, 30), text="Check the date."))

    result = read(edited(PLAIN, annotate))
    (link,) = result.document.links
    assert (link.target, link.text, link.block) == ("https://orchard.example/harvest", "harvest", 0)
    assert result.texts("comment") == ["Check the date."]


@pytest.mark.parametrize(
    ("action", "targets"),
    [
        ("/S/GoToR/F(../rota.pdf)/D[0/Fit]", ["../rota.pdf"]),
        ("/S/GoToR/F<</F(x.pdf)/UF<FEFF00C4042F002E007000640066>>>/D(top)", ["ÄЯ.pdf"]),
        ("/S/Launch/F(yield.xlsx)", ["yield.xlsx"]),
        ("/S/GoTo/D[0/Fit]", []),
    ],
)
def test_a_link_to_another_file_is_listed(action, targets):
    link = f"<</Subtype/Link/Rect[69 {HEIGHT - 303} 103 {HEIGHT - 290}]/A<<{action}>>>>"
    links = read(pdf(text(50, 300, SENTENCE), page=f"/Annots[{link}]")).document.links
    assert [(link.target, link.text) for link in links] == [(t, "harvest") for t in targets]


def test_form_values_stand_beside_their_labels_once():
    def widget(y, entries, width=150):
        place = f"[150 {HEIGHT - y - 4} {150 + width} {HEIGHT - y + 10}]"
        return f"<</Type/Annot/Subtype/Widget/F 4/Rect{place}{entries}>>"

    form = "/Subtype/Form/BBox[0 0 150 14]"
    font = "/Resources<</Font<</f<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        widget(300, "/FT/Tx/T(variety)/V(Dabinett)/AP<</N 8 0 R>>"),
        widget(350, "/FT/Tx/T(block)/V(North)"),
        widget(400, "/FT/Btn/T(organic)/V/Yes/AS/Yes/AP<</N<</Yes 9 0 R/Off 9 0 R>>>>", 14),
        widget(450, "/FT/Tx/T(pin)/Ff 8192/V(4711)"),
        stream("BT /f 10 Tf 2 4 Td (Dabinett) Tj ET", form + font),
        stream("", form),
    ]
    labels = ["Variety", "Block", "Organic", "PIN"]
    content = "".join(text(50, 300 + 50 * i, label) for i, label in enumerate(labels))
    fields = "[4 0 R 5 0 R 6 0 R 7 0 R]"
    data = pdf(
        content, page=f"/Annots{fields}", catalog=f"/AcroForm<</Fields{fields}>>", objects=objects
    )
    result = read(data)
    assert result.texts("paragraph") == ["Variety Dabinett", "Block North", "Organic ☒", "PIN"]
    assert result.document.fields["form"] == {
        "variety": "Dabinett",
        "block": "North",
        "organic": "Yes",
    }


def test_images_scripts_and_drawings_are_listed_as_unread():
    data = pdf(
        lines(50, 300, [SENTENCE] * 4) + picture(50, 400, 250, 500),
        fill(50, 50, 90, 90),
        catalog="/Names<</JavaScript<</Names[(a)<</S/JavaScript/JS(1)>>]>>>>",
    )
    assert unread(read(data)) == [
        ("image", "extraction.not_read", 1),
        ("drawing", "extraction.not_read", 2),
        ("macro", "extraction.not_read", None),
    ]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_an_owner_password_does_not_stop_reading(algorithm):
    def lock(writer):
        writer.add_metadata({"/Title": "Locked"})
        writer.encrypt("", "owner", permissions_flag=0, algorithm=algorithm)

    document = read(edited(PLAIN, lock)).document
    assert (document.text, document.title) == (SENTENCE, "Locked")
    assert document.fields["encrypted"] is True


def test_a_password_is_named_as_the_cause():
    data = edited(PLAIN, lambda writer: writer.encrypt("secret", algorithm="AES-256"))
    assert refusal(data).code == "extraction.encrypted"


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_the_passwords_of_the_user_are_tried(algorithm):
    def lock(writer):
        writer.add_attachment("yield.csv", b"a,b")
        writer.encrypt("Süßmost", algorithm=algorithm)

    data = edited(PLAIN, lock)
    result = read(data, passwords=["perry", "Süßmost"])
    assert (result.document.text, result.attachments[0].data) == (SENTENCE, b"a,b")
    assert "perry" not in repr(refusal(data, passwords=["perry"]))


@pytest.mark.parametrize("data", [b"", pdf(), pdf("")], ids=["no bytes", "no pages", "blank"])
def test_nothing_gives_an_empty_document(data):
    document = read(data).document
    assert (document.text, document.unsupported) == ("", ())


def test_more_than_a_thousand_pages_are_read():
    document = read(pdf(*(text(50, 300, f"Crate {n} weighed.") for n in range(1, 1051)))).document
    assert [block.locator.page for block in document.blocks] == list(range(1, 1051))
    assert document.text.endswith("Crate 1050 weighed.")


def test_confidence_falls_on_the_page_whose_picture_may_hide_text():
    document = read(
        pdf(text(50, 300, SENTENCE), lines(50, 100, [SENTENCE] * 9) + picture(50, 300, 450, 600))
    ).document
    ((page, confidence),) = document.extractor.metadata["page_confidence"].items()
    assert (page, 0.5 < confidence < document.confidence < 1) == ("2", True)


@pytest.mark.parametrize("stage", draw.STAGES)
def test_each_stage_can_be_drawn_over_its_page(stage, tmp_path):
    (tmp_path / "a.pdf").write_bytes(PLAIN)
    arguments = [str(tmp_path / "a.pdf"), "--stage", stage, "--output", str(tmp_path / "a.png")]
    assert CliRunner().invoke(draw.main, arguments).exit_code == 0
    with Image.open(tmp_path / "a.png") as drawn:
        assert (0, 0, 255) in [colour for _, colour in drawn.getcolors(1 << 16)]
    assert "no page 2" in CliRunner().invoke(draw.main, [*arguments, "--page", "2"]).output


@pytest.mark.parametrize("angle", [0, 90])
def test_a_locator_marks_its_text_in_the_picture_of_its_page(angle):
    data = pdf(text(50, 300, SENTENCE), page=f"/Rotate {angle}/CropBox[20 20 500 800]")
    source = Source(data, "application/pdf")
    shown = Image.open(io.BytesIO(Pdf().picture(source, 1)))
    ink = [side / 2 for side in ImageOps.invert(shown.convert("L")).getbbox()]
    assert read(data).document.blocks[0].locator.box == pytest.approx(ink, abs=3)
    with pytest.raises(ExtractionError, match="no page 2"):
        Pdf().picture(source, 2)


def test_a_poster_is_pictured_at_a_bounded_size():
    source = Source(pdf("", page="/MediaBox[0 0 14000 700]"), "application/pdf")
    assert Image.open(io.BytesIO(Pdf().picture(source, 1))).width <= 4001


def test_arabic_ligatures_are_spelled_in_order():
    document = read((FIXTURES / "arabic.pdf").read_bytes()).document
    assert document.text == "لا توجد مشكلات في الإنتاج هذا العام والأشجار سليمة"


def test_a_font_with_no_letters_gives_no_junk():
    def forget_letters(writer):
        for font in writer.pages[0]["/Resources"]["/Font"].values():
            del font.get_object()["/ToUnicode"]

    result = read(edited((FIXTURES / "arabic.pdf").read_bytes(), forget_letters))
    assert result.document.text == ""
    assert unread(result) == [("page", "extraction.needs_ocr", 1)]


WIDGET = "/Subtype/Widget/Rect[150 538 300 552]"


def form(*objects, annotations="4 0 R"):
    """A page with one label. The first of the objects, number 4, is the form's only field."""
    page, catalog = f"/Annots[{annotations}]", "/AcroForm<</Fields[4 0 R]>>"
    return read(pdf(text(50, 300, "Block"), page=page, catalog=catalog, objects=objects)).document


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (stream("North"), "North"),
        (stream("\ufeffSüd".encode("utf-16-be").decode("latin-1")), "Süd"),
        ("(S\xfcd\\000)", "Süd"),
        ("(Or\xadchard)", "Orchard"),
        ("<feff004e006fd83c>", "No\ufffd"),
        ("42", "42"),
        ("4.5", "4.5"),
    ],
    ids=["stream", "unicode stream", "closing zero", "soft hyphen", "cut", "integer", "real"],
)
def test_a_form_value_is_read_however_it_is_stored(value, expected):
    document = form(f"<<{WIDGET}/FT/Tx/T(block)/V 5 0 R>>", value)
    assert (document.text, document.fields["form"]) == (f"Block {expected}", {"block": expected})


def test_a_box_whose_state_is_an_object_of_its_own_can_be_empty():
    assert form(f"<<{WIDGET}/FT/Btn/T(a)/V 5 0 R/AS 5 0 R>>", "/Off").text == "Block ☐"


@pytest.mark.parametrize(
    ("parent", "value", "expected"),
    [("/FT/Tx/Ff 8192", "(4711)", None), ("/FT/Btn", "/Yes", {"a.b": "Yes"})],
    ids=["password", "box"],
)
def test_a_field_has_the_type_and_flags_of_its_parent(parent, value, expected):
    child = f"<<{WIDGET}/Parent 4 0 R/T(b)/V{value}>>"
    document = form(f"<<{parent}/T(a)/Kids[5 0 R]>>", child, annotations="5 0 R")
    assert document.fields.get("form") == expected


def test_a_deleted_annotation_costs_no_other():
    document = form(f"<<{WIDGET}/FT/Tx/T(a)/V(North)>>", annotations="null 99 0 R 4 0 R")
    assert (document.text, document.unsupported) == ("Block North", ())


@pytest.mark.parametrize("kind", ["Stamp", "FreeText", "Ink", "Watermark"])
def test_a_mark_on_the_page_is_a_comment_or_else_listed_as_unread(kind):
    def marked(entries):
        mark = f"<</Subtype/{kind}/Rect[150 238 300 252]{entries}>>"
        return read(pdf(text(50, 300, SENTENCE), page="/Annots[4 0 R]", objects=[mark]))

    assert unread(marked("")) == [("drawing", "extraction.not_read", 1)]
    worded = marked("/Contents(Void)")
    assert (worded.texts("comment"), unread(worded)) == (["Void"], [])
