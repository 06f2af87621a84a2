"""A watcher ends in the state that a fresh scan would give."""

import json
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from kontextual import Job, Workspace
from kontextual.ingest import settling
from kontextual.ingest.agenda import Agenda
from kontextual_plugins.connectors.local import LocalFiles
from tests.support import (
    COMMAND,
    SCRIPTED,
    background,
    cli,
    ctrl_c,
    parsed,
    posix_only,
    require,
    until,
)

BURST = int(os.environ.get("BURST", "1000"))


@contextmanager
def watching(workspace, share, **options):
    """Gives the outcomes so far, once the watcher has caught up."""
    share.write("first.txt", "First")
    stop, outcomes = threading.Event(), []
    options = {"settle": 0.1, "stop": stop, "on_outcome": outcomes.append} | options
    with ThreadPoolExecutor() as pool:
        watcher = pool.submit(workspace.watch, share, **options)
        try:
            until(lambda: outcomes or watcher.done())
            yield outcomes
        finally:
            stop.set()
        watcher.result()


def on_disk(share):
    return {share.name(path.as_uri()): path.read_text() for path in share.path.rglob("*.txt")}


def in_step(workspace, share):
    expected = on_disk(share)
    until(lambda: workspace.status().assets == len(expected) and share.texts(workspace) == expected)


def remove_folder(path):
    """Windows keeps a deleted file while a scan has it open, and so cannot remove its folder."""

    def succeeds():
        with suppress(OSError):
            shutil.rmtree(path)
            return True

    until(succeeds)


@pytest.mark.parametrize("mode", [{}, {"poll": True, "rescan": 0.1}])
def test_files_and_folders_come_change_move_and_go(workspace, share, tmp_path, mode):
    share.fill(3, "old/{}.txt")
    with watching(workspace, share, **mode):
        for change in (
            lambda: share.write("new/deep/a.txt", "Apples"),
            lambda: share.write("new/deep/a.txt", "Grapes"),
            lambda: (share / "new").rename(share / "renamed"),
            lambda: share.write("renamed/deep/b.txt", "Beans"),
            lambda: (share / "renamed").rename(tmp_path / "outside"),
            lambda: (tmp_path / "outside").rename(share / "back"),
            lambda: share.write("back/deep/c.txt", "Cherries"),
            lambda: remove_folder(share / "old"),
        ):
            change()
            in_step(workspace, share)
    assert workspace.verify() == []


def test_a_slow_copy_gives_one_version(workspace, share):
    with watching(workspace, share, settle=2), (share / "slow.txt").open("w", buffering=1) as file:
        for number in range(20):  # Others' work shows that the watcher has had time to look.
            file.write(f"Line {number}\n")
            workspace.ingest(share / "first.txt", force=True)
        file.write("End")
        file.flush()
        in_step(workspace, share)
    assert workspace.asset(share / "slow.txt").version == 1


def test_a_save_by_rename_updates_the_same_asset(workspace, share):
    with watching(workspace, share, settle=0.5):
        share.write("draft", "Second")
        (share / "first.txt").rename(share / "backup")
        (share / "draft").rename(share / "first.txt")
        (share / "backup").unlink()
        in_step(workspace, share)
    assert [(c.op, c.version) for c in workspace.changes()] == [("upsert", 1), ("upsert", 2)]


def test_a_rename_is_a_move_by_content(workspace, share):
    with watching(workspace, share, identity="content-digest"):
        (share / "first.txt").rename(share / "second.txt")
        in_step(workspace, share)
    assert [change.op for change in workspace.changes()] == ["upsert", "move"]


def test_a_root_that_is_removed_and_made_again_is_watched_again(workspace, share):
    with watching(workspace, share):
        for remove in (remove_folder, lambda path: path.rename("elsewhere")):
            remove(share.path)
            for _ in range(2):
                share.write(f"{os.urandom(4).hex()}.txt", "Again")
                in_step(workspace, share)


