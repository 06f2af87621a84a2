"""A backup is one moment of a live workspace, and a restore never destroys more than was asked."""

import subprocess
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace
from tests.support import SCRIPTED, WINDOWS, background, cli, exported, killed_at, lines, until


def code_of(call, *arguments, **keywords):
    with pytest.raises(KontextualError) as caught:
        call(*arguments, **keywords)
    return caught.value.diagnostic.code


@pytest.mark.slow
def test_a_backup_taken_during_an_ingest_restores_and_goes_on(durable, share):
    share.fill(5)
    share.write("slow.act", "wait go")
    with background("ingest", share, "--plugin", SCRIPTED) as ingest:
        until(
            lambda: (
                list(Path().glob("wait.*.pid")) and '"assets":5' in cli("status", "--json").stdout
            )
        )
        assert lines("backup", "saved", "--json")[0]["assets"] == 5
        Path("go").touch()
        assert ingest.wait(60) == 0
    assert WINDOWS or Path("saved").stat().st_mode & 0o777 == 0o600
    assert "--yes" in cli("restore", "saved", status=1, stdin=subprocess.DEVNULL).stderr
    assert len(lines("export")) == 6
    cli("restore", "saved", "--yes")
    assert len(lines("export")) == 5
    cli("work", "--plugin", SCRIPTED), cli("verify")
    assert len(lines("export")) == 6 and lines("search", "wait", "--json")


def test_a_cursor_of_the_lost_history_is_refused_however_far_the_new_one_goes(durable, share):
    with Workspace(durable) as workspace:
        workspace.ingest(share.write("a.txt", "Apples"))
        workspace.backup("saved")
        workspace.ingest(share.write("b.txt", "Beans"))
        assert workspace.retrieve("beans")
        kept, lost = (change.cursor for change in workspace.changes())
    Workspace.restore("saved", durable, replace=True)
    with Workspace(durable) as workspace:
        assert workspace.retrieve("beans") == []
        share.fill(3)
        workspace.ingest(share)
        assert len(list(workspace.changes(kept))) == 4
        assert code_of(list, workspace.changes(lost)) == "feed.cursor_unknown"
        assert list(workspace.changes(workspace.status().cursor)) == []
        assert workspace.retrieve("beans") and workspace.verify() == []


def test_a_damaged_backup_changes_nothing(durable, share):
    with Workspace(durable) as workspace:
        workspace.ingest(share.write("a.txt", "Apples"))
        before = exported(workspace)
        workspace.backup("good")
        assert code_of(workspace.backup, "good") == "backup.exists"
        with workspace._db.write():
            workspace._db.query("UPDATE counters SET value = 7 WHERE name = 'current assets'")
        workspace.backup("wrong")
    whole = Path("good").read_bytes()
    Path("cut").write_bytes(whole[: len(whole) // 2]), Path("text").write_text("No backup")
    for name in ("wrong", "cut", "text"):
        assert code_of(Workspace.restore, name, durable, replace=True).startswith("backup.")
    with Workspace(durable) as workspace:
        assert exported(workspace) == before
    assert not list(Path().rglob(".kontextual-draft-*"))


def test_a_ruined_ledger_can_be_replaced_and_a_new_place_needs_no_yes(share):
    cli("ingest", share.write("a.txt", "Apples")), cli("backup", "saved")
    Path(".kontextual/ledger.db").write_text("Ruined " * 999)
    cli("restore", "saved", "--yes"), cli("restore", "saved", "--workspace", "new/place")
    assert lines("export") == lines("export", "--workspace", "new/place") != []
    assert WINDOWS or Path("new/place").stat().st_mode & 0o777 == 0o700


def test_a_restore_that_is_killed_leaves_the_old_workspace(durable, share):
    cli("ingest", share.write("a.txt", "Apples")), cli("backup", "saved")
    cli("ingest", share.write("b.txt", "Beans"))
    killed_at("before ledger.queries.feed:begin_anew", "restore", "saved", "--yes")
    assert len(lines("export")) == 2
    cli("restore", "saved", "--yes")
    assert len(lines("export")) == 1


def test_a_keys_password_is_never_an_argument_of_postgresqls_tools(postgres):
    url = f"{postgres.new_database()}?sslpassword=hunter2"
    with Workspace(url) as workspace, pytest.raises(KontextualError, match="sslpassword") as caught:
        workspace.backup("ledger.bak")
    assert "hunter2" not in str(caught.value) and not Path("ledger.bak").exists()
