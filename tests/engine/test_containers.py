"""Containers that are listed like folders, and what all containers promise of their members."""

import io
import os
import random
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from kontextual import Flow, Workspace, decode_path
from kontextual.workers.containers import LARGE
from tests.flows.support import records_in
from tests.formats.fixtures.mail.pst import pst
from tests.support import (
    SCRIPTED,
    cli,
    codes,
    counts,
    exported,
    fed,
    killed_at,
    parsed,
    replay,
    zipped,
)

# No extractor reads this, and nothing compresses it.
BALLAST = {"ballast.bin": random.Random(1).randbytes(LARGE)}


def tarred(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            data = content.encode() if isinstance(content, str) else content
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def message(body, subject="Rota", more=""):
    head = f"From: ann@example.org\nSubject: {subject}\nMessage-ID: <{body}@example.org>\n{more}"
    return f"From ann Mon Jan  5 10:00:00 2026\n{head}\n{body}\n\n"


def mailbox(*messages, large=True):
    return "".join(messages) + message("ballast", "Ballast") + ("-" * 70 + "\n") * 15_000 * large


def ids(workspace):
    """Each message's asset, by its body."""
    letters = (a for a in workspace.assets() if "Rota" in a.uri)
    return {asset.document.text.split()[-1]: asset.asset_id for asset in letters}


def changes(workspace, since):
    return sorted((c.op, c.uri.rpartition("/")[2]) for c in workspace.changes(since))


def stale(workspace):
    return {asset.uri.rpartition("/")[2] for asset in workspace.assets() if asset.stale}


PACKERS = {"box.zip": zipped, "box.tar": tarred, "box.tgz": lambda members: tarred(members, "w:gz")}


@pytest.mark.parametrize("name", PACKERS)
def test_only_the_members_that_changed_are_read(workspace, share, name):
    members = {"a.act": "one", "b.act": "two", "c.act": "six", **BALLAST}
    share.write(name, PACKERS[name](members))
    job = workspace.ingest(share, max_size=LARGE)  # It bounds each member.
    assert (counts(job), job.members.succeeded, job.members.skipped) == ({"succeeded": 1}, 3, 1)
    assert counts(workspace.ingest(share, max_size=LARGE)) == {"skipped": 1}

    cursor = workspace.status().cursor
    share.write(name, PACKERS[name]({"b.act": "ten", "c.act": "six", **BALLAST}))
    workspace.ingest(share, max_size=LARGE)
    assert sorted(parsed()) == ["one", "six", "ten", "two"]
    assert changes(workspace, cursor) == [
        ("delete", "a.act"),
        ("upsert", "b.act"),
        ("upsert", name),
    ]
    assert workspace.original(f"{share / name}!/b.act") == b"ten"


def test_listed_members_live_and_die_with_their_container(anywhere, share):
    members = {"a.txt": "One", "bad.act": "segfault", "in.zip": zipped({"deep.txt": "Deep"})}
    path = share.write("box.zip", zipped(members | BALLAST))
    job = anywhere.ingest(share)
    assert (job.state, job.members.succeeded, job.members.failed) == ("completed", 3, 1)
    assert codes(anywhere, job) == {"box.zip": ("succeeded", "extraction.member_failed")}
    deep = anywhere.asset(share / "box.zip!/in.zip!/deep.txt")
    assert anywhere.asset(deep.parent_id).parent_id == anywhere.asset(path).asset_id

    path.chmod(0o600)
    anywhere.ingest(share)
    assert {asset.permissions.mode for asset in anywhere.assets()} == {"0600"}
    assert parsed() == ["segfault"]

    share.write("box.zip", zipped(members)[:36])
    anywhere.ingest(share)
    assert stale(anywhere) == {"box.zip", "a.txt", "in.zip", "deep.txt"}

    share.write("box.zip", zipped({"a.txt": "One"} | BALLAST))
    anywhere.ingest(share)
    assert (set(share.texts(anywhere)), stale(anywhere)) == ({"box.zip", "box.zip!/a.txt"}, set())
    assert replay(fed(anywhere)) == exported(anywhere)

    path.unlink()
    anywhere.ingest(share, allow_deletes=True)
    assert (list(anywhere.assets()), anywhere.verify()) == ([], [])


@pytest.mark.parametrize("ballast", [{}, BALLAST], ids=["small", "large"])
@pytest.mark.parametrize("name", PACKERS)
def test_members_beyond_a_cut_are_kept_as_stale(workspace, share, name, ballast):
    noise = random.Random(2).randbytes(40_000)
    data = PACKERS[name]({"a.txt": "One", **ballast, "x.bin": noise, "z.txt": "Last"})
    share.write(name, data)
    workspace.ingest(share)
    before = workspace.asset(f"{share / name}!/z.txt")

    share.write(name, data[:-30_000])
    assert workspace.ingest(share).counts.succeeded == 1
    assert stale(workspace) == {"z.txt"}
    assert counts(workspace.ingest(share)) == {"skipped": 1}

    share.write(name, data)
    workspace.ingest(share)
    assert workspace.asset(f"{share / name}!/z.txt") == before


@pytest.mark.parametrize("large", [False, True], ids=["small", "large"])
def test_a_message_keeps_its_id_when_those_before_it_go(anywhere, share, large):
    share.write("in.mbox", mailbox(*map(message, "abc"), large=large))
    anywhere.ingest(share)
    before, cursor = ids(anywhere), anywhere.status().cursor
    share.write("in.mbox", mailbox(*map(message, "bc"), large=large))
    anywhere.ingest(share)
    assert ids(anywhere) == {"b": before["b"], "c": before["c"]}
    assert changes(anywhere, cursor) == [("delete", "Rota.eml"), ("upsert", "in.mbox")]


def test_a_message_keeps_its_id_as_the_mailbox_grows_large_and_it_is_marked_as_read(
    workspace, share
):
    share.write("Inbox", mailbox(*map(message, "abc"), large=False))
    workspace.ingest(share)
    before = ids(workspace)
    share.write("Inbox", mailbox(*map(message, "bc")))
    workspace.ingest(share)
    share.write("Inbox", mailbox(message("c", more="Status: RO\n"), message("d")))
    workspace.ingest(share)
    after = ids(workspace)
    assert (set(after), after["c"]) == ({"c", "d"}, before["c"])
    assert after["d"] not in before.values()


def test_an_appended_message_gives_two_changes_and_names_do_not_depend_on_the_table(share):
    subjects = ["=?utf-8?q?=C3=84pfel?=", "Long\n and folded", "Grüße", ""]
    messages = [message(n, f"{subjects[n % 4]} {n % 500}") for n in range(2100)]
    path = share.write("in.mbox", mailbox(*messages))
    with Workspace("ws", workers=1) as workspace:
        workspace.ingest(share)
        letters = [asset for asset in workspace.assets() if asset.parent_id]
        assert len(letters) == 2101
        for letter in letters:
            name = decode_path(letter.uri.partition("!/")[2].partition(";")[0])
            assert name == letter.document.fields["subject"] + ".eml"
        document, cursor = workspace.asset(path).document, workspace.status().cursor
        assert (document.tables[0].row_count, document.fields["messages"]) == (1000, 2101)
        with path.open("a") as file:
            file.write(message("new"))
        job = workspace.ingest(share)
        assert (job.members.succeeded, job.members.skipped) == (1, 2101)
        assert changes(workspace, cursor) == [("upsert", "Rota.eml"), ("upsert", "in.mbox")]


def test_a_large_pst_is_listed(workspace, share):
    pytest.importorskip("pypff")
    items = [({0x001A: "IPM.Note", 0x0037: "Rota", 0x1000: body}, None) for body in "ab"]
    share.write("old.pst", pst("Inbox", items) + bytes(LARGE))
    assert workspace.ingest(share, max_size=LARGE).members.succeeded == 2
    share.write("old.pst", pst("Inbox", items) + bytes(LARGE + 512))
    assert workspace.ingest(share, max_size=LARGE).members.skipped == 2
    assert set(ids(workspace)) == {"a", "b"}


@pytest.mark.parametrize(
    "point",
    [
        "after ingest.containers:queue_members",
        "before ledger.queries.catalog:publish 2",
        "after ingest.containers:seal",
    ],
)
@pytest.mark.slow
def test_a_killed_ingest_goes_on(durable, share, point):
    share.write("in.mbox", mailbox(*map(message, range(100))))
    killed_at(point, "ingest", share, "--workers", "1")
    cli("ingest", share, "--workers", "1")
    with Workspace(durable) as workspace:
        assert len(ids(workspace)) == 100
        assert (len(list(workspace.changes())), workspace.verify()) == (102, [])
        assert counts(workspace.ingest(share)) == {"skipped": 1}


def test_members_that_a_canceled_job_left_are_read_by_the_next(share):
    share.write("in.mbox", mailbox(*map(message, "abc")))
    killed_at("before ledger.queries.catalog:publish 2", "ingest", share)
    with Workspace(".kontextual", workers=1) as workspace:
        workspace.cancel(workspace.jobs()[0].job_id)
        assert ids(workspace) == {}
        workspace.ingest(share)
        assert set(ids(workspace)) == set("abc")


def test_a_mailbox_that_is_compacted_after_its_listing_is_not_misread(share):
    share.write("in.mbox", mailbox(*map(message, "abc")))
    killed_at("before ledger.queries.catalog:publish 2", "ingest", share)
    share.write("in.mbox", mailbox(*map(message, "bc")))
    with Workspace(".kontextual", workers=1) as workspace:
        workspace.work()
        assert ids(workspace) == {}
        workspace.ingest(share)
        assert (set(ids(workspace)), workspace.status().problems) == (set("bc"), ())


def test_bombs_are_refused(workspace, share):
    with zipfile.ZipFile(share / "declared.zip", "w") as archive:
        archive.writestr("ballast.bin", BALLAST["ballast.bin"])
        archive.writestr("a.act", "never")
        archive.getinfo("a.act").file_size = 2**31
    share.write("many.zip", zipped({f"{n}.act": "never" for n in range(30)} | BALLAST))
    inner = {f"{n}.zip": zipped({f"{m}.txt": f"{n} {m}" for m in range(9)}) for n in range(15)}
    share.write("wide.zip", zipped(inner | BALLAST))
    share.write(
        "deep.zip", zipped({"1.zip": zipped({"2.zip": zipped({"a.act": "never"})})} | BALLAST)
    )
    assert codes(workspace, workspace.ingest(share, max_members=20, max_depth=2)) == {
        "declared.zip": ("failed", "source.too_large"),
        "many.zip": ("failed", "source.too_large"),
        "wide.zip": ("succeeded", "extraction.member_failed"),
        "deep.zip": ("succeeded", "extraction.member_failed"),
    }
    assert parsed() == []
    assert sum(name.endswith(".txt") for name in share.texts(workspace)) == 18


def test_a_bad_member_is_tried_again_alone(workspace, share):
    share.write("box.zip", zipped({"a.act": "good", "b.act": "corrupt", **BALLAST}))
    workspace.ingest(share)
    cli("jobs", "retry", "--code", "extraction.corrupt", "--plugin", SCRIPTED, status=None)
    assert sorted(parsed()) == ["corrupt", "corrupt", "good"]


def test_a_container_is_followed_by_its_content(anywhere, share):
    path = share.write("in.mbox", mailbox(*map(message, "ab")))
    anywhere.ingest(share, identity="content-digest")
    before = ids(anywhere)
    path = path.rename(share / "old.mbox")
    assert anywhere.ingest(share).counts.moved == 1
    assert ids(anywhere) == before
    share.write("copy.mbox", path.read_bytes())
    anywhere.ingest(share)
    share.write("copy.mbox", mailbox(*map(message, "abc")))
    anywhere.ingest(share)
    assert ids(anywhere).items() > before.items()
    for copy in (copy for asset in anywhere.assets() for copy in asset.sources if copy.parent_id):
        assert anywhere.asset(copy.parent_id).uri == copy.uri.partition("!/")[0]
    assert anywhere.verify() == []


def test_an_erased_member_stays_out(workspace, share):
    share.write("in.mbox", mailbox(*map(message, "ab")))
    workspace.ingest(share)
    workspace.erase(share / "in.mbox!/Rota.eml")
    share.write("in.mbox", mailbox(*map(message, "abc")))
    workspace.ingest(share, force=True)
    assert (set(ids(workspace)), workspace.verify()) == (set("bc"), [])


def test_a_flow_takes_a_container_with_its_members(workspace, share):
    share.write("in.mbox", mailbox(*map(message, "ab")))
    sink = {"type": "jsonl", "path": "out"}
    flow = Flow("drop", {"type": "inbox", "path": share, "settle_seconds": 0}, sink)
    assert counts(workspace.flows.run(flow)) == {"succeeded": 1}
    assert len(records_in("out")) == 4


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
@pytest.mark.parametrize("folder", ["", ".Sent/"])
def test_a_message_in_a_maildir_keeps_its_asset(workspace, share, folder, identity):
    for part in ("cur", "new", "tmp"):
        os.makedirs(share / part)
        os.makedirs(share / f"{folder}{part}", exist_ok=True)
    name = "1767607200.M1P2.mail.example.pl"
    path = share.write(f"{folder}new/{name}", "Subject: Rota\n\nCox")
    share.write(f"{folder}tmp/1767607201.M2P2.host", "Subject: Ha")
    workspace.ingest(share, identity=identity)
    [before] = workspace.assets()
    assert before.document.media_type == "message/rfc822"
    for flags in ("S", "RS"):
        path = path.rename(share / f"{folder}cur/{name}:2,{flags}")
        assert counts(workspace.ingest(share)).keys() - {"skipped", "succeeded"} == {"moved"}
    [after] = workspace.assets()
    assert (after.asset_id, after.version) == (before.asset_id, 1)
    path.unlink()
    workspace.ingest(share, allow_deletes=True)
    assert list(workspace.assets()) == []


def test_small_archives_that_unpack_to_much_do_not_pile_up(share):
    for number in range(24):
        with zipfile.ZipFile(share / f"{number}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for member in range(5):
                archive.writestr(f"{member}.bin", bytes([1, number, member]).ljust(LARGE, b"\0"))
    with Workspace("ws", workers=1) as workspace:
        workspace.ingest(share / "0.zip")
        tracemalloc.start()
        try:
            job = workspace.ingest(share)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert counts(job) == {"succeeded": 23, "skipped": 1}
    assert peak < 28 * LARGE


FAILING = """
import io, os
from kontextual import ConnectorInfo, hookimpl
from kontextual_plugins.connectors.local import LocalFiles

class Stream(io.FileIO):
    def read(self, size):
        # The checksum reads in larger steps, and the directory lies at the end.
        if os.path.exists("cut") and size < 2**20 and 0 < self.tell() < 2**21:
            raise ConnectionResetError("The server hung up")
        return super().read(size)

class Failing(LocalFiles):
    info = ConnectorInfo(name="failing", version="1", schemes=("file",), capabilities=("selects",))

    def open(self, item):
        return Stream(item.uri.removeprefix("file://"))

@hookimpl
def kontextual_connectors():
    return [Failing()]
"""


def test_a_cut_connection_is_not_taken_for_damage(share):
    Path("failing.py").write_text(FAILING)
    Path("cut").touch()
    share.write("box.zip", zipped({**BALLAST, "a.txt": "One", "more.bin": bytes(2 * LARGE)}))
    with Workspace("ws", plugins=["failing.py"], workers=1) as workspace:
        workspace.ingest(share, attempts=1)
        assert set(workspace.status().causes) == {"source.unavailable"}
        Path("cut").unlink()
        workspace.ingest(share)
        assert share.texts(workspace)["box.zip!/a.txt"] == "One"


def test_a_locked_member_is_read_once_its_password_is_given(workspace, share):
    pyzipper = pytest.importorskip("pyzipper")
    with pyzipper.AESZipFile(share / "box.zip", "w", encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(b"cox")
        for name, content in {"a.txt": "One", **BALLAST}.items():
            archive.writestr(name, content)
    workspace.ingest(share)
    assert workspace.status().causes == {"extraction.encrypted": 2}
    assert counts(workspace.ingest(share)) == {"skipped": 1}
    Path("passwords").write_text("cox\n")
    workspace.ingest(share, password_file="passwords")
    assert share.texts(workspace)["box.zip!/a.txt"] == "One"
