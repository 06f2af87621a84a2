import queue
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from kontextual import Cursor, Gap, KontextualError, Scan, decode_path
from tests.servers import HOST, Relay
from tests.sources.conftest import Mail
from tests.sources.servers import Dovecot
from tests.support import background, cli, counts, until


def renumber(dovecot, imap, folder="INBOX"):
    user = imap.url.split("/")[2].rpartition("@")[0]
    options = "-u", user, "--uid-validity", "7", folder
    dovecot.run("doveadm", "-c", dovecot.config, "mailbox", "update", *options)


def changes(imap, cursor):
    return imap.connector.changes(Scan(imap.url, lambda *_: None), cursor)


def folders(imap, uris):
    return [decode_path(uri.removeprefix(imap.url)).lstrip("/") for uri in uris]


def test_a_message_has_its_attachments_and_stays_unread(imap):
    message = EmailMessage(SMTP)
    message["Subject"] = "Harvest"
    message.set_content("The list is attached.")
    message.add_attachment("Apples", filename="list.txt")
    received = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
    imap.client.append("INBOX", message.as_bytes(), msg_time=received)
    [item] = imap.listing().values()
    assert (item.modified, item.metadata) == (received.timestamp(), {"folder": "INBOX", "uid": 1})
    with imap.workspace() as workspace:
        workspace.ingest(imap.url)
        member = workspace.asset(item.uri + "!/list.txt")
    assert member.document.text.strip() == "Apples"
    assert member.permissions.readers == (f"imap:{imap.url.split('/')[2].rpartition(':')[0]}",)
    imap.client.select_folder("INBOX", readonly=True)
    assert imap.client.get_flags([1]) == {1: (b"\\Recent",)}


def test_folders_are_paths(imap):
    names = ["a", "Entwürfe/b", "Archive/2024/c", "Archive/2024/d", 'R&D "new" 50%/e', "2024/f"]
    for name in names:
        imap.put(name, name)
    listed = imap.listing()
    expected = sorted(name.rpartition("/")[0] or "INBOX" for name in names)
    assert sorted(name.rpartition("/")[0] for name in listed) == expected
    assert all(imap.connector.read(item, 99)[0] for item in listed.values())
    assert len(imap.listing(imap.url + "/Archive")) == 2
    [item] = imap.listing(imap.url + "/Inbox").values()
    assert imap.connector.read(item, 99)[0].endswith(b"a")


def test_a_wrongly_encoded_name_costs_at_most_its_folder(dovecot):
    def answer_the_list(command):
        tag, _, words = command.partition(b" ")
        if words.startswith(b"LIST"):
            names = b"INBOX", b'"Entw&APw-rfe"', b'"R&D"', '"Büro"'.encode()
            listing = b"".join(b'* LIST () "." %b\r\n' % name for name in names)
            return listing + tag + b" OK Listed\r\n"
        return None

    user, client = dovecot.new_user()
    with client, Relay(dovecot.port) as relay:
        mail = Mail(f"imap://{user}@{HOST}:{relay.port}", None, client)
        mail.configure(plaintext=True)
        mail.put("a", "a")
        mail.put("Entwürfe/b", "b")
        relay.intercept = answer_the_list
        listed = mail.listing()
    read = [entry.metadata["folder"] for entry in listed.values() if not isinstance(entry, Gap)]
    assert read == ["Entwürfe", "INBOX"]
    assert "/R&D could not be listed" in listed["R&D"].diagnostic.message


def test_a_folder_is_listed_in_pages(imap, monkeypatch):
    from kontextual_plugins.connectors.network import imap as listing

    monkeypatch.setattr(listing, "SEARCHED_AT_ONCE", 3)
    monkeypatch.setattr(listing, "FETCHED_AT_ONCE", 2)
    for number in range(8):
        imap.put(str(number), "Text")
    imap.remove("2")
    assert [item.metadata["uid"] for item in imap.listing().values()] == [1, 2, 4, 5, 6, 7, 8]


def test_a_message_that_was_removed_since_the_listing_has_vanished(imap):
    imap.put("Old/a", "Apples"), imap.put("Old/b", "Pears")
    first, second = imap.listing().values()
    imap.connector.read(first, 99)
    imap.remove("Old/b")
    with pytest.raises(FileNotFoundError):
        imap.connector.read(second, 99)
    imap.client.delete_folder("Old")
    with pytest.raises((FileNotFoundError, ConnectionError)):  # Dovecot hangs up on that.
        imap.connector.read(first, 99)
    with pytest.raises(FileNotFoundError):
        imap.connector.read(first, 99)


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
def test_a_folder_that_is_numbered_anew_keeps_each_message_once(dovecot, imap, identity):
    texts = sorted(f"Message {number}" for number in range(12))
    for text in texts:
        imap.put(text, text)
    old = next(iter(imap.listing().values()))
    with imap.workspace() as workspace:
        workspace.ingest(imap.url, identity=identity)
        ids = {asset.asset_id for asset in workspace.assets()}
        renumber(dovecot, imap)
        job = workspace.ingest(imap.url, backoff=0.001)
        assert (job.state, job.diagnostics, imap.texts(workspace)) == ("completed", (), texts)
        assert all("/INBOX/7-" in asset.uri for asset in workspace.assets())
        assert (ids == {a.asset_id for a in workspace.assets()}) == (identity == "content-digest")
    with pytest.raises(FileNotFoundError):
        imap.connector.read(old, 99)


