"""Any series of changes and scans leaves the workspace true to the disk."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from kontextual import Workspace
from tests.support import Folder, exported, fed, replay, zipped

NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "sub/a.txt", "sub/d.txt"])
TEXTS = st.sampled_from(["Apples", "Grapes", "Plums", "Quinces"])


class Share(RuleBasedStateMachine):
    def __init__(self, identity):
        super().__init__()
        self.identity = identity
        self.share = Folder(Path(tempfile.mkdtemp(dir=".")).resolve())
        self.workspace = Workspace.in_memory(workers=1)
        self.members = {}
        self.before = {}
        self.cursor = 0
        self.records = []

    def teardown(self):
        try:
            self.scan()
        finally:
            self.workspace.close()

    @rule(name=NAMES, text=TEXTS)
    def create_or_edit(self, name, text):
        self.share.write(name, text)

    @rule(name=NAMES, other=NAMES, keep=st.booleans())
    def move_or_copy(self, name, other, keep):
        if (self.share / name).exists() and name != other:
            (self.share / other).parent.mkdir(exist_ok=True)
            (shutil.copy if keep else shutil.move)(self.share / name, self.share / other)

    @rule(name=NAMES)
    def corrupt(self, name):
        self.share.write(name, "")

    @rule(name=NAMES)
    def delete(self, name):
        (self.share / name).unlink(missing_ok=True)

    @rule(members=st.dictionaries(st.sampled_from(["m.txt", "n.txt"]), TEXTS))
    def pack(self, members):
        self.members = {f"box.zip!/{name}": text for name, text in members.items()}
        self.share.write("box.zip", zipped(members))
        if not members:
            (self.share / "box.zip").unlink()

    @rule(deleted=st.booleans())
    def prune(self, deleted):
        self.workspace.prune(older_than=0, deleted=deleted)

    @rule()
    def scan(self):
        workspace, share = self.workspace, self.share
        job = workspace.ingest(share, identity=self.identity, allow_deletes=True)
        files = {share.name(path.as_uri()): path.read_text() for path in share.path.rglob("*.txt")}
        counted = job.counts.succeeded + job.counts.skipped + job.counts.quarantined
        assert counted == len(files) + bool(self.members)
        disk = files | self.members

        held = {
            share.name(source.uri): asset
            for asset in workspace.assets()
            for source in asset.sources
            if not source.uri.endswith(".zip")
        }
        fresh = {name: asset for name, asset in held.items() if not asset.stale}
        assert {n: a.document.text for n, a in fresh.items()} == {
            n: t for n, t in disk.items() if t
        }
        for name in held.keys() - fresh.keys():
            assert (disk[name], held[name].document) == ("", self.before[name].document)
        if self.identity == "content-digest":
            assert len({a.asset_id for a in fresh.values()}) == len(
                set(filter(None, disk.values()))
            )
        else:
            for name, old in self.before.items():
                if name in disk:
                    version = old.version + (old.document != held[name].document)
                    assert (held[name].asset_id, held[name].version) == (old.asset_id, version)
        self.before = held

        self.records += fed(workspace, self.cursor)
        self.cursor = workspace.status().cursor
        assert replay(self.records) == replay(fed(workspace)) == exported(workspace)
        assert workspace.verify() == []


@pytest.mark.parametrize("identity", ["source-location", "content-digest"])
def test_the_workspace_stays_true_to_the_disk(identity):
    limits = settings(max_examples=20, stateful_step_count=60)
    run_state_machine_as_test(lambda: Share(identity), settings=limits)
