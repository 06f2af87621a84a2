"""What a PDF says of itself, what lies on its pages, and the files that cannot be read."""

import base64
import io
import zlib

import pytest
from click.testing import CliRunner
from PIL import Image, ImageOps
from pypdf import PdfReader
from pypdf.annotations import Link, Text

from kontextual import ExtractionError, Source
from kontextual.model.limits import Limits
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

SENTENCE = "The harvest began on the first dry morning of October."
PLAIN = pdf(text(50, 300, SENTENCE))


def refusal(data, **settings):
    with pytest.raises(ExtractionError) as caught:
        read(data, **settings)
    return caught.value.diagnostic


def unread(result):
    return [(u.kind, u.code, u.locator and u.locator.page) for u in result.document.unsupported]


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


def test_attachments_are_handed_over_from_the_file_and_from_its_pages():
    pinned = "<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</F(pinned.txt)/EF<</F 5 0 R>>>>>>"
    data = pdf(text(50, 300, SENTENCE), page="/Annots[4 0 R]", objects=[pinned, stream("pin")])
    result = read(edited(data, lambda writer: writer.add_attachment("yield.csv", b"a,b")))
    assert [(file.name, file.data) for file in result.attachments] == [
        ("yield.csv", b"a,b"),
        ("pinned.txt", b"pin"),
    ]


def test_a_file_that_is_both_listed_and_pinned_is_handed_over_once():
    pinned = "/Annots[<</Subtype/FileAttachment/Rect[0 0 9 9]/FS 4 0 R>>]"
    names = "/Names<</EmbeddedFiles<</Names[(a) 4 0 R]>>>>"
    objects = ["<</F(a.txt)/EF<</F 5 0 R>>>>", stream("pin")]
    result = read(pdf("", "", page=pinned, catalog=names, objects=objects))
    assert [(file.name, file.data) for file in result.attachments] == [("a.txt", b"pin")]


def with_packed_file(data, entries=""):
    names = "/Names<</EmbeddedFiles<</Names[(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    packed = stream(zlib.compress(data, 1).decode("latin-1"), f"/Filter/FlateDecode{entries}")
    return pdf(text(50, 300, SENTENCE), catalog=names, objects=[packed])


def test_an_attachment_is_bounded_by_our_limit_and_not_by_pypdfs():
    data = with_packed_file(bytes(80_000_000))
    assert [len(file.data) for file in read(data).attachments] == [80_000_000]
    assert refusal(data, limits=Limits(max_expanded_size=99)).code == "source.too_large"


def test_an_attachment_may_be_packed_with_a_predictor():
    data = with_packed_file(b"\1a\1\1", "/DecodeParms<</Predictor 11/Columns 3>>")
    assert [file.data for file in read(data).attachments] == [b"abc"]


def test_a_bad_attachment_costs_only_itself():
    names = "/Names<</EmbeddedFiles<</Names[(a)<</F(a.txt)>>(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    result = read(pdf(text(50, 300, SENTENCE), catalog=names, objects=[stream("good")]))
    assert [file.name for file in result.attachments] == ["b.txt"]
    assert unread(result) == [("attachment", "extraction.not_read", None)]


def test_attachments_count_against_the_limits():
    data = edited(PLAIN, lambda writer: writer.add_attachment("big.txt", b"x" * 100))
    assert refusal(data, limits=Limits(max_expanded_size=99)).code == "source.too_large"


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


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PLAIN[: len(PLAIN) // 2], "cut short"),
        (b"%PDF-1.7\nnothing of the kind\n%%EOF", "damaged"),
        (b"<html>Not found</html>", "does not begin as a PDF"),
    ],
    ids=["truncated", "damaged", "mislabelled"],
)
def test_a_broken_file_is_refused_with_its_cause(data, cause):
    diagnostic = refusal(data)
    assert diagnostic.code == "extraction.corrupt"
    assert cause in diagnostic.message


def test_a_file_cut_within_a_later_revision_is_read_with_a_warning():
    result = read(PLAIN + b"9 0 obj\n<</Length 500>>stream\nBT")
    assert (result.document.text, result.warnings) == (SENTENCE, ["extraction.corrupt"])
    assert "cut short" in result.document.unsupported[0].message


def test_a_damaged_page_costs_only_itself():
    data = pdf(text(50, 300, SENTENCE), "").replace(b"[4 0 R 6 0 R]", b"[4 0 R 9 0 R]")
    result = read(data)
    assert (result.document.text, result.document.confidence) == (SENTENCE, 0.5)
    assert unread(result) == [("page", "extraction.corrupt", 2)]


LISTING = lines(50, 100, [f"Crate {number} holds apples." for number in range(40)]).encode()
PACKED = zlib.compress(LISTING)


