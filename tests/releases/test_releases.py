"""What any release stored opens whole."""

import gzip
import json
from pathlib import Path

import pytest

from kontextual import Workspace
from kontextual.ledger.schema import MIGRATIONS
from tests.releases.record import HERE, contents
from tests.support import Folder


def narrowed(found, recorded):
    """What was found, without the keys that later releases have added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: narrowed(found[key], recorded[key]) for key in found.keys() & recorded.keys()}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(narrowed, found, recorded))
    return found


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_recorded_workspace_opens_whole_and_goes_on(request, share, version, store):
    def recorded(suffix):
        return gzip.decompress((HERE / f"{version}-{store}.{suffix}.gz").read_bytes())

    if store == "sqlite":
        location = Folder(Path("old")).path
        (location / "ledger.db").write_bytes(recorded("db"))
    else:
        postgres = request.getfixturevalue("postgres")
        location = postgres.new_database()
        postgres.sql(location, recorded("sql").decode())
    expected = json.loads(recorded("json"))
    with Workspace(location) as workspace:
        assert narrowed(contents(workspace), expected) == expected
        assert workspace.verify() == []
        assert workspace.flows.diff("index") == []
        share.write("new.txt", "New")
        assert workspace.ingest(share).state == "completed"
        assert len(list(workspace.changes())) == len(expected["changes"]) + 1
