import struct

import pytest

from kontextual import DocumentBuilder, ExtractionError, Source, Span
from kontextual_plugins.extractors.legacy import Rtf
from kontextual_plugins.reading.compound import write_storage
from kontextual_plugins.reading.rtf.reader import add_rtf
from tests.formats.fixtures.legacy.expected import assert_report, fixture
from tests.formats.support import extract

REPORT = fixture("report.rtf")
FONTS = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset128 Gothic;}"
FONTS += r"{\f3\fcharset2 Symbol;}}"


def read(body):
    return extract(Rtf(), rf"{{\rtf1\ansi\deff0{FONTS}{body}}}")


def field(instruction, result=""):
    return rf"{{\field{{\*\fldinst {instruction}}}{{\fldrslt {result}}}}}"


def test_every_story_is_read_once_and_in_its_place():
    found = extract(Rtf(), REPORT)
    assert_report(found.document)
    assert found.texts("image") == ["A red apple"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"caf\'e9 {\f1\'ff\'e1} \'e9", "café яб é"),
        (r"\f2\'83A\'95\\", "ア表"),  # Second bytes that look like ASCII.
        (r"\ansicpg1250 \'a3\'f3d\'9f", "Łódź"),
        (r"5 {\f3 m}g {\f3\u-3917?} 6", "5 μg ≥ 6"),
        (r"\u8364?5 {\uc2\u26519\'97\'d1}x \uc0\u8364 5", "€5 林x €5"),
        (r"\u-10180?\u-8370? \u-10180?", "🍎 \ufffd"),
        (r"a\{b\}\\ c\-d\_e\~f\emdash g\line h", "a{b}\\ cd-e\xa0f—g\nh"),
        ("one\\\ntwo\r\nthree", "one\n\ntwothree"),
        (r"{\upr{Lodz}{\*\ud{\u321?odz}}}", "Łodz"),
        (r"a{\*\unknown b}{\xe c}{\*\cs7 d}", "ad"),
        (r"kept {\deleted gone\par gone }{\revised added}", "kept added"),
        (r"a}\par b\par", "a\n\nb"),
        (field("DATE", "1 May"), "1 May"),
        (field("IF " + field("PAGE", "2") + " = 2", "yes"), "yes"),
        (field(r'SYMBOL 97 \\f "Symbol"'), "α"),
        (field("MACROBUTTON NoMacro [Your name]"), "[Your name]"),
        (field(r"FORMCHECKBOX{\*\formfield{\fftype1\ffres1}}"), "☒"),
        (field(r"FORMDROPDOWN{\*\formfield{\fftype2\ffres1{\*\ffl dry}{\*\ffl sweet}}}"), "sweet"),
        (r"{\mmath{\*\moMath{\mf{\mnum{\mr a}}{\mden{\mr 2}}}}{\mmathPict{\pict 00}}}", "a/2"),
    ],
)
def test_text_reads_as_it_is_shown(body, text):
    assert read(body).document.text == text


def test_hidden_words_around_a_sections_end_stay_apart():
    assert read(r"{\v Cider\sect Perry}").texts("paragraph") == ["Cider", "Perry"]


def test_a_text_box_stands_once():
    box = r"{\shp{\*\shpinst{\shptxt Boxed\par}}{\shprslt{\*\do{\dptxbxtext Boxed\par}}}}"
    assert read(rf"Before {box}after\par").texts("paragraph") == ["Before after", "Boxed"]


def test_a_link_keeps_its_path_and_anchor():
    [link] = read(field(r'HYPERLINK \\o "Tip" "..\\\\rota.doc" \\l "May"', "rota")).document.links
    assert (link.target, link.text) == (r"..\rota.doc#May", "rota")


def test_a_heading_is_known_by_its_outline_level_in_any_language():
    found = read(r"{\stylesheet{\s7\outlinelevel1 Zwischentitel;}}\s7 Ernte\par\pard Text\par")
    assert [(b.kind, b.level) for b in found.document.blocks] == [
        ("heading", 2),
        ("paragraph", None),
    ]