def drawn_by(data, entries="/Filter/FlateDecode", content=None):
    """A sound page, then one whose content is the given stream, or else draws it as a form."""
    form = f"/Subtype/Form/BBox[0 0 595 842]{entries}"
    objects = [stream(data.decode("latin-1"), form if content else entries)]
    whole = pdf(text(50, 300, SENTENCE), content or "", objects=objects)
    if content:
        return whole.replace(b"/image 3 0 R", b"/image 4 0 R")
    return whole.replace(b"/Contents 8 0 R", b"/Contents 4 0 R")


@pytest.mark.parametrize(
    "data",
    [
        drawn_by(PACKED[:200]),
        drawn_by(PACKED[:200] + bytes(20) + PACKED[220:]),
        drawn_by(PACKED[:-4] + bytes(4)),
        drawn_by(base64.a85encode(PACKED[:200]) + b"~>", "/Filter[/ASCII85Decode/FlateDecode]"),
        drawn_by(LISTING[:900] + bytes(512) + LISTING[1412:], ""),
        drawn_by(PACKED[:200], content="/image Do"),
        drawn_by(PACKED).replace(b"/Contents 4 0 R", b"/Contents 9 0 R"),
    ],
    ids=["cut", "overwritten", "checksum", "ascii85", "wiped", "form", "lost"],
)
def test_damage_to_what_draws_a_page_is_listed(data):
    result = read(data)
    assert result.document.text.startswith(SENTENCE)
    assert ("page", "extraction.corrupt", 2) in unread(result)
    assert (result.document.confidence, result.warnings) == (0.5, ["extraction.corrupt"])


@pytest.mark.parametrize(
    "data",
    [drawn_by(PACKED), drawn_by(PACKED[:-4]), drawn_by(PACKED, content="/image Do")],
    ids=["whole", "no checksum", "form"],
)
def test_a_sound_stream_is_not_taken_for_damaged(data):
    result = read(data)
    assert result.document.text.endswith("Crate 39 holds apples.")
    assert (unread(result), result.warnings) == ([], [])


def test_junk_before_the_file_is_passed_over():
    assert read(b"HTTP/1.1 200 OK\r\n\r\n" + PLAIN).document.text == SENTENCE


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


def test_a_file_that_pypdf_cannot_open_is_not_tried_again_for_each_page(monkeypatch):
    tries = []

    def counted(*arguments, **options):
        tries.append(1)
        return PdfReader(*arguments, **options)

    monkeypatch.setattr("kontextual_plugins.extractors.pdf.facts.PdfReader", counted)
    data = pdf(*[text(50, 300, SENTENCE)] * 30).removesuffix(b"%%EOF\n")
    assert read(data).document.text.count(SENTENCE) == 30
    assert len(tries) < 10


def test_a_deleted_annotation_costs_no_other():
    document = form(f"<<{WIDGET}/FT/Tx/T(a)/V(North)>>", annotations="null 99 0 R 4 0 R")
    assert (document.text, document.unsupported) == ("Block North", ())


@pytest.mark.parametrize(
    ("data", "warnings"),
    [(PACKED, []), (PACKED[:200], ["extraction.corrupt"])],
    ids=["whole", "cut"],
)
def test_an_attachment_that_does_not_unpack_in_full_is_named(data, warnings):
    names = "/Names<</EmbeddedFiles<</Names[(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    packed = stream(data.decode("latin-1"), "/Filter/FlateDecode")
    result = read(pdf(text(50, 300, SENTENCE), catalog=names, objects=[packed]))
    assert LISTING.startswith(result.attachments[0].data)
    assert result.warnings == warnings
    assert [u.code for u in result.document.unsupported if "b.txt" in u.message] == warnings


@pytest.mark.parametrize(
    "data",
    [
        PLAIN + b"<html>Error: null object reference</html>",
        drawn_by(zlib.compress(LISTING + bytes(64))),
    ],
    ids=["junk after the end", "padded with zeros"],
)
def test_what_only_looks_like_damage_is_none(data):
    result = read(data)
    assert (unread(result), result.warnings, result.document.confidence) == ([], [], 1)


def test_a_scan_with_a_damaged_page_still_asks_for_ocr():
    result = read(pdf(picture(), "").replace(b"[4 0 R 6 0 R]", b"[4 0 R 9 0 R]"))
    assert unread(result) == [
        ("page", "extraction.needs_ocr", 1),
        ("page", "extraction.corrupt", 2),
    ]
    assert result.warnings == ["extraction.corrupt"]


@pytest.mark.parametrize("kind", ["Stamp", "FreeText", "Ink", "Watermark"])
def test_a_mark_on_the_page_is_a_comment_or_else_listed_as_unread(kind):
    def marked(entries):
        mark = f"<</Subtype/{kind}/Rect[150 238 300 252]{entries}>>"
        return read(pdf(text(50, 300, SENTENCE), page="/Annots[4 0 R]", objects=[mark]))

    assert unread(marked("")) == [("drawing", "extraction.not_read", 1)]
    worded = marked("/Contents(Void)")
    assert (worded.texts("comment"), unread(worded)) == (["Void"], [])
