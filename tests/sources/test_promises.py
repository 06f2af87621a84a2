"""What holds for SMB, SFTP and IMAP alike."""

import io
import os
import subprocess
from pathlib import Path

import pytest

from kontextual import Item, KontextualError, Scan
from kontextual.testing import check_connector
from kontextual_plugins.connectors.network import sessions
from tests import servers
from tests.sources.servers import PASSWORD
from tests.support import cli, codes, counts, until

LONG = "".join(f"Line {number}\n" for number in range(120_000)).strip()


def test_it_keeps_the_contract(place):
    for name in ("a.txt", "deep/er/Grüße #1 100% & more!.txt", "deep/b.txt"):
        place.put(name, name)
    place.put("empty.txt", "")
    place.put("long.txt", LONG)
    check_connector(place.connector, place.url, lambda: place.put("a.txt", "Other"))
    one = next(iter(place.listing().values()))
    assert list(place.listing(one.uri).values()) == [one]
    with pytest.raises(FileNotFoundError):
        place.listing(place.url + "/nowhere")


def test_changes_are_followed_and_a_rescan_reads_no_content(place):
    place.put("a.txt", "Apples"), place.put("deep/b.txt", LONG), place.put("bin/c.txt", "Rubbish")
    with place.workspace() as workspace:
        assert counts(workspace.ingest(place.url, exclude="bin/")) == {"succeeded": 2}
        assert place.texts(workspace) == ["Apples", LONG]
        before = place.line.received
        assert counts(workspace.ingest(place.url, exclude="bin/")) == {"skipped": 2}
        assert place.line.received - before < len(LONG) / 50
        place.remove("deep/b.txt"), place.put("deep/d.txt", "Plums")
        workspace.ingest(place.url, exclude="bin/")
        assert place.texts(workspace) == ["Apples", "Plums"]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in Path(".kontextual").iterdir())


