import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.markdown import CommonMark
from tests.formats.support import extract

GUIDE = """\
---
title: Guide
reviewed: 2025-09-01
---

# Crème *de* pomme

See [the log](log.csv) and
https://example.org.

3. Wash
   - twice
4. Press

```sh
press --slow
```

| Tool | Place
|---|---
| Chisel | Top drawer

> Mind the step.
"""


def outline(document):
    return [(b.kind, document.text_of(b), b.locator.lines) for b in document.blocks]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blocks_know_their_lines(end):
    document = extract(CommonMark(), GUIDE.replace("\n", end)).document
    assert outline(document) == [
        ("heading", "Crème de pomme", (6, 6)),
        ("paragraph", "See the log and https://example.org.", (8, 9)),
        ("list_item", "3. Wash", (11, 11)),
        ("list_item", "twice", (12, 12)),
        ("list_item", "4. Press", (13, 13)),
        ("code", "press --slow", (15, 17)),
        ("table", "Tool\tPlace\nChisel\tTop drawer", (19, 21)),
        ("quote", "Mind the step.", (23, 23)),
    ]
    assert (document.title, document.fields["reviewed"]) == ("Guide", "2025-09-01")
    assert (document.blocks[3].parent, document.blocks[5].language) == (2, "sh")
    assert [link.target for link in document.links] == ["log.csv", "https://example.org"]


@pytest.mark.parametrize("top", ["Just a sentence", "note: [never closed"])
def test_what_is_no_front_matter_stays_text(top):
    document = extract(CommonMark(), f"---\n{top}\n---\nBody").document
    assert (document.fields, document.text) == ({}, f"{top}\n\nBody")


def test_a_heading_between_two_rules_is_no_comment_in_front_matter():
    document = extract(CommonMark(), "---\n\n# Harvest\n\nSpeaker: Ann\n\n---\n\nBody").document
    assert (document.title, document.fields) == ("Harvest", {})
    assert document.text == "Harvest\n\nSpeaker: Ann\n\nBody"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("NO", "on", "01234", "12:30", "1.10", "0x1F")),
        *(("true", True), ("False", False), ("-12", -12), ("1.5", 1.5)),
    ],
)
def test_front_matter_is_a_number_or_truth_value_only_if_that_reads_the_same(written, value):
    assert extract(CommonMark(), f"---\nkey: {written}\n---\nBody").document.fields == {
        "key": value
    }


def test_front_matter_cannot_multiply_itself():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 9)]
    with pytest.raises(ExtractionError, match="expands"):
        extract(CommonMark(), "\n".join(["---", "a0: &a0 x", *lines, "---"]))


def test_html_is_read_and_not_shown():
    result = extract(
        CommonMark(),
        "<table><tr><th>a<th>b<tr><td>1<td>2</table>\n\n<script>var x</script>\n\n"
        'A <b>List<String></b><br><a href="b.md">next</a>\n\n<!-- check -->\n',
    )
    assert result.document.text == "a\tb\n1\t2\n\nA List<String>\nnext\n\ncheck"
    assert result.texts("comment") == ["check"]
    assert [link.target for link in result.document.links] == ["b.md"]


def test_footnotes_images_and_includes():
    result = extract(
        CommonMark(),
        "Dry[^1]\n\n[^1]: No sugar.\n\n![Press](p.png)\n\n![](data:image/gif;base64,R0lG)\n\n"
        '<!-- mkt:include path="b.md" -->',
    )
    assert (result.texts("note"), result.texts("image")) == (["[1] No sugar."], ["Press"])
    links = [(link.kind, link.target) for link in result.document.links]
    assert links == [("image", "p.png"), ("embedded", "b.md")]
    assert [entry.kind for entry in result.document.unsupported] == ["image", "include"]


def test_cells_past_the_last_column_are_kept():
    table = "| Tool | Place |\n|-|-|\n| Rope | Shed | loft |\n| Saw |\n| Axe | Barn |\n"
    rows = extract(CommonMark(), table).document.tables[0].rows
    assert rows == [["Rope", "Shed | loft"], ["Saw", ""], ["Axe", "Barn"]]


def test_a_formula_and_ruby_within_a_line():
    formula = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"
    result = extract(
        CommonMark(), f"{formula} <ruby>倉庫<rt>そうこ</rt></ruby>です, #include <math>"
    )
    assert result.texts("paragraph") == ["1/2 倉庫です, #include <math>"]
    assert result.texts("note") == ["倉庫 (そうこ)"]
