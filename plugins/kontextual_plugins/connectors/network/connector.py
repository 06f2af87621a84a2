"""What the connectors to servers have in common. Each brings a kind of session."""

import errno
import importlib.util
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import Any, BinaryIO, ClassVar, Generic, Protocol, TypeVar

from kontextual import ConnectorInfo, Gap, Item, Scan
from kontextual_plugins.connectors.network.accounts import Account, Settings, account_of
from kontextual_plugins.connectors.network.sessions import borrowed
from kontextual_plugins.connectors.streams import stream

READS = 3
Opened = tuple[int, Callable[[int, int], bytes]]  # A file's size, and `fetch(offset, length)`.


class Session(Protocol):
    """A signed-in connection that threads may share. Once lost, it raises `ConnectionError`."""

    def list(self, scan: Scan) -> Iterator[Item | Gap]: ...

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        """The bytes, and the item afterwards. They count only if its token is still the same."""

    def open(self, item: Item) -> AbstractContextManager[Opened]: ...

    def close(self) -> None: ...


S = TypeVar("S", bound=Session)
T = TypeVar("T")


class NetworkConnector(Generic[S]):
    info: ConnectorInfo
    library: ClassVar[str]
    settings: ClassVar[type[Settings]]

    def __init__(self) -> None:
        self._options: Mapping[str, Any] = {}

    def connect(self, account: Account) -> S:
        raise NotImplementedError

    def configure(self, options: Mapping[str, Any]) -> None:
        self._options = options

    def unavailable(self) -> str | None:
        if importlib.util.find_spec(self.library):
            return None
        return f"It needs {self.library}. Install kontextual with its `{self.info.name}` extra."

    def account(self, uri: str) -> Account:
        return account_of(uri, self._options, self.settings)

    def session(self, uri: str) -> AbstractContextManager[S]:
        return borrowed(self.account(uri), self.connect)

    def list(self, scan: Scan) -> Iterator[Item | Gap]:
        return self.ask(scan.root, lambda session: session.list(scan))

    def ask(self, uri: str, question: Callable[[S], Iterable[T]]) -> Iterator[T]:
        """A connection may have ended while it lay idle, so if it gives nothing, a new one asks."""
        for is_last in (False, True):
            may_ask_again = False
            try:
                with self.session(uri) as session:
                    may_ask_again = not is_last
                    for answer in question(session):
                        may_ask_again = False
                        yield answer
                return
            except ConnectionError:
                if not may_ask_again:
                    raise

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        with self.session(item.uri) as session:
            for _ in range(READS):
                data, after = session.read(item, limit)
                if after.token == item.token:
                    return data, after
                item = after
        raise OSError(errno.EAGAIN, "It kept changing while it was being read")

    def open(self, item: Item) -> BinaryIO:
        with ExitStack() as stack:
            session = stack.enter_context(self.session(item.uri))
            size, fetch = stack.enter_context(session.open(item))
            held = stack.pop_all()

        def fetch_or_let_go(offset: int, length: int) -> bytes:
            try:
                return fetch(offset, length)
            except (ConnectionError, TimeoutError):
                with held:  # So that the session hears of it, and is not used again.
                    raise

        return stream(size, fetch_or_let_go, held.close)
