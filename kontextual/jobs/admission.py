"""Which job may run now. Those on overlapping sources take turns, so that none acts on a listing
that another has made out of date. All of this runs within a write transaction.
"""

from collections.abc import Callable

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import children, jobs, retries
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.diagnostic import diagnose
from kontextual.model.phase import Phase
from kontextual.model.uri import is_within, lies_under
from kontextual.rules.transitions import WAITING

NewLease = Callable[[], Lease]


def claim(db: Database, job: Parent, new_lease: NewLease) -> Lease | None:
    """Set the job running under a new lease, if it is free."""
    if job.run_after > db.now:
        return None
    if job.state == "running" and not job.lease:  # A publication in doubt awaits a runner.
        lease = new_lease()
        jobs.adopt(db, job.seq, lease.seq)
        return lease
    if job.state not in WAITING:
        return None
    rivals = [
        other for other in jobs.unfinished(db) if other.seq != job.seq and _overlap(job, other)
    ]
    if any(rival.state == "running" and not _may_overtake(db, job, rival) for rival in rivals):
        return None
    lease = new_lease()
    for rival in filter(was_interrupted, rivals):  # What it set aside would be out of date.
        if _covers(db, job, rival):
            why = diagnose("job.superseded", f"Job {job.job_id} took over.", severity="info")
            retries.cancel(db, rival.job_id, lease.actor, why)
        else:  # The rest of its work is still to do, and it will list again.
            aside = children.in_states(db, rival.seq, ["running"])
            jobs.transition(db, aside, Phase.RETRIED, lease.actor, result=None)
    phase = Phase.LISTING if job.kind == "ingest" else Phase.RUNNING
    phase = Phase.REDOING if job.phase is Phase.REDO else phase
    jobs.enter(db, job, phase, lease.actor, lease=lease.seq, run_after=0)
    return lease


def join(db: Database, job: Parent, new_lease: NewLease) -> Lease | None:
    """A lease on some files of a job that another process has listed and will end."""
    is_reading = job.phase in (Phase.EXTRACTING, Phase.REDOING)
    is_elsewhere = job.lease and not db.holds(job.lease)  # Our own already has all our workers.
    return new_lease() if is_reading and is_elsewhere and children.any_due(db, job.seq) else None


def was_interrupted(job: Parent) -> bool:
    """A flow takes up its own ingestions."""
    return job.phase is Phase.INTERRUPTED and not job.request.flow


def is_open_to_others(job: Parent) -> bool:
    """It has listed its sources, and its end has nothing to delete or decide."""
    return job.phase is Phase.EXTRACTING and not (job.summary.may_move or job.request.together)


def _may_overtake(db: Database, job: Parent, rival: Parent) -> bool:
    """A new file need not wait for a long ingestion of its folder that will never touch it."""
    if not is_open_to_others(rival):
        return False
    places = jobs.paths_of(db, job.seq) or job.request.sources
    return not children.any_unfinished_within(db, rival.seq, places)


def _covers(db: Database, job: Parent, other: Parent) -> bool:
    places = set(jobs.paths_of(db, job.seq) or job.request.sources)
    theirs = jobs.paths_of(db, other.seq) or other.request.sources
    return all(lies_under(uri, places) for uri in theirs)


def _overlap(one: Parent, other: Parent) -> bool:
    if one.kind != other.kind or one.kind == "submit":
        return False
    if one.kind == "flow":
        return one.request.flow == other.request.flow
    return any(
        is_within(a, b) or is_within(b, a)
        for a in one.request.sources
        for b in other.request.sources
    )
