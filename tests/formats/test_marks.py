"""Formatting that changes what a text says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kontextual import ExtractionError
from kontextual_plugins.extractors.markdown import CommonMark
from kontextual_plugins.reading.marks import LOWERED, RAISED, Marks, Run, spell
from tests.formats.fixtures.legacy.expected import read
from tests.formats.fixtures.ooxml.build import docx, para, pptx, run, shape, slide_part, word_part
from tests.formats.support import extract, zipped

MARKS = {
    "^": Marks(script=RAISED),
    "_": Marks(script=LOWERED),
    "'": Marks(offset=3),
    "`": Marks(offset=0.5),
    "~": Marks(struck=True),
    "§": Marks(font="symbol"),
}


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ("10|^0|^.5| V", "10^0.5 V"),
        ("x|^n+1", "x^(n+1)"),
        ("2|^k|x", "2^(k)x"),
        ("1011|_2", "1011₂"),
        ("V|_max", "V_max"),
        ("SO|_4|^2-", "SO₄²⁻"),
        ("Smith|^1,2| and Roy|^a", "Smith¹,² and Roy^a"),
        ("21|^st|, XIX|^e|, M|^me|, établiss|^nts", "21st, XIXe, Mme, établissnts"),
        ("Press|^TM|, Mill|^®", "Press™, Mill®"),
        ("^Terms apply", "Terms apply"),
        ("10|'6", "10⁶"),
        ("in |'2019", "in 2019"),
        ("10|`6", "106"),
        ("a |~b |~c |d|~ |e", "a ~~b c~~ d e"),
        ("~one\ntwo", "~~one~~\n~~two~~"),
        ("§W ³ 5|, |§\uf06d", "Ω ≥ 5, μ"),
    ],
)
def test_runs_as_plain_text(runs, text):
    pieces = runs.split("|")
    assert spell([Run(p[1:], MARKS[p[0]]) if p[0] in MARKS else Run(p) for p in pieces]) == text


@given(st.from_regex(r"[1-9]\d?", fullmatch=True), st.text("0123456789.-n", min_size=1, max_size=5))
def test_a_script_never_fuses_with_its_number(number, script):
    if script.strip(".-") and script[0] != "." and not script.lstrip("-").startswith("."):
        for marks in MARKS["^"], MARKS["_"]:
            assert number + script not in spell([Run(number), Run(script, marks)])


def page(body, style=""):
    return read("a.html", f"<style>{style}</style>{body}").document.text


@pytest.mark.parametrize(
    ("body", "style", "text"),
    [
        ("<p><b>3</b><b>75.00</b><b>-2</b>", "p{display:flex}", "3 75.00 -2"),
        ("<p style='display:grid'>Nights<b>3</b>", "", "Nights 3"),
        ("<b>Office</b><b>Road</b>", "b{display:block}", "Office\nRoad"),
        ("Total<span class=r>18</span>", ".r{float:right}", "Total 18"),
        ("<span class=r>O</span>nce", ".r{float:left}", "Once"),
        ("<b>3</b><b>75</b>, then", "b{margin:0 1em 0 0}", "3 75, then"),
        ("<b>un</b><b>broken</b>", "b{margin:1em 0}", "unbroken"),
        ("10<b>6</b>", "b{position:relative;top:-.5em}", "10⁶"),
        ("10<b class=a>6</b>", "b{vertical-align:super} .a{vertical-align:baseline}", "106"),
        ("10<sup>6</sup>", "sup{vertical-align:baseline}", "10⁶"),
        ("<table><tr><td>1<td>2</table>", "td{vertical-align:super}", "1\t2"),
        ("<table><tr><td>1<td>2</table>", "tr{text-decoration:line-through}", "~~1~~\t~~2~~"),
        ("<b>m<i>g</i></b>", "b{font-family:'Symbol'} i{font-family:serif}", "μg"),
        ("m", "body{font-family:'Segoe UI Symbol'}", "m"),
    ],
)
def test_what_a_style_sheet_does_to_text(body, style, text):
    assert page(body, style) == text


def test_a_book_follows_its_linked_style_sheet():
    book = {
        "a.opf": "<package><item id='a' href='t/a.html'/><itemref idref='a'/></package>",
        "t/a.html": "<link rel=stylesheet href='../s.css'>10<span class=up>6</span>",
        "s.css": ".up { vertical-align: super }",
    }
    assert read("a.epub", zipped(book)).document.text == "10⁶"


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("<mn>2</mn><mfrac><mn>3</mn><mn>4</mn></mfrac>", "2 3/4"),
        ("<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mi>b</mi></mfrac>", "(a+1)/b"),
        ("<msup><mn>10</mn><mrow><mo>-</mo><mn>5</mn></mrow></msup>", "10^(-5)"),
        ("<msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><mi>y</mi>", "x_i^2 y"),
        ("<msqrt><mn>49</mn></msqrt><mn>2</mn>", "√49 2"),
        ("<mroot><mn>27</mn><mn>3</mn></mroot>", "27^(1/3)"),
        ("<mi>sin</mi><mo>&#x2061;</mo><mi>x</mi>", "sin x"),
        ("<mfenced><mi>a</mi><mi>b</mi></mfenced>", "(a,b)"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>", "_6^14 C"),
    ],
)
def test_mathml_keeps_its_fractions_powers_and_roots(formula, text):
    assert page(f"Take <math>{formula}</math>.") == f"Take {text}."


def test_a_formula_past_the_limit_of_depth_is_refused():
    with pytest.raises(ExtractionError, match="nested more than 200"):
        page("<math>" + "<msqrt>" * 300 + "<mn>1</mn>")


def test_markdown_has_the_marks_of_its_html():
    found = extract(CommonMark(), "10<sup>6</sup> of CO<sub>2</sub> at <s>45</s>60 or ~~9~~")
    assert found.document.text == "10⁶ of CO₂ at ~~45~~60 or ~~9~~"


def test_a_run_can_take_back_the_marks_of_its_style():
    style = "<w:rPr><w:dstrike/><w:rFonts w:ascii='Symbol'/></w:rPr>"
    styles = word_part("styles", f"<w:style w:styleId='S'>{style}</w:style>")
    plain = run("m", "<w:rFonts w:asciiTheme='minorHAnsi'/><w:dstrike w:val='0'/>")
    assert read("a.docx", docx(para("m", plain, style="S"), s=styles)).document.text == "~~μ~~m"


def test_struck_text_on_a_slide():
    runs = "<a:r><a:rPr strike='sngStrike'/><a:t>45</a:t></a:r><a:r><a:t>60</a:t></a:r>"
    data = pptx(slide_part("slide", "s", shape(f"<a:p>{runs}</a:p>")))
    assert read("a.pptx", data).document.text == "~~45~~60"


@pytest.mark.parametrize(
    ("needs", "text"), [("a14", "New"), ("later", "Old"), ("a14 later", "Old")]
)
def test_a_choice_that_is_not_understood_gives_way_to_its_fallback(needs, text):
    def choice(new, old):
        return (
            f"<mc:AlternateContent xmlns:later='urn:later'><mc:Choice Requires='{needs}'>{new}"
            f"</mc:Choice><mc:Fallback>{old}</mc:Fallback></mc:AlternateContent>"
        )

    body = choice(para("New"), para("Old")) + para(choice(run("New"), run("Old")))
    assert read("a.docx", docx(body)).texts("paragraph") == [text, text]
    slide = slide_part("slide", "s", choice(shape("New"), shape("Old")))
    assert read("a.pptx", pptx(slide)).document.text == text
