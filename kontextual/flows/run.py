"""A flow job: batch after batch, until the source has no more."""

from collections.abc import Sequence
from functools import partial

from kontextual.flows.batch import TRANSFORMATION, AtomicBatch, DeliveredBatch
from kontextual.flows.declaration import source_of
from kontextual.flows.destination import AHEAD, Destination
from kontextual.flows.embedding import VectorsOf, embed
from kontextual.flows.sources import FlowSource
from kontextual.jobs.context import Steps, rest
from kontextual.jobs.runner import Runner
from kontextual.ledger import schema
from kontextual.ledger.queries import flows, jobs, reports
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.envelope import Signature
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition
from kontextual.model.job import moment
from kontextual.model.passage import Passage, Vectors
from kontextual.model.phase import Phase
from kontextual.model.progress import WorkRequest
from kontextual.model.publication import Sender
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
    def __init__(self, runner: Runner, job: Parent, lease: Lease, vectors_of: VectorsOf) -> None:
        self._vectors_of = vectors_of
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
                cause = error.diagnostic
                # Behind a restore, the doubt is about a publication that was settled long ago.
                is_final = cause.code == AHEAD or cause.code.startswith("workspace.")
                if is_final or not job.phase.is_in_doubt:
                    raise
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
        context, options = self._runner.context, job.request.options
        is_outside = definition.design.profile != "atomic"
        kind = DeliveredBatch if is_outside else AtomicBatch
        destination = Destination(context, self._lease, definition, source) if is_outside else None
        self._abandon_canceled(definition.name)
        source.settle(context, options, definition.name, [])
        while self._has_batch(definition, source, destination):
            embedding = partial(embed, self._vectors)
            steps = kind(self._runner, job, self._lease, definition, source, embedding).steps()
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

    def _vectors(self, passages: Sequence[Passage], model: str | None) -> Vectors:
        self._runner.context.pause(0)  # Embedding a batch can take minutes, and a stop must not.
        return self._vectors_of(passages, model)

    def _abandon_canceled(self, name: str) -> None:
        """A batch whose ingestion was canceled has certainly acquired nothing."""
        with self._lease.write():
            work = flows.work(self._db, name)
            ingestion = work.request and jobs.parent_by_id(self._db, work.request.attempt)
            if ingestion and ingestion.state == "canceled" and not work.acquisition:
                flows.close_batch(self._db, name)

    def _has_batch(
        self, definition: Definition, source: FlowSource, destination: Destination | None
    ) -> bool:
        """Whether one is open. If not, the next is chosen, and its request is stored."""
        db, context, selection = self._db, self._runner.context, None
        work = flows.work(db, definition.name)
        if destination and not work.advance:
            destination.check()
        if work.request:
            return True
        entry = flows.entry(db, definition.address)
        if destination and entry and entry.is_restarting:
            selection = destination.select(entry)
        last = entry.source_position if entry else None
        selection = selection or source.select(context, self._job.request.options, last)
        if not selection:
            return False
        with self._lease.write():
            request = WorkRequest(
                address=definition.address,
                operation=definition.design.operations["acquire"],
                attempt=jobs.new_ids(1)[0] + Sender(schema.workspace_id(db), definition.name).mark,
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
