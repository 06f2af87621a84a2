"""Wait for a database server that is restarting."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from kontextual.ledger.drivers.database import ConnectionLost

T = TypeVar("T")
PATIENCE = 120.0  # Seconds for which a command waits. One that follows or watches never gives up.
PAUSE = 0.5
RECOVERED = 30.0  # Seconds without a failure, after which the next one is a new outage.


class Outage:
    def __init__(self, pause: Callable[[float], object], patience: float = PATIENCE) -> None:
        self._pause = pause
        self._patience = patience
        self._began = self._failed = float("-inf")

    def endure(self, error: ConnectionLost) -> None:
        """Pause before the next try, or raise the error if it has gone on for too long."""
        now = time.monotonic()
        if now - self._failed > RECOVERED:
            self._began = now
            logging.getLogger("kontextual").warning("%s Trying again.", error)
        self._failed = now
        if now - self._began > self._patience:
            raise error
        self._pause(PAUSE)

    def outlast(self, action: Callable[[], T]) -> T:
        while True:
            try:
                return action()
            except ConnectionLost as error:
                self.endure(error)
