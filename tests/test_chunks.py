"""Passages: their size, their structure, their keys and their places."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractorInfo, Locator, Source
from kontextual.output.chunks import split

texts = st.text("ab. \n\t。語", max_size=60)
blocks = st.one_of(
    st.tuples(st.sampled_from(["heading", "paragraph", "list_item", "code"]), texts),
    st.tuples(st.just("table"), st.lists(st.lists(texts, max_size=3), max_size=5)),
)


def builder():
    info = ExtractorInfo(name="test", version="1", media_types=("text/plain",))
    return DocumentBuilder(Source(b"", "text/plain"), info)


def passages(document, limit):
    return list(split(document.build(), limit))


def cut(text, limit):
    document = builder()
    document.paragraph(text)
    return [passage.text for passage in passages(document, limit)]


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(blocks, max_size=8), texts, st.integers(1, 80))
def test_the_limit_holds_and_no_text_is_lost_or_doubled(parts, loose, limit):
    document = builder()
    for kind, content in parts:
        document.table(content, ["#", "#"]) if kind == "table" else getattr(document, kind)(content)
    built = document.build()
    built = replace(built, text=built.text + loose)
    found = list(split(built, limit))
    assert all(passage.text.strip() and len(passage.text) <= limit for passage in found)
    assert len({passage.key for passage in found}) == len(found)
    whole = "".join(passage.text for passage in found)
    assert "".join(whole.replace("#", "").split()) == "".join(built.text.replace("#", "").split())
    assert whole.count("#") >= built.text.count("#")


def test_a_limit_below_one_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        passages(builder(), 0)


def test_small_blocks_are_packed_within_their_section():
    document = builder()
    document.paragraph("Preface")
    document.heading("Trees")
    document.paragraph("Old")
    document.paragraph("New")
    document.heading("Cox", 2)
    document.paragraph("Sweet")
    document.heading("Press")
    assert [(p.headings, p.text) for p in passages(document, 100)] == [
        ((), "Preface"),
        (("Trees",), "Trees\n\nOld\n\nNew"),
        (("Trees", "Cox"), "Cox\n\nSweet"),
        (("Press",), "Press"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. Two\nthree. Four five", ["One. Two", "three. Four five"]),
        ("One two. Three four five", ["One two.", "Three four five"]),
        ("one two three four five", ["one two three", "four five"]),
        ("a" * 20, ["a" * 16, "a" * 4]),
        ("林檎を収穫します。" * 2, ["林檎を収穫します。"] * 2),
    ],
)
def test_long_text_is_cut_at_lines_then_sentences_then_words(text, expected):
    assert cut(text, 16) == expected


def test_a_heading_stays_with_the_start_of_a_long_block():
    document = builder()
    document.heading("Pears")
    document.paragraph("One two. Three four. Five six.")
    assert [p.text for p in passages(document, 21)] == [
        "Pears\n\nOne two.",
        "Three four. Five six.",
    ]


def test_slides_are_apart_and_keep_their_own_titles():
    document = builder()
    document.heading("Welcome", locator=Locator(slide=1))
    document.paragraph("No title here", Locator(slide=2))
    found = [(p.headings, p.locator.slide) for p in passages(document, 100)]
    assert found == [(("Welcome",), 1), ((), 2)]


def test_a_heading_outlasts_its_page_and_boxes_are_joined():
    document = builder()
    document.heading("Yield", locator=Locator(page=1, box=(10, 10, 50, 20)))
    document.paragraph("Good", Locator(page=1, box=(5, 30, 40, 60)))
    document.paragraph("Better", Locator(page=2))
    assert [(p.headings, p.locator) for p in passages(document, 100)] == [
        (("Yield",), Locator(page=1, box=(5, 10, 50, 60))),
        (("Yield",), Locator(page=2)),
    ]


def test_a_split_table_repeats_its_header_and_names_its_cells():
    document = builder()
    rows = [["", "kg"], ["Cox", "1"], ["Gala", "2\n3"], ["Fuji", "4"]]
    document.table(rows, ["Kind", "Crop"], header_rows=1, locator=Locator(sheet="S", cells="B3:C7"))
    assert [(p.text, p.locator.cells) for p in passages(document, 26)] == [
        ("Kind\tCrop\n\tkg\nCox\t1", "B3:C5"),
        ("Kind\tCrop\n\tkg\nGala\t2\n3", "B6:C6"),
        ("Kind\tCrop\n\tkg\nFuji\t4", "B7:C7"),
    ]


def test_a_header_gives_way_to_a_whole_row():
    document = builder()
    document.table([["a long row"], ["b"]], ["Header"])
    assert [p.text for p in passages(document, 10)] == ["Header", "a long row", "Header\nb"]


def test_lines_cover_just_the_passage():
    document = builder()
    document.paragraph("one\ntwo\nthree\nfour", Locator(lines=(3, 6)))
    document.paragraph("5", Locator(lines=(8, 8)))
    assert [(p.text, p.locator.lines) for p in passages(document, 8)] == [
        ("one\ntwo", (3, 4)),
        ("three", (5, 5)),
        ("four\n\n5", (6, 8)),
    ]


def test_keys_survive_changes_to_other_sections():
    def keys(*sections):
        document = builder()
        for title, text in sections:
            document.heading(title)
            document.paragraph(text)
        return [passage.key for passage in passages(document, 30)]

    same = "The same words. " * 6
    before = keys(("A", "First"), ("B", same))
    after = keys(("New", same), ("A", "Edited"), ("B", same))
    assert len(set(before)) == len(before) > 3
    assert [key for key in before if key in after] == before[1:]


def test_a_huge_heading_is_not_repeated_whole_by_every_chunk(workspace, share):
    def output(size):
        share.write("a.md", "# " + "word " * size + "\n\n" + "## Part\n\nText.\n\n" * (size // 100))
        workspace.ingest(share)
        return sum(len(c.text) + sum(map(len, c.headings)) for c in workspace.chunks())

    assert output(20_000) < 11 * output(2_000)
