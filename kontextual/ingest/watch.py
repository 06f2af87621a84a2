"""Keep sources in step as they change. An event only says where to look; a scan decides."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from kontextual.ingest.agenda import Agenda
from kontextual.ingest.scan import DENIED, Survey, ignore_rules
from kontextual.ingest.settling import Settling
from kontextual.jobs import admission
from kontextual.jobs.context import log
from kontextual.jobs.runner import Run, Runner
from kontextual.ledger.queries import children, holds, jobs, roots
from kontextual.ledger.queries.roots import Root
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import KontextualError
from kontextual.model.job import Request
from kontextual.model.uri import is_within, lies_under, outermost, to_path
from kontextual.plugin.ports import Subscription

RESCAN = 300.0
POLL = 2.0
POLL_SHARE = 20  # By default, a poll waits at least this many times as long as it took.
TICK = 0.25
# Seconds until a source that failed is tried again, and a file that was locked or cut off.
SOURCE_RETRY, FILE_RETRY = 5.0, 60.0
AT_ONCE = 2  # Jobs for one root: a long one, and one for what has come since.


@dataclass
class _Root:
    """`due` holds the paths that wait for a look, and whether each has been quiet.

    `later` holds those that a running job has in hand.
    `sizes` are those of the changed files that the last look found.
    """

    uri: str
    events: Subscription | None = None
    next_scan: float = 0.0
    scanned: bool = False
    caught_up: bool = False
    trouble: Diagnostic | None = None
    sizes: set[int] = field(default_factory=set)
    runs: list[Run] = field(default_factory=list)
    due: dict[str, bool] = field(default_factory=dict)
    later: dict[str, bool] = field(default_factory=dict)


class Watcher:
    def __init__(
        self, runner: Runner, request: Request, settle: float, poll: bool, rescan: float | None
    ) -> None:
        runner.patience = math.inf
        self._runner = runner
        self._context = runner.context
        self._request = request
        self._settle = settle
        self._poll = poll
        self._rescan = rescan
        self._roots = [_Root(uri) for uri in request.sources]
        self._agenda = Agenda(settle)
        self._settling = Settling(settle)
        self._hints: SimpleQueue[tuple[str, float, bool]] = SimpleQueue()

    def run(self) -> None:
        """Never returns: it raises `Stopped` when the caller asks."""
        try:
            for root in self._roots:
                self._subscribe(root)
                root.runs = list(map(self._runner.start, self._runner.left_over(self._ask(root))))
            while True:
                self._round()
                self._listen()
        finally:
            for root in self._roots:
                if root.events:
                    root.events.close()

    def _subscribe(self, root: _Root) -> None:
        connector = self._context.registry.connector_for(root.uri)
        if self._poll or not hasattr(connector, "subscribe"):
            return
        rules = ignore_rules(self._context.db, root.uri, self._request.options)

        def hint(uri: str, is_folder: bool, removal: bool) -> None:
            if not rules.of_uri(uri, is_folder):
                self._hints.put((uri, time.monotonic(), removal))

        try:
            root.events = connector.subscribe(root.uri, hint)
        except OSError as error:
            _poll_instead(root, error)

    def _listen(self) -> None:
        wake = min(self._agenda.next_due, *(root.next_scan for root in self._roots))
        patience = 0 if self._runner.runs else min(max(wake - time.monotonic(), 0), TICK)
        try:
            self._agenda.hear(*self._hints.get(timeout=patience))
            for _ in range(self._hints.qsize()):
                self._agenda.hear(*self._hints.get())
        except Empty:
            pass
        if self._runner.runs:
            self._runner.turn()
        self._context.pause(0)

    def _round(self) -> None:
        due = self._agenda.take(time.monotonic())
        for root in self._roots:
            try:
                if root.events:
                    root.events.keep_alive()
            except OSError as error:
                _poll_instead(root, error)
            self._note_ends(root)
            root.due |= {uri: quiet for uri, quiet in due.items() if is_within(uri, root.uri)}
            if time.monotonic() >= root.next_scan:
                root.due.setdefault(root.uri, False)
            if root.due:
                self._runner.patiently(partial(self._visit, root))
            if root.scanned and not (root.caught_up or root.runs):
                root.caught_up = True
                log.info("Watching %s", to_path(root.uri))

    def _note_ends(self, root: _Root) -> None:
        for run in [run for run in root.runs if run.ended]:
            root.runs.remove(run)
            if job := run.report:
                for found in job.diagnostics:
                    log.warning("%s %s", found.message, found.hint or "")
                passing = [f.uri for f in job.failures if any(d.retriable for d in f.diagnostics)]
                self._agenda.revisit(passing, time.monotonic() + FILE_RETRY)
        if not root.runs:
            root.due, root.later = root.later | root.due, {}

    def _ask(self, root: _Root) -> Request:
        options = self._request.options
        options = replace(options, force=options.force and not root.scanned)
        return replace(self._request, sources=(root.uri,), options=options)

    def _visit(self, root: _Root) -> None:
        db, began, request = self._context.db, time.monotonic(), self._ask(root)
        if root.runs and not self._has_room(root):
            return
        try:
            ready, is_all = self._look(root, request)
            self._note_trouble(root, None)
            root.scanned = True
        except KontextualError as error:
            if error.diagnostic.code.startswith(("workspace.", "adapter.", "config.")):
                raise
            is_news = self._note_trouble(root, error.diagnostic)
            # A job withdraws what was on record of who may read a root that is now closed.
            ready, is_all = [root.uri] * (is_news and error.diagnostic.code == DENIED), True
        if root.trouble:  # The events that we had are spent, so all must be looked at, and soon.
            root.next_scan = time.monotonic() + min(self._rescan or math.inf, SOURCE_RETRY)
        elif root.uri in root.due:
            usual = RESCAN if root.events else max(POLL, POLL_SHARE * (time.monotonic() - began))
            root.next_scan = time.monotonic() + (self._rescan or usual)
        if root.runs and ready:
            in_hand = children.unfinished_for(db, ready)
            root.later |= dict.fromkeys([root.uri] if len(in_hand) > 1000 else in_hand, False)
            ready, is_all = [uri for uri in ready if uri not in in_hand], False
        if ready:
            # A held file is looked for again if a file of its size has come: it may have moved.
            paths = None if is_all else [*ready, *holds.with_sizes(db, root.uri, root.sizes)]
            root.runs.append(self._runner.start(self._runner.queue(request, paths)))
        root.due = {}

    def _note_trouble(self, root: _Root, found: Diagnostic | None) -> bool:
        """Tell the user and `status` of a fault, or of its end, once. False if that was done."""
        db = self._context.db
        if found == root.trouble and (root.scanned or found):
            return False
        known = roots.load(db).get(root.uri) or Root(root.uri, self._request.options)
        if known.fault != found:
            with db.write():
                roots.save(db, replace(roots.load(db).get(root.uri, known), fault=found))
        if found:
            log.warning("%s Nothing was deleted; it is still being watched.", found.message)
        root.trouble = found
        return True

    def _has_room(self, root: _Root) -> bool:
        """Whether a job for what has come since could run beside the one that is under way."""
        running = jobs.parents(self._context.db, "seq = ?", root.runs[0].seq)
        is_open = any(map(admission.is_open_to_others, running))
        return root.scanned and len(root.runs) < AT_ONCE and is_open

    def _look(self, root: _Root, request: Request) -> tuple[list[str], bool]:
        """The differences that have settled, and whether they are all that the root has."""
        context, paths = self._context, list(outermost(root.due, root.uri))
        survey = Survey(context.db, context.registry, root.uri, request.options, paths)
        ready: list[str] = []
        waiting: list[str] = []
        root.sizes = set()

        def sort(uri: str, token: str | None, is_quiet: bool) -> None:
            is_ready = self._settling.is_ready(uri, token, is_quiet, uri in self._agenda)
            (ready if is_ready else waiting).append(uri)

        for page in survey.pages(retry_blocked=not root.scanned):
            context.pause(0)
            # A polled source's clock may not be ours, so only a second look can tell.
            old = time.time() - self._settle if root.events else -math.inf
            for item in page.changed:
                sort(item.uri, item.token, (item.touched or item.modified or math.inf) <= old)
            root.sizes.update(item.size for item in page.changed)
            ready += [*page.relabelled, *page.returned]
        ready += survey.closed_folders()
        missing = survey.missing()
        gone_quietly = {uri for uri, quiet in root.due.items() if quiet}
        for uri in missing.files:
            if uri not in missing.held or not root.scanned:
                sort(uri, None, lies_under(uri, gone_quietly))
        self._settling.forget(root.due.keys() - waiting)
        self._agenda.revisit(waiting, time.monotonic() + self._settle)
        return ready, paths == [root.uri] and not waiting


def _poll_instead(root: _Root, error: OSError) -> None:
    log.warning("%s gives no events (%s), so it is polled.", to_path(root.uri), error)
    if root.events:
        root.events.close()
    root.events, root.next_scan = None, 0.0
