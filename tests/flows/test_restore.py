"""A ledger is set back, and the destination is not."""

import os
import shutil
import subprocess

import pytest

from kontextual import Flow, Workspace
from kontextual.flows import destination
from tests.flows.stores import new_sink, texts
from tests.flows.support import declare, records_in, texts_in
from tests.questions.support import TOPICAL
from tests.support import cli, exported, killed_at, replay

CHANGES, OUT = {"type": "changes"}, {"type": "jsonl", "path": "out"}


def opened(location=".kontextual"):
    return Workspace(location, plugins=[TOPICAL], workers=1)


def copy_back():
    shutil.rmtree(".kontextual")
    shutil.copytree("backup", ".kontextual")


def diverge(workspace, share, flow):
    """What happens after the backup. The share then is as before, but for `1.txt`."""
    for text in ("Lost edit", "Another lost edit"):
        for name in ("0.txt", "1.txt", "lost.txt"):
            share.write(name, f"{text} of {name}")
        (share / "2.txt").unlink(missing_ok=True)
        workspace.ingest(share)
        assert workspace.flows.run(flow).state == "completed"
    (share / "lost.txt").unlink()
    share.fill(3)
    share.write("1.txt", "Edited since")


def recover(workspace, share, flow):
    before = texts(flow.sink)
    for _ in range(2):  # With nothing to deliver, and with something.
        job = workspace.flows.run(flow)
        assert (job.state, job.diagnostics[0].code) == ("failed", "flow.ahead")
        workspace.ingest(share)
    assert texts(flow.sink) == before
    workspace.flows.migrate(flow, restart=True)
    for _ in range(2):
        assert workspace.flows.run(flow).state == "completed"
        assert texts(flow.sink) == share.texts(workspace)
        workspace.ingest(share.write("0.txt", "And on it goes"))
    assert workspace.verify() == []


def numbers():
    return [int(name.partition("-")[0]) for name in sorted(os.listdir("out"))]


def test_a_ledger_that_was_copied_back_stops_the_flow_until_a_restart(share, sink):
    flow = Flow("index", CHANGES, sink)
    share.fill(3)
    with opened() as workspace:
        workspace.ingest(share)
        workspace.flows.run(flow)
    shutil.copytree(".kontextual", "backup")
    with opened() as workspace:
        diverge(workspace, share, flow)
    copy_back()
    with opened() as workspace:
        recover(workspace, share, flow)
        if sink == OUT:
            workspace.flows.run(flow)
            assert replay(records_in("out")) == exported(workspace)
            assert numbers() == list(range(1, len(numbers()) + 1))


@pytest.mark.parametrize("way", ["pg_dump", "restore"])
def test_so_does_a_restored_one_that_is_older_than_the_flow(request, share, way):
    flow = Flow("index", CHANGES, new_sink(request, "sql"))
    old, new = "old", "new"
    if way == "pg_dump":
        old, new = (request.getfixturevalue("postgres").new_database() for _ in range(2))
    share.fill(3)
    with opened(old) as workspace:
        workspace.ingest(share)
        if way == "pg_dump":
            dump = subprocess.check_output(["pg_dump", old])
            subprocess.run(["psql", "-qX", new], input=dump, check=True, capture_output=True)
        else:
            workspace.backup("backup.db")
            Workspace.restore("backup.db", new)
        diverge(workspace, share, flow)
    with opened(new) as workspace:
        recover(workspace, share, flow)


def test_a_backup_from_the_middle_of_a_publication_can_be_restarted(share):
    declare(CHANGES, OUT)
    share.fill(3)
    cli("ingest", share)
    killed_at("after kontextual_plugins.sinks.jsonl:JsonLines.publish", "flow", "run", "index")
    shutil.copytree(".kontextual", "backup")
    flow = Flow("index", CHANGES, OUT)
    with opened() as workspace:
        diverge(workspace, share, flow)
    copy_back()
    with opened() as workspace:
        recover(workspace, share, flow)


@pytest.mark.parametrize(
    "point",
    [
        "after flows.destination:Destination.check",
        "after kontextual_plugins.sinks.jsonl:JsonLines.publish",
        "after flows.destination:Destination.select 2",
    ],
)
def test_a_restart_can_be_killed(share, point):
    declare(CHANGES, OUT)
    flow = Flow("index", CHANGES, OUT)
    share.fill(3)
    with opened() as workspace:
        workspace.ingest(share)
    shutil.copytree(".kontextual", "backup")
    with opened() as workspace:
        diverge(workspace, share, flow)
    copy_back()
    with opened() as workspace:
        workspace.flows.migrate(flow, restart=True)
        killed_at(point, "flow", "run", "index")
        assert workspace.flows.run(flow).state == "completed"
        assert replay(records_in("out")) == exported(workspace)
    assert numbers() == [1, 2, 3, 4]


def test_an_inbox_is_restarted_from_the_ledger(share, monkeypatch):
    monkeypatch.setattr(destination, "BATCH", 2)
    flow = Flow("drop", {"type": "inbox", "path": share, "settle_seconds": 0}, OUT)
    share.fill(3)
    with opened() as workspace:
        workspace.flows.run(flow)
    shutil.copytree(".kontextual", "backup")
    with opened() as workspace:
        share.write("0.txt", "Lost edit")
        share.write("lost.txt", "Lost")
        workspace.flows.run(flow)
    copy_back()
    share.write("new.txt", "New")
    with opened() as workspace:
        assert workspace.flows.run(flow).diagnostics[0].code == "flow.ahead"
        assert (share / "new.txt").exists()
        for path in ("out", "empty"):
            workspace.flows.migrate(Flow("drop", flow.source, OUT | {"path": path}), restart=True)
            assert workspace.flows.run("drop").state == "completed"
            assert replay(records_in(path)) == exported(workspace)
        assert set(texts_in("out")) == {"0.txt", "1.txt", "2.txt", "new.txt"}


def test_a_restart_leaves_what_another_workspace_delivered(share, sink):
    flow = Flow("index", CHANGES, sink)
    with opened("theirs") as theirs, opened("ours") as ours:
        for name in ("a.txt", "b.txt"):
            theirs.ingest(share.write(name, "Theirs"))
            theirs.flows.run(flow)
        ours.ingest(share.write("c.txt", "Ours"))
        assert ours.flows.run(flow).state == "completed"
        ours.flows.migrate(flow, restart=True)
        assert ours.flows.run(flow).state == "completed"
    assert texts(sink) == {"a.txt": "Theirs", "b.txt": "Theirs", "c.txt": "Ours"}


def test_a_dropped_flow_goes_on_with_new_names(workspace, share):
    workspace.ingest(share.write("a.txt", "Apples"))
    for _ in range(3):
        assert workspace.flows.run(Flow("index", CHANGES, OUT)).state == "completed"
        workspace.flows.drop("index")
    assert numbers() == [1, 2, 3]
