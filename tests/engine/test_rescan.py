"""Later scans: edits, moves, copies and deletions, and the feed that tells of them."""

import os
import shutil
import subprocess
import threading

import pytest

from kontextual import Item, KontextualError, Workspace
from kontextual.rules.deletions import hold
from kontextual_plugins.connectors import local
from tests.support import SCRIPTED, counts, exported, fed, parsed, replay, zipped


def story(workspace, since=0):
    return [(c.op, c.uri.rpartition("/")[2], c.version) for c in workspace.changes(since)]


def test_an_unchanged_file_is_skipped_and_still_listed(anywhere, share):
    share.write("a.act", "Apples")
    anywhere.ingest(share)
    job = anywhere.ingest(share)
    [item] = anywhere.items(job.job_id)
    assert (item.outcome, item.diagnostics[0].code, item.job_id) == (
        "skipped",
        "source.unchanged",
        None,
    )
    assert (story(anywhere), parsed()) == ([("upsert", "a.act", 1)], ["Apples"])


def test_an_edit_that_keeps_size_and_mtime_is_caught(anywhere, share):
    path = share.write("a.txt", "Apples")
    anywhere.ingest(share)
    before = path.stat()
    path.write_text("Grapes")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    anywhere.ingest(share)
    assert [anywhere.asset(path, n).document.text for n in (1, 2)] == ["Apples", "Grapes"]
    events = [change.event for change in anywhere.history(path).events]
    assert events == ["asset.ingest.create", "asset.ingest.update"]


def test_a_touch_makes_no_version_and_a_chmod_reaches_the_feed(anywhere, share):
    path = share.write("a.act", "Apples")
    anywhere.ingest(share)
    path.touch()
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
    path.chmod(0o600)
    anywhere.ingest(share)
    assert story(anywhere, 1) == [("upsert", "a.act", 1)]
    assert (anywhere.asset(path).permissions.mode, parsed()) == ("0600", ["Apples"])


def test_a_file_that_changes_while_it_is_read_is_read_again(share, monkeypatch):
    path, real, edits = share.write("a.txt", "Half"), os.read, ["Half and whole"]

    def read_during_an_edit(*arguments):
        data = real(*arguments)
        if edits:
            path.write_text(edits.pop())
        return data

    monkeypatch.setattr(os, "read", read_during_an_edit)
    assert local.LocalFiles().read(Item(path.as_uri(), "", 4), 100)[0] == b"Half and whole"


def test_a_new_extractor_version_reads_only_its_own_files(share, monkeypatch):
    share.write("a.act", "Apples")
    share.write("b.txt", "Beans")
    for version in "12":
        monkeypatch.setenv("SCRIPTED_VERSION", version)
        with Workspace(plugins=[SCRIPTED]) as workspace:
            job, changes = workspace.ingest(share), story(workspace, 2 * (version == "2"))
    assert (counts(job), changes) == ({"succeeded": 1, "skipped": 1}, [("upsert", "a.act", 2)])


def test_force_parses_again_and_makes_no_needless_version(workspace, share):
    share.write("a.act", "Apples")
    workspace.ingest(share)
    workspace.ingest(share, force=True)
    assert (parsed(), len(story(workspace))) == (["Apples"] * 2, 1)


def test_by_location_a_move_is_a_new_asset_and_a_copy_another(anywhere, share):
    path = share.write("a.act", "Apples")
    anywhere.ingest(share)
    shutil.copy(path.rename(share / "b.act"), share / "c.act")
    assert counts(anywhere.ingest(share)) == {"succeeded": 2, "deleted": 1}
    assert story(anywhere, 1) == [
        ("upsert", "b.act", 1),
        ("upsert", "c.act", 1),
        ("delete", "a.act", 1),
    ]
    assert parsed() == ["Apples"]


