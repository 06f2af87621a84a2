"""A sink that cannot show what it has, and the operator who can."""

from pathlib import Path

import pytest

from kontextual import Flow, KontextualError, Workspace
from tests.flows.support import declare
from tests.support import cli, killed_at, lines

PLUGIN = """
from pathlib import Path

from kontextual import Receipt, SinkInfo, hookimpl


class Blind:
    def __init__(self, name, safe_retry):
        self.info = SinkInfo(name=name, version="1", safe_retry=safe_retry)

    def publish(self, publication, settings):
        with open("sent", "a") as file:
            print(publication.id, file=file)
        if Path("replies are lost").exists():
            raise TimeoutError("no reply")
        return Receipt(publication.id, publication.sha256, "queue")

    def reconcile(self, publication, settings):
        return None


@hookimpl
def kontextual_sinks():
    return [Blind("once", safe_retry=False), Blind("again", safe_retry=True)]
"""
LOST = Path("replies are lost")


@pytest.fixture(autouse=True)
def plugin(own_place, share):
    share.fill(2)
    Path("blind.py").write_text(PLUGIN)
    Path("quick.toml").write_text('plugins = ["blind.py"]\n[ingest]\nbackoff = 0.01')


def sent():
    return Path("sent").read_text().split()


@pytest.mark.parametrize("arrived", [True, False])
def test_a_lost_reply_waits_for_the_operator_where_a_retry_is_unsafe(location, share, arrived):
    flow = Flow("index", {"type": "changes"}, {"type": "once"})
    with Workspace(location, config="quick.toml", workers=1) as workspace:
        workspace.ingest(share)
        LOST.touch()
        workspace.flows.run(flow)
        LOST.unlink()
        job = workspace.flows.run(flow)
        [publication] = sent()
        assert (job.state, job.stage) == ("running", "reconciling")
        assert publication in job.diagnostics[0].message
        assert "flow resolve index" in job.diagnostics[0].hint

        ruling = workspace.flows.resolve("index", arrived=arrived, actor="anna")
        assert workspace.job(job.job_id).events[-1].actor == "anna"
        assert workspace.flows.run(flow).state == "completed"
        assert sent() == [publication] * (1 if arrived else 2)
        [receipt] = workspace.flows.receipts("index").items
        assert receipt.rulings == (ruling,)
        assert (ruling.publication_id, ruling.arrived, ruling.actor) == (
            publication,
            arrived,
            "anna",
        )
        with pytest.raises(KontextualError, match="no publication that waits"):
            workspace.flows.resolve("index", arrived=True)
        assert (workspace.flows.status("index").lag, workspace.verify()) == (0, [])


def test_a_safe_retry_is_resent_under_its_id_and_never_called_failed(share):
    flow = Flow("index", {"type": "changes"}, {"type": "again"})
    with Workspace(config="quick.toml", workers=1) as workspace:
        workspace.ingest(share)
        LOST.touch()
        assert workspace.flows.run(flow).stage == "reconciling"
        LOST.unlink()
        assert workspace.flows.run(flow).state == "completed"
    assert len(sent()) > 1 and len(set(sent())) == 1


@pytest.mark.slow
def test_a_kill_after_sending_is_resolved_on_the_command_line(share):
    declare({"type": "changes"}, {"type": "once"})
    cli("ingest", share)
    run = "flow", "run", "index", "--plugin", "blind.py"
    killed_at("after flows.delivery:_verified", *run)
    assert "--not-arrived" in cli(*run, status=1).stdout
    assert "Say --arrived" in cli("flow", "resolve", "index", status=2).stderr
    cli("flow", "resolve", "index", "--arrived", "--actor", "anna")
    cli(*run)
    assert "anna found that it had arrived" in cli("flow", "receipts", "index").stdout
    assert [
        found["publication_id"] for found in lines("flow", "receipts", "index", "--json")
    ] == sent()
