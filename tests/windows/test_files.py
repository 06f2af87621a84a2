"""Files that other programs hold, files in the cloud, and who may read."""

import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import win32con
import win32file

from kontextual import Flow, Item, KontextualError, Scan, Workspace
from kontextual.flows import inbox
from kontextual.model.job import moment
from kontextual.system import accounts
from kontextual.system.windows.accounts import own_sid
from kontextual.testing import check_connector
from kontextual_plugins.connectors import windows_files, windows_handles
from kontextual_plugins.connectors.local import LocalFiles
from tests.engine.test_watch import in_step, watching
from tests.flows.support import declare, texts_in
from tests.support import Folder, cli, codes, until
from tests.windows.support import granted, held, rename_case, set_rights

SYSTEM = "S-1-5-18"  # Wine adds it to every list.


def test_the_connector_keeps_every_connectors_promises(share):
    share.fill(3, "deep/ü {}.txt")
    check_connector(LocalFiles(), share, lambda: share.write("deep/ü 0.txt", "Edited"))


def test_a_document_that_is_open_in_word_is_read(workspace, share):
    with held(share.write("a.txt", "Apples"), win32con.FILE_SHARE_READ):
        workspace.ingest(share)
    assert share.texts(workspace) == {"a.txt": "Apples"}


def test_a_locked_file_is_tried_again(workspace, share):
    with held(share.write("a.txt", "Apples")):
        [failure] = workspace.ingest(share, backoff=0.01).failures
    [found] = failure.diagnostics
    assert found.retriable and "Another program has it open" in found.message
    assert workspace.job(failure.job_id).retry.attempts == 3
    workspace.ingest(share)
    assert share.texts(workspace) == {"a.txt": "Apples"}


def test_a_file_that_is_being_read_can_be_written_renamed_and_deleted(share):
    path = share.write("a.txt", "Apples")
    with windows_handles.reading(str(path)) as file:
        path.write_text("Grapes")
        path.rename(share / "b.txt").unlink()
        assert windows_handles.read_at(file, 0, 100) == b"Grapes"


def test_a_large_file_is_not_held_between_reads(share):
    path = share.write("sub/large.mbox", b"x" * 1_000_000)
    with LocalFiles().open(Item(path.as_uri(), "", 0)) as stream:
        assert stream.read(3) == b"xxx"
        with held(path):
            pass
        path.parent.rename(share / "other").rename(path.parent)
        share.write("draft", b"y" * 1_000_000).replace(path)
        with pytest.raises(OSError, match="replaced"):
            stream.read()


def test_an_edit_that_keeps_size_and_time_is_seen(workspace, share):
    path = share.write("a.txt", "Apples")
    before = path.stat()
    workspace.ingest(share)
    path.write_text("Grapes")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    workspace.ingest(share)
    assert share.texts(workspace) == {"a.txt": "Grapes"}


@pytest.mark.parametrize("attribute", ["FETCHED_ON_OPEN", "FETCHED_ON_READ"])
def test_a_placeholder_is_skipped_until_it_is_here(workspace, share, monkeypatch, attribute):
    """Only a cloud provider can set the real attributes, so `hidden` stands in for them."""
    monkeypatch.setattr(windows_handles, attribute, stat.FILE_ATTRIBUTE_HIDDEN)
    path = share.write("a.txt", "Apples")
    win32file.SetFileAttributes(str(path), stat.FILE_ATTRIBUTE_HIDDEN)
    with held(path):  # To read it would fail.
        assert codes(workspace, workspace.ingest(share)) == {
            "a.txt": ("skipped", "source.online_only")
        }
    if attribute == "FETCHED_ON_READ":
        with pytest.raises(KontextualError, match="would download it"):
            LocalFiles().read(Item(path.as_uri(), "", 6), 100)
    win32file.SetFileAttributes(str(path), stat.FILE_ATTRIBUTE_NORMAL)
    workspace.ingest(share)
    assert share.texts(workspace) == {"a.txt": "Apples"}
    win32file.SetFileAttributes(str(path), stat.FILE_ATTRIBUTE_HIDDEN)  # Space was freed.
    workspace.ingest(share)
    assert [(asset.stale, asset.document.text) for asset in workspace.assets()] == [
        (True, "Apples")
    ]


def test_readers_follow_the_security_descriptor(workspace, share):
    path, me = share.write("a.txt", "Apples"), own_sid()
    set_rights(path, f"D:P(A;;FA;;;{me})(A;;FR;;;WD)")
    workspace.ingest(share)
    assert "everyone" in workspace.asset(path).permissions.readers
    set_rights(path, f"D:P(A;;FA;;;{me})")
    workspace.ingest(share)
    assert set(workspace.asset(path).permissions.readers) - {f"sid:{SYSTEM}"} == {f"sid:{me}"}
    assert workspace.retrieve("apples", principals=[accounts.user_name()])
    assert not workspace.retrieve("apples", principals=["sid:S-1-5-21-1-2-3-1111"])
    with pytest.raises(KontextualError, match="has no user"):
        workspace.retrieve("apples", principals=["nobody of that name"])


