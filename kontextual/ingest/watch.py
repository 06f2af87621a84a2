"""Keep sources in step as they change. An event only says where to look; a scan decides."""

import heapq
import itertools
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from kontextual.ingest.scan import Survey, ignore_rules, lies_under, outermost
from kontextual.jobs.context import log
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import jobs
from kontextual.model.errors import KontextualError
from kontextual.model.job import Outcome, Request
from kontextual.model.uri import is_within, to_path
from kontextual.plugin.ports import Subscription

RESCAN = 300.0
POLL = 2.0
POLL_SHARE = 20  # By default, a poll waits at least this many times as long as it took.
TICK = 0.25
# Removals this close together are judged as one, so that `rm -r` cannot pass as tidying.
CHAIN = 0.2
LONGEST_CHAIN = 60.0


@dataclass(eq=False)
class _Appointment:
    """Some paths, and when to look at them. `quiet`: no event has named them for a while.

    A chain of removals and renames knows when it `began`.
    """

    due: float
    quiet: bool
    uris: list[str] = field(default_factory=list)
    began: float = -math.inf


class Agenda:
    """The paths to look at. Each waits until the settle time has passed since its last event."""

    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._latest: dict[str, _Appointment] = {}
        self._heap: list[tuple[float, int, _Appointment]] = []
        self._numbers = itertools.count()
        self._chain = _Appointment(-math.inf, True)

    def __contains__(self, uri: str) -> bool:
        return uri in self._latest

    @property
    def next_due(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def hear(self, uri: str, when: float, removal: bool) -> None:
        if not removal:
            self._book(uri, self._new(when + self._settle, quiet=True))
            return
        due = when + max(self._settle, CHAIN)
        is_open = self._chain.uris and due - self._chain.due < CHAIN
        if (linked := self._latest.get(uri)) and when - linked.began <= LONGEST_CHAIN:
            self._chain = linked  # The steps of a swap are judged together too.
        elif not is_open or when - self._chain.began > LONGEST_CHAIN:
            self._chain = self._new(due, quiet=True)
            self._chain.began = when
        self._chain.due = due
        self._book(uri, self._chain)

    def revisit(self, uris: Iterable[str], due: float) -> None:
        if uris := [uri for uri in uris if uri not in self._latest]:
            appointment = self._new(due, quiet=False)
            for uri in uris:
                self._book(uri, appointment)

    def take(self, now: float) -> dict[str, bool]:
        """The paths that are due, and whether each has been quiet."""
        taken = {}
        while self.next_due <= now:
            appointment = heapq.heappop(self._heap)[2]
            if appointment.due > now:
                heapq.heappush(self._heap, (appointment.due, next(self._numbers), appointment))
                continue
            for uri in appointment.uris:
                if self._latest.get(uri) is appointment:
                    taken[uri] = self._latest.pop(uri).quiet
            appointment.uris.clear()
        return taken

    def _new(self, due: float, quiet: bool) -> _Appointment:
        appointment = _Appointment(due, quiet)
        heapq.heappush(self._heap, (due, next(self._numbers), appointment))
        return appointment

    def _book(self, uri: str, appointment: _Appointment) -> None:
        self._latest[uri] = appointment
        appointment.uris.append(uri)


@dataclass
class _Root:
    uri: str
    events: Subscription | None = None
    next_scan: float = 0.0
    caught_up: bool = False
    trouble: str = ""
    held: set[str] = field(default_factory=set)


class Watcher:
    def __init__(
        self, runner: Runner, request: Request, settle: float, poll: bool, rescan: float | None
    ) -> None:
        self._runner = runner
        self._context = runner.context
        self._request = request
        self._settle = settle
        self._poll = poll
        self._rescan = rescan
        self._roots = [_Root(uri) for uri in request.sources]
        self._agenda = Agenda(settle)
        self._hints: SimpleQueue[tuple[str, float, bool]] = SimpleQueue()
        self._unsettled: dict[str, tuple[str | None, float]] = {}  # Its token, and since when.

    def run(self) -> None:
        """Never returns: it raises `Stopped` when the caller asks."""
        try:
            for root in self._roots:
                self._subscribe(root)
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
            log.warning("%s gives no events (%s), so it is polled.", to_path(root.uri), error)

    def _listen(self) -> None:
        wake = min(self._agenda.next_due, *(root.next_scan for root in self._roots))
        try:
            self._agenda.hear(*self._hints.get(timeout=min(max(wake - time.monotonic(), 0), TICK)))
            for _ in range(self._hints.qsize()):
                self._agenda.hear(*self._hints.get())
        except Empty:
            pass
        self._context.pause(0)

    def _round(self) -> None:
        due = self._agenda.take(time.monotonic())
        for root in self._roots:
            if root.events:
                root.events.keep_alive()
            paths = {uri: quiet for uri, quiet in due.items() if is_within(uri, root.uri)}
            if time.monotonic() >= root.next_scan:
                paths.setdefault(root.uri, False)
            if paths:
                self._runner.patiently(partial(self._visit, root, paths))

    def _visit(self, root: _Root, paths: dict[str, bool]) -> None:
        began = time.monotonic()
        options = self._request.options
        options = replace(options, force=options.force and not root.caught_up)
        request = replace(self._request, sources=(root.uri,), options=options)
        if not root.caught_up:
            self._runner.resume(request)
        try:
            ready, is_all = self._look(root, request, paths)
        except KontextualError as error:
            if error.diagnostic.code.startswith(("workspace.", "adapter.", "config.")):
                raise
            if str(error) != root.trouble:
                log.warning("%s Nothing was deleted; it is still being watched.", error)
            root.trouble, ready, is_all = str(error), [], False
        if root.uri in paths:
            usual = RESCAN if root.events else max(POLL, POLL_SHARE * (time.monotonic() - began))
            root.next_scan = time.monotonic() + (self._rescan or usual)
        if ready:
            self._ingest(root, request, None if is_all else [*ready, *root.held])
        if not root.caught_up and not root.trouble:
            root.caught_up = True
            log.info("Watching %s", to_path(root.uri))

    def _look(self, root: _Root, request: Request, due: dict[str, bool]) -> tuple[list[str], bool]:
        """The differences that have settled, and whether they are all that the root has."""
        context, paths = self._context, list(outermost(due, root.uri))
        survey = Survey(context.db, context.registry, root.uri, request.options, paths)
        ready: list[str] = []
        waiting: list[str] = []
        for page in survey.pages(retry_blocked=not root.caught_up):
            context.pause(0)
            # A polled source's clock may not be ours, so only a second look can tell.
            old = time.time() - self._settle if root.events else -math.inf
            for item in page.changed:
                aged = item.modified is not None and item.modified <= old
                (ready if self._is_settled(item.uri, item.token, aged) else waiting).append(
                    item.uri
                )
        missing = set(survey.missing())
        root.held -= {uri for uri in root.held - missing if survey.covers(uri)}
        gone_quietly = {uri for uri, quiet in due.items() if quiet}
        for uri in missing - root.held:
            quiet = lies_under(uri, gone_quietly)
            (ready if self._is_settled(uri, None, quiet) else waiting).append(uri)
        for uri in due.keys() - waiting:
            self._unsettled.pop(uri, None)
        self._agenda.revisit(waiting, time.monotonic() + self._settle)
        root.trouble = ""
        return ready, paths == [root.uri] and not waiting

    def _is_settled(self, uri: str, token: str | None, known_quiet: bool) -> bool:
        now = time.monotonic()
        last, since = self._unsettled.pop(uri, ("", now))
        since = since if last == token else now
        if uri not in self._agenda and (known_quiet or now - since >= self._settle):
            return True
        self._unsettled[uri] = token, since
        return False

    def _ingest(self, root: _Root, request: Request, paths: list[str] | None) -> None:
        observer = self._context.observer
        report, was_held = observer.on_outcome, root.held
        root.held = set()

        def note(outcome: Outcome) -> None:
            if outcome.outcome == "held":
                root.held.add(outcome.uri)
            if report and not (outcome.outcome == "held" and outcome.uri in was_held):
                report(outcome)

        observer.on_outcome = note
        try:
            seq = self._runner.ingest(request, paths)
        finally:
            observer.on_outcome = report
        for found in jobs.parent(self._context.db, seq).summary.diagnostics:
            log.warning("%s %s", found.message, found.hint or "")
