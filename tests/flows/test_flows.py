"""Flows as users declare and run them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import pytest

from kontextual import Flow, KontextualError, Workspace
from kontextual.ledger.queries import flows
from tests.flows.support import advance, declare, records_in, texts_in
from tests.support import cli, counts, exported, fed, lines, parsed, replay, until, zipped

CHANGES, OUT = {"type": "changes", "batch_size": 2}, {"type": "jsonl", "path": "out"}
CATALOG = {"type": "catalog"}
INDEX = Flow("index", CHANGES, OUT)


def inbox(share, sink=CATALOG):
    return Flow("drop", {"type": "inbox", "path": share, "settle_seconds": 0}, sink)


def names_in(share):
    return sorted(str(p.relative_to(share)) for p in share.path.rglob("*") if p.is_file())


def test_changes_moves_and_deletes_are_delivered_in_order(anywhere, share):
    share.fill(3)
    anywhere.ingest(share, identity="content-digest")
    assert anywhere.flows.status(INDEX).lag == 3
    job = anywhere.flows.run(INDEX)
    assert (job.kind, job.state, counts(job)) == ("flow", "completed", {"succeeded": 3})
    (share / "0.txt").rename(share / "moved.txt")
    (share / "1.txt").unlink()
    anywhere.ingest(share)
    anywhere.flows.run("index")
    assert counts(anywhere.flows.run("index")) == {}
    assert records_in("out") == fed(anywhere)
    assert replay(records_in("out")) == exported(anywhere)
    status = anywhere.flows.status("index")
    assert (status.position.token, status.revision, status.lag) == ("5", 3, 0)
    assert len(list(Path("out").iterdir())) == 3
    assert anywhere.flows.diff(anywhere.flows.get("index")) == []


def test_a_plain_ingest_is_the_built_in_flow(share):
    share.fill(2)
    cli("ingest", share)
    declare(CHANGES, OUT)
    found = [
        (f["name"], f["profile"], f["lag"], f["state"]) for f in lines("flow", "list", "--json")
    ]
    assert found == [("ingest", "atomic", 0, "completed"), ("index", "separate-ledger", 2, None)]
    assert "realization.unqualified" in cli("flow", "check", "index").stdout
    assert "2 succeeded" in cli("flow", "run", "index").stdout
    assert "cursor 2" in cli("flow", "status", "index").stdout
    assert "built in" in cli("flow", "run", "ingest", status=1).stderr


def test_an_edited_flow_stops_until_it_is_migrated_and_keeps_its_place(share):
    share.fill(2)
    cli("ingest", share)
    declare(CHANGES, OUT)
    cli("flow", "run", "index")
    declare(CHANGES, OUT | {"path": "elsewhere"})
    share.write("new.txt", "New")
    cli("ingest", share)
    assert "flow migrate" in cli("flow", "run", "index", status=1).stderr
    assert "flow.changed" in cli("flow", "status", "index").stdout
    assert [d["field"] for d in lines("flow", "diff", "index", "--json")] == ["sink.path"]
    cli("flow", "migrate", "index")
    cli("flow", "run", "index")
    assert texts_in("elsewhere") == {"new.txt": "New"}
    cli("flow", "migrate", "index", "--restart")
    cli("flow", "run", "index")
    assert len(texts_in("elsewhere")) == 3


@pytest.mark.parametrize(
    ("source", "sink", "words"),
    [
        ({"type": "ftp"}, OUT, "one of changes, connector, dated, inbox"),
        (CHANGES | {"size": 1}, OUT, "unknown field `size`"),
        (CHANGES, OUT | {"pth": "x"}, "no setting `pth`"),
        (CHANGES, {"type": "jsonl"}, "needs `path`"),
        (CHANGES, {"type": "lake"}, "No sink is named lake"),
        (CHANGES, OUT | {"name": print}, "data only"),
        (CHANGES, CATALOG, "does not compile"),
        (CHANGES, OUT | {"path": "s3://lake"}, "local folder"),
        (CHANGES, {"type": "sql", "url": "sqlite:///a.db", "max_chars": 0}, "max_chars"),
        ({"type": "inbox", "path": "."}, OUT, "its own output"),
        (CHANGES, {"type": "sql", "url": "postgresql://me:hunter2@db/x"}, "secret"),
        (CHANGES, {"type": "sql", "url": "sqlite:///a.db?api-key=hunter2"}, "secret"),
        (CHANGES, {"type": "sql", "url": "sqlite:///a.db?odbc_connect=PWD%3Dhunter2"}, "secret"),
        (CHANGES, OUT | {"dsn": "dbname=x password = hunter2"}, "secret"),
        (CHANGES, OUT | {"headers": {"X-Api-Key": "hunter2"}}, "secret"),
        (CHANGES, OUT | {"headers": {"Authorization": "Bearer hunter2"}}, "secret"),
        ({"type": "dated", "path": ".", "start": "2024-01-01", "pattern": "%Y"}, OUT, "each day"),
    ],
)
def test_a_wrong_declaration_is_refused_and_not_stored(workspace, source, sink, words):
    with pytest.raises(KontextualError, match=words) as caught:
        workspace.flows.run(Flow("index", source, sink))
    assert "hunter2" not in str(caught.value)
    assert workspace.flows.names() == ["ingest"]


def test_a_ledger_in_memory_is_judged_unfit_for_recovery():
    with Workspace.in_memory() as workspace:
        assert "flow.recovery.input_not_retained" in [d.code for d in workspace.flows.check(INDEX)]


def test_a_failed_run_is_a_job_that_can_be_retried(workspace, share):
    share.fill(1)
    workspace.ingest(share)
    Path("out").write_text("A file where the folder should be")
    job = workspace.flows.run(INDEX)
    assert (job.state, job.diagnostics[0].code) == ("failed", "sink.failed")
    assert workspace.flows.status("index").unresolved == job.diagnostics
    Path("out").unlink()
    assert [job.state for job in workspace.retry(job.job_id)] == ["completed"]
    assert texts_in("out") == {"0.txt": "File 0.txt"}


def test_a_conflict_stops_the_flow_before_it_settles(workspace, share, monkeypatch):
    share.write("a.txt", "Apples")
    real = flows.advance

    def overtaken(db, proposed):
        rival = advance("rival", 0, definition=proposed.definition)
        real(db, type(rival)(proposed.address, rival.definition, 0, rival.position, rival.receipt))
        return real(db, proposed)

    monkeypatch.setattr(flows, "advance", overtaken)
    job = workspace.flows.run(inbox(share, OUT))
    assert (job.state, job.diagnostics[0].code) == ("failed", "flow.conflict")
    assert (names_in(share), texts_in("out")) == (["a.txt"], {"a.txt": "Apples"})


def test_following_delivers_as_changes_come_until_it_is_stopped(workspace, share):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(workspace.flows.run, INDEX, follow=True, stop=stop)
            for count in (1, 2):
                share.fill(count)
                workspace.ingest(share)
                until(lambda count=count: len(records_in("out")) == count)
        finally:
            stop.set()
    assert running.result().flow == "index"


def test_prune_keeps_what_a_flow_has_yet_to_deliver(anywhere, share):
    share.fill(2)
    anywhere.ingest(share)
    anywhere.flows.run(INDEX)
    for text in ("Second", "Third"):
        share.write("0.txt", text)
        (share / "1.txt").unlink(missing_ok=True)
        anywhere.ingest(share)
    due = fed(anywhere, 2)
    anywhere.prune(older_than=0, deleted=True)
    anywhere.flows.run(INDEX)
    assert records_in("out")[2:] == due
    assert anywhere.prune(older_than=0, deleted=True).assets == 1
    assert anywhere.flows.run(INDEX).state == "completed"


@pytest.mark.parametrize("sink", [CATALOG, OUT], ids=["catalog", "jsonl"])
def test_an_inbox_files_away_what_it_took_and_overwrites_nothing(anywhere, share, sink):
    for text in ("First", "Second"):
        share.write("in/good.txt", text)
        share.write("bad.act", f"corrupt {text}")
        job = anywhere.flows.run(inbox(share, sink))
        assert (job.state, counts(job)) == ("partially_completed", {"succeeded": 1, "failed": 1})
    assert names_in(share) == [
        *("done/in/good (2).txt", "done/in/good.txt"),
        *("quarantine/bad (2).act", "quarantine/bad (2).act.reason.json"),
        *("quarantine/bad.act", "quarantine/bad.act.reason.json"),
    ]
    reason = json.loads((share / "quarantine/bad.act.reason.json").read_text())
    assert reason["diagnostics"][0]["code"] == "extraction.corrupt"
    assert (share / "done/in/good.txt").read_text() == "First"
    assert [change.asset.document.text for change in anywhere.changes(documents=True)] == [
        "First",
        "Second",
    ]
    assert len(records_in("out")) == 2 * (sink == OUT)


def test_a_file_that_changes_before_it_is_settled_is_taken_again(workspace, share):
    share.write("a.act", "wait gate")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(workspace.flows.run, inbox(share, OUT))
        until(parsed)
        share.write("a.act", "Rewritten")
        Path("gate").touch()
    assert counts(running.result()) == {"succeeded": 2}
    assert names_in(share) == ["done/a.act"]
    assert texts_in("out") == {"a.act": "Rewritten"}


def test_members_are_delivered_and_dropped_with_their_container(workspace, share):
    for members in ({"a.txt": "One", "b.txt": "Two"}, {"a.txt": "Three"}):
        share.write("box.zip", zipped(members))
        workspace.flows.run(inbox(share, OUT))
        assert replay(records_in("out")) == exported(workspace)


def test_dated_folders_are_taken_once_their_day_is_over(anywhere, share):
    today = date.today()
    for age in (9, 5, 2, 0):
        share.write(f"{today - timedelta(age):%Y/%m/%d}/{age}.txt", f"{age} days old")
    source = {"type": "dated", "path": share, "pattern": "%Y/%m/%d", "start": today - timedelta(6)}
    daily = Flow("daily", source, OUT)
    assert anywhere.flows.status(daily).lag == 2
    anywhere.flows.run(daily)
    assert set(texts_in("out")) == {"5.txt", "2.txt"}
    position = anywhere.flows.status("daily").position
    assert (position.start, position.end) == (today - timedelta(4), today - timedelta(1))
    earlier = source | {"start": today - timedelta(30), "end": source["start"]}
    anywhere.flows.run(Flow("backfill", earlier, OUT))
    assert set(texts_in("out")) == {"9.txt", "5.txt", "2.txt"}


def test_a_day_waits_until_all_of_it_can_be_read(workspace, share):
    share.write("2024-05-01/a.act", "flaky 9")
    daily = Flow("daily", {"type": "dated", "path": share, "start": "2024-05-01"}, OUT)
    Path("kontextual.toml").write_text("[ingest]\nbackoff = 0.01")
    with Workspace(config="kontextual.toml", plugins=workspace._plugins) as quick:
        assert quick.flows.run(daily).diagnostics[0].code == "flow.source_incomplete"
        assert quick.flows.status(daily).position is None
        assert quick.flows.run(daily).state == "completed"
    assert texts_in("out") == {"a.act": "flaky 9"}


def test_a_missing_folder_is_not_taken_for_empty_days(workspace):
    daily = Flow("daily", {"type": "dated", "path": "nowhere", "start": "2024-05-01"}, OUT)
    assert workspace.flows.run(daily).diagnostics[0].code == "source.not_found"


def test_a_flow_that_begins_after_a_prune_gets_all_that_is_left(workspace, share):
    share.fill(6)
    workspace.ingest(share)
    (share / "0.txt").unlink()
    workspace.ingest(share)
    workspace.prune(older_than=0, deleted=True)
    workspace.flows.run(INDEX)
    assert replay(records_in("out")) == exported(workspace)


def test_no_link_or_name_blocks_an_inbox(workspace, share):
    share.write("a", "A file")
    (share / "latest").symlink_to("a")
    workspace.flows.run(inbox(share))
    share.write("a/b.txt", "In a folder")
    assert workspace.flows.run(inbox(share)).state == "completed"
    assert names_in(share) == ["done/a", "done/a (2)/b.txt", "done/latest"]


def test_a_canceled_run_takes_nothing_and_the_next_takes_all(workspace, share):
    share.write("a.act", "wait gate")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(workspace.flows.run, inbox(share, OUT))
        until(parsed)
        workspace.cancel(workspace.flows.status("drop").job_id)
    assert (running.result().state, names_in(share)) == ("canceled", ["a.act"])
    Path("gate").touch()
    assert workspace.flows.run("drop").state == "completed"
    assert texts_in("out") == {"a.act": "wait gate"}
