"""The sinks of vector stores, against the real libraries and a real pgvector."""

import math
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kontextual import Flow, KontextualError, Workspace
from kontextual.testing import check_sink
from kontextual_plugins.sinks import kontextual_sinks
from tests.flows.stores import new_sink, rows, texts
from tests.questions.support import TOPICAL, Teams, sentences
from tests.servers import HOST, answering, free_port
from tests.support import parsed

CHANGES = {"type": "changes"}


@pytest.fixture
def workspace():
    Path("quick.toml").write_text("[ingest]\nbackoff = 0.01")
    with Workspace(config="quick.toml", plugins=[TOPICAL, Teams()], workers=1) as opened:
        yield opened


def deliver(workspace, store):
    job = workspace.flows.run(Flow("index", CHANGES, store))
    assert (job.state, job.diagnostics) == ("completed", ())


def test_each_keeps_the_contract(store):
    [plugin] = [plugin for plugin in kontextual_sinks() if plugin.info.name == store["type"]]
    check_sink(plugin, store, lambda: rows(store))


def test_each_declares_what_it_can_prove(workspace, store):
    codes = {found.code for found in workspace.flows.check(Flow("index", CHANGES, store))[1:]}
    weak = {"flow.recovery.receipt_not_atomic", "flow.recovery.receipt_visibility_weak"}
    assert codes == (set() if store["type"] == "pgvector" else weak)


def test_edits_moves_and_deletions_leave_nothing_behind(workspace, share, store):
    def step():
        workspace.ingest(share, identity="content-digest", allow_deletes=True)
        deliver(workspace, store)
        held = [(r["asset_id"], r["link"], r["context"], r["text"]) for r in rows(store)]
        wanted = [(p.asset_id, p.link, p.context, p.text) for p in workspace.passages()]
        assert sorted(held) == sorted(wanted)
        return len(held)

    share.write("long.md", "# Cider\n\n" + "\n\n".join(sentences(60)))
    share.write("o'b.md", '# Robert\'); --\n\nA "quoted" %s :x text')
    assert step() > 3
    share.write("long.md", "# Cider\n\nShort now.")
    assert step() == 2
    (share / "long.md").rename(share / "moved.md")
    assert step() == 2
    for text in ("# Cider\n\nOnce.", "# Cider\n\nTwice."):  # Two records in one publication.
        share.write("moved.md", text)
        workspace.ingest(share)
    (share / "o'b.md").unlink()
    assert step() == 1
    (share / "moved.md").unlink()
    assert step() == 0


def test_vectors_come_from_the_workspaces_cache_and_model(workspace, share, store):
    share.write("pets.txt", "Dogs are welcome.")
    share.write("pay.txt", "The salary comes monthly.")
    workspace.ingest(share)
    workspace.index(model="topical:ours")
    embedded = parsed()
    del store["model"]
    deliver(workspace, store)
    assert parsed() == embedded and len(embedded) == 2
    question = workspace.embed("puppy")
    best = min(rows(store), key=lambda row: math.dist(row["vector"], question))
    assert best["text"] == "Dogs are welcome."


def test_a_reader_finds_only_the_path_of_a_copy_that_they_may_read(workspace, share, store):
    def seen_by(group):
        found = rows(store, reader=f"group:{group}")
        assert not [row for row in found for g in {"board", "staff"} - {group} if g in str(row)]
        return [row["link"] for row in found]

    for name in ("board/layoffs.txt", "staff/a.txt", "staff/b.txt", "unknown/c.txt"):
        share.write(name, "The same words")
    share.write("unknown/alone.txt", "Nobody's words")
    workspace.ingest("teams://share", identity="content-digest")
    deliver(workspace, store)
    assert seen_by("board") == ["teams://share/board/layoffs.txt#L1"]
    assert seen_by("staff") == ["teams://share/staff/a.txt#L1"]
    assert len(rows(store)) == 3
    share.write("board/layoffs.readers", "owners")
    workspace.ingest("teams://share")
    deliver(workspace, store)
    assert seen_by("board") == []
    assert len(rows(store, reader="group:owners")) == 1


