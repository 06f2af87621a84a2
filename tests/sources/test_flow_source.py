"""The flow source `connector`, on a real mailbox and on a connector whose cursors end."""

import json
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

import pytest

from kontextual import ConnectorInfo, Cursor, Delta, Flow, Item, KontextualError, Workspace
from tests.flows.support import records_in
from tests.sources.test_imap import renumber
from tests.support import background, cli, exported, killed_at, replay, until

OUT = {"type": "jsonl", "path": "out"}


def following(url, sink=OUT):
    return Flow("mail", {"type": "connector", "path": url}, sink)


def declare(imap):
    with open("kontextual.toml", "a") as config:
        source = f"{{ type = 'connector', path = '{imap.url}', poll_seconds = 0.1 }}"
        config.write(f"[flows.mail]\nsource = {source}\nsink = {{ type = 'jsonl', path = 'out' }}")


def operations():
    return [record["op"] for record in records_in("out")]


def is_in_step(workspace):
    return replay(records_in("out")) == exported(workspace)


def test_arrivals_and_removals_each_reach_the_sink_once(imap, location, monkeypatch):
    from kontextual_plugins.connectors.network import imap_changes

    monkeypatch.setattr(imap_changes, "BATCH_MESSAGES", 2)
    message = EmailMessage(SMTP)
    message.set_content("Attached.")
    message.add_attachment("Quinces", filename="list.txt")
    imap.put("a", "Apples"), imap.put("b", "Pears"), imap.append("Old/c", message.as_bytes())
    flow = following(imap.url)
    with Workspace(location, config="kontextual.toml", workers=1) as workspace:
        assert workspace.flows.status(flow).lag == 3
        assert workspace.flows.run(flow).state == "completed"
        assert operations() == ["upsert"] * 4
        for name in ("a", "Old/c", "b"):
            imap.remove(name)
            workspace.flows.run(flow)
            assert is_in_step(workspace)
        workspace.flows.run(flow)
        assert operations() == ["upsert"] * 4 + ["delete"] * 4
        status = workspace.flows.status(flow)
    assert (status.lag, status.revision, status.position.format) == (0, 5, "imap-folders")


def test_the_catalog_can_be_its_sink(imap):
    imap.put("a", "Apples"), imap.put("b", "Pears")
    flow = following(imap.url, {"type": "catalog"})
    with imap.workspace() as workspace:
        workspace.flows.run(flow)
        imap.remove("a"), imap.put("c", "Plums")
        workspace.flows.run(flow)
        assert imap.texts(workspace) == ["Pears", "Plums"]


def test_what_another_job_ingested_or_deleted_first_still_reaches_the_sink(imap):
    imap.put("a", "Apples"), imap.put("b", "Pears")
    with imap.workspace() as workspace:
        workspace.flows.run(following(imap.url))
        imap.remove("a"), imap.put("c", "Plums")
        workspace.ingest(imap.url)
        workspace.flows.run(following(imap.url))
        assert is_in_step(workspace) and len(operations()) == 4


def test_a_renumbered_or_deleted_folder_is_followed(dovecot, imap):
    imap.put("a", "Apples"), imap.put("Old/b", "Pears")
    with imap.workspace() as workspace:
        workspace.flows.run(following(imap.url))
        renumber(dovecot, imap)
        imap.client.delete_folder("Old")
        assert workspace.flows.run(following(imap.url)).state == "completed"
        assert is_in_step(workspace) and imap.texts(workspace) == ["Apples"]


def test_it_does_not_pass_a_message_that_it_could_not_read(imap):
    imap.put("a", "Apples\n" * 100_000)
    with open("kontextual.toml", "a") as config:
        config.write("[ingest]\nattempts = 1")
    with imap.workspace() as workspace:
        imap.line.cuts = [100_000]
        assert workspace.flows.run(following(imap.url)).state == "failed"
        assert (operations(), workspace.flows.status("mail").position) == ([], None)
        workspace.flows.run(following(imap.url))
        assert operations() == ["upsert"]


def test_a_folder_that_cannot_be_opened_is_reported_after_the_rest(dovecot, imap):
    imap.put("Closed/a", "Apples"), imap.put("Open/b", "Pears")
    folder = dovecot.home / "mail" / imap.url.split("/")[2].rpartition("@")[0] / ".Closed"
    folder.chmod(0)
    with imap.workspace() as workspace:
        job = workspace.flows.run(following(imap.url))
        assert "Closed could not be listed" in job.diagnostics[0].message
        assert imap.texts(workspace) == ["Pears"]
        folder.chmod(0o700)
        workspace.flows.run(following(imap.url))
        assert is_in_step(workspace) and len(operations()) == 2


