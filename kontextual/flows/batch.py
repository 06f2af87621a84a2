"""One batch of a flow. Each step stores its record before the next effect, and resumes from it."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial

from msgspec import json
from msgspec.structs import replace

from kontextual.flows.delivery import deliver
from kontextual.flows.sources import FileSource, FlowSource, Taken, cursor_of
from kontextual.ingest.ingestion import ingest
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import catalog, deleted, feed, flows, jobs, reports, sources
from kontextual.ledger.queries.flows import WorkRecord
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.asset import Change
from kontextual.model.diagnostic import diagnose
from kontextual.model.envelope import Signature, damaged, digest
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition, Role
from kontextual.model.job import moment
from kontextual.model.phase import Phase
from kontextual.model.progress import Acquisition, Advance, Content, Pin, Prepared, WorkRequest
from kontextual.model.publication import Embed, Publication, Receipt
from kontextual.model.uri import to_path

TRANSFORMATION = Pin("change-records", 1, digest("JSON lines of changes with their documents"))
PART_BYTES = 4 << 20


class _FlowBatch:
    def __init__(
        self,
        runner: Runner,
        job: Parent,
        lease: Lease,
        definition: Definition,
        source: FlowSource,
        embed: Embed,
    ) -> None:
        self._embed = embed
        self._runner = runner
        self._db = runner.context.db
        self._job = job
        self._lease = lease
        self._definition = definition
        self._name = definition.name
        self._work = flows.work(self._db, self._name)
        assert self._work.request, "a batch begins with its request"
        self._request: WorkRequest = self._work.request
        # The batches of a restart take nothing from the flow's source.
        self._source = FlowSource() if self._request.selection.assets else source

    def settle(self) -> None:
        files, summary = self._files(), self._job.summary
        self._source.settle(self._runner.context, self._job.request.options, self._name, files)
        with self._lease.write():
            if assets := self._request.selection.assets:
                summary.unchanged.succeeded += len(assets)
            elif not isinstance(self._source, FileSource):
                summary.unchanged.succeeded += sum(1 for _ in feed.changes(self._db, *self._span()))
            for file in files:
                summary.unchanged.add(file.verdict)
                if file.verdict != "succeeded" and len(summary.diagnostics) < reports.SHOWN:
                    cause = file.diagnostics[0]
                    message = f"{to_path(file.uri)}: {cause.message}"
                    hint = f"{cause.hint or ''} {self._source.advice(file)}".strip()
                    summary.diagnostics.append(diagnose(cause.code, message, hint, "warning"))
            self._job.attempts = 0
            jobs.save(self._db, self._job)
            flows.close_batch(self._db, self._name)

    def _queue_files(self) -> Parent:
        """The ingestion has the attempt's id, so that it is found again rather than run again."""
        assert isinstance(self._source, FileSource)
        attempt, paths = self._request.attempt, self._request.selection.paths
        root, asked = self._source.root, self._job.request
        options = replace(asked.options, allow_deletes=self._source.mirrors)
        request = replace(asked, sources=(root,), options=options, together=True)
        with self._lease.write():
            found = jobs.parent_by_id(self._db, attempt)
            return found or jobs.submit(self._db, "ingest", request, paths, attempt)

    def _ingest_files(self) -> None:
        seq = self._queue_files().seq
        self._runner.finish(seq, partial(ingest, with_commit=lambda: self._note_files(seq)))
        with self._lease.write():
            self._work = flows.work(self._db, self._name)
            if self._work.acquisition:
                return
            flows.close_batch(self._db, self._name)  # The job has ended, and acquired nothing.
        job = reports.status(self._db, seq)
        causes = [*job.diagnostics, *(d for file in job.failures for d in file.diagnostics)]
        cause = next((found for found in causes if found.retriable), next(iter(causes), None))
        message = f"Its files could not all be read (job {job.job_id}). "
        message += cause.message if cause else "That job was canceled."
        hint = "The flow has not moved on. Run it again once they can be read."
        raise KontextualError(
            "flow.source_incomplete", message, hint, bool(cause and cause.retriable)
        )

    def _note_files(self, seq: int) -> None:
        """Runs inside the transaction that publishes the files to the catalog."""
        assert isinstance(self._source, FileSource)
        db, summary = self._db, jobs.parent(self._db, seq).summary
        counts = summary.counts
        incomplete = not counts or counts.canceled or summary.diagnostics
        if incomplete or (self._source.takes_once and counts and counts.retriable):
            return
        uris = sorted(
            file.uri
            for file in reports.items(db, seq)
            if all(found.code != "source.vanished" for found in file.diagnostics)
        )
        records, contents = sources.records(db, uris), catalog.content_of(db, uris)
        files, members = [], flows.member_assets(db, uris)
        for record in map(records.__getitem__, uris):
            content = contents.get(record.uri)
            touched = tuple(filter(None, [record.asset_id, *members.get(record.uri, ())]))
            facts = record.uri, record.verdict, record.token, content.sha256 if content else ""
            files.append(Taken(*facts, touched, record.diagnostics))
        self._acquired(files + self._removed() if self._source.mirrors else files)

    def _removed(self) -> list[Taken]:
        """The selected files that are deleted, by this job or another, unless the sink knows."""
        db, files = self._db, []
        was_delivered = cache(partial(deleted.was_delivered, db, self._request.address))
        records = sources.records(db, [*self._request.selection.paths])
        members = flows.member_assets(db, [uri for uri in records if records[uri].deleted])
        for uri, record in sorted(records.items()):
            if record.deleted and not was_delivered(record.job_id):
                touched = tuple(filter(None, [record.asset_id, *members.get(uri, ())]))
                files.append(Taken(uri, "succeeded", record.token, "", touched, ()))
        return files

    def _acquired(self, files: list[Taken]) -> None:
        content = flows.keep(self._db, self._name, json.encode(files), "application/json")
        self._retain(Acquisition(digest(self._request), content, self._after(self._request.time)))

    def _files(self) -> list[Taken]:
        assert self._work.acquisition
        encoded = flows.read(self._db, self._name, self._work.acquisition.content)
        return json.decode(encoded, type=list[Taken])

    def _span(self) -> tuple[int, int]:
        return self._request.selection.since, cursor_of(self._request.selection.position)

    def _apply(self, advance: Advance) -> None:
        decision = flows.advance(self._db, advance)
        if decision.result == "conflict":
            raise KontextualError(
                "flow.conflict",
                f"The flow {self._name} cannot advance: {decision.reason}.",
                "What the sink has is not undone. Check it, then `kontextual flow drop`.",
            )

    def _retain(self, record: WorkRecord) -> None:
        signature = Signature(self._lease.actor, moment(self._db.now))
        self._work = flows.retain(self._db, self._name, record, signature)

    def _after(self, earlier: datetime) -> datetime:
        return max(moment(self._db.now), earlier)  # A clock may be set back.


