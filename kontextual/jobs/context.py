"""What every part of a running job works with."""

import logging
import threading
import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass

from kontextual.jobs.events import Event, Events
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import reports
from kontextual.plugin.registry import Registry
from kontextual.workers.pool import Pool

log = logging.getLogger("kontextual")
# Work in short steps, so that one thread can take several jobs forward in turn. Each step gives
# True if there is more to do at once, and False if it waits for workers or for time to pass.
Steps = Generator[bool, None, None]
TICK = 0.1  # Seconds between looks at what other threads and processes ask for.


class Stopped(Exception):
    """The caller set the `stop` event, or closed the workspace."""


@dataclass(frozen=True)
class Context:
    """`actor` is who runs jobs here, and `lease` how many seconds they may go silent."""

    db: Database
    registry: Registry
    pool: Pool
    actor: str
    lease: float
    events: Events
    stop: threading.Event
    closing: threading.Event

    @property
    def is_stopping(self) -> bool:
        return self.stop.is_set() or self.closing.is_set()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.is_stopping:
            if (left := end - time.monotonic()) <= 0:
                return
            self.stop.wait(min(left, TICK))
        raise Stopped

    def tell(self, events: Iterable[Event]) -> None:
        """Subscribers hear of nothing before it is committed."""
        self.db.after_commit(lambda: self.events.tell(events))

    def announce(self, seq: int) -> None:
        """Tell subscribers of a job's present state."""
        if self.events.is_heard:
            self.tell([reports.status(self.db, seq)])


def rest(seconds: float) -> Steps:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield False
