"""One process keeps everything going, whatever befalls a part of it."""

import json
import shutil
import signal
import socket
import sys
import threading
from pathlib import Path

import psutil

from kontextual import Workspace
from kontextual.service import Service
from tests.server.support import TOKEN, serving
from tests.support import background, cli, lines, parsed, until

FLOWS = """
[flows.good]
source = { type = "changes" }
sink = { type = "jsonl", path = "out" }
[flows.blocked]
source = { type = "changes" }
sink = { type = "jsonl", path = "blocked/out" }
"""


def delivered(folder):
    records = (
        line for path in Path(folder).glob("*.jsonl") for line in path.read_text().splitlines()
    )
    return sorted(json.loads(line)["uri"].rpartition("/")[2] for line in records)


def test_a_failing_sink_shows_is_tried_again_and_stops_nothing_else(share):
    Path("kontextual.toml").write_text(FLOWS)
    Path("blocked").write_text("A file, where the sink needs a folder")
    share.write("a.txt", "Pears")
    with serving(share) as server:
        until(lambda: delivered("out") == ["a.txt"])
        until(lambda: any(flow["unresolved"] for flow in server.get("/v1/flows")["items"]))
        share.write("b.txt", "Quinces")
        until(lambda: server.get("/v1/status")["flow_lags"] == {"blocked": 2, "good": 0})
        assert server.get("/v1/retrieve", q="quince")["items"][0]["text"] == "Quinces"
        assert 'kontextual_flow_lag{flow="blocked"} 2.0' in server.admin.get("/metrics").text
        assert "blocked: 2 behind" in cli("status").stdout
        Path("blocked").unlink()
        until(lambda: delivered("blocked/out") == ["a.txt", "b.txt"], 180)


def test_a_known_source_that_is_away_at_the_start_is_waited_for(share, tmp_path):
    share.write("a.txt", "A")
    (other := tmp_path / "other").mkdir()
    cli("ingest", share)
    shutil.move(share.path, "away")
    with serving(share, other) as server:
        faults = until(lambda: server.get("/v1/status")["source_faults"])
        assert [fault["code"] for fault in faults.values()] == ["source.not_found"]
        (other / "b.txt").write_text("B")
        until(lambda: server.names() == ["b.txt", "a.txt"])
        Path("away/c.txt").write_text("C")
        shutil.move("away", share.path)
        until(lambda: "c.txt" in server.names() and not server.get("/v1/status")["source_faults"])


def test_it_drains_at_sigterm_and_resumes_after_sigkill(share, tmp_path):
    share.write("a.act", "wait go")
    for number, status in ((signal.SIGTERM, 0), (signal.SIGKILL, -9)):
        before = len(parsed())
        with serving(share) as server:
            until(lambda: len(parsed()) > before)  # noqa: B023
            workers = psutil.Process(server.process.pid).children()
            assert all("KONTEXTUAL_TOKEN" not in worker.environ() for worker in workers)
            with server.admin.stream("GET", "/v1/changes", headers={"accept": "text/event-stream"}):
                server.process.send_signal(number)
                assert server.process.wait(60) == status
    (tmp_path / "go").touch()
    with serving(share) as server:
        server.settle()
        assert server.names() == ["a.act"]
    cli("verify")


def test_a_second_signal_cuts_off_a_request_without_a_traceback():
    head = f"host: localhost\r\nauthorization: Bearer {TOKEN}\r\nexpect: 100-continue"
    with serving() as server:
        port = int(server.url.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port), 60) as stalled:
            stalled.sendall(
                f"POST /v1/ingest HTTP/1.1\r\n{head}\r\ncontent-length: 9\r\n\r\n".encode()
            )
            assert b"100 Continue" in stalled.recv(100)
            server.process.send_signal(signal.SIGINT)
            server.process.send_signal(signal.SIGTERM)
            assert (server.process.wait(60), server.log) == (0, "")


def test_a_setting_for_other_web_servers_is_not_read(monkeypatch):
    monkeypatch.setenv("WEB_CONCURRENCY", "auto")
    with serving() as server:
        assert server.get("/healthz")["ok"]


def test_a_read_only_workspace_is_no_fault_of_the_index(share, monkeypatch):
    cli("ingest", share)
    monkeypatch.setattr("os.access", lambda *_: False)
    with Workspace() as workspace:
        stop, index = threading.Event(), workspace.index
        monkeypatch.setattr(workspace, "index", lambda **given: stop.set() or index(**given))
        Service(workspace)._follow_index(stop)


def test_it_runs_a_job_that_another_process_has_queued(share):
    share.write("a.txt", "A")
    with serving() as server:
        [job] = lines("ingest", share, "--queue", "--json")
        assert server.finished(job)["counts"]["succeeded"] == 1


def test_without_a_token_one_is_made_and_printed_as_a_link():
    with serving(token="") as server:
        place, token = server.link.split("#token=")
        assert place == server.url + "/sign-in" and server.url.startswith("http://127.0.0.1:")
        assert server.client(token).get("/v1/status").status_code == 200
        assert server.admin.get("/v1/status").status_code == 401
        assert token not in server.log
        taken = cli("serve", "--port", server.url.rpartition(":")[2], status=1)
        assert "server.cannot_listen" in taken.stderr


def test_a_mistake_is_an_error_at_once_and_leaves_no_workspace():
    for arguments, code in (
        (["typo"], "source.not_found"),
        (["--url", "x"], "config.invalid"),
        (["--uploads", ".kontextual/sent"], "source.is_workspace"),
    ):
        assert code in cli("serve", "--port", "0", *arguments, status=1).stderr
    assert not Path(".kontextual").exists()


def test_without_the_extras_watch_runs_the_flows_and_serve_says_what_is_missing(share):
    Path("kontextual.toml").write_text(FLOWS)
    share.write("a.txt", "A")
    hide = "import sys; sys.modules.update(fastapi=None, starlette=None, mcp=None)"
    plain = [sys.executable, "-c", f"{hide}; from kontextual.cli import main; main()"]
    with background("watch", share, "--flows", command=plain) as watcher:
        until(lambda: delivered("out") == ["a.txt"])
        watcher.terminate()
        assert watcher.wait(60) == 0
    for command, extra in ((["serve", "--port", "0"], "server"), (["mcp"], "mcp")):
        with background(*command, command=plain) as process:
            assert process.wait(60) == 1 and f"`{extra}` extra" in process.err.read_text()


def test_a_source_moved_to_a_watched_place_leaves_no_watcher_behind(share):
    share.write("a.txt", "Apples")
    (other := Path("other").resolve()).mkdir()
    with serving(share, other) as server:
        server.settle()
        moved = server.admin.post("/sources/move", data={"path": str(share.path), "to": str(other)})
        assert moved.status_code == 303, moved.text
        server.process.terminate()
        until(lambda: server.process.poll() is not None)
