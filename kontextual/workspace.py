"""The facade: all that a program, the command line and the server can ask of a workspace."""

import math
import os
import pathlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import msgspec
from msgspec import json

from kontextual import system
from kontextual.config import Config, Watching, convert, load
from kontextual.ingest import requests
from kontextual.jobs.context import Stopped
from kontextual.jobs.events import Subscriber, Subscription, outcomes_to, progress_to
from kontextual.jobs.runner import Runner
from kontextual.ledger.drivers.database import ConnectionLost
from kontextual.ledger.drivers.outage import Outage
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
from kontextual.model.errors import KontextualError
from kontextual.model.job import Job, Kind, Outcome, Request, State
from kontextual.model.passage import IndexStatus, Passage
from kontextual.model.plugin import Plugin
from kontextual.model.status import Page, Preview, Pruned, Status
from kontextual.model.upkeep import Backup, Duplicates, Erasure
from kontextual.rules.access import Caller, caller_of
from kontextual.wiring import Wiring, location_of

if TYPE_CHECKING:
    from kontextual.flows import Flows
    from kontextual.tokens import Tokens
    from kontextual.upkeep.sources import Sources

T = TypeVar("T")
Path = str | os.PathLike[str]
Principals = Sequence[str] | None
FEED_POLL = 0.1
DAY = 86_400


