"""List a source and perhaps read it: with the bare client library, or with the connector alone.

clients.py CLIENT URL list|read FILES
"""

import os
import stat
import sys
import tomllib
from urllib.parse import urlsplit


def smb(url, reads, descriptors=True):
    import smbclient
    from smbprotocol.open import Open, SMB2QueryInfoRequest
    from smbprotocol.tree import TreeConnect

    def descriptor(path):
        file, query = Open(tree, path.removeprefix(share + "\\")), SMB2QueryInfoRequest()
        query["info_type"], query["additional_information"] = 3, 0x7
        query["output_buffer_length"], query["file_id"] = 0xFFFF, file.file_id
        create, opened = file.create(2, 0x20000, 0, 7, 1, 0, send=False)
        close, closed = file.close(send=False)
        ids = session.session_id, tree.tree_connect_id
        requests = session.connection.send_compound([create, query, close], *ids, related=True)
        opened(requests[0]), session.connection.receive(requests[1]), closed(requests[2])

    def walk(folder):
        for entry in smbclient.scandir(folder, port=url.port):
            if descriptors:
                descriptor(entry.path)
            if entry.is_dir():
                yield from walk(entry.path)
                continue
            if reads:
                with smbclient.open_file(entry.path, "rb", port=url.port) as file:
                    file.read()
            yield entry

    password = os.environ["KONTEXTUAL_SMB_PASSWORD"]
    session = smbclient.register_session(url.hostname, url.username, password, url.port, True)
    root = rf"\\{url.hostname}" + url.path.replace("/", "\\")
    share = root.rpartition("\\")[0]
    (tree := TreeConnect(session, share)).connect()
    return walk(root)


def smb_without_readers(url, reads):
    return smb(url, reads, descriptors=False)


def sftp(url, reads):
    import paramiko

    def walk(folder):
        for entry in channel.listdir_attr(folder):
            path = f"{folder}/{entry.filename}"
            if stat.S_ISDIR(entry.st_mode):
                yield from walk(path)
                continue
            if reads:
                with channel.open(path) as file:
                    file.read(entry.st_size)
            yield entry

    with paramiko.SSHClient() as client:
        client.load_system_host_keys(options["sftp"]["known_hosts"])
        key = paramiko.PKey.from_path(options["sftp"]["key_file"])
        client.connect(url.hostname, url.port, url.username, pkey=key)
        channel = client.open_sftp()
        yield from walk(url.path)


def imap(url, reads):
    import ssl

    from imapclient import IMAPClient

    context = ssl.create_default_context(cafile=options["imap"]["ca_file"])
    with IMAPClient(url.hostname, url.port, ssl_context=context) as client:
        client.plain_login(url.username, os.environ["KONTEXTUAL_IMAP_PASSWORD"])
        for _, _, folder in client.list_folders():
            client.select_folder(folder, readonly=True)
            for uid in client.fetch(client.search(), ["RFC822.SIZE", "INTERNALDATE"]):
                yield client.fetch([uid], ["BODY.PEEK[]"]) if reads else uid


def connector(url, reads):
    from kontextual import Scan
    from kontextual_plugins.connectors.network import kontextual_connectors

    [found] = [each for each in kontextual_connectors() if url.scheme in each.info.schemes]
    found.configure(options[found.info.name])
    for item in found.list(Scan(url.geturl(), lambda *_: None)):
        yield found.read(item, 1 << 28) if reads else item


if __name__ == "__main__":
    client, address, work, expected = sys.argv[1:]
    with open("kontextual.toml", "rb") as config:
        options = tomllib.load(config)["options"]
    assert sum(1 for _ in globals()[client](urlsplit(address), work == "read")) == int(expected)
