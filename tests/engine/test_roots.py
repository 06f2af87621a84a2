"""Sources are listed, moved and removed; duplicates and originals are found."""

import shutil

import pytest

from kontextual import KontextualError
from tests.support import (
    SAMPLES,
    Folder,
    cli,
    counts,
    exported,
    fed,
    killed_at,
    lines,
    parsed,
    replay,
    zipped,
)


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
def test_a_moved_source_keeps_ids_and_versions_and_parses_nothing(anywhere, share, identity):
    share.write("a.act", "One"), share.write("gone.txt", "Gone"), share.write("bad.act", "corrupt")
    share.write("guide.md", "See [it](a.act)."), share.write("box.zip", zipped({"in.act": "In"}))
    anywhere.ingest(share, identity=identity, exclude="*.bak")
    share.write("a.act", "Two"), (share / "gone.txt").unlink()
    anywhere.ingest(share, exclude="*.bak")
    before, cursor, read = exported(anywhere), anywhere.status().cursor, parsed()

    new = Folder(shutil.copytree(share.path, share.path.with_name("new place")))
    assert anywhere.sources.move(share, new, dry_run=True).assets == 4
    assert anywhere.sources.move(share, new).files == 4
    assert counts(anywhere.ingest(new, exclude="*.bak")) == {"skipped": 3, "failed": 1}
    after = exported(anywhere)
    assert {k: a["version"] for k, a in after.items()} == {
        k: a["version"] for k, a in before.items()
    }
    assert [record["op"] for record in fed(anywhere, cursor)] == ["move"] * 4 and parsed() == read
    assert sorted(new.texts(anywhere)) == ["a.act", "box.zip", "box.zip!/in.act", "guide.md"]
    assert anywhere.history(new / "a.act").relationships[0].uri == (new / "guide.md").as_uri()
    assert [hit.uri for hit in anywhere.search("two", path=new)] == [(new / "a.act").as_uri()]
    assert [a.uri for a in anywhere.list_assets(state="deleted").items] == [
        (new / "gone.txt").as_uri()
    ]
    [root] = anywhere.sources.list()
    assert (root.uri, root.options.exclude) == (new.path.as_uri(), ("*.bak",)) and root.last_scan
    assert root.files == {"succeeded": 3, "failed": 1}
    assert replay(fed(anywhere)) == after and anywhere.verify() == []


def test_a_second_set_of_assets_is_removed_before_the_move(anywhere, share):
    share.fill(12)
    new = Folder(shutil.copytree(share.path, share.path.with_name("new")))
    anywhere.ingest(share)
    first = exported(anywhere).keys()
    anywhere.ingest(new)
    with pytest.raises(KontextualError, match="at the new place already"):
        anywhere.sources.move(share, new)
    assert anywhere.sources.remove(new).assets == 12
    anywhere.sources.move(share, new)
    assert counts(anywhere.ingest(new)) == {"skipped": 12} and exported(anywhere).keys() == first
    assert replay(fed(anywhere)) == exported(anywhere) and anywhere.verify() == []


def test_each_root_counts_its_own_files(anywhere, share):
    def counted():
        return [root.files for root in anywhere.sources.list()]

    share.write("a.txt", "Apples"), share.write("in/box.zip", zipped({"in.txt": "In"}))
    bad, good = share.write("in/deep/b.act", "corrupt"), share.write("inner/c.txt", "Cider")
    for root in (share, share / "in", good):
        anywhere.ingest(root)
    one = {"succeeded": 1}
    assert counted() == [{"succeeded": 3, "failed": 1}, one | {"failed": 1}, one]
    bad.write_text("Mended"), (share / "a.txt").unlink()
    anywhere.ingest(share), anywhere.erase(good)
    assert counted() == [{"succeeded": 2, "skipped": 1}, {"succeeded": 2}, {"skipped": 1}]
    anywhere.sources.move(share / "in", shutil.move(share / "in", share.path.with_name("zone")))
    assert counted() == [{"skipped": 1}, {"skipped": 1}, {"succeeded": 2}]


