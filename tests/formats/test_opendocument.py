import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.opendocument import Odg, Odp, Odt, names
from tests.formats.fixtures.legacy.expected import assert_report, assert_talk, fixture
from tests.formats.support import extract, zipped

PREFIXES = ("chart", "draw", "field", "form", "office", "style", "table", "text")
NAMESPACES = " ".join(f'xmlns:{p}="{getattr(names, p.upper())[1:-1]}"' for p in PREFIXES)
NAMESPACES += ' xmlns:xlink="http://www.w3.org/1999/xlink"'
NAMESPACES += ' xmlns:loext="urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0"'


def part(body, kind="text", styles=""):
    return (
        f"<office:document-content {NAMESPACES}>"
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
        "</office:document-content>"
    )


def read(body, members=None, styles=""):
    return extract(Odt(), zipped({"content.xml": part(body, styles=styles)} | (members or {})))


def cell(text, repeated=1):
    content = text if text.startswith("<") else f"<text:p>{text}</text:p>"
    repeat = f'table:number-columns-repeated="{repeated}"'
    return f"<table:table-cell {repeat}>{content}</table:table-cell>"


def row(*cells, repeated=1):
    repeat = f'table:number-rows-repeated="{repeated}"'
    return f"<table:table-row {repeat}>{''.join(cells)}</table:table-row>"


def table(*rows):
    return f"<table:table>{''.join(rows)}</table:table>"


def frame(name):
    preview = '<draw:image xlink:href="./ObjectReplacements/preview"/>'
    return f'<draw:frame><draw:object xlink:href="./{name}"/>{preview}</draw:frame>'


@pytest.mark.parametrize("media_type", Odt.info.media_types)
def test_a_text_is_read_whole(media_type):
    found = extract(
        Odt(), fixture("report.fodt" if "flat" in media_type else "report.odt"), media_type
    )
    assert_report(found.document)
    assert found.texts("image") == ["A red apple"]


@pytest.mark.parametrize("media_type", Odp.info.media_types)
def test_slides_are_read_in_reading_order_with_their_own_notes(media_type):
    found = extract(Odp(), fixture("talk.fodp" if "flat" in media_type else "talk.odp"), media_type)
    assert_talk(found.document)
    assert found.texts("image") == ["A red apple"]


def test_only_written_out_white_space_counts():
    body = '<text:p>a\n   b<text:s text:c="2"/>c<text:tab/>d<text:line-break/>e\xadf</text:p>'
    assert read(body).document.text == "a b  c\td\nef"


def test_an_index_gives_its_entries_and_not_its_template():
    body = """<text:table-of-content><text:table-of-content-source>
        <text:index-title-template>Contents</text:index-title-template>
        </text:table-of-content-source><text:index-body><text:p>Contents</text:p>
        <text:p><text:a xlink:href="#__RefHeading__1">Pressing</text:a></text:p>
        </text:index-body></text:table-of-content>"""
    document = read(body).document
    assert (document.text, document.links) == ("Contents\n\nPressing", ())


def test_a_list_can_restart_and_a_level_can_show_no_mark():
    styles = """<text:list-style style:name="L">
        <text:list-level-style-number text:level="1" style:num-format="I" style:num-suffix="."/>
        <text:list-level-style-number text:level="2" style:num-format=""/></text:list-style>"""
    body = """<text:list text:style-name="L">
        <text:list-item text:start-value="4"><text:p>Mill</text:p>
        <text:list><text:list-item><text:p>Slowly</text:p></text:list-item></text:list>
        </text:list-item><text:list-item><text:p>Press</text:p></text:list-item></text:list>"""
    found = read(body, styles=styles)
    assert found.texts("list_item") == ["IV. Mill", "V. Press"]
    assert found.texts("paragraph") == ["Slowly"]


def test_repeated_cells_are_written_out_and_padding_is_not():
    filled = row(cell("1", repeated=2), cell("2"), repeated=2)
    found = read(table(filled, row(cell("", repeated=1024), repeated=1_000_000)))
    assert found.document.tables[0].rows == [["1", "1", "2"]] * 2


def test_repeats_within_repeats_are_refused():
    body = "x"
    for _ in range(4):
        body = table(row(cell(body), repeated=1000))
    with pytest.raises(ExtractionError, match="repeat their cells"):
        read(body)


