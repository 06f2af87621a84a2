"""Scans and images, with OCR off and with the real Tesseract."""

import io
import sys

import pytest
from PIL import Image as Pillow
from pypdfium2 import PdfDocument

from kontextual import AdapterUnavailableError, ExtractionError, Source
from kontextual_plugins.extractors.image import Image
from kontextual_plugins.extractors.pdf import Pdf
from kontextual_plugins.reading.ocr import picture_text
from tests.formats.fixtures.pdf.drawing import (
    FIXTURES,
    across,
    down,
    fill,
    lines,
    pdf,
    picture,
    read,
    rows,
    text,
)
from tests.formats.support import extract, needs_tesseract

OPENING = "The harvest began on the first dry morning of October."
NOTE = (FIXTURES / "note.png").read_bytes()
TYPED = lines(50, 300, ["This page was typed, and has text of its own to read."] * 4)
# The page is cropped to the note's own shape, as a scanner would make it.
SCAN = picture(0, 0, 324, 180)
CROP = "/CropBox[0 662 324 842]"


def image(name, **settings):
    return extract(Image(), (FIXTURES / name).read_bytes(), **settings).document


def codes(document):
    return [(entry.code, entry.locator and entry.locator.page) for entry in document.unsupported]


def test_an_image_without_ocr_is_an_asset_that_says_so():
    document = image("note.png")
    assert (document.depth, codes(document)) == ("metadata", [("extraction.needs_ocr", None)])


def test_a_heic_picture_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(AdapterUnavailableError, match="`formats` extra"):
        extract(Image(), b"\0\0\0\x18ftypheic", "image/heic", ocr="eng")


@pytest.mark.parametrize("language", [None, "eng"])
def test_a_list_of_files_is_not_taken_for_an_image(language):
    with pytest.raises(ExtractionError, match="does not begin as an image"):
        extract(Image(), f"{FIXTURES / 'note.png'}\n", ocr=language)


@pytest.mark.parametrize("content", [picture(), picture(100, 100, 300, 200)], ids=["full", "part"])
def test_a_scan_without_ocr_is_never_an_empty_success(content):
    document = read(pdf(content)).document
    assert (document.depth, codes(document)) == ("metadata", [("extraction.needs_ocr", 1)])


def test_only_the_scanned_pages_need_ocr_stamped_or_not():
    document = read(pdf(TYPED, picture(), picture() + text(50, 820, "Received"), "")).document
    assert codes(document) == [("extraction.needs_ocr", 2), ("extraction.needs_ocr", 3)]
    assert (document.depth, document.confidence) == ("structure", 0.33)


def test_a_scan_with_a_text_layer_needs_no_ocr():
    document = read(pdf(picture() + "3 Tr " + TYPED)).document
    assert "typed" in document.text
    assert ("extraction.needs_ocr", 1) not in codes(document)


@pytest.mark.parametrize(
    ("content", "asked"),
    [
        (TYPED + picture(50, 400, 80, 430), False),
        (TYPED + picture(50, 400, 250, 500), True),
        (picture(), True),
    ],
    ids=["icon", "picture", "scan"],
)
def test_only_a_file_that_needs_ocr_asks_for_it(content, asked):
    source = Source(pdf(content), "application/pdf")
    Pdf().extract(source)
    assert ("ocr" in source._findings.asked_for) is asked


def test_without_tesseract_the_hint_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AdapterUnavailableError) as caught:
        read(pdf(picture()), ocr="eng")
    assert caught.value.diagnostic.code == "adapter.unavailable"
    assert "apt install tesseract-ocr" in caught.value.diagnostic.hint


@needs_tesseract
def test_a_missing_language_is_named():
    with pytest.raises(AdapterUnavailableError, match="'xyz'") as caught:
        image("note.png", ocr="eng+xyz")
    assert "tesseract-ocr-xyz" in caught.value.diagnostic.hint


