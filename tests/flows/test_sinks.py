import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from kontextual import Flow, Receipt, Workspace
from kontextual.testing import check_sink
from kontextual.testing.sinks import sample_publications
from kontextual_plugins.sinks import JsonLines, Sql
from tests.flows.support import declare, documents_in, rows_in
from tests.servers import HOST, Postgres, Relay
from tests.support import cli, lines

CHANGES = {"type": "changes"}


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/own.db"
    return request.getfixturevalue("postgres").new_database()


def listing():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def test_the_built_in_sinks_keep_the_contract(url):
    check_sink(JsonLines(), {"path": "out"}, listing)
    check_sink(Sql(), {"url": url}, lambda: documents_in(url))


def test_publishing_does_not_list_the_files_before_it(monkeypatch):
    first, second = sample_publications()
    JsonLines().publish(first, {"path": "out"})
    listed = []
    for name in ("listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    JsonLines().publish(second, {"path": "out"})
    assert Path("out") not in map(Path, listed)


def test_an_attempt_that_was_found_absent_cannot_arrive_later():
    first, _ = sample_publications()

    def interrupted():
        yield from first.lines()
        assert JsonLines().reconcile(first, {"path": "out"}) is None

    with pytest.raises(FileNotFoundError):
        JsonLines().publish(replace(first, lines=interrupted), {"path": "out"})
    assert listing() == {}


def test_the_suite_finds_a_careless_sink():
    class Careless(JsonLines):
        def publish(self, publication, settings):
            with open("out/all", "ab") as file:
                file.writelines(publication.lines())
            return Receipt(publication.id, "0", "all")

    Path("out").mkdir()
    with pytest.raises(AssertionError, match=r"(?s)digest.*not find.*left something.*again"):
        check_sink(Careless(), {"path": "out"}, listing)


def test_a_database_is_kept_in_step(workspace, share, url):
    flow = Flow("index", CHANGES, {"type": "sql", "url": url, "max_chars": 40})
    share.write("a.md", "# One\n\nApples.\n\n# Two\n\nRobert'); DROP TABLE %s :x; --")
    share.write("b.md", '---\ntitle: "a\\0 \\\\u0000"\n---\nText')
    workspace.ingest(share, identity="content-digest")
    assert workspace.flows.run(flow).state == "completed"
    titles = rows_in(url, "SELECT document->>'title' FROM kontextual_documents ORDER BY uri")
    assert titles == [("One",), ("a\ufffd \\u0000",)]
    (share / "a.md").rename(share / "c.md")
    (share / "b.md").unlink()
    workspace.ingest(share)
    workspace.flows.run(flow)
    assert documents_in(url) == share.texts(workspace)
    chunks = rows_in(url, "SELECT id, uri, text FROM kontextual_chunks ORDER BY position")
    assert chunks == [(chunk.id, chunk.uri, chunk.text) for chunk in workspace.chunks(40)]


def test_a_late_publication_cannot_overwrite_newer_rows(url):
    first, second = sample_publications()
    for publication in (first, second, replace(first, id="under another id")):
        Sql().publish(publication, {"url": url})
    assert documents_in(url) == {"a.txt": "Quinces"}


def test_the_password_is_neither_stored_nor_printed(postgres, share, monkeypatch):
    url = postgres.new_database()
    guarded = {"type": "sql", "url": url.replace("tester", "guarded"), "password_env": "SECRET"}
    declare(CHANGES, guarded)
    share.fill(1)
    cli("ingest", share)
    for password, status in ((Postgres.PASSWORD + "-wrong", 1), (Postgres.PASSWORD, 0)):
        monkeypatch.setenv("SECRET", password)
        done = cli("flow", "run", "index", status=status)
        assert Postgres.PASSWORD not in done.stdout + done.stderr
    assert documents_in(url) == {"0.txt": "File 0.txt"}
    for path in Path(".kontextual").iterdir():
        assert Postgres.PASSWORD.encode() not in path.read_bytes()


@pytest.mark.parametrize("arrives", [True, False], ids=["committed", "never arrived"])
def test_a_connection_cut_at_commit_stays_in_doubt_until_the_sink_answers(postgres, share, arrives):
    url = postgres.new_database()
    share.fill(2)
    cli("ingest", share)
    with Relay(postgres.port) as relay:
        sent = []

        def cut_at_commit(data):
            sent.append(data)
            if b"COMMIT" in data and b"INSERT INTO kontextual_receipts" in b"".join(sent):
                relay.is_up = False
                return Relay.CUT if arrives else Relay.DROP
            return None

        relay.intercept = cut_at_commit
        relayed = url.replace(f"{HOST}:{postgres.port}", f"{HOST}:{relay.port}")
        declare(CHANGES, {"type": "sql", "url": relayed})
        for _ in range(2):
            [job] = lines("flow", "run", "index", "--json", status=1)
            assert (job["state"], job["stage"]) == ("running", "reconciling")
        assert "flow.reconciling" in cli("flow", "status", "index").stdout
        assert "job.in_doubt" in cli("jobs", "cancel", job["job_id"], status=1).stderr
        assert len(documents_in(url)) == 2 * arrives
        sent.clear()
        relay.intercept, relay.is_up = sent.append, True
        [resolved] = lines("flow", "run", "index", "--json")
    assert (resolved["job_id"], resolved["state"]) == (job["job_id"], "completed")
    assert (b"INSERT INTO kontextual_receipts" in b"".join(sent)) != arrives
    assert len(documents_in(url)) == 2
    assert rows_in(url, "SELECT sequence FROM kontextual_receipts") == [(1,)]
    with Workspace() as workspace:
        assert workspace.flows.status("index").revision == 1
