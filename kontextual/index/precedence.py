"""Questions come before indexing, as the threads of one process share one interpreter."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 0.1  # Seconds that indexing waits at a time. Most questions take less.


class Precedence:
    def __init__(self) -> None:
        self._answered = threading.Condition()
        self._questions = 0
        self._working_until = 0.0

    @contextmanager
    def question(self) -> Iterator[None]:
        with self._answered:
            self._questions += 1
        try:
            yield
        finally:
            with self._answered:
                self._questions -= 1
                self._answered.notify_all()

    def give_way(self) -> None:
        """Wait for the questions under way, but work as long again, so that no crowd stops us."""
        if self._questions and (began := time.monotonic()) >= self._working_until:
            with self._answered:
                self._answered.wait_for(lambda: not self._questions, PATIENCE)
            self._working_until = 2 * time.monotonic() - began
