"""Passages: their size, their context, what they leave out, their ids and their links."""

from collections import Counter

import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from kontextual import Locator
from kontextual.output.joining import LARGEST, SMALL, size_of
from kontextual.output.passages import distinct_passages, drafts, to_passages
from tests.questions.support import mail, sentences
from tests.support import SAMPLES
from tests.test_chunks import blocks, builder, st


def of_paragraphs(paragraphs):
    document = builder()
    for text in paragraphs:
        document.paragraph(text)
    return list(drafts(document.build()))


def read(workspace, share, name, content):
    path = share.write(name, content)
    workspace.ingest(share)
    return list(to_passages(workspace.asset(path)))


@settings(max_examples=150)
@given(st.lists(blocks, max_size=8), st.integers(1, 30))
def test_no_content_is_lost_and_no_passage_is_too_long(parts, repeats):
    document = builder()
    numbers = iter(range(0x4E00, 0x9FFF))

    def marked(text):
        return "".join(text + chr(next(numbers)) for _ in range(repeats))

    for kind, content in parts:
        if kind == "table":
            document.table([[marked(cell) for cell in row] for row in content])
        else:
            document.block(kind, marked(content))
    built = document.build()
    found = list(drafts(built))
    assert set("".join(p.context + p.text for p in found)) >= set("".join(built.text.split()))
    assert all(p.text.strip() and size_of(p.text) <= LARGEST for p in found)


@pytest.mark.parametrize("joiner", [" ", None])
def test_small_neighbours_are_joined_and_sentences_stay_whole(joiner):
    text = sentences(300)
    found = of_paragraphs([joiner.join(text)] if joiner else text)
    assert all(SMALL - 2 < size_of(p.text) <= LARGEST and p.text.endswith(".") for p in found)
    assert " ".join(p.text for p in found).split() == " ".join(text).split()


@pytest.mark.parametrize("joiner", [" ", None])
def test_an_edit_changes_only_the_passages_near_it(joiner):
    def digests(text):
        return {p.digest for p in of_paragraphs([joiner.join(text)] if joiner else text)}

    text = sentences(300)
    before = digests(text)
    for place in range(0, 300, 20):
        edited = [*text[:place], "A new sentence, which would shift all later ends.", *text[place:]]
        assert 1 <= len(before - digests(edited)) <= 4 < len(before) / 10


def test_chinese_is_cut_at_its_own_full_stops_to_a_third_of_the_characters():
    found = of_paragraphs(["".join(f"果园今年的第{n}批苹果已经运到了榨汁厂。" for n in range(99))])
    assert all(len(p.text) <= LARGEST / 3 and p.text.endswith("。") for p in found)


def test_every_piece_of_a_table_has_its_caption_header_and_cells():
    document = builder()
    document.title = "Annual report"
    document.heading("Yield")
    document.block("caption", "Table 3: Tonnes by block")
    rows = [[f"Block {n}", str(n)] for n in range(200)]
    document.table(rows, header=["Block", "Tonnes"], locator=Locator(cells="A1:B201"))
    found = list(drafts(document.build()))
    assert {p.context for p in found} == {"Annual report\nYield\nTable 3: Tonnes by block"}
    lines = Counter(line for p in found for line in p.text.splitlines())
    assert lines["Block\tTonnes"] == len(found) > 5
    assert all(lines["\t".join(row)] == 1 for row in rows)
    first = int(found[-1].text.splitlines()[1].split()[-1])
    assert found[-1].locator.cells == f"A{first + 2}:B201"


