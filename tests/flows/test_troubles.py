"""What goes wrong at a source, or under a flow, is said, and holds up nothing else."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest

from kontextual import Flow, KontextualError, Workspace
from kontextual.jobs import runner
from tests import servers
from tests.flows.support import declare, records_in, texts_in
from tests.support import UNPRIVILEGED, cli, lines, until

OUT = {"type": "jsonl", "path": "out"}
INBOX = {"type": "inbox", "path": "share", "settle_seconds": 0, "batch_size": 1}
MAY = {"type": "dated", "path": "share", "start": "2024-05-01", "end": "2024-06-01"}
LATIN = os.fsdecode(b"K\xe4se")


def run(*arguments, status):
    return cli("flow", *arguments, "index", prefix=UNPRIVILEGED, status=status).stdout


@pytest.mark.parametrize("folder", ["a", LATIN], ids=["plain", "not UTF-8"])
def test_a_file_that_cannot_be_moved_is_delivered_once_and_holds_up_no_other(share, folder):
    declare(INBOX, OUT)
    stuck = share.write(f"{folder}/stuck.txt", "Stuck")
    stuck.parent.chmod(0o555)
    for name in ("y.txt", "z.txt"):
        share.write(name, "Later")
        assert "stuck.txt was delivered, and could not be moved" in run("run", status=3)
        assert (share / "done" / name).exists()
    assert "flow.settle_failed" in run("status", status=0)
    stuck.parent.chmod(0o755)
    run("run", status=0)
    assert (share / "done" / folder / "stuck.txt").exists()
    assert sorted(r["document"]["text"] for r in records_in("out")) == ["Later", "Later", "Stuck"]


def test_a_file_that_stayed_is_taken_again_when_it_changes(share):
    declare(INBOX, OUT)
    for text in ("First", "Second"):
        share.write("a/stuck.txt", text).parent.chmod(0o555)
        run("run", status=3)
    assert [record["document"]["text"] for record in records_in("out")] == ["First", "Second"]


def test_a_folder_of_an_inbox_that_cannot_be_listed_is_named(share):
    declare(INBOX, OUT)
    share.write("open.txt", "Open")
    share.write(f"{LATIN}/a.txt", "Closed").parent.chmod(0)
    for command, status in (("run", 3), ("status", 0)):
        assert r"K\xe4se could not be listed" in run(command, status=status)
    assert texts_in("out") == {"open.txt": "Open"}


@pytest.mark.parametrize(("path", "status"), [("share", 1), ("share/sub", 1), ("share/done", 0)])
def test_two_flows_cannot_share_an_inbox(share, path, status):
    declare(INBOX | {"path": path}, OUT, "other")
    other = Path("kontextual.toml").read_text()
    declare(INBOX, OUT)
    with open("kontextual.toml", "a") as file:
        file.write(other)
    for command in (["check"], ["run", "index"]):
        assert ("flow.inbox_shared" in cli("flow", *command, status=status).stderr) == bool(status)


def test_a_stored_flow_on_the_same_inbox_is_warned_of(workspace, share):
    workspace.flows.run(Flow("old", INBOX, OUT))
    assert "flow drop old" in workspace.flows.check(Flow("new", INBOX, OUT))[0].hint


@pytest.mark.parametrize("source", [INBOX, MAY], ids=["inbox", "dated"])
def test_names_that_are_not_utf8_are_delivered_or_reported(anywhere, share, source):
    for name, content in (("good.txt", "Good"), ("bad.act", "corrupt")):
        share.write(f"{LATIN}/2024-05-01/{LATIN} {name}", content)
    flow = Flow("index", source | {"path": share / LATIN}, OUT)
    job = anywhere.flows.run(flow)
    assert (job.counts.succeeded, job.counts.failed) == (1, 1)
    assert r"K\xe4se bad.act" in job.diagnostics[0].message
    assert texts_in("out") == {"K%E4se%20good.txt": "Good"}
    assert anywhere.flows.status("index").lag == 0
    with pytest.raises(KontextualError, match=r"K\\xe4se is not UTF-8"):
        anywhere.flows.run(Flow("other", {"type": "changes"}, OUT | {"path": LATIN}))


@pytest.mark.parametrize("folder", ["20240502", "2024-5-2", "2024/05/02"])
def test_a_pattern_that_matches_no_folder_is_said_and_passes_no_day(workspace, share, folder):
    share.write(f"{folder}/a.txt", "Apples")
    job = workspace.flows.run(Flow("index", MAY, OUT))
    assert job.state == "partially_completed"
    assert f"such as 2024-05-01. It holds {folder}/a.txt" in job.diagnostics[0].message
    status = workspace.flows.status("index")
    assert (status.position, status.unresolved) == (None, job.diagnostics)


@pytest.mark.parametrize("day", ["2024-05-02", "2024-04-02"], ids=["last days", "all days"])
def test_a_backfill_reaches_its_end_over_empty_days(anywhere, share, day):
    share.write(f"{day}/a.txt", "Apples")
    for _ in range(2):
        assert anywhere.flows.run(Flow("index", MAY, OUT)).state == "completed"
        status = anywhere.flows.status("index")
        assert (status.position.end, status.revision) == (date(2024, 6, 1), 1)
    assert len(records_in("out")) == day.startswith("2024-05")


def test_receipts_come_in_pages_newest_first(anywhere, share):
    share.fill(5)
    anywhere.ingest(share)
    anywhere.flows.run(Flow("index", {"type": "changes", "batch_size": 1}, OUT))
    first = anywhere.flows.receipts("index", limit=3)
    second = anywhere.flows.receipts("index", cursor=first.next, limit=3)
    assert second.next is None
    found = [(each.revision, each.locator) for each in first.items + second.items]
    assert found[::-1] == list(enumerate(sorted(os.listdir("out")), 1))
    for name, cursor in (("index", "nonsense"), ("unknown", None)):
        with pytest.raises(KontextualError):
            anywhere.flows.receipts(name, cursor=cursor)


def test_a_flow_that_never_ran_has_no_receipts():
    declare({"type": "changes"}, OUT)
    assert lines("flow", "receipts", "index", "--json") == []


def test_following_outlasts_an_outage_that_a_command_would_not(share, monkeypatch, caplog):
    monkeypatch.setattr(runner, "PATIENCE", -1.0)
    flow, stop = Flow("index", {"type": "changes"}, OUT), threading.Event()
    with servers.Postgres() as server, ThreadPoolExecutor(1) as pool:
        url = server.new_database()
        cli("ingest", share.write("a.txt", "Apples"), "--workspace", url)
        with Workspace(url, workers=1) as workspace:
            running = pool.submit(workspace.flows.run, flow, follow=True, stop=stop)
            try:
                until(lambda: records_in("out"))
                server.control("stop", "-m", "immediate")
                until(lambda: "Trying again" in caplog.text)
                server.start()
                cli("ingest", share.write("b.txt", "Beans"), "--workspace", url)
                until(lambda: running.done() or len(records_in("out")) == 2)
            finally:
                stop.set()
            assert running.result().flow == "index"
    assert set(texts_in("out")) == {"a.txt", "b.txt"}
