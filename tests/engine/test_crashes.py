"""Real processes are killed, paused, doubled and starved of disk."""

import random
import shutil
from pathlib import Path

import psutil
import pytest

from kontextual import Workspace
from tests.engine.crashing import disturb, outcome, populate
from tests.support import (
    SCRIPTED,
    background,
    cli,
    killed_at,
    parsed,
    until,
)

POINTS = [
    "after ledger.queries.jobs:submit",
    "after ledger.queries.children:add",
    "after ingest.ingestion:Ingestion.acquire",
    "after ingest.dispatch:Dispatch._claim",
    "before ingest.publisher:Publisher.commit",
    "after ledger.queries.catalog:publish",  # Inside the transaction.
    "after ingest.dispatch:Dispatch.commit",
    "before ingest.ingestion:Ingestion._end",
    "after ingest.ingestion:Ingestion._end",  # Inside the last transaction.
    "before ingest.ingestion:Ingestion.settle",
]


def scan(location, share, identity):
    with Workspace(location, workers=1) as workspace:
        workspace.ingest(share, identity=identity)


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
@pytest.mark.parametrize("point", POINTS)
@pytest.mark.slow
def test_a_kill_at_a_stage_boundary_changes_nothing(share, point, identity):
    populate(share, 30)
    scan("calm", share, identity)
    shutil.copytree("calm", "rough")
    disturb(share, 30)
    scan("calm", share, identity)
    killed_at(point, "ingest", share, "--workspace", "rough", "--workers", "1")
    scan("rough", share, identity)
    assert outcome("rough") == outcome("calm")


def test_a_killed_run_is_taken_over_at_once_despite_its_lease(durable, share):
    Path("kontextual.toml").write_text("[ingest]\nlease = 3600")
    share.fill(3)
    killed_at("before ingest.publisher:Publisher.commit", "ingest", share)
    assert "interrupted job" in cli("ingest", share).stderr
    assert len(outcome(durable)[0]) == 3


def test_two_ingests_do_the_work_once(durable, share):
    share.fill(200, "{}.act")
    command = "ingest", share, "--plugin", SCRIPTED
    with background(*command) as one, background(*command) as other:
        assert (one.wait(120), other.wait(120)) == (0, 0)
    assert len(parsed()) == len(outcome(durable)[1]) == 200


def test_workers_share_a_queue_and_take_over_from_a_killed_one(durable, share):
    share.fill(600, "{}.act")
    share.write("0.act", "wait gate")
    cli("ingest", share, "--queue", "--plugin", SCRIPTED)
    command = "work", "--plugin", SCRIPTED, "--workers", "1"
    with background(*command) as first, Workspace(durable) as workspace:
        until(lambda: "wait gate" in parsed())
        with background(*command) as second:
            until(lambda: workspace.status().assets > 400)  # The first is still at its first file.
            first.kill()
            Path("gate").touch()
            assert second.wait(120) == 0
    assert len(outcome(durable)[1]) == 600


def test_a_process_that_was_paused_past_its_lease_cannot_publish(durable, share):
    Path("kontextual.toml").write_text("[ingest]\nlease = 3")
    share.write("a.act", "wait gate old")
    with background("ingest", share, "--plugin", SCRIPTED) as paused, Workspace(durable) as own:
        until(parsed)
        with own._db.write():  # Paused between transactions, or it would block every writer.
            psutil.Process(paused.pid).suspend()
            if own._db.dialect == "postgresql":  # Where a queued lock is granted even so.
                waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND database = ?::oid"
                here = own._db.value(
                    "SELECT oid FROM pg_database WHERE datname = current_database()"
                )
                own._db.query(f"SELECT pg_cancel_backend(pid) FROM ({waiting}) AS late", here)
        Path("gate").touch()
        share.write("a.act", "New")
        cli("work", "--plugin", SCRIPTED)
        psutil.Process(paused.pid).resume()
        assert paused.wait(60) == 0
        assert [change.asset.document.text for change in own.changes(documents=True)] == ["New"]


def test_a_full_disk_gives_a_clear_error_and_an_intact_workspace(share):
    resource = pytest.importorskip("resource")
    share.fill(2)
    cli("ingest", share)
    for number in range(100):
        share.write(f"big/{number}.txt", random.Random(number).randbytes(20_000).hex(" ", 4))

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    assert "disk may be full" in cli("ingest", share, status=1, preexec_fn=little_room).stderr
    cli("verify")
    cli("ingest", share)
    assert len(outcome(".kontextual")[1]) == 102
