"""Web pages: structure, encodings, and what a browser does not show."""

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.web import Html
from tests.formats.support import extract


def text(markup):
    return extract(Html(), f"<meta charset=utf-8>{markup}").document.text


def outline(markup):
    document = extract(Html(), markup).document
    return [(block.kind, block.level, document.text_of(block)) for block in document.blocks]


def test_blocks_keep_their_roles():
    assert outline(
        """<header>Harbour Orchard</header><h1>Har<b>vest</b> <a href="#h">¶</a></h1>
        <article><header>By the office</header>Loose\n  text<p>One<br>two<br> <br>three
        <blockquote><p>Said</blockquote><pre>if a:\n    <i>b</i></pre>
        <figure><img src=a.png alt="A tree"><figcaption>Old</figcaption></figure>
        <aside role=doc-footnote><p>Wet weight</aside></article><footer><p>Imprint</footer>"""
    ) == [
        ("header", None, "Harbour Orchard"),
        ("heading", 1, "Harvest"),
        ("paragraph", None, "By the office"),
        ("paragraph", None, "Loose text"),
        ("paragraph", None, "One\ntwo"),
        ("paragraph", None, "three"),
        ("quote", None, "Said"),
        ("code", None, "if a:\n    b"),
        ("image", None, "A tree"),
        ("caption", None, "Old"),
        ("note", None, "Wet weight"),
        ("footer", None, "Imprint"),
    ]


def test_lists_nest_and_count():
    assert outline(
        """<ol start=3><li><p>Pick<p>gently<ol type=a><li>Cox<li value=28>Gala</ol><li>Sort
        <ul><li>Big</ul></ol><ol type=I reversed><li>Press<li>Bottle</ol>"""
    ) == [
        ("list_item", 1, "3. Pick\ngently"),
        ("list_item", 2, "a. Cox"),
        ("list_item", 2, "ab. Gala"),
        ("list_item", 1, "4. Sort"),
        ("list_item", 2, "Big"),
        ("list_item", 1, "II. Press"),
        ("list_item", 1, "I. Bottle"),
    ]


def test_words_paragraphs_with_markers_are_lists():
    item = (
        "<p style='mso-list:l0 level{} lfo1'><![if !supportLists]><span style='mso-list:Ignore'>"
        "{}<span>&nbsp; </span></span><![endif]>{}<o:p></o:p></p>"
    )
    assert outline(item.format(1, "1.", "Pick") + item.format(2, "o", "Cox")) == [
        ("list_item", 1, "1. Pick"),
        ("list_item", 2, "Cox"),
    ]


def test_title_properties_and_links():
    document = extract(
        Html(),
        """<html lang=en><title>Press  days</title><meta name=Author content=Office>
        <h1>Rota</h1><p>See <a href="plan.html">the <b>plan</b></a><a href="javascript:x()">!</a>
        <img src="data:image/png;base64,AAAA"><img src=t.gif width=1></p><iframe src=map.html>""",
    ).document
    assert document.text == "Press days\n\nRota\n\nSee the plan !"
    assert document.fields == {"title": "Press days", "language": "en", "author": "Office"}
    assert [(k.target, k.text, k.kind, k.block) for k in document.links] == [
        ("plan.html", "the plan", "link", 2),
        ("map.html", "", "embedded", None),
    ]
    assert [entry.kind for entry in document.unsupported] == ["image", "object"]


def test_a_title_that_the_page_shows_stands_once():
    assert text("<title>Rota</title><h1>ROTA</h1>") == "ROTA"


@pytest.mark.parametrize(
    "hidden",
    [
        "<p hidden>x</p>",
        "<div style='color:red; DISPLAY : none !important'><p>x</p></div>",
        "<p style='visibility:hidden'>x</p>",
        "<p style='font-size:0px'>x</p>",
        "<p style='max-height:0;overflow:hidden'>x</p>",
        "<dialog>x</dialog>",
        "<style>/* a */ .a .b, #c {display:none} p {display:block}</style><i class=a><p class=b>x",
        "<style>.m{display:none} @media (max-width:9em){.m{display:block}}</style><p class=m>x",
        "<table><tr style='display:none'><td>x</table>",
    ],
)
def test_hidden_text_is_left_out_and_listed(hidden):
    document = extract(Html(), f"<p>Shown</p>{hidden}").document
    assert document.text == "Shown"
    assert [entry.kind for entry in document.unsupported] == ["hidden_text"]


@pytest.mark.parametrize(
    "markup",
    [
        "Shown<script>x</script><style>x{}</style><template>x</template><!-- x -->",
        "Shown<noscript>Please turn on scripts</noscript><input type=hidden value=x>",
        "<div style='font-size:0'><p style='font-size:12px'>Shown</div>",
        "<style>@media print {p {display:none}}</style><p>Shown",
        "<style>p {display:none} #a {display:block} p:unknown {display:none}</style><p id=a>Shown",
        "<style>#app {display:none}</style><div id=app>Shown</div>",
        "<details><p>Shown</details>",
        "<div role=tabpanel hidden>Shown</div>",
        "<iframe srcdoc='<p>Shown'></iframe>",
        "Sho&shy;wn&#8203; &zwnj;&nbsp;&zwnj;",
    ],
)
def test_just_what_a_reader_can_see_is_read(markup):
    assert text(markup) == "Shown"


