"""PowerPoint presentations."""

import pytest

from kontextual import ExtractionError, Locator, Span
from kontextual_plugins.extractors.slides import Pptx
from tests.formats.fixtures.ooxml.build import (
    Part,
    docx,
    frame,
    line,
    pptx,
    shape,
    slide_part,
    strict,
    transform,
    xml,
)
from tests.formats.support import extract

TITLE = 'type="title"'


def read(shapes, **related):
    return extract(Pptx(), pptx(slide_part("slide", "one", shapes, **related)))


def blocks(result):
    return [(block.kind, result.document.text_of(block)) for block in result.document.blocks]


def layout(shapes="", master_shapes="", attributes=""):
    bullets = (
        "<p:txStyles><p:bodyStyle><a:lvl1pPr><a:buChar/></a:lvl1pPr></p:bodyStyle></p:txStyles>"
    )
    master = slide_part("slideMaster", "master", master_shapes, after=bullets)
    return slide_part("slideLayout", "layout", shapes, attributes, m=master)


@pytest.mark.parametrize("save", [bytes, strict])
def test_slides_come_in_the_order_shown_with_their_own_notes(save):
    notes = slide_part("notesSlide", "notes1", shape("Smile", role='type="body"'))
    data = pptx(
        slide_part("slide", "slide9", shape("Opening", role=TITLE), n=notes),
        slide_part("slide", "slide1", shape("Spare", role=TITLE), 'show="0"'),
        Part("slide", "ppt/slides/lost.xml", None),
    )
    result = extract(Pptx(), save(data))
    assert blocks(result) == [("heading", "Opening"), ("note", "Smile"), ("heading", "Spare")]
    document = result.document
    assert [block.locator for block in document.blocks] == [
        Locator(slide=1),
        Locator(slide=1),
        Locator(slide=2, hidden=True),
    ]
    assert [(entry.kind, entry.locator.slide) for entry in document.unsupported] == [("slide", 3)]
    assert (document.title, document.fields["slide_count"]) == ("Opening", 3)


COLUMNS = [(0, 20, 45, 8), (0, 30, 45, 40), (50, 19, 45, 8), (50, 30, 45, 40)]


@pytest.mark.parametrize(
    "boxes",
    [
        COLUMNS,
        [(0, 0, 95, 10), *COLUMNS, (0, 80, 95, 10)],
        [(0, 20, 52, 12), (0, 30, 52, 40), (50, 19, 45, 12), (50, 30, 45, 40)],
        [(35, 0, 20, 10), (0, 20, 30, 40), (32, 20, 30, 40), (64, 20, 30, 40)],
        [(0, 0, 40, 50), (60, 0, 40, 50), (45, 90, 10, 5)],
        [(0, 0, 15, 10), (20, 0, 70, 10), (0, 20, 15, 10), (20, 19, 70, 10)],
        [(0, 0, 100, 100), *COLUMNS],
    ],
    ids=["columns", "banners", "overlapping", "headline", "footnote", "labels", "backdrop"],
)
def test_reading_order(boxes):
    shapes = [shape(str(number), box) for number, box in enumerate(boxes)]
    assert read("".join(shapes[::-1])).texts("paragraph") == list(map(str, range(len(boxes))))


def test_right_to_left_slides_begin_at_the_right():
    left, right = (line(text, '<a:pPr rtl="1"/>') for text in "בא")
    result = read(shape(left, (0, 0, 9, 9)) + shape(right, (20, 0, 9, 9)))
    assert result.texts("paragraph") == ["א", "ב"]


def test_a_group_is_read_as_a_whole():
    members = shape("Filter", (0, 900, 9, 9)) + shape("Tank", (0, 800, 9, 9))
    placed = f"<p:grpSpPr>{transform((0, 0, 9, 9))}</p:grpSpPr>"
    group = f"<p:grpSp><p:nvGrpSpPr/>{placed}<p:grpSp>{members}</p:grpSp></p:grpSp>"
    assert read(shape("Outlet", (0, 50, 9, 9)) + group).document.text == "Tank\n\nFilter\n\nOutlet"


def test_placeholders_inherit_position_and_bullets():
    plain = "<a:lstStyle><a:lvl1pPr><a:buNone/></a:lvl1pPr></a:lstStyle>"
    template = layout(
        shape("Click to type", role='idx="1"') + shape(plain, (0, 0, 9, 9), 'type="body" idx="2"'),
        shape("Click to type", (0, 50, 9, 9), 'type="body" idx="7"'),
    )
    shapes = shape("Point", role='idx="1"') + shape("Lead", role='type="body" idx="2"')
    result = read(shapes + shape("Title", (0, 99, 9, 9), TITLE), l=template)
    assert blocks(result) == [("heading", "Title"), ("paragraph", "Lead"), ("list_item", "Point")]


