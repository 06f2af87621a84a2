"""The source of a flow that follows any connector that has `changes`.

Its position is the connector's cursor, with a time of the ledger put before the token: by then,
all that the source had removed was handed on. A file that another job, such as `watch`, deletes
after that time is no longer missing, and the sink must hear of it all the same.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import ClassVar

from msgspec.structs import replace

from kontextual.flows.sources import FileSource
from kontextual.ingest.scan import Survey, ignore_rules, listing_error
from kontextual.jobs.context import Context
from kontextual.ledger.queries import deleted, sources
from kontextual.model.delta import Delta
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.item import Gap, Item, Scan
from kontextual.model.options import Options, Seconds
from kontextual.model.progress import Cursor, Position, Selection
from kontextual.model.uri import is_within, outermost, to_path, to_uri
from kontextual.plugin.registry import Registry
from kontextual.rules.progress import break_between

EXPIRED = "source.cursor_expired"
_RESTART = "`kontextual flow migrate NAME --restart` begins again, and reads only what has changed."


class Connected(FileSource, frozen=True):
    unit: ClassVar[str] = "changes"
    second_chance: ClassVar[str] = "The flow takes it again when it changes, or after a restart."
    takes_once: ClassVar[bool] = True
    mirrors: ClassVar[bool] = True
    poll_seconds: Seconds = 30.0

    def __post_init__(self) -> None:
        to_uri(self.path)  # Refuses a password before the definition is stored.

    @property
    def idle_seconds(self) -> float:
        return self.poll_seconds

    def check(self, registry: Registry) -> None:
        with suppress(AdapterUnavailableError):  # The flow may be meant to run elsewhere.
            connector = registry.connector_for(self.root)
            if not hasattr(connector, "changes"):
                raise ValueError(f"the {connector.info.name} connector gives no `changes`")

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        since, cursor = _unpack(last)
        if cursor and cursor.token is None:
            return None
        now, delta = context.db.now, self._changes(context, options, cursor)
        removed = list(delta.removed)
        if not cursor and sources.any_within(context.db, self.root):
            removed.append(self.root)  # What went before the first cursor, no cursor will tell.
        paths = {item.uri for item in delta.items if isinstance(item, Item)}
        paths.update(self._gone(context, options, removed, since))
        if not (paths or _has_moved_on(cursor, delta)):
            _require_whole(delta.items)  # Only now, so that it holds up no other folder.
            return None
        position = _pack(since if delta.more else now, delta.cursor)
        return Selection(position, paths=tuple(sorted(paths)))

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        """A folder from which files have gone counts as one change."""
        count, (_, cursor) = 0, _unpack(last)
        while not cursor or cursor.token is not None:
            delta = self._changes(context, options, cursor)
            count += sum(isinstance(item, Item) for item in delta.items) + len(delta.removed)
            if not delta.more or delta.cursor == cursor:
                break
            cursor = delta.cursor
        return count

    def _changes(self, context: Context, options: Options, cursor: Cursor | None) -> Delta:
        root, connector = self.root, context.registry.connector_for(self.root)
        if cursor and cursor.expires and _life(cursor) <= 0:
            message = f"The position in {to_path(root)} expired on {cursor.expires:%Y-%m-%d %H:%M}."
            raise KontextualError(EXPIRED, message, _RESTART)
        rules = ignore_rules(context.db, root, options)
        scan = Scan(root, rules.of_entry, None, options.follow_symlinks)
        try:
            delta = connector.changes(scan, cursor)  # type: ignore[attr-defined]
            if not isinstance(delta, Delta):
                raise TypeError(f"its changes are a {type(delta).__name__}, not a Delta")
            uris = [*(item.uri for item in delta.items), *delta.removed]
            if not all(is_within(uri, root) for uri in uris):
                raise ValueError("it gave a change outside the source")
            _pack(context.db.now, delta.cursor)  # Refuses a token that is too long.
        except KontextualError as error:
            if error.diagnostic.code == EXPIRED:
                raise KontextualError(EXPIRED, str(error), _RESTART) from error
            raise
        except Exception as error:
            raise listing_error(root, connector.info.name, error) from error
        if cursor and (reason := break_between(cursor, delta.cursor)):
            message = f"The flow cannot go on in {to_path(root)}: {reason}."
            raise KontextualError("flow.conflict", message, _RESTART)
        return delta

    def _gone(
        self, context: Context, options: Options, removed: Sequence[str], since: float
    ) -> list[str]:
        """The files that a listing shows to be missing, and those already taken for deleted."""
        if not removed:
            return []
        survey = Survey(context.db, context.registry, self.root, options, removed)
        for _ in survey.pages():
            context.pause(0)
        _require_whole(survey.gaps)
        scopes = outermost(removed, self.root)
        return [*survey.missing().files, *deleted.within(context.db, scopes, since)]


def _has_moved_on(cursor: Cursor | None, delta: Delta) -> bool:
    """Whether a cursor is worth storing though no file comes with it.

    Some sources give a new token each time that they are asked, so that alone is no reason.
    """
    if delta.cursor == cursor:
        return False
    if delta.more or delta.removed or delta.cursor.token is None:
        return True
    return bool(cursor and cursor.expires and _life(cursor) < _life(delta.cursor) / 2)


def _life(cursor: Cursor) -> float:
    """The seconds until it expires."""
    if not cursor.expires:
        return float("inf")
    return cursor.expires.timestamp() - datetime.now(UTC).timestamp()


def _require_whole(entries: Sequence[Item | Gap]) -> None:
    for entry in entries:
        if isinstance(entry, Gap) and (found := entry.diagnostic):
            raise KontextualError(found.code, found.message, found.hint, retriable=True)


def _pack(since: float, cursor: Cursor) -> Cursor:
    return cursor if cursor.token is None else replace(cursor, token=f"{int(since)} {cursor.token}")


def _unpack(position: Position | None) -> tuple[float, Cursor | None]:
    if not isinstance(position, Cursor):
        return 0, None
    if position.token is None:
        return 0, position
    since, _, token = position.token.partition(" ")
    return int(since), replace(position, token=token)
