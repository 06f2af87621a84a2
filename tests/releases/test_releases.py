"""What any release stored opens whole."""

import gzip
import json
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace
from tests.flows.support import rows_in
from tests.releases.record import HERE, contents
from tests.support import Folder, exported, require


def narrowed(found, recorded):
    """What was found, without the keys that later releases have added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: narrowed(found[key], recorded[key]) for key in found.keys() & recorded.keys()}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(narrowed, found, recorded))
    return found


def recorded(version, store, suffix):
    return gzip.decompress((HERE / f"{version}-{store}.{suffix}.gz").read_bytes())


def restored(request, version, store, folder):
    if store == "sqlite":
        return Folder(folder).write("ledger.db", recorded(version, store, "db")).parent
    postgres = request.getfixturevalue("postgres")
    location = postgres.new_database()
    postgres.sql(location, recorded(version, store, "sql").decode())
    return location


@pytest.fixture(params=["sqlite", "postgresql"], scope="module")
def first_release(request, tmp_path_factory):
    with Workspace(restored(request, 1, request.param, tmp_path_factory.mktemp("old"))) as opened:
        yield opened


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
@pytest.mark.parametrize("version", [int(path.name.split("-")[0]) for path in HERE.glob("*.db.gz")])
def test_a_recorded_workspace_opens_whole_and_goes_on(request, share, version, store):
    location = restored(request, version, store, Path("old"))
    expected = json.loads(recorded(version, store, "json"))
    with Workspace(location) as workspace:
        assert narrowed(contents(workspace), expected) == expected
        assert workspace.verify() == []
        assert workspace.flows.diff("index") == []
        share.write("new.txt", "New")
        assert workspace.ingest(share).state == "completed"
        assert len(list(workspace.changes())) == len(expected["changes"]) + 1


@pytest.mark.parametrize(("saved", "replaced"), [("old", "new"), ("new", "old"), ("old", "none")])
def test_a_backup_replaces_a_workspace_that_another_release_made(request, share, saved, replaced):
    restored(request, 1, "sqlite", Path("old"))
    with Workspace("new") as workspace:
        workspace.ingest(share.write("new.txt", "New"))
    with Workspace(saved) as workspace:
        workspace.backup("backup")
        expected = exported(workspace)
    Workspace.restore("backup", replaced, replace=True)
    with Workspace(replaced) as workspace:
        assert exported(workspace) == expected and workspace.verify() == []


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_flows_that_the_first_release_left_in_doubt_deliver_each_change_once(request, store):
    require(Path("/proc/self/cwd").exists(), "The recorded flows find their sink through /proc.")
    location = restored(request, "under-way/1", store, Path("old"))
    Path("sink.db").write_bytes(recorded("under-way/1", f"{store}-sink", "db"))
    with Workspace(location, config=HERE / "under-way/kontextual.toml") as workspace:
        for name in ("unsent", "unacknowledged"):
            assert [d.code for d in workspace.flows.status(name).unresolved] == ["flow.reconciling"]
            assert workspace.flows.run(name).state == "completed"
            status = workspace.flows.status(name)
            assert (status.revision, status.lag, status.unresolved) == (3, 0, ())
            texts = rows_in("sqlite:///sink.db", f"SELECT text FROM {name}_documents ORDER BY 1")
            assert texts == [(f"File {number}.txt",) for number in range(6)]
            receipts = f"SELECT sequence FROM {name}_receipts ORDER BY 1"
            assert rows_in("sqlite:///sink.db", receipts) == [(1,), (2,), (3,)]
        assert workspace.verify() == []
        assert workspace.retrieve("file 4.txt")[0].text == "File 4.txt"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE jobs SET state = 'lost'",
        "UPDATE jobs SET stage = 'listing' WHERE state = 'completed'",
        "UPDATE jobs SET lease = 1 WHERE state = 'completed'",
        "UPDATE jobs SET uri = NULL",
        "DELETE FROM jobs WHERE parent IS NULL",
        "DELETE FROM assets",
        "DELETE FROM extractions",
        "UPDATE assets SET uri = NULL",
        "UPDATE changes SET op = 'rename'",
        "UPDATE sources SET uri = 'file:///one'",
        "UPDATE sources SET verdict = 'failed'",
        "UPDATE sources SET deleted = 1",
    ],
)
def test_an_upgraded_workspace_refuses_what_would_break_it(first_release, statement):
    db = first_release._db
    with pytest.raises(KontextualError, match="constraint"), db.write():
        db.query(statement)


def test_an_upgraded_workspace_has_the_lists_and_shows_restricted_callers_nothing(first_release):
    workspace = first_release
    assert workspace.list_jobs(kind="ingest").items[0].state == "queued"
    [problem] = workspace.problems(code="extraction.empty").items
    assert len(workspace.list_jobs(path=problem.uri).items) == 2
    assert list(workspace.list_assets().items) == list(workspace.summaries())
    assert len(workspace.list_assets(type="text/csv").items) == 1
    assert list(workspace.assets(principals=["everyone", "user:root"])) == []


def test_an_upgraded_workspace_knows_how_many_files_each_source_has(first_release):
    workspace = first_release
    counted = sum(sum(source.files.values()) for source in workspace.sources.list())
    live = workspace._db.value("SELECT count(*) FROM sources WHERE deleted IS NULL AND member = 0")
    assert counted == live > 0
