"""Large containers that lie in an object store, or are read on a cluster."""

import pytest

from kontextual import Workspace
from tests import servers
from tests.engine.test_containers import BALLAST, LARGE, PACKERS, ids, mailbox, message


def test_a_mailbox_in_a_bucket_is_listed(bucket, workspace):
    bucket.write({"in.mbox": mailbox(*map(message, "ab"))})
    assert workspace.ingest(bucket.url).members.succeeded == 3
    bucket.write({"in.mbox": mailbox(*map(message, "abc"))})
    job = workspace.ingest(bucket.url)
    assert (job.members.succeeded, job.members.skipped, set(ids(workspace))) == (1, 3, set("abc"))


@pytest.mark.slow
def test_a_cluster_reads_listed_members(share):
    share.write("box.tgz", PACKERS["box.tgz"]({f"{n}.txt": f"{n}!" for n in range(9)} | BALLAST))
    with (
        servers.dask() as (port, _),
        Workspace.in_memory(executor=f"dask://{servers.HOST}:{port}") as workspace,
    ):
        assert workspace.ingest(share, max_size=LARGE).members.succeeded == 9