def test_emptying_the_root_is_held_until_the_files_return_or_someone_allows_it(workspace, share):
    share.fill(4)
    with watching(workspace, share, settle=0.5) as outcomes:
        in_step(workspace, share)
        for path in list(share.path.iterdir()):
            path.unlink()
        until(lambda: sum(outcome.outcome == "held" for outcome in outcomes) == 5)
        share.write("new.txt", "New")
        share.write("first.txt", "First")
        until(lambda: (workspace.status().assets, workspace.status().held_deletions) == (6, 4))
        workspace.allow_deletions(share)
        in_step(workspace, share)
    assert sum(outcome.outcome == "held" for outcome in outcomes) == 5


def test_a_watcher_does_not_apply_what_an_earlier_scan_held(workspace, share):
    share.fill(30, "old/{}.txt")
    workspace.ingest(share)
    shutil.rmtree(share / "old")
    share.fill(30, "new/{}.txt")
    assert workspace.ingest(share).held_deletions == 30
    with watching(workspace, share):
        share.write("later.txt", "Later")
        until(lambda: "later.txt" in share.texts(workspace))
    assert workspace.status().assets == 62


@posix_only
def test_a_change_of_mode_is_heard_on_files_and_folders(workspace, share):
    path = share.write("sub/a.txt", "Apples")

    def rights():
        return workspace.asset(path).permissions

    with watching(workspace, share):
        in_step(workspace, share)
        path.chmod(0o640)
        until(lambda: rights().mode == "0640")
        path.parent.chmod(0o000)  # Even its owner can then get nothing from it.
        until(lambda: not rights().readers)
        path.parent.chmod(0o755)
        until(lambda: rights().readers)


@pytest.mark.parametrize("mode", [{}, {"poll": True, "rescan": 0.05}])
def test_a_file_that_is_never_still_is_read_as_far_as_it_goes(workspace, share, monkeypatch, mode):
    monkeypatch.setattr(settling, "SHORTEST_WAIT", 0)
    with watching(workspace, share, **mode), (share / "app.log").open("a", buffering=1) as log:
        until(lambda: log.write("A line\n") and "app.log" in share.texts(workspace))
    assert set(share.texts(workspace)["app.log"].splitlines()) == {"A line"}


