"""The one place that wires a workspace's parts together, and takes them down again."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from kontextual import system
from kontextual.config import Config, Running, convert, load
from kontextual.ingest.dispatch import help_with
from kontextual.ingest.ingestion import ingest
from kontextual.jobs.activity import Activity
from kontextual.jobs.context import Context, Steps, log
from kontextual.jobs.events import Events, Subscriber
from kontextual.jobs.runner import Body, Runner
from kontextual.ledger.opening import open_ledger
from kontextual.ledger.queries import (
    leases,
)
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.job import Kind
from kontextual.plugin.registry import Registry
from kontextual.workers.pool import Pool
from kontextual.workers.supervisor import Supervisor

if TYPE_CHECKING:
    from kontextual.index.facade import Index

T = TypeVar("T")
Path = str | os.PathLike[str]


class Wiring:
    """Each part is made, and its modules are imported, when it is first needed."""

    _shows_plugin_output = False

    def __init__(
        self,
        location: Path | None = None,
        *,
        config: Path | None = None,
        plugins: Sequence[object] = (),
        workers: int | None = None,
        executor: object = None,
        create: bool = True,
    ) -> None:
        self._config = load(config) if config else Config()
        self._settings = convert(self._config.ingest, Running, workers=workers)
        self._engine = executor or self._settings.executor or "local"
        self._plugins = [*self._config.plugins, *plugins]
        self._parts: dict[str, Any] = {}
        self._parts_lock = threading.RLock()
        self._events = Events()
        self._activity = Activity(self._shut_down)
        self._db = open_ledger(location_of(location, self._config), create)
        if not all(isinstance(plugin, str | os.PathLike) for plugin in plugins):
            try:  # An object that a worker cannot rebuild is an error now, not file by file.
                with closing(Supervisor(self._registry, 1)) as trial:
                    trial.warm_up()
            except BaseException:
                self.close()
                raise

    @classmethod
    def in_memory(cls, **settings: Any) -> Self:
        """A workspace that writes nothing, and is gone when it is closed."""
        return cls(":memory:", **settings)

    def close(self) -> None:
        """Wait while other threads' jobs commit what they have read, and queue the rest again."""
        self._activity.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _registry(self) -> Registry:
        return self._part("registry", self._find_plugins)

    @property
    def _pool(self) -> Pool:
        return self._part("pool", self._new_pool)

    @property
    def _index(self) -> "Index":
        from kontextual.index.facade import Index

        closing = self._activity.closing
        return self._part("index", lambda: Index(self._db, lambda: self._registry, closing))

    @cached_property
    def _actor(self) -> str:
        return self._settings.actor or system.accounts.user_name()

    def _part(self, name: str, make: Callable[[], T]) -> T:
        """Made on first use, and only once, however many threads ask."""
        with self._parts_lock:
            if name not in self._parts:
                self._parts[name] = make()
            part: T = self._parts[name]
            return part

    def _shut_down(self) -> None:
        if pool := self._parts.pop("pool", None):
            pool.close()
        if index := self._parts.pop("index", None):
            index.close()
        self._db.close()

    def _find_plugins(self) -> Registry:
        registry = Registry.discover(self._plugins, self._config.disable, self._config.options)
        for plugin in registry.broken():
            log.warning("The plugin %s was left out. %s", plugin.name, plugin.reason)
        for name in registry.unknown_names():
            log.warning("The config names %s, which is no plugin.", name)
        return registry

    def _new_pool(self) -> Pool:
        engine, workers = self._engine, self._settings.workers
        if engine == "local":
            return Supervisor(self._registry, workers, self._shows_plugin_output)
        if isinstance(engine, str) and not re.fullmatch(r"dask(://.+:\d+)?", engine):
            hint = "The executors are local, dask and dask://HOST:PORT."
            raise KontextualError("config.invalid", f"There is no executor {engine}.", hint)
        try:
            from kontextual.workers.dask import Cluster
        except ImportError as error:
            hint = "Install kontextual with its `dask` extra."
            raise AdapterUnavailableError(
                "adapter.unavailable", "Dask is missing.", hint
            ) from error
        return Cluster(self._registry, engine, workers)

    @contextmanager
    def _running(
        self,
        stop: threading.Event | None = None,
        subscriber: Subscriber | None = None,
        actor: str | None = None,
    ) -> Iterator[Runner]:
        """A runner for this thread. The subscriber hears only of the jobs that it runs."""
        events = Events(self._events)
        if subscriber:
            events.subscribe(subscriber)
        with self._activity.running():
            context = Context(
                *(self._db, self._registry, self._pool, actor or self._actor),
                *(self._settings.lease, events, stop or threading.Event(), self._activity.closing),
            )
            bodies: dict[Kind, Body] = {"ingest": ingest, "file": help_with, "flow": self._run_flow}
            with closing(Runner(context, bodies)) as runner:
                yield runner

    def _run_flow(self, runner: Runner, job: Parent, lease: leases.Lease) -> Steps:
        from kontextual.flows.run import FlowRun

        return FlowRun(runner, job, lease, self._index.vectors).steps()


def location_of(given: Path | None, config: Config) -> str:
    return os.fspath(given or config.workspace or ".kontextual")