def test_a_chart_gives_its_title_and_data():
    data = table(row(cell(""), cell("Tonnes")), row(cell("2024"), cell("41")))
    chart = f"<chart:chart><chart:title><text:p>Yield</text:p></chart:title>{data}</chart:chart>"
    found = read(f"<text:p>{frame('Chart')}</text:p>", {"Chart/content.xml": part(chart, "chart")})
    assert found.texts("caption") == ["Yield"]
    [grid] = found.document.tables
    assert (grid.header, grid.rows) == (["", "Tonnes"], [["2024", "41"]])
    assert found.document.unsupported == ()


def test_a_formula_stands_in_its_sentence():
    formula = f"""<math xmlns="{names.MATH[1:-1]}"><semantics>
        <msup><mi>r</mi><mn>2</mn></msup><annotation>r sup 2</annotation></semantics></math>"""
    found = read(f"<text:p>Take {frame('Formula')} here</text:p>", {"Formula/content.xml": formula})
    assert found.document.text == "Take r^2 here"


def test_an_object_is_found_beside_libreoffices_empty_paragraph():
    stored = frame("Sheet").replace('"/>', '"><text:p/></draw:object>', 1)
    found = read(f"<text:p>Costs{stored}</text:p>", {"Sheet/content.xml": part("", "spreadsheet")})
    assert [member.name for member in found.attachments] == ["Sheet.ods"]


def test_a_drawing_is_read_page_by_page():
    box = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    pages = "".join(f"<draw:page>{box.format(text)}</draw:page>" for text in ("Mill", "Press"))
    document = extract(Odg(), zipped({"content.xml": part(pages, "drawing")})).document
    assert [(document.text_of(b), b.locator.page) for b in document.blocks] == [
        ("Mill", 1),
        ("Press", 2),
    ]


def test_check_boxes_that_came_from_word():
    kind = "vnd.oasis.opendocument.field.FORMCHECKBOX"
    box = f'<field:fieldmark field:type="{kind}">{{}}</field:fieldmark>'
    checked = '<field:param field:name="Checkbox_Checked" field:value="true"/>'
    body = f"<text:p>{box.format(checked)} dry {box.format('')} sweet</text:p>"
    assert read(body).document.text == "☒ dry ☐ sweet"


def test_form_controls_show_their_values():
    body = """<office:forms><form:form><form:text form:id="a" form:current-value="Dabinett"/>
        <form:checkbox form:id="b" form:label="Washed" form:current-state="checked"/>
        </form:form></office:forms>
        <text:p><draw:control draw:control="a"/><draw:control draw:control="b"/></text:p>"""
    assert read(body).texts("paragraph") == ["Dabinett", "☒ Washed"]


def test_an_object_becomes_a_member_and_macros_are_listed():
    members = {"Sheet/content.xml": part("", "spreadsheet"), "Basic/Standard/Module1.xml": "<m/>"}
    found = read(f"<text:p>Costs{frame('Sheet')}{frame('Lost')}</text:p>", members)
    assert [entry.kind for entry in found.document.unsupported] == ["object", "macro"]
    assert [member.name for member in found.attachments] == ["Sheet.ods"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"META-INF/manifest.xml": "<m><encryption-data/></m>"}), "password"),
        (fixture("report.odt")[:5000], "cut short"),
        (zipped({"content.xml": "noise"}), "content.xml is damaged"),
        (zipped({"content.xml": part("", "spreadsheet")}), "no OpenDocument text"),
        (zipped({"content.xml": '<!DOCTYPE d [<!ENTITY e "x">]>' + part("&e;")}), "entities"),
    ],
    ids=["encrypted", "truncated", "damaged", "other kind", "entity"],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        extract(Odt(), data)


@pytest.mark.parametrize(("chosen", "shown"), [("1", "sweet"), (None, "dry")])
def test_a_drop_down_list_that_came_from_word_gives_its_choice(chosen, shown):
    said = [("ListEntry", "dry"), ("ListEntry", "sweet"), ("Selected", chosen)]
    entry = '<field:param field:name="Dropdown_{}" field:value="{}"/>'
    entries = "".join(entry.format(name, value) for name, value in said if value)
    kind = "vnd.oasis.opendocument.field.FORMDROPDOWN"
    body = f'<text:p>Very <field:fieldmark field:type="{kind}">{entries}</field:fieldmark></text:p>'
    assert read(body).document.text == f"Very {shown}"