@pytest.mark.parametrize(("size", "kind"), [(3200, "heading"), (1800, "paragraph")])
def test_a_large_top_line_serves_as_the_title(size, kind):
    top = f'<a:p><a:r><a:rPr sz="{size}"/><a:t>Costs</a:t></a:r></a:p>'
    result = read(shape("Bins", (0, 20, 9, 9)) + shape(top, (0, 0, 9, 9)), l=layout())
    assert blocks(result)[0] == (kind, "Costs")


def test_numbering():
    outer = '<a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>'
    inner = '<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>'
    text = "".join(line("x", found) for found in (outer, inner, inner, outer, inner, "", outer))
    markers = [block.marker for block in read(shape(text)).document.blocks]
    assert markers == ["3.", "a)", "b)", "4.", "a)", None, "3."]


def test_footers_and_template_text_stand_once():
    def slide(number):
        field = f'<a:fld type="slidenum"><a:t>{number}</a:t></a:fld>'
        footer = shape(f"<a:p><a:r><a:t>Draft </a:t></a:r>{field}</a:p>", role='type="ftr"')
        shapes = footer + shape(f"<a:p>{field}</a:p>", role='type="sldNum"')
        return slide_part("slide", number, shapes, l=layout(master_shapes=shape("Harbour Orchard")))

    result = extract(Pptx(), pptx(slide("1"), slide("2")))
    assert blocks(result) == [("footer", "Draft"), ("footer", "Harbour Orchard")]


def test_a_layout_can_hide_its_master():
    template = layout(master_shapes=shape("Unseen"), attributes='showMasterSp="0"')
    assert read(shape("Seen"), l=template).document.text == "Seen"


def test_runs_links_equations_and_hidden_shapes():
    linked = '<a:r><a:rPr><a:hlinkClick r:id="u"/></a:rPr><a:t>{}</a:t></a:r>'
    raised = '<a:br/><a:r><a:t>m</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>2</a:t></a:r>'
    equation = shape("<a:p><a14:m><m:oMath><m:t>a=b</m:t></m:oMath></a14:m></a:p>")
    result = read(
        shape(f"<a:p>{linked.format('sh')}{linked.format('op')}{raised}</a:p>")
        + f"<mc:AlternateContent><mc:Choice>{equation}</mc:Choice>"
        + f"<mc:Fallback>{shape('a=b')}</mc:Fallback></mc:AlternateContent>"
        + shape("Old", attributes='hidden="1"'),
        u=("hyperlink", "https://example.org/"),
    )
    assert blocks(result) == [("paragraph", "shop\nm²"), ("equation", "a=b"), ("paragraph", "Old")]
    assert [(link.text, link.block) for link in result.document.links] == [("shop", 0)]
    assert [block.locator.hidden for block in result.document.blocks] == [False, False, True]


def test_comments_of_both_generations():
    old = xml("p:cmLst", '<p:cm authorId="0"><p:text>Shorter</p:text></p:cm>')
    reply = f'<p188:reply authorId="9"><p188:txBody>{line("Done")}</p188:txBody></p188:reply>'
    new = f"<p188:replyLst>{reply}</p188:replyLst><p188:txBody>{line('Source?')}</p188:txBody>"
    new = xml("p188:cmLst", f'<p188:cm authorId="0">{new}</p188:cm>')
    slide = slide_part("slide", "s", "", a=Part("comments", "a", old), b=Part("comments", "b", new))
    authors = Part("commentAuthors", "c", xml("p:cmAuthorLst", '<p:cmAuthor id="0" name="Board"/>'))
    result = extract(Pptx(), pptx(slide, c=authors))
    assert result.texts("comment") == ["Board: Shorter", "Board: Source?", "Done"]


def test_a_table_with_merged_cells():
    def cell(text, attributes=""):
        return f"<a:tc {attributes}><a:txBody>{line(text)}</a:txBody></a:tc>"

    rows = [
        cell("Plot") + cell("Tonnes"),
        cell("North", 'rowSpan="99"') + cell("4"),
        cell("", 'vMerge="1"') + cell("9"),
    ]
    content = "".join(f"<a:tr>{row}</a:tr>" for row in rows)
    (table,) = read(frame(f'<a:tbl><a:tblPr firstRow="1"/>{content}</a:tbl>')).document.tables
    assert (table.header, table.rows) == (["Plot", "Tonnes"], [["North", "4"], ["", "9"]])
    assert table.spans == (Span(1, 0, 2, 1),)