def test_readers_are_unknown_on_a_share_and_without_a_descriptor(share):
    path = share.write("a.txt", "Apples")
    facts = windows_handles.look_at(str(path))
    for real_path, known in (
        (r"\\?\UNC\files\team\a.txt", facts),
        (str(path), facts._replace(security=b"")),
    ):
        assert windows_files._item(path.as_uri(), real_path, known).permissions.readers is None
    [item] = LocalFiles().list(Scan(path.as_uri(), lambda *_: None))
    assert item.permissions.readers


def test_only_its_owner_can_read_a_workspace_or_a_backup(share):
    share.write("a.txt", "Apples")
    for folder in (
        Path("new"),
        Folder(Path("used")).write("other", "").parent,
    ):  # The second has other things in it, and stays open.
        with Workspace(folder) as workspace:
            workspace.ingest(share)
            workspace.retrieve("apples")
            workspace.backup("copy.db", replace=True)
            for path in (
                folder / "ledger.db",
                folder / "ledger.db-wal",
                folder / "index",
                "copy.db",
            ):
                assert granted(path) - {SYSTEM} == {own_sid()}, path
    assert granted("new") - {SYSTEM} == {own_sid()}


def test_a_watcher_follows_renames_of_case_and_folders_that_go(workspace, share, tmp_path):
    share.write("sub/report.txt", "Apples")
    with watching(workspace, share, include=["*.txt"], settle=0.5):
        in_step(workspace, share)
        rename_case(share / "sub/report.txt", "Report.txt")
        in_step(workspace, share)
        (share / "sub").rename(tmp_path / "outside")
        in_step(workspace, share)
    assert [change.op for change in workspace.changes()][2:] == ["move", "delete"]


def test_a_watcher_hears_of_files_and_folders_that_come_change_and_move(workspace, share):
    """Nothing is written in a folder after it has moved: Wine would report its old path."""
    with watching(workspace, share):
        for change in (
            lambda: share.write("new/deep/a.txt", "Apples"),
            lambda: share.write("new/deep/a.txt", "Grapes"),
            lambda: (share / "new").rename(share / "renamed"),
        ):
            change()
            in_step(workspace, share)


def test_times_outside_the_range_of_the_c_library_do_no_harm(workspace, share):
    os.utime(share.write("a.txt", "Apples"), (-1e9, -1e9))
    workspace.ingest(share)
    assert workspace.asset(share / "a.txt").provenance.modified.year == 1970
    assert moment(1e11).year == 5138


def test_a_single_file_is_watched(workspace, share):
    class File:
        write = share.write
        __fspath__ = lambda _: str(share / "first.txt")  # noqa: E731

    with watching(workspace, File()):
        share.write("first.txt", "Second")
        until(lambda: share.texts(workspace) == {"first.txt": "Second"})


def test_an_inbox_that_follows_takes_a_locked_file_once_it_is_free(workspace, share, monkeypatch):
    monkeypatch.setattr(inbox, "UNREAD_RETRY", 1)
    source = {"type": "inbox", "path": str(share.path), "settle_seconds": 0}
    flow, stop = Flow("drop", source, {"type": "catalog"}), threading.Event()
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.callback(stop.set)
        with held(share.write("a.txt", "Apples")):
            pool.submit(workspace.flows.run, flow, follow=True, stop=stop)
            until(lambda: any(job.kind == "flow" and job.counts.failed for job in workspace.jobs()))
        until((share / "done/a.txt").exists)
    assert share.texts(workspace) == {"a.txt": "Apples"}


def test_an_inbox_moves_its_files_and_waits_for_one_that_is_open(share):
    declare(
        {"type": "inbox", "path": str(share.path), "settle_seconds": 0},
        {"type": "jsonl", "path": "lake"},
    )
    (
        share.write("sub/a.txt", "Apples"),
        share.write("done/sub/A.TXT", "Earlier"),
        share.write("empty.txt", ""),
    )
    in_word = held(share.write("open.txt", "Open"), win32con.FILE_SHARE_READ)
    with in_word, held(share.write("locked.txt", "Locked")):
        said = cli("flow", "run", "index", status=3).stdout
        assert "could not be moved" in said and "It stays, and is tried again" in said
        assert "locked.txt" not in os.listdir(share / "quarantine")
    cli("flow", "run", "index")
    assert texts_in("lake") == {"a.txt": "Apples", "open.txt": "Open", "locked.txt": "Locked"}
    assert {share.name(path.as_uri()) for path in share.path.rglob("*.*")} == {
        *("done/sub/A.TXT", "done/sub/a%20%282%29.txt", "done/open.txt", "done/locked.txt"),
        *("quarantine/empty.txt", "quarantine/empty.txt.reason.json"),
    }
