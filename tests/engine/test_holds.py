"""A hold lasts until someone allows it or the files return, and guards only real losses."""

import shutil

import pytest

from tests.support import cli, counts, killed_at, lines


def replace_all(share):
    shutil.rmtree(share / "old")
    share.fill(30, "new/{}.txt")


def test_a_hold_outlasts_later_scans_and_ends_file_by_file(anywhere, share):
    share.fill(30, "old/{}.txt")
    anywhere.ingest(share)
    replace_all(share)
    for _ in range(2):
        assert (anywhere.ingest(share).held_deletions, anywhere.status().assets) == (30, 60)
    assert "held" in anywhere.explain(share / "old/0.txt").reason

    share.write("old/0.txt", "Back again")
    (share / "new/0.txt").unlink()  # Tidying is still tidying.
    job = anywhere.ingest(share)
    assert (job.held_deletions, counts(job)["deleted"]) == (29, 1)

    [job] = anywhere.allow_deletions(share / "old/1.txt", actor="anna")
    assert (counts(job), job.actor, len(anywhere.holds().items)) == ({"deleted": 1}, "anna", 28)
    assert anywhere.ingest(share, allow_deletes=True).counts.deleted == 28
    assert (anywhere.holds().items, anywhere.status().assets, anywhere.verify()) == ((), 30, [])


def test_files_that_return_unchanged_end_their_hold(workspace, share, tmp_path):
    share.fill(30, "old/{}.txt")
    workspace.ingest(share)
    (share / "old").rename(tmp_path / "away")
    assert workspace.ingest(share).held_deletions == 30
    (tmp_path / "away").rename(share / "old")
    assert counts(workspace.ingest(share)) == {"skipped": 30}
    assert workspace.status().held_deletions == 0


def test_a_hold_can_be_allowed_after_its_folder_is_excluded(workspace, share):
    share.fill(30, "old/{}.txt")
    workspace.ingest(share)
    replace_all(share)
    workspace.ingest(share), workspace.ingest(share, exclude="old/")
    assert workspace.allow_deletions()[0].counts.deleted == 30


def test_held_files_that_turn_up_elsewhere_have_only_moved(workspace, share, tmp_path):
    share.fill(30, "old/{}.txt")
    workspace.ingest(share)
    (share / "old").rename(tmp_path / "away")
    workspace.ingest(share)
    (tmp_path / "away").rename(share / "elsewhere")
    assert (workspace.ingest(share).held_deletions, workspace.status().assets) == (0, 30)


@pytest.mark.parametrize("again", [(), ("--exclude", "*.bak")], ids=["resumed", "superseded"])
@pytest.mark.slow
def test_a_kill_after_the_new_files_are_in_does_not_make_the_old_look_few(share, again):
    share.fill(30, "old/{}.txt")
    cli("ingest", share)
    replace_all(share)
    killed_at("before ingest.ingestion:Ingestion._end", "ingest", share)
    cli("ingest", share, *again, status=3)
    assert len(lines("holds", "list", "--json")) == 30
    cli("holds", "allow", share)
    assert lines("status", "--json")[0]["assets"] == 30


@pytest.mark.parametrize("kind", ["copies", "unsupported"])
def test_what_loses_nothing_is_not_held_and_holds_up_no_real_deletion(workspace, share, kind):
    share.fill(2)
    for number in range(30):
        name, data = ("txt", "File 0.txt") if kind == "copies" else ("bin", b"\0\1\2" * 9)
        share.write(f"many/{number}.{name}", data)
    workspace.ingest(share, identity="content-digest")
    shutil.rmtree(share / "many") if kind == "copies" else (share / "many").rename(share / "moved")
    (share / "1.txt").unlink()
    assert workspace.ingest(share).held_deletions == 0
    assert share.texts(workspace) == {"0.txt": "File 0.txt"}


def test_a_folder_that_becomes_a_link_out_of_the_root_is_gone(workspace, share, tmp_path):
    share.fill(2)
    share.write("sub/a.txt", "Apples")
    workspace.ingest(share)
    (share / "sub").rename(tmp_path / "outside")
    (share / "sub").symlink_to(tmp_path / "outside")
    assert workspace.ingest(share).counts.deleted == 1

    workspace.ingest(share, follow_symlinks=True)
    assert workspace.ingest(share).held_deletions == 1  # Only the flag was left off.
