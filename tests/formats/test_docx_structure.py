"""Headings, lists and tables in Word documents."""

import pytest

from kontextual import ExtractionError, Span
from kontextual_plugins.extractors.word import Docx
from kontextual_plugins.reading.numerals import numeral
from tests.formats.fixtures.ooxml.build import docx, para, run, word_part
from tests.formats.support import extract


def style(id_, name, based_on="", properties=""):
    return (
        f'<w:style w:styleId="{id_}"><w:name w:val="{name}"/><w:basedOn w:val="{based_on}"/>'
        f"<w:pPr>{properties}</w:pPr></w:style>"
    )


@pytest.mark.parametrize(
    ("styles", "kind", "level"),
    [
        (style("S", "heading 2"), "heading", 2),
        (style("S", "Überschrift 3"), "heading", 3),
        (style("S", "Κεφαλίδα", properties='<w:outlineLvl w:val="3"/>'), "heading", 4),
        (style("S", "Annex", "H") + style("H", "heading 1"), "heading", 1),
        (
            style("S", "TOC", "H", '<w:outlineLvl w:val="9"/>') + style("H", "heading 1"),
            "paragraph",
            None,
        ),
        (style("S", "Subtitle", "T") + style("T", "Title"), "paragraph", None),
        (style("S", "caption"), "caption", None),
        (style("S", "Postal Code"), "paragraph", None),
        (style("S", "Round", "T") + style("T", "About", "S"), "paragraph", None),
    ],
)
def test_what_a_style_means(styles, kind, level):
    data = docx(para("Text", style="S"), s=word_part("styles", styles))
    (block,) = extract(Docx(), data).document.blocks
    assert (block.kind, block.level) == (kind, level)


def test_the_title_style_gives_the_title():
    assert extract(Docx(), docx(para("Rota", style="Title"))).document.title == "Rota"


def test_lines_of_code_are_one_block():
    body = "".join(para(text, style="SourceCode") for text in ("if ripe:", "", "    pick()"))
    assert extract(Docx(), docx(body + para("End"))).texts("code") == ["if ripe:\n\n    pick()"]


def level(depth, form, pattern, more=""):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{pattern}"/>{more}</w:lvl>'
    )


NUMBERING = word_part(
    "numbering",
    '<w:abstractNum w:abstractNumId="0"><w:styleLink w:val="Clauses"/>'
    + level(0, "upperRoman", "%1.")
    + level(1, "lowerLetter", "%1(%2)", '<w:pStyle w:val="H2"/>')
    + level(2, "decimal", "%1.%2.%3", '<w:isLgl/><w:lvlRestart w:val="0"/>')
    + level(3, "bullet", "\uf0b7")
    + '</w:abstractNum><w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="Clauses"/>'
    '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="1"/></w:num>'
    '<w:num w:numId="3"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0">'
    '<w:startOverride w:val="5"/></w:lvlOverride></w:num>',
)


def item(list_id, depth, text="x", more=""):
    numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return para(text, properties=numbered + more)


@pytest.mark.parametrize(
    ("items", "markers"),
    [
        ([(1, 0), (1, 1), (1, 1), (1, 0), (1, 1)], ["I.", "I(a)", "I(b)", "II.", "II(a)"]),
        ([(1, 0), (0, 0), (2, 0)], ["I.", None, "II."]),
        ([(1, 0), (3, 0), (3, 0)], ["I.", "V.", "VI."]),
        ([(1, 2), (1, 0), (1, 2)], ["1.1.1", "II.", "2.1.2"]),
        ([(1, 3), (9, 0)], [None, None]),
    ],
    ids=["nested", "continued", "restarted", "legal", "bullet and undefined"],
)
def test_numbers(items, markers):
    data = docx("".join(item(*found) for found in items), n=NUMBERING)
    assert [block.marker for block in extract(Docx(), data).document.blocks] == markers


def test_a_deleted_item_is_not_counted():
    body = item(1, 0, "<w:del/>", "<w:rPr><w:del/></w:rPr>") + item(1, 0)
    assert extract(Docx(), docx(body, n=NUMBERING)).document.text == "I. x"