@pytest.mark.parametrize(
    ("body", "is_hidden"),
    [
        ('<text:section text:display="none"><text:p>Draft</text:p></text:section>', True),
        ('<text:section text:is-hidden="true"><text:p>Draft</text:p></text:section>', True),
        ('<text:section text:display="condition"><text:p>Draft</text:p></text:section>', False),
        ('<text:p>Draft<text:hidden-paragraph text:is-hidden="true"/></text:p>', True),
        ('<text:p>Draft<text:hidden-paragraph text:is-hidden="false"/></text:p>', False),
        ('<text:p><text:hidden-text text:is-hidden="true">Draft</text:hidden-text></text:p>', True),
    ],
)
def test_a_section_or_a_field_can_hide_text(body, is_hidden):
    document = read(f"<text:p>Terms</text:p>{body}").document
    found = [(document.text_of(b), bool(b.locator and b.locator.hidden)) for b in document.blocks]
    assert found == [("Terms", False), ("Draft", is_hidden)]


def list_style(name, *levels):
    rule = '<text:list-level-style-number text:level="{}" {}/>'
    rules = "".join(rule.format(*level) for level in enumerate(levels, 1))
    return f'<text:list-style style:name="{name}">{rules}</text:list-style>'


@pytest.mark.parametrize(
    ("rule", "item", "number"),
    [
        ('loext:num-list-format="%1%(%2%)" text:display-levels="2"', "", "1(a)"),
        ('style:num-list-format="%1%-%2%" text:display-levels="2"', "", "1-a"),
        ('text:start-value="28"', "", "ab"),
        ('text:start-value="28" style:num-letter-sync="true"', "", "bb"),
        ("", 'text:style-override="Other"', "I"),
    ],
)
def test_an_item_has_the_number_that_is_shown(rule, item, number):
    styles = list_style("L", 'style:num-format="1"', f'style:num-format="a" {rule}')
    styles += list_style("Other", 'style:num-format="1"', 'style:num-format="I"')
    body = f"""<text:list text:style-name="L"><text:list-item><text:p>Mill</text:p><text:list>
        <text:list-item {item}><text:p>Slowly</text:p></text:list-item>
        </text:list></text:list-item></text:list>"""
    assert read(body, styles=styles).texts("list_item") == ["1 Mill", f"{number} Slowly"]


def test_a_level_without_numbers_leaves_no_separator_behind():
    inner = 'style:num-format="1" loext:num-list-format="%1%.%2%)"'
    body = """<text:list text:style-name="L"><text:list-item><text:list>
        <text:list-item><text:p>Mill</text:p></text:list-item>
        </text:list></text:list-item></text:list>"""
    found = read(body, styles=list_style("L", 'style:num-format=""', inner))
    assert found.texts("list_item") == ["1) Mill"]


def numbered(text, attributes, tag="p"):
    inside = f"<text:number>9</text:number><text:{tag}>{text}</text:{tag}>"
    return f"<text:numbered-paragraph {attributes}>{inside}</text:numbered-paragraph>"


def test_numbered_paragraphs_count_in_their_list():
    styles = list_style("L", 'style:num-format="1"', 'style:num-format="a" text:display-levels="2"')
    body = [
        numbered("Mill", 'text:list-id="a" text:style-name="L"'),
        numbered("Slowly", 'text:list-id="a" text:level="2"'),
        numbered("Taste", 'text:list-id="b" text:style-name="L" text:start-value="7"'),
        "<text:p>Rest</text:p>",
        numbered("Press", 'text:list-id="a" text:style-name="L"'),
        numbered("Bottling", 'text:list-id="a" text:style-name="L"', "h"),
    ]
    found = read("".join(body), styles=styles)
    assert found.texts("list_item") == ["1 Mill", "1.a Slowly", "7 Taste", "2 Press"]
    assert found.texts("heading") == ["3 Bottling"]


def test_numbered_paragraphs_without_a_list_count_by_their_style():
    styles = list_style("L", 'style:num-format="1"') + list_style("M", 'style:num-format="I"')
    body = "".join(numbered("Cox", f'text:style-name="{name}"') for name in "LML")
    assert read(body, styles=styles).texts("list_item") == ["1 Cox", "I Cox", "2 Cox"]
