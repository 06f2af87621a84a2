"""Erasing a file that a flow has in hand."""

import pytest

from kontextual import Flow, KontextualError, Workspace
from tests.flows.support import declare, records_in, texts_in
from tests.support import killed_at

CHANGES, OUT = {"type": "changes"}, {"type": "jsonl", "path": "out"}


def retained(workspace):
    return workspace._db.value("SELECT count(*) FROM flow_content")


def test_erasing_gives_up_a_batch_that_no_sink_has_seen(durable, share):
    declare(CHANGES, OUT)
    share.write("secret.txt", "Swordfish")
    share.write("plain.txt", "Plain")
    with Workspace(durable, config="kontextual.toml", workers=1) as workspace:
        workspace.ingest(share)
        killed_at("after flows.batch:DeliveredBatch.prepare", "flow", "run", "index")
        workspace.ingest(share.write("later.txt", "Later"))
        workspace.erase(share / "later.txt")
        assert retained(workspace)
        workspace.erase(share / "secret.txt")
        assert not retained(workspace)
        assert workspace.flows.run("index").state == "completed"
        assert workspace.verify() == []
    assert texts_in("out") == {"plain.txt": "Plain"}
    assert "Swordfish" not in str(records_in("out"))


def test_erasing_waits_for_a_publication_in_doubt(share):
    declare(CHANGES, OUT)
    secret = share.write("secret.txt", "Swordfish")
    with Workspace(config="kontextual.toml", workers=1) as workspace:
        workspace.ingest(share)
        killed_at("after kontextual_plugins.sinks.jsonl:JsonLines.publish", "flow", "run", "index")
        with pytest.raises(KontextualError, match="middle of delivering"):
            workspace.erase(secret)
        assert workspace.asset(secret).document.text == "Swordfish"
        workspace.flows.run("index")
        workspace.erase(secret)
        workspace.flows.run("index")
    assert texts_in("out") == {}


def test_erasing_says_how_the_sink_of_an_inbox_gets_the_deletion(workspace, share, caplog):
    flow = Flow("drop", {"type": "inbox", "path": share, "settle_seconds": 0}, OUT)
    secret = share.write("secret.txt", "Swordfish")
    workspace.flows.run(flow)
    workspace.erase(secret)
    assert "flow migrate drop --restart" in caplog.text
    workspace.flows.migrate(flow, restart=True)
    workspace.flows.run(flow)
    assert [record["op"] for record in records_in("out")] == ["upsert", "delete"]