@pytest.mark.parametrize(
    "point", ["before ledger.queries.catalog:publish 1", "before ledger.queries.flows:advance 1"]
)
def test_a_killed_batch_is_delivered_once(imap, point):
    imap.put("a", "Apples"), imap.put("b", "Pears")
    declare(imap)
    cli("flow", "run", "mail")
    imap.remove("a"), imap.put("c", "Plums")
    killed_at(point, "flow", "run", "mail")
    cli("flow", "run", "mail")
    assert sorted(operations()) == ["delete", "upsert", "upsert", "upsert"]


def test_following_outlasts_a_cut(imap):
    imap.put("a", "Apples")
    declare(imap)
    with background("flow", "run", "mail", "--follow"):
        until(lambda: len(operations()) == 1)
        imap.line.cuts = [0] * 3
        until(lambda: not imap.line.cuts)
        imap.put("b", "Pears")
        until(lambda: len(operations()) == 2)


class Scripted:
    """Its files are those of `files.json`, and it answers each cursor from `deltas`."""

    info = ConnectorInfo(name="scripted-source", version="1", schemes=("script",))

    def __init__(self, **deltas):
        self.deltas = deltas

    def list(self, scan):
        return [item(name) for name in json.loads(Path("files.json").read_text())]

    def read(self, item, limit):
        return item.uri.encode(), item

    def changes(self, scan, cursor):
        return self.deltas[cursor.token if cursor else "start"]


def item(name):
    return Item(f"script://all/{name}.txt", "1", len(f"script://all/{name}.txt"))


def delta(token, names="", *, life=None, format="pages", **more):
    expires = None if life is None else datetime.now(UTC) + timedelta(hours=life)
    return Delta(cursor=Cursor(token, format, 1, expires), items=[*map(item, names)], **more)


def run(connector, files, restart=False):
    Path("files.json").write_text(json.dumps(list(files)))
    flow = following("script://all")
    with Workspace(plugins=[connector], workers=1) as workspace:
        if restart:
            workspace.flows.migrate(flow, restart=True)
        job = workspace.flows.run(flow)
        assert is_in_step(workspace)
        return [found.code for found in job.diagnostics], workspace.flows.status(flow)


def test_an_exhausted_source_is_not_asked_again():
    pages = {"start": delta("x", "a", more=True), "x": delta("y", more=True), "y": delta(None, "b")}
    faults, status = run(Scripted(**pages), "abc")
    assert (faults, status.position.token, status.lag, len(operations())) == ([], None, 0, 2)
    assert run(Scripted(), "abc")[0] == []


def test_a_cursor_is_renewed_only_once_it_has_aged():
    start = delta("x", "a", life=1)
    assert run(Scripted(start=start, x=delta("y", life=1.1)), "a")[1].revision == 1
    assert run(Scripted(x=delta("y", life=3), y=delta("z", life=3)), "a")[1].revision == 2


def test_an_expired_cursor_stops_the_flow_and_a_restart_finds_what_went_meanwhile():
    assert run(Scripted(start=delta("x", "ab", life=-1)), "ab")[0] == ["source.cursor_expired"]
    assert run(Scripted(start=delta("y", "b"), y=delta("y")), "b", restart=True)[0] == []
    assert len(replay(records_in("out"))) == 1


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (delta("y", "b", format="other"), "flow.conflict"),
        (delta("y" * 16_380, "b"), "source.unavailable"),
        (delta("y", removed=["script://elsewhere/a.txt"]), "source.unavailable"),
        ([item("b")], "source.unavailable"),
    ],
)
def test_a_wrong_answer_stops_the_flow_before_the_sink_sees_it(answer, code):
    assert run(Scripted(start=delta("x", "a"), x=answer), "ab")[0] == [code]
    assert operations() == ["upsert"]


def test_a_removal_that_the_listing_denies_deletes_nothing():
    removal = delta("y", removed=[item("a").uri, item("b").uri])
    run(Scripted(start=delta("x", "ab"), x=delta("x")), "ab")
    run(Scripted(x=removal, y=delta("y")), "a")
    assert operations() == ["upsert", "upsert", "delete"]


def test_a_source_without_changes_or_with_a_password_is_refused(workspace, share, imap):
    with pytest.raises(KontextualError, match="gives no `changes`"):
        workspace.flows.check(following(str(share.path)))
    with pytest.raises(KontextualError, match=r"password|secret"):
        workspace.flows.check(following(imap.url.replace(".org@", ".org:hun/ter2@")))