def test_a_heading_takes_its_number_from_its_style():
    styles = style("H2", "heading 2", properties='<w:numPr><w:numId w:val="1"/></w:numPr>')
    data = docx(para("Scope", style="H2"), n=NUMBERING, s=word_part("styles", styles))
    assert extract(Docx(), data).texts("heading") == ["I(a) Scope"]


@pytest.mark.parametrize(
    ("number", "form", "text"),
    [
        (1994, "upperRoman", "MCMXCIV"),
        (28, "lowerLetter", "bb"),
        (2, "russianUpper", "Б"),
        (7, "decimalZero", "07"),
        (12, "ordinal", "12th"),
        (22, "ordinal", "22nd"),
        (21, "chineseCountingThousand", "二十一"),
        (3, "ordinalText", "Third"),
        (2_000_000_000, "lowerLetter", "2000000000"),
        (4, "thaiLetters", "4"),
    ],
)
def test_numerals(number, form, text):
    assert numeral(number, form) == text


def cell(content, properties=""):
    inside = content if content.startswith(("<w:p>", "<w:tbl>")) else para(content)
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{inside}</w:tc>"


def row(*cells, properties=""):
    inside = "".join(c if c.startswith("<w:tc>") else cell(c) for c in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{inside}</w:tr>"


def table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


def wide(text, columns):
    return cell(text, f'<w:gridSpan w:val="{columns}"/>')


def read_table(*rows):
    (found,) = extract(Docx(), docx(table(*rows))).document.tables
    return found


def test_a_merged_value_stands_once():
    found = read_table(
        row(cell("Variety", '<w:vMerge w:val="restart"/>'), wide("Tonnes", 2)),
        row(cell("", "<w:vMerge/>"), "2024", "2025"),
        row("Cox", cell("4", '<w:hMerge w:val="restart"/>'), cell("", "<w:hMerge/>")),
        row("9", properties='<w:gridBefore w:val="2"/>'),
        row("Gone", "1", "1", properties="<w:del/>"),
    )
    assert (found.header, found.header_rows) == (["Variety", "Tonnes", ""], 1)
    assert found.rows == [["", "2024", "2025"], ["Cox", "4", ""], ["", "", "9"]]
    assert found.spans == (Span(0, 0, 2, 1), Span(0, 1, 1, 2), Span(2, 1, 1, 2))


def test_a_title_and_empty_rows_change_nothing():
    header, data = row("Variety", "Tonnes"), row("Cox", "4")
    clean = read_table(header, data)
    messy = read_table(row(wide("Harvest", 2)), row("", ""), header, row("", ""), data)
    assert (messy.name, messy.header, messy.rows) == ("Harvest", clean.header, clean.rows)


@pytest.mark.parametrize(
    ("first", "header"),
    [
        (row("", "2024"), ["", "2024"]),
        (row("Cox", "17"), None),
        (row("Name:", "Cox"), None),
        (row("1", "2", properties="<w:tblHeader/>"), ["1", "2"]),
        (row(run("1", "<w:b/>"), run("2", "<w:b/>")), ["1", "2"]),
    ],
)
def test_which_first_row_is_a_header(first, header):
    assert read_table(first, row("Gala", "9")).header == header


def test_a_nested_table_stays_in_its_cell():
    inner = table(row("Cox", "4"), row("Gala", "9"))
    assert read_table(row("Stock", inner)).rows == [["Stock", "Cox; 4\nGala; 9"]]


def test_a_single_cell_is_only_a_frame():
    result = extract(Docx(), docx(table(row(para("Warning", style="Heading1") + para("Wet")))))
    assert (result.texts("heading"), result.document.tables) == (["Warning"], ())


def test_a_huge_span_makes_no_huge_grid():
    assert read_table(row(wide("1", 2_000_000_000), "2")).rows == [["1", "2"]]


def test_a_sparse_table_is_refused():
    with pytest.raises(ExtractionError) as caught:
        read_table(row(*"x" * 500), *[row("x")] * 500)
    assert caught.value.diagnostic.code == "source.too_large"
