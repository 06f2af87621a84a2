"""Find the ways in which a connector's `changes` breaks its contract."""

from collections.abc import Iterator, Sequence
from typing import Any

from kontextual.model.delta import Delta
from kontextual.model.item import Item, Scan
from kontextual.model.progress import Cursor
from kontextual.model.uri import is_within
from kontextual.rules.progress import break_between

MOST_DELTAS = 1000  # A source that is checked is a small one.
TOKEN_BYTES = 16_000


class Follower:
    """Takes a source's changes as a flow does, and holds them to its listings."""

    def __init__(self, connector: Any, root: str) -> None:
        self._connector = connector
        self._scan = Scan(root, lambda *_: None)
        self._cursor: Cursor | None = None
        self._tokens: dict[str, str] = {}

    def faults(self, listing: Sequence[Item]) -> Iterator[str]:
        """Catch up with the source, which now lists these."""
        before, self._tokens = self._tokens, {item.uri: item.token for item in listing}
        given: dict[str, str] = {}
        removed: list[str] = []
        for _ in range(MOST_DELTAS):
            if self._cursor and self._cursor.token is None:
                break
            delta = self._connector.changes(self._scan, self._cursor)
            if fault := self._fault_in(delta):
                yield fault
                return
            given |= _tokens(delta)
            removed += delta.removed
            self._cursor = delta.cursor
            if not delta.more:
                break
        else:
            yield f"changes() still has `more` after {MOST_DELTAS:,} calls."
            return
        for uri, token in self._tokens.items():
            if given.get(uri, before.get(uri)) != token:
                yield f"changes() does not give {uri} with the token that it is listed with."
        for uri in before.keys() - self._tokens.keys():
            if not any(is_within(uri, place) for place in removed):
                yield f"changes() does not tell that {uri} is gone."
        if self._cursor and self._cursor.token is not None:
            delta = self._connector.changes(self._scan, self._cursor)
            if _tokens(delta) or delta.removed:
                yield "changes() gives changes after its last cursor, though nothing has changed."

    def _fault_in(self, delta: object) -> str | None:
        if not isinstance(delta, Delta) or not isinstance(delta.cursor, Cursor):
            return "changes() must return a Delta with a Cursor."
        if len((delta.cursor.token or "").encode()) > TOKEN_BYTES:
            return f"A cursor's token holds more than {TOKEN_BYTES:,} bytes."
        if self._cursor and (reason := break_between(self._cursor, delta.cursor)):
            return f"One Delta cannot follow the other: {reason}."
        if not all(is_within(uri, self._scan.root) for uri in (*_tokens(delta), *delta.removed)):
            return "changes() gives a URI outside the root."
        again = self._connector.changes(self._scan, self._cursor)
        if (_tokens(again), set(again.removed)) != (_tokens(delta), set(delta.removed)):
            return "changes() gives other changes when it is asked with the same cursor again."
        return None


def _tokens(delta: Delta) -> dict[str, str]:
    return {item.uri: item.token for item in delta.items if isinstance(item, Item)}