@posix_only
def test_running_out_of_watches_later_turns_to_polling(share):
    """The limit is lowered in a user namespace, where it binds nobody else."""
    script = 'echo 5 > /proc/sys/user/max_inotify_watches && exec "$@"'
    limited = ["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]
    require(subprocess.run([*limited, "true"]).returncode == 0, "No user namespace can be made.")
    share.write("first.txt", "First")
    with background("watch", share, "--settle", "0", command=[*limited, *COMMAND]) as watcher:
        until(lambda: "Watching" in watcher.err.read_text())
        share.fill(10, "{}/a.txt")
        until(lambda: "so it is polled" in watcher.err.read_text())
        share.fill(10, "{}/b.txt")
        with Workspace() as workspace:
            in_step(workspace, share)


def test_a_new_file_does_not_wait_for_the_first_ingest_of_its_folder(workspace, share):
    share.write("slow.act", "wait go")
    with watching(workspace, share):
        share.write("new.txt", "New")
        until(lambda: "new.txt" in share.texts(workspace))
        assert "slow.act" not in share.texts(workspace)
        Path("go").touch()
        until(lambda: "slow.act" in share.texts(workspace))
    assert parsed() == ["wait go"]


def test_a_source_that_fails_shows_in_the_status_until_it_is_back(workspace, share):
    with watching(workspace, share, poll=True, rescan=0.05):
        share.path.rename("away")
        [fault] = until(lambda: workspace.status().source_faults).values()
        Path("away").rename(share.path)
        until(lambda: not workspace.status().source_faults)
    assert (fault.code, workspace.status().assets) == ("source.not_found", 1)


def test_a_watcher_outlives_the_pruning_of_each_job_that_it_ends(workspace, share):
    def prune(event):
        if isinstance(event, Job) and event.state == "completed":
            pruned.append(other.prune(older_than=0).jobs)

    pruned = []
    with Workspace() as other, workspace.subscribe(prune), watching(workspace, share):
        for number in range(2):
            share.write(f"{number}.txt", "New")
            in_step(workspace, share)
    assert pruned and all(pruned)


def test_the_rescan_catches_what_gives_no_event(workspace, share, tmp_path):
    os.link(share.write("a.txt", "Apples"), tmp_path / "other name")
    with watching(workspace, share, rescan=0.3):
        in_step(workspace, share)
        (tmp_path / "other name").write_text("Grapes")
        in_step(workspace, share)


def test_an_event_lists_only_its_path_and_idling_writes_nothing(workspace, share, monkeypatch):
    scans, real = [], LocalFiles.list
    monkeypatch.setattr(LocalFiles, "list", lambda own, scan: scans.append(scan) or real(own, scan))
    with watching(workspace, share):
        until(lambda: not workspace.status().unfinished_jobs)
        scans.clear()
        path = share.write("a.txt", "Apples")
        in_step(workspace, share)
    assert {scan.paths for scan in scans} == {(path.as_uri(),)}

    share.write("bad.txt", "")
    with watching(workspace, share, poll=True, rescan=0.01):
        until(lambda: workspace.status().files["quarantined"])
        until(lambda: not workspace.status().unfinished_jobs)
        scans.clear()
        until(lambda: len(scans) > 1)  # The job has ended, and given back its lease.
        written = Path(".kontextual/ledger.db-wal").stat()
        until(lambda: len(scans) > 20)
        assert Path(".kontextual/ledger.db-wal").stat().st_mtime_ns == written.st_mtime_ns


@posix_only
def test_a_burst_that_overflows_the_event_queue_is_caught_up(share):
    """Set BURST for a larger one."""
    share.write("first.txt", "First")
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with background("watch", share, "--settle", "0.2") as watcher:
        until(lambda: "Watching" in watcher.err.read_text())
        watcher.send_signal(signal.SIGSTOP)
        for number in range(min(room, 100_000)):
            (share / f".{number % 2}").touch()
        share.fill(BURST, "burst/{}.txt")
        watcher.send_signal(signal.SIGCONT)
        with Workspace() as workspace:
            in_step(workspace, share)


@pytest.mark.parametrize(
    "stop", [ctrl_c, pytest.param(subprocess.Popen.terminate, marks=posix_only)]
)
def test_the_command_shares_work_with_an_ingest_and_stops_cleanly(share, stop):
    share.fill(20, "{}.act")
    with background("watch", share, "--json", "--settle", "0", "--plugin", SCRIPTED) as watcher:
        cli("ingest", share, "--plugin", SCRIPTED)
        until(lambda: "Watching" in watcher.err.read_text())
        (share / "0.act").unlink()
        until(lambda: "deleted" in watcher.out.read_text())
        stop(watcher)
        assert watcher.wait(60) == 0
    last = json.loads(watcher.out.read_text().splitlines()[-1])
    assert (last["uri"], len(parsed())) == ((share / "0.act").as_uri(), 20)


def test_each_event_puts_its_path_off_and_removals_wait_for_each_other():
    agenda = Agenda(settle=1)
    agenda.hear("a", 0, removal=False)
    agenda.hear("a", 0.9, removal=False)
    for step in range(12):
        agenda.hear(f"gone {step}", step / 10, removal=True)
    assert agenda.take(1.5) == {}
    assert list(agenda.take(2)) == ["a"]
    assert len(agenda.take(2.2)) == 12


def test_the_steps_of_a_slow_swap_are_looked_at_together():
    agenda = Agenda(1)
    for when, uris in ((0, "at"), (0, "ba"), (0.5, "tb")):
        for uri in uris:
            agenda.hear(uri, when, removal=True)
    assert (agenda.take(1.2), set(agenda.take(1.5))) == ({}, set("abt"))
