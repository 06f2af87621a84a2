"""A workspace's flows: `Workspace.flows`."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress

from kontextual.config import Config, anchored
from kontextual.flows import declaration
from kontextual.flows.destination import ASKED
from kontextual.flows.run import IN_DOUBT, ways_out_of_doubt
from kontextual.flows.sources import cursor_of
from kontextual.jobs.context import Context, Stopped, log
from kontextual.jobs.runner import Runner
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import feed, flows, jobs, leases, pages, reports, retries
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.envelope import Signature
from kontextual.model.errors import KontextualError
from kontextual.model.flow import BUILT_IN, Definition, Delivery, Difference, Flow, FlowStatus
from kontextual.model.job import Job, Request, moment
from kontextual.model.options import Options
from kontextual.model.phase import Phase
from kontextual.model.progress import Cursor, Entry, Ruling
from kontextual.model.publication import Receipt
from kontextual.model.status import Page
from kontextual.rules.contracts import compile_flow, ingest_definition, judge_recovery

AFTER_FAULT = 10.0


class Flows:
    """Each method takes a `Flow`, or the name of one that is in the config or stored."""

    def __init__(
        self,
        db: Database,
        config: Config,
        running: Callable[[threading.Event | None], AbstractContextManager[Runner]],
    ) -> None:
        self._db = db
        self._config = config
        self._running = running
        self._durable = db.location != "in memory"

    def names(self) -> list[str]:
        return [BUILT_IN, *sorted({*self._config.flows, *flows.names(self._db)})]

    def get(self, name: str) -> Flow:
        """A flow as it is stored, with every default filled in."""
        if not (stored := self._stored(name)):
            hint = f"The flows are: {', '.join(self.names())}. One is stored when it first runs."
            raise KontextualError("flow.not_found", f"No flow {name} is stored.", hint)
        ends = stored.design.source, stored.design.sink
        return Flow(name, *({"type": end.type, "name": end.name} | end.settings for end in ends))

    def check(self, flow: Flow | str) -> list[Diagnostic]:
        """Compile the flow, and give the warnings about it. Raises if it cannot run."""
        with self._running(None) as runner:
            declared = self._declared(flow, runner.context)
            recovery = declaration.recovery_of(
                declared.design, runner.context.registry, self._durable
            )
        rivals = self._check_inbox(declared)
        return [*rivals, *compile_flow(declared).diagnostics, *judge_recovery(recovery)]

    def diff(self, flow: Flow | str) -> list[Difference]:
        """How the declared flow differs from the stored one."""
        with self._running(None) as runner:
            declared = self._declared(flow, runner.context)
        stored = self._stored(declared.name)
        return declaration.differences(stored.design if stored else None, declared.design)

    def run(
        self, flow: Flow | str, *, follow: bool = False, stop: threading.Event | None = None
    ) -> Job:
        """Work until caught up. With `follow`, go on until `stop` is set or a lasting fault."""
        with self._running(stop) as runner:
            context, job = runner.context, None
            if follow:
                runner.patience = math.inf
            declared = runner.patiently(lambda: self._declared(flow, context))
            seq = runner.patiently(lambda: self._queue(declared, context))
            with suppress(Stopped):
                job = runner.finish(seq)
                while follow and self._await_work(declared.name, job, runner):
                    seq = runner.patiently(lambda: self._queue(declared, context))
                    job = None  # If this one is stopped, it is the one to report.
                    job = runner.finish(seq)
        return job or reports.status(self._db, seq)

    def resolve(self, name: str, *, arrived: bool, actor: str | None = None) -> Ruling:
        """Say whether the publication in doubt is in the destination. The next run acts on it."""
        db = self._db
        with self._running(None) as runner, db.write():
            who = actor or runner.context.actor
            self.get(_own(name))
            leases.reap(db, who)
            job, work = jobs.open_of_flow(db, name), flows.work(db, name)
            if not (job and job.phase is Phase.RECONCILING and work.request and work.prepared):
                message = f"The flow {name} has no publication that waits to be resolved."
                hint = f"`kontextual flow status {name}` shows where it stands."
                raise KontextualError("flow.not_in_doubt", message, hint)
            ruling = Ruling(work.request.attempt, arrived, who, moment(db.now))
            flows.interrupt(db, job.seq, who)
            flows.rule(db, name, ruling)
            if arrived:
                receipt = Receipt(ruling.publication_id, work.prepared.sha256, "operator")
                flows.retain(db, name, work.request.answered(receipt), Signature(who, ruling.time))
            job.attempts, job.summary.diagnostics = 0, []
            jobs.enter(db, job, Phase.RETRIED, who, run_after=0)
        return ruling

    def receipts(self, name: str, *, cursor: str | None = None, limit: int = 100) -> Page[Delivery]:
        """What the flow has delivered, newest first, as far as `prune` has left it."""
        if limit < 1:
            raise ValueError("limit must be at least 1")
        if _own(name) not in self._config.flows:
            self.get(name)
        pages.refuse_null(cursor)
        return flows.receipts(self._db, name, cursor, limit)

    def status(self, flow: Flow | str) -> FlowStatus:
        with self._running(None) as runner:
            context, db = runner.context, self._db
            declared = self._declared(flow, context)
            definition = self._stored(declared.name) or declared
            name, design = definition.name, definition.design
            last = jobs.last_of_flow(db, None if name == BUILT_IN else name)
            unresolved = list(self._unresolved(definition, declared, last))
            entry = flows.entry(db, definition.address) or Entry(definition.pin, 0, None)
            lag, unit = None, "jobs"
            if name == BUILT_IN:
                entry = Entry(
                    entry.definition, db.count("batches"), Cursor(str(feed.head(db)), "changes")
                )
                lag = sum(job.kind == "ingest" for job in jobs.unfinished(db))
            else:
                source = declaration.source_of(design.source)
                unit = source.unit
                try:
                    lag = source.lag(context, self._options(), entry.source_position)
                    unresolved += source.remarks(context, self._options())[: reports.SHOWN]
                except KontextualError as error:
                    unresolved.append(error.diagnostic)
        return FlowStatus(
            name=name,
            profile=design.profile,
            source=design.source.type,
            sink=design.sink.type,
            definition_revision=definition.revision,
            revision=entry.revision,
            position=entry.source_position,
            lag=lag,
            lag_unit=unit,
            job_id=last.job_id if last else None,
            state=last.state if last else None,
            stage=last.phase.shown_stage if last else None,
            unresolved=tuple(dict.fromkeys(unresolved)),
        )

    def migrate(self, flow: Flow | str, *, restart: bool = False) -> list[Difference]:
        """Accept an edited definition, keeping the position.

        After a `restart`, the next run delivers all again, and deletes what the workspace lacks.
        """
        db = self._db
        with self._running(None) as runner, db.write():
            new = self._declared(flow, runner.context)
            if not restart:  # A ledger that was restored may be older than the flow.
                self.get(new.name)
            old = flows.definition(db, _own(new.name)) or new
            changed = declaration.differences(old.design, new.design)
            if not changed and not restart:
                return []
            compile_flow(new)
            self._require_settled(old, runner.context)
            if old.design.source.type != new.design.source.type and not restart:
                message = f"The flow {new.name} has another type of source, so no position fits."
                raise KontextualError("flow.changed", message, "Migrate it with --restart.")
            new = Definition(new.name, old.revision + 1, new.provenance, new.design)
            entry = flows.entry(db, old.address)
            if restart and new.design.profile != "atomic":
                entry = Entry(new.pin, entry.revision if entry else 0, ASKED)
                flows.new_origin(db, new.name)
            elif entry and (restart or (entry.is_restarting and new.design.profile == "atomic")):
                entry = Entry(new.pin, entry.revision, None)
            flows.define(db, new)
            flows.forget_progress(db, new.name)
            if entry:
                flows.set_entry(db, new.address, Entry(new.pin, entry.revision, entry.position))
        return changed

    def drop(self, name: str) -> None:
        """Forget a flow: its position, its receipts, and any batch that is open or in doubt."""
        db = self._db
        with self._running(None) as runner, db.write():
            if _own(name) not in flows.names(db):
                self.get(name)
            if job := jobs.open_of_flow(db, name):
                if job.phase.is_in_doubt:
                    jobs.enter(db, job, Phase.RUNNING, runner.context.actor)
                retries.cancel(db, job.job_id, runner.context.actor)
            flows.drop(db, name)

    def _delivered(self) -> int:
        """The cursor up to which every flow of changes has delivered."""
        cursors = [feed.head(self._db)]
        for name in self.names()[1:]:
            stored, table = flows.definition(self._db, name), self._config.flows.get(name)
            if stored and stored.design.source.type == "changes":
                request = flows.work(self._db, name).request
                position = flows.position(self._db, stored.address)
                cursors.append(request.selection.since if request else cursor_of(position))
            elif table and table.source.get("type") == "changes":
                cursors.append(0)
        return min(cursors)

    def _options(self) -> Options:
        return self._config.job_options({"force": False})

    def _stored(self, name: str) -> Definition | None:
        return ingest_definition() if name == BUILT_IN else flows.definition(self._db, name)

    def _declared(self, flow: Flow | str, context: Context) -> Definition:
        if flow == BUILT_IN:
            return ingest_definition()
        if isinstance(flow, str):
            table = self._config.flows.get(flow)
            flow = Flow(flow, table.source, table.sink) if table else self.get(flow)
        flow = Flow(flow.name, anchored(flow.source, os.getcwd()), anchored(flow.sink, os.getcwd()))
        design = declaration.design_of(flow, context.registry)
        return Definition(flow.name, 1, Signature(context.actor, moment(time.time())), design)

    def _queue(self, declared: Definition, context: Context) -> int:
        """The flow's unfinished job, or a new one."""
        db, name = self._db, _own(declared.name)
        compile_flow(declared)
        self._check_inbox(declared)
        with db.write():
            if not (stored := flows.definition(db, name)):
                flows.define(db, declared)
            elif stored.design != declared.design:
                raise KontextualError(*_edited(name))
            request = Request(
                sources=(),
                options=self._options(),
                actor=context.actor,
                correlation_id=jobs.new_ids(1)[0],
                flow=name,
            )
            return (jobs.open_of_flow(db, name) or jobs.submit(db, "flow", request)).seq

    def _check_inbox(self, declared: Definition) -> list[Diagnostic]:
        """A rival in the config is refused. One that is only stored may never be run again."""
        name, source, found = declared.name, declared.design.source, []
        for other in self.names()[1:] if source.type == "inbox" else ():
            theirs = (self._config.flows.get(other) or self.get(other)).source
            if other != name and declaration.shares_inbox(
                {"type": "inbox"} | source.settings, theirs
            ):
                message = f"The flows {name} and {other} share an inbox: a file reaches only one."
                hint = "Let one flow empty it, and give the other the source `changes`."
                if other in self._config.flows:
                    raise KontextualError("flow.inbox_shared", message, hint)
                hint += f" If {other} is no longer used, run `kontextual flow drop {other}`."
                found.append(diagnose("flow.inbox_shared", message, hint, "warning"))
        return found

    def _await_work(self, name: str, job: Job, runner: Runner) -> bool:
        """Wait, writing nothing, until there is a batch. False if the last job must stop it."""
        db, context = self._db, runner.context
        faults = [found for found in job.diagnostics if found.severity == "error"]
        if job.state == "canceled" or not all(found.retriable for found in faults):
            return False
        for found in job.diagnostics:
            log.warning("%s", found.message)
        if faults:
            context.pause(AFTER_FAULT)
            return True

        def wait() -> float:
            """The seconds until it should ask again; none if there is a batch."""
            definition = flows.definition(db, name)
            if not definition:
                raise KontextualError("flow.not_found", f"The flow {name} was dropped.")
            source = declaration.source_of(definition.design.source)
            if (entry := flows.entry(db, definition.address)) and entry.is_restarting:
                return 0
            position = entry.position if entry else None
            try:
                has_work = source.select(context, self._options(), position)
            except KontextualError as error:
                if error.diagnostic.code.startswith("workspace."):
                    raise
                return 0  # The next job meets the fault, records it, and tries again if it may.
            return 0 if has_work else source.idle_seconds

        while seconds := runner.patiently(wait):
            context.pause(seconds)
        return True

    def _require_settled(self, old: Definition, context: Context) -> None:
        """An open batch may be thrown away only if no sink can have it."""
        leases.reap(self._db, context.actor)
        job, work = jobs.open_of_flow(self._db, old.name), flows.work(self._db, old.name)
        committed = work.advance or (old.design.profile == "atomic" and work.acquisition)
        if committed or (job and (job.lease or job.phase.is_in_doubt)):
            message = f"The flow {old.name} has a batch under way, under its stored definition."
            hint = "Undo the edit and run the flow, or run `kontextual work`; then migrate."
            raise KontextualError("flow.unresolved", message, hint)
        if job:
            retries.cancel(self._db, job.job_id, context.actor)

    def _unresolved(
        self, stored: Definition, declared: Definition, last: jobs.Parent | None
    ) -> Iterator[Diagnostic]:
        if stored.design != declared.design:
            yield diagnose(*_edited(stored.name))
        faults = [d for d in last.summary.diagnostics if d.severity == "error"] if last else []
        yield from faults
        work, hint = flows.work(self._db, stored.name), "`kontextual flow run` takes it up."
        if not work.request or faults or (last and jobs.is_alive(self._db, last)):
            return
        if last and last.phase.is_in_doubt:
            message = f"It is not known whether the sink has publication {work.request.attempt}."
            yield diagnose(IN_DOUBT, message, ways_out_of_doubt(stored.name), retriable=True)
            return
        reached = "acquired" if work.acquisition else "requested"
        reached = "prepared" if work.prepared else reached
        if work.advance:
            replayed = flows.peek(self._db, work.advance).result == "replayed"
            reached = "recorded as delivered" if replayed else "published"
        message = f"Batch {work.request.attempt} was {reached}, and then interrupted."
        yield diagnose("flow.interrupted", message, hint, "warning", retriable=True)


def _edited(name: str) -> tuple[str, str, str]:
    hint = "`kontextual flow diff` shows how, and `kontextual flow migrate` accepts it."
    return "flow.changed", f"The flow {name} was edited since it last ran.", hint


def _own(name: str) -> str:
    if name == BUILT_IN:
        hint = "`kontextual ingest FOLDER` runs it."
        raise KontextualError("flow.built_in", f"The flow {name} is built in.", hint)
    return name
