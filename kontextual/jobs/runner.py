"""The job manager: it claims jobs under leases, and sees each through to a final state."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from kontextual.jobs import admission
from kontextual.jobs.context import TICK, Context, Steps, log, rest
from kontextual.ledger.drivers.database import ConnectionLost, Database
from kontextual.ledger.drivers.outage import PATIENCE, Outage
from kontextual.ledger.queries import children, jobs, leases, reports
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease, LeaseLost
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.job import Job, Kind, Request
from kontextual.model.phase import Phase
from kontextual.rules.transitions import UNFINISHED, backoff

T = TypeVar("T")
# What a job of some kind does. It ends the job, or raises.
Body = Callable[["Runner", Parent, Lease], Steps]
Admit = Callable[[Database, Parent, admission.NewLease], Lease | None]


@dataclass(eq=False)
class Run:
    """A job that a runner is seeing to. `report` is its status when this runner last let it go."""

    seq: int
    steps: Steps = field(init=False)
    report: Job | None = None
    ended: bool = False


class Runner:
    """One thread's jobs, which take their steps in turn.

    `bodies` gives each kind's. That of `file` reads some files for another process's job.
    """

    def __init__(self, context: Context, bodies: Mapping[Kind, Body]) -> None:
        self.context = context
        self.patience = PATIENCE  # Seconds to wait for a database that has gone away.
        self.runs: list[Run] = []
        self._db = context.db
        self._bodies = bodies

    def patiently(self, action: Callable[[], T]) -> T:
        """Do something again for as long as the database may be restarting."""
        return Outage(self.context.pause, self.patience).outlast(action)

    def queue(self, request: Request, paths: list[str] | None = None) -> int:
        """Store an ingestion that this runner is about to start."""
        db, job_id = self._db, jobs.new_ids(1)[0]

        def submit() -> Parent:
            found = jobs.parent_by_id(db, job_id)  # The answer to a commit may have been lost.
            return found or jobs.submit(db, "ingest", request, paths, job_id, Phase.DUE)

        seq = self.patiently(submit).seq
        self.patiently(lambda: self.context.announce(seq))
        return seq

    def left_over(self, request: Request) -> list[int]:
        """The jobs that earlier runs of the same request have not finished."""

        def abandoned() -> list[Parent]:
            with self._db.write():
                leases.reap(self._db, self.context.actor)
                return jobs.unfinished(self._db)

        found = []
        for job in self.patiently(abandoned):
            same = job.request.sources == request.sources and job.request.options == request.options
            if same and admission.was_interrupted(job):
                log.info("Finishing the interrupted job %s first.", job.job_id[:8])
                found.append(job.seq)
            elif same and job.phase is Phase.DUE:
                found.append(job.seq)
        return found

    def start(self, seq: int, body: Body | None = None) -> Run:
        """Have `turn` run a job to its end, or wait while another process does."""
        return self._add(seq, lambda run: self._see_through(run, body))

    def try_once(self, seq: int) -> Run:
        """Have `turn` run a job or help with it, if it can at once. If so, it gets a `report`."""
        return self._add(seq, self._run_or_help)

    def finish(self, seq: int, body: Body | None = None) -> Job:
        run = self.start(seq, body)
        try:
            while not run.ended:
                self.turn()
        finally:
            self._drop(run)
        return run.report or self.patiently(lambda: reports.status(self._db, seq))

    def run_at_once(self, kind: Kind, request: Request, body: Body) -> Job:
        """A job that is made and ended in one transaction, so that no kill can leave it open."""
        with self._db.write():
            return self.finish(jobs.submit(self._db, kind, request).seq, body)

    def turn(self) -> None:
        """Take one step of each job, and then wait a little if none has more to do."""
        self.context.pause(0)
        is_busy = False
        # A flow's step waits for an ingestion, so it may be the one that called this.
        for run in [run for run in self.runs if not run.steps.gi_running]:  # type: ignore[attr-defined]
            try:
                is_busy |= next(run.steps)
            except StopIteration:
                self._drop(run)
                is_busy = True
        if not is_busy:
            self.context.pool.wait(TICK / 4)

    def close(self) -> None:
        """Give back the jobs that are under way."""
        while self.runs:
            self._drop(self.runs[-1])

    def _add(self, seq: int, steps: Callable[[Run], Steps]) -> Run:
        run = Run(seq)
        run.steps = steps(run)
        self.runs.append(run)
        return run

    def _drop(self, run: Run) -> None:
        if not run.ended:
            run.ended = True
            self.runs.remove(run)
            run.steps.close()

    def _see_through(self, run: Run, body: Body | None) -> Steps:
        outage, told = Outage(self.context.pause, self.patience), False
        while not (run.report and _is_over(run.report)):
            run.report = None
            try:
                found = jobs.parents(self._db, "seq = ? AND state IN ?", run.seq, UNFINISHED)
                if not found:
                    return
                if (yield from self._attempt(run, admission.claim, body)):
                    continue
            except ConnectionLost as error:
                outage.endure(error)
                continue
            if not told and not found[0].run_after and len(self.runs) == 1:
                log.info("Waiting for another job on the same source.")
                told = True
            yield from rest(TICK)

    def _run_or_help(self, run: Run) -> Steps:
        try:
            if not (yield from self._attempt(run, admission.claim, None)):
                yield from self._attempt(run, self._join, self._bodies["file"])
        except ConnectionLost as error:
            log.debug("Job %s waits for the database: %s", run.seq, error)

    def _join(self, db: Database, job: Parent, new_lease: admission.NewLease) -> Lease | None:
        return None if self._lacks(job) else admission.join(db, job, new_lease)

    def _attempt(self, run: Run, admit: Admit, body: Body | None) -> Generator[bool, None, bool]:
        """Run the job once. False if it is not free."""
        with self._leased(run.seq, admit) as claim:
            if not claim:
                return False
            job, lease = claim
            self.context.announce(job.seq)
            try:
                self._require_plugins(job)
                yield from (body or self._bodies[job.kind])(self, job, lease)
            except LeaseLost:
                pass
            except KontextualError as error:
                if error.diagnostic.code.startswith("workspace.") or admit == self._join:
                    raise
                self._fail(job, lease, error.diagnostic)
            run.report = reports.status(self._db, job.seq)  # Our lease keeps `prune` from it.
        self.context.tell([run.report])
        return True

    @contextmanager
    def _leased(self, seq: int, admit: Admit) -> Iterator[tuple[Parent, Lease] | None]:
        context, db = self.context, self._db
        made: list[Lease] = []

        def new_lease() -> Lease:
            made.append(Lease(db, seq, context.lease, context.actor))
            return made[0]

        try:
            with db.write():
                leases.reap(db, context.actor)
                found = jobs.parents(db, "seq = ?", seq)
                lease = admit(db, found[0], new_lease) if found else None
            yield (found[0], lease) if lease else None
        finally:
            for lease in made:
                lease.end()

    def _lacks(self, job: Parent) -> str:
        return ", ".join(sorted(set(job.request.plugins) - set(self.context.registry.added())))

    def _require_plugins(self, job: Parent) -> None:
        if lacking := self._lacks(job):
            message = f"The job was asked for with the {lacking}, which this process lacks."
            hint = f"Run `kontextual jobs retry {job.job_id[:8]}` with the same --plugin."
            raise AdapterUnavailableError("adapter.unavailable", message, hint)

    def _fail(self, job: Parent, lease: Lease, found: Diagnostic) -> None:
        """The job as a whole could not go on. A passing fault is tried again after a back-off."""
        db, options = self._db, job.request.options
        with suppress(LeaseLost), lease.write():
            job.attempts += 1
            job.summary.diagnostics = [found]
            if found.retriable and job.attempts < options.attempts:
                due = db.now + backoff(options.backoff, job.attempts)
                jobs.enter(db, job, Phase.RETRIED, lease.actor, run_after=due)
            else:
                children.cancel_all(db, job.seq, lease.actor)
                jobs.enter(db, job, Phase.ABORTED, lease.actor)


def _is_over(report: Job) -> bool:
    """A publication in doubt stays running, but waiting would not resolve it."""
    return report.state not in UNFINISHED or report.stage == Phase.RECONCILING.stage
