"""`search`: the assets that hold every word."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import SAMPLES


def found(workspace, query, **filters):
    return [hit.uri.rpartition("/")[2] for hit in workspace.search(query, **filters)]


def test_search_ranks_cites_and_filters(anywhere, share):
    share.write("often.md", "# Cider\n\nCider, cider and cider.")
    share.write(
        "sub/once.md", "# Trees\n\n" + "Prune them. " * 200 + "\n\n## Press\n\nCider is made here."
    )
    share.write("other.txt", "Perry is not cider.")
    share.fill(8)
    anywhere.ingest(share, SAMPLES / "reports/harvest-report-2024.pdf")
    assert found(anywhere, "CIDER", path=share)[0] == "often.md"
    [hit] = anywhere.search("made cider", path=share / "sub")
    assert (hit.headings, hit.locator.lines) == (("Trees", "Press"), (5, 7))
    assert "Cider is made" in hit.snippet
    assert found(anywhere, "prune cider", type="md") == ["once.md"]
    assert found(anywhere, "cider", type="text/plain") == ["other.txt"]
    assert found(anywhere, '"not cider"') == ["other.txt"] and found(anywhere, '"cider not"') == []
    assert anywhere.search("harvest", type=".PDF")[0].locator.page == 1
    assert len(anywhere.search("file", limit=3)) == 3


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Le café de Zürich", "CAFE zurich"),
        ("Le cafe\u0301 de Lodz", "café Łódź"),
        ("Große Straße", "strasse"),
        ("我们在北京大学学习", "北京"),
        ("東京都でデータベースを使う", "データベース 東京"),
        ("Мы любим ЯБЛОКИ", "яблоки"),
        ("Order INV-2026/17 by ann@example.org", "inv-2026/17 ann@example.org"),
    ],
)
def test_search_folds_accents_and_finds_unspaced_scripts(anywhere, share, text, query):
    share.write("a.txt", "Filler words. " * 50 + text)
    share.write("b.txt", "京 and 北 stand apart")
    anywhere.ingest(share, encoding="utf-8")
    [hit] = anywhere.search(query)
    assert text in hit.snippet


def test_the_index_follows_the_feed_only_when_it_is_asked(anywhere, share):
    share.fill(1)
    path = share.write("a.txt", "Apples")
    anywhere.ingest(share)
    assert anywhere.status().index.lag == 2
    assert found(anywhere, "apples") == ["a.txt"]
    path.write_text("Grapes")
    anywhere.ingest(share)
    assert (found(anywhere, "apples"), found(anywhere, "grapes")) == ([], ["a.txt"])
    path.unlink()
    anywhere.ingest(share)
    assert found(anywhere, "grapes") == []


def test_a_long_document_does_not_crowd_out_others(workspace, share):
    share.write("long.txt", "Cider cider cider and more.\n\n" * 20_000)
    share.write("short.txt", "Some cider, among many other words that dilute it.")
    workspace.ingest(share)
    assert found(workspace, "cider", limit=2) == ["long.txt", "short.txt"]


def test_any_text_is_a_safe_query(anywhere, share):
    share.write("a.txt", "Apples")
    anywhere.ingest(share)
    syntax = st.sampled_from([*"\"'*:()^-+&|!\\\0%?; \udce9", "NEAR", "OR", "NOT", "words:", "<->"])

    @settings(max_examples=150)
    @given(st.lists(syntax | st.text(max_size=3), max_size=8).map("".join))
    def check(query):
        assert found(anywhere, f"{query} absent") == []

    check()
    assert found(anywhere, '(apples*) "') == ["a.txt"]


def test_a_search_in_a_folder_cites_the_copy_that_lies_there(anywhere, share):
    for name in ("a/x.txt", "b/y.txt"):
        share.write(name, "The harvest")
    anywhere.ingest(share, identity="content-digest")
    [hit] = anywhere.search("harvest", path=share / "b")
    assert share.name(hit.uri) == "b/y.txt"


def test_a_phrase_is_found_after_its_words_have_come_hundreds_of_times(anywhere, share):
    share.write("a.txt", "red fox green pear " * 400 + "red pear")
    anywhere.ingest(share)
    assert (found(anywhere, '"red pear"'), found(anywhere, '"green fox"')) == (["a.txt"], [])
