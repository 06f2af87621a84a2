"""A flow job: batch after batch, until the source has no more."""

from kontextual.flows.batch import TRANSFORMATION, AtomicBatch, DeliveredBatch
from kontextual.flows.declaration import source_of
from kontextual.flows.sources import FlowSource
from kontextual.jobs.context import Steps, rest
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import flows, jobs, reports
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.envelope import Signature
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition
from kontextual.model.job import moment
from kontextual.model.phase import Phase
from kontextual.model.progress import WorkRequest
from kontextual.rules.contracts import compile_flow
from kontextual.rules.transitions import backoff, state_of_parent

IN_DOUBT = "flow.reconciling"
LONGEST_PAUSE = 5.0


def ways_out_of_doubt(name: str) -> str:
    return (
        "The next run asks the sink again. If it cannot tell, look at the destination, and say "
        f"`kontextual flow resolve {name} --arrived` or `--not-arrived`."
    )


class FlowRun:
    def __init__(self, runner: Runner, job: Parent, lease: Lease) -> None:
        self._runner = runner
        self._db = runner.context.db
        self._job = job
        self._lease = lease

    def steps(self) -> Steps:
        """While a publication is in doubt, no fault ends the job: it stays running."""
        job, options = self._job, self._job.request.options
        job.summary.diagnostics = [d for d in job.summary.diagnostics if d.severity != "error"]
        for attempt in range(1, options.attempts + 1):
            try:
                return (yield from self._catch_up())
            except KontextualError as error:
                if not job.phase.is_in_doubt or error.diagnostic.code.startswith("workspace."):
                    raise
                cause = error.diagnostic
            pause = min(backoff(options.backoff, attempt), LONGEST_PAUSE)
            if attempt < options.attempts:
                yield from rest(pause)
        return self._leave_in_doubt(cause, pause)

    def _catch_up(self) -> Steps:
        db, job = self._db, self._job
        definition = flows.definition(db, job.request.flow or "")
        if not definition:
            raise KontextualError("flow.not_found", f"The flow {job.request.flow} was dropped.")
        plan, source = compile_flow(definition), source_of(definition.design.source)
        kind = AtomicBatch if definition.design.profile == "atomic" else DeliveredBatch
        context, options = self._runner.context, job.request.options
        self._abandon_canceled(definition.name)
        source.settle(context, options, definition.name, [])
        while flows.work(db, definition.name).request or self._request(definition, source):
            steps = kind(self._runner, job, self._lease, definition, source).steps()
            for step in plan.steps:
                steps[step.role]()
            yield True
        remarks = source.remarks(context, options)[: reports.SHOWN]
        state = state_of_parent(job.summary.unchanged, single_file=False, fully_listed=True)
        if state == "completed" and any(found.severity == "warning" for found in remarks):
            state = "partially_completed"
        with self._lease.write():
            job.summary.diagnostics = list(dict.fromkeys([*job.summary.diagnostics, *remarks]))
            job.attempts += 1
            jobs.enter(db, job, Phase.of(state), self._lease.actor)

    def _abandon_canceled(self, name: str) -> None:
        """A batch whose ingestion was canceled has certainly acquired nothing."""
        with self._lease.write():
            work = flows.work(self._db, name)
            ingestion = work.request and jobs.parent_by_id(self._db, work.request.attempt)
            if ingestion and ingestion.state == "canceled" and not work.acquisition:
                flows.close_batch(self._db, name)

    def _request(self, definition: Definition, source: FlowSource) -> bool:
        """Choose the next batch and store its request. False when there is none."""
        db, entry = self._db, flows.entry(self._db, definition.address)
        options = self._job.request.options
        selection = source.select(self._runner.context, options, entry.position if entry else None)
        if not selection:
            return False
        with self._lease.write():
            request = WorkRequest(
                address=definition.address,
                operation=definition.design.operations["acquire"],
                attempt=jobs.new_ids(1)[0],
                definition=definition.pin,
                transformation=TRANSFORMATION,
                selection=selection,
                expected=entry.revision if entry else 0,
                time=moment(db.now),
            )
            flows.retain(db, definition.name, request, Signature(self._lease.actor, request.time))
        return True

    def _leave_in_doubt(self, cause: Diagnostic, pause: float) -> None:
        db, job = self._db, self._job
        request = flows.work(db, job.request.flow or "").request
        batch = f"publication {request.attempt}" if request else "the last batch"
        message = f"It is not known whether the sink has {batch}. {cause.message}"
        hint = ways_out_of_doubt(job.request.flow or "")
        with self._lease.write():
            job.attempts += 1
            job.summary.diagnostics.append(diagnose(IN_DOUBT, message, hint, retriable=True))
            jobs.enter(db, job, Phase.RECONCILING, self._lease.actor)
            jobs.adopt(db, job.seq, None, db.now + pause)