class Workspace(Wiring):
    """A ledger, its plugins and its workers. Any method may be called from any thread.

    `location` is a folder or a `postgresql://` URL. `config` is the path of a `kontextual.toml`,
    which is read only if it is named. `plugins` holds `.py` files, module names and objects.
    `executor` is `local`, `dask`, `dask://HOST:PORT` or a Dask `Client`.

    With `principals`, a method gives only what one of them may read. None means no restriction.
    """

    def subscribe(self, subscriber: Subscriber) -> Subscription:
        """Hear of what this object does, once it is committed, in the thread that does it.

        A `Job` comes when one is queued, starts or stops; then its `Progress` and each `Outcome`.
        """
        return self._events.subscribe(subscriber)

    # Ingestion

    def ingest(
        self,
        *sources: Path,
        actor: str | None = None,
        correlation_id: str | None = None,
        queue: bool = False,
        only: Sequence[Path] | None = None,
        index: bool | None = None,
        on_progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> Job:
        """Bring the workspace in step with files, folders or URLs. `queue` only asks for it.

        With `only`, just those files and folders within the sources are looked at.
        """
        request = self._request(sources, actor, correlation_id, options)
        paths = None if only is None else list(map(self._uri, only))
        if queue:
            return self._announce(jobs.submit(self._db, "ingest", request, paths).seq)
        with self._running(None, on_progress and progress_to(on_progress), request.actor) as runner:
            with suppress(Stopped):
                for seq in runner.left_over(request):
                    runner.finish(seq)
            job = self._finish(runner, runner.queue(request, paths))
            if self._settings.index if index is None else index:
                self._index.update_or_warn()
            return job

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
        from kontextual.jobs.queue import work

        progress = on_progress and progress_to(on_progress)
        with suppress(Stopped), self._running(stop, progress) as runner:
            return work(runner, follow)
        return []

    def watch(
        self,
        *sources: Path,
        settle: float | None = None,
        poll: bool | None = None,
        rescan: float | None = None,
        index: bool | None = None,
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
        outcomes = on_outcome and outcomes_to(on_outcome)
        keeps_index = self._settings.index if index is None else index
        with (
            suppress(Stopped),
            self._running(stop, outcomes, request.actor) as runner,
            self._index.kept_current() if keeps_index else nullcontext(),
        ):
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
        with self._running(actor=request.actor) as runner:
            return submit(runner, request, document)

    def allow_deletions(
        self, *paths: Path, actor: str | None = None, queue: bool = False
    ) -> list[Job]:
        """Apply the held deletions in these files or folders, or all. A file that is back stays."""
        db, places = self._db, list(map(self._uri, paths))
        with db.write():
            held = sources.held_within(db, places)
            seqs = requests.revisit(db, held, actor or self._actor, allow_deletes=True)
        return self._run_all(seqs, queue)

    # Jobs

    def job(self, job_id: str) -> Job:
        """Ids may be shortened, here and everywhere."""
        return reports.status(self._db, jobs.locate(self._db, job_id)[0])

    def jobs(self, state: State | None = None, limit: int = 20) -> list[Job]:
        """The newest requests or, with `state`, the newest jobs of any kind in that state."""
        return list(self.list_jobs(state=state, limit=limit).items) if limit > 0 else []

    def list_jobs(
        self,
        *,
        state: State | None = None,
        kind: Kind | None = None,
        path: Path | None = None,
        since: datetime | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> Page[Job]:
        """Newest first. Files' jobs are left out unless a state, kind or path is given."""
        place = self._uri(path) if path else None
        return self._page(pages.of_jobs, state, kind, place, since, cursor, limit=limit)

    def items(self, job_id: str) -> Iterator[Outcome]:
        """What became of each of a job's files."""
        return reports.items(self._db, jobs.locate(self._db, job_id)[0])

    def retry(
        self,
        job_id: str | None = None,
        *,
        state: State | None = None,
        code: str | None = None,
        path: Path | None = None,
        queue: bool = False,
        actor: str | None = None,
    ) -> list[Job]:
        """Run one job again, or all in a state; or parse the problem files with a code, in a path.

        Gives the job, or the requests that ran. A problem in a member is its container's too.
        """
        if sum(map(bool, (job_id, state, code or path))) != 1:
            raise TypeError("retry() takes a job's id, or a state, or a code and a path")
        db, who = self._db, actor or self._actor
        with db.write():
            wanted = [jobs.locate(db, job_id)[0]] if job_id else []
            seqs = requests.retry(db, retries.retryable_in(db, state) if state else wanted, who)
            if not job_id:  # A member has no job of its own, and a file's may have been pruned.
                files = retries.files_with(db, state, code, self._uri(path) if path else None)
                seqs += requests.revisit(db, files, who)
        ran = self._run_all(seqs, queue)
        return ran if not job_id or wanted == seqs else [reports.status(db, wanted[0])]

    def cancel(self, job_id: str, *, actor: str | None = None) -> Job:
        """Stop a job, in whichever process it runs. What it has published stays."""
        retries.cancel(self._db, job_id, actor or self._actor)
        return self._announce(jobs.locate(self._db, job_id)[0])

    def problems(
        self,
        *,
        code: str | None = None,
        path: Path | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> Page[Outcome]:
        """The files and members that failed or are quarantined, by their code."""
        place = self._uri(path) if path else None
        return self._page(pages.of_problems, code, place, cursor, limit=limit)

    def holds(
        self, *, path: Path | None = None, cursor: str | None = None, limit: int = 100
    ) -> Page[Outcome]:
        """The files whose deletion is held."""
        return self._page(pages.of_holds, self._uri(path) if path else None, cursor, limit=limit)

    # Assets

    def assets(self, *, principals: Principals = None) -> Iterator[Asset]:
        """Every current, trusted asset, in order of URI."""
        return assets.current(self._db, _caller(principals))

    def summaries(self, *, principals: Principals = None) -> Iterator[AssetSummary]:
        """The same, without their documents."""
        return assets.summaries(self._db, _caller(principals))

    def list_assets(
        self,
        *,
        path: Path | None = None,
        type: str | None = None,
        state: AssetState | None = None,
        since: datetime | None = None,
        principals: Principals = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> Page[AssetSummary]:
        """In order of URI. `type` is an extension or a media type; `since` is of a change."""
        filters = _caller(principals), self._uri(path) if path else None, type, state, since
        return self._page(pages.of_assets, *filters, cursor, limit=limit)

    def browse(
        self,
        folder: Path | None = None,
        *,
        principals: Principals = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> Page[Outcome | Folder]:
        """The folders and the files' outcomes directly in a folder. With none, the sources."""
        place = self._uri(folder) if folder else None
        return self._page(pages.of_folder, _caller(principals), place, cursor, limit=limit)

    def asset(
        self, path_or_id: Path, version: int | None = None, *, principals: Principals = None
    ) -> Asset:
        caller = _caller(principals)
        with self._db.read():
            return assets.get(self._db, self._locate(path_or_id, caller), version, caller)

    def original(
        self, path_or_id: Path, version: int | None = None, *, principals: Principals = None
    ) -> bytes:
        """The bytes of a file or member, if its source still has those of this version."""
        return self._fetch(self.asset(path_or_id, version, principals=principals), None)

    def page_picture(self, path_or_id: Path, page: int, *, principals: Principals = None) -> bytes:
        """A PDF's page as PNG, at 2 pixels a point. Pages count from 1."""
        return self._fetch(self.asset(path_or_id, principals=principals), page)

    def history(self, path_or_id: Path, *, principals: Principals = None) -> History:
        """An asset's versions, audit events and relationships."""
        from kontextual.ledger.queries.history import history

        caller = _caller(principals)
        with self._db.read():
            return history(self._db, self._locate(path_or_id, caller), caller)

    def chunks(self, max_chars: int = 2000, *, principals: Principals = None) -> Iterator[Chunk]:
        from kontextual.output.chunks import to_chunks

        found = self.assets(principals=principals)
        return (chunk for asset in found for chunk in to_chunks(asset, max_chars))

    def export(self, file: BinaryIO, *, principals: Principals = None) -> None:
        """Write the current assets as JSON lines."""
        for asset in assets.current(self._db, _caller(principals), raw=True):
            file.write(json.encode(asset) + b"\n")

    def export_markdown(self, folder: Path, *, principals: Principals = None) -> int:
        """Write a Markdown file for each current asset, and give their number."""
        from kontextual.output.folder import write_markdown

        found = self.assets(principals=principals)
        return write_markdown(found, list(roots.load(self._db)), os.fspath(folder))

    def changes(
        self,
        since: int = 0,
        *,
        documents: bool = False,
        follow: bool = False,
        stop: threading.Event | None = None,
    ) -> Iterator[Change]:
        """The changes after a cursor, in commit order. With `follow`, until `stop` is set."""
        db, stop, is_checked = self._db, stop or threading.Event(), False
        outage = Outage(stop.wait, math.inf)
        while True:
            try:
                if not is_checked:
                    feed.check_cursor(db, since)
                until, is_checked = feed.head(db), True
                if until > since:
                    for change in feed.changes(db, since, until, documents=documents):
                        yield change
                        since = change.cursor
                since, is_checked = until, False
            except ConnectionLost as error:
                if not follow:
                    raise
                outage.endure(error)
            if not follow or stop.wait(FEED_POLL) or self._activity.closing.is_set():
                return

    def passages(self, *, principals: Principals = None) -> Iterator[Passage]:
        """The current assets in pieces for a model. Equal ones for the same readers come once."""
        from kontextual.output.passages import distinct_passages

        return distinct_passages(partial(assets.current, self._db, _caller(principals)))

    def index(
        self,
        embed: bool | None = None,
        model: str | None = None,
        *,
        on_progress: Callable[[str, int, int], None] | None = None,
        wait: float | None = None,
        stop: threading.Event | None = None,
    ) -> IndexStatus:
        """Catch the index up. Whether to `embed`, and with which `model`, is remembered.

        It ends early once `stop` is set, and gives each stage about `wait` seconds.
        """
        with self._activity.running():
            return self._index.update(embed, model, on_progress=on_progress, wait=wait, stop=stop)

    def retrieve(
        self,
        question: str,
        budget: int = 4000,
        path: Path | None = None,
        type: str | None = None,
        principals: Principals = None,
        *,
        wait: float | None = None,
    ) -> list[Passage]:
        """The best passages, best first, whose text adds up to at most `budget` characters.

        The index catches up first, for about `wait` seconds if that is given.
        """
        return self._index.retrieve(question, budget, self._scope(path, type, principals), wait)

    def embed(self, question: str, model: str | None = None) -> list[float]:
        """A question's vector, to look for in a store that a flow has filled."""
        return self._index.question_vector(question, model)

    def search(
        self,
        query: str,
        *,
        path: Path | None = None,
        type: str | None = None,
        limit: int = 10,
        principals: Principals = None,
        wait: float | None = None,
    ) -> list[Hit]:
        """The best assets with all of the words. `type` is an extension or a media type."""
        return self._index.search(query, self._scope(path, type, principals), limit, wait)

    def explain(self, path: Path) -> Explanation:
        from kontextual.ingest.explanation import explain

        return explain(self._db, self._registry, self._uri(path))

    # The workspace itself

    def status(self) -> Status:
        lags: dict[str, int | None] = dict.fromkeys(self.flows.names()[1:])
        for name in lags:
            with suppress(KontextualError):
                lags[name] = self.flows.status(name).lag
        index = self._index.status()
        with self._db.read():
            return msgspec.structs.replace(reports.overview(self._db, index), flow_lags=lags)

    def plugins(self) -> list[Plugin]:
        return list(self._registry.plugins)

    @cached_property
    def flows(self) -> "Flows":
        from kontextual.flows import Flows

        return Flows(self._db, self._config, self._running)

    @cached_property
    def tokens(self) -> "Tokens":
        from kontextual.tokens import Tokens

        return Tokens(self._db)

    def verify(self) -> list[Diagnostic]:
        """Every fault in the workspace's integrity; none if it is whole."""
        from kontextual.ledger.queries.integrity import verify

        return list(verify(self._db))

    def prune(
        self, *, keep_versions: int = 1, older_than: float = 30, deleted: bool = False
    ) -> Pruned:
        """Drop versions and jobs from before so many days; with `deleted`, deleted assets too."""
        from kontextual.ledger.queries.pruning import prune
        from kontextual.upkeep import erasing

        if keep_versions < 1 or older_than < 0:
            raise ValueError("keep_versions must be at least 1, and older_than at least 0")
        db = self._db
        with db.write():
            leases.reap(db, self._actor)
            pruned = prune(db, keep_versions, older_than * DAY, deleted, self.flows._delivered())
            self._index.prune()
            if is_owed := erasing.is_unscrubbed(db):
                self._index.erase([])
        erasing.scrub(db) if is_owed else db.shrink()
        return pruned

    # Upkeep

    @property
    def sources(self) -> "Sources":
        from kontextual.upkeep.sources import Sources

        return Sources(self._db, self._actor, self._uri)

    def duplicates(self, *, path: Path | None = None) -> list[Duplicates]:
        """The groups of files with equal bytes or equal text, largest waste first."""
        from kontextual.ledger.queries.duplicates import duplicates

        return duplicates(self._db, self._uri(path) if path else None)

    def erase(
        self, path_or_id: Path, *, dry_run: bool = False, actor: str | None = None
    ) -> Erasure:
        """Remove an asset and all its history for good. `dry_run` only says what would go."""
        from kontextual.flows.erasure import erase_retained
        from kontextual.upkeep import erasing

        def forget(erased: dict[int, str]) -> None:
            erase_retained(self._db, list(erased.values()), actor or self._actor)
            self._index.erase(list(erased))

        name = self._uri(path_or_id), os.fspath(path_or_id)
        if dry_run:
            return erasing.plan(self._db, *name)
        return erasing.erase(self._db, *name, actor or self._actor, forget)

    def backup(self, file: Path, *, replace: bool = False) -> Backup:
        """Write a consistent copy of the workspace, while it stays in use."""
        from kontextual.upkeep.backups import backup

        return backup(self._db, pathlib.Path(file), replace)

    @staticmethod
    def restore(
        file: Path,
        location: Path | None = None,
        *,
        config: Path | None = None,
        replace: bool = False,
    ) -> Backup:
        """Verify a backup, and make the workspace at `location` from it."""
        from kontextual.upkeep.backups import restore

        place = location_of(location, load(config) if config else Config())
        return restore(pathlib.Path(file), place, replace)

    # What the methods share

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
        pages.refuse_null(*arguments)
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
        return sources.uri_of(self._db, path)

    def _locate(self, path_or_id: Path, caller: Caller = None) -> int:
        return assets.locate(self._db, self._uri(path_or_id), os.fspath(path_or_id), caller)


def _caller(principals: Principals) -> Caller:
    return caller_of(principals, system.accounts.principals_of)
