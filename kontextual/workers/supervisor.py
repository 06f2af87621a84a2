"""Run tasks in worker processes, so that a hang, a crash or a memory hog costs one file.

Pool libraries fail every task when one worker dies. Here each worker has private pipes and does
its tasks in order, so the first one that it has not answered is the one to blame.
"""

import time
from collections.abc import Collection

from kontextual import system
from kontextual.extraction.source import Attachment
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import AGAIN
from kontextual.workers import tally
from kontextual.workers.failures import out_of_memory
from kontextual.workers.members import Node, advance, failure, weight
from kontextual.workers.pool import Lane, Pool
from kontextual.workers.process import Message, WorkerProcess
from kontextual.workers.wire import Done, Later, Order, Parsing

# A worker is given this much ahead: enough to stay busy while the coordinator commits a batch,
# and little enough that no long queue, and no other job, waits long behind it.
AHEAD_TASKS = 1024
AHEAD_BYTES = 2 << 20
AHEAD_SECONDS = 0.5
RECENT = 0.2  # The weight of the last file in a lane's pace.
# To be woken for each answer costs more than a small file does. So while every worker has more
# than BUSY tasks, answers gather for NAP seconds.
BUSY, NAP = 64, 0.005
PATROL = 0.05  # Seconds between looks at the workers' clocks and memory.
# After a longer time between two looks, we were probably frozen, and the workers with us.
LONGEST_GAP = 0.25
START_UP = 120.0


