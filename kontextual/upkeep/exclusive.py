"""A transaction for upkeep, recorded as a job, while no other job is under way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import jobs, leases, pruning
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.job import Request
from kontextual.model.phase import Phase

PATIENCE = 10.0  # Seconds to wait for the running jobs to end.


@contextmanager
def exclusively(db: Database, actor: str, places: tuple[str, ...]) -> Iterator[Parent]:
    """A running job holds results and listings that the change would make wrong."""
    deadline = time.monotonic() + PATIENCE
    while True:
        with db.write():
            leases.reap(db, actor)
            if not (busy := pruning.under_way(db)):
                request = Request(sources=places, actor=actor, correlation_id=jobs.new_ids(1)[0])
                job = jobs.submit(db, "upkeep", request)
                jobs.enter(db, job, Phase.RUNNING, actor)
                yield job
                jobs.enter(db, job, Phase.COMPLETED, actor)
                return
        if time.monotonic() > deadline:
            raise busy
        time.sleep(0.05)
