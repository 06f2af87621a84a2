"""Two workspaces go through the same story, and one is killed again and again on the way.

Set KILLS for a longer run. Only a kill that hits a living process counts.
"""

import os
import random
import shutil
import subprocess
import time
from collections import Counter
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import pytest

from kontextual import Workspace
from tests.engine.crashing import disturb, outcome, populate
from tests.flows.support import rows_in
from tests.support import Folder, background, require, until

KILLS = int(os.environ.get("KILLS", "1"))  # At least, for each store.
FILES = 600 if KILLS > 1 else 150
IN_A_ROW = 12 if KILLS > 1 else 1  # Kills of one command before it may finish.


class Side:
    """A workspace with a flow to a database of its own."""

    def __init__(self, name, location):
        self.location, self.sink = location, f"sqlite:///{Path(name).absolute()}.db"
        self.config, self._killed = Path(f"{name}.toml"), None
        self.config.write_text(
            f'workspace = "{location}"\n[flows.out]\n'
            'source = { type = "changes", batch_size = 100 }\n'
            f'sink = {{ type = "sql", url = "{self.sink}" }}\n'
        )

    def finish(self, *command):
        """Gives the seconds that it took."""
        began = time.monotonic()
        with background(*command, "--config", self.config) as process:
            if command[0] == "serve":
                until(lambda: "Watching" in process.err.read_text() and self._has_caught_up(), 300)
                process.terminate()
            self._await(process, 300)
        return time.monotonic() - began

    def kill(self, seconds, *command):
        """False if the command ended sooner."""
        with background(*command, "--config", self.config) as process:
            try:
                self._await(process, seconds)
            except subprocess.TimeoutExpired:
                self._killed = process.args
                return True
        return False

    def delivered(self):
        return sorted(rows_in(self.sink, "SELECT asset_id, uri, text FROM kontextual_documents"))

    def answers(self):
        with Workspace(self.location) as workspace:
            assert workspace.status().index.lag == 0
            passages = workspace.retrieve("edited 33 or file 77", budget=300)
            hits = workspace.search("edited", limit=FILES)
            return {(p.id, p.uri, p.text) for p in passages[:2]}, sorted(hit.uri for hit in hits)

    def _await(self, process, seconds):
        """A move or an erasure that was killed after its commit finds nothing the next time."""
        status, said = process.wait(seconds), process.err.read_text()
        was_done = process.args == self._killed and ".not_found]" in said
        assert status in (0, 3) or was_done, said

    def _has_caught_up(self):
        with Workspace(config=self.config) as workspace:
            status = workspace.status()
            return not (status.unfinished_jobs or status.index.lag) and status.flow_lags == {
                "out": 0
            }


def story(share, identity):
    """The commands, with the changes to the share between them."""
    ingest, consume = ("ingest", "--identity", identity), [("index",), ("flow", "run", "out")]
    populate(share, FILES)
    yield from [(*ingest, share), *consume]
    disturb(share, FILES)
    yield "serve", share, "--port", "0", "--settle", "0"
    yield "erase", share / "box.zip", "--yes"
    moved = Folder(share.path.rename(f"{share.path}-moved"))
    yield "sources", "move", share, moved, "--yes"
    shutil.rmtree(moved / "5")
    moved.fill(FILES // 3, "new/{}.txt")
    yield from [(*ingest, moved), *consume]


@pytest.mark.slow
@pytest.mark.timeout(600 + 10 * KILLS)
@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_kills_at_random_moments_change_nothing(request, tmp_path, store):
    require(find_spec("fastapi"), "The `server` extra is not installed.")
    chance, kills = random.Random(store), Counter()
    identities = cycle(chance.sample(["source-location", "content-digest"], 2))

    def side(name):
        is_file = store == "sqlite"
        return Side(name, name if is_file else request.getfixturevalue("postgres").new_database())

    while kills.total() < KILLS:
        name = f"{chance.getrandbits(32):x}"
        calm, rough = side(f"calm-{name}"), side(f"rough-{name}")
        start_up = calm.finish("plugins", "list")
        for command in story(Folder(tmp_path / name), next(identities)):
            seconds = calm.finish(*command)
            earliest = min(start_up, seconds / 2)
            for _ in range(IN_A_ROW):
                # Early moments are likelier, since each run has less left to do than the last.
                if not rough.kill(chance.triangular(earliest, seconds, earliest), *command):
                    break
                kills[command[0]] += 1
            else:
                rough.finish(*command)
            assert outcome(rough.location) == outcome(calm.location), command
            if command[0] in ("flow", "serve"):
                assert rough.delivered() == calm.delivered() != [], command
                assert rough.answers() == calm.answers(), command
        print(f"{kills.total()} kills so far: {dict(kills)}", flush=True)
