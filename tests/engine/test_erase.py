"""After `erase`, no file of the workspace holds the words, and consumers learn of the end."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
import zstandard

from kontextual import Flow, KontextualError, Workspace
from tests.support import cli, exported, fed, killed_at, lines, parsed, replay, zipped

WORD = "zyzzogeton"
ZSTANDARD = b"\x28\xb5\x2f\xfd"


def holders(folder=".kontextual"):
    """The files that hold the word: plainly, as an index's term, or in any compressed value."""

    def unpacked(data):
        yield data
        start = -1
        while (start := data.find(ZSTANDARD, start + 1)) >= 0:
            with suppress(zstandard.ZstdError):
                yield zstandard.ZstdDecompressor().decompressobj().decompress(data[start:])

    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {p.name for p in files for data in unpacked(p.read_bytes()) if WORD[2:].encode() in data}


def test_no_trace_is_left_in_any_file(workspace, share):
    share.write("keep.txt", "Apples")
    for number in range(3):
        path = share.write("old.zip", zipped({f"{WORD}.md": f"[{WORD}]({WORD}.txt) {number}"}))
        workspace.ingest(share)
    path = path.rename(share / "box.zip")
    workspace.ingest(share)
    assert workspace.search(WORD) and workspace.retrieve(WORD) and holders()

    done = workspace.erase(path, actor="anna")
    assert (done.uris, done.copies, done.done) == ((path.as_uri(),), (), True)
    assert holders() == set() and workspace.verify() == []
    assert workspace.search(WORD) == workspace.retrieve(WORD) == []
    assert list(share.texts(workspace)) == ["keep.txt"] and workspace.search("apples")
    assert workspace.status().files["skipped"] == workspace.status().files["succeeded"] == 1


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
def test_consumers_get_a_delete_and_the_file_stays_out_until_it_changes(anywhere, share, identity):
    path = share.write("a.act", WORD)
    anywhere.ingest(share, identity=identity)
    before = fed(anywhere)
    assert anywhere.erase(path, dry_run=True).versions == 1 and exported(anywhere)
    anywhere.erase(before[0]["asset_id"][:8], actor="anna")
    after = fed(anywhere, before[-1]["cursor"])
    assert [(r["op"], r["event"], r["actor"]) for r in after] == [("delete", "asset.erase", "anna")]
    assert replay(before + after) == replay(fed(anywhere)) == {} and WORD not in str(fed(anywhere))

    anywhere.ingest(share)
    assert parsed() == [WORD]
    os.utime(path), anywhere.ingest(share), anywhere.ingest(share, force=True)
    assert exported(anywhere) == {} and "erased by anna" in anywhere.explain(path).reason
    share.write("a.act", "Cleaned")
    anywhere.ingest(share)
    assert share.texts(anywhere) == {"a.act": "Cleaned"} and anywhere.verify() == []


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
@pytest.mark.parametrize("filler", [0, 2 << 20], ids=["whole", "listed"])
def test_members_that_it_had_at_an_earlier_path_go_too(workspace, share, identity, filler):
    members = {"good.txt": "Apples", "noise.bin": os.urandom(filler), f"{WORD}.docx": "PK\3\4"}
    for held in (members | {"dropped.txt": WORD}, members):
        path = share.write("old.zip", zipped(held))
        workspace.ingest(share, identity=identity)
    for name in ("other.zip", "box.zip"):
        path = path.rename(share / name)
        workspace.ingest(share)
    workspace.erase(path)
    assert holders() == set() and workspace.verify() == []
    assert replay(fed(workspace)) == exported(workspace) == {}


def test_a_job_from_before_its_source_was_moved_names_no_member(workspace, share):
    share.write("old/box.zip", zipped({"good.txt": "Apples", f"{WORD}.docx": "PK\3\4"}))
    workspace.ingest(share / "old")
    workspace.sources.move(share / "old", (share / "old").rename(share / "new"))
    workspace.erase(share / "new/box.zip")
    assert holders() == set() and workspace.verify() == []


def test_a_bad_file_is_not_quoted_at_its_earlier_path(workspace, share):
    path = share.write("old.act", f"sleep {WORD}")  # The error quotes what is no number.
    workspace.ingest(share), workspace.ingest(share)
    assert WORD in workspace.explain(path).reason
    for name in ("other.act", "new.act"):
        path = path.rename(share / name)
        workspace.ingest(share)
    workspace.erase(path)
    assert holders() == set() and workspace.verify() == []


def test_a_new_file_at_an_earlier_path_stays(anywhere, share):
    path = share.write("old.zip", zipped({"a.txt": WORD}))
    anywhere.ingest(share, identity="content-digest")
    path = path.rename(share / "box.zip")
    anywhere.ingest(share)
    share.write("old.zip", zipped({"a.txt": "Apples"}))
    anywhere.ingest(share)
    anywhere.erase(path)
    assert share.texts(anywhere)["old.zip!/a.txt"] == "Apples" and anywhere.verify() == []