@needs_tesseract
@pytest.mark.parametrize("name", ["note.png", "note-turned.png"])
def test_an_image_is_read_whichever_way_it_lies(name):
    document = image(name, ocr="eng")
    assert document.text.startswith(OPENING)
    assert 0.8 < document.confidence < 1
    assert (document.depth, document.unsupported) == ("structure", ())


@needs_tesseract
def test_every_page_of_a_tiff_is_read():
    document = image("two-pages.tiff", ocr="eng")
    last = document.blocks[-1]
    assert (last.locator.page, document.text_of(last)[:15]) == (2, "The second page")


@needs_tesseract
def test_an_image_with_no_text_stays_an_asset():
    document = image("blank.png", ocr="eng")
    assert (document.depth, codes(document)) == ("metadata", [("extraction.not_read", None)])


@needs_tesseract
def test_a_truncated_image_is_corrupt():
    with pytest.raises(ExtractionError, match="damaged or cut short"):
        extract(Image(), NOTE[:500], ocr="eng")


@needs_tesseract
@pytest.mark.parametrize("angle", [0, 90, 180])
def test_a_scanned_page_is_read_whichever_way_it_lies(angle):
    document = read(pdf(SCAN, page=f"{CROP}/Rotate {angle}"), ocr="eng").document
    assert document.text.startswith(OPENING)
    assert 0.8 < document.confidence < 1
    assert document.unsupported == ()


@needs_tesseract
def test_ocr_reads_just_the_scans_and_does_not_double_a_stamp():
    typed = lines(10, 40, ["This page was typed, and has text of its own to read."] * 4)
    data = pdf(typed, SCAN + text(20, 160, "Received"), page=CROP)
    document = read(data, ocr="eng").document
    assert document.extractor.metadata["ocr"]["pages"] == [2]
    assert OPENING in document.text
    assert document.text.endswith("Received")
    assert document.text.count("Received") == 1


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@needs_tesseract
@pytest.mark.parametrize("lean", [0, 1])
def test_a_scan_has_headings_and_tables(lean):
    table = [["Variety", "Trees", "Yield"], ["Dabinett", "240", "1440"], ["Bramley", "170", "7350"]]
    content = text(20, 40, "Harvest report", 18) + lines(20, 70, [OPENING] * 3)
    content += text(20, 130, "Yield by variety", font="bold") + text(20, 146, OPENING)
    content += (
        fill(20, 167, 290, 187, 0.7)
        + across(20, 290, range(167, 228, 20))
        + down(167, 227, [20, 110, 200, 290])
    )
    data = pdf(content + rows([25, 115, 205], 181, table), page="/CropBox[0 560 324 842]")
    scan = PdfDocument(data)[0].render(3).to_pil().rotate(lean, Pillow.BICUBIC, fillcolor="white")
    result = extract(Image(), saved(scan), ocr="eng")
    assert "|" not in result.document.text
    assert result.texts("heading") == ["Harvest report", "Yield by variety"]
    assert [[found.header, *found.rows] for found in result.document.tables] == [table]


@needs_tesseract
def test_a_picture_on_a_typed_page_is_read_in_its_place():
    data = pdf(TYPED + picture(50, 400, 374, 580) + text(50, 620, "That was the note."))
    document = read(data, ocr="eng").document
    assert 0 < document.text.index(OPENING) < document.text.index("That was the note.")
    assert 0.9 < document.confidence < 1
    assert document.unsupported == ()


@needs_tesseract
@pytest.mark.parametrize(("kept", "compression"), [(0.7, "raw"), (0.7, "group4"), (0.97, "group4")])
def test_a_tiff_that_is_cut_in_its_second_page_says_so(kept, compression):
    note = Pillow.open(io.BytesIO(NOTE))
    whole = saved(note, "TIFF", save_all=True, append_images=[note], compression=compression)
    result = extract(Image(), whole[: int(kept * len(whole))], ocr="eng")
    assert result.document.text.startswith(OPENING)
    assert (codes(result.document), result.warnings) == (
        [("extraction.corrupt", 2)],
        ["extraction.corrupt"],
    )
    assert result.document.confidence <= 0.5