def test_the_rows_of_a_table_that_runs_over_pages_have_their_own_page():
    document = builder()
    heights = {1: 100, 2: 600, 3: 300}
    first, *more = (Locator(page=page, box=(0, 0, 400, high)) for page, high in heights.items())
    rows = [
        [f"Row {n:03}", f"page {page}"] for page, high in heights.items() for n in range(high // 5)
    ]
    document.table(rows, locator=replace(first, continued=tuple(more)))
    for passage in drafts(document.build()):
        pages = [place.page for place in (passage.locator, *passage.locator.continued)]
        assert pages == sorted({int(line[-1]) for line in passage.text.splitlines()})


def test_page_furniture_is_left_out_unless_there_is_nothing_else():
    document = builder()
    document.block("header", "Harbour Orchard", locator=Locator(page=1))
    assert [p.text for p in drafts(document.build())] == ["Harbour Orchard"]
    for page in (1, 2):
        document.paragraph(f"Content {page}", locator=Locator(page=page))
        document.block("footer", f"Page {page}", locator=Locator(page=page))
    assert [p.text for p in drafts(document.build())] == ["Content 1", "Content 2"]


def test_a_menu_is_left_out_and_a_link_in_a_sentence_is_not(workspace, share):
    menu = "".join(f"<li><a href='/{word}'>{word}</a>" for word in ("Home", "Shop", "About"))
    page = f"<ul>{menu}</ul><p>Bring your well-washed <a href='/f'>fruit</a> on Friday.</p>"
    [passage] = read(workspace, share, "a.html", page)
    assert passage.text == "Bring your well-washed fruit on Friday."
    assert passage.link.endswith("#:~:text=Bring%20your%20well%2Dwashed%20fruit%20on%20Friday.")


@pytest.mark.parametrize(
    ("ending", "is_kept"),
    [
        ("-- \nAnn Smith\nThis mail is meant for you alone, so please do not pass it on.", False),
        ("Kind regards,\n\nAnn Smith\nHead of Stores\n+44 20 7946 0000", False),
        ("Mit freundlichen Grüßen\nAnn Smith", False),
        ("Thanks\nAnn Smith\n\nPS: The gate code is 4411", True),
        ("Thanks!\nAnn Smith will bring the rest tomorrow.", True),
    ],
)
def test_a_mail_has_its_envelope_as_context_and_no_signature(workspace, share, ending, is_kept):
    [passage] = read(workspace, share, "a.eml", mail(f"We need forty crates.\n\n{ending}"))
    assert passage.context == "Crates\nFrom: Ann <ann@example.org>\nDate: 2025-09-08T09:12:00+00:00"
    assert "forty crates" in passage.text and ("Ann Smith" in passage.text) == is_kept


@pytest.mark.parametrize(
    "quote",
    [
        "On Monday at 09:12, Ann wrote:\n> We need forty crates.",
        "From: Ann\nSent: Monday\nSubject: Crates\n\nWe need forty crates.",
    ],
)
def test_a_quote_is_left_out_only_if_its_original_is_there(workspace, share, quote):
    def holders():
        workspace.ingest(share)
        found = list(distinct_passages(workspace.assets))
        assert any("They are ordered." in p.text for p in found)
        return [share.name(p.uri) for p in found if "forty" in p.text or "Monday" in p.text]

    share.write("b.eml", mail(f"They are ordered.\n\n{quote}", "Re: Crates", In_Reply_To="<1@x>"))
    assert holders() == ["b.eml"]
    share.write("a.eml", mail("We need forty crates.", Message_ID="<1@x>"))
    assert holders() == ["a.eml"]


def test_copies_give_their_passages_once(workspace, share):
    for name in ("a.txt", "b.txt"):
        share.write(name, "The press opens on Friday.")
    workspace.ingest(share)
    assert [share.name(p.uri) for p in distinct_passages(workspace.assets)] == ["a.txt"]


def test_a_link_opens_the_place(workspace):
    workspace.ingest(SAMPLES)
    found = list(distinct_passages(workspace.assets))
    assert len({p.id for p in found}) == len(found)
    links = {p.link.rpartition("/")[2] for p in found}
    assert {"harvest-report-2024.pdf#page=2", "open-day.odp#slide=3"} <= links
    assert {"budget-2026.xlsx#Payments!A1:D3", "gate-notice.txt#L1"} <= links
