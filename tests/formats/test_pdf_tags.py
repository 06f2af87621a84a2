"""Tagged PDFs, whose tags say what looks alone do not."""

from kontextual import Span
from tests.formats.fixtures.pdf.drawing import lines, pdf, picture, read, stream, text

PROSE = ["Picking starts when the first sound apples", "drop, and goes on while the ground is dry."]


def tagged(*elements, untagged="", placed=""):
    """An element is its type, any entries of its own, and either content or more elements."""
    objects, parents, content = ["", "", stream(placed, "/Subtype/Form/BBox[0 0 595 842]")], [], []

    def add(element, parent):
        kind, *rest = element
        entries = rest.pop(0) if rest[0][:1] == "/" else ""
        objects.append("")
        number = 3 + len(objects)
        if isinstance(rest[0], str):
            kids = len(parents)
            content.append(f"/{kind} <</MCID {kids}>> BDC {rest[0]} EMC\n")
            parents.append(f"{number} 0 R")
        else:
            kids = " ".join(add(child, number) for child in rest)
        objects[number - 4] = (
            f"<</Type/StructElem/S/{kind}/P {parent} 0 R/Pg PAGE 0 R/K[{kids}]{entries}>>"
        )
        return f"{number} 0 R"

    root = add(("Document", *elements), 4)
    objects[:2] = (
        f"<</Type/StructTreeRoot/K[{root}]/ParentTree 5 0 R>>",
        f"<</Nums[0[{' '.join(parents)}]]>>",
    )
    objects = [body.replace("PAGE", str(4 + len(objects))) for body in objects]
    catalog = "/MarkInfo<</Marked true>>/StructTreeRoot 4 0 R"
    data = pdf(
        "".join(content) + untagged, page="/StructParents 0", catalog=catalog, objects=objects
    )
    return read(data.replace(b"/image 3 0 R", b"/chart 6 0 R") if placed else data)


def test_headings_have_their_tagged_levels_whatever_their_looks():
    result = tagged(
        ("H1", text(50, 280, "Autumn")),
        ("H3", text(50, 293, "Picking")),
        ("P", lines(50, 306, PROSE)),
    )
    assert [(s.heading, s.level) for s in result.document.sections] == [
        ("Autumn", 1),
        ("Picking", 3),
    ]


def test_lists_nest_as_tagged_though_their_bullets_are_not_text():
    inner = ("L", ("LI", text(50, 313, "Twice if muddy")))
    result = tagged(
        ("L", ("LI", ("LBody", text(50, 300, "Wash")), inner), ("LI", text(50, 326, "Mill")))
    )
    assert result.texts("list_item") == ["Wash", "Twice if muddy", "Mill"]
    assert [block.level for block in result.document.blocks] == [1, 2, 1]


def test_a_table_too_small_to_be_seen_has_its_tagged_cells():
    head = ("TR", ("TH", "/A<</O/Table/ColSpan 2>>", text(50, 300, "Crop")))
    row = ("TR", ("TD", text(50, 315, "Bramley")), ("TD", text(150, 315, "late")))
    (table,) = tagged(("Table", head, row)).document.tables
    assert (table.header, table.rows) == (["Crop", ""], [["Bramley", "late"]])
    assert table.spans == (Span(0, 0, columns=2),)


def test_an_artifact_in_the_margin_is_furniture():
    banner = f"/Artifact BMC {text(50, 110, 'Harbour Orchard', 20)} EMC"
    result = tagged(("P", lines(50, 130, PROSE)), untagged=banner)
    assert (result.texts("header"), result.texts("heading")) == (["Harbour Orchard"], [])


def test_alt_text_stands_where_its_figure_does_unless_it_is_a_file_name():
    result = tagged(
        ("Figure", "/Alt(Crates on a trailer)", picture(50, 150, 250, 250)),
        ("P", lines(50, 300, PROSE)),
        ("Figure", "/Alt(IMG_0042.jpg)", picture(50, 400, 250, 500)),
        ("Figure", "/Alt(ASP.NET)", picture(50, 550, 250, 650)),
    )
    assert result.document.text.startswith("Crates on a trailer")
    assert result.texts("image") == ["Crates on a trailer", "ASP.NET"]


def test_the_tags_of_a_page_are_found_among_very_many():
    many = [("P", text(50 + 25 * (i % 20), 100 + 14 * (i // 20), "pip")) for i in range(450)]
    assert tagged(*many, ("H2", text(50, 600, "Autumn"))).texts("heading") == ["Autumn"]


def test_tags_that_leave_out_much_of_the_page_are_not_believed():
    assert (
        tagged(("H1", text(50, 280, "Autumn")), untagged=lines(50, 306, PROSE)).texts("heading")
        == []
    )


def test_tagged_cells_stay_apart_however_close_they_stand():
    cells = [["Kind", "Use", "Block"], ["Dabinett", "cider", "North"], ["Cox", "table", "South"]]
    rows = [
        ("TR", *(("TD", text(x, y, cell)) for x, cell in zip((50, 92, 200), row, strict=True)))
        for y, row in zip((300, 314, 328), cells, strict=True)
    ]
    (table,) = tagged(("Table", *rows)).document.tables
    assert ([table.header, *table.rows], table.spans) == (cells, ())


def test_the_marks_of_a_placed_file_are_not_those_of_the_page():
    content = f"/P <</MCID 0>> BDC {text(50, 500, 'The chart shows the yield.')} EMC"
    result = tagged(
        ("H1", text(50, 280, "Autumn")),
        ("P", lines(50, 306, PROSE)),
        ("Figure", " /chart Do"),
        placed=content,
    )
    assert result.texts("heading") == ["Autumn"]
    assert result.texts("paragraph")[-1] == "The chart shows the yield."
