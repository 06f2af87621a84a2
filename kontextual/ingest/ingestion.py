"""An ingest job as a batch of the built-in atomic flow."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import json
from msgspec.structs import replace

from kontextual.ingest.dispatch import Batches
from kontextual.ingest.publisher import Publisher
from kontextual.ingest.scan import Survey
from kontextual.jobs.context import Context, log
from kontextual.ledger.queries import catalog, jobs, leases, reports, sources
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.ledger.queries.sources import Root
from kontextual.model.diagnostic import diagnose
from kontextual.model.extraction import Reading
from kontextual.model.job import Outcome, Summary
from kontextual.model.uri import is_within, to_path
from kontextual.rules import deletions
from kontextual.rules.transitions import WAITING, state_of_parent

HELD = "source.deletions_held"


class Ingestion:
    """`with_commit` runs inside the transaction that ends the job."""

    def __init__(
        self,
        context: Context,
        job: Parent,
        lease: Lease,
        with_commit: Callable[[], None] | None = None,
    ) -> None:
        self._context = context
        self._db = context.db
        self._job = job
        self._lease = lease
        self._with_commit = with_commit
        self._options = job.request.options
        self._missing: list[tuple[Survey, list[str]]] = []

    def acquire(self) -> None:
        """List the sources, and queue a child for each file that needs work and has none.

        A job lists again whenever it is resumed, so that it never deletes on an old listing.
        """
        job, db = self._job, self._db
        self._context.executor.begin(self._options, job.request.sources)
        if job.stage == jobs.EXTRACTING and job.summary.is_closed:
            return  # Only some children were asked to run again.
        old = job.summary
        job.stage = jobs.LISTING
        job.summary = Summary(deleted=old.deleted, retries_known=old.retries_known)
        job.summary.may_move = old.may_move
        paths, queued = jobs.paths_of(db, job.seq), jobs.child_uris(db, job.seq)
        pages: list[tuple[str, bytes]] = []
        for root in job.request.sources:
            survey = Survey(db, self._context.registry, root, self._options, paths, queued)
            for difference in survey.pages(retry_bad=old.retries_known):
                self._context.pause(0)
                page, counts = difference.unchanged, job.summary.unchanged
                counts.skipped += len(page.good)
                for _, verdict, _ in page.others:
                    counts.add(verdict)
                if page.good or page.others:
                    pages.append(sources.pack_page(page))
                if difference.changed:
                    self._context.executor.expect(len(difference.changed))
                    with self._lease.write():
                        jobs.add_children(db, job, difference.changed)
            missing = [] if job.request.flow else survey.missing()  # A flow's files only arrive.
            self._missing.append((survey, missing))
            job.summary.may_move |= bool(missing or survey.edits)
            job.summary.diagnostics += [gap.diagnostic for gap in survey.gaps if gap.diagnostic]
        job.summary.pages = [digest for digest, _ in pages]
        job.stage = jobs.EXTRACTING
        with self._lease.write():
            sources.save_pages(db, pages)
            jobs.save(db, job)
            known = sources.roots(db)
            for survey, _ in self._missing:
                mounts = survey.mounts.union(
                    known[survey.root].mounts if survey.root in known else ()
                )
                sources.save_root(db, Root(survey.root, self._options, tuple(sorted(mounts))))

    def prepare(self) -> None:
        """Read the children. Those that stand alone are committed batch by batch on the way."""
        self._context.observer.begin(jobs.count_children(self._db, self._job.seq, WAITING))
        Batches(self._context, self._job, self._lease).run(self._is_read)

    def publish(self) -> None:
        """End the job: the results that waited, the deletions and the state, all at once."""
        while True:
            with self._lease.write():
                if not jobs.has_open_children(self._db, self._job.seq):
                    outcomes = self._end()
                    break
            self.prepare()  # Someone asked for a child to be retried at the last moment.
        self._context.observer.published(outcomes, 0)

    def settle(self) -> None:
        for root in self._job.request.sources:
            connector = self._context.registry.connector_for(root)
            if hasattr(connector, "settle"):
                outcomes = reports.items(self._db, self._job.seq)
                try:
                    connector.settle(o for o in outcomes if is_within(o.uri, root))
                except Exception as error:
                    log.warning("The %s connector did not settle: %r", connector.info.name, error)

    def _is_read(self) -> bool:
        with self._db.write():
            leases.reap(self._db, self._lease.actor)
            return not jobs.has_open_children(self._db, self._job.seq)

    def _end(self) -> list[Outcome]:
        job, db, summary = self._job, self._db, self._job.summary
        waiting = [(id_, json.decode(r, type=Reading)) for id_, r in jobs.prepared(db, job.seq)]
        gone, held = self._deletions([reading for _, reading in waiting])
        outcomes = []
        if waiting or gone:
            publisher = Publisher(db, self._context.registry, job, self._lease)
            outcomes = publisher.publish(f"end of lease {self._lease.seq}", waiting, gone)
        follows_content = self._options.identity == "content-digest"
        deleted = [uri for uri, place in gone.items() if not (place and follows_content)]
        summary.deleted += len(deleted)
        summary.held += len(held)
        summary.is_closed = True
        counts, members = reports.totals(db, job)
        summary.counts, summary.members = counts, members
        uris = [item.uri for item, _ in zip(reports.items(db, job.seq), range(2), strict=False)]
        state = state_of_parent(
            counts,
            single_file=uris == list(job.request.sources),
            fully_listed=all(found.code == HELD for found in summary.diagnostics),
        )
        job.attempts += 1
        jobs.save(db, job)
        jobs.transition(db, [job.seq], state, self._lease.actor)
        if self._with_commit:
            self._with_commit()
        outcomes += [Outcome(uri, "deleted") for uri in deleted]
        return outcomes + [Outcome(uri, "held") for uri in held]

    def _deletions(self, waiting: list[Reading]) -> tuple[dict[str, str | None], list[str]]:
        """The files to delete, each with where it went if it moved; and the files to hold."""
        gone: dict[str, str | None] = {}
        held: list[str] = []
        if not any(missing for _, missing in self._missing):
            return gone, held
        places = self._new_places(waiting)
        roots = sources.roots(self._db)
        for survey, missing in self._missing:
            if not missing:
                continue
            root = roots[survey.root]
            lost_mounts = survey.lost_mounts(root.mounts, missing)
            kept: list[str] = []
            if not self._options.allow_deletes:
                kept, why = deletions.hold(
                    missing,
                    moved=places,
                    known=survey.known,
                    root_is_empty=survey.root_is_empty(),
                    lost_mounts=lost_mounts,
                )
            if kept:
                message = f"{len(kept):,} deletions in {to_path(root.uri)} were held because {why}."
                hint = "If those files are really gone, run again with --allow-deletes."
                self._job.summary.diagnostics.append(diagnose(HELD, message, hint, "warning"))
            elif lost_mounts:
                mounts = tuple(mount for mount in root.mounts if mount not in lost_mounts)
                sources.save_root(self._db, replace(root, mounts=mounts))
            held += kept
            gone |= {uri: places.get(uri) for uri in sorted(set(missing).difference(kept))}
        return gone, held

    def _new_places(self, waiting: list[Reading]) -> dict[str, str]:
        """For each missing file whose content this job found at another path, that path."""
        arrivals: dict[str, list[str]] = defaultdict(list)
        missing = [uri for _, uris in self._missing for uri in uris]
        # A job that runs again may have seen a file arrive that has since gone.
        published = list(set(jobs.arrivals(self._db, self._job.seq)).difference(missing))
        for uri, content in catalog.content_of(self._db, published).items():
            arrivals[content.sha256].append(uri)
        for reading in waiting:
            arrivals[reading.sha256].append(reading.item.uri)
        for uris in arrivals.values():
            uris.sort(reverse=True)
        departures = sorted(catalog.content_of(self._db, missing).items())
        return {uri: arrivals[c.sha256].pop() for uri, c in departures if arrivals.get(c.sha256)}
