"""A workspace that cannot work where it lies says why, and one that can only be read is read."""

import gzip
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace, system
from tests.support import COMMAND, ROOT, UNPRIVILEGED, Folder, cli, lines, require


def refusal(location):
    with pytest.raises(KontextualError) as caught:
        Workspace(location)
    assert caught.value.diagnostic.code == "workspace.unsuitable"
    return f"{caught.value} {caught.value.diagnostic.hint}"


def make_read_only(folder):
    for path in [*Path(folder).rglob("*"), Path(folder)]:
        path.chmod(0o500 if path.is_dir() else 0o400)


@pytest.mark.parametrize("left_out", [["-wal", "-shm"], ["-shm"], []], ids=str)
@pytest.mark.slow
def test_a_read_only_snapshot_is_listed_and_exported(share, left_out):
    share.fill(3)
    with Workspace() as workspace:
        workspace.ingest(share)
        if "-wal" in left_out:
            workspace.close()
        skip = shutil.ignore_patterns(*(f"*{end}" for end in left_out))
        shutil.copytree(".kontextual", "snapshot", ignore=skip)
    make_read_only("snapshot")
    there = {"prefix": UNPRIVILEGED, "env": os.environ | {"KONTEXTUAL_WORKSPACE": "snapshot"}}
    assert len(lines("list", "--json", **there)) == len(lines("export", **there)) == 3
    cli("status", **there), cli("verify", **there), cli("show", share / "0.txt", **there)
    assert "workspace.read_only" in cli("ingest", share, status=1, **there).stderr


def test_a_read_only_workspace_of_an_older_release_is_read_and_left_as_it_is():
    recorded = gzip.decompress((ROOT / "tests/releases/1-sqlite.db.gz").read_bytes())
    ledger = Folder(Path(".kontextual")).write("ledger.db", recorded)
    make_read_only(".kontextual")
    scratch = Folder(Path("scratch").absolute()).path
    assert lines("export", prefix=UNPRIVILEGED, env=os.environ | {"TMPDIR": str(scratch)})
    assert ledger.read_bytes() == recorded and not list(scratch.iterdir())


def test_a_full_folder_for_temporary_files_is_not_called_a_full_workspace(share):
    share.write("a.txt", "apples")
    cli("ingest", share)
    ledger = sqlite3.connect(".kontextual/ledger.db")  # It must be too large to compact in memory.
    ledger.execute("CREATE TABLE ballast AS SELECT zeroblob(100000000)")
    ledger.close()
    script = 'mount -t tmpfs -o size=64k none "$TMPDIR" && exec "$@"'
    cramped = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh"]
    env = os.environ | {"TMPDIR": str(Folder(Path("scratch").absolute()).path)}
    require(subprocess.run([*cramped, "true"], env=env).returncode == 0, "Nothing can be mounted.")
    done = subprocess.run([*cramped, *COMMAND, "prune"], env=env, capture_output=True, text=True)
    assert "workspace.temporary_full" in done.stderr and env["TMPDIR"] in done.stderr


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert "3.35 is needed" in refusal("ledger") and not Path("ledger").exists()


def test_a_network_file_system_is_warned_of(monkeypatch, caplog):
    assert system.files.file_system_of("/proc/self") == "proc"
    monkeypatch.setattr(system.files, "file_system_of", lambda _: "nfs4")
    Workspace().close()
    assert "network file system (nfs4)" in caplog.text and "local disk" in caplog.text


def test_a_database_that_is_not_utf_8_is_refused(postgres):
    postgres.sql("postgres", "CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    assert "ENCODING 'UTF8'" in refusal(postgres.new_database().rpartition("/")[0] + "/latin")


def test_a_role_that_owns_the_schema_needs_no_right_to_create_one(postgres, share):
    database = postgres.new_database()
    postgres.sql(database, "CREATE ROLE modest LOGIN")
    url = database.replace("tester@", "modest@")
    assert "CREATE SCHEMA kontextual AUTHORIZATION" in refusal(url)
    postgres.sql(database, "CREATE SCHEMA kontextual AUTHORIZATION modest")
    share.fill(1)
    with Workspace(url) as workspace:
        assert workspace.ingest(share).state == "completed"