def test_a_listing_that_is_cut_anywhere_is_whole_or_raises(place):
    for number in range(12):
        place.put(f"folder{number % 3}/{number}.txt", "Text")
    whole = place.listing()
    length, raised = place.line.received, 0
    for cut in range(1, length - 500, length // 12):
        place.line.hang_up()
        place.line.cuts = [place.line.received + cut]
        try:
            assert place.listing() == whole
        except ConnectionError:
            raised += 1
        assert not place.line.cuts
        assert place.listing() == whole
    assert raised >= 10


def test_a_cut_listing_or_read_is_tried_again_and_deletes_nothing(place):
    place.put("a.txt", "Apples"), place.put("deep/b.txt", "Pears")
    with place.workspace() as workspace:
        workspace.ingest(place.url)
        place.put("deep/long.txt", LONG)
        place.line.cuts = [place.line.received + 200, place.line.received + len(LONG) // 2]
        job = workspace.ingest(place.url, backoff=0.001)
        assert (job.state, place.line.cuts) == ("completed", [])
        assert place.texts(workspace) == ["Apples", LONG, "Pears"]
        place.line.cuts = [0] * 4  # The connection that it has, and one for each attempt.
        job = workspace.ingest(place.url, backoff=0.001, allow_deletes=True)
        assert (job.state, job.diagnostics[0].retriable) == ("failed", True)
        assert len(place.texts(workspace)) == 3


def test_a_silent_server_is_given_up(place):
    place.put("a.txt", "Apples")
    place.configure(timeout=2)
    place.listing()
    place.line.is_silent = True
    for _ in range(3):  # In a request and while connecting; then at once, as that is remembered.
        with pytest.raises((TimeoutError, ConnectionError)):
            place.listing()
    assert place.line.connections == 2


def test_a_wrong_password_is_one_error_and_is_tried_once(place, monkeypatch):
    place.put("a.txt", "Apples"), place.put("b.txt", "Pears")
    monkeypatch.setenv(f"KONTEXTUAL_{place.name.upper()}_PASSWORD", "wr0ng-guess")
    done = cli("ingest", place.url, status=1)
    said = done.stdout + done.stderr
    assert said.count("refused to sign in") == 1 and "wr0ng" not in said
    assert f"KONTEXTUAL_{place.name.upper()}_PASSWORD" in said
    for _ in range(2):
        with pytest.raises(KontextualError, match="refused"):
            place.listing()
    assert place.line.connections == 2  # One for each of the two processes.


def test_an_account_has_settings_of_its_own(place, monkeypatch):
    place.put("a.txt", "Apples")
    monkeypatch.delenv(f"KONTEXTUAL_{place.name.upper()}_PASSWORD")
    with pytest.raises(KontextualError, match=r"no password|no key"):
        place.listing()
    monkeypatch.setenv("ANNA", PASSWORD)
    account = place.url.split("/")[2].rpartition(":")[0]
    place.options[account] = {"password_env": "ANNA"}
    assert len(place.listing()) == 1
    place.options[account] = {"password": PASSWORD}
    with pytest.raises(KontextualError, match="unknown field `password`"):
        place.listing()


def test_a_stream_seeks_and_a_cut_one_raises(place):
    place.put("long.txt", LONG)
    [item] = place.listing().values()
    data, _ = place.connector.read(item, 1 << 30)
    with place.connector.open(item) as stream:
        assert stream.seek(-9, io.SEEK_END) == len(data) - 9
        assert (stream.read(), stream.read(1)) == (data[-9:], b"")
        stream.seek(5)
        assert stream.read() == data[5:]
    place.line.cuts = [place.line.received + len(data) // 2]
    with pytest.raises(ConnectionError), place.connector.open(item) as stream:
        stream.read()
    assert place.connector.read(item, 9)[0] == data[:9]


def test_an_idle_connection_is_closed(place, monkeypatch):
    monkeypatch.setattr(sessions, "IDLE_SECONDS", 0.05)
    place.listing()
    until(lambda: not place.line.is_in_use)
    place.listing()
    assert place.line.connections == 2


def test_what_may_not_be_read_costs_only_itself(files):
    for name in ("a.txt", "shut.txt", "deep/shut/b.txt", "last/c.txt"):
        files.put(name, name)
    with files.workspace() as workspace:
        (files.folder / "shut.txt").chmod(0o600)
        job = workspace.ingest(files.url)
        assert codes(workspace, job)["shut.txt"] == ("quarantined", "source.permission_denied")
        (files.folder / "deep/shut").chmod(0o700)
        files.remove("last/c.txt")
        job = workspace.ingest(files.url)
        assert "deep/shut could not be listed" in job.diagnostics[0].message
        assert files.texts(workspace) == ["a.txt", "deep/shut/b.txt"]


def test_a_file_that_changed_since_the_listing_is_given_as_it_is_now(files):
    files.put("a.txt", "Apples")
    [listed] = files.listing().values()
    files.put("a.txt", "Apples and pears").chmod(0o444)
    assert files.connector.read(listed, 100) == (b"Apples and pears", files.listing()["a.txt"])
    files.remove("a.txt")
    with pytest.raises(FileNotFoundError):
        files.connector.read(listed, 100)


def test_a_stream_fetches_only_what_is_read(files):
    files.put("large.bin", os.urandom(8 << 20))
    with files.connector.open(Item(files.url + "/large.bin", "", 0)) as stream:
        stream.seek(7 << 20)
        stream.read(10)
    assert files.line.received < 1 << 20


def test_only_the_paths_that_are_asked_for_are_listed(files):
    for name in ("a.txt", "ab.txt", "one/b.txt", "one/two/c.txt", "other/d.txt"):
        files.put(name, name)
    paths = tuple(f"{files.url}/{name}" for name in ("a.txt", "one/two", "gone/e.txt"))
    listed = files.connector.list(Scan(files.url, lambda *_: None, paths))
    assert [item.uri for item in listed] == [paths[0], paths[1] + "/c.txt"]


def test_a_link_that_loops_is_skipped(files):
    files.put("deep/a.txt", "Apples")
    (files.folder / "deep/up").symlink_to("..")
    skips = {name: item.skip and item.skip.code for name, item in files.listing().items()}
    assert skips == {"deep/a.txt": None, "deep/up": "source.link_skipped"}


def test_a_missing_extra_is_named(place):
    library, scheme = place.kind.library, place.name
    script = f"import sys, kontextual.cli; sys.modules[{library!r}] = None; kontextual.cli.main()"
    command = [*servers.python(script), "ingest", place.url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, f"`{scheme}` extra" in done.stdout + done.stderr) == (1, True)
