"""Record workspaces of the present schema version: python -m tests.releases.record EMPTY_FOLDER.

Do it once, before that version is released. A recorded workspace is never written again.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from kontextual import Flow, Workspace
from kontextual.ledger.schema import MIGRATIONS
from tests import servers
from tests.support import Folder, fed, plain, zipped

HERE = Path(__file__).parent


def contents(workspace):
    """All that a user can ask a workspace for."""
    changes, jobs = fed(workspace), workspace.jobs()
    histories = [workspace.history(id_) for id_ in sorted({c["asset_id"] for c in changes})]
    return plain(
        {
            "assets": list(workspace.assets()),
            "changes": changes,
            "histories": histories,
            "versions": [
                workspace.asset(h.asset_id, v.version) for h in histories for v in h.versions
            ],
            "jobs": jobs,
            "items": [list(workspace.items(job.job_id)) for job in jobs],
            "problems": workspace.status().problems,
            "hits": [(hit.uri, hit.snippet) for hit in workspace.search("quinces")],
            "answer": [(found.uri, found.text) for found in workspace.retrieve("late quinces")],
            "for everyone": [a.asset_id for a in workspace.assets(principals=["everyone"])],
            "sources": workspace.sources.list(),
            "tokens": workspace.tokens.readers(),
            "flow": workspace.flows.get("index"),
            "position": workspace.flows.status("index").position,
        }
    )


def fill(location, share):
    """Versions, a move, a copy, a deletion, a stale asset, members, links, a flow and a queue.

    Also a private file, an erased one and a reader's token.
    """
    with Workspace(location) as workspace:
        share.write("guide.md", "# Guide\n\nSee the [prices](prices.csv).")
        share.write("prices.csv", "Fruit;Price\nApples;3,75\n")
        share.write("box.zip", zipped({"label.txt": "Quinces, late crop"}))
        share.write("private.txt", "Wages").chmod(0o600)
        share.write("erased.txt", "Never meant for the share")
        share.fill(3)
        workspace.ingest(share, identity="content-digest", actor="nightly")
        sink = {"type": "jsonl", "path": share.path.with_suffix(".out")}
        workspace.flows.run(Flow("index", {"type": "changes"}, sink))
        workspace.erase(share / "erased.txt", actor="nightly")
        workspace.tokens.create("pickers", ["group:pickers"])
        share.write("prices.csv", "Fruit;Price\nApples;4,00\n")
        (share / "0.txt").rename(share / "moved.txt")
        share.write("copy.txt", "File 0.txt")
        share.write("1.txt", "")
        (share / "2.txt").unlink()
        workspace.ingest(share, actor="nightly")
        workspace.ingest(share, actor="nightly", queue=True)
        return contents(workspace)


def save(name, data):
    with (HERE / f"{len(MIGRATIONS)}-{name}.gz").open("xb") as file:
        file.write(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    scratch = Path(sys.argv[1])
    save("sqlite.json", json.dumps(fill(scratch / "ledger", Folder(scratch / "one"))).encode())
    save("sqlite.db", (scratch / "ledger" / "ledger.db").read_bytes())
    with servers.Postgres() as postgres:
        url = postgres.new_database()
        save("postgresql.json", json.dumps(fill(url, Folder(scratch / "two"))).encode())
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url]).splitlines(True)
        save("postgresql.sql", b"".join(line for line in dump if not line.startswith(b"\\")))