def test_a_folder_that_cannot_be_opened_loses_nothing(dovecot, imap):
    imap.put("a", "Apples"), imap.put("Shut/b", "Pears")
    cursor = changes(imap, None).cursor
    with imap.workspace() as workspace:
        workspace.ingest(imap.url)
        user = imap.url.split("/")[2].rpartition("@")[0]
        (dovecot.home / "mail" / user / ".Shut").chmod(0)
        job = workspace.ingest(imap.url, backoff=0.001)
        assert "Shut could not be listed" in job.diagnostics[0].message
        assert (counts(job), len(imap.texts(workspace))) == ({"skipped": 1}, 2)
    delta = changes(imap, cursor)
    assert ([type(entry) for entry in delta.items], delta.cursor) == ([Gap], cursor)


def test_more_workers_than_the_server_allows_connections_lose_nothing(imap):
    for number in range(40):
        imap.put(str(number), f"Message {number}")
    assert "40 succeeded" in cli("ingest", imap.url, "--workers", "12").stdout
    assert imap.line.connections <= 7


def test_starttls_hides_the_password(dovecot, imap):
    imap.put("a", "Apples")
    with Relay(dovecot.port) as relay:
        sent = []
        relay.intercept = sent.append
        url = imap.url.replace("imaps:", "imap:").replace(str(imap.line.port), str(relay.port))
        assert len(imap.listing(url)) == 1
    assert b"STARTTLS" in b"".join(sent) and b"AUTHENTICATE" not in b"".join(sent)


def test_certificates_are_checked(dovecot, imap):
    starttls = f"imap://anna@{HOST}:{dovecot.port}"
    with Dovecot(certified="mail.example.org") as other:
        imap.configure(ca_file=other.ca_file)
        with pytest.raises(KontextualError, match=r"not trusted: .*mismatch"):
            imap.listing(f"imaps://anna@{HOST}:{other.tls_port}")
    imap.configure(ca_file=None)
    for url in (imap.url, starttls):
        with pytest.raises(KontextualError, match="not trusted"):
            imap.listing(url)
    imap.configure(ca_file="missing.pem")
    with pytest.raises(KontextualError, match=r"missing\.pem cannot be read"):
        imap.listing()


def test_no_password_goes_out_unencrypted_unless_that_is_allowed():
    with Dovecot(certified=None) as server, Relay(server.port) as relay:
        sent = []
        relay.intercept = sent.append
        mail = Mail(f"imap://anna@{HOST}:{relay.port}", None, None)
        with pytest.raises(KontextualError, match="offers no encryption"):
            mail.listing()
        assert all(b"CAPABILITY" in command for command in sent)
        mail.configure(plaintext=True)
        assert mail.listing() == {}


def test_changes_come_in_batches_and_name_where_something_has_gone(dovecot, imap, monkeypatch):
    from kontextual_plugins.connectors.network import imap_changes

    monkeypatch.setattr(imap_changes, "BATCH_MESSAGES", 2)
    start = changes(imap, None).cursor
    for name in ("a", "b", "c", "Old/d", "Old/e"):
        imap.put(name, name)
    deltas = [changes(imap, start)]
    while deltas[-1].more:
        deltas.append(changes(imap, deltas[-1].cursor))
    assert [item for delta in deltas for item in delta.items] == list(imap.listing().values())
    assert [len(delta.items) for delta in deltas] == [2, 2, 1]
    cursor = deltas[-1].cursor

    def step():
        nonlocal cursor
        delta = changes(imap, cursor)
        assert changes(imap, cursor) == delta
        cursor = delta.cursor
        return [item.metadata["uid"] for item in delta.items], folders(imap, delta.removed)

    assert step() == ([], [])
    imap.remove("b"), imap.put("f", "As many as before")
    assert (step(), step()) == (([4], ["INBOX"]), ([], []))
    imap.remove("f"), imap.put("g", "Never seen"), imap.remove("g")
    assert (step(), step()) == (([], ["INBOX"]), ([], []))
    imap.line.hang_up()
    renumber(dovecot, imap, "Old")
    assert step() == ([1, 2], ["Old"])
    imap.remove("Old/d"), imap.remove("Old/e")
    assert step() == ([], ["Old"])
    with pytest.raises(KontextualError, match="not one in an IMAP mailbox"):
        changes(imap, Cursor(cursor.token, "other"))


def test_a_cursor_holds_the_stated_number_of_folders(imap, monkeypatch):
    from kontextual_plugins.connectors.network import imap_changes

    imap.put("a", "Apples"), imap.put("Old/b", "Pears")
    token = changes(imap, None).cursor.token
    assert len(token.rstrip("=")) / 2 * imap_changes.MOST_FOLDERS < 16_200
    monkeypatch.setattr(imap_changes, "MOST_FOLDERS", 1)
    with pytest.raises(KontextualError, match="at most 1 folders"):
        changes(imap, None)


def test_watch_hears_of_mail_at_once_and_after_a_cut(imap):
    imap.configure(poll_seconds=3600)  # So only IDLE can tell.
    imap.put("a", "Apples")
    with background("watch", imap.url, "--settle", "0") as watcher:
        until(lambda: "Watching" in watcher.out.read_text() + watcher.err.read_text())
        imap.put("b", "Pears")
        until(lambda: watcher.out.read_text().count("created") == 2)
        imap.remove("a")
        until(lambda: "deleted" in watcher.out.read_text())
        imap.line.hang_up()
        imap.put("c", "Plums")
        until(lambda: watcher.out.read_text().count("created") == 3)


def test_folders_that_do_not_idle_are_looked_at(imap):
    imap.configure(poll_seconds=0.1)
    imap.put("Old/a", "Apples")
    hints = queue.SimpleQueue()
    events = imap.connector.subscribe(imap.url, lambda *hint: hints.put(hint))
    imap.put("Old/b", "Pears")
    uri, *kind = hints.get(timeout=60)
    events.close()
    assert (uri.endswith("-2.eml"), kind) == (True, [False, False])
    until(lambda: not imap.line.is_in_use)