class Supervisor(Pool):
    """The local pool. Workers start when there is work for them, and stay until `close`."""

    def __init__(
        self, registry: Registry, workers: int | None, show_output: bool = False, alone: bool = True
    ) -> None:
        """It is `alone` if no other supervisor gets tasks of the same job."""
        super().__init__(registry)
        self._tally = system.children.SharedMemory(tally.SIZE)
        if not alone:
            self._tally.close()
        self.shares_digests = self._tally.exists
        self.size = workers or system.cores()
        self._show_output = show_output
        self._workers: list[WorkerProcess] = []
        self._patrolled = 0.0
        self._stillborn = 0

    def warm_up(self) -> None:
        """Start a worker, and wait until it has shown that it has every plugin."""
        while not any(worker.ready for worker in self._workers):
            self.expect(1)
            self.wait(PATROL)
            self.exchange()

    def expect(self, tasks: int) -> None:
        with self.lock:
            idle = sum(not worker.nodes for worker in self._workers)
            for _ in range(min(self.size - len(self._workers), tasks - idle)):
                worker = WorkerProcess(self.registry.blueprint, self._tally, self._show_output)
                self._workers.append(worker)

    def wait(self, seconds: float) -> None:
        workers = list(self._workers)
        if min((len(worker.nodes) for worker in workers), default=0) > BUSY:
            time.sleep(min(NAP, seconds))
        system.children.wait_for(workers, min(seconds, PATROL))

    def dispatch(self) -> None:
        self.expect(sum(len(lane.waiting) for lane in self._lanes))
        for place, worker in sorted(enumerate(self._workers), key=lambda each: len(each[1].nodes)):
            # No task is put behind another job's, which may be slow. So while several jobs wait,
            # each worker finishes what it has, and then goes to the job whose turn it is.
            wanting = [lane for lane in self._wanting() if place < lane.max_workers]
            if wanting and (not worker.nodes or wanting == [worker.lane]):
                self._feed(worker, self._take_turn(wanting))

    def exchange(self) -> None:
        now = time.monotonic()
        patrol = now - self._patrolled >= PATROL
        if patrol:
            self._patrolled = now
        for worker in list(self._workers):
            exited = patrol and worker.has_exited()  # A child of its own may hold the pipe open.
            worker.write()
            try:
                for message in worker.receive():
                    self._hear(worker, message, now)
            except BaseException:  # After Ctrl-C, its answers and its tasks may be out of step.
                self._retire(worker)
                raise
            if worker.ended or exited:
                self._bury(worker)
            elif patrol:
                self._enforce_limits(worker, now)

    def recall(self, lane: Lane, jobs: Collection[int] | None) -> None:
        for worker in [worker for worker in self._workers if worker.lane is lane]:
            if any(jobs is None or node.task.job in jobs for node in worker.nodes):
                self._retire(worker)

    def close(self) -> None:
        with self.lock:
            while self._workers:
                self._workers.pop().stop()
            self._tally.close()

    def _feed(self, worker: WorkerProcess, lane: Lane) -> None:
        # Shares shrink toward the end, so that the workers finish together.
        most = min(AHEAD_TASKS, 1 + len(lane.waiting) // (2 * len(self._workers)))
        if lane.waiting[0].task.may_parse and most * lane.pace > AHEAD_SECONDS:
            most = 1 + int(AHEAD_SECONDS / lane.pace)
        if 2 * len(worker.nodes) > most or 2 * worker.load > AHEAD_BYTES:
            return
        if worker.nodes and worker.nodes[-1].task.share:  # The next share is for another worker.
            return
        if worker.ready and not worker.nodes:
            worker.start_clock(time.monotonic())
        worker.lane, tasks = lane, []
        while lane.waiting and len(worker.nodes) < most and worker.load < AHEAD_BYTES:
            node = lane.waiting.popleft()
            if listed := node.task.listed:
                node.budget = lane.budgets[listed.container.uri]
            if node.budget and (refusal := node.budget.refusal):
                reading = Reading(node.task.job, node.task.item)
                lane.results.append(failure(reading, refusal, lane.router))
            elif not (node.parent and node.lineage()[-1].abandoned):
                worker.nodes.append(node)
                worker.load += node.task.item.size
                tasks.append(node.task)
                if node.task.share:
                    break
        if tasks:
            worker.send(Order(lane.number, lane.options, tasks, worker.heard, lane.hands))

    def _hear(self, worker: WorkerProcess, message: Message, now: float) -> None:
        if isinstance(message, Parsing):
            worker.parsing = message.reading
            if worker.nodes[0].task.listed:  # To get to it may have taken long.
                worker.start_clock(now)
            return
        if isinstance(message, Done) and message.reading.share:
            message.reading.share.spent += worker.spent
        worker.start_clock(now)
        if isinstance(message, Done):
            worker.heard += weight(message.attachments)
            self._finish(worker, message.reading, message.attachments)
            return
        if isinstance(message, Later):
            assert worker.lane, "a worker with tasks has their lane"
            worker.load -= worker.nodes[0].task.item.size
            worker.lane.waiting.append(worker.nodes.popleft())
            return
        worker.ready, self._stillborn = True, 0
        if faults := differences(self.registry.inventory(), message.inventory):
            raise KontextualError(
                "plugin.not_portable",
                f"A worker process {faults}. {' '.join(message.problems)}".strip(),
                "Define the plugin in a file or module that a new process can import.",
            )

    def _finish(self, worker: WorkerProcess, reading: Reading, attached: list[Attachment]) -> None:
        lane, node = worker.lane, worker.nodes.popleft()
        assert lane, "a worker with tasks has their lane"
        worker.load -= node.task.item.size
        worker.used, worker.parsing = True, None
        if node.task.may_parse:
            lane.pace += RECENT * (sum((reading.seconds or {}).values()) - lane.pace)
        members, whole = advance(node, reading, attached, lane.limits, lane.router)
        lane.waiting.extendleft(reversed(members))
        if whole:
            lane.results.append(whole)

    def _enforce_limits(self, worker: WorkerProcess, now: float) -> None:
        worker.spent += min(now - worker.clocked, LONGEST_GAP)
        worker.clocked = now
        if not worker.ready:
            if worker.spent > START_UP:
                self._bury(worker)
        elif not worker.lane:
            return
        elif worker.nodes and _spent(worker) > (seconds := _allowance(worker, worker.lane)):
            message = f"Reading it took longer than {seconds:g} seconds."
            self._blame(worker, diagnose("extraction.timeout", message))
            self._retire(worker)
        elif worker.resident_memory() > (size := worker.lane.limits.max_memory):
            if worker.nodes and not worker.used:  # Else earlier files may be what filled it.
                self._blame(worker, out_of_memory(size))
            self._retire(worker)

    def _bury(self, worker: WorkerProcess) -> None:
        self._workers.remove(worker)
        how, was_killed = worker.stop()
        if worker.ready and worker.nodes and not was_killed:
            self._blame(worker, diagnose("extraction.crashed", f"Its parser crashed ({how})."))
        elif worker.ready and worker.nodes and (worker.parsing or not worker.used):
            message = f"Its worker process was stopped from outside ({how})."  # Not between files.
            hint = "The machine may be short of memory: try fewer --workers."
            self._blame(worker, diagnose("extraction.crashed", message, hint, retriable=True))
        _hand_back(worker)
        self._stillborn += not worker.ready
        if self._stillborn > 2 * self.size:
            self._stillborn = 0
            message = f"Worker processes cannot start ({how})."
            raise KontextualError("worker.failed", message, "Try without added plugins.")

    def _blame(self, worker: WorkerProcess, found: Diagnostic) -> None:
        assert worker.lane, "a worker with tasks has their lane"
        node: Node = worker.nodes[0]
        reading = worker.parsing or Reading(node.task.job, node.task.item)
        if found.retriable or not reading.sha256:  # Without a hash, it never reached its parser.
            passing = diagnose(found.code, found.message, found.hint, retriable=True)
            reading.extraction = Extraction("failed", AGAIN, diagnostics=(passing,))
            reading.listing = None
        else:
            failure(reading, found, worker.lane.router)
        self._finish(worker, reading, [])

    def _retire(self, worker: WorkerProcess) -> None:
        self._workers.remove(worker)
        worker.stop()
        _hand_back(worker)


def _spent(worker: WorkerProcess) -> float:
    """Seconds that the present file has taken. The steps of a divided one have one clock."""
    share = worker.nodes[0].task.share
    return worker.spent + (share.spent if share else 0)


def _allowance(worker: WorkerProcess, lane: Lane) -> float:
    """Seconds for the present task. To go through a large container takes as long as it is."""
    if worker.parsing and not worker.parsing.listing:
        return lane.limits.timeout
    task = worker.nodes[0].task
    return lane.limits.time_to_stream((task.listed.container if task.listed else task.item).size)


def _hand_back(worker: WorkerProcess) -> None:
    if worker.lane:
        worker.lane.waiting.extendleft(reversed(worker.nodes))


def differences(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """How a worker's plugins fall short of this process's, in words; empty if they do not."""
    return "; ".join(
        f"has {name} in version {theirs[name]}, not {version}"
        if name in theirs
        else f"lacks the {name}"
        for name, version in ours.items()
        if theirs.get(name) != version
    ) or "; ".join(f"has the extra {name}" for name in theirs if name not in ours)
