"""Leases on running jobs.

A lease ends at once when its process dies, because the system frees its lock; and when it expires,
which covers a process that is paused or cut off. Every write for a job checks the lease first.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import jobs
from kontextual.model.errors import KontextualError
from kontextual.model.phase import Phase


class LeaseLost(Exception):
    """The job was canceled or taken over. Whatever was prepared for it must be dropped."""


class Lease:
    def __init__(self, db: Database, job: int, seconds: float, actor: str) -> None:
        """Call this within a write transaction."""
        self._db = db
        self._job = job
        self._seconds = seconds
        self.actor = actor
        [self.seq] = db.numbers("leases", 1)
        db.insert("leases", [(self.seq, job, db.now + seconds)])
        db.hold(self.seq)
        self._ended = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    @contextmanager
    def write(self) -> Iterator[None]:
        """A transaction that runs only if the lease still holds."""
        with self._db.write():
            self.check(self._db.now)
            yield

    def check(self, now: float = 0) -> None:
        sql = """SELECT 1 FROM leases JOIN jobs ON jobs.seq = leases.job
            WHERE leases.seq = ? AND expires > ? AND state <> 'canceled'"""
        if not self._db.query(sql, self.seq, now):
            raise LeaseLost

    def end(self) -> None:
        """Give back whatever is unfinished. If that fails, the next process does it."""
        self._ended.set()
        with suppress(KontextualError), self._db.write():
            _revoke(self._db, self.seq, self._job, self.actor)
        self._db.release(self.seq)

    def _renew(self) -> None:
        db = self._db
        while not self._ended.wait(self._seconds / 4):
            with suppress(KontextualError), db.write():
                sql = "UPDATE leases SET expires = ? WHERE seq = ? AND expires > ?"
                db.query(sql, db.now + self._seconds, self.seq, db.now)


def reap(db: Database, actor: str) -> None:
    """Take back the jobs of every lease whose process is dead or whose time is up."""
    for lease, job, expires in db.query("SELECT seq, job, expires FROM leases"):
        if expires <= db.now or not db.is_held(lease):
            _revoke(db, lease, job, actor)
            db.release(lease)


def _revoke(db: Database, lease: int, job: int, actor: str) -> None:
    db.query("DELETE FROM leases WHERE seq = ?", lease)
    sql = "SELECT seq FROM jobs WHERE parent = ? AND state = 'running' AND lease = ?"
    jobs.transition(db, [seq for (seq,) in db.query(sql, job, lease)], Phase.RETRIED, actor)
    for parent in jobs.parents(db, "seq = ? AND lease = ?", job, lease):
        jobs.adopt(db, job, None)
        jobs.enter(db, parent, parent.phase.without_runner, actor)
