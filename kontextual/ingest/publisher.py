"""Commit readings: the catalog's rows and the jobs' outcomes in one transaction."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec import json
from msgspec.structs import replace

from kontextual.ingest import containers
from kontextual.jobs.context import Context
from kontextual.ledger.drivers.database import Row
from kontextual.ledger.queries import catalog, children, erasures, extractions, jobs, permissions
from kontextual.ledger.queries.catalog import Effect
from kontextual.ledger.queries.children import MEMBER_FAILED, Child, Detail
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.ledger.queries.reports import SPENT, UNCHANGED
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.extraction import Extraction, Reading
from kontextual.model.job import Counts, Outcome, State
from kontextual.model.phase import Phase
from kontextual.model.uri import MEMBER, extension_of, to_path
from kontextual.plugin.routing import Router
from kontextual.rules.identity import lasting_name, message_name
from kontextual.rules.transitions import backoff, state_of_file

CROWD = 1000  # Copies of one file in one job.


class Publisher:
    def __init__(self, context: Context, job: Parent, lease: Lease) -> None:
        registry = context.registry
        self._context = context
        self._db = context.db
        self._copies: Counter[str] = Counter()  # How often each content has been reused.
        self._job = job
        self._lease = lease
        self._options = job.request.options
        self._router = Router(registry, self._options)
        self._connector = cache(lambda scheme: registry.connector_for(scheme).info.name)

    def commit(self, batch: Sequence[tuple[Child, Reading]]) -> int:
        """Publish those of the children that are still ours. A passing fault waits for a retry.

        Gives the number of jobs that were queued for members.
        """
        db = self._db
        key = json.encode([self._lease.seq, [(child.seq, child.attempts) for child, _ in batch]])
        batch_id = hashlib.sha256(key).hexdigest()[:32]
        with self._lease.write():
            if catalog.has_receipt(db, batch_id):
                return 0
            ours = children.still_claimed(db, [child.seq for child, _ in batch], self._lease.seq)
            batch = [pair for pair in batch if pair[0].seq in ours and not self._put_off(*pair)]
            readings = [reading for _, reading in batch]
            self._leave_out_erased(readings)
            queued = sum(
                containers.queue_members(db, self._job, self._router, child, reading)
                for child, reading in batch
                if reading.listing
            )
            whole = [_result(reading) for reading in readings if not reading.is_part]
            extractions.store(db, whole, [_result(r) for r in readings if r.is_part])
            waiting = self._must_wait(readings)
            children.set_aside(db, [(json.encode(r), r.job) for r in readings if r.job in waiting])
            ready = [
                (child.job_id, reading) for child, reading in batch if child.seq not in waiting
            ]
            if ready:
                self.publish(batch_id, ready, {})
            self._note_time(readings)
        return queued

    def publish(
        self, batch_id: str, batch: Sequence[tuple[str, Reading]], gone: Mapping[str, str | None]
    ) -> None:
        """Within the caller's transaction, publish stored readings, each with its job's id."""
        db = self._db
        # Of a file that vanished nothing is known; the next scan will find it missing.
        present = [self._labelled(reading) for _, reading in batch if not _vanished(reading)]
        effects = catalog.publish(
            db,
            self._job,
            batch_id,
            present,
            gone,
            lambda uri: self._connector(uri[: uri.find(":")]),
        )
        for item in (reading.item for reading in present if reading.listing):
            if asset_id := effects[item.uri].asset_id:
                permissions.follow(db, self._job, item.uri, item.permissions, asset_id)
        self.conclude(batch, effects)

    def conclude(self, batch: Sequence[tuple[str, Reading]], effects: Mapping[str, Effect]) -> None:
        """End the files' jobs. One that has no effect has left the catalog as it was."""
        outcomes, is_heard = [], self._context.events.is_heard
        rows: dict[State, list[Row]] = defaultdict(list)
        for job_id, reading in batch:
            result = _result(reading)
            effect = effects.get(reading.item.uri) or Effect(None, None, None, None)
            same = reading.reused and effect.action == "unchanged"
            outcome = "skipped" if same else result.verdict
            detail, is_member = _detail(reading, effect), MEMBER in reading.item.uri
            what = effect.action, effect.asset_id, effect.version
            row = outcome, *what, detail and json.encode(detail), reading.job
            # A bad member is tried again through its container, whose request may be completed.
            rows["completed" if is_member else state_of_file(result.verdict)].append(row)
            if is_heard and (not is_member or result.has_problem):
                diagnostics = (UNCHANGED,) * same + (detail.diagnostics if detail else ())
                outcomes.append(Outcome(reading.item.uri, outcome, diagnostics, *what, job_id))
        for state, ended in rows.items():
            children.conclude(self._db, Phase.of(state), self._lease.actor, ended)
        self._context.tell(outcomes)

    def _leave_out_erased(self, readings: Sequence[Reading]) -> None:
        files = [reading.item.uri.partition(MEMBER)[0] for reading in readings]
        barred = erasures.barred(self._db, files)
        for file, reading in zip(files, readings, strict=True) if barred else ():
            if erased := barred.get(file):
                reading.extraction = erasures.without(_result(reading), erased)
                reading.listing = None if reading.sha256 in erased else reading.listing

    def _note_time(self, readings: Sequence[Reading]) -> None:
        spent: dict[str, float] = defaultdict(float)
        for reading in readings:
            for extractor, seconds in (reading.seconds or {}).items():
                spent[extractor] += seconds
        for extractor, seconds in spent.items():
            self._db.count(SPENT + extractor, round(seconds * 1e6))

    def _put_off(self, child: Child, reading: Reading) -> bool:
        result, attempts = _result(reading), child.attempts + 1
        if not result.retriable or attempts >= self._options.attempts:
            return False
        detail = json.encode(Detail(result.diagnostics))
        row = None, None, None, None, detail, child.seq
        children.conclude(self._db, Phase.RETRIED, self._lease.actor, [row])
        jobs.adopt(
            self._db, child.seq, None, self._db.now + backoff(self._options.backoff, attempts)
        )
        return True

    def _must_wait(self, readings: Sequence[Reading]) -> set[int]:
        """The readings that can be judged only beside the rest of their scan.

        Under `content-digest`, whether a file was edited, moved or swapped depends on where its
        old and new content turn up, and that must not depend on where a batch happens to end.
        """
        if self._job.request.together:
            return {reading.job for reading in readings}
        if self._options.identity != "content-digest":
            return self._renamed(readings) if self._job.summary.may_move else set()
        if not self._job.summary.may_move:
            return self._crowding(readings)
        before = catalog.content_of(self._db, [reading.item.uri for reading in readings])
        return {
            reading.job
            for reading in readings
            if reading.is_part
            or not (old := before.get(reading.item.uri))
            or old.sha256 != reading.sha256
        }

    def _renamed(self, readings: Sequence[Reading]) -> set[int]:
        """A new file may be one that is missing under an earlier form of its name."""
        named = {r.item.uri: r.job for r in readings if lasting_name(r.item.uri)}
        known = catalog.content_of(self._db, list(named)) if named else {}
        return {job for uri, job in named.items() if uri not in known}

    def _crowding(self, readings: Sequence[Reading]) -> set[int]:
        """Each commit rewrites an asset's list of copies, so a long one is written at the end."""
        self._copies.update(reading.sha256 for reading in readings if reading.reused)
        crowd = {r.job for r in readings if r.reused and self._copies[r.sha256] > CROWD}
        self._copies = Counter(dict(self._copies.most_common(CROWD)))
        return crowd

    def _labelled(self, reading: Reading) -> Reading:
        """Add the warning that belongs to the file's name rather than to its bytes."""
        extension = extension_of(reading.item.uri)
        if (
            reading.sniffed
            and MEMBER not in reading.item.uri
            and not message_name(reading.item.uri)
            and (route := self._router.route(extension, reading.sniffed)).mislabelled
        ):
            message = f"It is named {extension}, but its content is {route.media_type}."
            warning = diagnose("format.mislabelled", message, "Rename it.", "warning")
            result = _result(reading)
            reading.extraction = replace(result, diagnostics=(*result.diagnostics, warning))
        return reading


