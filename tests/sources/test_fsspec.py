"""The fsspec drivers for HTTP and FTP, against real servers."""

import email.utils
import http.server
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from kontextual import Item, Scan
from kontextual.testing import check_connector
from kontextual_plugins.connectors.object_store import ObjectStore
from tests import servers
from tests.servers import answering
from tests.support import UNPRIVILEGED, background, cli, codes, counts, until

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")
AWKWARD = ["Invoice paid?.txt", "Order #4.txt", "a::b 100%25.txt"]


class Site(http.server.ThreadingHTTPServer):
    """Serves `pages`, each a body or a status, with the same `headers`."""

    def __init__(self):
        super().__init__((servers.HOST, 0), Page)
        self.url = f"http://{servers.HOST}:{self.server_address[1]}"
        self.pages, self.headers = {}, {}


class Page(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        page = self.server.pages.get(unquote(self.path.partition("?")[0][1:]), 404)
        status, body = (page, b"") if isinstance(page, int) else (200, page)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **self.server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with answering(Site()) as server:
        yield server


@pytest.fixture
def ftp(share):
    port = servers.free_port()
    script = "import runpy; runpy.run_module('pyftpdlib', run_name='__main__')"
    command = [*UNPRIVILEGED, *servers.python(script)]
    with background("-i", servers.HOST, "-p", str(port), "-d", share, command=command):
        until(lambda: servers.is_listening(port))
        yield f"ftp://anonymous@{servers.HOST}:{port}"


def texts(workspace):
    return {unquote(a.uri.split("/", 3)[3]): a.document.text for a in workspace.assets()}


def test_ftp_keeps_the_contract_whatever_the_names(ftp, share):
    for name in AWKWARD:
        share.write(f"docs? #1/{name}", name)
    root = f"{ftp}/docs%3F%20%231"
    check_connector(ObjectStore(), root, lambda: share.write(f"docs? #1/{AWKWARD[0]}", "Edited"))
    [item] = ObjectStore().list(Scan(f"{root}/{quote(AWKWARD[1])}", lambda *_: None))
    assert item.modified == int((share / f"docs? #1/{AWKWARD[1]}").stat().st_mtime)


@pytest.mark.parametrize("mode", [0o000, 0o100])
def test_a_subfolder_that_cannot_be_listed_loses_nothing(ftp, share, workspace, mode):
    files = {"a.txt": "Apples", "deep/shut/b.txt": "Pears", "last/c.txt": "Plums"}
    for name, text in files.items():
        os.utime(share.write(name, text), (0, 1e9))
    (share / "empty").mkdir()
    assert workspace.ingest(ftp).state == "completed"
    (share / "deep/shut").chmod(mode)
    (share / "last/c.txt").unlink()
    assert "deep/shut could not be listed" in cli("ingest", ftp, status=3).stdout
    assert texts(workspace) == {"a.txt": "Apples", "deep/shut/b.txt": "Pears"}
    assert workspace.ingest(ftp, exclude="shut/").state == "completed"


def test_a_connection_that_ends_in_a_subfolder_deletes_nothing(ftp, share, workspace):
    share.write("a.txt", "Apples"), share.write("deep/b.txt", "Pears")
    with servers.Relay(int(ftp.rpartition(":")[2])) as relay:
        url = f"ftp://anonymous@{servers.HOST}:{relay.port}"
        workspace.ingest(url)
        relay.intercept = lambda data: relay.DROP if b"/deep" in data else None
        job = workspace.ingest(url, backoff=0.001)
    assert (job.state, job.diagnostics[0].retriable, len(texts(workspace))) == ("failed", True, 2)


def test_a_web_page_is_read_whatever_its_name(site, workspace):
    site.pages = {name: name.encode() for name in AWKWARD}
    workspace.ingest(*(f"{site.url}/{quote(name)}" for name in AWKWARD))
    assert texts(workspace) == {name: name for name in AWKWARD}


@pytest.mark.parametrize("header", ["ETag", "Last-Modified", "X-Neither"])
def test_an_edit_of_the_same_size_is_seen_over_http(site, workspace, header):
    def publish(text, time):
        site.pages["a.txt"] = text
        site.headers[header] = email.utils.formatdate(time, usegmt=True)

    url = f"{site.url}/a.txt"
    publish(b"Pears", 1e9)
    workspace.ingest(url)
    assert counts(workspace.ingest(url)) == {"skipped": 1}
    check_connector(ObjectStore(), url, lambda: publish(b"Plums", 1e9 + 1))
    workspace.ingest(url)
    assert texts(workspace) == {"a.txt": "Plums"}


@pytest.mark.parametrize(
    ("status", "code", "retriable"),
    [(404, "not_found", False), (403, "permission_denied", False), (503, "unavailable", True)],
)
def test_a_web_servers_refusal_is_called_what_it_is(site, workspace, status, code, retriable):
    site.pages["a.txt"] = status
    job = workspace.ingest(f"{site.url}/a.txt", backoff=0.001)
    assert (job.diagnostics[0].code, job.diagnostics[0].retriable) == (f"source.{code}", retriable)


def test_a_stream_seeks_on_a_server_that_knows_no_ranges(site):
    site.pages["a.bin"] = data = os.urandom(700_000)
    with ObjectStore().open(Item(f"{site.url}/a.bin", "", 0)) as stream:
        stream.seek(600_000)
        assert stream.read(10) == data[600_000:600_010]


class Flood(Page):
    """Knows no ranges, and sends far more than it says, if it says a size at all."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("ETag", "1")
        if self.command == "HEAD" and self.path == "/sized.txt":
            self.send_header("Content-Length", 10)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        with suppress(ConnectionError):
            for _ in range(200):
                self.wfile.write(b"Pears\n" * 200_000)
            self.server.pages[self.path] = "sent in full"


@pytest.mark.parametrize("name", ["sized.txt", "unsized.txt"])
def test_a_download_stops_at_the_size_limit(site, workspace, name):
    site.RequestHandlerClass = Flood
    job = workspace.ingest(f"{site.url}/{name}", max_size=1_000_000)
    assert codes(workspace, job) == {name: ("failed", "source.too_large")}
    with pytest.raises(OSError, match="longer than"):
        ObjectStore().open(Item(f"{site.url}/{name}", "", 10))
    assert site.pages == {}


def test_a_password_with_a_slash_is_neither_stored_nor_printed(ftp):
    done = cli("ingest", ftp.replace("@", ":hun/ter2@"), status=1)
    assert "source.credentials" in done.stdout + done.stderr
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert "ter2" not in done.stdout + done.stderr and b"ter2" not in stored


def test_the_signed_address_that_a_server_leads_to_is_not_named(site, workspace):
    site.pages = {"a.txt": 302, "signed.txt": 503}
    site.headers["Location"] = "/signed.txt?signature=hunter2"
    [found] = workspace.ingest(f"{site.url}/a.txt", backoff=0.001).diagnostics
    assert "503" in found.message and "hunter2" not in repr(found)