def test_a_wide_cell_spans_the_columns_of_other_rows():
    rows = r"\trowd\cellx100\cellx200\cellx300\intbl 1\cell 2\cell 3\cell\row"
    rows += r"\trowd\cellx205\cellx300\intbl 4\cell 5\cell\row"
    [table] = read(rows).document.tables
    assert table.rows == [["1", "2", "3"], ["4", "", "5"]]
    assert table.spans == (Span(1, 0, columns=2),)


def test_a_header_that_sections_repeat_stands_once():
    found = read(r"{\header Orchard\par}One\sect{\header Orchard\par}{\headerf First\par}Two")
    assert found.texts("header") == ["Orchard", "First"]


def test_pictures_and_objects_are_listed_and_their_data_is_no_text():
    picture = r"{\pict\bin3 }{}}"
    preview = r"{\object{\*\objclass Excel.Sheet.8}{\*\objdata 01}{\result{\pict 00}}}"
    document = read(f"a{picture}b{picture}{preview}").document
    assert (document.text, document.confidence) == ("ab", 0.6)
    assert [entry.message for entry in document.unsupported] == [
        "A picture was not read. There are 2.",
        "The Excel.Sheet.8 object was not read.",
    ]


@pytest.mark.parametrize(
    ("program", "native", "name"),
    [
        ("Excel.Sheet.8", write_storage({"Workbook": b"cells"}), "object1.xls"),
        ("Package", b"\2\0rota.txt\0C:\\rota.txt\0\0\0\3\0\2\0\0\0t\0\3\0\0\0Cox", "rota.txt"),
    ],
    ids=["OLE", "dragged in"],
)
def test_an_object_becomes_a_member(program, native, name):
    data = struct.pack("<3I", 0x501, 2, len(program) + 1) + program.encode() + bytes(9)
    data += struct.pack("<I", len(native)) + native
    found = read(rf"a{{\object\objemb{{\*\objdata {data.hex()}}}}}")
    [member] = found.attachments
    assert (member.name, found.document.unsupported) == (name, ())
    assert native.endswith(member.data)


