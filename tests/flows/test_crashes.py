"""A flow is killed around each of its steps, and its destination must not show it."""

from pathlib import Path

import pytest

from kontextual import Workspace
from tests.flows.stores import VECTOR_STORES, new_sink, rows, texts
from tests.flows.support import declare, documents_in, records_in, rows_in
from tests.questions.support import TOPICAL
from tests.support import SCRIPTED, background, cli, killed_at, parsed

STEPS = ("acquire", "prepare", "publish", "advance", "settle")
AROUND = [f"{moment} flows.batch:{{}}.{s}" for s in STEPS for moment in ("before", "after")]
# These kill between an effect and the note of it, so its acknowledgment is lost.
UNACKNOWLEDGED = [
    "after flows.inbox:Inbox._file_away",
    "after ledger.queries.flows:advance",
    "after ingest.ingestion:Ingestion.publish",
]
SINKS = {"jsonl": "jsonl:JsonLines", "sqlite": "sql:Sql", "postgresql": "sql:Sql"}
MATRIX = [
    *(
        ("catalog", p.format("AtomicBatch"))
        for p in AROUND
        if not p.endswith(("prepare", "advance"))
    ),
    *((sink, point.format("DeliveredBatch")) for sink in SINKS for point in AROUND),
    *((sink, point) for sink in ("catalog", *SINKS) for point in UNACKNOWLEDGED),
    *(
        (sink, f"{moment} kontextual_plugins.sinks.{owner}.publish")
        for sink, owner in SINKS.items()
        for moment in ("before", "after")
    ),
]
TEXTS = {f"{number}.act": f"File {number}.act" for number in range(4)}


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "point"), MATRIX)
def test_a_kill_neither_loses_nor_doubles_a_batch(request, share, tmp_path, kind, point):
    sink = {"catalog": {"type": "catalog"}, "jsonl": {"type": "jsonl", "path": "out"}}.get(kind)
    if kind == "sqlite":
        sink = {"type": "sql", "url": f"sqlite:///{tmp_path}/own.db"}
    elif kind == "postgresql":
        sink = {"type": "sql", "url": request.getfixturevalue("postgres").new_database()}
    declare({"type": "inbox", "path": "share", "settle_seconds": 0, "batch_size": 2}, sink)
    share.fill(4, "{}.act")
    killed_at(point, "flow", "run", "index", "--plugin", SCRIPTED, "--workers", "1")
    with Workspace(config="kontextual.toml", plugins=[SCRIPTED], workers=1) as workspace:
        assert workspace.flows.run("index").state == "completed"
        status = workspace.flows.status("index")
        assert (status.revision, status.lag, status.unresolved) == (2, 0, ())
        assert share.texts(workspace) == TEXTS
        assert (workspace.status().cursor, workspace.status().unfinished_jobs) == (4, 0)
        assert workspace.verify() == []
    assert sorted(parsed()) == list(TEXTS.values())
    assert sorted(share.path.rglob("*")) == [share / "done", *(share / "done" / n for n in TEXTS)]
    if kind == "jsonl":
        assert [record["document"]["text"] for record in records_in("out")] == list(TEXTS.values())
        assert len(list(Path("out").iterdir())) == 2
    elif kind != "catalog":
        assert documents_in(sink["url"]) == TEXTS
        assert sorted(rows_in(sink["url"], "SELECT sequence FROM kontextual_receipts")) == [
            (1,),
            (2,),
        ]


@pytest.mark.parametrize("step", STEPS)
def test_a_resumed_batch_of_changes_keeps_its_bounds(durable, share, step):
    declare({"type": "changes"}, {"type": "jsonl", "path": "out"})
    with Workspace(durable, config="kontextual.toml", workers=1) as workspace:
        share.fill(2)
        workspace.ingest(share)
        killed_at(f"before flows.batch:DeliveredBatch.{step}", "flow", "run", "index")
        assert [found.code for found in workspace.flows.status("index").unresolved] == [
            "flow.interrupted"
        ]
        share.fill(3)
        workspace.ingest(share)
        workspace.work()
    assert [record["cursor"] for record in records_in("out")] == [1, 2, 3]
    assert [len(path.read_bytes().splitlines()) for path in sorted(Path("out").iterdir())] == [2, 1]


def test_two_runners_advance_once_and_deliver_nothing_twice(durable, share):
    share.fill(40)
    cli("ingest", share)
    declare({"type": "changes", "batch_size": 1}, {"type": "jsonl", "path": "out"})
    with background("flow", "run", "index") as one, background("flow", "run", "index") as other:
        assert (one.wait(120), other.wait(120)) == (0, 0)
    assert [record["cursor"] for record in records_in("out")] == list(range(1, 41))
    with Workspace(durable) as workspace:
        assert workspace.flows.status("index").revision == 40


SINK = "kontextual_plugins.sinks"
# Only these points differ from sink to sink. Some lie between two writes of one publication.
IN_STORES = [
    *(("pgvector", f"{m} {SINK}.sql:PgVector.publish") for m in ("before", "after")),
    ("pgvector", f"after {SINK}.passage_table:PassageTable.replace"),
    ("qdrant", f"before {SINK}.qdrant:QdrantClient.upsert"),
    ("qdrant", f"before {SINK}.qdrant:QdrantClient.delete"),
    *(("qdrant", f"{m} {SINK}.qdrant:Collection.add_receipt") for m in ("before", "after")),
    ("lancedb", f"before {SINK}.lance:LanceTable.replace"),
    *(("lancedb", f"{m} {SINK}.lance:LanceTable.add_receipt") for m in ("before", "after")),
    *((kind, "after ledger.queries.flows:advance") for kind in VECTOR_STORES),
]


@pytest.mark.parametrize(("kind", "point"), IN_STORES)
def test_a_kill_leaves_a_vector_store_whole(request, share, kind, point):
    sink = new_sink(request, kind)
    declare({"type": "changes"}, sink)
    with Workspace(config="kontextual.toml", plugins=[TOPICAL], workers=1) as workspace:
        share.fill(3)
        workspace.ingest(share)
        workspace.flows.run("index")
        share.write("0.txt", "Edited")
        (share / "1.txt").unlink()
        workspace.ingest(share)
        killed_at(point, "flow", "run", "index", "--plugin", TOPICAL)
        workspace.ingest(share.write("2.txt", "Edited after the kill"))
        assert workspace.flows.run("index").state == "completed"
        assert texts(sink) == share.texts(workspace)
    assert sorted(row["sequence"] for row in rows(sink, "passages_receipts")) == [1, 2, 3]
