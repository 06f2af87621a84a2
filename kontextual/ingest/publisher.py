"""Commit readings: the catalog's rows and the jobs' outcomes in one transaction."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import catalog, extractions, jobs
from kontextual.ledger.queries.catalog import Effect
from kontextual.ledger.queries.jobs import Child, Detail, Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.ledger.queries.reports import UNCHANGED
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.extraction import Extraction, Reading
from kontextual.model.job import Counts, Outcome, State
from kontextual.model.uri import extension_of
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Router
from kontextual.rules.transitions import backoff, state_of_file


class Publisher:
    def __init__(self, db: Database, registry: Registry, job: Parent, lease: Lease) -> None:
        self._db = db
        self._job = job
        self._lease = lease
        self._options = job.request.options
        self._router = Router(registry, self._options)
        self._connector = cache(lambda scheme: registry.connector_for(scheme).info.name)

    def commit(self, batch: Sequence[tuple[Child, Reading]]) -> list[Outcome]:
        """Publish those of the children that are still ours. A passing fault waits for a retry."""
        db = self._db
        key = json.encode([self._lease.seq, [(child.seq, child.attempts) for child, _ in batch]])
        batch_id = hashlib.sha256(key).hexdigest()[:32]
        with self._lease.write():
            if catalog.has_receipt(db, batch_id):
                return []
            ours = jobs.still_claimed(db, [child.seq for child, _ in batch], self._lease.seq)
            batch = [pair for pair in batch if pair[0].seq in ours and not self._put_off(*pair)]
            readings = [reading for _, reading in batch]
            extractions.store(db, [_result(reading) for reading in readings])
            waiting = self._must_wait(readings)
            jobs.set_aside(db, [(json.encode(r), r.job) for r in readings if r.job in waiting])
            ready = [
                (child.job_id, reading) for child, reading in batch if child.seq not in waiting
            ]
            return self.publish(batch_id, ready, {}) if ready else []

    def publish(
        self, batch_id: str, batch: Sequence[tuple[str, Reading]], gone: Mapping[str, str | None]
    ) -> list[Outcome]:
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
        outcomes = []
        rows: list[Row] = []
        states: dict[State, list[int]] = defaultdict(list)
        for job_id, reading in batch:
            result = _result(reading)
            effect = effects.get(reading.item.uri) or Effect(None, None, None, None)
            same = reading.reused and effect.action == "unchanged"
            outcome = "skipped" if same else result.verdict
            detail = _detail(result, effect)
            what = effect.action, effect.asset_id, effect.version
            rows.append((outcome, *what, detail and json.encode(detail), reading.job))
            states[state_of_file(result.verdict)].append(reading.job)
            diagnostics = (UNCHANGED,) * same + (detail.diagnostics if detail else ())
            outcomes.append(Outcome(reading.item.uri, outcome, diagnostics, *what, job_id))
        jobs.note_results(db, rows)
        for state, seqs in states.items():
            jobs.transition(db, seqs, state, self._lease.actor)
        return outcomes

    def _put_off(self, child: Child, reading: Reading) -> bool:
        result, attempts = _result(reading), child.attempts + 1
        if not result.retriable or attempts >= self._options.attempts:
            return False
        detail = json.encode(Detail(result.diagnostics))
        jobs.note_results(self._db, [(None, None, None, None, detail, child.seq)])
        due = self._db.now + backoff(self._options.backoff, attempts)
        jobs.transition(self._db, [child.seq], "retried", self._lease.actor, run_after=due)
        return True

    def _must_wait(self, readings: Sequence[Reading]) -> set[int]:
        """The readings that can be judged only beside the rest of their scan.

        Under `content-digest`, whether a file was edited, moved or swapped depends on where its
        old and new content turn up, and that must not depend on where a batch happens to end.
        """
        if self._job.request.together:
            return {reading.job for reading in readings}
        if self._options.identity != "content-digest" or not self._job.summary.may_move:
            return set()
        before = catalog.content_of(self._db, [reading.item.uri for reading in readings])
        return {
            reading.job
            for reading in readings
            if not (old := before.get(reading.item.uri)) or old.sha256 != reading.sha256
        }

    def _labelled(self, reading: Reading) -> Reading:
        """Add the warning that belongs to the file's name rather than to its bytes."""
        extension = extension_of(reading.item.uri)
        if (
            reading.sniffed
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


def _detail(result: Extraction, effect: Effect) -> Detail | None:
    if not (result.diagnostics or result.members):
        return None
    detail = Detail(result.diagnostics)
    if result.verdict in ("failed", "quarantined"):
        old = effect.previous
        reported = old.diagnostics if old and old.deleted is None else ()
        detail.new_problem = _codes(reported) != _codes(result.diagnostics)
    if result.members:
        detail.members = Counts()
        detail.diagnostics += tuple(_count_members(result, "", detail.members))
    return detail


def _codes(diagnostics: Sequence[Diagnostic]) -> list[str]:
    return [found.code for found in diagnostics]


def _count_members(whole: Extraction, path: str, counts: Counts) -> list[Diagnostic]:
    """Count the members at every depth, and give a warning for each bad one."""
    warnings = []
    for member in whole.members:
        name, result = path + member.name, member.extraction
        counts.add(result.verdict)
        if result.verdict in ("failed", "quarantined"):
            cause = result.diagnostics[0]
            message = f"Its member {name} was not read ({cause.code}). {cause.message}"
            warnings.append(diagnose("extraction.member_failed", message, cause.hint, "warning"))
        warnings += _count_members(result, name + "!/", counts)
    return warnings
