"""An ingest job: a batch of the built-in atomic flow."""

from collections.abc import Callable
from itertools import islice

from msgspec import json
from msgspec.structs import replace

from kontextual.ingest import containers, removals, validators
from kontextual.ingest.dispatch import read_files
from kontextual.ingest.publisher import Publisher
from kontextual.ingest.scan import DENIED, Difference, Missing, Survey
from kontextual.jobs.context import Steps, log
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import children, jobs, leases, permissions, reports, roots, sources
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.ledger.queries.roots import Root
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Reading
from kontextual.model.job import Outcome, Summary
from kontextual.model.phase import Phase
from kontextual.model.uri import MEMBER, is_within
from kontextual.rules.contracts import ingest_plan
from kontextual.rules.identity import is_same_file
from kontextual.rules.transitions import state_of_parent


def ingest(
    runner: Runner, job: Parent, lease: Lease, with_commit: Callable[[], None] | None = None
) -> Steps:
    """`with_commit` runs inside the transaction that ends the job."""
    ingestion = Ingestion(runner, job, lease, with_commit)
    steps = {"acquire": ingestion.acquire, "publish": ingestion.publish, "settle": ingestion.settle}
    for step in ingest_plan().steps:
        yield from steps[step.role]()


class Ingestion:
    def __init__(
        self, runner: Runner, job: Parent, lease: Lease, with_commit: Callable[[], None] | None
    ) -> None:
        self._context = runner.context
        self._db = runner.context.db
        self._job = job
        self._lease = lease
        self._with_commit = with_commit
        self._options = job.request.options
        self._scans: list[Missing] = []
        self._pages: list[tuple[str, bytes]] = []

    def acquire(self) -> Steps:
        """List the sources, and queue a child for each file that needs work and has none.

        A job lists again whenever it is resumed, so that it never deletes on an old listing.
        """
        job, db, old = self._job, self._db, self._job.summary
        if job.phase is Phase.REDOING:
            return
        job.summary = Summary(
            deleted=old.deleted, retries_known=old.retries_known, may_move=old.may_move
        )
        paths, queued = jobs.paths_of(db, job.seq), children.uris(db, job.seq)
        for root in job.request.sources:
            survey = Survey(db, self._context.registry, root, self._options, paths, queued)
            try:
                for difference in survey.pages(retry_bad=old.retries_known):
                    self._take(difference)
                    yield True
            except KontextualError as error:
                roots.note_fault(db, root, error.diagnostic)
                self._forget_readers([root] if error.diagnostic.code == DENIED else [])
                raise
            self._conclude(survey)
        job.summary.pages = [digest for digest, _ in self._pages]
        with self._lease.write():
            sources.save_pages(db, self._pages)
            jobs.enter(db, job, Phase.EXTRACTING, self._lease.actor)

    def publish(self) -> Steps:
        """Read the children, and commit those that stand alone on the way. Then end the job."""
        while True:
            yield from read_files(self._context, self._job, self._lease, self._is_read)
            with self._lease.write():
                # Someone may have asked for a child to be retried at the last moment.
                if not children.any_unread(self._db, self._job.seq):
                    return self._end()

    def settle(self) -> Steps:
        for root in self._job.request.sources:
            connector = self._context.registry.connector_for(root)
            if hasattr(connector, "settle"):
                outcomes = reports.items(self._db, self._job.seq)
                try:
                    connector.settle(o for o in outcomes if is_within(o.uri, root))
                except Exception as error:
                    log.warning("The %s connector did not settle: %r", connector.info.name, error)
        yield from ()

    def _take(self, difference: Difference) -> None:
        db, job, page = self._db, self._job, difference.unchanged
        job.summary.unchanged.skipped += len(page.good)
        for _, verdict, _ in page.others:
            job.summary.unchanged.add(verdict)
        if page.good or page.others:
            self._pages.append(sources.pack_page(page))
        if difference.changed or difference.relabelled or difference.returned:
            self._context.pool.expect(len(difference.changed))
            with self._lease.write():
                children.add(db, job, difference.changed)
                permissions.relabel(db, job, difference.relabelled)
                sources.set_held(db, difference.returned, None)
                self._context.tell(
                    Outcome(uri, "succeeded", action="updated", job_id=job.job_id)
                    for uri in difference.relabelled
                )

    def _conclude(self, survey: Survey) -> None:
        """Note what a whole listing has shown of its root."""
        db, job, registry = self._db, self._job, self._context.registry
        only_arrivals = job.request.flow and not self._options.allow_deletes
        scan = Missing(survey.root) if only_arrivals else survey.missing()
        self._scans.append(scan)
        follows_content = self._options.identity == "content-digest"
        job.summary.may_move |= bool(scan.files or (survey.edits and follows_content))
        job.summary.diagnostics += [gap.diagnostic for gap in survey.gaps if gap.diagnostic]
        self._forget_readers(survey.closed_folders())
        with self._lease.write():
            old = roots.get(db, survey.root) or Root(survey.root, self._options)
            for root in roots.load(db).values() if self._options.drop_validators else ():
                if is_within(root.uri, survey.root):
                    kept = validators.still_wanted(root, registry, self._options)
                    roots.save(db, replace(root, validators=tuple(sorted(kept))))
            wanted = validators.still_wanted(old, registry, self._options)
            # Files that arrive now must not make the missing ones look few, even after a kill.
            before = old.files_before or scan.known or None
            roots.save(
                db,
                Root(
                    survey.root,
                    replace(self._options, force=False, allow_deletes=False, drop_validators=()),
                    mounts=tuple(sorted(survey.mounts.union(old.mounts))),
                    validators=tuple(sorted(wanted | validators.present(registry))),
                    files_before=before,
                    scanned=db.now if survey.is_whole else old.scanned,
                ),
            )

    def _forget_readers(self, folders: list[str]) -> None:
        for folder in folders:
            with self._lease.write():
                permissions.forget_readers(self._db, self._job, folder)

    def _is_read(self) -> bool:
        with self._db.write():
            leases.reap(self._db, self._lease.actor)
            return not children.any_unread(self._db, self._job.seq)

    def _end(self) -> None:
        """The results that waited, the deletions and the job's state, all at once."""
        job, db, summary = self._job, self._db, self._job.summary
        waiting = [(id_, json.decode(r, type=Reading)) for id_, r in children.prepared(db, job.seq)]
        found = removals.decide(
            db, job, self._scans, [r for _, r in waiting if MEMBER not in r.item.uri]
        )
        if waiting or found.gone:
            publisher = Publisher(self._context, job, self._lease)
            publisher.publish(f"end of lease {self._lease.seq}", waiting, found.gone)
        containers.seal(db, job)
        follows_content = self._options.identity == "content-digest"
        deleted = [
            uri
            for uri, place in found.gone.items()
            if not (place and (follows_content or is_same_file(uri, place)))
        ]
        summary.deleted += len(deleted)
        summary.held += found.held
        summary.diagnostics += found.warnings
        first_files = [item.uri for item in islice(reports.items(db, job.seq), 2)]
        summary.counts, summary.members = reports.totals(db, job)
        state = state_of_parent(
            replace(summary.counts, canceled=summary.counts.canceled + summary.members.canceled),
            single_file=first_files == list(job.request.sources),
            fully_listed=all(warning.code == removals.HELD for warning in summary.diagnostics),
        )
        job.attempts += 1
        jobs.enter(db, job, Phase.of(state), self._lease.actor)
        if self._with_commit:
            self._with_commit()
        self._context.tell(Outcome(uri, "deleted") for uri in deleted)
        self._context.tell(Outcome(uri, "held") for uri in found.newly_held)