def component(shadow, children=""):
    return f"<x-part><template shadowrootmode=open>{shadow}</template>{children}</x-part>"


@pytest.mark.parametrize(
    "markup",
    [
        component("<style>b {}</style>Pears cost 3 a pound"),
        "<div><template shadowroot=closed>Pears cost 3 a pound</template></div>",
        "<div><template shadowmode=open>Pears cost 3 a pound</template></div>",
        component("Pears cost <slot>nothing</slot> a pound", "3"),
        component("Pears cost <slot>3</slot> a pound", "<!-- none -->"),
        component("<slot name=a></slot> cost <slot></slot> a pound", "3<span slot=a>Pears</span>"),
        component("Pears " + component("cost <slot></slot> a", "<slot></slot>") + " pound", "3"),
        component("Pears <slot></slot> pound", component("cost <slot></slot> a", "3")),
    ],
)
def test_a_web_component_reads_as_a_browser_shows_it(markup):
    assert text(markup) == "Pears cost 3 a pound"


def test_content_that_stands_only_in_noscript_is_read():
    assert text(f"<body><noscript><p>{'Apples. ' * 40}</noscript>").count("Apples.") == 40


def test_a_page_that_needs_scripts_says_so():
    document = extract(Html(), "<div id=app></div><script src=app.js></script>").document
    assert (document.depth, document.unsupported[0].kind) == ("metadata", "script")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>3</sup> on the 2<sup>nd</sup>", "10³ on the 2nd"),
        ("<del>20</del><ins>15</ins>", "~~20~~15"),
        ("<a href=a>Home</a><a href=b>Shop</a>", "Home Shop"),
        ("<ruby>林檎<rp>(</rp><rt>りんご</rt><rp>)</rp></ruby>", "林檎\n\n林檎 (りんご)"),
        ("<math><mi>x</mi><annotation encoding='application/x-tex'>x^2</annotation></math>", "x^2"),
        ("<p style='white-space:pre-wrap'>a\nb", "a\nb"),
        ("Name <input value=Press>", "Name Press"),
    ],
)
def test_inline_markup_keeps_its_meaning(markup, expected):
    assert text(markup) == expected


@pytest.mark.parametrize(
    ("head", "words", "encoding"),
    [
        ("<meta charset=ISO-8859-1>", "“coûte” 15 €", "cp1252"),
        ("<meta http-equiv=Content-Type content='text/html; charset=koi8-r'>", "Яблоко", "koi8-r"),
        ("<!-- <meta charset=koi8-r> --><meta charset='x-sjis'>", "①林檎", "cp932"),
        ("<?xml version='1.0' encoding='iso-8859-2'?>", "jabłko", "iso8859-2"),
        (f"<script>{' ' * 5000}</script><meta charset=gb2312>", "苹果", "gbk"),
        ("<meta charset=utf-16>", "Äpfel", "utf-8"),
        ("<meta charset=windows-1252>", "Äpfel", "utf-8-sig"),
        ("<meta charset=windows-1252>", "Äpfel", "utf-16"),
        ("<meta charset=nonsense>", "Äpfel für die Presse", "utf-8"),
    ],
)
def test_declared_encodings(head, words, encoding):
    result = extract(Html(), f"{head}<p>{words}".encode(encoding))
    assert (result.document.text, result.warnings) == (words, [])


def test_an_undeclared_legacy_encoding_is_guessed_with_a_warning():
    words = "Die Äpfel für die große Presse müssen früh gewaschen werden – für 15 € je Kiste."
    result = extract(Html(), f"<p>{words}".encode("cp1252"))
    assert (result.document.text, result.warnings) == (words, ["extraction.encoding_guessed"])


def test_a_stray_byte_costs_one_character_and_is_reported():
    result = extract(Html(), "<meta charset=utf-8><p>Äpfel ".encode() + b"\xa9 Orchard")
    assert (result.document.text, result.warnings) == ("Äpfel � Orchard", ["extraction.encoding"])


def test_the_users_encoding_overrules_the_page():
    data = "<meta charset=utf-8><p>Äpfel".encode("cp1252")
    assert extract(Html(), data, options={"encoding": "cp1252"}).document.text == "Äpfel"


def test_xhtml_closes_its_empty_elements():
    page = "<html><head><title/><script src='a'/></head><body><p>a<br/><![CDATA[b < c]]></p></body>"
    assert extract(Html(), page, "application/xhtml+xml").document.text == "a\nb < c"


def test_unclosed_tags_may_nest_deeply():
    assert text("<div><font>a" * 3000).count("a") == 3000


@pytest.mark.parametrize("opening", ["<div>", "<ul><li>", "<table><tr><td>", "<div></span>"])
def test_nesting_past_the_limit_is_refused(opening):
    with pytest.raises(ExtractionError, match="nested more than 10,000 deep") as caught:
        text(opening * 200_000)
    assert caught.value.diagnostic.code == "source.too_large"


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "<p><font>a<br>"),
        ("<ul>", "<li><span>a"),
        ("<table>", "<tr><td><b>a"),
        ("<svg>", "<path/><text>a</text>"),
        ("", "<!-- <div> --><script>'<div>'</script>a"),
    ],
)
def test_tags_that_close_themselves_do_not_nest(start, repeated):
    assert text(start + repeated * 11_000).count("a") == 11_000
