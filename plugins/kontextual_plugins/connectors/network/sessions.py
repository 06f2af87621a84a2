"""One connection for each account in a process, shared by its threads and closed when idle."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from kontextual import KontextualError
from kontextual_plugins.connectors.network.accounts import Account

IDLE_SECONDS = 30.0  # Well short of when a server or a firewall drops a silent connection.
# A directory locks an account after a few wrong passwords, and `watch` asks every few seconds.
REFUSAL_SECONDS = 900.0


class _Slot:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._lock = threading.Lock()
        self._session: Any = None
        self._users = 0
        self._last_used = 0.0
        self._failure: tuple[Exception, float] | None = None  # And until when it stands.

    def take(self, connect: Callable[[Account], Any]) -> Any:
        with self._lock:
            if not self._session:
                self._session = self._connect(connect)
                threading.Thread(target=self._expire, args=[self._session], daemon=True).start()
            self._users += 1
            return self._session

    def give_back(self) -> None:
        with self._lock:
            self._users -= 1
            self._last_used = time.monotonic()

    def discard(self, session: Any) -> None:
        with self._lock:
            if self._session is not session:
                return
            self._session = None
        session.close()

    def _connect(self, connect: Callable[[Account], Any]) -> Any:
        if self._failure and time.monotonic() < self._failure[1]:
            raise copy(self._failure[0])
        began, timeout = time.monotonic(), self._account.settings.timeout
        try:
            return connect(self._account)
        except OSError as error:
            if time.monotonic() - began > timeout / 2:  # Else each file would wait as long again.
                self._failure = copy(error), time.monotonic() + timeout
            raise
        except KontextualError as error:
            if error.diagnostic.code == "source.login_failed" and self._account.password:
                self._failure = copy(error), time.monotonic() + REFUSAL_SECONDS
            raise

    def _expire(self, session: Any) -> None:
        while self._session is session:
            time.sleep(IDLE_SECONDS / 2)
            with self._lock:
                is_idle = not self._users and time.monotonic() - self._last_used > IDLE_SECONDS
                if is_idle and self._session is session:
                    self._session = None
                    session.close()


_slots: dict[Account, _Slot] = {}


@contextmanager
def borrowed(account: Account, connect: Callable[[Account], Any]) -> Iterator[Any]:
    """The account's session. After a `ConnectionError` or `TimeoutError` it gets a new one."""
    slot = _slots.get(account) or _slots.setdefault(account, _Slot(account))
    session = slot.take(connect)
    try:
        yield session
    except (ConnectionError, TimeoutError):
        slot.discard(session)
        raise
    finally:
        slot.give_back()