@needs_tesseract
def test_dark_text_on_a_clear_ground_is_read():
    note = Pillow.open(io.BytesIO(NOTE)).convert("L")
    clear = Pillow.merge("LA", [note.point(lambda _: 0), note.point(lambda shade: 255 - shade)])
    assert extract(Image(), saved(clear), ocr="eng").document.text.startswith(OPENING)


@needs_tesseract
def test_other_readers_get_the_text_of_a_picture_but_not_of_an_icon():
    source = Source(b"", "text/html", ocr="eng")
    icon = saved(Pillow.open(io.BytesIO(NOTE)).resize((48, 48)))
    assert [picture_text(data, source) for data in (icon, NOTE[:500], b"<svg/>")] == ["", "", ""]
    assert picture_text(NOTE, source).startswith(OPENING)
    assert picture_text(NOTE, Source(b"", "text/html")) == ""


@pytest.mark.parametrize("size", [(48, 48), (600, 2)])
def test_an_icon_or_line_as_from_a_mail_is_not_sent_to_ocr(monkeypatch, size):
    monkeypatch.setenv("PATH", "")  # Tesseract cannot be started.
    icon = saved(Pillow.open(io.BytesIO(NOTE)).resize(size))
    assert extract(Image(), icon, ocr="eng").document.depth == "metadata"


@needs_tesseract
def test_the_dots_of_a_scanned_table_of_contents_make_no_words():
    entries = [("Planting the trees", "13"), ("Winter pruning", "27"), ("Picking apples", "142")]
    table = [[title, ". " * 50, page] for title, page in entries]
    scan = PdfDocument(pdf(TYPED + rows([50, 140, 430], 400, table)))[0].render(3).to_pil()
    result = extract(Image(), saved(scan), ocr="eng")
    assert result.texts("list_item") == [" ".join(entry) for entry in entries]


@needs_tesseract
@pytest.mark.parametrize("mode", ["LAB", "I", "F", "I;16"])
def test_a_tiff_is_read_whatever_its_samples_are(mode):
    grey = Pillow.open(io.BytesIO(NOTE)).convert("L").point(lambda shade: 60 + 0.7 * shade)
    neutral = Pillow.new("L", grey.size, 128)
    scans = {
        "LAB": Pillow.merge("LAB", [grey, neutral, neutral]),
        "I": grey.convert("I").point(lambda shade: shade * 256),
        "F": grey.convert("F").point(lambda shade: shade / 255),
        "I;16": grey.convert("I").point(lambda shade: shade * 4).convert("I;16"),
    }
    assert extract(Image(), saved(scans[mode], "TIFF"), ocr="eng").document.text.startswith(OPENING)


@needs_tesseract
def test_a_screenshot_that_is_too_long_for_tesseract_is_read():
    note = Pillow.open(io.BytesIO(NOTE)).convert("L")
    long = Pillow.new("L", (note.width, 33_000), 255)
    long.paste(note)
    assert extract(Image(), saved(long), ocr="eng").document.text.startswith(OPENING)


@needs_tesseract
def test_broken_language_data_is_no_damage_to_the_file(monkeypatch, tmp_path):
    image("blank.png", ocr="eng")  # The list of languages is remembered, and must be the real one.
    (tmp_path / "eng.traineddata").write_bytes(b"")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(ExtractionError) as caught:
        image("note.png", ocr="eng")
    assert caught.value.diagnostic.code == "extraction.crashed"


@needs_tesseract
def test_a_page_that_is_an_icon_counts_towards_the_number_of_a_damaged_one():
    note = Pillow.open(io.BytesIO(NOTE))
    whole = saved(note, "TIFF", save_all=True, append_images=[note.resize((48, 48)), note])
    document = extract(Image(), whole[: int(0.7 * len(whole))], ocr="eng").document
    assert codes(document) == [("extraction.corrupt", 3)]
