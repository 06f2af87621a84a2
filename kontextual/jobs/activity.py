"""Know which threads are running jobs, so that closing a workspace can wait for them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Activity:
    def __init__(self, shut_down: Callable[[], None]) -> None:
        """`shut_down` is called once it is closed and the last job has been given back."""
        self.closing = threading.Event()
        self._shut_down = shut_down
        self._changed = threading.Condition()
        self._threads: list[int] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._changed:
            self._threads.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._threads.remove(threading.get_ident())
                if self.closing.is_set() and not self._threads:
                    self._shut_down()
                self._changed.notify_all()

    def close(self) -> None:
        """From within a job's own callback it cannot wait, so it only asks."""
        self.closing.set()
        with self._changed:
            if not self._threads:
                self._shut_down()
            elif threading.get_ident() not in self._threads:
                self._changed.wait_for(lambda: not self._threads)
