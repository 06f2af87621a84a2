"""Words come out as they read, however their glyphs are drawn."""

import io
import re
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.formats.fixtures.pdf.drawing import FIXTURES, lines, pdf, read, stream, text

REPORT = Path(__file__).parents[2] / "sample_corpus/reports/harvest-report-2024.pdf"


def shown(operations):
    return read(pdf(f"BT /plain 10 Tf 50 500 Td {operations} ET")).document.text


def test_no_word_of_a_second_reading_is_lost():
    data = REPORT.read_bytes()
    second = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)
    words = set(re.findall(r"\w+", second))
    assert len(words) > 50
    assert words <= set(re.findall(r"\w+", read(data).document.text))


@pytest.mark.parametrize(
    ("before", "mark", "rise", "after", "expected"),
    [
        ("450", "2", 4, "", "450²"),
        ("It is 10", "-3", 3.3, ", or less.", "It is 10⁻³, or less."),
        ("It rose in 2019.", "12", 3.3, " Then it fell.", "It rose in 2019.¹² Then it fell."),
        ("Not 4502 but 450", "2", 3.3, " it is.", "Not 4502 but 450² it is."),
        ("It favours mosses", "12", 3.3, " and ferns.", "It favours mosses¹² and ferns."),
        ("Bramley", "a", 3.3, " keeps.", "Bramleyᵃ keeps."),
        ("On the 4", "th", 3.3, " day.", "On the 4th day."),
        ("Add H", "2", -1.5, "O.", "Add H₂O."),
    ],
)
def test_a_raised_or_lowered_mark_does_not_fuse(before, mark, rise, after, expected):
    small = f"/plain 6.5 Tf {rise} Ts ({mark}) Tj 0 Ts /plain 10 Tf"
    assert shown(f"({before}) Tj {small} ({after}) Tj") == expected


def test_nor_does_one_that_is_placed_and_scaled_by_its_own_matrix():
    mark = text(66.7, 296.5, "2", size=1, matrix="6.5 0 0 6.5")
    number = text(50, 300, "450", size=1, matrix="10 0 0 10")
    assert read(pdf(number + mark)).document.text == "450²"


@pytest.mark.parametrize(
    "operations",
    [
        "3 Tc (LATE APPLES) Tj",
        "[" + " -300 ".join(f"({letter})" for letter in "LATE APPLES") + "] TJ",
        "(L A T E   A P P L E S) Tj",
    ],
    ids=["spacing", "kerning", "typed"],
)
def test_letter_spaced_text_keeps_its_words(operations):
    assert shown(operations) == "LATE APPLES"


@pytest.mark.parametrize("line", ["A B C D", "so I go to a b c"])
def test_single_letters_may_be_words(line):
    assert shown(f"({line}) Tj") == line


def test_words_that_are_drawn_in_several_goes_keep_their_spaces():
    assert shown("(I w) Tj (an) Tj (t t) Tj (o c) Tj (a) Tj (t) Tj (ch) Tj") == "I want to catch"


def test_accents_that_are_drawn_apart_join_their_letters():
    assert shown(r"[(d) -110 (\264) 443 (ep) -110 (\210) 443 (ot, it`s)] TJ") == "dépôt, it`s"


def test_devanagari_vowel_signs_follow_their_consonants():
    text = " ".join(read((FIXTURES / "hindi.pdf").read_bytes()).document.text.split())
    assert text.startswith("किसान ने पिछले महीने बिजली का बिल")
    assert text.endswith("शुक्रवार तक खुला रहता है")


def test_a_drop_cap_begins_its_word():
    beside = ["icking starts when the first sound", "apples drop, and goes on for as"]
    content = lines(73, 300, beside) + text(50, 326, "long as the ground is dry enough.")
    assert read(pdf(content + text(50, 313, "P", 30))).texts("paragraph") == [
        f"P{beside[0]} {beside[1]} long as the ground is dry enough."
    ]


@pytest.mark.parametrize(
    ("start", "end", "context", "expected"),
    [
        ("fer", "mentation", "", "fermentation"),
        ("self", "employed", "", "self-employed"),
        ("e", "mail", "", "e-mail"),
        ("frost", "hardy", "", "frost-hardy"),
        ("wind", "fall", "A windfall is sweet.", "windfall"),
        ("co", "op", "Our co-op is near.", "co-op"),
        ("pre", "and post-harvest", "", "pre- and post-harvest"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_if_it_belongs(start, end, context, expected):
    broken = [f"What matters most is the {start}-", f"{end} part. {context}"]
    assert f"the {expected} part" in read(pdf(lines(50, 300, broken))).document.text


def test_an_address_that_wraps_stays_whole():
    wrapped = ["The whole list is at https://orchard.example/late-", "apples/2024 and is kept up."]
    assert "example/late-apples/2024 and" in read(pdf(lines(50, 300, wrapped))).document.text


def test_text_beyond_the_edge_of_the_page_is_no_part_of_it():
    assert read(pdf(text(50, 300, "Shown") + text(700, 300, "Cut off"))).document.text == "Shown"


def numbered(glyphs, names, more=""):
    """A page that draws glyphs by their numbers, in a font that names only some."""
    pairs = " ".join(f"<{code:04x}><{ord(name):04x}>" for code, name in names.items())
    cmap = f"begincmap {len(names)} beginbfchar {pairs} endbfchar endcmap"
    font = (
        "<</Subtype/Type0/BaseFont/Calibri/Encoding/Identity-H/ToUnicode 5 0 R/DescendantFonts["
        "<</Subtype/CIDFontType2/BaseFont/Calibri/DW 500"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>"
    )
    fonts = "/Resources<</Font<</numbered 4 0 R/plain<</Subtype/Type1/BaseFont/Helvetica>>>>>>"
    codes = "".join(f"{glyph:04x}" for glyph in glyphs)
    content = f"BT /numbered 10 Tf 50 500 Td <{codes}> Tj ET {more}"
    return read(pdf(content, page=fonts, objects=[font, stream(cmap)])).document


@pytest.mark.parametrize("number", [415, ord("!"), ord("W"), ord("k")])
def test_a_glyph_with_no_name_within_a_word_is_noted_and_makes_no_letter(number):
    word = [40, 41, 42, number, 43, 44, 45]
    document = numbered(word * 3, dict(enumerate("staon ", 40)))
    assert document.text == "staon staon staon"
    assert [entry.kind for entry in document.unsupported] == ["text"]
    assert document.confidence < 1


def test_a_glyph_with_no_name_is_no_accent_whatever_its_number():
    document = numbered([ord("~")], {40: "s"}, text(50, 343, "v is the speed of the press"))
    assert document.text == "v is the speed of the press"


def test_of_a_turned_line_the_words_on_the_page_are_read():
    turned = text(20, 880, "Cut off Filed with the clerk", matrix="0 1 -1 0")
    document = read(pdf(text(50, 300, "The harvest began on the first dry day.") + turned)).document
    assert document.text.splitlines()[-1] == "Filed with the clerk"


def test_a_compound_that_is_broken_twice_keeps_both_hyphens():
    broken = ["It is the work of a well-", "known-", "quality press."]
    assert "well-known-quality" in read(pdf(lines(50, 300, broken))).document.text


def test_dashes_that_stand_only_before_numbers_are_kept():
    assert read(pdf(lines(50, 300, ["- 5 degrees", "- 3 degrees"]))).texts("paragraph") == [
        "- 5 degrees",
        "- 3 degrees",
    ]
    assert read(pdf(lines(50, 300, ["- 5 eggs", "- salt"]))).texts("list_item") == [
        "5 eggs",
        "salt",
    ]