@pytest.mark.parametrize("model", ["topical:two", "topical:longer"], ids=["model", "dimension"])
def test_other_vectors_are_refused_and_the_advice_works(workspace, share, store, model):
    workspace.ingest(share.write("a.txt", "Apples"))
    deliver(workspace, store)
    workspace.ingest(share.write("b.txt", "Beans"))
    other = store | {"model": model}
    workspace.flows.migrate(Flow("index", CHANGES, other))
    job = workspace.flows.run("index")
    assert (job.state, job.diagnostics[0].code) == ("failed", "sink.model_mismatch")
    assert "topical:one (27 dimensions)" in job.diagnostics[0].message
    assert texts(store) == {"a.txt": "Apples"}
    other["collection" if store["type"] == "qdrant" else "table"] = "second"
    workspace.flows.migrate(Flow("index", CHANGES, other), restart=True)
    deliver(workspace, other)
    assert len(rows(store, "second")) == 2


def test_a_model_that_fails_costs_only_time(workspace, share, store):
    for name in ("a.txt", "b.txt"):
        workspace.ingest(share.write(name, f"Text of {name}"))
        Path("one.broken").touch()
        assert "out of order" in str(workspace.flows.run(Flow("index", CHANGES, store)).diagnostics)
        Path("one.broken").unlink()
        deliver(workspace, store)
    assert texts(store) == share.texts(workspace)


def test_a_qdrant_that_cannot_be_had_is_a_passing_fault(request, workspace):
    folder = new_sink(request, "qdrant")
    from qdrant_client import QdrantClient

    server = {"type": "qdrant", "url": f"http://{HOST}:{free_port()}"}
    with closing(QdrantClient(path=folder["path"])):
        for name, store, words in (("a", folder, "one client"), ("b", server, "the server")):
            [found] = workspace.flows.run(Flow(name, CHANGES, store)).diagnostics
            assert (found.code, found.retriable) == ("sink.failed", True) and words in found.hint
    with pytest.raises(KontextualError, match="either the `url`"):
        workspace.flows.check(Flow("c", CHANGES, folder | server))


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
@pytest.mark.parametrize("key", ["hunter2\n", "hunter2\nmore", "hunter2é"])
def test_a_key_that_fits_no_header_is_not_quoted(workspace, share, monkeypatch, key):
    pytest.importorskip("qdrant_client")
    monkeypatch.setenv("QDRANT_KEY", key)
    share.write("a.txt", "Apples")
    workspace.ingest(share)
    # It answers all with 501.
    with answering(ThreadingHTTPServer((HOST, 0), BaseHTTPRequestHandler)) as http:
        url = f"http://{HOST}:{http.server_port}"
        sink = {"type": "qdrant", "url": url, "api_key_env": "QDRANT_KEY"}
        job = workspace.flows.run(Flow("index", CHANGES, sink))
    said = repr(job.diagnostics)
    assert "hunter2" not in said and ("501" if key.endswith("\n") else "QDRANT_KEY") in said


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}], ids=["bare", "with a time"])
def test_a_qdrant_that_asks_for_patience_is_a_passing_fault(workspace, headers):
    pytest.importorskip("qdrant_client")

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(429)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    with answering(ThreadingHTTPServer((HOST, 0), Busy)) as http:
        sink = {"type": "qdrant", "url": f"http://{HOST}:{http.server_port}"}
        [found] = workspace.flows.run(Flow("index", CHANGES, sink)).diagnostics
    assert (found.code, found.retriable) == ("sink.failed", True)


def test_a_lancedb_table_is_found_among_many(request, workspace, share):
    store = new_sink(request, "lancedb")
    import lancedb

    database = lancedb.connect(store["path"])
    for number in range(100):  # As many as the library lists at once.
        database.create_table(f"a{number}", [{"x": 1}])
    workspace.ingest(share.write("a.txt", "Apples"))
    deliver(workspace, store)
    workspace.ingest(share.write("b.txt", "Beans"))
    workspace.flows.migrate(Flow("index", CHANGES, store | {"model": "topical:two"}))
    assert [found.code for found in workspace.flows.run("index").diagnostics] == [
        "sink.model_mismatch"
    ]