def test_by_content_an_asset_follows_moves_swaps_and_copies(anywhere, share):
    a, b = share.write("a.act", "Apples"), share.write("b.act", "Beans")
    anywhere.ingest(share, identity="content-digest")
    apples = anywhere.asset(a).asset_id

    a.rename(share / "spare")
    b.rename(a)
    (share / "spare").rename(b)
    assert counts(anywhere.ingest(share)) == {"succeeded": 2, "moved": 2}  # The policy is kept.
    assert anywhere.asset(b).asset_id == apples

    c = b.rename(share / "c.act")
    assert counts(anywhere.ingest(share)) == {"succeeded": 1, "moved": 1, "skipped": 1}
    assert [op for op, *_ in story(anywhere, 2)] == ["move"] * 3

    shutil.copy(c, share / "0.act")
    anywhere.ingest(share)
    assert [share.name(source.uri) for source in anywhere.asset(c).sources] == ["c.act", "0.act"]

    c.write_text("Cherries")
    anywhere.ingest(share)
    assert anywhere.asset(share / "0.act").asset_id == apples != anywhere.asset(c).asset_id
    assert sorted(parsed()) == ["Apples", "Beans", "Cherries"]
    assert replay(fed(anywhere)) == exported(anywhere)


@pytest.mark.parametrize("shares_memory", [True, False])
def test_equal_files_in_one_scan_are_parsed_once(workspace, share, monkeypatch, shares_memory):
    if not shares_memory:  # As on macOS, and in conda's Python.
        monkeypatch.delattr("os.memfd_create", raising=False)
    for number in range(150):
        share.write(f"{number}.act", f"Text {number % 3}")
    assert counts(workspace.ingest(share)) == {"succeeded": 150}
    assert sorted(parsed()) == ["Text 0", "Text 1", "Text 2"]


def test_copies_of_a_container_under_other_names_share_its_members(anywhere, share):
    for name in ("a.zip", "a.zip.bak", "a"):
        share.write(name, zipped({"inner.txt": "Apples"}))
    anywhere.ingest(share)
    assert list(share.texts(anywhere).values()).count("Apples") == 3
    assert anywhere.verify() == []


def test_twins_among_files_of_one_size_are_parsed_once_across_batches(workspace, share):
    for number in range(5000):
        share.write(f"{number}.act", f"Text {number % 2500:04}")
    assert counts(workspace.ingest(share)) == {"succeeded": 5000}
    assert len(parsed()) == 2500


def test_content_that_a_worker_met_and_the_ledger_forgot_is_read_again(workspace, share):
    share.fill(3, "{}.act")
    workspace.ingest(share)
    share.path.rename("away")
    share.write("other.txt", "Other")
    workspace.ingest(share)
    workspace.prune(older_than=0, deleted=True)
    workspace.ingest("away")
    assert (workspace.status().assets, len(parsed())) == (4, 6)


def test_a_good_file_that_turns_bad_keeps_its_last_version(anywhere, share):
    path = share.write("a.act", "Apples")
    anywhere.ingest(share)
    path.write_text("corrupt")
    anywhere.ingest(share)
    [asset] = anywhere.assets()
    assert (asset.document.text, asset.stale, anywhere.status().stale) == ("Apples", True, 1)
    path.write_text("Mended")
    anywhere.ingest(share)
    assert [(c.version, c.asset.stale) for c in anywhere.changes(documents=True)] == [
        (1, False),
        (1, True),
        (2, False),
    ]


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
def test_a_removed_file_keeps_its_history_and_comes_back(anywhere, share, identity):
    share.fill(2)
    anywhere.ingest(share, identity=identity)
    asset_id = anywhere.asset(share / "0.txt").asset_id
    (share / "0.txt").unlink()
    assert counts(anywhere.ingest(share)) == {"skipped": 1, "deleted": 1}
    assert anywhere.history(asset_id).deleted
    share.fill(1)
    anywhere.ingest(share)
    assert (anywhere.asset(share / "0.txt").asset_id, anywhere.history(asset_id).deleted) == (
        asset_id,
        False,
    )


def test_a_missing_root_or_a_narrower_scan_deletes_nothing(anywhere, share):
    share.fill(2)
    share.write("sub/a.md", "Apples")
    anywhere.ingest(share)
    anywhere.ingest(share, include=["*.md"])
    anywhere.ingest(share, exclude=["sub"])
    anywhere.ingest(share / "sub")
    anywhere.ingest(share, queue=True)
    shutil.rmtree(share)
    assert [job.diagnostics[0].code for job in anywhere.work()] == ["source.not_found"]
    with pytest.raises(KontextualError, match="does not exist"):
        anywhere.ingest(share)
    assert len(share.texts(anywhere)) == 3


