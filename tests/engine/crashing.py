"""A share to be killed over, and what must come of it all the same."""

import shutil

from kontextual import Workspace
from tests.support import exported, fed, replay, zipped


def outcome(location):
    """All that must not depend on whether a run was interrupted."""
    with Workspace(location) as workspace:
        assert workspace.verify() == []
        assert replay(fed(workspace)) == exported(workspace)
        assert workspace.status().unfinished_jobs == 0
        assets = [
            (a.asset_id, a.version, a.stale, a.sources, a.document) for a in workspace.assets()
        ]
        return assets, sorted((c.asset_id, c.version, c.op) for c in workspace.changes())


def populate(share, files):
    for number in range(files):
        share.write(f"{number % 7}/{number}.txt", f"File {number} " * (1 + number % 40))
    share.write("box.zip", zipped({"a.txt": "One", "b.txt": "Two"}))


def disturb(share, files):
    for number in range(0, files, 3):
        share.write(f"{number % 7}/{number}.txt", f"Edited {number}" * (number % 5 > 0))
    (share / "1").rename(share / "moved")
    shutil.copytree(share / "2", share / "copied")
    shutil.rmtree(share / "4")
    share.write("box.zip", zipped({"a.txt": "Three"}))
