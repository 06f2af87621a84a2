"""Claim a job's files, have the executor read them, and commit the results in batches."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from kontextual.ingest.publisher import Publisher
from kontextual.jobs.context import Context
from kontextual.ledger.queries import extractions, jobs
from kontextual.ledger.queries.jobs import Child, Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.uri import extension_of
from kontextual.plugin.routing import Router

BATCH_FILES = 2000
BATCH_BYTES = 32 << 20  # Of compressed documents awaiting their commit.
BATCH_SECONDS = 0.5
FIRST_CLAIM = 64  # Claims grow from here, so that several processes share a short queue.
STRIDE = 250  # Files written between looks at the workers, whose pipes would else fill up.
SMALL = 1 << 16
TICK = 0.1


class Batches:
    """The flow of one lease's files through the executor.

    A file whose size nothing else has must be new, and goes straight to its extractor. Any other
    is hashed first, and parsed only if neither the ledger nor a file in flight has its content.
    Asking costs as much as a small file does, so where the ledger had nothing of a small size
    before this run, the workers settle that among themselves.
    """

    def __init__(self, context: Context, job: Parent, lease: Lease) -> None:
        self._context = context
        self._db = context.db
        self._job = job
        self._lease = lease
        self._router = Router(context.registry, job.request.options)
        self._publisher = Publisher(context.db, context.registry, job, lease)
        self._claimed: dict[int, Child] = {}
        self._sizes: Counter[int] = Counter()
        self._direct: Counter[int] = Counter()  # Sizes of the files that went unhashed.
        self._new_sizes: set[int] = set()
        self._parsing: dict[int, str | None] = {}  # By job: the hash it was sent for, if any.
        self._twins: dict[object, list[Reading]] = defaultdict(list)
        self._busy: set[str] = set()
        self._in_flight: set[int] = set()
        self._ready: list[Reading] = []
        self._recent: dict[str, list[Extraction]] = defaultdict(list)
        self._bytes = 0
        self._appetite = FIRST_CLAIM

    def run(self, is_done: Callable[[], bool]) -> None:
        """Work until nothing is claimed or can be, and `is_done`."""
        executor = self._context.executor
        committed = checked = time.monotonic()
        starved = False
        try:
            while True:
                if not starved and self._is_hungry():
                    starved = not self._claim()
                if not self._claimed:
                    if is_done():
                        return
                    self._context.pause(TICK / 4)
                else:
                    self._take(executor.collect(TICK if self._in_flight else 0))
                now = time.monotonic()
                full = len(self._ready) >= BATCH_FILES or self._bytes >= BATCH_BYTES
                drained = len(self._ready) == len(self._claimed)
                if self._ready and (full or drained or now - committed >= BATCH_SECONDS):
                    self._commit()
                    committed = now
                if now - checked >= TICK:
                    self._look_around()
                    checked, starved = now, False
        finally:
            executor.discard(set(self._claimed))

    def _is_hungry(self) -> bool:
        unread = len(self._claimed) - len(self._ready)
        return 2 * unread <= self._appetite and len(self._ready) < BATCH_FILES

    def _claim(self) -> bool:
        db, lease = self._db, self._lease
        with lease.write():
            children = jobs.claim_children(db, self._job, lease.seq, self._appetite, lease.actor)
        if not children:
            return False
        known = extractions.known_sizes(db, (child.item.size for child in children))
        tasks = []
        for child in children:
            size = child.item.size
            fresh = self._job.request.options.force or not (size in known or self._sizes[size])
            self._claimed[child.seq] = child
            self._sizes[size] += 1
            if fresh:
                self._direct[size] += 1
                self._parsing[child.seq] = None
            if size < SMALL and size not in known:
                self._new_sizes.add(size)
            tasks.append(Task(child.seq, child.item, fresh, if_first=size in self._new_sizes))
        self._submit(tasks)
        full = len(children) == self._appetite
        self._appetite = min(2 * self._appetite, BATCH_FILES)
        return full

    def _submit(self, tasks: list[Task]) -> None:
        if tasks:
            self._in_flight.update(task.job for task in tasks)
            self._context.executor.submit(tasks)

    def _take(self, readings: list[Reading]) -> None:
        hashed = []
        for reading in readings:
            if reading.job not in self._claimed:
                continue
            self._in_flight.discard(reading.job)
            if result := reading.extraction:
                self._ready.append(reading)
                self._recent[result.sha256].append(result)
                self._bytes += _weight(result)
                hashed += self._release(reading.job) + self._twins.pop(result.sha256, [])
            else:
                hashed.append(reading)
        self._recognise(hashed)
        if self._twins and not self._in_flight:  # What they waited for is not coming.
            waiting = [reading for twins in self._twins.values() for reading in twins]
            self._twins.clear()
            self._recognise([replace(reading, met=False) for reading in waiting])

    def _release(self, job: int) -> list[Reading]:
        """The files that waited to see what this one would give."""
        if job not in self._parsing:
            return []
        if sha256 := self._parsing.pop(job):
            self._busy.discard(sha256)
            return self._twins.pop(sha256, [])
        size = self._claimed[job].item.size
        self._direct[size] -= 1
        return self._twins.pop(size, [])

    def _recognise(self, readings: list[Reading]) -> None:
        contents = [(reading.item.size, reading.sha256) for reading in readings]
        stored = extractions.by_content(self._db, contents, reusable=True)
        tasks = []
        for reading in readings:
            if not (child := self._claimed.get(reading.job)):
                continue
            sha256, size = reading.sha256, child.item.size
            candidates = self._recent.get(sha256, []) + stored.get(sha256, [])
            if candidates and self._reuse(reading, child, candidates):
                self._ready.append(reading)
            elif sha256 in self._busy or (reading.met and not candidates):
                self._twins[sha256].append(reading)
            elif self._direct[size]:
                self._twins[size].append(reading)
            else:
                self._busy.add(sha256)
                self._parsing[reading.job] = sha256
                tasks.append(Task(reading.job, reading.item))
        self._submit(tasks)

    def _reuse(self, reading: Reading, child: Child, candidates: list[Extraction]) -> bool:
        again = child.asked_again or self._job.summary.retries_known
        for earlier in candidates:
            recipe = self._router.adapt(earlier.recipe, extension_of(reading.item.uri))
            if recipe and (earlier.verdict == "succeeded" or not again):
                same = recipe == earlier.recipe and not earlier.provenance
                reading.extraction = (
                    earlier if same else replace(earlier, recipe=recipe, provenance=None)
                )
                reading.reused = True
                return True
        return False

    def _commit(self) -> None:
        batch = [(self._claimed[reading.job], reading) for reading in self._ready]
        self._ready, self._bytes = [], 0
        outcomes = []
        with self._lease.write():
            for start in range(0, len(batch), STRIDE):
                outcomes += self._publisher.commit(batch[start : start + STRIDE])
                self._take(self._context.executor.collect(0))
        for child, _ in batch:
            self._forget(child.seq)
        self._recent.clear()
        for result in filter(None, (reading.extraction for reading in self._ready)):
            self._recent[result.sha256].append(result)
        self._context.observer.published(outcomes, len(batch))

    def _forget(self, job: int) -> None:
        size = self._claimed.pop(job).item.size
        self._sizes[size] -= 1
        if not self._sizes[size]:
            del self._sizes[size], self._direct[size]

    def _look_around(self) -> None:
        """Notice a request to stop, and what other processes have canceled."""
        self._context.pause(0)
        self._lease.check()
        canceled = self._claimed.keys() & jobs.children_in(self._db, self._job.seq, ["canceled"])
        if canceled:
            self._context.executor.discard(canceled)
            self._in_flight -= canceled
            freed = [reading for job in canceled for reading in self._release(job)]
            self._ready = [reading for reading in self._ready if reading.job not in canceled]
            for job in canceled:
                self._forget(job)
            self._recognise(freed)


def _weight(result: Extraction) -> int:
    return len(result.body or b"") + sum(_weight(member.extraction) for member in result.members)
