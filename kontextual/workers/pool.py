"""One pool of workers serves all of a workspace's jobs, each through a lane of its own.

The pool has no thread. Whichever job asks for its results also moves the work of all the others.
"""

import itertools
import math
import threading
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from kontextual.model.extraction import Reading, Task
from kontextual.model.options import Options
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Router
from kontextual.workers.members import Budget, Node
from kontextual.workers.shares import Shares

FIRST_PACE = 0.1  # A guess, which the first few files correct.
_numbers = itertools.count(1)


class Lane:
    """One job's tasks and results. `served` says when its tasks last went to a worker.

    `pace` is how many seconds it has lately taken to parse one of its files.
    """

    def __init__(self, pool: "Pool", options: Options, sources: Sequence[str]) -> None:
        self._pool = pool
        self.number = next(_numbers)
        self.options = options
        self.limits = options.limits
        self.router = Router(pool.registry, options)
        self.unproven = list(sources)  # Those that a cluster's workers have yet to show they reach.
        caps = (pool.registry.connector_for(root).info.max_workers for root in sources)
        self.max_workers = min(filter(None, caps), default=math.inf)
        self.waiting: deque[Node] = deque()
        self.results: list[Reading] = []
        self.budgets: dict[str, Budget] = defaultdict(Budget)  # By each listed container's URI.
        self.served = 0
        self.pace = FIRST_PACE
        self._shares = Shares()
        self._relayed_hands = 0

    @property
    def hands(self) -> int:
        """How many workers one file may be divided among."""
        return self._relayed_hands or int(min(self._pool.size, self.max_workers))

    def relay(self, hands: int) -> None:
        """Work for another lane, which has so many hands and gathers the shares by itself."""
        self._relayed_hands = hands

    def submit(self, tasks: Sequence[Task]) -> None:
        with self._pool.lock:
            self._pool.admit(self, tasks)
            self.waiting.extend(map(Node, tasks))
            self._pool.dispatch()

    def collect(self) -> list[Reading]:
        """The results that are ready. It never waits; `Pool.wait` does."""
        with self._pool.lock:
            self._pool.exchange()
            results, self.results = self.results, []
            if not self._relayed_hands and any(map(self._shares.concerns, results)):
                results = self._gather(results)
            self._pool.dispatch()
            return results

    def _gather(self, readings: list[Reading]) -> list[Reading]:
        """Take the divided files a step further, and give the readings that are whole."""
        whole: dict[int, Reading] = {}
        for reading in (reading for reading in readings if reading.job not in whole):
            if self._shares.concerns(reading):
                self.waiting.extendleft(map(Node, reversed(self._shares.advance(reading))))
                if not reading.share:  # If one share has failed, the others are of no use.
                    self.discard({reading.job})
            if not reading.share:
                whole[reading.job] = reading
        return list(whole.values())

    def discard(self, jobs: Collection[int] | None = None) -> None:
        """Give up the tasks of these files' jobs, or all."""
        with self._pool.lock:
            self._pool.recall(self, jobs)
            self._shares.forget(jobs)
            self.waiting = deque(n for n in self.waiting if jobs and n.task.job not in jobs)
            self.results = [r for r in self.results if jobs and r.job not in jobs]

    def run(self, tasks: Sequence[Task]) -> list[Reading]:
        """Wait for the results of some tasks, which come in any order."""
        self.submit(tasks)
        readings = self.collect()
        while len(readings) < len(tasks):
            self._pool.wait(1)
            readings += self.collect()
        return readings


class Pool(ABC):
    """`admit`, `dispatch`, `exchange` and `recall` are called under the lock."""

    shares_digests = False  # Whether workers can tell by themselves that content is new to all.
    size: int  # How many tasks can run at once.

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.lock = threading.RLock()
        self._lanes: list[Lane] = []
        self._turns = itertools.count(1)

    @contextmanager
    def lane(self, options: Options, sources: Sequence[str] = ()) -> Iterator[Lane]:
        lane = Lane(self, options, sources)
        with self.lock:
            self._lanes.append(lane)
        try:
            yield lane
        finally:
            with self.lock:
                self._lanes.remove(lane)
                lane.discard()

    def admit(self, lane: Lane, tasks: Sequence[Task]) -> None:  # noqa: B027
        """Raise if the workers could not run these tasks."""

    def _wanting(self) -> list[Lane]:
        return [lane for lane in self._lanes if lane.waiting]

    def _take_turn(self, wanting: list[Lane]) -> Lane:
        """The lane that has waited longest, so a new one goes first."""
        lane = min(wanting, key=lambda lane: lane.served)
        lane.served = next(self._turns)
        return lane

    @abstractmethod
    def expect(self, tasks: int) -> None:
        """So many are coming, once a listing has ended. Workers may start meanwhile."""

    @abstractmethod
    def wait(self, seconds: float) -> None:
        """Until there may be results. It may return early."""

    @abstractmethod
    def dispatch(self) -> None:
        """Hand waiting tasks to workers."""

    @abstractmethod
    def exchange(self) -> None:
        """Put what workers have finished into the lanes' results."""

    @abstractmethod
    def recall(self, lane: Lane, jobs: Collection[int] | None) -> None:
        """Take back from the workers a lane's tasks for these jobs, or all of its tasks."""

    @abstractmethod
    def close(self) -> None: ...