@pytest.mark.parametrize(
    ("files", "removed", "held"), [(3, 3, 3), (30, 20, 20), (5, 4, 0), (40, 15, 0)]
)
def test_deletions_that_look_like_an_accident_are_held(anywhere, share, files, removed, held):
    share.fill(files)
    anywhere.ingest(share)
    for number in range(removed):
        (share / f"{number}.txt").unlink()
    job = anywhere.ingest(share)
    assert (job.held_deletions, job.counts.deleted) == (held, removed - held)
    anywhere.ingest(share, allow_deletes=True)
    assert anywhere.status().assets == files - removed


def test_renaming_a_large_folder_is_no_accident(workspace, share):
    share.fill(30, "old/{}.txt")
    workspace.ingest(share)
    (share / "old").rename(share / "new")
    assert counts(workspace.ingest(share)) == {"succeeded": 30, "deleted": 30}


def test_only_the_deletions_under_a_lost_mount_are_held():
    missing = ["file:///s/a", "file:///s/nas/b"]
    held, why = hold(missing, known=100, root_is_empty=False, lost_mounts=["file:///s/nas"])
    assert (held, why) == (
        ["file:///s/nas/b"],
        "/s/nas is no longer mounted, or followed as a link",
    )


def test_a_real_mount_that_has_gone_is_noticed(workspace, share):
    share.fill(3)
    (share / "nas").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "none", share / "nas"], capture_output=True
    ).returncode:
        pytest.skip("This user may not mount a file system.")
    try:
        share.write("nas/a.txt", "Apples")
        workspace.ingest(share)
    finally:
        subprocess.run(["umount", share / "nas"], check=True)
    assert [workspace.ingest(share).held_deletions for _ in range(2)] == [1, 1]
    assert workspace.ingest(share, allow_deletes=True).counts.deleted == 1


def test_the_feed_can_be_followed_and_refuses_a_cursor_that_it_never_gave(anywhere, share):
    stop = threading.Event()
    share.fill(1)
    anywhere.ingest(share)
    feed = anywhere.changes(follow=True, stop=stop)
    assert next(feed).cursor == 1
    share.write("later.txt", "Later")
    anywhere.ingest(share)
    assert share.name(next(feed).uri) == "later.txt"
    stop.set()
    assert list(feed) == []
    with pytest.raises(KontextualError, match="no cursor 9"):
        list(anywhere.changes(9))


def test_links_are_relationships_that_survive_edits_and_moves(anywhere, share):
    index = share.write("index.md", "[Guide](sub/the%20guide.md#top) [Away](https://example.org/)")
    anywhere.ingest(share, identity="content-digest")
    guide = share.write("sub/the guide.md", "# Guide")

    def related(path):
        anywhere.ingest(share)
        return [(r.kind, share.name(r.uri)) for r in anywhere.history(path).relationships]

    assert related(index) == [("links_to", "sub/the%20guide.md")]
    guide.write_text("# Guide, revised")
    assert related(guide) == [("linked_from", "index.md")]
    assert related(guide.rename(share / "moved.md")) == [("linked_from", "index.md")]
    index.write_text("No more links")
    assert related(share / "moved.md") == []


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.slow
def test_the_feed_grows_with_the_copies_of_a_file_and_not_with_their_square(share, pruned):
    def listed_in_feed():
        if pruned:
            workspace.prune(older_than=0)
        assert replay(fed(workspace)) == exported(workspace) and workspace.verify() == []
        return sum(len(record["sources"]) for record in fed(workspace))

    sizes = []
    with Workspace.in_memory(workers=1) as workspace:
        for number in range(1, 101):
            share.write(f"{number}.txt", "The same")
            workspace.ingest(share, identity="content-digest")
            if number in (10, 100):
                sizes.append(listed_in_feed())
    assert sizes[1] <= 11 * sizes[0]


def test_a_version_keeps_the_time_that_its_source_gave_it(anywhere, share):
    os.utime(share.write("box.zip", zipped({"a.txt": "Apples"})), (0, 1_000_000_000))
    anywhere.ingest(share)
    assert {asset.provenance.modified.timestamp() for asset in anywhere.assets()} == {1e9}
