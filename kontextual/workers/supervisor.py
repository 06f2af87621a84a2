"""Run tasks in worker processes, so that a hang, a crash or a memory hog costs one file.

Pool libraries fail every task when one worker dies. Here each worker has private pipes and does
its tasks in order, so the first one that it has not answered is the one to blame.
"""

import os
import select
import signal
import time
from collections import deque
from collections.abc import Collection, Sequence

from kontextual.extraction.source import Attachment
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.options import Options
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import AGAIN, Router
from kontextual.workers.members import Node, advance, failure
from kontextual.workers.process import WorkerProcess
from kontextual.workers.reader import out_of_memory
from kontextual.workers.tally import close_tally, new_tally
from kontextual.workers.wire import Done, Order, Parsing, Ready

# A worker is given this much ahead: enough to stay busy while the coordinator commits a batch,
# and little enough that no long queue waits behind a slow file.
AHEAD_TASKS = 1024
AHEAD_BYTES = 2 << 20
# To be woken for each answer costs more than a small file does. So while every worker has more
# than BUSY tasks, answers gather for NAP seconds.
BUSY, NAP = 64, 0.005
PATROL = 0.05  # Seconds between looks at the workers' clocks and memory.
START_UP = 120.0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker(WorkerProcess):
    def __init__(self, registry: Registry, tally: int, show_output: bool) -> None:
        super().__init__(registry.blueprint, tally, show_output)
        self.nodes: deque[Node] = deque()
        self.load = 0
        self.ready = False
        self.used = False
        self.since = time.monotonic()
        self.parsing: Reading | None = None