def cache(tag, values, code=None):
    points = [f'<c:pt idx="{i}"><c:v>{v}</c:v></c:pt>' for i, v in enumerate(values) if v != ""]
    kind, code = ("numCache", f"<c:formatCode>{code}</c:formatCode>") if code else ("strCache", "")
    count = '<c:ptCount val="4000000000"/>'
    return f"<c:{tag}><c:{kind}>{code}{count}{''.join(points)}</c:{kind}></c:{tag}>"


def series(name, *caches):
    return f"<c:ser>{cache('tx', [name])}{''.join(caches)}</c:ser>"


def chart(content, prefix="c"):
    part = Part("chart", "ppt/charts/chart.xml", xml(f"{prefix}:chartSpace", content))
    return read(frame(f'<{prefix}:chart r:id="c"/>'), c=part)


def test_a_chart_becomes_a_table():
    title = "<c:title><c:tx><c:rich>{}</c:rich></c:tx></c:title>"
    categories = cache("cat", ["Cox", "Gala"])
    result = chart(
        f"<c:chart>{title.format(line('Harvest'))}"
        + series("2024", categories, cache("val", ["4.4000000000000004", "9"], "General"))
        + series("2025", categories, cache("val", ["", "7"], "General"))
        + f"<c:catAx>{title.format(line('Variety'))}</c:catAx>"
        + f"<c:valAx>{title.format(line('Tonnes'))}</c:valAx></c:chart>"
    )
    (table,) = result.document.tables
    assert (table.name, table.header) == ("Harvest", ["Variety", "2024", "2025"])
    assert table.rows == [["Cox", "4.4", ""], ["Gala", "9", "7"]]
    assert result.texts("caption") == ["Harvest", "Tonnes"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        ("45536", "m/d/yyyy", "2024-09-01"),
        ("0.5", "h:mm", "12:00:00"),
        ("0.07", "0%", "7%"),
        ("12.5", '"£"#,##0.00', "£12.5"),
        ("3", "#,##0 [$€-407];[Red]0", "€3"),
        ("3", '0 "days"', "3"),
        ("#N/A", "0", "#N/A"),
        ("1e99", "yyyy", "1e99"),
    ],
)
def test_chart_values_keep_their_meaning(value, code, shown):
    assert chart(series("S", cache("val", [value], code))).document.tables[0].rows == [[shown]]


def test_scatter_series_keep_their_own_x_values():
    content = "".join(series("S", cache("xVal", [x]), cache("yVal", ["5"])) for x in "12")
    assert [table.rows for table in chart(content).document.tables] == [[["1", "5"]], [["2", "5"]]]


def test_a_newer_chart():
    content = (
        '<cx:data id="0"><cx:strDim><cx:lvl><cx:pt idx="0">Sales</cx:pt></cx:lvl></cx:strDim>'
        '<cx:numDim><cx:lvl><cx:pt idx="0">90</cx:pt></cx:lvl></cx:numDim></cx:data>'
        '<cx:series><cx:tx><cx:v>Cash</cx:v></cx:tx><cx:dataId val="0"/></cx:series>'
    )
    assert chart(content, "cx").document.text == "\tCash\nSales\t90"


def test_a_chart_without_data_is_listed():
    assert [entry.kind for entry in chart("").document.unsupported] == ["chart"]


def test_smartart_is_a_nested_list():
    points = "".join(
        f'<dgm:pt modelId="{name}"><dgm:t>{line(name)}</dgm:t></dgm:pt>'
        for name in ("Shop", "Press", "Board")
    )
    edges = [
        ("root", "Board", 0),
        ("Board", "Shop", 1),
        ("Board", "Press", 0),
        ("Shop", "Board", 0),
    ]
    lines = "".join('<dgm:cxn srcId="{}" destId="{}" srcOrd="{}"/>'.format(*e) for e in edges)
    data = xml("dgm:dataModel", f'{points}<dgm:pt modelId="root" type="doc"/>{lines}')
    result = read(frame('<dgm:relIds r:dm="d"/>'), d=Part("diagramData", "data.xml", data))
    assert result.texts("list_item") == ["Board", "Press", "Shop"]
    assert [block.level for block in result.document.blocks] == [1, 2, 2]


def test_pictures_recordings_and_ink_are_listed():
    result = read(
        '<p:pic><p:nvPicPr><p:cNvPr descr="The mill"/><p:nvPr><a:videoFile r:link="v"/></p:nvPr>'
        '</p:nvPicPr><a:blip r:embed="i"/></p:pic><p:contentPart/>',
        v=("video", "https://example.org/mill.mp4"),
        i=Part("image", "ppt/media/mill.png", b"x"),
    )
    assert blocks(result) == [("image", "The mill")]
    assert [entry.kind for entry in result.document.unsupported] == ["media", "image", "ink"]


def test_a_document_is_not_a_presentation():
    with pytest.raises(ExtractionError, match="not a presentation"):
        extract(Pptx(), docx(""))
