"""Wait for a file to stop changing, but not for ever."""

import time
from collections.abc import Iterable

# A file that is never still, such as a log, is read as it is after this many settle times. Each
# such reading doubles its wait, so that months of lines do not make millions of versions.
RESTLESS = 10
SHORTEST_WAIT, LONGEST_WAIT = 5.0, 3600.0  # Seconds.


class Settling:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._tokens: dict[str, tuple[str | None, float]] = {}  # Each with since when it has stood.
        self._restless: dict[str, tuple[float, float]] = {}  # When to read it anyway, and its wait.

    def is_ready(self, uri: str, token: str | None, is_quiet: bool, has_news: bool) -> bool:
        """A missing file has no token. One that `has_news` has had an event since it fell due."""
        now = time.monotonic()
        last, since = self._tokens.pop(uri, ("", now))
        since = since if last == token else now
        if not has_news and (is_quiet or now - since >= self._settle):
            self._restless.pop(uri, None)
            return True
        first_wait = max(RESTLESS * self._settle, SHORTEST_WAIT)
        deadline, wait = self._restless.get(uri, (0, 0))
        if now > deadline + wait:  # It is new, or has been still since it was last restless.
            deadline, wait = self._restless[uri] = now + first_wait, first_wait
        if token is not None and now >= deadline:
            wait = max(min(2 * wait, LONGEST_WAIT), first_wait)
            self._restless[uri] = now + wait, wait
            return True
        self._tokens[uri] = token, since
        return False

    def forget(self, uris: Iterable[str]) -> None:
        """These no longer wait. A restless file that was just read keeps its longer wait."""
        for uri in uris:
            if self._tokens.pop(uri, None):
                self._restless.pop(uri, None)