class Supervisor:
    """The local executor. Workers start when there is work for them, and stay until `close`."""

    def __init__(
        self, registry: Registry, workers: int | None, show_output: bool = False, alone: bool = True
    ) -> None:
        """It is `alone` if no other supervisor gets tasks of the same job."""
        self._registry = registry
        self._tally = new_tally() if alone else -1
        self._size = workers or cores()
        self._show_output = show_output
        self._workers: list[_Worker] = []
        self._waiting: deque[Node] = deque()
        self._results: list[Reading] = []
        self._patrolled = 0.0
        self._stillborn = 0
        self.begin(Options(), ())

    def begin(self, options: Options, sources: Sequence[str]) -> None:
        self._options = options
        self._limits = options.limits
        self._router = Router(self._registry, options)

    def warm_up(self) -> None:
        """Start a worker, and wait until it has shown that it has every plugin."""
        while not any(worker.ready for worker in self._workers):
            self.expect(1)
            self._exchange(PATROL)

    def expect(self, tasks: int) -> None:
        idle = sum(not worker.nodes for worker in self._workers)
        for _ in range(min(self._size - len(self._workers), tasks - idle)):
            self._workers.append(_Worker(self._registry, self._tally, self._show_output))

    def submit(self, tasks: Sequence[Task]) -> None:
        self._waiting.extend(map(Node, tasks))
        self._dispatch()

    def collect(self, timeout: float) -> list[Reading]:
        deadline = time.monotonic() + timeout
        while True:
            self._exchange(max(0, min(PATROL, deadline - time.monotonic())))
            self._dispatch()
            if self._results or time.monotonic() >= deadline:
                results, self._results = self._results, []
                return results

    def discard(self, jobs: Collection[int]) -> None:
        for worker in [w for w in self._workers if any(n.task.job in jobs for n in w.nodes)]:
            self._retire(worker)
        self._waiting = deque(node for node in self._waiting if node.task.job not in jobs)
        self._results = [reading for reading in self._results if reading.job not in jobs]

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()
        self._waiting.clear()
        self._results.clear()
        close_tally(self._tally)
        self._tally = -1

    def _dispatch(self) -> None:
        waiting, workers = self._waiting, self._workers
        self.expect(len(waiting))
        for worker in sorted(workers, key=lambda worker: len(worker.nodes)):
            # Shares shrink toward the end, so that the workers finish together.
            most = min(AHEAD_TASKS, 1 + len(waiting) // (2 * len(workers)))
            if 2 * len(worker.nodes) > most or 2 * worker.load > AHEAD_BYTES:
                continue
            if worker.ready and not worker.nodes:
                worker.since = time.monotonic()
            tasks = []
            while waiting and len(worker.nodes) < most and worker.load < AHEAD_BYTES:
                node = waiting.popleft()
                if not (node.parent and node.lineage()[-1].abandoned):
                    worker.nodes.append(node)
                    worker.load += node.task.item.size
                    tasks.append(node.task)
            if tasks:
                worker.send(Order(self._options, tasks))

    def _exchange(self, timeout: float) -> None:
        if min((len(worker.nodes) for worker in self._workers), default=0) > BUSY:
            time.sleep(min(NAP, timeout))
        poll = select.poll()
        for worker in self._workers:
            poll.register(worker.answers, select.POLLIN)
            if worker.unsent:
                poll.register(worker.orders, select.POLLOUT)
        poll.poll(0 if self._results else timeout * 1000)
        now = time.monotonic()
        patrol = now - self._patrolled >= PATROL
        if patrol:
            self._patrolled = now
        for worker in list(self._workers):
            exited = patrol and worker.has_exited()  # A child of its own may hold the pipe open.
            if worker.unsent:
                worker.flush()
            for message in worker.receive():
                self._hear(worker, message, now)
            if worker.ended or exited:
                self._bury(worker)
            elif patrol:
                self._enforce_limits(worker, now)

    def _hear(self, worker: _Worker, message: Ready | Parsing | Done, now: float) -> None:
        if isinstance(message, Parsing):
            worker.parsing = message.reading
            return
        worker.since = now
        if isinstance(message, Done):
            self._finish(self._take(worker), message.reading, message.attachments)
            return
        worker.ready, self._stillborn = True, 0
        if faults := differences(self._registry.inventory(), message.inventory):
            raise KontextualError(
                "plugin.not_portable",
                f"A worker process {faults}. {' '.join(message.problems)}".strip(),
                "Define the plugin in a file or module that a new process can import.",
            )

    def _take(self, worker: _Worker) -> Node:
        node = worker.nodes.popleft()
        worker.load -= node.task.item.size
        worker.used, worker.parsing = True, None
        return node

    def _finish(self, node: Node, reading: Reading, attachments: list[Attachment]) -> None:
        members, whole = advance(node, reading, attachments, self._limits, self._router)
        self._waiting.extendleft(reversed(members))
        if whole:
            self._results.append(whole)

    def _enforce_limits(self, worker: _Worker, now: float) -> None:
        if not worker.ready:
            if now - worker.since > START_UP:
                self._bury(worker)
        elif worker.nodes and now - worker.since > self._limits.timeout:
            message = f"Reading it took longer than {self._limits.timeout:g} seconds."
            self._blame(worker, diagnose("extraction.timeout", message))
            self._retire(worker)
        elif worker.memory() > self._limits.max_memory:
            if worker.nodes and not worker.used:  # Else earlier files may be what filled it.
                self._blame(worker, out_of_memory(self._limits.max_memory))
            self._retire(worker)

    def _bury(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        status = worker.stop()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if not worker.ready:
            self._stillborn += 1
            if self._stillborn > 2 * self._size:
                message = f"Worker processes cannot start ({how})."
                raise KontextualError("worker.failed", message, "Try without added plugins.")
        elif worker.nodes and status in (-signal.SIGKILL, -signal.SIGTERM):
            if worker.parsing or not worker.used:  # Else it was killed between files.
                message = f"Its worker process was stopped from outside ({how})."
                hint = "The machine may be short of memory: try fewer --workers."
                self._blame(worker, diagnose("extraction.crashed", message, hint, retriable=True))
        elif worker.nodes:
            self._blame(worker, diagnose("extraction.crashed", f"Its parser crashed ({how})."))
        self._waiting.extendleft(reversed(worker.nodes))

    def _blame(self, worker: _Worker, found: Diagnostic) -> None:
        reading = worker.parsing
        node = self._take(worker)
        reading = reading or Reading(node.task.job, node.task.item)
        if found.retriable or not reading.sha256:  # Without a hash, it never reached its parser.
            passing = diagnose(found.code, found.message, found.hint, retriable=True)
            reading.extraction = Extraction("failed", AGAIN, diagnostics=(passing,))
        else:
            failure(reading, found, self._router)
        self._finish(node, reading, [])

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()
        self._waiting.extendleft(reversed(worker.nodes))


def differences(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """How a worker's plugins fall short of this process's, in words; empty if they do not."""
    return "; ".join(
        f"has {name} in version {theirs[name]}, not {version}"
        if name in theirs
        else f"lacks the {name}"
        for name, version in ours.items()
        if theirs.get(name) != version
    ) or "; ".join(f"has the extra {name}" for name in theirs if name not in ours)
