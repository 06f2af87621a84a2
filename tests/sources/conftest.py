"""A place on each kind of server, reached through a line that the test can cut."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from kontextual import Scan, Workspace, decode_path
from kontextual_plugins.connectors.network import Imap, Sftp, Smb
from tests.servers import HOST
from tests.sources.servers import PASSWORD, Dovecot, Line, OpenSsh, Samba


class Place:
    """`put` stores a text under a name, `remove` takes it away, and `texts` tells what is held."""

    def __init__(self, kind, url, line, **options):
        self.kind, self.url, self.line, self.options = kind, url, line, {}
        self.name = kind.info.name
        self.configure(**options)

    def configure(self, **options):
        self.options = {k: v for k, v in (self.options | options).items() if v is not None}
        lines = [f"{key} = {json.dumps(value)}" for key, value in self.options.items()]
        Path("kontextual.toml").write_text("\n".join([f"[options.{self.name}]", *lines, ""]))

    @property
    def connector(self):
        connector = self.kind()
        connector.configure(self.options)
        return connector

    def workspace(self):
        return Workspace(".kontextual", config="kontextual.toml", workers=1)

    def listing(self, root=None):
        entries = self.connector.list(Scan(root or self.url, lambda *_: None))
        return {decode_path(entry.uri.removeprefix(self.url + "/")): entry for entry in entries}

    def texts(self, workspace):
        return sorted(asset.document.text.strip() for asset in workspace.assets())


class Files(Place):
    def __init__(self, kind, url, line, folder, **options):
        super().__init__(kind, url, line, **options)
        self.folder = folder

    def put(self, name, text):
        path = self.folder.write(name, text)
        os.utime(path, (0, 1e9 + path.stat().st_ctime_ns % 10**6))  # Old, and new at each write.
        return path

    def remove(self, name):
        (self.folder / name).unlink()


class Mail(Place):
    def __init__(self, url, line, client, **options):
        super().__init__(Imap, url, line, **options)
        self.client, self._uids = client, {}

    def put(self, name, text):
        """The name's folder is the mail folder."""
        head = "From: ben@example.org\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n"
        self.append(name, (head + text.replace("\n", "\r\n")).encode())

    def append(self, name, message):
        folder = name.rpartition("/")[0].replace("/", ".") or "INBOX"
        with suppress(self.client.Error):  # It is there already.
            self.client.create_folder(folder)
        self._uids[name] = folder, int(self.client.append(folder, message).split()[2][:-1])

    def remove(self, name):
        folder, uid = self._uids.pop(name)
        self.client.select_folder(folder)
        self.client.delete_messages([uid])
        self.client.close_folder()

    def texts(self, workspace):
        return sorted(
            text.rpartition("example.org")[2].strip() for text in super().texts(workspace)
        )


@pytest.fixture(scope="session")
def samba():
    with Samba() as server:
        yield server


@pytest.fixture(scope="session")
def openssh():
    with OpenSsh() as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture(autouse=True)
def no_keys_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    for name in ("SMB", "SFTP", "IMAP"):
        monkeypatch.setenv(f"KONTEXTUAL_{name}_PASSWORD", PASSWORD)


@pytest.fixture
def smb(samba):
    folder = samba.new_folder()
    with Line(samba.port) as line:
        yield Files(Smb, f"smb://anna@{HOST}:{line.port}/files/{folder.path.name}", line, folder)


@pytest.fixture
def sftp(openssh):
    folder = openssh.new_folder()
    with Line(openssh.port) as line:
        Path(".ssh").mkdir()
        Path(".ssh/known_hosts").write_text(f"[{HOST}]:{line.port} {openssh.host_key}")
        yield Files(Sftp, f"sftp://anna@{HOST}:{line.port}{folder.path}", line, folder)


@pytest.fixture
def imap(dovecot):
    user, client = dovecot.new_user()
    with Line(dovecot.tls_port) as line, client:
        yield Mail(f"imaps://{user}@{HOST}:{line.port}", line, client, ca_file=dovecot.ca_file)


@pytest.fixture(params=["smb", "sftp", "imap"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["smb", "sftp"])
def files(request):
    return request.getfixturevalue(request.param)
