"""When a watcher looks at which paths."""

import heapq
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

# Removals this close together are judged as one, so that `rm -r` cannot pass as tidying.
CHAIN = 0.2
LONGEST_CHAIN = 60.0
POSTPONED = 2  # Settle times, after which events no longer put a look off.


@dataclass(eq=False)
class _Appointment:
    """Some paths, and when to look at them. `quiet`: no event has named them for a while.

    A chain of removals and renames knows when it `began`, and a single path when the `first` event
    for it came.
    """

    due: float
    quiet: bool
    uris: list[str] = field(default_factory=list)
    began: float = -math.inf
    first: float | None = None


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
            self._postpone(uri, when)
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

    def _postpone(self, uri: str, when: float) -> None:
        """A file that is never still must get a look all the same."""
        last = self._latest.get(uri)
        first = last.first if last and last.first is not None else when
        if last and when - first > POSTPONED * self._settle:
            last.quiet = False
        else:
            self._book(uri, self._new(when + self._settle, quiet=True))
            self._latest[uri].first = first

    def _new(self, due: float, quiet: bool) -> _Appointment:
        appointment = _Appointment(due, quiet)
        heapq.heappush(self._heap, (due, next(self._numbers), appointment))
        return appointment

    def _book(self, uri: str, appointment: _Appointment) -> None:
        self._latest[uri] = appointment
        appointment.uris.append(uri)