def test_copies_elsewhere_stay_and_are_named(workspace, share):
    path = share.write("a.txt", WORD)
    copy = share.write("box.zip", zipped({"b.txt": WORD}))
    workspace.ingest(share)
    assert workspace.erase(path).copies == (f"{copy.as_uri()}!/b.txt",)
    assert share.texts(workspace)["box.zip!/b.txt"] == WORD and workspace.verify() == []


def test_a_member_stays_out_when_its_container_is_read_again(workspace, share):
    share.write("box.zip", zipped({"bad.txt": WORD, "good.txt": "Apples"}))
    workspace.ingest(share)
    workspace.erase(f"{share.path}/box.zip!/bad.txt")
    share.write("box.zip", zipped({"bad.txt": WORD, "good.txt": "Pears"}))
    workspace.ingest(share)
    assert sorted(share.texts(workspace)) == ["box.zip", "box.zip!/good.txt"]
    assert holders() == set() and workspace.verify() == []


def test_a_quarantined_files_output_goes_too(workspace, share):
    path = share.write("a.act", f"unsure {WORD}")
    workspace.ingest(share), workspace.ingest(share)
    assert holders()
    assert workspace.erase(path).assets == 0
    assert holders() == set() and workspace.problems().items == ()


def test_a_quarantined_file_takes_its_earlier_asset_along_and_names_its_twin(workspace, share):
    workspace.ingest(share.write("a.txt", f"unsure {WORD}").parent)
    path = (share / "a.txt").rename(share / "a.act")
    twin = share.write("b.act", path.read_text())
    workspace.ingest(share)
    done = workspace.erase(path)
    assert (done.assets, done.copies) == (1, (twin.as_uri(),))
    workspace.erase(twin)
    assert holders() == set()


def test_a_file_that_was_away_when_it_was_erased_stays_out(workspace, share):
    share.fill(1)
    path = share.write("a.txt", WORD)
    workspace.ingest(share), path.unlink(), workspace.ingest(share)
    workspace.erase(path)
    share.write("a.txt", WORD), workspace.ingest(share)
    assert list(share.texts(workspace)) == ["0.txt"] and workspace.verify() == []


def test_a_deleted_file_that_only_began_as_the_same_form_keeps_its_history(workspace, share):
    share.fill(1)
    for one, other in (("Form", "Form"), (WORD, "Minutes")):
        erased, deleted = share.write("a.txt", one), share.write("b.txt", other)
        workspace.ingest(share)
    deleted.unlink(), workspace.ingest(share)
    assert workspace.erase(erased).copies == (deleted.as_uri(),)
    assert workspace.asset(deleted).document.text == "Minutes"


def test_a_quarantined_file_can_be_erased_after_it_has_gone(workspace, share):
    share.fill(1)
    path = share.write("a.act", f"unsure {WORD}")
    workspace.ingest(share), path.unlink(), workspace.ingest(share)
    assert workspace.erase(path).done and holders() == set()


def test_a_long_read_delays_the_scrubbing_and_blocks_nobody(durable, share, monkeypatch):
    driver = "postgres" if "://" in durable else "sqlite"
    monkeypatch.setattr(f"kontextual.ledger.drivers.{driver}.READERS_PATIENCE", 0)
    path = share.write("z.txt", WORD)
    share.fill(300)
    with Workspace(durable) as workspace:
        workspace.ingest(share)
        next(export := workspace.assets())
        with pytest.raises(KontextualError, match="a long read"):
            workspace.erase(path)
        export.close()
        assert workspace.erase(path).done and workspace.verify() == []


def test_a_sink_drops_it(workspace, share):
    flow = Flow("sql", {"type": "changes"}, {"type": "sql", "url": "sqlite:///index.db"})
    path = share.write("a.txt", WORD)
    workspace.ingest(share), workspace.flows.run(flow)
    workspace.erase(path)
    assert workspace.flows.run(flow).state == "completed"
    with closing(sqlite3.connect("index.db")) as index:
        assert WORD not in "".join(index.iterdump())


@pytest.mark.parametrize(
    "point", ["after ledger.queries.erasures:erase", "before ledger.drivers.sqlite:Sqlite.scrub"]
)
@pytest.mark.slow
def test_the_command_needs_a_yes_and_survives_a_kill(share, point):
    path = share.write("a.txt", WORD)
    cli("ingest", share), cli("search", WORD)
    refused = cli("erase", path, status=1, stdin=open(os.devnull))  # noqa: SIM115
    assert "--yes" in refused.stderr and "a.txt" in refused.stderr and lines("export")
    killed_at(point, "erase", path, "--yes")
    assert bool(lines("export")) != ("workspace.unscrubbed" in cli("verify", status=None).stdout)
    assert lines("erase", path, "--yes", "--json")[0]["done"]
    assert holders() == set() and cli("verify")
