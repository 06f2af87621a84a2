"""Run tasks on a Dask cluster. Each Dask task holds a supervisor, so a crash costs one file."""

import logging
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import distributed
from msgspec import msgpack

from kontextual import __version__, system
from kontextual.model.diagnostic import diagnose, printable
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.uri import is_within, to_path
from kontextual.plugin.registry import Blueprint, Registry
from kontextual.plugin.routing import AGAIN
from kontextual.workers.members import Node
from kontextual.workers.pool import Lane, Pool
from kontextual.workers.supervisor import Supervisor, differences
from kontextual.workers.wire import Order

BATCH_TASKS = 256
BATCH_BYTES = 8 << 20
AHEAD = 2  # Batches in flight for each of the cluster's threads.
PATIENCE = 60  # Seconds to wait for a worker.
RECOUNT = 10.0
LONGEST_WAIT = 0.1  # Seconds. Another thread may have taken the news that was meant for us.
_LOOPBACK = "127.0.0.1"
_WORKER = (
    "from kontextual.system import children; children.die_with_parent(0); "
    "from distributed.cli.dask_worker import main; main()"
)


class Cluster(Pool):
    """`target` is `dask`, for a local cluster, or `dask://HOST:PORT`, or a `Client`."""

    def __init__(self, registry: Registry, target: Any, workers: int | None) -> None:
        super().__init__(registry)
        self._target = target
        self._local_workers = workers or system.cores()
        self._plugins = msgpack.encode((registry.blueprint, _inventory(registry)))
        self._owned = ExitStack()
        self._client: Any = None
        self.size = 1
        self._counted = 0.0
        self._news = threading.Event()
        self._flying: dict[Any, tuple[Lane, list[Task]]] = {}

    def expect(self, tasks: int) -> None:
        """The cluster is joined when there is a file to prove its workers with."""

    def admit(self, lane: Lane, tasks: Sequence[Task]) -> None:
        if lane.unproven:
            with self._faults():
                self._prove(lane, tasks)

    def wait(self, seconds: float) -> None:
        self._news.wait(min(seconds, LONGEST_WAIT))

    def dispatch(self) -> None:
        with self._faults():
            while (wanting := self._wanting()) and len(self._flying) < AHEAD * self.size:
                self._client = self._client or self._connect()
                self._send(self._take_turn(wanting))

    def exchange(self) -> None:
        with self._faults():
            self._news.clear()
            if self._flying and time.monotonic() - self._counted > RECOUNT:
                self._count_threads()
            for future in [future for future in self._flying if future.done()]:
                lane, tasks = self._flying[future]
                lane.results += _results(future, tasks)
                del self._flying[future]

    def recall(self, lane: Lane, jobs: Collection[int] | None) -> None:
        """Dask cannot stop a running task, so one that has begun ends unheard."""
        self._flying = {
            future: (owner, tasks)
            for future, (owner, tasks) in self._flying.items()
            if owner is not lane or (jobs and any(task.job not in jobs for task in tasks))
        }

    def close(self) -> None:
        """Tasks that were under way wait for the next connection."""
        with self.lock:
            for lane, tasks in self._flying.values():
                lane.waiting.extend(map(Node, tasks))
            self._flying.clear()
            self._client = None
            self._owned.close()

    def _prove(self, lane: Lane, tasks: Sequence[Task]) -> None:
        """Before any work: every worker has our plugins, and reads a file that we can read."""
        self._client = self._client or self._connect()
        self._count_threads()
        samples = []
        for root in list(lane.unproven):
            items = (task.listed.container if task.listed else task.item for task in tasks)
            files = [item for item in items if is_within(item.uri, root) and not item.skip]
            if files and not _unreadable(self.registry, files[0]):
                samples.append(files[0])
                lane.unproven.remove(root)
        answers = self._client.run(inspect, self._plugins, samples, on_error="return")
        faults = [
            f"The Dask worker {address} "
            + (fault if isinstance(fault, str) else f"cannot run kontextual: {printable(fault)}")
            for address, fault in sorted(answers.items())
            if fault and not isinstance(fault, OSError)  # One that has just died does no harm.
        ]
        if faults:
            hint = "Give every worker the same packages and plugins, and access to the source."
            raise KontextualError("executor.unfit", ". ".join(faults) + ".", hint)

    def _count_threads(self) -> None:
        """Workers come and go. With none left, the job must not wait for good."""
        self._client.wait_for_workers(1, PATIENCE)
        self.size = sum(self._client.nthreads().values()) or 1
        self._counted = time.monotonic()

    def _send(self, lane: Lane) -> None:
        most = min(BATCH_TASKS, 1 + len(lane.waiting) // (AHEAD * self.size))
        tasks: list[Task] = []
        size = 0
        while lane.waiting and len(tasks) < most and size < BATCH_BYTES:
            tasks.append(lane.waiting.popleft().task)
            size += tasks[-1].item.size
            # A share goes alone, so that it has a worker to itself, and can be recalled.
            if tasks[-1].share or (lane.waiting and lane.waiting[0].task.share):
                break
        order = msgpack.encode(Order(lane.number, lane.options, tasks, hands=lane.hands))
        with warnings.catch_warnings():  # The last task of a divided file holds all its shares.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(read, self._plugins, order, pure=False)
        future.add_done_callback(lambda _: self._news.set())
        self._flying[future] = lane, tasks

    def _connect(self) -> Any:
        if not isinstance(self._target, str):
            return self._target
        address = (
            self._target.replace("dask://", "tcp://") if "://" in self._target else self._start()
        )
        client = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        self._owned.callback(client.close)
        if "://" not in self._target:
            client.wait_for_workers(self._local_workers, PATIENCE)
        return client

    def _start(self) -> str:
        """Dask's own way to start workers would import the user's script again, so this is ours."""
        scheduler = distributed.LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=0,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        )
        self._owned.callback(scheduler.close)
        command = [sys.executable, "-P", "-c", _WORKER]
        command += [scheduler.scheduler_address, "--host", _LOOPBACK, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"]
        command += ["--memory-limit", "0"]
        for _ in range(self._local_workers):
            worker = subprocess.Popen(command, stdin=PIPE, stderr=DEVNULL, start_new_session=True)
            self._owned.enter_context(worker)
        return str(scheduler.scheduler_address)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            self.close()
            message = f"The Dask cluster cannot be used: {printable(error) or 'it did not answer'}."
            hint = "Check that its scheduler and at least one worker are up."
            raise KontextualError("executor.unavailable", message, hint, retriable=True) from error


def _results(future: Any, tasks: list[Task]) -> list[Reading]:
    try:
        return msgpack.decode(future.result(), type=list[Reading])
    except distributed.KilledWorker:
        message = "The Dask workers that were reading it were lost."
        found = (diagnose("extraction.interrupted", message, retriable=True),)
        return [
            Reading(task.job, task.item, extraction=Extraction("failed", AGAIN, diagnostics=found))
            for task in tasks
        ]


def _inventory(registry: Registry) -> dict[str, str]:
    return {"package kontextual": __version__} | registry.inventory()


def _unreadable(registry: Registry, item: Item) -> str | None:
    try:
        registry.connector_for(item.uri).read(item, 1)
    except Exception as error:
        return f"cannot read {to_path(item.uri)} ({printable(error)})"
    return None


# The rest runs on the Dask workers.

_idle: dict[bytes, list[Supervisor]] = {}


def inspect(plugins: bytes, samples: list[Item]) -> str | None:
    """What keeps this worker from doing the job."""
    registry, fault = _registry(plugins)
    return fault or next(filter(None, (_unreadable(registry, item) for item in samples)), None)


def read(plugins: bytes, encoded: bytes) -> bytes:
    order = msgpack.decode(encoded, type=Order)
    supervisor = _supervisor(plugins)
    try:
        with supervisor.lane(order.options) as lane:
            lane.relay(order.hands)
            readings = lane.run(order.tasks)
    except BaseException:
        supervisor.close()
        raise
    _idle.setdefault(plugins, []).append(supervisor)
    return msgpack.encode(readings)


def _supervisor(plugins: bytes) -> Supervisor:
    with suppress(KeyError, IndexError):
        return _idle[plugins].pop()
    for other in list(_idle):  # Those of earlier clients would pile up.
        for supervisor in _idle.pop(other, []) if other != plugins else []:
            supervisor.close()
    registry, fault = _registry(plugins)
    if fault:  # It joined after the cluster was inspected.
        raise KontextualError("executor.unfit", f"A Dask worker {fault}.")
    return Supervisor(registry, 1, alone=False)


def _registry(plugins: bytes) -> tuple[Registry, str]:
    blueprint, wanted = msgpack.decode(plugins, type=tuple[Blueprint, dict[str, str]])
    registry = Registry(blueprint)
    return registry, differences(wanted, _inventory(registry))
