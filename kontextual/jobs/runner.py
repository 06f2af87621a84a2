"""The job manager: it claims jobs under leases, and sees each through to a final state."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from kontextual.ingest.dispatch import Batches
from kontextual.ingest.ingestion import Ingestion
from kontextual.jobs.context import Context, log
from kontextual.jobs.pipeline import execute
from kontextual.ledger.drivers.database import ConnectionLost
from kontextual.ledger.queries import jobs, leases
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease, LeaseLost
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.job import Request
from kontextual.model.uri import is_within
from kontextual.rules.contracts import ingest_plan
from kontextual.rules.transitions import UNFINISHED, WAITING, backoff

T = TypeVar("T")
POLL = 0.1
OUTAGE = 120.0  # How long to wait for a database that has gone away.


class Runner:
    """Jobs on overlapping sources run one after another, so none sees another's half-done scan."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._db = context.db

    def resume(self, request: Request) -> None:
        """Finish what a killed run left of the same request."""
        for job in self.patiently(self._interrupted):
            same = job.request.sources == request.sources and job.request.options == request.options
            if same:
                log.info("Finishing the interrupted job %s first.", job.job_id[:8])
                self.finish(job.seq)

    def ingest(self, request: Request, paths: list[str] | None = None) -> int:
        self.resume(request)
        job_id = jobs.new_ids(1)[0]
        seq = self.patiently(
            lambda: (
                jobs.parent_by_id(self._db, job_id)
                or jobs.submit(self._db, "ingest", request, paths, job_id, jobs.LISTING)
            )
        ).seq
        self.finish(seq)
        return seq

    def finish(self, seq: int, with_commit: Callable[[], None] | None = None) -> None:
        """Run a job to its end, or wait while another process does."""
        told = False
        while (job := self.patiently(lambda: jobs.parent(self._db, seq))).state in UNFINISHED:
            if self.patiently(lambda: self._run(seq, with_commit)):
                if self.patiently(lambda: jobs.parent(self._db, seq)).stage == jobs.RECONCILING:
                    return
                continue
            if not told and not job.run_after:
                log.info("Waiting for another process that is working on the same source.")
                told = True
            self.context.pause(POLL)

    def work(self, follow: bool) -> list[int]:
        """Run or help with every unfinished job. Gives those that this process worked on."""
        worked: dict[int, None] = {}
        while True:
            waiting = [
                job
                for job in self.patiently(lambda: jobs.unfinished(self._db))
                # A flow runs its own ingestions; one in doubt gets one try for each `work`.
                if (job.kind == "flow" or not job.request.flow)
                and (follow or job.stage != jobs.RECONCILING or job.seq not in worked)
            ]
            if not waiting and not follow:
                return list(worked)
            for job in waiting:
                if self.patiently(lambda job=job: self._run(job.seq) or self._help(job.seq)):  # type: ignore[misc]
                    worked.update({} if follow else {job.seq: None})
                    break
            else:
                self.context.pause(POLL if waiting else 5 * POLL)

    def patiently(self, action: Callable[[], T]) -> T:
        """Do something again for as long as the database may be restarting."""
        began, failed = None, 0.0
        while True:
            try:
                return action()
            except ConnectionLost as error:
                now = time.monotonic()
                if began is None or now - failed > OUTAGE / 4:
                    began = now
                    log.warning("%s Trying again.", error)
                failed = now
                if now - began > OUTAGE:
                    raise
                self.context.pause(5 * POLL)

    def _interrupted(self) -> list[Parent]:
        with self._db.write():
            leases.reap(self._db, self.context.actor)
            return [
                job for job in jobs.unfinished(self._db) if _was_interrupted(job) or _is_late(job)
            ]

    def _run(self, seq: int, with_commit: Callable[[], None] | None = None) -> bool:
        """Claim the job and run it once. False if it is not free."""
        with self._leased(seq, self._claim) as claim:
            if claim:
                job, lease = claim
                try:
                    self._execute(job, lease, with_commit)
                except KontextualError as error:
                    if error.diagnostic.code.startswith("workspace."):
                        raise
                    self._fail(job, lease, error.diagnostic)
        return bool(claim)

    def _execute(self, job: Parent, lease: Lease, with_commit: Callable[[], None] | None) -> None:
        if lacking := self._lacks(job):
            message = f"The job was asked for with the {lacking}, which this process lacks."
            hint = f"Run `kontextual jobs retry {job.job_id[:8]}` with the same --plugin."
            raise AdapterUnavailableError("adapter.unavailable", message, hint)
        if job.kind == "flow":
            from kontextual.flows.run import FlowRun

            FlowRun(self, job, lease).run()
        else:
            execute(ingest_plan(), Ingestion(self.context, job, lease, with_commit))

    def _lacks(self, job: Parent) -> str:
        return ", ".join(sorted(set(job.request.plugins) - set(self.context.registry.added())))

    def _help(self, seq: int) -> bool:
        """Read files for a job that another process has listed and will end."""
        with self._leased(seq, self._has_files_to_share) as claim:
            if claim:
                job, lease = claim
                self.context.executor.begin(job.request.options, job.request.sources)
                Batches(self.context, job, lease).run(lambda: True)
        return bool(claim)

    @contextmanager
    def _leased(
        self, seq: int, admit: Callable[[Parent, Callable[[], Lease]], Lease | None]
    ) -> Iterator[tuple[Parent, Lease] | None]:
        context, db = self.context, self._db
        made: list[Lease] = []

        def new_lease() -> Lease:
            made.append(Lease(db, seq, context.lease, context.actor))
            return made[0]

        try:
            with db.write():
                leases.reap(db, context.actor)
                job = jobs.parent(db, seq)
                lease = admit(job, new_lease)
            yield (job, lease) if lease else None
        except LeaseLost:
            pass
        finally:
            for lease in made:
                lease.end()

    def _claim(self, job: Parent, new_lease: Callable[[], Lease]) -> Lease | None:
        db, actor = self._db, self.context.actor
        if job.run_after > db.now:
            return None
        if job.state == "running" and not job.lease:  # A publication in doubt awaits a runner.
            lease = new_lease()
            jobs.adopt(db, job.seq, lease.seq)
            return lease
        rivals = [
            other for other in jobs.unfinished(db) if other.seq != job.seq and _overlap(job, other)
        ]
        if job.state not in WAITING or any(rival.state == "running" for rival in rivals):
            return None
        for rival in filter(_was_interrupted, rivals):  # What it set aside would be out of date.
            why = diagnose("job.superseded", f"Job {job.job_id} took over.", severity="info")
            jobs.cancel(db, rival.job_id, actor, why)
        lease = new_lease()
        jobs.transition(db, [job.seq], "running", actor, lease=lease.seq, run_after=0)
        if job.kind == "ingest" and (not job.summary.is_closed or job.stage is None):
            job.stage = jobs.LISTING
            jobs.save(db, job)
        return lease

    def _has_files_to_share(self, job: Parent, new_lease: Callable[[], Lease]) -> Lease | None:
        shared = job.state == "running" and job.stage == jobs.EXTRACTING and not self._lacks(job)
        return new_lease() if shared and jobs.has_due_children(self._db, job.seq) else None

    def _fail(self, job: Parent, lease: Lease, found: Diagnostic) -> None:
        """The job as a whole could not go on. A passing fault is tried again after a back-off."""
        db, options = self._db, job.request.options
        with lease.write():
            job.attempts += 1
            job.summary.diagnostics = [found]
            job.stage = None
            jobs.save(db, job)
            if found.retriable and job.attempts < options.attempts:
                due = db.now + backoff(options.backoff, job.attempts)
                jobs.transition(db, [job.seq], "retried", lease.actor, run_after=due)
            else:
                children = jobs.children_in(db, job.seq, UNFINISHED)
                jobs.transition(db, children, "canceled", lease.actor, stage=None, result=None)
                jobs.transition(db, [job.seq], "failed", lease.actor)


def _was_interrupted(job: Parent) -> bool:
    started = job.stage and not job.summary.is_closed
    return bool(
        job.kind == "ingest" and job.state == "retried" and started and not job.request.flow
    )


def _is_late(job: Parent) -> bool:
    """It was to run at once, and has not begun."""
    return job.state == "queued" and job.stage == jobs.LISTING


def _overlap(one: Parent, other: Parent) -> bool:
    if "flow" in (one.kind, other.kind):
        return one.kind == other.kind and one.request.flow == other.request.flow
    return any(
        is_within(a, b) or is_within(b, a)
        for a in one.request.sources
        for b in other.request.sources
    )