class AtomicBatch(_FlowBatch):
    """Files go to the catalog, which commits them and the flow's position in one transaction."""

    def steps(self) -> dict[Role, Callable[[], None]]:
        return {"acquire": self.acquire, "publish": self.publish, "settle": self.settle}

    def acquire(self) -> None:
        if not self._work.acquisition:
            self._queue_files()

    def publish(self) -> None:
        if not self._work.acquisition:
            self._ingest_files()

    def _acquired(self, files: list[Taken]) -> None:
        super()._acquired(files)
        attempt = self._request.attempt
        self._apply(self._request.answered(Receipt(attempt, digest(files), f"job:{attempt}")))


class DeliveredBatch(_FlowBatch):
    """Change records go to an outside sink, and the ledger then advances on its receipt."""

    def steps(self) -> dict[Role, Callable[[], None]]:
        return {
            "acquire": self.acquire,
            "publish": self.publish,
            "advance": self.advance,
            "settle": self.settle,
        }

    def acquire(self) -> None:
        if self._work.acquisition:
            return
        if isinstance(self._source, FileSource):
            self._ingest_files()
        else:
            with self._lease.write():  # The feed is its own record: pruning waits for the flow.
                self._acquired([])

    def prepare(self) -> None:
        if self._work.prepared:
            return
        db, whole = self._db, hashlib.sha256()
        parts: list[Content] = []
        for part in self._parts():
            whole.update(part)
            flows.check_size(len(part) + sum(kept.length for kept in parts))
            with self._lease.write():
                parts.append(flows.keep(db, self._name, part, "application/jsonl"))
        acquisition, position = self._work.acquisition, self._request.selection.position
        assert acquisition
        with self._lease.write():
            manifest = flows.keep(db, self._name, json.encode(parts), "application/json")
            made = manifest, whole.hexdigest(), position, self._after(acquisition.time)
            self._retain(Prepared(digest(acquisition), TRANSFORMATION, *made))

    def publish(self) -> None:
        if self._work.advance:
            return
        self.prepare()
        assert self._work.prepared
        publication = Publication(
            id=self._request.attempt,
            flow=self._name,
            sequence=flows.skipped(self._db, self._name) + (self._request.expected or 0) + 1,
            origin=flows.origin(self._db, self._name),
            sha256=self._work.prepared.sha256,
            lines=self._lines,
            embed=self._embed,
        )
        if not (was_sent := self._job.phase.is_in_doubt):
            self._check_prepared()
        sink = self._definition.design.sink
        plugin = self._runner.context.registry.named("sink", sink.type)
        receipt = deliver(plugin, publication, sink.settings, was_sent, self._enter)
        with self._lease.write():
            self._retain(self._request.answered(receipt))
            self._enter(Phase.RUNNING)

    def advance(self) -> None:
        assert self._work.advance
        with self._lease.write():
            self._apply(self._work.advance)

    def _enter(self, phase: Phase) -> None:
        with self._lease.write():
            jobs.enter(self._db, replace(self._job), phase, self._lease.actor)
        self._job.phase = phase  # Only now that it is committed.

    def _changes(self) -> Iterator[Change]:
        if assets := self._request.selection.assets:
            return self._as_they_are(assets)
        if isinstance(self._source, FileSource):
            ids = [asset for file in self._files() for asset in file.assets]
            return feed.latest_changes(self._db, ids)
        return feed.changes(self._db, *self._span(), documents=True, raw=True)

    def _as_they_are(self, assets: dict[str, str]) -> Iterator[Change]:
        """Each asset's newest record, or a deletion if the ledger has none."""
        unknown, head = dict(assets), feed.head(self._db)
        for change in feed.latest_changes(self._db, list(assets)):
            del unknown[change.asset_id]
            yield change
        for asset_id, uri in unknown.items():
            yield Change(
                cursor=head,
                op="delete",
                asset_id=asset_id,
                version=0,
                uri=uri,
                previous_uri=None,
                event="asset.delete",
                job_id=self._job.job_id,
                actor=self._job.request.actor,
                time=self._request.time,
            )

    def _parts(self) -> Iterator[bytes]:
        part = bytearray()
        for change in self._changes():
            part += json.encode(change.record()) + b"\n"
            if len(part) >= PART_BYTES:
                yield bytes(part)
                part.clear()
        if part:
            yield bytes(part)

    def _lines(self) -> Iterator[bytes]:
        assert self._work.prepared
        manifest = flows.read(self._db, self._name, self._work.prepared.content)
        for part in json.decode(manifest, type=list[Content]):
            yield from flows.read(self._db, self._name, part).splitlines(keepends=True)

    def _check_prepared(self) -> None:
        """Damage is found before the sink has seen a part of the batch."""
        whole = hashlib.sha256()
        for line in self._lines():
            whole.update(line)
        if not self._work.prepared or whole.hexdigest() != self._work.prepared.sha256:
            raise damaged("the prepared bytes do not match their digest")
