"""The one place that wires a workspace's parts together, and takes them down again."""

import math
import os
import pathlib
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeVar

import msgspec
from msgspec import json

from kontextual import system
from kontextual.config import Config, Running, Watching, convert, load
from kontextual.ingest import requests
from kontextual.ingest.dispatch import help_with
from kontextual.ingest.ingestion import ingest
from kontextual.jobs.activity import Activity
from kontextual.jobs.context import Context, Steps, Stopped, log
from kontextual.jobs.events import Events, Subscriber, Subscription, outcomes_to, progress_to
from kontextual.jobs.runner import Body, Runner
from kontextual.ledger.drivers.database import ConnectionLost
from kontextual.ledger.drivers.outage import Outage
from kontextual.ledger.opening import open_ledger
from kontextual.ledger.queries import (
    assets,
    feed,
    jobs,
    leases,
    pages,
    reports,
    retries,
    roots,
    sources,
)
from kontextual.ledger.queries.index import Scope
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.asset import (
    Asset,
    AssetState,
    AssetSummary,
    Change,
    Chunk,
    Explanation,
    Folder,
    History,
    Hit,
)
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.job import Job, Kind, Outcome, Request, State
from kontextual.model.passage import IndexStatus, Passage
from kontextual.model.plugin import Plugin
from kontextual.model.status import Page, Preview, Pruned, Status
from kontextual.model.upkeep import Backup, Duplicates, Erasure
from kontextual.model.uri import to_uri
from kontextual.plugin.registry import Registry
from kontextual.rules.access import Caller, caller_of
from kontextual.workers.pool import Pool
from kontextual.workers.supervisor import Supervisor

if TYPE_CHECKING:
    from kontextual.flows import Flows
    from kontextual.index.facade import Index
    from kontextual.tokens import Tokens
    from kontextual.upkeep.sources import Sources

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
        return self._settings.actor or system.user_name()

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


def _run_flow(self, runner: Runner, job: Parent, lease: leases.Lease) -> Steps:
        from kontextual.flows.run import FlowRun

        return FlowRun(runner, job, lease, self._index.vectors).steps()

    def _finish(self, runner: Runner, seq: int) -> Job:
        """If the workspace is closed meanwhile, the job is left to a later run."""
        with suppress(Stopped):
            return runner.finish(seq)
        return reports.status(self._db, seq)

    def _run_all(self, seqs: list[int], queue: bool) -> list[Job]:
        queued = list(map(self._announce, seqs))
        if queue:
            return queued
        with self._running() as runner:
            return list(map(partial(self._finish, runner), seqs))

    def _announce(self, seq: int) -> Job:
        job = reports.status(self._db, seq)
        self._events.tell([job])
        return job

    def _request(
        self,
        places: Sequence[Path],
        actor: str | None,
        correlation_id: str | None,
        options: dict[str, Any],
    ) -> Request:
        chosen = self._config.job_options(options)
        who = actor or self._actor
        return requests.make(self._db, self._registry, places, chosen, who, correlation_id)

    def _fetch(self, asset: Asset, page: int | None) -> bytes:
        from kontextual.ingest.originals import fetch

        with self._activity.running():
            return fetch(self._db, self._pool, asset, page)

    def _page(self, query: Callable[..., T], *arguments: object, limit: int) -> T:
        if limit < 1:
            raise ValueError("limit must be at least 1")
        with self._db.read():
            return query(self._db, *arguments, limit)

    def _remarks(self, job: Job) -> Sequence[Outcome]:
        """The job's files that have a diagnostic. If it was just pruned, its `failures`."""
        try:
            return list(reports.remarks(self._db, jobs.locate(self._db, job.job_id)[0]))
        except KontextualError as error:
            if error.diagnostic.code != "job.not_found":
                raise
        return job.failures

    def _scope(self, path: Path | None, kind: str | None, principals: Principals) -> Scope:
        return Scope(_caller(principals), self._uri(path) if path else None, kind)

    def _uri(self, path: Path) -> str:
        return sources.as_stored(self._db, to_uri(path))

    def _locate(self, path_or_id: Path, caller: Caller = None) -> int:
        return assets.locate(self._db, self._uri(path_or_id), os.fspath(path_or_id), caller)


def location_of(given: Path | None, config: Config) -> str:
    return os.fspath(given or config.workspace or ".kontextual")


def _caller(principals: Principals) -> Caller:
    return caller_of(principals, system.principals_of)
