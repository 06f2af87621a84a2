"""Keep a workspace's watchers, queue, index and flows going, each whatever befalls the others."""

import gc
import math
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from kontextual import system
from kontextual.jobs.context import log
from kontextual.model.diagnostic import Diagnostic, printable
from kontextual.model.errors import KontextualError
from kontextual.model.uri import to_path
from kontextual.workspace import Workspace

FIRST_RETRY, LAST_RETRY = 2.0, 120.0  # Seconds until a task that failed runs again. They double.
RECOVERED = 2.0  # Seconds that it must then last, for its fault to count as over.
INDEX_TURN, INDEX_PAUSE = 20.0, 0.25  # Seconds of indexing before the next look at the feed; idle.
INDEX_WAIT = 5.0  # Seconds that a question waits for the index to take the last few changes.
BACKLOG = 500  # Changes. An index that has more to take is not waited for.
# A command collects cycles so seldom that those of a service's requests would pile up.
COLLECTING = 5000, 5, 5
Work = Callable[[threading.Event], object]


@dataclass
class _Task:
    """`began` is when its present try did, and infinite between two."""

    thread: threading.Thread = field(init=False)
    stop: threading.Event = field(default_factory=threading.Event)
    fault: Diagnostic | None = None
    began: float = math.inf


class Service:
    """Each task has a thread, and runs until the service is closed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tasks: dict[tuple[str, str], _Task] = {}
        self.is_indexing = self._has_backlog = False

    def __enter__(self) -> Self:
        system.share_heap()
        gc.set_threshold(*COLLECTING)
        return self

    def __exit__(self, *_: object) -> None:
        """What has been read is committed, and the rest is left in the queue."""
        tasks = list(self._tasks.values())
        for task in tasks:
            task.stop.set()
        for task in tasks:
            task.thread.join()

    def watch(self, root: str, **options: Any) -> None:
        def watch(stop: threading.Event) -> None:
            self._workspace.watch(root, stop=stop, index=False, **options)

        self._start("source", root, watch)

    def stop_watching(self, root: str) -> None:
        self._stop("source", root)

    def run_queue(self) -> None:
        self._start("queue", "", lambda stop: self._workspace.work(follow=True, stop=stop))

    def keep_index(self) -> None:
        self._start("index", "", self._follow_index)

    def run_flows(self) -> None:
        """Those of the config file. One that a program has stored is that program's to run."""
        for name in self._workspace._config.flows:
            self._start("flow", name, self._follower(name))

    def restart_flow(self, name: str) -> None:
        """Its fault has been seen to, so it need not wait for its next try."""
        if self._stop("flow", name):
            self._start("flow", name, self._follower(name))

    @property
    def watched(self) -> list[str]:
        return [name for kind, name in list(self._tasks) if kind == "source"]

    @property
    def index_wait(self) -> float:
        """The `wait` for a question."""
        return 0 if self._has_backlog else INDEX_WAIT

    def faults(self, kind: str) -> dict[str, Diagnostic]:
        """Why each `source` or `flow`, or the `queue` or `index`, waits to be tried again."""
        return {
            name: fault
            for (its_kind, name), task in list(self._tasks.items())
            if its_kind == kind and (fault := task.fault)
            if time.monotonic() - task.began < RECOVERED
        }

    def _follow_index(self, stop: threading.Event) -> None:
        def note(stage: str, done: int, total: int) -> None:
            self.is_indexing = True
            self._has_backlog |= total > BACKLOG and stage != "Embedding"

        while not stop.wait(INDEX_PAUSE):
            try:
                left = self._workspace.index(on_progress=note, wait=INDEX_TURN, stop=stop)
            except KontextualError as error:
                if error.diagnostic.code != "workspace.read_only":
                    raise
                stop.wait()  # That is no fault: questions use the index that there is.
                return
            finally:
                self.is_indexing = False
            self._has_backlog = left.lag > BACKLOG

    def _follower(self, name: str) -> Work:
        def follow(stop: threading.Event) -> Diagnostic | None:
            job = self._workspace.flows.run(name, follow=True, stop=stop)
            return next((found for found in job.diagnostics if found.severity == "error"), None)

        return follow

    def _start(self, kind: str, name: str, work: Work) -> None:
        self._stop(kind, name)  # A task that lost its entry could never be stopped.
        label = f"The {kind} {to_path(name)}".strip()
        self._tasks[kind, name] = task = _Task()
        task.thread = threading.Thread(target=_persist, args=(task, label, work), name=label)
        task.thread.start()

    def _stop(self, kind: str, name: str) -> bool:
        """False if there was no such task."""
        if task := self._tasks.pop((kind, name), None):
            task.stop.set()
            task.thread.join()
        return bool(task)


def _persist(task: _Task, label: str, work: Work) -> None:
    """`work` ends before it is told to only through a fault, which it raises or gives."""
    delay = FIRST_RETRY
    while True:
        task.began = time.monotonic()
        try:
            ending = work(task.stop)
        except KontextualError as error:
            ending = error.diagnostic
        except Exception as error:
            message, hint = (
                printable(repr(error)),
                "Please report it, with the trace in /v1/status.",
            )
            ending = Diagnostic("server.bug", message, hint, trace=traceback.format_exc())
        if task.stop.is_set():
            return
        fault = ending if isinstance(ending, Diagnostic) else None
        if time.monotonic() - task.began > LAST_RETRY:
            delay, task.fault = FIRST_RETRY, None
        if fault and fault != task.fault:
            said = " ".join(filter(None, [fault.message, fault.hint]))
            log.warning("%s failed, and will be tried again. %s", label, said)
        task.fault, task.began = fault, math.inf
        if task.stop.wait(delay):
            return
        delay = min(2 * delay, LAST_RETRY)
