"""Search, chunks, Markdown files and outside results."""

import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import SAMPLES, counts, zipped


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
    assert anywhere._db.value("SELECT count(*) FROM passages") == 0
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


def test_chunks_carry_their_place_and_keep_their_ids(workspace, share):
    path = share.write("a.md", "# One\n\nFirst part.\n\n# Two\n\nSecond part.")
    workspace.ingest(share)
    one, two = workspace.chunks(100)
    assert (two.headings, two.locator.lines, two.uri) == (("Two",), (5, 7), path.as_uri())
    assert two.permissions == workspace.asset(path).permissions == two.sources[0].permissions
    path.write_text("# One\n\nFirst part.\n\nAnd more.\n\n# Two\n\nSecond part.")
    workspace.ingest(share)
    ids = [chunk.id for chunk in workspace.chunks(100)]
    assert ids[1] == two.id and ids[0] != one.id


def test_no_name_writes_outside_the_markdown_folder(workspace, share, tmp_path):
    names = [
        "../../up.txt",
        "/root.txt",
        "..\\back.txt",
        "a\x01.txt",
        "a\x02.txt",
        "n" * 300 + ".txt",
    ]
    share.write("box.zip", zipped({name: f"Text {n}" for n, name in enumerate(names)}))
    for name in ("a.txt", "a.txt.md/inner.txt", os.fsdecode(b"caf\xe9.txt")):
        share.write(name, "Text")
    workspace.ingest(share)
    before = set(tmp_path.rglob("*"))
    assert workspace.export_markdown("deep/er/out") == 10
    written = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert len(written) == 10
    assert all(path.is_relative_to(tmp_path / "deep/er/out") for path in written)
    assert Path("deep/er/out/a.txt.md").read_text() == "Text\n"


def outside_result(path, **changes):
    source = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), "size": path.stat().st_size}
    made = {"extractor": {"name": "cloud-ocr", "version": "9"}, "depth": "text", "confidence": 0.9}
    return {"media_type": "text/plain", "text": "Recognised", "source": source} | made | changes


def test_an_outside_result_is_kept_until_the_file_changes(anywhere, share):
    path = share.write("scan.act", "corrupt")
    anywhere.ingest(share)
    assert anywhere.submit(path, outside_result(path), actor="service").state == "completed"
    made = anywhere.asset(path).provenance
    assert (made.extractor, made.actor) == ("cloud-ocr", "service")
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
    path.touch()
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
    assert [chunk.text for chunk in anywhere.chunks()] == ["Recognised"]
    path.write_text("Readable")
    anywhere.ingest(share)
    assert (anywhere.asset(path).document.text, anywhere.verify()) == ("Readable", [])


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"source": {"sha256": "0" * 64, "size": 6}}, "validation.checksum"),
        ({"text": " "}, "extraction.empty"),
        ({"blocks": [{"kind": "paragraph", "start": 0, "end": 99}]}, "validation.schema"),
        ({"extractor": None}, "validation.extractor"),
    ],
)
def test_a_refused_result_leaves_the_asset_alone(workspace, share, fault, code):
    path = share.write("a.txt", "Apples")
    workspace.ingest(share)
    job = workspace.submit(path, outside_result(path, **fault))
    assert (job.state, job.failures[0].diagnostics[0].code) == ("quarantined", code)
    assert [change.version for change in workspace.changes()] == [1]


def test_a_search_in_a_folder_cites_the_copy_that_lies_there(anywhere, share):
    for name in ("a/x.txt", "b/y.txt"):
        share.write(name, "The harvest")
    anywhere.ingest(share, identity="content-digest")
    [hit] = anywhere.search("harvest", path=share / "b")
    assert share.name(hit.uri) == "b/y.txt"
