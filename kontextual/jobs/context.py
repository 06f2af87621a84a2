"""What every part of the engine works with."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kontextual.ledger.drivers.database import Database
from kontextual.model.job import Outcome
from kontextual.plugin.ports import Executor
from kontextual.plugin.registry import Registry

log = logging.getLogger("kontextual")


class Stopped(Exception):
    """The caller set the `stop` event."""


@dataclass
class Observer:
    """The caller's callbacks. Progress is in files done and files to do."""

    on_progress: Callable[[int, int], None] | None = None
    on_outcome: Callable[[Outcome], None] | None = None
    done: int = 0
    total: int = 0

    def begin(self, total: int) -> None:
        self.done, self.total = 0, total
        self.published((), 0)

    def published(self, outcomes: Sequence[Outcome], files: int) -> None:
        self.done = min(self.done + files, self.total)
        if self.on_progress and self.total:
            self.on_progress(self.done, self.total)
        if self.on_outcome:
            for outcome in outcomes:
                self.on_outcome(outcome)


@dataclass
class Context:
    """`actor` is who runs jobs here, and `lease` how many seconds they may go silent."""

    db: Database
    registry: Registry
    executor: Executor
    actor: str
    lease: float
    observer: Observer = field(default_factory=Observer)
    stop: threading.Event = field(default_factory=threading.Event)

    def pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise Stopped