def test_a_missing_last_brace_is_noted():
    document = extract(Rtf(), r"{\rtf1{\b All here}").document
    assert document.text == "All here"
    assert [entry.code for entry in document.unsupported] == ["extraction.corrupt"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (REPORT[:300], "cut short"),
        (b"Plain text", "does not begin"),
        (rb"{\rtf1" + b"{" * 1000, "nested more than 150 deep"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        extract(Rtf(), data)


def test_rtf_can_be_added_to_another_document():
    document = DocumentBuilder(Source(b"", "message/rfc822"), Rtf.info)
    document.heading("Subject")
    add_rtf(document, rb"{\rtf1{\info{\title Template}}Body}")
    built = document.build()
    assert (built.text, built.title, built.fields) == ("Subject\n\nBody", None, {})


@pytest.mark.parametrize(
    ("encoding", "options", "is_guessed"),
    [("utf-8", {}, True), ("cp1251", {}, True), ("cp866", {"encoding": "cp866"}, False)],
)
def test_unescaped_text_in_a_file_that_names_no_code_page(encoding, options, is_guessed):
    data = r"{\rtf1\ansi{\info{\title Яблони}}{\b Её} сад цветёт}".encode(encoding)
    found = extract(Rtf(), data, options=options)
    assert (found.document.title, found.document.text) == ("Яблони", "Её сад цветёт")
    assert found.warnings == ["extraction.encoding_guessed"] * is_guessed


@pytest.mark.parametrize("font", [r"\f0", r"\f1", r"\f2"])
def test_utf8_put_into_a_template_is_read_with_a_warning(font):
    found = read(rf"{font} Dear Zoë Łęcka, \f0 caf\'e9 €5")
    assert found.document.text == "Dear Zoë Łęcka, café €5"
    assert found.warnings == ["extraction.encoding_guessed"]


def test_unescaped_bytes_of_the_declared_code_page_stay_in_it():
    # The first word alone would be valid UTF-8.
    found = extract(Rtf(), r"{\rtf1\ansi\ansicpg1251 {\b Её} сад цветёт}".encode("cp1251"))
    assert (found.document.text, found.warnings) == ("Её сад цветёт", [])


def test_unescaped_utf8_that_is_declared_needs_no_warning():
    found = read(r"\ansicpg65001 Zoë {\f1 Łęcka}")
    assert (found.document.text, found.warnings) == ("Zoë Łęcka", [])


@pytest.mark.parametrize(
    "declaration",
    [
        r"\ansicpg9999",
        r"\ansicpg1200",
        r"{\fonttbl\f1\cpg9999 Arial;}\f1",
        r"{\fonttbl\f1\fcharset83 Arial;}\f1",
    ],
)
def test_text_in_an_unknown_code_page_is_guessed_with_a_warning(declaration):
    escaped = "".join(rf"\'{byte:02x}" for byte in "Её сад цветёт".encode("cp1251"))
    found = extract(Rtf(), rf"{{\rtf1{declaration} {escaped}}}")
    assert found.document.text == "Её сад цветёт"
    assert found.warnings == ["extraction.encoding_guessed"]
    plain = extract(Rtf(), rf"{{\rtf1{declaration} Cox}}")
    assert (plain.document.text, plain.warnings) == ("Cox", [])


def test_a_footnote_with_a_mark_of_its_own_takes_no_number():
    found = read(r"Cider*{\footnote * Thanks} keeps{\super\chftn{\footnote{\chftn} Cox 1999}}")
    assert found.texts("paragraph") == ["Cider* keeps[1]"]
    assert found.texts("note") == ["* Thanks", "[1] Cox 1999"]


@pytest.mark.parametrize(
    ("arguments", "sign"),
    [
        (r'150 \\f "Arial"', "–"),
        ("128", "€"),
        (r'0xB1 \\f "Symbol"', "±"),
        (r'109 \\F "Symbol"', "μ"),
        (r"10003 \\u", "✓"),
    ],
)
def test_a_symbol_field_gives_its_sign(arguments, sign):
    assert read(f"5{field(f'SYMBOL {arguments}')}7").document.text == f"5{sign}7"


@pytest.mark.parametrize(
    ("declaration", "encoding", "word"),
    [
        ("fcharset88", "mac_latin2", "Łódź"),
        ("fcharset85", "mac_greek", "μήλο"),
        ("fcharset86", "mac_turkish", "ağaç"),
        ("cpg10001", "cp932", "林檎"),
        ("cpg708", "iso8859-6", "تفاح"),
    ],
)
def test_a_font_may_have_a_rarer_code_page(declaration, encoding, word):
    escaped = "".join(rf"\'{byte:02x}" for byte in word.encode(encoding))
    data = rf"{{\rtf1\mac{{\fonttbl{{\f1\{declaration} Times;}}}}\f1 {escaped}}}"
    assert extract(Rtf(), data).document.text == word


def test_moved_text_stands_only_at_its_new_place():
    assert read(r"{\mvf Mill. }Wash. {\mvt Mill.}").document.text == "Wash. Mill."


@pytest.mark.parametrize("kind", ["cs", "ds", "ts"])
def test_only_a_paragraph_style_gives_a_role(kind):
    found = read(rf"{{\stylesheet{{Normal;}}{{\{kind}15 Code;}}}}Mill\par Press\par")
    assert found.texts("paragraph") == ["Mill", "Press"]


def test_a_missing_stand_in_costs_the_next_cell_or_paragraph_nothing():
    assert read(r"\u8364\par 125").document.text == "€\n\n125"
    assert read(r"\trowd\intbl\u8364\cell 125\cell\row").document.text == "€\t125"