def _result(reading: Reading) -> Extraction:
    assert reading.extraction, "only files that were parsed or recognised are published"
    return reading.extraction


def _vanished(reading: Reading) -> bool:
    diagnostics = _result(reading).diagnostics
    return bool(diagnostics) and diagnostics[0].code == "source.vanished"


def _detail(reading: Reading, effect: Effect) -> Detail | None:
    result = _result(reading)
    if not (result.diagnostics or result.members or reading.listing):
        return None
    detail = Detail(result.diagnostics)
    if result.verdict in ("failed", "quarantined"):
        old = effect.previous
        reported = old.diagnostics if old and old.deleted is None else ()
        detail.new_problem = _codes(reported) != _codes(result.diagnostics)
    name = reading.item.uri.partition(MEMBER)[2]  # Only a listed member has one.
    if name:
        detail.diagnostics += tuple(_warning(to_path(name), result))
    if reading.listing:
        detail.members, detail.is_listed = Counts(skipped=reading.listing.unchanged), True
    elif result.members:
        detail.members, path = Counts(), name and to_path(name) + MEMBER
        detail.diagnostics += tuple(_count_members(result, path, detail.members))
    return detail


def _codes(diagnostics: Sequence[Diagnostic]) -> list[str]:
    return [found.code for found in diagnostics]


def _count_members(whole: Extraction, path: str, counts: Counts) -> list[Diagnostic]:
    """Count the members at every depth, and give a warning for each bad one."""
    warnings = []
    for member in whole.members:
        name, result = path + member.name, member.extraction
        counts.add(result.verdict)
        warnings += [*_warning(name, result), *_count_members(result, name + MEMBER, counts)]
    return warnings


def _warning(member: str, result: Extraction) -> Iterator[Diagnostic]:
    if result.verdict in ("failed", "quarantined"):
        cause = result.diagnostics[0]
        message = f"Its member {member} was not read ({cause.code}). {cause.message}"
        yield diagnose(MEMBER_FAILED, message, cause.hint, "warning")
