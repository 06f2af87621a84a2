"""The HTTP API gives what the command line does."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from kontextual import Workspace
from tests.server.support import TOKEN, error_of, serving
from tests.support import SAMPLES, lines, until, zipped


def pages(server, route, **query):
    page = server.get(route, **query)
    return page["items"] + (
        pages(server, route, **query | {"cursor": page["next"]}) if page["next"] else []
    )


@pytest.mark.parametrize(
    ("route", "query", "command"),
    [
        ("/v1/assets", {}, ["list"]),
        ("/v1/problems", {}, ["problems"]),
        ("/v1/jobs", {}, ["jobs", "list"]),
        ("/v1/flows", {}, ["flow", "status"]),
        ("/v1/changes", {}, ["changes"]),
        ("/v1/changes", {"since": 30, "documents": True}, ["changes", "--since=30", "--documents"]),
        ("/v1/search", {"q": "harvest"}, ["search", "harvest", "--limit=1000"]),
        ("/v1/retrieve", {"q": "when do we prune?"}, ["retrieve", "when do we prune?"]),
    ],
)
def test_the_pages_of_a_list_add_up_to_what_the_command_prints(orchard, route, query, command):
    printed = lines(*command, "--json", cwd=orchard.home)
    assert printed and pages(orchard, route, limit=3, **query) == printed


def test_an_asset_comes_as_exported_and_its_original_as_a_download(orchard):
    path = orchard.share / "handbook/visiting-the-orchard.html"
    asset = orchard.get(f"/v1/assets/{orchard.id_of(path)[:12]}")
    assert asset in lines("export", cwd=orchard.home)
    original = orchard.reader.get(f"/v1/assets/{asset['asset_id']}/original")
    assert original.content == path.read_bytes()
    assert original.headers["content-type"] == "application/octet-stream"
    assert original.headers["content-disposition"] == f"attachment; filename*=UTF-8''{path.name}"
    assert "sandbox" in original.headers["content-security-policy"]


def test_a_pdf_page_comes_as_a_picture(orchard):
    pdf = orchard.id_of(orchard.share / "reports/harvest-report-2024.pdf")
    assert orchard.reader.get(f"/v1/assets/{pdf}/pages/1").content.startswith(b"\x89PNG")
    assert error_of(orchard.reader.get(f"/v1/assets/{pdf}/pages/99")) == (404, "asset.not_found")


def test_explain_and_metrics_tell_of_a_problem(orchard):
    from prometheus_client.parser import text_string_to_metric_families

    assert orchard.get("/v1/explain", path=orchard.share / "reports/torn.pdf")["status"] == "failed"
    families = text_string_to_metric_families(orchard.admin.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    status = orchard.get("/v1/status")
    assert values["kontextual_files", "succeeded"] == status["files"]["succeeded"] > 20
    assert values["kontextual_files", "failed"] == 1
    assert values["kontextual_problems", "extraction.corrupt"] == 1
    assert values["kontextual_source_up", str(orchard.share.path)] == 1
    assert values["kontextual_extraction_seconds_total", "pdf"] > 0
    assert values["kontextual_queued_files",] == values["kontextual_index_lag",] == 0


@pytest.mark.parametrize(
    ("route", "error"),
    [
        ("/v1/assets?limit=1001", (400, "request.invalid")),
        ("/v1/assets?since=someday", (400, "request.invalid")),
        ("/v1/assets?path=a%00b", (400, "request.invalid")),
        ("/v1/assets?as=nobody-of-that-name", (400, "config.invalid")),
        ("/v1/retrieve", (400, "request.invalid")),
        ("/v1/retrieve?q=a&budget=200001", (400, "request.invalid")),
        ("/v1/retrieve?q=" + "a" * 40_000, (414, "request.too_large")),
        ("/v1/jobs?cursor=x", (400, "config.invalid")),
        ("/v1/jobs/none", (404, "job.not_found")),
        ("/v1/changes?since=99999", (400, "feed.cursor_unknown")),
        ("/v1/nothing", (404, "request.not_found")),
        ("/v1/files", (405, "request.invalid")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_gets_a_diagnostic(orchard, route, error):
    assert error_of(orchard.admin.get(route)) == error


def test_extract_gives_the_document_and_stores_nothing(orchard):
    before, path = orchard.get("/v1/status"), SAMPLES / "handbook/press-house-procedure.docx"
    sent = orchard.admin.post("/v1/extract", files={"file": (path.name, path.read_bytes())})
    assert [sent.json()] == lines("extract", path, "--json")
    torn = orchard.admin.post("/v1/extract", files={"file": ("a.pdf", b"%PDF-1.7\ntorn")})
    assert error_of(torn) == (422, "extraction.corrupt")
    assert orchard.get("/v1/status") == before


def test_uploads_are_kept_under_names_of_our_own_and_outlive_a_kill(durable, tmp_path):
    names = ["../../up.txt", "/abs/up.txt", "C:\\x\\.hidden.txt", "ü" * 300 + ".txt", "~$a.tmp"]
    with serving() as server:
        for number, name in enumerate([*names, "up.txt"]):
            sent = server.admin.post("/v1/files", files={"file": (name, f"Text {number % 5}")})
            assert sent.status_code == 202
            assert sent.headers["location"] == f"/v1/jobs/{sent.json()['job_id']}"
    kept = [path for path in (tmp_path / ".kontextual-uploads").rglob("*") if path.is_file()]
    wanted = {"up.txt", "up (2).txt", "hidden.txt", "ü" * 90 + ".txt", "~$a.tmp"}
    assert {path.name for path in kept} == wanted and len({path.parent for path in kept}) == 1
    with serving() as server:
        server.settle()
        status = server.get("/v1/status")
        assert sum(status["files"].values()) == 5 and len(status["sources"]) == 1
        assert len(server.get("/v1/search", q="text")["items"]) >= 4
        assert server.new_reader("anna").get("/v1/assets").json()["items"] == []


def test_erasing_an_upload_deletes_its_file_and_no_other(durable, tmp_path):
    folder = tmp_path / ".kontextual-uploads"
    with serving() as server:
        server.finished(server.admin.post("/v1/files", files={"file": ("a.txt", "Pay")}).json())
    [sent] = folder.glob("*/*")
    (placed := sent.with_name("b.txt")).write_text("Put here by hand")
    with Workspace(durable, workers=1) as workspace:
        workspace.ingest(folder)
        assert workspace.erase(sent, dry_run=True).uploads == (sent.as_uri(),) and sent.exists()
        workspace.erase(sent), workspace.erase(placed)
        assert list(folder.glob("*/*")) == [placed] and workspace.verify() == []
        assert workspace.sources.list()[0].files == {"skipped": 1}
        assert "was erased" in workspace.explain(sent).reason
        sent.write_text("Put in its place by hand")
        workspace.ingest(folder)
        assert workspace.erase(sent).uploads == () and sent.exists()


def test_bodies_are_refused_at_their_limit(tmp_path):
    def undeclared(size):
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
        yield from [b"a" * 1024] * size
        yield b"\r\n--b--\r\n"

    form = {"content-type": "multipart/form-data; boundary=b"}
    with serving("--max-size", "2KB") as server:
        post = server.admin.post
        for route in ("/v1/files", "/v1/extract"):
            for size in (2049, 200_000):
                refused = post(route, files={"file": ("a.txt", b"a" * size)})
                assert error_of(refused) == (413, "source.too_large")
            assert post(route, content=undeclared(100), headers=form).status_code == 413
            assert error_of(post(route, data={"file": "text"})) == (400, "request.invalid")
            assert post(route, content=b"no form", headers=form).status_code == 400
        assert not (tmp_path / ".kontextual-uploads").exists()
        assert post("/v1/files", content=undeclared(2), headers=form).status_code == 202
        too_long = post("/v1/ingest", json={"sources": ["a" * 2**20]})
        assert error_of(too_long) == (413, "request.too_large")


def test_ingest_stays_within_the_served_roots_and_their_rules(share, tmp_path):
    (tmp_path / "share-two").mkdir()
    (secret := tmp_path / "share-two" / "secret.txt").write_text("Secret")
    (share / "folder").symlink_to(secret.parent)
    (share / "link.txt").symlink_to(secret)
    with serving(share, "--poll", "--rescan", "9999", "--exclude", "private*") as server:
        server.settle()
        uri = share.path.as_uri()
        for outside in (
            *(str(secret), f"{share.path}/../share-two", f"{share.path}/folder/secret.txt"),
            *(f"{uri}/../share-two", f"{uri}/%2e%2e/share-two", f"{uri}/folder/secret.txt"),
            server.url + "/healthz",
        ):
            refused = server.admin.post("/v1/ingest", json={"sources": [outside]})
            assert error_of(refused) == (403, "request.not_served"), outside
        share.write("unasked.txt", "Not named")
        named = [
            share.write("a/new.txt", "New"),
            share.write("private.txt", "No"),
            share / "link.txt",
        ]
        asked = server.admin.post("/v1/ingest", json={"sources": list(map(str, named))})
        assert asked.status_code == 202 and server.finished(asked.json())["state"] == "completed"
        assert server.names() == ["new.txt"]
        server.finished(server.admin.post("/v1/ingest").json())
        assert server.names() == ["new.txt", "unasked.txt"]
        assert server.get("/v1/status")["sources"] == [uri]


def test_a_job_is_canceled_and_retried(tmp_path):
    with serving() as server:
        job = server.admin.post("/v1/files", files={"file": ("a.act", "wait go")}).json()
        until(lambda: list(tmp_path.glob("wait.*.pid")))
        route = f"/v1/jobs/{job['job_id']}"
        assert server.admin.post(f"{route}/cancel").json()["state"] == "canceled"
        assert error_of(server.admin.post(f"{route}/cancel")) == (409, "job.wrong_state")
        (tmp_path / "go").touch()
        assert server.admin.post(f"{route}/retry").status_code == 202
        ended = server.finished(job)
        assert (ended["state"], ended["actor"]) == ("completed", "administrator")


def test_a_stream_of_changes_resumes_and_their_number_is_bounded(share):
    from kontextual.server.feed import MOST_STREAMS

    def events(response):
        for line in response.iter_lines():
            if line.startswith("id: "):
                cursor = int(line[4:])
            elif line.startswith("data: "):
                yield cursor, json.loads(line[6:])["uri"].rpartition("/")[2]

    def stream(**headers):
        return server.admin.stream("GET", "/v1/changes?since=0", headers=accept | headers)

    def is_admitted():
        with stream() as response:
            return response.status_code == 200

    accept = {"accept": "text/event-stream"}
    share.write("a.txt", "A")
    with serving(share) as server:
        with stream() as response:
            heard = events(response)
            assert next(heard) == (1, "a.txt")
            share.write("b.zip", zipped({"c.txt": "C"}))
            second = next(heard)
        with stream(**{"last-event-id": str(second[0])}) as response:
            third = next(events(response))
        assert (second[0], third[0], {second[1], third[1]}) == (2, 3, {"b.zip", "c.txt"})
        with ExitStack() as stack:
            for _ in range(MOST_STREAMS):
                until(lambda: stack.enter_context(stream()).status_code == 200)
            refused = server.admin.get("/v1/changes", headers=accept)
            assert error_of(refused) == (429, "request.too_many")
        until(is_admitted)


@pytest.mark.slow
def test_the_openapi_document_is_true_and_no_request_is_a_500(share):
    """SCHEMATHESIS_EXAMPLES=200 makes a longer run of it."""
    share.write("a.md", "# Pears\n\nThey ripen late.")
    share.write("torn.pdf", "%PDF-1.7\ntorn")
    with serving(share) as server:
        server.settle()
        asset, job = server.id_of(share / "a.md"), server.get("/v1/jobs")["items"][0]["job_id"]
        # Half of the calls name what is there, or only the errors would be checked.
        Path("schemathesis.toml").write_text(
            f'[dictionaries.known]\nvalues = ["{asset}", "{job}", "pears"]\n[parameters]\n'
            '"path.id" = { dictionary = "known", probability = 0.5 }\n'
            '"query.q" = { dictionary = "known", probability = 0.5 }\n'
        )
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"),
                *("--seed", "1", "--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "10")),
                *("--checks", checks + ",response_schema_conformance", "--request-timeout", "120"),
                *("--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
                *("--generation-database", "none", "--no-color"),
            ],
            capture_output=True,
            text=True,
        )
        print(done.stdout[-1500:])
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
