"""Any series of changes, scans, kills, prunes and deliveries leaves all true to the disk."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from kontextual import Flow, Workspace
from tests.support import Folder, exported, fed, killed_at, replay, zipped

NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "sub/a.txt", "sub/d.txt"])
TEXTS = st.sampled_from(["Apples", "Grapes", "Plums", "Quinces"])
LINKS = st.sampled_from(["link.txt", "sub/link.txt"])
KILLS = st.sampled_from(
    [
        "after ledger.queries.jobs:submit",
        "after ingest.ingestion:Ingestion.acquire",
        "before ingest.ingestion:Ingestion._end",
        "after ingest.ingestion:Ingestion._end",
    ]
)


class Share(RuleBasedStateMachine):
    def __init__(self, identity):
        super().__init__()
        self.identity = identity
        self.share = Folder(Path(tempfile.mkdtemp(dir=".")).resolve())
        self.ledger, self.lake = (self.share.path.with_suffix(s) for s in (".ledger", ".lake"))
        self.workspace = Workspace(self.ledger, workers=1)
        self.flow = Flow("lake", {"type": "changes"}, {"type": "jsonl", "path": self.lake})
        self.workspace.flows.run(self.flow)  # Once it is stored, pruning waits for it.
        self.kills_left = 2  # Each takes a new process.
        self.members = {}
        self.before = {}
        self.cursor = 0
        self.records = []

    def teardown(self):
        try:
            self.scan()
            self.deliver()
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

    @rule(name=NAMES, other=NAMES)
    def swap(self, name, other):
        one, two, aside = self.share / name, self.share / other, self.share / "aside"
        if one.exists() and two.exists() and name != other:
            one.rename(aside), two.rename(one), aside.rename(two)

    @rule(name=LINKS, to=NAMES)
    def link(self, name, to):
        (self.share / name).parent.mkdir(exist_ok=True)
        (self.share / name).unlink(missing_ok=True)
        (self.share / name).symlink_to(self.share / to)

    @rule(name=NAMES)
    def corrupt(self, name):
        self.share.write(name, "")

    @rule(name=NAMES | LINKS)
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

    @precondition(lambda self: self.kills_left)
    @rule(point=KILLS)
    def scan_after_a_kill(self, point):
        self.kills_left -= 1
        flags = "--workspace", self.ledger, "--identity", self.identity, "--allow-deletes"
        killed_at(point, "ingest", self.share, "--workers", "1", *flags)
        self.scan()

    @rule()
    def deliver(self):
        assert self.workspace.flows.run(self.flow).state == "completed"
        files = sorted(self.lake.glob("*.jsonl"))
        records = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        assert len({record["cursor"] for record in records}) == len(records)
        assert replay(records) == exported(self.workspace)

    @rule()
    def scan(self):
        workspace, share = self.workspace, self.share
        job = workspace.ingest(share, identity=self.identity, allow_deletes=True)
        paths = [Path(folder, name) for folder, _, names in os.walk(share) for name in names]
        files = {
            share.name(path.as_uri()): path.read_text() if path.exists() else ""
            for path in paths
            if path.suffix == ".txt"
        }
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
@pytest.mark.slow
def test_the_workspace_stays_true_to_the_disk(identity):
    limits = settings(max_examples=12, stateful_step_count=60)
    run_state_machine_as_test(lambda: Share(identity), settings=limits)
