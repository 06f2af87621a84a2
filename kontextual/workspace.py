"""The facade, and the one place that wires the parts together."""

import getpass
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import msgspec
from msgspec import json

from kontextual.config import Config, Running, Watching, convert, load
from kontextual.ingest import requests
from kontextual.jobs.context import Context, Observer, Stopped, log
from kontextual.jobs.runner import Runner
from kontextual.ledger.opening import open_ledger
from kontextual.ledger.queries import assets, jobs, leases, reports, sources
from kontextual.model.asset import Asset, AssetSummary, Change, Chunk, Explanation, History, Hit
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.job import Job, Outcome, Request, State
from kontextual.model.plugin import Plugin
from kontextual.model.status import Preview, Pruned, Status
from kontextual.model.uri import to_uri
from kontextual.plugin.ports import Executor
from kontextual.plugin.registry import Registry
from kontextual.workers.supervisor import Supervisor

if TYPE_CHECKING:
    from kontextual.flows import Flows

Path = str | os.PathLike[str]
FEED_POLL = 0.1
DAY = 86_400


class Workspace:
    """A ledger, its plugins and its workers. It may be shared between threads.

    `location` is a folder or a `postgresql://` URL. `config` is the path of a `kontextual.toml`,
    which is read only if it is named. `plugins` holds `.py` files, module names and objects.
    `executor` is `local`, `dask`, `dask://HOST:PORT` or a Dask `Client`.
    """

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
        self._idle: list[Executor] = []
        location = os.fspath(location or self._config.workspace or ".kontextual")
        self._db = open_ledger(location, create)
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
        while self._idle:
            self._idle.pop().close()
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Ingestion

    def ingest(
        self,
        *sources: Path,
        actor: str | None = None,
        correlation_id: str | None = None,
        queue: bool = False,
        on_progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> Job:
        """Bring the workspace in step with files, folders or URLs. `queue` only asks for it."""
        request = self._request(sources, actor, correlation_id, options)
        if queue:
            return reports.status(self._db, jobs.submit(self._db, "ingest", request).seq)
        with self._running(observer=Observer(on_progress), actor=request.actor) as runner:
            seq = runner.ingest(request)
            return runner.patiently(lambda: reports.status(self._db, seq))

    def preview(self, *sources: Path, **options: Any) -> Preview:
        """What `ingest` would do. Nothing is read or written."""
        request = self._request(sources, None, None, options)
        return requests.preview(self._db, self._registry, request)

    def work(
        self,
        *,
        follow: bool = False,
        stop: threading.Event | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> list[Job]:
        """Run the queue until it is empty or, with `follow`, until `stop` is set."""
        with suppress(Stopped), self._running(stop, Observer(on_progress)) as runner:
            return [reports.status(self._db, seq) for seq in runner.work(follow)]
        return []

    def watch(
        self,
        *sources: Path,
        settle: float | None = None,
        poll: bool | None = None,
        rescan: float | None = None,
        on_outcome: Callable[[Outcome], None] | None = None,
        stop: threading.Event | None = None,
        actor: str | None = None,
        correlation_id: str | None = None,
        **options: Any,
    ) -> None:
        """Catch up, then ingest changes as they settle, until `stop` is set."""
        from kontextual.ingest.watch import Watcher

        usual = msgspec.structs.asdict(self._config.watch)
        pace = convert(usual, Watching, settle=settle, poll=poll, rescan=rescan)
        request = self._request(sources, actor, correlation_id, options)
        observer = Observer(on_outcome=on_outcome)
        with suppress(Stopped), self._running(stop, observer, request.actor) as runner:
            Watcher(runner, request, pace.settle, pace.poll, pace.rescan).run()

    def submit(
        self,
        source: Path,
        document: NormalizedDocument | Mapping[str, Any] | bytes,
        *,
        actor: str | None = None,
        correlation_id: str | None = None,
    ) -> Job:
        """Accept a document, or its JSON, that was made elsewhere from the file `source`."""
        from kontextual.ingest.submission import submit

        request = self._request([source], actor, correlation_id, {})
        with self._running() as runner:
            return reports.status(self._db, submit(runner.context, request, document))

    # Jobs

    def job(self, job_id: str) -> Job:
        """Ids may be shortened, here and everywhere."""
        return reports.status(self._db, jobs.locate(self._db, job_id)[0])

    def jobs(self, state: State | None = None, limit: int = 20) -> list[Job]:
        """The newest requests or, with `state`, the newest jobs of any kind in that state."""
        found = jobs.in_state(self._db, state, limit) if state else reports.recent(self._db, limit)
        return [reports.status(self._db, seq) for seq in found]

    def items(self, job_id: str) -> Iterator[Outcome]:
        """What became of each of a job's files."""
        return reports.items(self._db, jobs.locate(self._db, job_id)[0])

    def retry(
        self, job_id: str | None = None, *, state: State | None = None, queue: bool = False
    ) -> list[Job]:
        """Run one job again, or all in a state. Gives the job, or the requests that ran."""
        if (job_id is None) == (state is None):
            raise TypeError("retry() takes either a job's id or a state")
        db = self._db
        with db.write():
            wanted = jobs.retryable_in(db, state) if state else [jobs.locate(db, job_id or "")[0]]
            parents = jobs.retry(db, wanted, self._actor)
            for seq in parents:
                jobs.amend(db, seq, requests.renewed(db, jobs.parent(db, seq)))
        if not queue:
            with self._running() as runner:
                for seq in parents:
                    runner.finish(seq)
        return [reports.status(db, seq) for seq in (parents if state else wanted)]

    def cancel(self, job_id: str) -> Job:
        """Stop a job, in whichever process it runs. What it has published stays."""
        jobs.cancel(self._db, job_id, self._actor)
        return self.job(job_id)

    # Assets

    def assets(self) -> Iterator[Asset]:
        """Every current, trusted asset, in order of URI."""
        return assets.current(self._db)

    def summaries(self) -> Iterator[AssetSummary]:
        """The same, without their documents."""
        return assets.summaries(self._db)

    def asset(self, path_or_id: Path, version: int | None = None) -> Asset:
        return assets.get(self._db, self._locate(path_or_id), version)

    def history(self, path_or_id: Path) -> History:
        """An asset's versions, audit events and relationships."""
        return assets.history(self._db, self._locate(path_or_id))

    def chunks(self, max_chars: int = 2000) -> Iterator[Chunk]:
        from kontextual.output.chunks import to_chunks

        return (chunk for asset in self.assets() for chunk in to_chunks(asset, max_chars))

    def export(self, file: BinaryIO) -> None:
        """Write the current assets as JSON lines."""
        for asset in assets.current(self._db, raw=True):
            file.write(json.encode(asset) + b"\n")

    def export_markdown(self, folder: Path) -> int:
        """Write a Markdown file for each current asset, and give their number."""
        from kontextual.output.folder import write_markdown

        return write_markdown(self.assets(), list(sources.roots(self._db)), os.fspath(folder))

    def changes(
        self,
        since: int = 0,
        *,
        documents: bool = False,
        follow: bool = False,
        stop: threading.Event | None = None,
    ) -> Iterator[Change]:
        """The changes after a cursor, in commit order. With `follow`, until `stop` is set."""
        stop = stop or threading.Event()
        while True:
            assets.check_cursor(self._db, since)
            if (until := assets.head(self._db)) > since:
                yield from assets.changes(self._db, since, until, documents=documents)
            if not follow or stop.wait(FEED_POLL):
                return
            since = until

    def search(
        self, query: str, *, path: Path | None = None, type: str | None = None, limit: int = 10
    ) -> list[Hit]:
        """The best assets with all of the words. `type` is an extension or a media type."""
        from kontextual.index import search

        return search.find(self._db, query, to_uri(path) if path else None, type, limit)

    def explain(self, path: Path) -> Explanation:
        from kontextual.ingest.explanation import explain

        return explain(self._db, self._registry, to_uri(path))

    # The workspace itself

    def status(self) -> Status:
        return reports.overview(self._db)

    def plugins(self) -> list[Plugin]:
        return list(self._registry.plugins)

    @cached_property
    def flows(self) -> "Flows":
        from kontextual.flows import Flows

        return Flows(self._db, self._config, self._running)

    def verify(self) -> list[Diagnostic]:
        """Every fault in the workspace's integrity; none if it is whole."""
        from kontextual.ledger.queries.integrity import verify

        return list(verify(self._db))

    def prune(
        self, *, keep_versions: int = 1, older_than: float = 30, deleted: bool = False
    ) -> Pruned:
        """Drop versions and jobs from before so many days; with `deleted`, deleted assets too."""
        from kontextual.index import search
        from kontextual.ledger.queries.pruning import prune

        if keep_versions < 1 or older_than < 0:
            raise ValueError("keep_versions must be at least 1, and older_than at least 0")
        db = self._db
        with db.write():
            leases.reap(db, self._actor)
            if deleted and search.is_built(db):
                search.catch_up(db)  # It could not learn later of what is forgotten now.
            pruned = prune(db, keep_versions, older_than * DAY, deleted, self.flows._delivered())
        db.shrink()
        return pruned

    @cached_property
    def _registry(self) -> Registry:
        registry = Registry.discover(self._plugins, self._config.disable, self._config.options)
        for plugin in registry.broken():
            log.warning("The plugin %s was left out. %s", plugin.name, plugin.reason)
        for name in registry.unknown_names():
            log.warning("The config names %s, which is no plugin.", name)
        return registry

    @cached_property
    def _actor(self) -> str:
        with suppress(KeyError, OSError):  # A container may run as a user that has no name.
            return self._settings.actor or getpass.getuser()
        return f"uid {os.getuid()}"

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

    def _remarks(self, job_id: str) -> Iterator[Outcome]:
        return reports.remarks(self._db, jobs.locate(self._db, job_id)[0])

    def _locate(self, path_or_id: Path) -> int:
        return assets.locate(self._db, to_uri(path_or_id), os.fspath(path_or_id))

    @contextmanager
    def _running(
        self,
        stop: threading.Event | None = None,
        observer: Observer | None = None,
        actor: str | None = None,
    ) -> Iterator[Runner]:
        """A runner with workers of its own. They are kept for the next, unless it fails."""
        try:
            executor = self._idle.pop()
        except IndexError:
            executor = self._new_executor()
        shared = self._db, self._registry, executor, actor or self._actor, self._settings.lease
        try:
            yield Runner(Context(*shared, observer or Observer(), stop or threading.Event()))
        except BaseException:
            executor.close()
            raise
        self._idle.append(executor)

    def _new_executor(self) -> Executor:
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
