"""Claim a job's files, have the workers read them, and commit the results in groups."""

import time
from collections.abc import Callable
from contextlib import suppress

from kontextual.ingest import containers
from kontextual.ingest.publisher import Publisher
from kontextual.ingest.twins import Twins
from kontextual.ingest.validators import MissingValidators
from kontextual.jobs.context import TICK, Context, Steps
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import children
from kontextual.ledger.queries.children import Child
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease, LeaseLost
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.job import Progress
from kontextual.rules.transitions import WAITING
from kontextual.workers.failures import unreadable
from kontextual.workers.pool import Lane

COMMIT_FILES = 2000
COMMIT_BYTES = 32 << 20  # Of compressed documents awaiting their commit.
COMMIT_SECONDS = 0.5
FIRST_CLAIM = 64  # Claims grow from here, so that several processes share a short queue.
STRIDE = 250  # Files written between looks at the workers, whose pipes would else fill up.


def read_files(context: Context, job: Parent, lease: Lease, is_done: Callable[[], bool]) -> Steps:
    """Work until nothing is claimed or can be, and `is_done`."""
    with context.pool.lane(job.request.options, job.request.sources) as lane:
        dispatch = Dispatch(context, job, lease, lane)
        try:
            yield from dispatch.steps(is_done)
        except GeneratorExit:
            if context.is_stopping:  # What has been read need not be read again.
                with suppress(KontextualError, LeaseLost):
                    dispatch.commit()
            raise


def help_with(runner: Runner, job: Parent, lease: Lease) -> Steps:
    return read_files(runner.context, job, lease, lambda: True)


class Dispatch:
    """The way of one lease's files: claimed, then with the workers, then ready to commit."""

    def __init__(self, context: Context, job: Parent, lease: Lease, lane: Lane) -> None:
        db = self._db = context.db
        self._context = context
        self._job = job
        self._lease = lease
        self._lane = lane
        self._publisher = Publisher(context, job, lease)
        self._missing_validators = MissingValidators(db, context.registry, job.request.options)
        self._twins = Twins(db, lane.router, context.pool.shares_digests, job.summary.retries_known)
        self._claimed: dict[int, Child] = {}
        self._with_workers: set[int] = set()
        self._ready: list[Reading] = []
        self._bytes = 0
        self._appetite = FIRST_CLAIM
        self._done, self._total = 0, children.count(db, job.seq, WAITING)

    def steps(self, is_done: Callable[[], bool]) -> Steps:
        committed = checked = time.monotonic()
        starved = False
        self._report(0)
        while True:
            if not starved and self._is_hungry():
                starved = not self._claim()
            if not self._claimed and is_done():
                return
            self._take(self._lane.collect())
            now = time.monotonic()
            full = len(self._ready) >= COMMIT_FILES or self._bytes >= COMMIT_BYTES
            drained = len(self._ready) == len(self._claimed)
            is_due = bool(self._ready) and (full or drained or now - committed >= COMMIT_SECONDS)
            if is_due:
                total = self._total
                self.commit()
                committed, starved = now, starved and total == self._total
            if now - checked >= TICK:
                self._notice_cancellations()
                checked, starved = now, False
            yield is_due

    def commit(self) -> None:
        group = [(self._claimed[reading.job], reading) for reading in self._ready]
        self._ready, self._bytes = [], 0
        with self._lease.write():
            for start in range(0, len(group), STRIDE):
                self._total += self._publisher.commit(group[start : start + STRIDE])
                self._take(self._lane.collect())
            self._report(len(group))
        for child, _ in group:
            del self._claimed[child.seq]
        self._twins.stored(but=self._ready)

    def _report(self, files: int) -> None:
        self._done = min(self._done + files, self._total)
        if self._total:
            self._context.tell([Progress(self._job.job_id, self._done, self._total)])

    def _is_hungry(self) -> bool:
        unread = len(self._claimed) - len(self._ready)
        return 2 * unread <= self._appetite and len(self._ready) < COMMIT_FILES

    def _claim(self) -> bool:
        """False if the queue had no more to give."""
        lease, asked = self._lease, self._appetite
        with lease.write():
            claimed = children.claim(self._db, self._job, lease.seq, asked, lease.actor)
        self._claimed |= {child.seq: child for child in claimed}
        self._appetite = min(2 * asked, COMMIT_FILES) if claimed else asked
        files, members = [], []
        for child in claimed:
            if refusal := self._refusal(child):
                self._ready.append(Reading(child.seq, child.item, extraction=refusal))
            elif child.listed:  # To hash it first would mean going through its container twice.
                members.append(Task(child.seq, child.item, listed=child.listed))
            else:
                files.append(child)
        self._submit(members)
        if self._job.request.options.force:
            self._submit([Task(file.seq, file.item) for file in files])
        elif files:
            self._submit(self._twins.first_tasks(files))
        return len(claimed) == asked

    def _refusal(self, child: Child) -> Extraction | None:
        """Why a child is not to be read."""
        if not child.listed:
            return self._missing_validators.verdict(child.item)
        if child.asked_again and containers.is_outdated(self._db, child.listed):
            return unreadable(FileNotFoundError())
        return self._missing_validators.refusal(child.listed.container)

    def _submit(self, tasks: list[Task]) -> None:
        if tasks:
            self._with_workers.update(task.job for task in tasks)
            self._lane.submit(tasks)

    def _take(self, answers: list[Reading]) -> None:
        answers = [answer for answer in answers if answer.job in self._with_workers]
        self._with_workers.difference_update(answer.job for answer in answers)
        self._sort(answers)
        if not self._with_workers:
            self._sort(self._twins.give_up())

    def _sort(self, readings: list[Reading]) -> None:
        whole, tasks = self._twins.sort(readings, self._claimed)
        self._ready += whole
        self._bytes += sum(_weight(r.extraction) for r in whole if r.extraction and not r.reused)
        self._bytes += sum(len(page) for r in whole if r.listing for page in r.listing.pages)
        self._submit(tasks)

    def _notice_cancellations(self) -> None:
        self._lease.check()
        canceled = self._claimed.keys() & children.in_states(self._db, self._job.seq, ["canceled"])
        if canceled:
            self._lane.discard(canceled)
            self._with_workers -= canceled
            self._ready = [reading for reading in self._ready if reading.job not in canceled]
            for job in canceled:
                del self._claimed[job]


def _weight(result: Extraction) -> int:
    return len(result.body or b"") + sum(_weight(member.extraction) for member in result.members)
