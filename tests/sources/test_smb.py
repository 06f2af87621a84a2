import os
import uuid
from contextlib import contextmanager

import pytest

from kontextual import Gap, Item, KontextualError
from tests.servers import HOST
from tests.sources.servers import PASSWORD, STAFF, USERS
from tests.sources.test_windows_readers import ALLOW, DENY, EVERYONE, WRITE, descriptor, entry
from tests.support import cli, codes, counts


def principals(samba, user):
    groups = [USERS[user], *[STAFF] * (user != "cara")]
    sids = [samba.sid(user), "S-1-5-11", *(f"S-1-22-2-{group}" for group in groups)]
    return {"everyone", *(f"sid:{sid}" for sid in sids)}


def judged(samba, smb):
    """For each file, whom its readers name. Fails if the server would refuse one of them."""
    found = {name: set() for name in smb.listing()}
    for user in USERS:
        held = principals(samba, user)
        for name, item in smb.listing().items():
            if held & set(item.permissions.readers):
                smb.connector.read(Item(item.uri.replace("anna@", f"{user}@"), "", 0), 1)
                found[name].add(user)
    return found


def set_list(samba, smb, name, *entries):
    """As Explorer does, through the server."""
    from smbprotocol.connection import Connection
    from smbprotocol.open import Open, SMB2SetInfoRequest
    from smbprotocol.session import Session
    from smbprotocol.tree import TreeConnect

    connection = Connection(uuid.uuid4(), HOST, samba.port)
    connection.connect()
    (session := Session(connection, "anna", PASSWORD)).connect()
    (share := TreeConnect(session, rf"\\{HOST}\windows")).connect()
    file = Open(share, rf"{smb.folder.path.name}\{name}")
    file.create(2, 0x40000, 0, 7, 1, 0)  # Open it with the right to write its list.
    request = SMB2SetInfoRequest()
    request["info_type"], request["additional_information"] = 3, 0x4  # Security; the list.
    request["file_id"], request["buffer"] = file.file_id, descriptor(*entries)
    connection.receive(connection.send(request, session.session_id, share.tree_connect_id))
    connection.disconnect()


@contextmanager
def locked(samba, smb, name):
    import smbclient

    path = rf"\\{HOST}\files\{smb.folder.path.name}\{name}"
    login = {"username": "ben", "password": PASSWORD, "port": samba.port, "connection_cache": {}}
    with smbclient.open_file(path, "rb", share_access=None, **login):
        yield
    smbclient.reset_connection_cache(connection_cache=login["connection_cache"])


def test_readers_follow_unix_modes_and_folders(samba, smb):
    anna, ben = USERS["anna"], USERS["ben"]
    for name, owner, mode in [
        ("public", ben, 0o644),
        ("staff", ben, 0o640),
        ("own", anna, 0o600),
        ("all but staff", anna, 0o604),
        ("inner/public", ben, 0o644),
    ]:
        path = smb.put(name, "Text")
        os.chown(path, owner, STAFF)
        path.chmod(mode)
    os.chown(smb.folder / "inner", anna, STAFF)
    (smb.folder / "inner").chmod(0o750)
    assert judged(samba, smb) == {
        "public": {"anna", "ben", "cara"},
        "staff": {"anna", "ben"},
        "own": {"anna"},
        "all but staff": {"anna"},
        "inner/public": {"anna", "ben"},
    }
    inner = smb.listing()["inner/public"]
    for root in (inner.uri, smb.url + "/inner"):
        assert list(smb.listing(root).values()) == [inner]
    smb.configure(bypass_traverse=True)
    assert "everyone" in smb.listing()["inner/public"].permissions.readers
    smb.configure(share_readers=["sid:S-1-5-21-1-2-3-4"])
    assert smb.listing()["public"].permissions.readers == ("sid:S-1-5-21-1-2-3-4",)


def test_a_deny_entry_leaves_no_reader_who_is_denied(samba, smb):
    smb.url = smb.url.replace("/files/", "/windows/")
    own, ben = entry(ALLOW, samba.sid("anna"), 0x1F01FF), samba.sid("ben")
    public, staff = (entry(ALLOW, who, 0x120089) for who in (EVERYONE, f"S-1-22-2-{STAFF}"))
    lists = {
        "staff": [staff],
        "not ben": [own, entry(DENY, ben), staff, public],
        "no writing": [entry(DENY, ben, WRITE), public],
    }
    for name, entries in lists.items():
        os.chown(smb.put(name, "Text"), USERS["anna"], STAFF)
        set_list(samba, smb, name, *entries)
    expected = {"staff": {"anna", "ben"}, "not ben": {"anna"}, "no writing": set(USERS)}
    assert judged(samba, smb) == expected
    with pytest.raises(PermissionError):
        smb.connector.read(Item(smb.url.replace("anna@", "ben@") + "/not%20ben", "", 0), 1)


def test_a_change_of_access_alone_reaches_the_asset(smb):
    path = smb.put("a.txt", "Apples")
    os.chown(path, USERS["anna"], STAFF)
    with smb.workspace() as workspace:
        workspace.ingest(smb.url)
        assert "everyone" in next(iter(workspace.assets())).permissions.readers
        path.chmod(0o600)
        workspace.ingest(smb.url)
        assert "everyone" not in next(iter(workspace.assets())).permissions.readers


def test_a_locked_file_is_tried_again(samba, smb):
    smb.put("a.txt", "Apples"), smb.put("busy.txt", "Pears")
    with smb.workspace() as workspace:
        with locked(samba, smb, "busy.txt"):
            assert smb.listing()["busy.txt"].permissions.readers
            job = workspace.ingest(smb.url, backoff=0.001)
        assert codes(workspace, job)["busy.txt"] == ("failed", "source.unavailable")
        assert "Another program has it locked" in job.failures[0].diagnostics[0].message
        assert job.counts.retriable == 1
        assert counts(workspace.ingest(smb.url)) == {"succeeded": 1, "skipped": 1}


def test_a_folder_of_several_pages_is_listed_whole(smb):
    names = {f"{number} {'long name ' * 20}.txt" for number in range(150)}
    for name in names:
        smb.put(name, "Text")
    assert smb.listing().keys() == names


def test_a_dfs_link_is_reported_and_not_followed(samba, smb):
    smb.url = smb.url.replace("/files/", "/dfs/")
    smb.put("a.txt", "Apples")
    (smb.folder / "elsewhere").symlink_to(rf"msdfs:{HOST}\files")
    listing = smb.listing()
    assert smb.connector.read(listing["a.txt"], 10)[0] == b"Apples"
    assert isinstance(listing["elsewhere"], Gap)
    assert "DFS link" in listing["elsewhere"].diagnostic.message


def test_a_whole_share_and_a_user_with_a_domain(smb):
    smb.put("a.txt", "Apples")
    share = smb.url.rpartition("/")[0].replace("anna@", "FILES;anna@")
    assert f"{share}/{smb.folder.path.name}/a.txt" in smb.listing(share)


def test_mistyped_urls_are_explained(smb):
    site = smb.url.rsplit("/", 2)[0]
    assert "does not exist" in cli("ingest", f"{site}/nothing", status=1).stdout
    for url, words in [
        (site, "names no share"),
        (smb.url.replace("anna@", ""), "names no user"),
        (smb.url.replace("anna@", "stranger@"), "guest"),
        (f"smb://anna@{HOST}:port/files", "no valid server"),
    ]:
        with pytest.raises(KontextualError, match=words):
            smb.listing(url)
