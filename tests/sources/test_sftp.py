import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kontextual import KontextualError, Permissions
from kontextual_plugins.connectors.network import Sftp
from tests.servers import HOST
from tests.sources.conftest import Files
from tests.sources.servers import PASSWORD, OpenSsh
from tests.support import background, cli, until

KNOWN = Path(".ssh/known_hosts")


@pytest.fixture
def keyed(sftp, monkeypatch):
    monkeypatch.delenv("KONTEXTUAL_SFTP_PASSWORD")
    sftp.put("a.txt", "Apples")
    return sftp


def test_a_named_key_signs_in(keyed, openssh):
    keyed.configure(key_file=openssh.key)
    assert "1 succeeded" in cli("ingest", keyed.url).stdout


def test_the_usual_key_signs_in(keyed, openssh):
    Path(".ssh/id_ed25519").write_text(Path(openssh.key).read_text())
    assert keyed.listing()["a.txt"].permissions == Permissions("0", "0", "0644", None)


def test_a_key_with_a_passphrase_signs_in(keyed, openssh, monkeypatch):
    keyed.configure(key_file=openssh.locked_key)
    for wrong in ("", "guess"):
        monkeypatch.setenv("KONTEXTUAL_SFTP_PASSPHRASE", wrong)
        with pytest.raises(KontextualError, match="SFTP_PASSPHRASE is not its passphrase"):
            keyed.listing()
    monkeypatch.setenv("KONTEXTUAL_SFTP_PASSPHRASE", PASSWORD)
    assert keyed.listing()


def test_the_agent_signs_in(keyed, openssh, monkeypatch):
    socket = openssh.home / "agent"
    with background("-D", "-a", socket, command=["ssh-agent"]):
        until(socket.exists)
        monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
        subprocess.run(["ssh-add", "-q", openssh.key], check=True)
        assert "1 succeeded" in cli("ingest", keyed.url).stdout


def test_a_key_that_the_server_does_not_know_is_refused(keyed, openssh):
    keyed.configure(key_file=openssh.new_key("stranger"))
    with pytest.raises(KontextualError, match="takes no key or password"):
        keyed.listing()


@pytest.mark.parametrize("state", ["unknown", "changed", "revoked"])
def test_a_host_key_that_is_not_trusted_is_refused(sftp, openssh, state):
    line, other = KNOWN.read_text(), Path(openssh.key + ".pub").read_text()
    texts = {
        "unknown": "",
        "changed": f"{line.split()[0]} {other}",
        "revoked": f"{line}@revoked * {openssh.host_key}",
    }
    KNOWN.write_text(texts[state])
    done = cli("ingest", sftp.url, status=1)
    assert "source.untrusted" in done.stdout and "SHA256:" in done.stdout
    assert sftp.line.connections == 1


def test_known_hosts_is_read_as_ssh_writes_it(sftp, openssh):
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", KNOWN], check=True, capture_output=True)
    others = f"# A comment\n\n@cert-authority *.example {openssh.host_key}broken line here\n"
    KNOWN.write_text(others + KNOWN.read_text())
    assert sftp.listing() == {}


def test_a_tilde_is_the_home_folder(sftp, openssh):
    sftp.put("a.txt", "Apples")
    url = sftp.url.replace(str(openssh.home), "/~")
    [item] = sftp.listing(url).values()
    assert (item.uri, sftp.connector.read(item, 10)[0]) == (url + "/a.txt", b"Apples")


def test_an_edit_within_the_second_of_a_read_is_seen(sftp):
    sftp.listing()
    sftp.folder.write("a.txt", "Pears")
    _, item = sftp.connector.read(sftp.listing()["a.txt"], 10)
    sftp.folder.write("a.txt", "Plums")
    assert sftp.listing()["a.txt"].token != item.token


def test_odd_entries_are_reported(sftp):
    sftp.put("a.txt", "Apples"), sftp.put(os.fsdecode(b"old/Gr\xfc\xdfe.txt"), "Latin-1")
    os.mkfifo(sftp.folder / "pipe")
    listing = sftp.listing()
    assert listing.keys() == {"a.txt", "old", "pipe"}
    assert listing["pipe"].skip.code == "source.not_a_file"
    assert "not UTF-8" in listing["old"].diagnostic.message


def test_threads_take_turns_on_a_server_that_allows_one_channel():
    with OpenSsh("MaxSessions 1") as server:
        Path("known").write_text(f"[{HOST}]:{server.port} {server.host_key}")
        folder = server.new_folder()
        url = f"sftp://anna@{HOST}:{server.port}{folder.path}"
        place = Files(Sftp, url, None, folder, known_hosts="known")
        for number in range(32):
            place.put(f"{number:02}", f"{number:02}")
        listing = place.listing()
        with ThreadPoolExecutor(8) as pool:
            read = pool.map(lambda item: place.connector.read(item, 9)[0], listing.values())
        assert list(map(bytes.decode, read)) == list(listing)