def test_removing_a_root_spares_what_another_holds(workspace, share):
    share.fill(2), share.write("inner/a.txt", "Apples")
    workspace.ingest(share), workspace.ingest(share / "inner")
    queued = workspace.ingest(share, queue=True)
    assert workspace.sources.remove(share).files == 2
    assert list(share.texts(workspace)) == ["inner/a.txt"]
    assert workspace.job(queued.job_id).state == "canceled"
    assert workspace.status().sources == ((share / "inner").as_uri(),)
    with pytest.raises(KontextualError, match="no source"):
        workspace.sources.remove(share)


def test_a_root_that_the_outer_one_leaves_out_is_removed_whole(workspace, share):
    share.write("hr/pay.txt", "Wages")
    workspace.ingest(share, exclude="hr/"), workspace.ingest(share / "hr")
    assert workspace.sources.remove(share / "hr").assets == 1 and not exported(workspace)


def test_the_commands_say_what_they_do_and_a_kill_changes_nothing(share):
    share.fill(2)
    cli("ingest", share, "--exclude", "*.bak")
    before = lines("export")
    share.path.rename("new")
    killed_at("after ledger.queries.relocation:move", "sources", "move", share, "new", "--yes")
    killed_at("after ledger.queries.roots:forget", "sources", "remove", share, "--yes")
    assert lines("export") == before
    assert "moves 2 assets" in cli("sources", "move", share, "new", "--yes").stderr
    assert "it is done" in cli("sources", "move", share, "new", "--yes", status=1).stderr
    assert "exclude = *.bak" in cli("sources", "list").stdout
    assert lines("sources", "remove", "new", "--yes", "--json")[0]["assets"] == 2
    assert lines("sources", "list", "--json") == lines("export") == []


def test_duplicates_by_bytes_and_by_text_largest_waste_first(anywhere, share):
    for name in ("a", "b", "c"):
        share.write(f"{name}.zip", zipped({"in.txt": "Inside " * 99}))
    share.write("plain.txt", "Apples and pears"), share.write("page.html", "<p>Apples and\n pears")
    share.write("d.zip", zipped({"in.txt": "Others " * 99}))
    share.write("other.txt", "Plums"), share.write("empty.txt", ""), share.write("empty.md", "")
    anywhere.ingest(share)
    found = [(g.kind, g.waste, list(map(share.name, g.uris))) for g in anywhere.duplicates()]
    assert found == [
        ("bytes", 2 * (share / "a.zip").stat().st_size, ["a.zip", "b.zip", "c.zip"]),
        ("text", 16, ["page.html", "plain.txt"]),
    ]


def test_an_original_is_given_only_if_the_source_still_has_its_bytes(workspace, share):
    inner = zipped({"deep.txt": "Deep"})
    path = share.write("box.zip", zipped({"in.zip": inner, "a.txt": "One"}))
    workspace.ingest(share)
    assert workspace.original(path) == path.read_bytes()
    assert workspace.original(f"{path}!/in.zip!/deep.txt") == b"Deep"
    share.write("box.zip", zipped({"in.zip": inner, "a.txt": "Two"}))
    assert workspace.original(f"{path}!/in.zip") == inner
    for changed in (path, f"{path}!/a.txt"):
        with pytest.raises(KontextualError, match="no longer has the bytes"):
            workspace.original(changed)
    assert cli("show", f"{path}!/in.zip!/deep.txt", "--format", "original").stdout == "Deep"


def test_a_page_is_drawn_in_a_worker(workspace, share):
    pdf, text = next(SAMPLES.rglob("*.pdf")), share.write("a.txt", "Apples")
    workspace.ingest(pdf, text)
    assert workspace.page_picture(pdf, 1).startswith(b"\x89PNG")
    for path, page in ((pdf, 999), (pdf, 0), (text, 1)):
        with pytest.raises(KontextualError, match="no page"):
            workspace.page_picture(path, page)
