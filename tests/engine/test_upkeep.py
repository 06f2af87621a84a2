"""explain, verify, prune and the schema's versions."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from kontextual import KontextualError, Workspace
from kontextual.ledger.migrations.script import run
from kontextual.ledger.schema import MIGRATIONS, migrate
from tests.support import cli, counts, exported, fed, replay, zipped


def tamper(statement):
    with closing(sqlite3.connect(".kontextual/ledger.db")) as connection, connection:
        connection.execute(statement)


def test_explain_answers_for_any_path(anywhere, share):
    texts = {
        "good": "A",
        "edited": "B",
        "moved": "C",
        "gone": "D",
        "bad": "corrupt",
        "spoiled": "E",
        "blank": "",
    }
    for name, text in texts.items():
        share.write(f"{name}.act", text)
    share.write("box.zip", zipped({"in.txt": "In"}))
    share.write(".hidden", "F")
    share.write("drafts/x.txt", "G")
    anywhere.ingest(share, exclude=["drafts"])
    (share / "moved.act").rename(share / "there.act")
    (share / "gone.act").unlink()
    share.write("spoiled.act", "corrupt too")
    anywhere.ingest(share, exclude=["drafts"])
    share.write("edited.act", "B2")
    share.write("new.txt", "H")

    def story(name):
        found = anywhere.explain(share / name)
        assert found.hint or found.status == "ingested"
        return found

    assert (story("good.act").status, story("good.act").on_disk) == ("ingested", "unchanged")
    assert story("good.act").versions[0].provenance.extractor == "scripted"
    assert story("edited.act").on_disk == "changed"
    assert share.name(story("moved.act").moved_to) == "there.act"
    assert (story("gone.act").status, bool(story("gone.act").deleted_at)) == ("deleted", True)
    assert (story("bad.act").status, story("blank.act").status) == ("failed", "quarantined")
    assert story("spoiled.act").stale
    assert story("box.zip!/in.txt").status == "ingested"
    assert "hidden files" in story(".hidden").reason
    assert "--exclude drafts" in story("drafts/x.txt").reason
    assert [story(name).status for name in ("new.txt", "nowhere", "../out")] == ["never_seen"] * 3
    assert story(".").status == "folder"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE extractions SET body = substr(body, 1, 30) || 'x' || substr(body, 32)",
        "UPDATE extractions SET body = NULL",
        "DELETE FROM versions",
        "DELETE FROM changes",
        "DELETE FROM assets",
        "DELETE FROM sources",
    ],
)
def test_verify_finds_damage(workspace, share, damage):
    share.fill(1)
    workspace.ingest(share)
    assert workspace.verify() == []
    tamper(damage.replace("body = substr", "body = CAST(substr").replace("32)", "32) AS BLOB)"))
    assert {found.code for found in workspace.verify()} == {"workspace.damaged"}


def test_a_file_that_is_no_database_is_named_as_damaged():
    Path(".kontextual").mkdir()
    Path(".kontextual/ledger.db").write_text("Not a database. " * 100)
    assert "is damaged" in cli("verify", status=1).stderr


def test_prune_drops_history_and_keeps_the_present(anywhere, share):
    share.write("gone.txt", "Gone")
    for text in ("One", "Two", "Three"):
        path = share.write("a.txt", text)
        anywhere.ingest(share)
    assert anywhere.search("gone")
    (share / "gone.txt").unlink()
    anywhere.ingest(share)
    before = exported(anywhere)
    assert anywhere.prune().versions == 0  # Nothing is a month old.

    pruned = anywhere.prune(keep_versions=2, older_than=0)
    assert (pruned.versions, pruned.assets, anywhere.jobs()) == (1, 0, [])
    assert [version.version for version in anywhere.history(path).versions] == [2, 3]
    assert fed(anywhere, 1)[-1]["op"] == "delete"

    assert anywhere.prune(older_than=0, deleted=True).assets == 1
    assert replay(fed(anywhere)) == exported(anywhere) == before
    with pytest.raises(KontextualError) as caught:
        fed(anywhere, 1)
    assert caught.value.diagnostic.code == "feed.cursor_pruned"
    assert (anywhere.search("gone"), anywhere.verify()) == ([], [])
    assert counts(anywhere.ingest(share)) == {"skipped": 1}


def test_a_migration_keeps_the_data_and_an_older_release_then_refuses_it(
    anywhere, share, monkeypatch
):
    share.fill(1)
    anywhere.ingest(share)
    db = anywhere._db

    def migrate_with(script):
        module = SimpleNamespace(apply=lambda db: run(db, script))
        monkeypatch.setitem(sys.modules, "kontextual.ledger.migrations.later", module)
        migrate(db, migrations=[*MIGRATIONS, "later"])

    with pytest.raises(KontextualError):  # A migration that fails leaves nothing behind.
        migrate_with("CREATE TABLE later (n INTEGER); nonsense")
    migrate_with("CREATE TABLE later (n INTEGER)")
    assert db.has_table("later") and len(exported(anywhere)) == 1
    with pytest.raises(KontextualError, match="newer release"):
        migrate(db)


def test_a_newer_workspace_is_refused_untouched(share):
    Workspace().close()
    tamper("UPDATE workspace SET schema_version = 99")
    before = {path: path.read_bytes() for path in Path(".kontextual").iterdir()}
    assert "newer release" in cli("ingest", share, status=1).stderr
    assert {path: path.read_bytes() for path in Path(".kontextual").iterdir()} == before


def test_explain_is_not_misled_by_links_or_by_a_folder_that_has_gone(workspace, share):
    share.write("old/a.txt", "Apples")
    (share / "link").symlink_to("nowhere")
    workspace.ingest(share)
    (share / "old").rename(share / "new")
    workspace.ingest(share)
    assert workspace.explain(share / "link").on_disk is None
    assert "deleted or moved" in workspace.explain(share / "old").reason
